package schemas

import (
	"bytes"
	"cmp"
	"errors"
	"strings"
	"unsafe"
)

// rowReader reads rows, for messages, queries and files alike.
type rowReader struct {
	scanner
	// visit gets each value that is no object, under its dotted name. Both share
	// the reader's memory.
	visit func(name []byte, t token)
	// fault is the first limit that the row has passed. Its rest is not visited.
	fault error

	path   []byte // the names of the objects around the next field, each with its point
	depth  int
	fields int
	member func(key []byte) error // r.field, bound once
}

var errNoObject = badRequest(`a row must be an object, such as {"distance":1400}`)

// row consumes the row that starts at t. An error means that the input cannot
// be read any further; a row that is only unfit for use sets r.fault.
func (r *rowReader) row(t token) error {
	if r.member == nil {
		r.member = r.field
	}
	r.path, r.depth, r.fields, r.fault = r.path[:0], 1, 0, nil
	if t.kind != objectToken {
		r.fault = errNoObject
		return r.pass(t)
	}
	return r.object(r.member)
}

// pass consumes what next left of t.
func (r *rowReader) pass(t token) error {
	if t.kind < arrayToken {
		return nil
	}
	return r.skip()
}

func (r *rowReader) field(key []byte) error {
	outer := len(r.path)
	name := bytes.TrimSpace(key)
	if outer > 0 {
		name = append(r.path, name...)
	}
	t, err := r.next()
	if err != nil {
		return err
	}
	if r.fault == nil {
		r.fault = checkField(name, r.fields)
	}
	if r.fault == nil && t.kind == objectToken && r.depth+1 >= MaxDepth {
		r.fault = errDeep
	}
	switch {
	case r.fault != nil:
	case t.kind == objectToken:
		r.path, r.depth = append(append(r.path[:0], name...), '.'), r.depth+1
		err = r.object(r.member)
		r.path, r.depth = r.path[:outer], r.depth-1
		return err
	default:
		r.fields++
		r.visit(name, t)
	}
	return r.pass(t)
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

// borrow returns b as a string that is valid only while b is unchanged. It saves
// a copy for each name, each number and each repeated level.
func borrow(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// value is the token as a field's value, sharing its memory.
func (t token) value() Value {
	switch t.kind {
	case nullToken:
		return Value{}
	case numberToken, boolToken:
		if t.text != nil && len(t.text) <= MaxTextBytes {
			return spelledValue(t.number, borrow(t.text))
		}
		return NumberValue(t.number)
	case textToken:
		return Parse(borrow(t.text))
	case binaryToken:
		return Value{Kind: Invalid, Text: "it is binary data"}
	}
	return Value{Kind: Invalid, Text: "it is a list"}
}

// scanRow reads the object that starts at t.
func scanRow(s scanner, t token) (Row, error) {
	row := make(Row, 0, 8)
	r := rowReader{scanner: s, visit: func(name []byte, t token) {
		v := t.value()
		v.Text = strings.Clone(v.Text)
		row = append(row, Field{string(name), v})
	}}
	err := r.row(t)
	return row, cmp.Or(r.fault, err)
}

// UnmarshalJSON reads an object.
func (r *Row) UnmarshalJSON(b []byte) error { return r.decode(JSON, b) }

// UnmarshalMsgpack reads a map.
func (r *Row) UnmarshalMsgpack(b []byte) error { return r.decode(MessagePack, b) }

func (r *Row) decode(e Encoding, b []byte) error {
	return e.scan(b, func(s scanner, first token) (err error) {
		*r, err = scanRow(s, first)
		return err
	})
}

// UnmarshalJSON reads what [Value.MarshalJSON] wrote.
func (v *Value) UnmarshalJSON(b []byte) error { return JSON.scan(b, v.scan) }

// UnmarshalMsgpack reads what [Value.MarshalMsgpack] wrote.
func (v *Value) UnmarshalMsgpack(b []byte) error { return MessagePack.scan(b, v.scan) }

func (v *Value) scan(s scanner, t token) error {
	*v = t.value()
	v.Text = strings.Clone(v.Text)
	return skipRest(s, t, 0)
}

// Literal is a field of a JSON row as it is written, for a reader that knows
// more spellings than [Parse] does.
type Literal struct {
	// Text is a string's content, a number's digits, "true" or "false".
	Text string
	// Number and List say that the value is a bare number, or an array. Nested
	// says that it lies in an object within the row.
	Number, List, Nested bool
}

// EachLiteral visits the fields of one JSON row under their dotted names, which
// visit must not keep. Its error has [CodeTooLarge] for a row past a limit.
func EachLiteral(row []byte, visit func(name []byte, l Literal)) error {
	r := &rowReader{scanner: newJSONScanner(row)}
	r.visit = func(name []byte, t token) {
		l := Literal{Text: string(t.text), Number: t.kind == numberToken, List: t.kind == arrayToken, Nested: r.depth > 1}
		if t.kind == boolToken {
			l.Text = [...]string{"false", "true"}[int(t.number)]
		}
		visit(name, l)
	}
	err := scanWhole(r.scanner, func(_ scanner, first token) error { return r.row(first) })
	return errors.Join(err, r.fault)
}
