package datafile

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// headRows is how many rows are looked at to find the delimiter and the header.
const headRows = 100

var (
	// sepLine is the first line by which a file tells Excel its delimiter.
	sepLine = regexp.MustCompile(`^"?sep=([^"\r\n])"?[\r\n]`)
	// oneCommaColumn is a single name above numbers with decimal commas.
	oneCommaColumn = regexp.MustCompile(`^\pL[^,\n]*\n+(-?\d+(,\d+)?\n+)+$`)
	totalLabel     = regexp.MustCompile(`(?i)^((grand )?totals?|sum|summe|gesamt):?$`)
)

// textRow is a row of a delimited file, its cells trimmed.
type textRow struct {
	fields []string
	line   int
	blanks int // rows of empty cells just above it
}

// filled counts the cells that are not empty.
func (r textRow) filled() (n int) {
	for _, field := range r.fields {
		if field != "" {
			n++
		}
	}
	return n
}

// delimited reads CSV and its relatives.
type delimited struct {
	lines  *lineReader
	text   *unpadded
	csv    *csv.Reader
	note   func(string, ...any)
	ahead  []textRow // read, and not yet handed out
	ended  bool
	header header
	totals bool // a label like a total's is a category here

	blanks                  int // rows of empty cells since the last other row
	keepBlanks, notedBlanks bool
	notedShort              bool
}

func newDelimited(lines *lineReader, head []byte, options *Options, rules *rules, note func(string, ...any)) (*delimited, error) {
	delimiter := options.Delimiter
	declared := sepLine.FindSubmatch(head)
	switch {
	case delimiter != 0:
	case declared != nil:
		delimiter = bytes.Runes(declared[1])[0]
	default:
		delimiter = findDelimiter(head)
	}
	padding := regexp.MustCompile(`([^"]") +(\n|` + regexp.QuoteMeta(string(delimiter)) + `)`)
	text := &unpadded{lines: lines, padding: padding}
	d := &delimited{lines: lines, text: text, csv: newCSV(text, delimiter), note: note, keepBlanks: options.EveryRow}
	d.totals = slices.ContainsFunc(options.Levels, totalLabel.MatchString)
	if err := d.fill(headRows); err != nil {
		return nil, err
	}
	if declared != nil && len(d.ahead) > 0 {
		d.ahead = d.ahead[1:]
	}
	var err error
	d.header, d.ahead, err = findHeader(d.ahead, options, rules, note)
	return d, err
}

// unpadded drops the spaces between a closing quote and the end of its cell, which
// encoding/csv would take for more of the cell.
type unpadded struct {
	lines   *lineReader
	padding *regexp.Regexp
	// quotedBlank says that the last line was "", as pandas writes a missing value in
	// a file of one column.
	quotedBlank bool
}

func (u *unpadded) Read(p []byte) (int, error) {
	n, err := u.lines.Read(p)
	u.quotedBlank = string(p[:n]) == "\"\"\n"
	if bytes.Contains(p[:n], []byte(`" `)) {
		n = copy(p, u.padding.ReplaceAll(p[:n], []byte("$1$2")))
	}
	return n, err
}

func newCSV(r io.Reader, delimiter rune) *csv.Reader {
	c := csv.NewReader(r)
	c.Comma, c.FieldsPerRecord, c.LazyQuotes = delimiter, -1, true
	c.TrimLeadingSpace = delimiter != '\t' && delimiter != ' '
	return c
}

// findDelimiter picks the delimiter that cuts the most rows into the same number
// of cells. The comma comes last, so it loses a tie: it may be a decimal mark.
func findDelimiter(head []byte) rune {
	head = bytes.ReplaceAll(head, []byte("\r"), []byte("\n"))
	best, bestRows := ',', 0
	for _, delimiter := range "\t;|," {
		c := newCSV(bytes.NewReader(head), delimiter)
		var widths []int
		for len(widths) < headRows {
			fields, err := c.Read()
			if err != nil {
				break
			}
			widths = append(widths, len(fields))
		}
		if width, rows := commonest(widths); width > 1 && rows > bestRows {
			best, bestRows = delimiter, rows
		}
	}
	if best == ',' && oneCommaColumn.Match(head[:bytes.LastIndexByte(head, '\n')+1]) {
		return '\t'
	}
	return best
}

// commonest returns the most frequent value, the largest in a tie, and its count.
func commonest(values []int) (value, count int) {
	counts := map[int]int{}
	for _, v := range values {
		counts[v]++
		if n := counts[v]; n > count || n == count && v > value {
			value, count = v, n
		}
	}
	return value, count
}

// fill reads until n rows are waiting or the file ends. It only counts rows of empty cells.
func (d *delimited) fill(n int) error {
	for len(d.ahead) < n && !d.ended {
		fields, err := d.csv.Read()
		if err == io.EOF {
			d.ended = true
			break
		}
		if err != nil {
			return readError(d.lines.line, err)
		}
		d.lines.rowBytes = 0
		row := textRow{fields: fields}
		row.line, _ = d.csv.FieldPos(0)
		if row.line < d.lines.line {
			if err := d.checkQuotes(row); err != nil {
				return err
			}
		}
		for j, field := range fields {
			fields[j] = strings.TrimSpace(field)
		}
		if row.filled() > 0 || d.text.quotedBlank && (len(d.ahead) > 0 || d.header.width == 1) {
			row.blanks, d.blanks = d.blanks, 0
			d.ahead = append(d.ahead, row)
		} else if len(fields) > 1 {
			d.blanks++
		}
	}
	return nil
}

// checkQuotes refuses a cell of several lines that has swallowed other rows: one
// whose second line has as many delimiters as a row.
func (d *delimited) checkQuotes(row textRow) error {
	for j, field := range row.fields {
		lines := strings.SplitN(field, "\n", 4)
		need := max(len(row.fields)-1, 1)
		isRow := func(line string) bool { return strings.Count(line, string(d.csv.Comma)) >= need }
		// A quote that runs to the end of the file takes the last line end with it.
		runsOut := strings.HasSuffix(field, "\n") && j == len(row.fields)-1
		if len(lines) > 2 && isRow(lines[1]) && (runsOut || isRow(lines[2])) {
			line, _ := d.csv.FieldPos(j)
			return fmt.Errorf(`line %d, cell %d: a quote opens and is not closed at the end of the cell; close it, and write a quote inside quotes as ""`, line, j+1)
		}
	}
	return nil
}

func (d *delimited) names() []string { return d.header.names }

// decimalMarks follows the convention that files with semicolons come from places
// that write decimal commas, and that a decimal comma is never the delimiter too.
func (d *delimited) decimalMarks() marks {
	switch d.csv.Comma {
	case ',':
		return point
	case ';':
		return point | comma
	}
	return 0
}

func (d *delimited) next(cells []cell) ([]cell, int, error) {
	for {
		if err := d.fill(1); err != nil {
			return cells, 0, err
		}
		if len(d.ahead) == 0 {
			if d.keepBlanks && d.blanks > 0 {
				d.note("left out the rows of empty cells at the end; write NA in a cell to keep one")
			}
			return cells, 0, io.EOF
		}
		row := d.ahead[0]
		if d.header.width > 1 && len(row.fields) == 1 && row.fields[0] == "" {
			d.ahead = slices.Delete(d.ahead, 0, 1)
			continue
		}
		if footer, err := d.atFooter(); err != nil {
			return cells, 0, err
		} else if footer {
			d.note("line %d: left out %.40q, which ends the table", row.line, strings.Join(row.fields, " "))
			d.ahead = nil
			continue
		}
		if row.blanks > 0 {
			if d.noteBlank(row.line - row.blanks); d.keepBlanks {
				d.ahead[0].blanks--
				return append(cells, make([]cell, len(d.header.names))...), row.line - row.blanks, nil
			}
		}
		d.ahead = slices.Delete(d.ahead, 0, 1)
		if slices.Equal(row.fields, d.header.row.fields) {
			continue // files joined end to end
		}
		if err := d.checkWidth(row); err != nil {
			return cells, 0, err
		}
		for _, j := range d.header.positions {
			c := cell{}
			if j < len(row.fields) {
				c.text = row.fields[j]
			}
			cells = append(cells, c)
		}
		return cells, row.line, nil
	}
}

// noteBlank points out the first row of empty cells among the data, which may be a
// spacer or a row of missing values.
func (d *delimited) noteBlank(line int) {
	switch {
	case d.notedBlanks:
	case d.keepBlanks:
		d.note("line %d: took a row of empty cells, and any others like it, as a row of missing values", line)
	default:
		d.note("line %d: left out a row of empty cells, and any others like it", line)
	}
	d.notedBlanks = true
}

// atFooter reports whether all that is left is a total, or remarks below the table.
func (d *delimited) atFooter() (bool, error) {
	isRemark := func(row textRow) bool {
		return len(row.fields) == 1 && d.header.width > 1 && !startsWithDigit(row.fields[0])
	}
	first := d.ahead[0].fields[0]
	total := !d.totals && len(first) >= 3 && !startsWithDigit(first) && totalLabel.MatchString(first)
	if !total && !isRemark(d.ahead[0]) {
		return false, nil
	}
	if err := d.fill(headRows); err != nil {
		return false, err
	}
	footer := d.ended && !slices.ContainsFunc(d.ahead[1:], func(row textRow) bool { return !isRemark(row) })
	d.totals = d.totals || total
	return footer, nil
}

func startsWithDigit(text string) bool { return text != "" && '0' <= text[0] && text[0] <= '9' }

// checkWidth refuses a row whose cells cannot be told to their columns.
func (d *delimited) checkWidth(row textRow) error {
	width := d.header.width
	switch {
	case len(row.fields) < width && (len(row.fields) > 1 || width == 2):
		if !d.notedShort {
			d.note("line %d has %d cells of %d; took its last ones as empty, and those of any other short row", row.line, len(row.fields), width)
		}
		d.notedShort = true
	case len(row.fields) < width:
		return fmt.Errorf("line %d has %d cell, and the header on line %d has %d; add the missing cells, empty if need be",
			row.line, len(row.fields), d.header.row.line, width)
	case len(row.fields) > width && (textRow{fields: row.fields[width:]}).filled() > 0:
		return fmt.Errorf("line %d has %d cells, and the header on line %d has %d; put quotes around a cell that contains %q, or name the delimiter with --delimiter",
			row.line, len(row.fields), d.header.row.line, width, string(d.csv.Comma))
	}
	return nil
}
