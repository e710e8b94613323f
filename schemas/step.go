package schemas

import (
	"regexp"
	"strconv"
	"time"
)

// Step is the spacing of a series as a user writes it: a [Duration], or a
// number of months, quarters, years or business days, such as "1mo", "1q", "1y"
// or "1bd".
type Step string

// Spacing is a [Step] that has been read. At most one of its fields is set.
type Spacing struct {
	Duration     time.Duration
	Months       int
	BusinessDays int
}

var calendarStep = regexp.MustCompile(`^([1-9][0-9]{0,2})(mo|q|y|bd)$`)

// Spacing reads the step. The empty step gives the zero Spacing.
func (s Step) Spacing() (Spacing, error) {
	if s == "" {
		return Spacing{}, nil
	}
	if m := calendarStep.FindStringSubmatch(string(s)); m != nil {
		n, _ := strconv.Atoi(m[1]) // the pattern admits three digits at most
		if m[2] == "bd" {
			return Spacing{BusinessDays: n}, nil
		}
		return Spacing{Months: n * map[string]int{"mo": 1, "q": 3, "y": 12}[m[2]]}, nil
	}
	d, err := ParseDuration(string(s))
	if err != nil || time.Duration(d) < time.Millisecond {
		return Spacing{}, badRequest("%.40q is not a step; write one such as 10s, 1h, 1d, 1w, 1mo, 1q, 1y or 1bd", s)
	}
	return Spacing{Duration: time.Duration(d)}, nil
}
