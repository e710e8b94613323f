package schemas

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Kind says what a [Value] holds.
type Kind uint8

// The kinds of value.
const (
	Missing Kind = iota
	Number       // always finite
	Text
	Invalid // something that no field can use; Text gives the cause
)

// Value is one cell of a row. The zero Value is missing. Make one with
// [NumberValue] or [Parse], so that it is the same however it arrived.
type Value struct {
	Kind   Kind
	Number float64
	Text   string
}

// NumberValue is x as a value. NaN is missing, and an infinity is invalid.
func NumberValue(x float64) Value {
	switch {
	case math.IsNaN(x):
		return Value{}
	case math.IsInf(x, 0):
		return Value{Kind: Invalid, Text: "it is infinite"}
	}
	return Value{Kind: Number, Number: x}
}

// Parse reads text as a value, ignoring the space around it. A decimal number
// is a number, true and false are 1 and 0, and the usual spellings of "no
// value" are missing. Accents take their composed form, as systems differ in
// how they type them. The result may share text's memory.
func Parse(text string) Value {
	text = strings.TrimSpace(text)
	switch text {
	case "", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NaT", "null", "NULL", "Null", "None", `\N`:
		return Value{}
	case "true", "True", "TRUE":
		return NumberValue(1)
	case "false", "False", "FALSE":
		return NumberValue(0)
	case "Inf", "inf", "+Inf", "-Inf", "-inf", "Infinity", "-Infinity":
		return NumberValue(math.Inf(1))
	}
	if len(text) > MaxTextBytes {
		return Value{Kind: Invalid, Text: fmt.Sprintf("it is longer than the limit of %d bytes", MaxTextBytes)}
	}
	if looksDecimal(text) {
		if x, err := strconv.ParseFloat(text, 64); err == nil {
			return NumberValue(x)
		}
	}
	if !utf8.ValidString(text) {
		return Value{Kind: Invalid, Text: "it is not UTF-8 text"}
	}
	return Value{Kind: Text, Text: norm.NFC.String(text)}
}

// looksDecimal keeps words, and Go's hexadecimal and underscored numbers,
// away from ParseFloat.
func looksDecimal(text string) bool {
	for _, c := range []byte(text) {
		if c-'0' > 9 && c != '.' && c != '-' && c != '+' && c|0x20 != 'e' {
			return false
		}
	}
	return true
}

// String is the value as the name of a category's level. It is empty for a
// missing or invalid value.
func (v Value) String() string {
	switch v.Kind {
	case Number:
		return string(v.AppendLabel(nil))
	case Text:
		return v.Text
	}
	return ""
}

// AppendLabel appends what [Value.String] returns.
func (v Value) AppendLabel(b []byte) []byte {
	switch v.Kind {
	case Number:
		format := byte('f')
		if size := math.Abs(v.Number); size != 0 && (size < 1e-6 || size >= 1e21) {
			format = 'g'
		}
		return strconv.AppendFloat(b, v.Number+0, format, -1, 64) // adding 0 turns −0 into 0
	case Text:
		return append(b, v.Text...)
	}
	return b
}

// WhyNot says, for a message, why the value is not the wanted thing, such as
// "a number".
func (v Value) WhyNot(wanted string) string {
	switch v.Kind {
	case Missing:
		return "it is missing"
	case Invalid:
		return v.Text
	}
	return fmt.Sprintf("%.40q is not %s", v.String(), wanted)
}
