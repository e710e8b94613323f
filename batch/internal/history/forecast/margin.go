package forecast

import (
	"math"

	"github.com/ogive-project/ogive/batch/dist"
)

// Margin is a target's distribution at one row, made from that of its
// standardised error. The zero value is ready for Set.
type Margin struct {
	mapping
	inner dist.Movable
	curve dist.Curve
	atoms [2]float64
}

var (
	_ dist.Movable = (*Margin)(nil)
	_ dist.Curve   = (*Margin)(nil)
)

const (
	// impossible is the share of the density that is left for a value off the
	// lattice or beyond an inferred bound. It keeps the first such score finite.
	impossible = 1e-7
	// leastLevel is the least probability reported on either side of a value.
	leastLevel = 1e-15
)

// Set returns the distribution of target k, given the estimator's. It is valid
// until that changes, or Set is called again.
func (d *Margin) Set(m *Model, k int, p *Placement, inner dist.Movable) dist.Movable {
	t := &m.Targets[k]
	if t.Frame == Plain {
		return inner
	}
	d.mapping, d.inner, d.curve = newMapping(&t.Support, p), inner, dist.CurveOf(inner)
	return d
}

// cell returns the standardised errors that give y: those above lo, up to hi.
// They are equal unless y has a point mass.
func (d *Margin) cell(y float64) (lo, hi float64) {
	slack, half := latticeSlack*d.Step, 0.0
	switch {
	case y < d.Lower.At-slack || y == d.Lower.At && !d.Lower.Piled:
		return math.Inf(-1), math.Inf(-1)
	case y > d.Upper.At+slack || y == d.Upper.At && !d.Upper.Piled:
		return math.Inf(1), math.Inf(1)
	case d.Step > 0:
		point := d.nearest(y)
		if half = d.Step / 2; math.Abs(y-point) > slack {
			y, half = point+math.Copysign(half, y-point), 0
		}
	}
	lo, _ = d.standardise(y - half)
	hi, _ = d.standardise(y + half)
	if y <= d.Lower.At+slack {
		lo = math.Inf(-1)
	}
	if y >= d.Upper.At-slack {
		hi = math.Inf(1)
	}
	return lo, hi
}

func (d *Margin) below(z float64) float64 {
	if math.IsInf(z, 0) {
		return max(math.Copysign(1, z), 0)
	}
	return d.inner.CDF(z)
}

func (d *Margin) above(z float64) float64 {
	if math.IsInf(z, 0) {
		return 1 - d.below(z)
	}
	return d.inner.Survival(z)
}

// CDF implements [dist.Distribution].
func (d *Margin) CDF(y float64) float64 {
	_, hi := d.cell(y)
	if math.IsInf(hi, -1) && !d.Lower.Hard && !math.IsInf(y, 0) {
		return leastLevel
	}
	return d.below(hi)
}

// Survival implements [dist.Distribution].
func (d *Margin) Survival(y float64) float64 {
	_, hi := d.cell(y)
	if math.IsInf(hi, 1) && !d.Upper.Hard && !math.IsInf(y, 0) {
		return leastLevel
	}
	return d.above(hi)
}

// Mass implements [dist.Distribution].
func (d *Margin) Mass(y float64) float64 {
	lo, hi := d.cell(y)
	switch {
	case lo == hi:
		return 0
	case hi-lo < 1e-3:
		// Over so narrow a cell the difference would lose its digits.
		return (hi - lo) * math.Exp(d.inner.LogProb((lo+hi)/2))
	case lo > 0:
		return max(d.above(lo)-d.above(hi), 0)
	}
	return max(d.below(hi)-d.below(lo), 0)
}

// LogProb implements [dist.Distribution].
func (d *Margin) LogProb(y float64) float64 {
	if y < d.Lower.At && d.Lower.Hard || y > d.Upper.At && d.Upper.Hard || math.IsInf(y, 0) {
		return math.Inf(-1)
	}
	if mass := d.Mass(y); mass > 0 {
		if d.Step > 0 {
			mass /= d.Step
		}
		return math.Log(mass)
	}
	z, slope := d.standardise(y)
	if d.Step > 0 || y <= d.Lower.At || y >= d.Upper.At {
		slope *= impossible
	}
	return d.inner.LogProb(z) + math.Log(slope)
}

// Quantile implements [dist.Distribution].
func (d *Margin) Quantile(p float64) float64 { return d.rounded(d.value(d.inner.Quantile(p))) }

// Quantiles implements [dist.Quantiler].
func (d *Margin) Quantiles(levels []float64) {
	dist.ToQuantiles(levels, d.inner)
	for k, z := range levels {
		levels[k] = d.rounded(d.value(z))
	}
}

func (d *Margin) rounded(y float64) float64 {
	if d.Step > 0 {
		return d.nearest(y)
	}
	return y
}

// Masses implements [dist.Distribution].
func (d *Margin) Masses() dist.Masses {
	masses := dist.Masses{Origin: d.Origin, Step: d.Step}
	if d.Step == 0 && d.Lower.Piled {
		masses.Atoms = append(d.atoms[:0], d.Lower.At)
	}
	if d.Step == 0 && d.Upper.Piled {
		masses.Atoms = append(d.atoms[:len(masses.Atoms)], d.Upper.At)
	}
	return masses
}

// Residual implements [dist.Movable]. A value on a pile counts as lying in the
// middle of its mass, as the bound itself would be far out whenever the pile is
// all but certain.
func (d *Margin) Residual(y float64) float64 {
	z, _ := d.standardise(y)
	if lo, hi := d.cell(y); lo < hi && math.IsInf(hi-lo, 0) {
		z = d.inner.Quantile(min(max((d.below(lo)+d.below(hi))/2, 1e-9), 1-1e-9))
	}
	return d.inner.Residual(z)
}

// Move implements [dist.Movable].
func (d *Margin) Move(shift, scale float64) { d.inner.Move(shift, scale) }

// Knots implements [dist.Curve]. The curve is that of the standardised error.
func (d *Margin) Knots(dst []dist.Point, tail float64) []dist.Point { return d.curve.Knots(dst, tail) }

// Trace implements [dist.Curve].
func (d *Margin) Trace(points []dist.Point) { d.curve.Trace(points) }

// Values implements [dist.Curve].
func (d *Margin) Values(places []float64) {
	d.curve.Values(places)
	d.values(places)
}

// Place implements [dist.Curve].
func (d *Margin) Place(y float64) float64 {
	z, _ := d.standardise(y)
	return d.curve.Place(z)
}
