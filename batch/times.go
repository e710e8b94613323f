package batch

import (
	"time"

	"github.com/ogive-project/ogive/schemas"
)

const (
	wantedTime  = "a time, such as 2024-01-31T09:30:00Z or Unix seconds"
	wantedClock = "a clock time, such as 09:30"
)

// Times returns the event time of each row of the bound table t, or nil if the
// model has no time. A missing one becomes absent, and an unreadable one the zero time.
func (m *Model) Times(t *schemas.Table, absent time.Time) []time.Time {
	return eventTimes(m.spec, t, m.latest(), absent)
}

// latest is the newest time that the model was fitted to, or the zero time.
func (m *Model) latest() (at time.Time) {
	if m.span != nil {
		at, _ = time.Parse(time.RFC3339, m.span.Last)
	}
	return at
}

func eventTimes(spec schemas.Spec, t *schemas.Table, near, absent time.Time) []time.Time {
	fields := spec.TimeFields()
	if len(fields) == 0 {
		return nil
	}
	parser := schemas.TimeParser{Zone: spec.Zone(), Near: near}
	date, clock := findOrBlank(t, fields[0]), findOrBlank(t, fields[len(fields)-1])
	times := make([]time.Time, t.Rows)
	for i := range times {
		if v := date.Value(i); v.Kind == schemas.Missing {
			times[i] = absent.In(parser.Zone)
		} else if at, ok := parseTime(&parser, v, clock.Value(i), len(fields) > 1); ok {
			times[i] = at
		}
	}
	return times
}

func parseTime(p *schemas.TimeParser, date, clock schemas.Value, twoFields bool) (time.Time, bool) {
	if twoFields {
		return p.ParseParts(date, clock)
	}
	return p.Parse(date)
}

// checkTimes blames a row's zero time on its date or, if that can be read, on its clock time.
func checkTimes(spec schemas.Spec, t *schemas.Table, times []time.Time) []fieldCheck {
	fields, parser := spec.TimeFields(), schemas.TimeParser{Zone: time.UTC}
	date, clock := findOrBlank(t, fields[0]), findOrBlank(t, fields[len(fields)-1])
	hasDate := func(i int) bool {
		_, ok := parser.Parse(date.Value(i))
		return ok && len(fields) > 1
	}
	return []fieldCheck{
		{date, func(i int) string {
			if times[i].IsZero() && !hasDate(i) {
				return date.Value(i).WhyNot(wantedTime)
			}
			return ""
		}},
		{clock, func(i int) string {
			if times[i].IsZero() && hasDate(i) {
				return clock.Value(i).WhyNot(wantedClock)
			}
			return ""
		}},
	}
}
