package console

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ogive-project/ogive/schemas"
)

// sliderSteps is about how many steps a slider has.
const sliderSteps = 40

// fewControls can all be seen at once, so they keep their places from version
// to version. Of more, those that matter most come first.
const fewControls = 12

// The kinds of control that pick a day of the week, and a week by the date of its Monday.
const (
	weekdayKind = "weekday"
	weekKind    = "week"
)

// Control is one thing that a reader can move: a feature, or a part of the time.
type Control struct {
	Name string `json:"name"`
	// Kind is "number", "category", "weekday" or "week".
	Kind string `json:"kind"`
	// Stops are the values on offer, as a query would spell them. Typical is
	// the index of the one to start from.
	Stops   []string `json:"stops"`
	Typical int      `json:"typical"`
}

func (c Control) field(stop int) schemas.Field { return schemas.TextField(c.Name, c.Stops[stop]) }

func controlsOf(d *schemas.Description) []Control {
	controls := []Control{}
	for _, f := range d.Fields {
		switch {
		case f.Calendar:
		case f.Range != nil:
			controls = append(controls, slider(f.Name, *f.Range))
		case len(f.Levels) > 0:
			controls = append(controls, Control{Name: f.Name, Kind: schemas.FieldCategory, Stops: f.Levels})
		}
	}
	controls = append(controls, calendarControls(d)...)
	if len(controls) > fewControls && d.Density != nil {
		share := make(map[string]float64)
		for _, f := range d.Density.Importance {
			share[f.Feature] = f.Location + f.Spread + f.Shape
		}
		slices.SortStableFunc(controls, func(a, b Control) int { return cmp.Compare(share[b.Name], share[a.Name]) })
	}
	return controls
}

// slider stops at round numbers across a range, and at its median.
func slider(name string, r schemas.FieldRange) Control {
	step := roundStep(r.Hi/sliderSteps - r.Lo/sliderSteps)
	if r.Whole {
		step = max(step, 1)
	}
	median := r.Median
	var values []float64
	if step > 0 {
		first, last := math.Ceil(r.Lo/step), math.Floor(r.Hi/step)
		for k := 0.0; k <= last-first; k++ {
			values = append(values, roundTo((first+k)*step, step))
		}
		median = roundTo(median, step/100)
	}
	values = append(values, median)
	slices.Sort(values)
	values = slices.Compact(values)
	c := Control{Name: name, Kind: schemas.FieldNumber, Typical: slices.Index(values, median)}
	for _, x := range values {
		c.Stops = append(c.Stops, schemas.NumberValue(x).String())
	}
	return c
}

// roundStep returns 1, 2 or 5 times a power of ten, whichever is nearest x.
func roundStep(x float64) float64 {
	if x <= 0 {
		return 0
	}
	power := math.Pow(10, math.Floor(math.Log10(x)))
	for _, m := range [...]struct{ below, factor float64 }{{1.4, 1}, {3.2, 2}, {7, 5}} {
		if x < m.below*power {
			return m.factor * power
		}
	}
	return 10 * power
}

// roundTo drops the decimal digits of x that lie below the leading one of unit.
func roundTo(x, unit float64) float64 {
	if x == 0 || !(unit > 0) {
		return x + 0 // never −0
	}
	digits := math.Floor(math.Log10(math.Abs(x))) - math.Floor(math.Log10(unit)+1e-9)
	if digits < 0 {
		return 0
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', int(min(digits, 16)), 64), 64) // it reads what it wrote
	return schemas.Finite(rounded)
}

var weekdays = []string{"Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"}

// calendarControls offers the hour, the weekday and the week, each only if
// the model has a feature that follows it.
func calendarControls(d *schemas.Description) (controls []Control) {
	name := d.Spec.Time
	uses := func(part string) bool {
		return slices.ContainsFunc(d.Fields, func(f schemas.FieldDescription) bool {
			return f.Calendar && strings.HasPrefix(f.Name, name+"."+part)
		})
	}
	if uses("hour") {
		controls = append(controls, slider(name+".hour", schemas.FieldRange{Median: 12, Hi: 23, Whole: true}))
	}
	if uses("weekday") {
		controls = append(controls, Control{Name: name + ".weekday", Kind: weekdayKind, Stops: weekdays, Typical: 2})
	}
	if uses("season") {
		c, last := Control{Name: name + ".week", Kind: weekKind, Typical: 26}, lastMonday(d)
		for back := c.Typical; back >= 0; back-- {
			c.Stops = append(c.Stops, last.AddDate(0, 0, -14*back).Format(time.DateOnly))
		}
		controls = append(controls, c)
	}
	return controls
}

// lastMonday is the date that starts the week of the model's last row.
func lastMonday(d *schemas.Description) time.Time {
	var last time.Time
	if d.Span != nil {
		last, _ = time.Parse(time.RFC3339, d.Span.Last) // any week serves if it cannot be read
	}
	year, month, day := last.Date()
	return time.Date(year, month, day-(int(last.Weekday())+6)%7, 0, 0, 0, 0, time.UTC)
}

// withTime adds to the settings the time that their calendar controls pick.
// It has no zone, so the model reads it in its own.
func withTime(d *schemas.Description, settings schemas.Row) schemas.Row {
	name := d.Spec.Time
	if name == "" {
		return settings
	}
	week, err := time.Parse(time.DateOnly, settings.Get(name+".week").Text)
	if err != nil {
		week = lastMonday(d)
	}
	day := max(0, slices.Index(weekdays, settings.Get(name+".weekday").Text))
	hour := time.Duration(settings.Get(name+".hour").Number * float64(time.Hour))
	row := slices.DeleteFunc(slices.Clone(settings), func(f schemas.Field) bool {
		return f.Name == name+".week" || f.Name == name+".weekday" || f.Name == name+".hour"
	})
	return append(row, schemas.TextField(name, week.AddDate(0, 0, day).Add(hour).Format(time.DateTime)))
}
