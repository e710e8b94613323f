package schemas

import (
	"errors"
	"io"
	"strconv"
	"time"

	"github.com/go-faster/jx"
	"github.com/tinylib/msgp/msgp"
)

type tokenKind uint8

const (
	nullToken tokenKind = iota
	boolToken
	numberToken
	textToken
	binaryToken
	arrayToken
	objectToken
)

// token is a scalar, or the start of an array or object. Its text shares the
// scanner's memory.
type token struct {
	kind   tokenKind
	number float64 // 0 or 1 for a bool
	text   []byte
}

// scanner hides the encoding from the decoders of rows and queries.
type scanner interface {
	// next consumes a scalar. It leaves an array or object for array or object.
	next() (token, error)
	// array and object call back once for each member, which must consume it.
	array(element func() error) error
	object(field func(key []byte) error) error
	// empty reports whether the input is used up.
	empty() bool
}

// skipRest consumes what next left of t, which lies at the given depth.
func skipRest(s scanner, t token, depth int) error {
	if t.kind < arrayToken {
		return nil
	}
	if depth >= MaxDepth {
		return tooLarge("values are nested deeper than the limit of %d", MaxDepth)
	}
	member := func() error {
		inner, err := s.next()
		if err != nil {
			return err
		}
		return skipRest(s, inner, depth+1)
	}
	if t.kind == arrayToken {
		return s.array(member)
	}
	return s.object(func([]byte) error { return member() })
}

type jsonScanner struct{ jx.Decoder }

// number rounds correctly, which the decoder's own Float64 does not past 15
// digits. A number out of range is infinite.
func (s *jsonScanner) number() (float64, error) {
	text, err := s.Num()
	if err != nil {
		return 0, err
	}
	x, err := strconv.ParseFloat(string(text), 64)
	if err != nil && errors.Is(err, strconv.ErrRange) {
		err = nil
	}
	return x, err
}

func (s *jsonScanner) next() (t token, err error) {
	switch s.Next() {
	case jx.Number:
		t.kind = numberToken
		t.number, err = s.number()
	case jx.String:
		t.kind = textToken
		t.text, err = s.StrBytes()
	case jx.Bool:
		var b bool
		b, err = s.Bool()
		t = boolean(b)
	case jx.Null:
		err = s.Null()
	case jx.Array:
		t.kind = arrayToken
	case jx.Object:
		t.kind = objectToken
	default:
		err = errors.New("a value is absent or malformed")
	}
	return t, err
}

func (s *jsonScanner) array(element func() error) error {
	it, err := s.ArrIter()
	for err == nil && it.Next() {
		err = element()
	}
	return errors.Join(err, it.Err())
}

func (s *jsonScanner) object(field func(key []byte) error) error {
	it, err := s.ObjIter()
	for err == nil && it.Next() {
		err = field(it.Key())
	}
	return errors.Join(err, it.Err())
}

func (s *jsonScanner) empty() bool { return s.Next() == jx.Invalid && s.Skip() == io.EOF }

type msgpackScanner struct{ rest []byte }

func (s *msgpackScanner) next() (t token, err error) {
	t.kind = numberToken
	switch msgp.NextType(s.rest) {
	case msgp.Float64Type, msgp.Float32Type:
		t.number, s.rest, err = msgp.ReadFloat64Bytes(s.rest)
	case msgp.IntType:
		var n int64
		n, s.rest, err = msgp.ReadInt64Bytes(s.rest)
		t.number = float64(n)
	case msgp.UintType:
		var n uint64
		n, s.rest, err = msgp.ReadUint64Bytes(s.rest)
		t.number = float64(n)
	case msgp.TimeType:
		var at time.Time
		at, s.rest, err = msgp.ReadTimeBytes(s.rest)
		t = token{kind: textToken, text: at.UTC().AppendFormat(nil, time.RFC3339Nano)}
	case msgp.StrType:
		t.kind = textToken
		t.text, s.rest, err = msgp.ReadStringZC(s.rest)
	case msgp.BoolType:
		var b bool
		b, s.rest, err = msgp.ReadBoolBytes(s.rest)
		t = boolean(b)
	case msgp.NilType:
		t.kind = nullToken
		s.rest, err = msgp.ReadNilBytes(s.rest)
	case msgp.ArrayType:
		t.kind = arrayToken
	case msgp.MapType:
		t.kind = objectToken
	default:
		t.kind = binaryToken
		s.rest, err = msgp.Skip(s.rest)
	}
	return t, err
}

func (s *msgpackScanner) array(element func() error) error {
	n, rest, err := msgp.ReadArrayHeaderBytes(s.rest)
	for s.rest = rest; err == nil && n > 0; n-- {
		err = element()
	}
	return err
}

func (s *msgpackScanner) object(field func(key []byte) error) error {
	n, rest, err := msgp.ReadMapHeaderBytes(s.rest)
	for s.rest = rest; err == nil && n > 0; n-- {
		var key []byte
		if key, s.rest, err = msgp.ReadMapKeyZC(s.rest); err == nil {
			err = field(key)
		}
	}
	return err
}

func (s *msgpackScanner) empty() bool { return len(s.rest) == 0 }

func boolean(b bool) token {
	if b {
		return token{kind: boolToken, number: 1}
	}
	return token{kind: boolToken}
}
