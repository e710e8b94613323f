package schemas

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"math"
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
	// text is a string's content. For a number it holds the digits as JSON has
	// them, or those of a MessagePack integer that a float64 may not hold.
	text []byte
}

// scanner hides the encoding from the decoders of rows and queries.
type scanner interface {
	// next consumes a scalar. It leaves an array or object for array or object.
	next() (token, error)
	// array and object call back once for each member, which must consume it.
	array(element func() error) error
	object(field func(key []byte) error) error
	// skip consumes an array or object that next has left, even one past the limit on nesting.
	skip() error
	// empty reports whether the input is used up.
	empty() bool
}

var errDeep = tooLarge("values are nested deeper than the limit of %d", MaxDepth)

// skipRest consumes what next left of t, which lies at the given depth.
func skipRest(s scanner, t token, depth int) error {
	if t.kind < arrayToken {
		return nil
	}
	if depth >= MaxDepth {
		return errDeep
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

func newJSONScanner(body []byte) *jsonScanner {
	s := new(jsonScanner)
	s.ResetBytes(quoteBareWords(bytes.TrimPrefix(body, []byte("\uFEFF"))))
	return s
}

// number rounds correctly, which the decoder's own Float64 does not past 15
// digits. A number out of range is infinite.
func (s *jsonScanner) number() (token, error) {
	text, err := s.Num()
	if err != nil {
		return token{}, err
	}
	x, err := strconv.ParseFloat(string(text), 64)
	if err != nil && errors.Is(err, strconv.ErrRange) {
		err = nil
	}
	return token{kind: numberToken, number: x, text: text}, err
}

func (s *jsonScanner) next() (t token, err error) {
	switch s.Next() {
	case jx.Number:
		t, err = s.number()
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

// skip gives up well past the limit on nesting, since it needs a stack; see [cutDepth].
func (s *jsonScanner) skip() error {
	t, err := s.next()
	return cmp.Or(err, skipRest(s, t, -2*MaxDepth))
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
		if t.number = float64(n); math.Abs(t.number) >= 1<<53 {
			t.text = strconv.AppendInt(nil, n, 10)
		}
	case msgp.UintType:
		var n uint64
		n, s.rest, err = msgp.ReadUint64Bytes(s.rest)
		if t.number = float64(n); t.number >= 1<<53 {
			t.text = strconv.AppendUint(nil, n, 10)
		}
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
		return s.extension()
	}
	return t, err
}

// undefined is how JavaScript's msgpackr writes a value that is not there.
const undefined = "\xd4\x00\x00"

// extension reads a timestamp, or passes over bytes. It does not ask
// msgp.NextType which they are, since that misses a timestamp that ends the input.
func (s *msgpackScanner) extension() (t token, err error) {
	if at, rest, err := msgp.ReadTimeBytes(s.rest); err == nil {
		s.rest = rest
		return token{kind: textToken, text: at.UTC().AppendFormat(nil, time.RFC3339Nano)}, nil
	}
	if !bytes.HasPrefix(s.rest, []byte(undefined)) {
		t.kind = binaryToken
	}
	s.rest, err = msgp.Skip(s.rest)
	return t, err
}

// skip counts the values that are still to come, so that it needs no stack.
func (s *msgpackScanner) skip() (err error) {
	for left := int64(1); left > 0 && err == nil; left-- {
		var n uint32
		switch msgp.NextType(s.rest) {
		case msgp.ArrayType:
			n, s.rest, err = msgp.ReadArrayHeaderBytes(s.rest)
			left += int64(n)
		case msgp.MapType:
			n, s.rest, err = msgp.ReadMapHeaderBytes(s.rest)
			left += 2 * int64(n)
		default:
			s.rest, err = msgp.Skip(s.rest)
		}
	}
	return err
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
		if key, err = s.key(); err == nil {
			err = field(key)
		}
	}
	return err
}

// key reads a map's key. One that is no string is named as JSON would name it.
func (s *msgpackScanner) key() ([]byte, error) {
	if key, rest, err := msgp.ReadMapKeyZC(s.rest); err == nil {
		s.rest = rest
		return key, nil
	}
	t, err := s.next()
	if err == nil && t.kind >= arrayToken {
		err = errors.New("the key of a map is an array or a map")
	}
	return t.value().AppendLabel(nil), err
}

func (s *msgpackScanner) empty() bool { return len(s.rest) == 0 }

func boolean(b bool) token {
	if b {
		return token{kind: boolToken, number: 1}
	}
	return token{kind: boolToken}
}
