// Package drift notices lasting changes in how rows fall under a model.
//
// Each kind of change has a bounded statistic of the row's normal score, and a
// cumulative sum (CUSUM) of that statistic's excess over an allowance. The
// allowance states the smallest effect worth reporting; an effect below it
// never builds up, however many rows there are.
package drift

import "math"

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

// add reports whether the sum has stayed up long enough and passed the limit.
func (s *Sum) add(row int64, excess, value, limit float64) bool {
	if s.Height+excess <= 0 {
		*s = Sum{}
		return false
	}
	if s.Rows == 0 {
		s.Since = row
	}
	s.Height += excess
	s.Rows++
	s.First += value
	s.Second += value * value
	return s.Height > limit && s.Rows >= minRows && excess > 0
}

func (s *Sum) change(what string) *Change {
	mean := s.First / s.Rows
	return &Change{What: what, Since: s.Since, Mean: mean, SD: math.Sqrt(max(s.Second/s.Rows-mean*mean, 0))}
}

// A test watches one statistic. Under a right model, the chance that an
// excursion passes the limit is about exp(−2·gap·limit/variance), with gap
// the distance from the statistic's mean to the bound: e^−17 or less here.
type test struct {
	what         string
	lower, upper float64
	limit        float64
}

var marginTests = [...]test{
	{Level, -0.35, 0.35, 25}, // z within ±1.5: mean 0, variance 0.78
	{Spread, 0.6, 0.99, 14},  // |z| up to 2: mean 0.78, variance 0.31
	{Shape, -0.22, 0.22, 42}, // the third cosine of u: mean 0, variance 1
	{Shape, -0.22, 0.22, 42}, // the fourth
}

// Margin watches one target. The zero value is ready.
type Margin struct {
	Sums [len(marginTests)][2]Sum
}

// Add takes a row's level u and normal score z under the uncorrected model.
// Patience, 1 or more, raises the limits. It returns a change, or nil.
func (m *Margin) Add(row int64, u, z, patience float64) *Change {
	z = min(max(z, -maxScore), maxScore)
	c := math.Cos(math.Pi * u)
	statistics := [...]float64{
		min(max(z, -1.5), 1.5),
		min(math.Abs(z), 2),
		math.Sqrt2 * c * (4*c*c - 3),
		math.Sqrt2 * (8*c*c*(c*c-1) + 1),
	}
	var found *Change
	for i, t := range marginTests {
		if change := t.add(&m.Sums[i], row, statistics[i], z, patience); found == nil {
			found = change
		}
	}
	if found != nil {
		found.What = simplest(found)
	}
	return found
}

func (t test) add(sums *[2]Sum, row int64, statistic, value, patience float64) *Change {
	var found *Change
	for side, excess := range [2]float64{t.lower - statistic, statistic - t.upper} {
		if sums[side].add(row, excess, value, t.limit*patience) {
			found = sums[side].change(t.what)
		}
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

// dependenceTest watches a product of independent normal scores within ±2:
// mean 0, variance 0.67.
var dependenceTest = test{Dependence, -0.17, 0.17, 36}

// Pair watches the dependence of two targets. The zero value is ready.
type Pair struct {
	Sums [2]Sum
}

// Add takes the normal score of the first target, and that of the second
// given the first. They are independent while the copula is right. It returns
// a change, whose Mean is their leftover correlation, or nil.
func (p *Pair) Add(row int64, first, secondGivenFirst, patience float64) *Change {
	product := min(max(first*secondGivenFirst, -2), 2)
	return dependenceTest.add(&p.Sums, row, product, product, patience)
}
