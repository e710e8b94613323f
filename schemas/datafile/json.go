package datafile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/go-faster/jx"

	"github.com/ogive-project/ogive/schemas"
)

const jsonShape = `write an array of objects, or one object a line (in pandas, orient="records")`

// jsonRows reads objects that follow one another, bare or in arrays.
type jsonRows struct {
	lines   *lineReader
	text    io.Reader
	decoder *jx.Decoder
	array   jx.ArrIter
	inArray bool
	note    func(string, ...any)
	columns []string
	index   map[string]int
	lists   map[string]bool
	options *Options
	rules   *rules
	failure error // of the text beneath the decoder
}

func newJSON(lines *lineReader, options *Options, rules *rules, note func(string, ...any)) *jsonRows {
	j := &jsonRows{lines: lines, text: &bareWords{r: lines}, options: options, rules: rules, note: note, index: map[string]int{}, lists: map[string]bool{}}
	j.decoder = jx.Decode(j, 4096)
	return j
}

// Read keeps the cause of a failure, which the decoder reports only as an invalid value.
func (j *jsonRows) Read(p []byte) (int, error) {
	n, err := j.text.Read(p)
	j.failure = err
	return n, err
}

func (j *jsonRows) names() []string     { return j.columns }
func (j *jsonRows) decimalMarks() marks { return point }

func (j *jsonRows) next(cells []cell) ([]cell, int, error) {
	if err := j.seekObject(); err != nil {
		return cells, 0, err
	}
	start, line := len(cells), j.lines.line
	row, err := j.decoder.Raw()
	if j.lines.rowBytes = 0; err != nil {
		return cells, 0, j.syntaxError(err)
	}
	known := len(j.columns)
	cells = append(cells, make([]cell, known)...)
	err = schemas.EachLiteral(row, func(name []byte, l schemas.Literal) {
		if l.Nested && !j.rules.revised() {
			return
		}
		if l.List {
			j.noteList(string(name), line)
			return
		}
		column, seen := j.index[string(name)]
		if !seen {
			column = len(j.columns)
			j.index[string(name)], j.columns, cells = column, append(j.columns, string(name)), append(cells, cell{})
		}
		if cells[start+column] = (cell{text: strings.TrimSpace(l.Text)}); l.Number {
			cells[start+column].kind = plainText
		}
	})
	switch {
	case known == 0 && len(j.columns) > 0 && !slices.ContainsFunc(j.columns, func(name string) bool { return !numberedName.MatchString(name) }):
		return cells, 0, fmt.Errorf("line %d: the object holds whole columns; %s", line, jsonShape)
	case err != nil:
		for _, name := range j.columns[known:] {
			delete(j.index, name)
		}
		j.columns = j.columns[:known]
		return cells[:start], line, rowFault{err}
	case len(j.columns) > maxColumns:
		return cells, 0, readError(line, errWide)
	case len(j.columns) == 0 && len(j.lists) > 0:
		return cells, 0, fmt.Errorf("line %d: the object holds only lists; %s", line, jsonShape)
	}
	return cells, line, nil
}

// numberedName matches the names in a data frame that was written column by column.
var numberedName = regexp.MustCompile(`.\.\d+$`)

func (j *jsonRows) noteList(name string, line int) {
	if j.lists[name] || len(j.lists) >= maxColumns {
		return
	}
	if j.lists[name] = true; !j.options.unused(name) {
		j.note("line %d: left out %.60q, which holds a list", line, name)
	}
}

// seekObject moves to the start of the next row, or returns io.EOF.
func (j *jsonRows) seekObject() error {
	for {
		if j.inArray {
			if j.inArray = j.array.Next(); j.array.Err() != nil {
				return j.syntaxError(j.array.Err())
			}
		}
		switch kind := j.decoder.Next(); {
		case kind == jx.Object:
			return nil
		case kind == jx.Array && !j.inArray:
			var err error
			if j.array, err = j.decoder.ArrIter(); err != nil {
				return j.syntaxError(err)
			}
			j.inArray = true
		case kind == jx.Invalid && j.failure == io.EOF && !j.inArray:
			return io.EOF
		case kind == jx.Invalid:
			return j.syntaxError(errors.New("a row should start here"))
		default:
			return fmt.Errorf("line %d: a row is a JSON %s; %s", j.lines.line, kind, jsonShape)
		}
	}
}

func (j *jsonRows) syntaxError(err error) error {
	switch {
	case j.failure == io.EOF:
		return readError(j.lines.line, io.ErrUnexpectedEOF)
	case j.failure != nil:
		return readError(j.lines.line, j.failure)
	}
	return fmt.Errorf("line %d is not valid JSON (%.200s); look for a comment, or a comma after the last item", j.lines.line, strings.TrimPrefix(err.Error(), "callback: "))
}

// bareWords reads a text with quotes around its [schemas.BareWords].
type bareWords struct {
	schemas.BareWords
	r   io.Reader
	out bytes.Buffer
}

func (b *bareWords) Read(p []byte) (int, error) {
	for b.out.Len() == 0 {
		n, err := b.r.Read(p)
		if err != nil {
			return 0, err
		}
		b.out.Write(b.Quote(b.out.AvailableBuffer(), p[:n]))
	}
	return b.out.Read(p)
}
