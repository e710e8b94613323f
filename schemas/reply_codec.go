package schemas

import (
	"reflect"
	"slices"

	"github.com/tinylib/msgp/msgp"
	"github.com/vmihailenco/msgpack/v5"
)

// A forecast or a batch is dozens of answers that hold only a few numbers each.
// Reflection spends most of its time on their twenty empty fields, so such plain
// answers are written and read here directly, and any other goes the usual way.

// plainNumber is a field of an answer that holds one number.
type plainNumber struct {
	name  string
	value **float64
}

func (a *Answer) plainNumbers() [6]plainNumber {
	return [...]plainNumber{{"mean", &a.Mean}, {"sd", &a.SD}, {"logpdf", &a.LogPDF}, {"cdf", &a.CDF}, {"sf", &a.SF}, {"mass", &a.Mass}}
}

const (
	quantilesName = "quantiles"
	// usualAnswerBytes holds a mean, an sd and three quantiles.
	usualAnswerBytes = 72
)

// EncodeMsgpack implements [msgpack.CustomEncoder].
func (a Answers) EncodeMsgpack(e *msgpack.Encoder) (err error) {
	b, rest := msgp.AppendArrayHeader(make([]byte, 0, len(a)*usualAnswerBytes), uint32(len(a))), new(Answer)
	for i := range a {
		*rest = a[i]
		rest.Quantiles = nil
		for _, field := range rest.plainNumbers() {
			*field.value = nil
		}
		if len(a[i].Quantiles) > 0 && reflect.ValueOf(rest).Elem().IsZero() {
			b = a[i].appendPlain(b)
		} else if b, err = appendMsgpack(b, &a[i]); err != nil {
			return err
		}
	}
	_, err = e.Writer().Write(b)
	return err
}

func (a *Answer) appendPlain(b []byte) []byte {
	header := len(b)
	b = msgp.AppendArrayHeader(msgp.AppendString(msgp.AppendMapHeader(b, 1), quantilesName), uint32(len(a.Quantiles)))
	for _, q := range a.Quantiles {
		b = msgp.AppendFloat64(b, q)
	}
	for _, field := range a.plainNumbers() {
		if *field.value != nil {
			b = msgp.AppendFloat64(msgp.AppendString(b, field.name), **field.value)
			b[header]++ // a map of under 16 entries has their count in its first byte
		}
	}
	return b
}

// UnmarshalMsgpack implements [msgpack.Unmarshaler]. b is one whole value, so every
// length in it is true.
func (a *Answers) UnmarshalMsgpack(b []byte) error {
	n, b, err := msgp.ReadArrayHeaderBytes(b)
	if err != nil {
		return err
	}
	// Each number takes nine bytes, so this holds them all.
	numbers := make([]float64, 0, len(b)/msgp.Float64Size)
	*a = make(Answers, 0, min(n, MaxQueryRows))
	for range n {
		*a = append(*a, Answer{})
		answer := &(*a)[len(*a)-1]
		rest, plain := answer.readPlain(b, &numbers)
		if !plain {
			*answer = Answer{}
			if rest, err = msgp.Skip(b); err == nil {
				err = UnmarshalMsgpack(b[:len(b)-len(rest)], answer)
			}
			if err != nil {
				return err
			}
		}
		b = rest
	}
	return nil
}

// readPlain reports false unless b starts with a plain answer. It appends the
// answer's numbers to numbers, and points at them there.
func (a *Answer) readPlain(b []byte, numbers *[]float64) (rest []byte, plain bool) {
	fields, b, err := msgp.ReadMapHeaderBytes(b)
	for ; fields > 0 && err == nil; fields-- {
		var name []byte
		name, b, err = msgp.ReadStringZC(b)
		count, first := uint32(1), len(*numbers)
		if err == nil && string(name) == quantilesName {
			count, b, err = msgp.ReadArrayHeaderBytes(b)
		}
		for ; count > 0 && err == nil; count-- {
			var x float64
			x, b, err = msgp.ReadFloat64Bytes(b)
			*numbers = append(*numbers, x)
		}
		if err != nil || !a.setPlain(name, slices.Clip((*numbers)[first:])) {
			return nil, false
		}
	}
	return b, err == nil
}

func (a *Answer) setPlain(name []byte, values []float64) bool {
	if string(name) == quantilesName {
		a.Quantiles = values
		return true
	}
	for _, field := range a.plainNumbers() {
		if field.name == string(name) {
			*field.value = &values[0]
			return true
		}
	}
	return false
}
