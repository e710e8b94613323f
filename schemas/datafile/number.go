package datafile

import (
	"math"
	"regexp"
	"strings"

	"golang.org/x/text/width"

	"github.com/ogive-project/ogive/schemas"
)

// marks is a set of decimal marks.
type marks uint8

const (
	point marks = 1 << iota
	comma
)

// numeral is a number as people write it, taken apart.
type numeral struct {
	negative bool
	digits   string // with any separators and exponent
	exponent string // that a suffix such as K stands for
	unit     string // currency, per cent or unit of measure
	readings marks  // the decimal marks under which digits is a number
}

var (
	// Short suffixes that touch the digits are listed, because 4G and 12B are categories.
	numeralParts = regexp.MustCompile(`^(\()?([-+])?(?:(\p{Sc}|R\$|US\$|USD|EUR|GBP|CHF) ?)?([-+])?([\d.,](?:[\d.,' ]*[\d.,])?(?:[eE][-+]?\d+)?)` +
		`(?:( ?[%\p{Sc}]| ?°[CF]?|[mnuµμ]?s|min|[kcm]?m|[km]?g|[kKMGT]i?B| [\pL][\pL/²³]{0,5}))?(-)?(\))?$`)
	pointNumber = regexp.MustCompile(`^(\d+|[1-9]\d{0,2}(,\d{3})+|[1-9]\d?(,\d\d)+,\d{3}|[1-9]\d{0,2}([ ']\d{3})+|)(\.\d*)?([eE][-+]?\d+)?$`)
	commaNumber = regexp.MustCompile(`^(\d+|[1-9]\d{0,2}(\.\d{3})+|[1-9]\d{0,2}([ ']\d{3})+|)(,\d+)?([eE][-+]?\d+)?$`)
	typography  = strings.NewReplacer("−", "-", "–", "-", "’", "'", "\u00a0", " ", "\u202f", " ", "\u2009", " ")
	pointDigits = strings.NewReplacer(",", "", " ", "", "'", "")
	commaDigits = strings.NewReplacer(".", "", " ", "", "'", "", ",", ".")
)

// parseNumeral reports whether text is a number in some spelling.
func parseNumeral(text string) (numeral, bool) {
	if n, ok := parseBare(text); ok {
		return n, true
	}
	if len(text) > 64 {
		return numeral{}, false
	}
	m := numeralParts.FindStringSubmatch(typography.Replace(width.Fold.String(text)))
	if m == nil || len(m[1]) != len(m[8]) || len(m[1]+m[2]+m[4]+m[7]) > 1 || !strings.ContainsAny(m[5], "0123456789") {
		return numeral{}, false
	}
	n := numeral{negative: strings.ContainsAny(m[1]+m[2]+m[4]+m[7], "(-"), digits: m[5], unit: m[3] + strings.TrimSpace(m[6])}
	if pointNumber.MatchString(n.digits) {
		n.readings |= point
	}
	if commaNumber.MatchString(n.digits) {
		n.readings |= comma
	}
	return n, n.readings != 0
}

// parseBare is the quick way for digits with at most one separator between them.
func parseBare(text string) (numeral, bool) {
	digits, negative := strings.CutPrefix(text, "-")
	at := -1
	for i := range len(digits) {
		switch c := digits[i]; {
		case '0' <= c && c <= '9':
		case (c == '.' || c == ',') && at < 0 && i > 0 && i < len(digits)-1:
			at = i
		default:
			return numeral{}, false
		}
	}
	n := numeral{negative: negative, digits: digits, readings: point | comma}
	if mayGroup := at <= 3 && len(digits)-at == 4 && digits[0] != '0'; at >= 0 && !mayGroup {
		n.readings = point
		if digits[at] == ',' {
			n.readings = comma
		}
	}
	return n, digits != ""
}

func looksNumeric(text string) bool {
	_, ok := parseNumeral(text)
	return ok
}

// ambiguous reports whether the value depends on the decimal mark, as that of 1.234 does.
func (n numeral) ambiguous() bool {
	return n.readings == point|comma && strings.ContainsAny(n.digits, ".,")
}

// evidence returns the decimal mark that the numeral proves, if any.
func (n numeral) evidence() marks {
	if n.readings == point|comma {
		return 0
	}
	return n.readings
}

// value returns the number under one decimal mark. It is invalid if out of range.
func (n numeral) value(mark marks) schemas.Value {
	replacer := pointDigits
	if mark == comma {
		replacer = commaDigits
	}
	text := replacer.Replace(n.digits) + n.exponent
	if n.negative {
		text = "-" + text
	}
	v := schemas.Parse(text)
	switch {
	case v.Kind != schemas.Number:
		return schemas.NumberValue(math.Inf(1))
	case n.unit != "" || n.exponent != "": // an amount is no label
		return schemas.NumberValue(v.Number)
	}
	return v
}
