package dist

import "math"

// Curve is an optional face of a [Distribution] that makes [Moments] and
// [Shortfall] quicker. It traces the distribution along a rising variable t on
// which the density is smooth, such as the logarithm of a skewed target.
type Curve interface {
	// Knots appends rising points that resolve the distribution's shape, from
	// about the level tail up to about 1 − tail. There are at least two.
	Knots(dst []Point, tail float64) []Point
	// At returns the point at t.
	At(t float64) Point
	// Value returns the target's value at t, before any rounding to a lattice.
	Value(t float64) float64
	// Place undoes Value.
	Place(y float64) float64
}

// BatchCurve is a [Curve] that finds many values more quickly than one at a time.
type BatchCurve interface {
	Curve
	// Values replaces each place by its Value.
	Values(places []float64)
}

// Point is what a [Curve] says at one place.
type Point struct {
	// T is the place, and Y the target's value there.
	T, Y float64
	// Below and Above are the probabilities on either side, point masses
	// included. They total 1, and each keeps its relative accuracy when small.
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
	add := func(level float64) {
		y := c.d.Quantile(level)
		if last := len(dst) - 1; last >= 0 {
			y = max(y, dst[last].Y)
		}
		dst = append(dst, c.At(y))
	}
	add(tail)
	for _, level := range knotLevels {
		if level > tail {
			add(level)
		}
	}
	for k := len(knotLevels) - 1; k >= 0 && knotLevels[k] > tail; k-- {
		add(1 - knotLevels[k])
	}
	add(min(1-tail, 1-0x1p-53))
	return dst
}

// At spreads the mass of a lattice point evenly over the values that round to it.
func (c plainCurve) At(y float64) Point {
	masses, at := c.d.Masses(), y
	if masses.Step > 0 {
		at = masses.round(y)
	}
	p := pointAt(c.d, at)
	p.T, p.Y = y, y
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

func (plainCurve) Value(t float64) float64 { return t }
func (plainCurve) Place(y float64) float64 { return y }

// pointAt returns a point that holds y, P(Y ≤ y) and P(Y > y).
func pointAt(d Distribution, y float64) Point {
	p := Point{Y: y, Below: d.CDF(y)}
	// Up to here the complement keeps ten digits.
	if p.Above = 1 - p.Below; p.Above < 1e-6 {
		p.Above = d.Survival(y)
	}
	return p
}
