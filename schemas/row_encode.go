package schemas

import (
	"github.com/go-faster/jx"
	"github.com/tinylib/msgp/msgp"
)

// AppendRows appends the table as an observation message.
func (e Encoding) AppendRows(b []byte, t *Table) []byte {
	var row Row
	return e.appendMembers(b, t.Rows, "[]", msgp.AppendArrayHeader, func(b []byte, i int) []byte {
		row = t.Row(i, row)
		return e.appendRow(b, row)
	})
}

func (e Encoding) appendRow(b []byte, r Row) []byte {
	return e.appendMembers(b, len(r), "{}", msgp.AppendMapHeader, func(b []byte, j int) []byte {
		if b = e.appendText(b, r[j].Name); e == JSON {
			b = append(b, ':')
		}
		return e.appendValue(b, r[j].Value)
	})
}

// appendMembers appends an array or an object: between brackets in JSON, and
// after a header in MessagePack.
func (e Encoding) appendMembers(b []byte, n int, brackets string, header func([]byte, uint32) []byte, member func(b []byte, i int) []byte) []byte {
	if e == MessagePack {
		b = header(b, uint32(n))
	} else {
		b = append(b, brackets[0])
	}
	for i := range n {
		if i > 0 && e == JSON {
			b = append(b, ',')
		}
		b = member(b, i)
	}
	if e == JSON {
		b = append(b, brackets[1])
	}
	return b
}

// appendValue writes a number that has a spelling as text, which reads back as
// the same value. An invalid value reads back as invalid, most of them as a list.
func (e Encoding) appendValue(b []byte, v Value) []byte {
	switch {
	case v == infinite:
		return e.appendText(b, "Infinity")
	case v.Kind == Invalid:
		return e.appendMembers(b, 0, "[]", msgp.AppendArrayHeader, nil)
	case v.Kind == Text || v.Text != "":
		return e.appendText(b, v.Text)
	case v.Kind == Number && e == MessagePack:
		return msgp.AppendFloat(b, v.Number)
	case v.Kind == Number:
		return v.AppendLabel(b)
	case e == MessagePack:
		return msgp.AppendNil(b)
	}
	return append(b, "null"...)
}

func (e Encoding) appendText(b []byte, text string) []byte {
	if e == MessagePack {
		return msgp.AppendString(b, text)
	}
	w := jx.Writer{Buf: b}
	w.Str(text)
	return w.Buf
}

// MarshalJSON writes the row as a flat object.
func (r Row) MarshalJSON() ([]byte, error) { return JSON.appendRow(nil, r), nil }

// MarshalMsgpack writes the row as a flat map.
func (r Row) MarshalMsgpack() ([]byte, error) { return MessagePack.appendRow(nil, r), nil }

// MarshalJSON writes the value as a row holds it.
func (v Value) MarshalJSON() ([]byte, error) { return JSON.appendValue(nil, v), nil }

// MarshalMsgpack writes the value as a row holds it.
func (v Value) MarshalMsgpack() ([]byte, error) { return MessagePack.appendValue(nil, v), nil }
