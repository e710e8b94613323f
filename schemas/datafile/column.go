package datafile

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/ogive-project/ogive/schemas"
)

// maxSpellings bounds the labels that a column remembers to spot near twins.
const maxSpellings = 1000

// content is what most of a column's cells are.
type content uint8

const (
	unsettled content = iota
	numbers
	dates
	words
)

// column holds what is known of how one column is written.
type column struct {
	name            string
	isTime, isClock bool
	label           bool
	unused          bool // so doubts about it do not matter
	content         content
	marks           marks   // proved by its cells
	unit            string  // which its numbers may carry
	scaled          bool    // a K or an M after one of its numbers multiplies it
	order           string  // of day and month, or what its numbers count
	largest         float64 // of a clock's numbers
	spellings       map[string]string
	noted           bool
	remark          string // a note that is yet to be passed on
}

// isMissing also knows what spreadsheets and people put for a number they lack.
func (r *rules) isMissing(text string) bool {
	switch text {
	case "-", "--", "–", "—", ".", "?", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!":
		return true
	}
	return schemas.Parse(text).Kind == schemas.Missing || strings.Trim(text, "-–—.") == "" && r.revised()
}

// surveyCells is how many cells show that a column holds no numbers. Words and dates
// are slow to try, and need no more evidence.
const surveyCells = 200

// survey settles column j on the first chunk in which it has values.
func (r *Reader) survey(c *column, chunk *Chunk, j int) {
	if c.label {
		c.content = words
	}
	if c.content != unsettled {
		return
	}
	var present, numerals, dated int
	var proved marks
	var suffixed []scaled
	units := map[string]int{}
	for i := range chunk.Table.Rows {
		cell := chunk.cell(i, j)
		if cell.kind != writtenText {
			present, numerals = present+1, numerals+1
			continue
		}
		if len(r.options.Missing) > 0 && r.options.Missing.Has(schemas.Parse(cell.text)) {
			continue
		}
		s, isScaled := parseScaled(cell.text)
		if isScaled {
			suffixed = append(suffixed, s)
		}
		if n, ok := parseNumeral(cell.text); ok {
			numerals++
			proved |= n.evidence()
			units[n.unit]++
		} else if r.rules.isMissing(cell.text) {
			continue
		} else if !isScaled && isDate(cell.text) {
			dated++
		}
		if present++; present == surveyCells && 4*(numerals+len(suffixed)) < present {
			break
		}
	}
	if r.isScaled(c, suffixed, numerals) {
		c.scaled = true
		for _, s := range suffixed {
			if s.spaced || s.suffix == "m" { // it was counted as a unit
				numerals--
				delete(units, s.unit+s.suffix)
			}
			numerals, proved = numerals+1, proved|s.evidence()
			units[s.unit]++
		}
	}
	for unit, count := range units {
		if unit != "" && (count > units[c.unit] || c.unit == "" || count == units[c.unit] && unit < c.unit) {
			c.unit = unit
		}
	}
	switch {
	case present == 0:
	case 2*dated > present:
		c.content = dates
	case 2*numerals > present:
		c.content, c.marks = numbers, proved
	default:
		c.content = words
	}
}

// isScaled reports whether the suffixes in a column with so many numerals multiply.
func (r *Reader) isScaled(c *column, suffixed []scaled, numerals int) bool {
	sizes := map[string]bool{}
	for _, s := range suffixed {
		if sizes[s.exponent] = true; s.spaced || s.suffix == "m" {
			numerals--
		}
	}
	several := len(sizes) > 1 || numerals > 0
	known := slices.Contains(r.options.Numbers, c.name)
	return slices.ContainsFunc(suffixed, func(s scaled) bool {
		return s.certain() || s.likely() && (several || known && !s.spaced)
	}) && r.rules.revised()
}

// convertColumn fills column j of the chunk's table.
func (r *Reader) convertColumn(chunk *Chunk, j int) error {
	c, out := r.columns[j], &chunk.Table.Columns[j]
	out.Name, out.Numbers = c.name, make(schemas.Packed[float64], 0, chunk.Table.Rows)
	fail := func(i int, err error) error {
		return fmt.Errorf("%s, column %q: %w", r.Locate(chunk.Lines[i]), c.name, err)
	}
	var times []schemas.Value // which wait until all are known
	for i, line := range chunk.Lines {
		v, err := r.value(c, chunk.cell(i, j), line)
		if err != nil {
			return fail(i, err)
		}
		if c.isClock || c.isTime && c.content == numbers {
			times = append(times, v)
			continue
		}
		known := len(out.Texts)
		if out.Append(v); len(out.Texts) > known && v.Kind == schemas.Text && c.content == words {
			r.noteTwin(c, v.Text, line)
		}
	}
	if c.isClock {
		c.numericClocks(times)
	} else if times != nil {
		if i, err := r.numericTimes(c, times); err != nil {
			return fail(i, err)
		}
	}
	for _, v := range times {
		out.Append(v)
	}
	return nil
}

func (r *Reader) value(c *column, cell cell, line int) (schemas.Value, error) {
	switch {
	case cell.kind == binaryNumber:
		return schemas.NumberValue(cell.number), nil
	case cell.kind == plainText || cell.text == "":
		return schemas.Parse(cell.text), nil
	case c.content == numbers:
		return r.number(c, cell.text, line)
	case c.content == dates:
		return c.date(cell.text)
	case c.content == unsettled && r.rules.isMissing(cell.text):
		return schemas.Value{}, nil
	}
	return schemas.Parse(norm.NFC.String(cell.text)), nil
}

// number reads a cell of a column of numbers.
func (r *Reader) number(c *column, text string, line int) (schemas.Value, error) {
	if c.marks == point && r.options.Decimal != ',' || !strings.Contains(text, ".") {
		if v := schemas.Parse(text); v.Kind == schemas.Number {
			return v, nil
		}
	}
	n, ok := parseNumeral(text)
	if s, isScaled := parseScaled(text); isScaled && (c.scaled || (s.certain() || s.likely() && !s.spaced) && r.rules.revised()) {
		n, ok = s.numeral, true
	}
	switch {
	case ok && n.unit != "" && n.unit != c.unit:
		if c.unused {
			break
		}
		return schemas.Value{}, fmt.Errorf("%q is in another unit than the %q of other rows; write them all in one, or name the column in --categorical", text, c.unit)
	case ok:
		mark, err := r.decimalMark(c, n)
		return n.value(mark), err
	case r.rules.isMissing(text):
		return schemas.Value{}, nil
	}
	v := schemas.Parse(norm.NFC.String(text))
	if v.Kind == schemas.Text && !c.noted && !r.options.Missing.Has(v) {
		c.noted = true
		c.remark = fmt.Sprintf("%s, column %q: %.40q is not a number, unlike most of the column", r.Locate(line), c.name, text)
	}
	return v, nil
}

// decimalMark says how to read n. A numeral that is a number under only one mark
// speaks for itself; for the others the column speaks, then the file, then the format.
func (r *Reader) decimalMark(c *column, n numeral) (marks, error) {
	if !n.ambiguous() {
		c.marks |= n.evidence()
		return max(n.evidence(), point), nil
	}
	var given marks
	switch r.options.Decimal {
	case '.':
		given = point
	case ',':
		given = comma
	}
	usual := r.source.decimalMarks()
	if usual == 0 && strings.Contains(n.digits, ".") {
		usual = point
	}
	for _, mark := range []marks{given, c.marks, r.marks, usual} {
		if mark == point || mark == comma {
			return mark, nil
		}
		if mark != 0 {
			break
		}
	}
	if c.unused {
		return point, nil
	}
	return point, fmt.Errorf("%s is %v with a decimal point and %v with a decimal comma; say which with --decimal point or --decimal comma",
		n.digits, n.value(point).Number, n.value(comma).Number)
}

// noteTwin points out, once, two labels that differ only as a slip of the hand would.
func (r *Reader) noteTwin(c *column, label string, line int) {
	if c.noted || len(c.spellings) >= maxSpellings {
		return
	}
	if c.spellings == nil {
		c.spellings = map[string]string{}
	}
	key := strings.ToLower(strings.TrimRight(norm.NFKC.String(label), "."))
	if first, seen := c.spellings[key]; !seen {
		c.spellings[strings.Clone(key)] = strings.Clone(label)
	} else if first != label {
		c.noted = true
		c.remark = fmt.Sprintf("%s, column %q: %.40q and %.40q count as different categories; spell them alike if they are one", r.Locate(line), c.name, label, first)
	}
}
