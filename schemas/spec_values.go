package schemas

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/vmihailenco/msgpack/v5"
)

// Texts is a list of values as a user writes them. It reads from an array of
// strings and numbers, or from one alone.
type Texts []string

// UnmarshalJSON implements [json.Unmarshaler].
func (t *Texts) UnmarshalJSON(b []byte) error { return t.decode(JSON, b) }

// UnmarshalMsgpack implements [msgpack.Unmarshaler].
func (t *Texts) UnmarshalMsgpack(b []byte) error { return t.decode(MessagePack, b) }

func (t *Texts) decode(e Encoding, b []byte) error {
	var decoded any
	if err := e.Unmarshal(b, &decoded); err != nil || decoded == nil {
		return err
	}
	items, isList := decoded.([]any)
	if !isList {
		items = []any{decoded}
	}
	*t = make(Texts, len(items))
	for i, item := range items {
		switch item.(type) {
		case nil, []any, map[string]any:
			return badRequest(`a list of strings or numbers is needed, such as ["name=cpu"] or [-9999]`)
		}
		(*t)[i] = fmt.Sprint(item)
	}
	return nil
}

// Duration is written as Go writes one, such as "1h30m". It also reads days
// and weeks: "7d", "2w".
type Duration time.Duration

var daysOrWeeks = regexp.MustCompile(`[0-9.]+[dw]`)

// ParseDuration reads a [Duration].
func ParseDuration(text string) (Duration, error) {
	d, err := time.ParseDuration(daysOrWeeks.ReplaceAllStringFunc(text, func(part string) string {
		n, err := strconv.ParseFloat(part[:len(part)-1], 64)
		if err != nil {
			return part
		}
		if strings.HasSuffix(part, "w") {
			n *= 7
		}
		return strconv.FormatFloat(24*n, 'f', -1, 64) + "h"
	}))
	if err != nil {
		return 0, badRequest("%.40q is not a duration; write one such as 90s, 5m, 12h or 30d", text)
	}
	return Duration(d), nil
}

func (d Duration) String() string { return time.Duration(d).String() }

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// EncodeMsgpack writes a string, where the library would write bytes.
func (d Duration) EncodeMsgpack(e *msgpack.Encoder) error { return e.EncodeString(d.String()) }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(b []byte) (err error) {
	*d, err = ParseDuration(string(b))
	return err
}

// Interval is a range of a target. On the wire it is [lo, hi], with null for
// an infinite end.
type Interval struct{ Lo, Hi float64 }

// Everything is the interval without ends.
var Everything = Interval{math.Inf(-1), math.Inf(1)}

// ParseInterval reads "LO,HI". An end that is empty, or inf, is infinite.
func ParseInterval(text string) (Interval, error) {
	lo, hi, ok := strings.Cut(text, ",")
	interval := Everything
	read := func(text string, end *float64) {
		if text = strings.TrimSpace(text); text != "" {
			x, err := strconv.ParseFloat(text, 64)
			*end, ok = x, ok && err == nil && !math.IsNaN(x)
		}
	}
	read(lo, &interval.Lo)
	read(hi, &interval.Hi)
	if !ok {
		return Interval{}, badRequest("%.40q is not an interval; write LO,HI, such as 0,1 or 0,inf", text)
	}
	return interval, nil
}

func (v Interval) ends() (ends [2]*float64) {
	for k, end := range []float64{v.Lo, v.Hi} {
		if !math.IsInf(end, 0) {
			ends[k] = &end
		}
	}
	return ends
}

// MarshalJSON implements [json.Marshaler].
func (v Interval) MarshalJSON() ([]byte, error) { return json.Marshal(v.ends()) }

// MarshalMsgpack implements [msgpack.Marshaler].
func (v Interval) MarshalMsgpack() ([]byte, error) { return msgpack.Marshal(v.ends()) }

// UnmarshalJSON implements [json.Unmarshaler].
func (v *Interval) UnmarshalJSON(b []byte) error { return JSON.scan(b, v.scan) }

// UnmarshalMsgpack implements [msgpack.Unmarshaler].
func (v *Interval) UnmarshalMsgpack(b []byte) error { return MessagePack.scan(b, v.scan) }

var errInterval = badRequest("an interval must be [lo, hi], with null for an open end")

// openEnds gives the signs of the infinities as Python writes them.
var openEnds = map[string]int{"-Infinity": -1, "Infinity": 1}

func (v *Interval) scan(s scanner, first token) (err error) {
	if first.kind == textToken {
		*v, err = ParseInterval(string(first.text))
		return err
	}
	if first.kind != arrayToken {
		return errInterval
	}
	*v = Everything
	ends := []*float64{&v.Lo, &v.Hi}
	err = s.array(func() error {
		t, err := s.next()
		if sign, open := openEnds[string(t.text)]; open {
			t = token{kind: numberToken, number: math.Inf(sign)}
		}
		switch {
		case err != nil:
			return err
		case len(ends) == 0 || t.kind != nullToken && (t.kind != numberToken || math.IsNaN(t.number)):
			return errInterval
		case t.kind == numberToken:
			*ends[0] = t.number
		}
		ends = ends[1:]
		return nil
	})
	if err == nil && len(ends) > 0 {
		return errInterval
	}
	return err
}
