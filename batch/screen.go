package batch

import (
	"fmt"
	"math"
	"time"

	"github.com/ogive-project/ogive/schemas"
)

// maxMagnitude bounds a target or weight, so that sums of squares stay finite.
const maxMagnitude = 1e100

// Rejection says why a row's field could not be used.
type Rejection struct {
	Row   int // from 0, in the table that was screened
	Field string
	Cause string
}

// Screened is a table's targets, times and weights, by row of the table.
type Screened struct {
	// Usable lists the rows that a model can learn from, and Rejected gives
	// the first fault of each other row.
	Usable   []int
	Rejected []Rejection
	// Y holds each target, and is NaN where that is not a number. It may share
	// the table's memory.
	Y [][]float64
	// Times and Weights are nil unless the spec names their fields.
	Times   []time.Time
	Weights []float64
}

// At returns the targets of row i.
func (s *Screened) At(i int) []float64 {
	y := make([]float64, len(s.Y))
	for k, target := range s.Y {
		y[k] = target[i]
	}
	return y
}

// Weight returns the weight of row i.
func (s *Screened) Weight(i int) float64 {
	if s.Weights == nil {
		return 1
	}
	return s.Weights[i]
}

// Screen finds the rows of t whose targets, time and weight are usable. A
// feature never costs a row its place.
func Screen(spec schemas.Spec, t *schemas.Table) *Screened {
	s := &Screened{Usable: make([]int, 0, t.Rows), Y: make([][]float64, len(spec.Target))}
	var checks []fieldCheck
	support := schemas.Everything
	if spec.Support != nil {
		support = *spec.Support
	}
	for k, name := range spec.Target {
		c := findOrBlank(t, name)
		s.Y[k] = c.Numbers
		checks = append(checks, fieldCheck{name, func(i int) string { return whyNotWithin(c, i, support, "outside the support") }})
	}
	if spec.Time != "" {
		c := findOrBlank(t, spec.Time)
		s.Times = parseTimes(c, spec.Zone(), time.Time{})
		checks = append(checks, fieldCheck{spec.Time, func(i int) string {
			if s.Times[i].IsZero() {
				return c.Value(i).WhyNot(wantedTime)
			}
			return ""
		}})
	}
	if spec.Weight != "" {
		c := findOrBlank(t, spec.Weight)
		s.Weights = c.Numbers
		checks = append(checks, fieldCheck{spec.Weight, func(i int) string {
			return whyNotWithin(c, i, schemas.Interval{Hi: math.Inf(1)}, "negative")
		}})
	}
	for i := range t.Rows {
		s.screen(i, checks)
	}
	return s
}

// fieldCheck gives the cause for which a field rejects row i, or "".
type fieldCheck struct {
	field string
	cause func(i int) string
}

func (s *Screened) screen(i int, checks []fieldCheck) {
	for _, check := range checks {
		if cause := check.cause(i); cause != "" {
			s.Rejected = append(s.Rejected, Rejection{i, check.field, cause})
			return
		}
	}
	s.Usable = append(s.Usable, i)
}

func whyNotWithin(c *schemas.Column, i int, allowed schemas.Interval, otherwise string) string {
	switch x := c.Numbers[i]; {
	case math.IsNaN(x):
		return c.Value(i).WhyNot("a number")
	case x < allowed.Lo || x > allowed.Hi:
		return fmt.Sprintf("%v is %s", x, otherwise)
	case math.Abs(x) > maxMagnitude:
		return fmt.Sprintf("%v is larger than the limit of %v", x, maxMagnitude)
	}
	return ""
}

// findOrBlank returns the named column, or one of missing values.
func findOrBlank(t *schemas.Table, name string) *schemas.Column {
	c := t.Find(name)
	if c == nil {
		c = &schemas.Column{Name: name}
		for range t.Rows {
			c.Append(schemas.Value{})
		}
	}
	return c
}

const wantedTime = "a time, such as 2024-01-31T09:30:00Z or Unix seconds"

// parseTimes reads a column of times. A missing one becomes absent, and an
// unreadable one the zero time.
func parseTimes(c *schemas.Column, zone *time.Location, absent time.Time) []time.Time {
	parser := schemas.TimeParser{Zone: zone}
	times := make([]time.Time, len(c.Numbers))
	for i := range times {
		if v := c.Value(i); v.Kind == schemas.Missing {
			times[i] = absent.In(zone)
		} else if at, ok := parser.Parse(v); ok {
			times[i] = at
		}
	}
	return times
}

// Unreadable lists the values of t that the model takes as missing because it
// cannot read them, such as a word in a numeric feature, field by field.
func (m *Model) Unreadable(t *schemas.Table) (found []Rejection) {
	for j := range t.Columns {
		c := &t.Columns[j]
		if c.Codes == nil {
			continue
		}
		k := m.features.Index(c.Name)
		if k < 0 {
			continue
		}
		f := &m.features.Fields[k]
		for i, code := range c.Codes {
			if code < 0 || code > 0 && len(f.Levels) == 0 {
				found = append(found, Rejection{i, c.Name, c.Value(i).WhyNot(f.Wanted())})
			}
		}
	}
	return found
}

// Screen finds the rows of t that can be scored. A table without the weight
// field has equal weights, and one without the time field means now.
func (m *Model) Screen(t *schemas.Table) *Screened {
	spec := m.spec
	for _, field := range []*string{&spec.Weight, &spec.Time} {
		if t.Find(*field) == nil {
			*field = ""
		}
	}
	return Screen(spec, t)
}
