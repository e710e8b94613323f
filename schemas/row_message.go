package schemas

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
)

// DecodeRows reads an observation message: an object, an array of objects, or
// several of either in a row, as JSON Lines has them. Nested values get dotted
// names, and a value that no field can use, such as a list, is [Invalid]. A row
// that is no object, is past a limit, or is a line of broken JSON is listed in
// [Table.Faults], and costs the message no other row.
//
// After an error, [RowsLost] says how many rows the message held.
func (e Encoding) DecodeRows(body []byte) (*Table, error) {
	d := newTableDecoder(checkSize(body))
	err := d.read(e.scanner(body))
	if err != nil && e == JSON {
		d, err = rereadJSON(body, err)
	}
	switch {
	case err != nil:
		return nil, e.unreadable(err)
	case d.refusal != nil:
		return nil, &lostRows{d.refusal, d.table.Rows}
	}
	d.table.pad()
	return d.table, nil
}

// lostRows is the refusal of a message whose rows could be counted.
type lostRows struct {
	error
	rows int
}

func (l *lostRows) Error() string {
	return fmt.Sprintf("%v (none of its %d rows was read)", l.error, l.rows)
}
func (l *lostRows) Unwrap() error { return l.error }

// RowsLost returns the rows of a message for which [Encoding.DecodeRows] gave
// err. A message whose rows cannot be counted stands for one.
func RowsLost(err error) int {
	if lost, ok := errors.AsType[*lostRows](err); ok {
		return max(lost.rows, 1)
	}
	return 1
}

type tableDecoder struct {
	rowReader
	table *Table
	// refusal is the limit that the message has passed. Its rows are then only counted.
	refusal error
	filled  []int // the columns that the current row has set
	guess   int   // the column that the next field is expected in
}

func newTableDecoder(refusal error) *tableDecoder {
	d := &tableDecoder{table: new(Table), refusal: refusal}
	d.visit = d.set
	return d
}

// read adds all the rows of s.
func (d *tableDecoder) read(s scanner) error {
	if d.scanner = s; s.empty() {
		return errEmpty
	}
	for !s.empty() {
		t, err := s.next()
		switch {
		case err != nil:
		case t.kind == objectToken:
			err = d.add(t)
		case t.kind == arrayToken:
			err = s.array(func() error {
				t, err := s.next()
				if err != nil {
					return err
				}
				return d.add(t)
			})
		default:
			err = badRequest("the body must be an object, an array of objects, or one object a line")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

var errManyRows = tooLarge("the message has more than the limit of %d rows; split it", MaxMessageRows)

// add adds the row that starts at t.
func (d *tableDecoder) add(t token) error {
	if d.table.Rows >= MaxMessageRows && d.refusal == nil {
		d.refusal = errManyRows
	}
	if d.refusal != nil {
		d.table.Rows++
		return d.pass(t)
	}
	columns := len(d.table.Columns)
	d.filled, d.guess = d.filled[:0], 0
	err := d.row(t)
	if err != nil || d.fault != nil {
		d.undo(columns)
	}
	switch {
	case err != nil:
		return err
	case d.fault != nil:
		d.reject(d.fault)
	default:
		d.table.Rows++
	}
	return nil
}

var errManyFields = tooLarge("its fields take the message past the limit of %d distinct ones", MaxMessageFields)

func (d *tableDecoder) set(name []byte, t token) {
	j := d.table.index(borrow(name), d.guess)
	if j < 0 {
		if len(d.table.Columns) == MaxMessageFields {
			d.fault = errManyFields
			return
		}
		j = d.table.place(string(name), 0)
	}
	d.table.Columns[j].set(d.table.Rows, t.value(), d.table.wide())
	d.filled, d.guess = append(d.filled, j), j+1
}

// undo takes the current row's values out again, with the columns that it added
// to the given number.
func (d *tableDecoder) undo(columns int) {
	t := d.table
	for _, j := range d.filled {
		t.Columns[j].resize(t.Rows, t.wide())
	}
	for _, c := range t.Columns[columns:] {
		delete(t.columnOf, c.Name)
	}
	t.Columns = t.Columns[:columns]
}

func (d *tableDecoder) reject(cause error) {
	d.table.Faults = append(d.table.Faults, Fault{d.table.Rows, cause.Error()})
	d.table.Rows++
}

// rereadJSON reads what it can of a message that gave the error first: all of it
// if its only fault was depth, or else each line that holds a row, provided that
// at least half of them do.
func rereadJSON(body []byte, first error) (*tableDecoder, error) {
	if shallow, cut := cutDepth(body); cut {
		if d := newTableDecoder(checkSize(body)); d.read(newJSONScanner(shallow)) == nil {
			return d, nil
		}
		first = errDeep
	}
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\uFEFF")))
	if bytes.HasPrefix(body, []byte("[")) {
		return nil, first
	}
	d, good := newTableDecoder(checkSize(body)), 0
	for line := range bytes.Lines(body) {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		if d.table.Rows-good > MaxMessageRows {
			return nil, first
		}
		// The line is checked first, so that it makes one row or one fault.
		err := scanWhole(newJSONScanner(line), func(s scanner, t token) error {
			if t.kind != objectToken {
				return errNoObject
			}
			return s.skip()
		})
		if err == nil {
			err = d.read(newJSONScanner(line))
		}
		if err != nil {
			d.reject(JSON.unreadable(err))
		} else {
			good++
		}
	}
	if good == 0 || 2*good < d.table.Rows {
		return nil, first
	}
	return d, nil
}

// cutDepth blanks out what lies well past the limit on nesting, so that the JSON
// scanner can pass over the rest. It reports whether there was any.
func cutDepth(body []byte) (shallow []byte, cut bool) {
	shallow = slices.Clone(body)
	depth, quoted, escaped := 0, false, false
	for i, c := range body {
		outer := depth
		switch {
		case quoted:
			quoted, escaped = c != '\n' && (escaped || c != '"'), !escaped && c == '\\'
		case c == '"':
			quoted = true
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		}
		if min(outer, depth) > 2*MaxDepth {
			shallow[i], cut = ' ', true
		}
	}
	return shallow, cut
}
