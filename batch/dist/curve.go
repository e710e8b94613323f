package dist

import (
	"cmp"
	"math"
	"slices"
)

// Curve is an optional face of a [Distribution] that makes [Moments] and
// [Shortfall] quicker. It traces the distribution along a rising variable t on
// which the density is smooth, such as the logarithm of a skewed target. Its
// points need only four digits.
type Curve interface {
	// Knots appends rising points that resolve the distribution's shape, and
	// reach at least to the levels tail and 1 − tail. There are at least two. A point
	// mass off the lattice is two points at one place, before and after it.
	Knots(dst []Point, tail float64) []Point
	// Trace fills in the points, whose places are given and rise.
	Trace(points []Point)
	// Values replaces each of some rising places by the target's value there, before any
	// rounding to a lattice.
	Values(places []float64)
	// Place undoes Values.
	Place(y float64) float64
}

// Point is what a [Curve] says at one place.
type Point struct {
	// T is the place.
	T float64
	// Below and Above are the probabilities up to the place and beyond it, point
	// masses included. They total 1, and each keeps its relative accuracy when small.
	Below, Above float64
	// Density is the slope of Below along t, between point masses.
	Density float64
}

// massTo returns the probability from p up to q, using the nearer tail.
func (p *Point) massTo(q *Point) float64 {
	if p.Below < p.Above {
		return q.Below - p.Below
	}
	return p.Above - q.Above
}

// SortPoints puts points in the order that [Curve.Knots] gives them in.
func SortPoints(points []Point) {
	slices.SortFunc(points, func(a, b Point) int { return cmp.Or(cmp.Compare(a.T, b.T), cmp.Compare(0, a.massTo(&b))) })
}

// CurveOf returns d's own curve, or else one along the target itself.
func CurveOf(d Distribution) Curve {
	if c, ok := d.(Curve); ok {
		return c
	}
	return plainCurve{d}
}

// plainCurve has t = y, and its knots at quantiles.
type plainCurve struct{ d Distribution }

// knotLevels are the levels of a plainCurve's knots in each tail: those of a
// normal distribution at about every 0.6 standard deviations.
var knotLevels = [...]float64{1e-9, 1e-7, 1e-5, 2e-4, 0.002, 0.012, 0.05, 0.16, 0.37}

func (c plainCurve) Knots(dst []Point, tail float64) []Point {
	first, masses := len(dst), c.d.Masses()
	// A lattice point's mass is spread over the values that round to it.
	dst = append(dst, c.at(c.d.Quantile(tail)-masses.Step/2), c.at(c.d.Quantile(min(1-tail, 1-0x1p-53))+masses.Step/2))
	for _, level := range knotLevels {
		if level > tail {
			dst = append(dst, c.at(c.d.Quantile(level)), c.at(c.d.Quantile(1-level)))
		}
	}
	for _, y := range masses.Atoms {
		if after, mass := c.at(y), c.d.Mass(y); masses.Step == 0 {
			dst = append(dst, Point{y, max(after.Below-mass, 0), after.Above + mass, after.Density}, after)
		}
	}
	SortPoints(dst[first:])
	return dst
}

func (c plainCurve) Trace(points []Point) {
	for i, p := range points {
		points[i] = c.at(p.T)
	}
}

// at spreads the mass of a lattice point evenly over the values that round to it.
func (c plainCurve) at(y float64) Point {
	masses, at := c.d.Masses(), y
	if masses.Step > 0 {
		at = masses.round(y)
	}
	p := pointAt(c.d, at)
	p.T = y
	switch mass := c.d.Mass(at); {
	case masses.Step > 0:
		p.Density = mass / masses.Step
		ahead := p.Density * (at + masses.Step/2 - y)
		p.Below, p.Above = max(p.Below-ahead, 0), min(p.Above+ahead, 1)
	case mass > 0:
		p.Density = Density(c.d, y)
	default:
		p.Density = math.Exp(c.d.LogProb(y))
	}
	return p
}

func (plainCurve) Values([]float64)        {}
func (plainCurve) Place(y float64) float64 { return y }

// pointAt returns a point that holds P(Y ≤ y) and P(Y > y).
func pointAt(d Distribution, y float64) Point {
	p := Point{Below: d.CDF(y)}
	// Up to here the complement keeps ten digits.
	if p.Above = 1 - p.Below; p.Above < 1e-6 {
		p.Above = d.Survival(y)
	}
	return p
}
