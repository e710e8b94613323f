package console

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ogive-project/ogive/schemas"
)

// The kinds of control that set the time, and those that replace a part of it:
// the hour, the day of the week, and the week by the date of its Monday.
const (
	timeKind    = "time"
	hourKind    = "hour"
	weekdayKind = "weekday"
	weekKind    = "week"
)

// wallClock spells a time without a zone, which a model reads in its own.
const wallClock = "2006-01-02T15:04:05"

var weekdays = []string{"Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"}

// Moment is the time at which a slice was answered.
type Moment struct {
	// Time is on the clock of the model's time zone.
	Time string `json:"time"`
	// Source is "set", "now" or "next step".
	Source string `json:"source"`
	// Fields has the name and value of each field that told the model. The next step needs none.
	Fields [][2]string `json:"fields,omitempty"`
	// Parts has the reading of each control that moves a part of the time, by its kind.
	Parts map[string]string `json:"parts"`
}

// calendarKind is the kind of control that moves a calendar feature.
func calendarKind(feature string) string {
	part, _, _ := strings.Cut(feature[strings.LastIndexByte(feature, '.')+1:], "_")
	if part == hourKind || part == weekdayKind {
		return part
	}
	return weekKind
}

// calendarControls offers the time if the answer depends on it, and each part of it
// that some feature follows. With history the time starts unset, as the next step.
func calendarControls(d *schemas.Description) (controls []Control) {
	name, uses := d.Spec.Time, make(map[string]bool)
	for _, f := range d.Fields {
		if f.Calendar {
			uses[calendarKind(f.Name)] = true
		}
	}
	var last time.Time
	if d.Span != nil {
		last, _ = time.Parse(time.RFC3339, d.Span.Last) // any week serves if it cannot be read
	}
	week := mondayOf(last)
	if d.History != nil {
		controls = append(controls, Control{Name: name, Kind: timeKind, Stops: []string{}, Typical: unset})
	} else if len(uses) > 0 {
		wednesdayNoon := week.Add((2*24 + 12) * time.Hour)
		controls = append(controls, Control{Name: name, Kind: timeKind, Stops: []string{wednesdayNoon.Format(wallClock)}})
	}
	offer := func(kind string, stops []string) {
		if uses[kind] {
			controls = append(controls, Control{Name: name + "." + kind, Kind: kind, Stops: stops, Typical: unset})
		}
	}
	offer(hourKind, slider(name, schemas.FieldRange{Hi: 23, Whole: true}).Stops)
	offer(weekdayKind, weekdays)
	// The weeks span the year before the last row or, with history, the year after it.
	const fortnights = 26
	if d.History == nil {
		week = week.AddDate(0, 0, -14*fortnights)
	}
	var weeks []string
	for k := range fortnights + 1 {
		weeks = append(weeks, week.AddDate(0, 0, 14*k).Format(time.DateOnly))
	}
	offer(weekKind, weeks)
	return controls
}

// clockOf returns what t's clock reads, as a time in UTC, where every day has 24 hours.
func clockOf(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second).Truncate(time.Second)
}

func weekdayOf(t time.Time) int { return (int(t.Weekday()) + 6) % 7 }

func mondayOf(t time.Time) time.Time {
	return clockOf(t).Truncate(24*time.Hour).AddDate(0, 0, -weekdayOf(t))
}

// clock turns the settings of the calendar controls into one time.
type clock struct {
	spec schemas.Spec
	// start is the time before any part of it is replaced, and source is that of a [Moment].
	start  time.Time
	source string
	// forward keeps the time from falling before start, where an entity has rows already.
	forward bool
}

// clockAt returns nil if the model's answers do not depend on the time.
func (e *Explorer) clockAt(settings schemas.Row) (*clock, error) {
	if !slices.ContainsFunc(e.Controls, func(c Control) bool { return c.Kind == timeKind }) {
		return nil, nil
	}
	c := &clock{spec: e.Description.Spec, start: e.now, source: "now", forward: e.Description.History != nil}
	set := settings.Get(c.spec.Time)
	if set.Kind != schemas.Missing {
		c.source = "set"
	} else if c.forward {
		reply, err := e.ask(&schemas.Query{Row: c.others(settings), Horizon: 1})
		if err != nil {
			return nil, err
		}
		set, c.source = schemas.Parse(reply.Forecast.Times[0]), "next step"
	}
	if set.Kind != schemas.Missing {
		var ok bool
		if c.start, ok = (&schemas.TimeParser{Zone: c.spec.Zone()}).Parse(set); !ok {
			return nil, schemas.Errorf(schemas.CodeBadRequest, "%s is unusable: %s", c.spec.Time, set.WhyNot("a time"))
		}
	}
	c.start = clockOf(c.start.In(c.spec.Zone()))
	return c, nil
}

// others returns the settings of the controls that are not the calendar's.
func (c *clock) others(settings schemas.Row) schemas.Row {
	name := c.spec.Time
	return without(settings, name, name+"."+hourKind, name+"."+weekdayKind, name+"."+weekKind)
}

// row returns the row that asks about the settings, and its time. A nil clock leaves them as they are.
func (c *clock) row(settings schemas.Row) (schemas.Row, *Moment) {
	if c == nil {
		return without(settings), nil
	}
	row, at := c.others(settings), c.time(settings)
	m := &Moment{Time: at.Format(wallClock), Source: c.source, Parts: map[string]string{
		hourKind: strconv.Itoa(at.Hour()), weekdayKind: weekdays[weekdayOf(at)], weekKind: mondayOf(at).Format(time.DateOnly),
	}}
	if !at.Equal(c.start) {
		m.Source = "set"
	}
	if m.Source == "next step" {
		return row, m
	}
	fields := c.spec.TimeFields()
	for k, value := range strings.SplitN(m.Time, "T", len(fields)) {
		row, m.Fields = append(row, schemas.TextField(fields[k], value)), append(m.Fields, [2]string{fields[k], value})
	}
	return row, m
}

// time returns the start, with the parts that the settings replace.
func (c *clock) time(settings schemas.Row) time.Time {
	part := func(kind string) schemas.Value { return settings.Get(c.spec.Time + "." + kind) }
	week, day, ofDay := mondayOf(c.start), weekdayOf(c.start), c.start.Sub(c.start.Truncate(24*time.Hour))
	cycle := 0 // the days after which the parts that are set come round again
	if hour := part(hourKind); hour.Kind == schemas.Number {
		ofDay, cycle = time.Duration(min(max(hour.Number, 0), 24)*float64(time.Hour)), 1
	}
	if set := slices.Index(weekdays, part(weekdayKind).String()); set >= 0 {
		day, cycle = set, 7
	}
	if set, err := time.Parse(time.DateOnly, part(weekKind).String()); err == nil {
		week, cycle = set, 0
	}
	at := week.AddDate(0, 0, day).Add(ofDay)
	if c.forward && at.Before(c.start) {
		return at.AddDate(0, 0, cycle)
	}
	return at
}
