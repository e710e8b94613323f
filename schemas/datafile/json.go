package datafile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-faster/jx"

	"github.com/ogive-project/ogive/schemas"
)

const jsonShape = `write an array of flat objects, or one object a line (in pandas, orient="records")`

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
	nested  map[string]bool
	failure error // of the text beneath the decoder
}

func newJSON(lines *lineReader, note func(string, ...any)) *jsonRows {
	j := &jsonRows{lines: lines, text: &bareWords{r: lines}, note: note, index: map[string]int{}, nested: map[string]bool{}}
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
	cells = append(cells, make([]cell, len(j.columns))...)
	err := j.decoder.ObjBytes(func(d *jx.Decoder, key []byte) error {
		column, known := j.index[string(key)]
		name := ""
		if !known {
			name = string(key) // key is overwritten by the next read
		}
		if kind := d.Next(); kind == jx.Array || kind == jx.Object {
			if !known && !j.nested[name] && len(j.nested) < maxNotes {
				j.nested[name] = true
				j.note("line %d: left out %.60q, which holds a list or an object", line, name)
			}
			return d.Skip()
		}
		if !known {
			if column = len(j.columns); column == maxColumns {
				return errWide
			}
			j.index[name], j.columns, cells = column, append(j.columns, name), append(cells, cell{})
		}
		var err error
		cells[start+column], err = jsonCell(d)
		return err
	})
	j.lines.rowBytes = 0
	switch {
	case err != nil:
		return cells, 0, j.syntaxError(err)
	case len(j.columns) == 0 && len(j.nested) > 0:
		return cells, 0, fmt.Errorf("line %d: the object holds only lists and objects; %s", line, jsonShape)
	}
	return cells, line, nil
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
	case errors.Is(err, errWide):
		return readError(j.lines.line, errWide)
	case j.failure == io.EOF:
		return readError(j.lines.line, io.ErrUnexpectedEOF)
	case j.failure != nil:
		return readError(j.lines.line, j.failure)
	}
	return fmt.Errorf("line %d is not valid JSON (%s); look for a comment, or a comma after the last item", j.lines.line, strings.TrimPrefix(err.Error(), "callback: "))
}

func jsonCell(d *jx.Decoder) (cell, error) {
	switch d.Next() {
	case jx.String:
		text, err := d.Str()
		return cell{text: strings.TrimSpace(text)}, err
	case jx.Null:
		return cell{}, d.Null()
	case jx.Bool:
		b, err := d.Bool()
		return cell{text: fmt.Sprint(b)}, err
	}
	number, err := d.Num()
	return cell{text: string(number), kind: plainText}, err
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
