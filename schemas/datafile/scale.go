package datafile

import (
	"regexp"
	"strings"
)

var (
	scaleSuffix = regexp.MustCompile(`^(.*\d)( ?)(k|K|m|M|B|bn|T)$`)
	// scaleExponents gives each suffix as the exponent of a number.
	scaleExponents = map[string]string{"k": "e3", "K": "e3", "m": "e6", "M": "e6", "B": "e9", "bn": "e9", "T": "e12"}
)

// scaled is a numeral with a suffix that may multiply it, as that of 9.57K does. It
// may also be a unit (300 K, 5m) or part of a label (12B), so the column decides.
type scaled struct {
	numeral
	suffix string
	spaced bool
}

func parseScaled(text string) (s scaled, ok bool) {
	if text == "" || text[len(text)-1] <= '9' {
		return s, false
	}
	m := scaleSuffix.FindStringSubmatch(text)
	if m == nil {
		return s, false
	}
	s.numeral, ok = parseNumeral(m[1])
	s.suffix, s.spaced, s.exponent = m[3], m[2] != "", scaleExponents[m[3]]
	return s, ok && !strings.ContainsAny(s.digits, "eE")
}

// certain reports whether the suffix multiplies whatever the rest of the column is.
func (s scaled) certain() bool {
	return !s.spaced && s.suffix != "m" && (s.unit != "" || strings.ContainsAny(s.digits, ".,"))
}

// likely reports whether the suffix multiplies in a column that has other sizes too.
func (s scaled) likely() bool { return strings.Contains("kKM", s.suffix) }
