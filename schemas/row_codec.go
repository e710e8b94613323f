package schemas

import (
	"bytes"
	"cmp"
	"strings"
	"unsafe"

	"github.com/go-faster/jx"
	"github.com/tinylib/msgp/msgp"
)

// DecodeRows reads an observation message: one flat object, or an array of
// them. A value that no field can use, such as a nested one, becomes
// [Invalid], and a member of the array that is no object becomes an empty
// row, so that neither costs the batch its other rows.
func (e Encoding) DecodeRows(body []byte) (*Table, error) {
	d := tableDecoder{table: new(Table)}
	d.onField = d.field
	err := e.scan(body, func(s scanner, first token) error {
		d.scanner = s
		switch first.kind {
		case objectToken:
			return d.row(first)
		case arrayToken:
			return s.array(func() error {
				t, err := s.next()
				if err != nil {
					return err
				}
				return d.row(t)
			})
		}
		return badRequest("the body must be an object, or an array of objects")
	})
	if err != nil {
		return nil, err
	}
	return d.table, nil
}

type tableDecoder struct {
	scanner
	table    *Table
	position int            // the column that the next field is expected in
	columns  map[string]int // for fields that come out of order
	onField  func(key []byte) error
}

func (d *tableDecoder) row(t token) (err error) {
	if d.table.Rows == MaxMessageRows {
		return tooLarge("the message has more than the limit of %d rows; split it", MaxMessageRows)
	}
	if d.position = 0; t.kind == objectToken {
		err = d.object(d.onField)
	} else {
		err = skipRest(d.scanner, t, 1)
	}
	d.table.grow(1)
	if err == nil {
		err = checkCells(d.table.Rows, len(d.table.Columns))
	}
	return err
}

func checkCells(rows, fields int) error {
	if rows*fields > MaxMessageCells {
		return tooLarge("the message's rows times its distinct fields pass the limit of %d; split it", MaxMessageCells)
	}
	return nil
}

func (d *tableDecoder) field(key []byte) error {
	if columns := d.table.Columns; d.position >= len(columns) || columns[d.position].Name != string(key) {
		if err := d.seek(key); err != nil {
			return err
		}
	}
	v, err := scanValue(d.scanner)
	c := &d.table.Columns[d.position]
	if len(c.Numbers) != d.table.Rows {
		c.resize(d.table.Rows)
	}
	c.Append(v)
	d.position++
	return err
}

// seek moves to the column of key, adding it if it is new.
func (d *tableDecoder) seek(key []byte) error {
	key = bytes.TrimSpace(key)
	j, known := d.columns[string(key)]
	if !known {
		j = len(d.table.Columns)
		if err := cmp.Or(checkField(key, j), checkCells(d.table.Rows, j+1)); err != nil {
			return err
		}
		if d.columns == nil {
			d.columns = make(map[string]int)
		}
		name := string(key)
		d.columns[name] = j
		d.table.Columns = append(d.table.Columns, Column{Name: name})
	}
	d.position = j
	return nil
}

// checkField checks a field that would follow the given number of others.
func checkField(name []byte, others int) error {
	if len(name) > MaxNameBytes {
		return tooLarge("the field name %.40q… is longer than the limit of %d bytes", name, MaxNameBytes)
	}
	if others >= MaxFields {
		return tooLarge("there are more than the limit of %d fields", MaxFields)
	}
	return nil
}

// scanValue reads a field's value. Its text shares the scanner's memory,
// which saves a copy for each number in quotes and each repeated level.
func scanValue(s scanner) (Value, error) {
	t, err := s.next()
	switch {
	case err != nil || t.kind == nullToken:
		return Value{}, err
	case t.kind == numberToken || t.kind == boolToken:
		return NumberValue(t.number), nil
	case t.kind == textToken:
		return Parse(unsafe.String(unsafe.SliceData(t.text), len(t.text))), nil
	case t.kind == binaryToken:
		return Value{Kind: Invalid, Text: "it is binary data"}, nil
	}
	return Value{Kind: Invalid, Text: "it is an array or object, and rows must be flat"}, skipRest(s, t, 2)
}

// scanRow reads the flat object that starts at t.
func scanRow(s scanner, t token) (Row, error) {
	if t.kind != objectToken {
		return nil, badRequest(`a row must be an object, such as {"distance":1400}`)
	}
	row := make(Row, 0, 8)
	err := s.object(func(key []byte) error {
		if err := checkField(key, len(row)); err != nil {
			return err
		}
		name := string(bytes.TrimSpace(key))
		v, err := scanValue(s)
		v.Text = strings.Clone(v.Text)
		row = append(row, Field{name, v})
		return err
	})
	return row, err
}

// AppendRows appends the table as an observation message.
func (e Encoding) AppendRows(b []byte, t *Table) []byte {
	var row Row
	if e == MessagePack {
		b = msgp.AppendArrayHeader(b, uint32(t.Rows))
		for i := range t.Rows {
			row = t.Row(i, row)
			b = row.appendMsgpack(b)
		}
		return b
	}
	b = append(b, '[')
	for i := range t.Rows {
		if i > 0 {
			b = append(b, ',')
		}
		row = t.Row(i, row)
		b = row.appendJSON(b)
	}
	return append(b, ']')
}

// An invalid value is written as an empty array, which reads back as invalid.

func (r Row) appendMsgpack(b []byte) []byte {
	b = msgp.AppendMapHeader(b, uint32(len(r)))
	for _, f := range r {
		b = msgp.AppendString(b, f.Name)
		switch f.Value.Kind {
		case Missing:
			b = msgp.AppendNil(b)
		case Number:
			b = msgp.AppendFloat(b, f.Value.Number)
		case Text:
			b = msgp.AppendString(b, f.Value.Text)
		case Invalid:
			b = msgp.AppendArrayHeader(b, 0)
		}
	}
	return b
}

func (r Row) appendJSON(b []byte) []byte {
	w := jx.Writer{Buf: b}
	w.ObjStart()
	for j, f := range r {
		if j > 0 {
			w.Comma()
		}
		w.FieldStart(f.Name)
		switch f.Value.Kind {
		case Missing:
			w.Null()
		case Number:
			w.Float64(f.Value.Number)
		case Text:
			w.Str(f.Value.Text)
		case Invalid:
			w.RawStr("[]")
		}
	}
	w.ObjEnd()
	return w.Buf
}

// MarshalJSON writes the row as a flat object.
func (r Row) MarshalJSON() ([]byte, error) { return r.appendJSON(nil), nil }

// MarshalMsgpack writes the row as a flat map.
func (r Row) MarshalMsgpack() ([]byte, error) { return r.appendMsgpack(nil), nil }

// UnmarshalJSON reads a flat object.
func (r *Row) UnmarshalJSON(b []byte) error { return r.decode(JSON, b) }

// UnmarshalMsgpack reads a flat map.
func (r *Row) UnmarshalMsgpack(b []byte) error { return r.decode(MessagePack, b) }

func (r *Row) decode(e Encoding, b []byte) error {
	return e.scan(b, func(s scanner, first token) (err error) {
		*r, err = scanRow(s, first)
		return err
	})
}
