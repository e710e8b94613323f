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
	// Text is a text, or the cause of an invalid value. With a number it is
	// the spelling, where that says more than the number does: 01234, 1.10 or
	// a 19-digit id. [Value.String] gives the label of any value.
	Text string
}

// NumberValue is x as a value. NaN is missing, and an infinity is invalid.
func NumberValue(x float64) Value {
	switch {
	case math.IsNaN(x):
		return Value{}
	case math.IsInf(x, 0):
		return infinite
	}
	return Value{Kind: Number, Number: x}
}

var infinite = Value{Kind: Invalid, Text: "it is infinite"}

// exactDigits is how many decimal digits a float64 always holds.
const exactDigits = 15

// spelledValue is the number x, which was written as the decimal text. It keeps
// a spelling that could tell two labels apart. A fraction of zeros is no such
// thing, since data frames write the label 1 as 1.0, and neither are the signed
// exponents and long fractions with which programs print measurements.
func spelledValue(x float64, text string) Value {
	v := NumberValue(x)
	if v.Kind != Number {
		return v
	}
	point, exponent := strings.IndexByte(text, '.'), max(strings.IndexByte(text, 'e'), strings.IndexByte(text, 'E'))
	switch {
	case exponent >= 0:
		if point < 0 && text[0] != '-' && text[exponent+1] >= '0' { // a code such as 12E3
			v.Text = text
		}
		return v
	case point >= 0 && strings.TrimRight(text[point+1:], "0") == "":
		text, point = text[:point], -1
	case point >= 0 && len(text) > exactDigits+1:
		return v
	}
	digits := strings.TrimPrefix(text, "-")
	switch {
	case digits == "":
	case digits[0] == '+', len(digits) > 1 && digits[0] == '0' && digits[1] != '.', point >= 0 && strings.HasSuffix(text, "0"):
		v.Text = text
	case point < 0 && len(digits) > exactDigits:
		var label [32]byte
		if string(v.AppendLabel(label[:0])) != text {
			v.Text = text
		}
	}
	return v
}

// Parse reads text as a value, ignoring the space around it. A decimal number
// is a number that keeps its spelling, true and false are 1 and 0, and the usual spellings of "no
// value" are missing. Accents take their composed form, as systems differ in
// how they type them. The result may share text's memory.
func Parse(text string) Value {
	if v, ok := parseShortDecimal(text); ok {
		return v
	}
	return parseText(text)
}

// parseShortDecimal is the quick way for what most cells hold: a minus sign or none, and
// up to exactDigits characters, of which one inside may be a point and the rest are digits.
func parseShortDecimal(text string) (v Value, ok bool) {
	digits, negative := strings.CutPrefix(text, "-")
	if digits == "" || len(digits) > exactDigits {
		return v, false
	}
	var whole int64
	decimals := 0
	for i, c := range []byte(digits) {
		switch {
		case c-'0' <= 9:
			whole = 10*whole + int64(c-'0')
		case c == '.' && decimals == 0 && i > 0 && i < len(digits)-1:
			decimals = len(digits) - 1 - i
		default:
			return v, false
		}
	}
	// Both numbers are exact, so their quotient is correctly rounded.
	x := float64(whole) / math.Pow10(decimals)
	if negative {
		x = -x
	}
	if decimals > 0 && digits[len(digits)-1] == '0' || len(digits) > 1 && digits[0] == '0' && digits[1] != '.' {
		return spelledValue(x, text), true
	}
	return Value{Kind: Number, Number: x}, true
}

// parseText is [Parse] for any text.
func parseText(text string) Value {
	text = strings.TrimSpace(text)
	switch text {
	case "", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NaT", "null", "NULL", "Null", "None", `\N`:
		return Value{}
	case "true", "True", "TRUE":
		return NumberValue(1)
	case "false", "False", "FALSE":
		return NumberValue(0)
	case "Inf", "inf", "+Inf", "-Inf", "-inf", "Infinity", "-Infinity":
		return infinite
	}
	if len(text) > MaxTextBytes {
		return Value{Kind: Invalid, Text: fmt.Sprintf("it is longer than the limit of %d bytes", MaxTextBytes)}
	}
	if looksDecimal(text) {
		if x, err := strconv.ParseFloat(text, 64); err == nil {
			return spelledValue(x, text)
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
	switch {
	case v.Kind == Invalid:
		return ""
	case v.Kind == Number && v.Text == "":
		return string(v.AppendLabel(nil))
	}
	return v.Text
}

// AppendLabel appends what [Value.String] returns.
func (v Value) AppendLabel(b []byte) []byte {
	switch {
	case v.Kind == Invalid:
		return b
	case v.Kind == Number && v.Text == "":
		format := byte('f')
		if size := math.Abs(v.Number); size != 0 && (size < 1e-6 || size >= 1e21) {
			format = 'g'
		}
		return strconv.AppendFloat(b, v.Number+0, format, -1, 64) // adding 0 turns −0 into 0
	}
	return append(b, v.Text...)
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
