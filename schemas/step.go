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

// Step writes the spacing in its largest whole unit.
func (s Spacing) Step() Step {
	const day = 24 * time.Hour
	for _, unit := range []struct {
		length, size int64
		name         string
	}{
		{int64(s.BusinessDays), 1, "bd"},
		{int64(s.Months), 12, "y"}, {int64(s.Months), 3, "q"}, {int64(s.Months), 1, "mo"},
		{int64(s.Duration), int64(7 * day), "w"}, {int64(s.Duration), int64(day), "d"}, {int64(s.Duration), int64(time.Hour), "h"},
		{int64(s.Duration), int64(time.Minute), "m"}, {int64(s.Duration), int64(time.Second), "s"},
		{int64(s.Duration), int64(time.Millisecond), "ms"}, {int64(s.Duration), 1, "ns"},
	} {
		if unit.length > 0 && unit.length%unit.size == 0 {
			return Step(strconv.FormatInt(unit.length/unit.size, 10) + unit.name)
		}
	}
	return ""
}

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
