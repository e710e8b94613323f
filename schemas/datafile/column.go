package datafile

import (
	"fmt"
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
	name          string
	isTime, label bool
	unused        bool // so doubts about it do not matter
	content       content
	marks         marks  // proved by its cells
	unit          string // which its numbers may carry
	order         string // of day and month, or Serial or Unix
	spellings     map[string]string
	noted         bool
	remark        string // a note that is yet to be passed on
}

// isMissing also knows what spreadsheets and people put for a number they lack.
func isMissing(text string) bool {
	switch text {
	case "-", "--", "–", "—", ".", "?", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!":
		return true
	}
	return schemas.Parse(text).Kind == schemas.Missing
}

// survey settles the column on the first chunk in which it has values.
func (c *column) survey(chunk *Chunk, j int) {
	if c.label {
		c.content = words
	}
	if c.content != unsettled {
		return
	}
	var present, numerals, dated int
	var proved marks
	units := map[string]int{}
	for i := range chunk.Table.Rows {
		cell := chunk.cell(i, j)
		if cell.kind != writtenText {
			present, numerals = present+1, numerals+1
			continue
		}
		if n, ok := parseNumeral(cell.text); ok {
			numerals++
			proved |= n.evidence()
			units[n.unit]++
		} else if isMissing(cell.text) {
			continue
		} else if parseDate(cell.text).valid() {
			dated++
		}
		if present++; present == 200 && 4*numerals < present {
			break // words and dates are slow to try, and need no more evidence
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

// convertColumn fills column j of the chunk's table.
func (r *Reader) convertColumn(chunk *Chunk, j int) error {
	c, out := r.columns[j], &chunk.Table.Columns[j]
	out.Name, out.Numbers = c.name, make(schemas.Packed[float64], 0, chunk.Table.Rows)
	for i, line := range chunk.Lines {
		v, err := r.value(c, chunk.cell(i, j), line)
		if err == nil && c.isTime {
			v, err = c.serial(v)
		}
		if err != nil {
			return fmt.Errorf("%s, column %q: %w", r.Locate(line), c.name, err)
		}
		known := len(out.Texts)
		if out.Append(v); len(out.Texts) > known && v.Kind == schemas.Text && c.content == words {
			r.noteTwin(c, v.Text, line)
		}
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
		return r.date(c, cell.text)
	case c.content == unsettled && isMissing(cell.text):
		return schemas.Value{}, nil
	}
	return schemas.Parse(norm.NFC.String(cell.text)), nil
}

// number reads a cell of a column of numbers.
func (r *Reader) number(c *column, text string, line int) (schemas.Value, error) {
	if c.marks == point && r.options.Decimal != ',' {
		if v := schemas.Parse(text); v.Kind == schemas.Number {
			return v, nil
		}
	}
	n, ok := parseNumeral(text)
	switch {
	case ok && n.unit != "" && n.unit != c.unit:
		if c.unused {
			break
		}
		return schemas.Value{}, fmt.Errorf("%q is in another unit than the %q of other rows; write them all in one, or name the column in --categorical", text, c.unit)
	case ok:
		mark, err := r.decimalMark(c, n)
		return schemas.NumberValue(n.value(mark)), err
	case isMissing(text):
		return schemas.Value{}, nil
	}
	v := schemas.Parse(norm.NFC.String(text))
	if v.Kind == schemas.Text && !c.noted {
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
		n.digits, n.value(point), n.value(comma))
}

// date rewrites a cell of a column of dates in ISO 8601.
func (r *Reader) date(c *column, text string) (schemas.Value, error) {
	if IsISO(text) {
		return schemas.Parse(text), nil
	}
	d := parseDate(text)
	if !d.valid() {
		return schemas.Parse(text), nil
	}
	if d.dayFirst == d.monthFirst || !c.isTime { // a fit leaves other dates out
		return schemas.Parse(max(d.dayFirst, d.monthFirst)), nil
	}
	if c.order != DayFirst && c.order != MonthFirst {
		return schemas.Value{}, fmt.Errorf("%q can be %.10s or %.10s, and no other row tells; say which with --dates dmy or --dates mdy", text, d.dayFirst, d.monthFirst)
	}
	if proved := d.evidence(); proved != "" && proved != c.order {
		return schemas.Value{}, fmt.Errorf("%q is in %s order, and the column is in %s order; write every date as 2024-01-31", text, proved, c.order)
	}
	if c.order == DayFirst {
		return schemas.Parse(d.dayFirst), nil
	}
	return schemas.Parse(d.monthFirst), nil
}

// settleOrder looks for a date that proves the order of day and month in time column
// j: in the chunk and, if one of its dates is in doubt, in the rest of a regular file.
func (r *Reader) settleOrder(chunk *Chunk, j int) {
	c := r.columns[j]
	if !c.isTime || c.content != dates || c.order != "" {
		return
	}
	doubt := false
	search := func(chunk *Chunk) {
		for i := 0; i < chunk.Table.Rows && c.order == ""; i++ {
			if text := chunk.cell(i, j).text; !IsISO(text) {
				d := parseDate(text)
				c.order, doubt = d.evidence(), doubt || d.dayFirst != d.monthFirst
			}
		}
	}
	if search(chunk); c.order != "" || !doubt || chunk.last || r.path == "-" || r.path == "" || r.input.size == 0 {
		return
	}
	options := r.options
	options.Note = nil
	ahead, err := openSource(r.path, options)
	if err != nil {
		return
	}
	defer ahead.Close()
	for c.order == "" && !ahead.ended {
		if chunk, err := ahead.readCells(); err == nil {
			search(chunk)
		}
	}
}

// serial converts a time in a spreadsheet's days, or refuses a first one that may be.
func (c *column) serial(v schemas.Value) (schemas.Value, error) {
	switch {
	case v.Kind != schemas.Number || c.content != numbers:
	case c.order == Serial:
		return schemas.Parse(serialDate(v.Number)), nil
	case c.order == "" && mayBeSerial(v.Number):
		return v, fmt.Errorf("%v can be a spreadsheet's date (%.10s) or seconds; say which with --dates serial or --dates unix", v, serialDate(v.Number))
	default:
		c.order = Unix
	}
	return v, nil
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
