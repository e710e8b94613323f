// Package drift notices lasting changes in how rows fall under a model.
//
// Each kind of change has a bounded statistic of the row's normal score, and a
// cumulative sum (CUSUM) of that statistic's excess over an allowance. The
// allowance states the smallest effect worth reporting; an effect below it
// never builds up, however many rows there are.
package drift

import (
	"cmp"
	"math"
)

// The things that can move.
const (
	Level      = "level"
	Spread     = "spread"
	Shape      = "shape"
	Dependence = "dependence"
)

// Change is a lasting effect.
type Change struct {
	// What moved.
	What string
	// Since is the number of the row at which it seems to have begun.
	Since int64
	// Mean and SD describe the values seen since then.
	Mean, SD float64
}

const (
	// minRows is how long an effect must last.
	minRows = 48
	// maxScore bounds a normal score in a Change's description.
	maxScore = 6
)

// Sum is one CUSUM, with the moments of the values since it last stood at 0.
type Sum struct {
	Height              float64
	Since               int64
	Rows, First, Second float64
}

func (s *Sum) add(row int64, excess, value float64) {
	if s.Height+excess <= 0 {
		*s = Sum{}
		return
	}
	if s.Rows == 0 {
		s.Since = row
	}
	s.Height += excess
	s.Rows++
	s.First += value
	s.Second += value * value
}

// Sums is the state of one test. Gentle decides. It may have risen by chance
// before a large change began, so Steep, with a larger allowance, dates those.
type Sums struct{ Gentle, Steep Sum }

// A test watches whether a statistic lies beyond a bound, on the side on which
// steep does. Under a right model an excursion passes the limit with a chance
// of about e^−15 or less.
type test struct {
	what                string
	bound, steep, limit float64
}

// add returns the change, if it has lasted long enough and passed the limit.
func (t test) add(s *Sums, row int64, statistic, value, patience float64) *Change {
	side := math.Copysign(1, t.steep-t.bound)
	excess := side * (statistic - t.bound)
	s.Gentle.add(row, excess, value)
	s.Steep.add(row, side*(statistic-t.steep), value)
	dating := &s.Gentle
	if s.Steep.Height > s.Gentle.Height/3 {
		dating = &s.Steep
	}
	if s.Gentle.Height <= t.limit*patience || dating.Rows < minRows || excess <= 0 {
		return nil
	}
	mean := dating.First / dating.Rows
	return &Change{What: t.what, Since: dating.Since, Mean: mean, SD: math.Sqrt(max(dating.Second/dating.Rows-mean*mean, 0))}
}

// marginTests has a test of each side of each statistic.
var marginTests = [...][2]test{
	{{Level, -0.35, -0.85, 25}, {Level, 0.35, 0.85, 25}}, // z within ±1.5: mean 0, variance 0.78
	{{Spread, 0.6, 0.4, 22}, {Spread, 1.55, 3, 38}},      // z² up to 6.25: mean 0.98, variance 1.6
	{{Shape, -0.22, -0.6, 42}, {Shape, 0.22, 0.6, 42}},   // the third cosine of u: mean 0, variance 1
	{{Shape, -0.22, -0.6, 42}, {Shape, 0.22, 0.6, 42}},   // the fourth
}

// Margin watches one target. The zero value is ready.
type Margin struct {
	Sums [len(marginTests)][2]Sums
}

// Add takes a row's level u and normal score z under the uncorrected model.
// Patience, 1 or more, raises the limits. It returns a change, or nil.
func (m *Margin) Add(row int64, u, z, patience float64) (found *Change) {
	z = min(max(z, -maxScore), maxScore)
	c := math.Cos(math.Pi * u)
	statistics := [...]float64{
		min(max(z, -1.5), 1.5),
		min(z*z, 6.25),
		math.Sqrt2 * c * (4*c*c - 3),
		math.Sqrt2 * (8*c*c*(c*c-1) + 1),
	}
	for i, statistic := range statistics {
		for side, t := range &marginTests[i] {
			found = cmp.Or(found, t.add(&m.Sums[i][side], row, statistic, z, patience))
		}
	}
	if found != nil {
		found.What = simplest(found)
	}
	return found
}

// simplest names the plainest cause of a change. A step in level also throws
// rows into the tails, and either that or a new spread also bends the shape.
func simplest(c *Change) string {
	switch {
	case math.Abs(c.Mean) > 0.5*max(c.SD, 1):
		return Level
	case c.What == Shape && math.Abs(math.Log(c.SD)) > 0.25:
		return Spread
	}
	return c.What
}

// dependenceTests watch a product of independent normal scores within ±2:
// mean 0, variance 0.67.
var dependenceTests = [2]test{{Dependence, -0.17, -0.45, 32}, {Dependence, 0.17, 0.45, 32}}

// Pair watches the dependence of two targets. The zero value is ready.
type Pair struct {
	Sums [2]Sums
}

// Add takes the normal score of the first target, and that of the second
// given the first. They are independent while the copula is right. It returns
// a change, whose Mean is their leftover correlation, or nil.
func (p *Pair) Add(row int64, first, secondGivenFirst, patience float64) (found *Change) {
	product := min(max(first*secondGivenFirst, -2), 2)
	for side, t := range dependenceTests {
		found = cmp.Or(found, t.add(&p.Sums[side], row, product, product, patience))
	}
	return found
}
