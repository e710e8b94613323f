package density

import (
	"math"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/internal/density/mixture"
	"github.com/ogive-project/ogive/batch/internal/density/target"
)

const (
	// offLattice is the density between the points of a lattice, as a share of
	// the mass per step. It keeps the first fraction's score finite, and is too
	// little for the distribution function to count.
	offLattice = 1e-7
	// leastDensity keeps the logarithm finite where a tail underflows.
	leastDensity = 1e-300
	// leastLikelihood does the same for held-out rows, whose likelihoods are divided.
	leastLikelihood = 1e-100
)

// distribution is a model at one x. From the inside out it is: a mixture of terms
// on the working scale; a move; the way back to the target's scale, with a little
// probability past inferred bounds; rounding to the lattice; and the atoms.
type distribution struct {
	model  *Model
	layout *target.Layout
	terms  []term
	// These are the memory of the terms' laws, and of one term's atoms.
	mixtures  []*startMixture
	inUnits   targetLaw
	termAtoms []float64
	// atoms holds each atom's probability, and rest is that of all other values.
	atoms []float64
	rest  float64
	// center and spread say roughly where the bulk lies on the working scale.
	center, spread float64
	// A move takes t to offset + scale·t.
	offset, scale float64
	// pivot and unit are the middle of the quartiles, and the deviation of a
	// normal with the same ones, or 0 until a move needs them.
	pivot, unit float64
	// atomPlaces are the atoms on the working scale.
	atomPlaces []float64
	// smoothMasses holds what smoothMassTo has found since the last move.
	smoothMasses []float64
	// grid is the mixture at the offsets about its bulk, if hasGrid is set.
	offsets *[mixture.GridSize]float32
	grid    mixture.Grid
	hasGrid bool
	// The rest is scratch.
	termGrid, traceGrid mixture.Grid
	traceOffsets        [mixture.GridSize]float32
	sought              [together]soughtQuantile
	smoothKnots         []dist.Point
}

func newDistribution(m *Model) *distribution {
	atoms := len(m.Layout.Atoms)
	d := &distribution{model: m, layout: &m.Layout, offsets: gridOffsetsFor(&m.Layout.Transform), atoms: make([]float64, atoms), termAtoms: make([]float64, atoms)}
	for _, a := range m.Layout.Atoms {
		d.atomPlaces = append(d.atomPlaces, m.Layout.Place(a.Y))
	}
	return d
}

// Residual implements [dist.Movable]. A y beyond a bound counts as being at
// the last value seen before it.
func (d *distribution) Residual(y float64) float64 {
	l := d.layout
	t, _ := l.Transform.Apply(min(max(y, -l.Lower.Knee), l.Upper.Knee))
	d.findPivot()
	return (t - d.pivot) / d.unit
}

// Move implements [dist.Movable].
func (d *distribution) Move(shift, scale float64) {
	if shift != 0 || scale != 1 {
		d.findPivot()
	}
	d.offset, d.scale, d.smoothMasses = shift*d.unit+(1-scale)*d.pivot, scale, d.smoothMasses[:0]
}

func (d *distribution) findPivot() {
	if d.unit == 0 {
		lo, hi := d.solve(level{0.25, 0.75}), d.solve(level{0.75, 0.25})
		d.pivot, d.unit = (lo+hi)/2, max((hi-lo)/1.349, 1e-9*d.spread)
	}
}

// working returns the place of y in the unmoved mixture, and the slope there.
func (d *distribution) working(y float64) (t, slope float64) {
	t, slope = d.layout.Working(y)
	return (t - d.offset) / d.scale, slope / d.scale
}

// inside evaluates the distribution before rounding, within its bounds.
func (d *distribution) inside(y float64) mixture.Point {
	t, slope := d.working(y)
	p, lower, upper := d.mixed(t), d.layout.Lower.Leak(), d.layout.Upper.Leak()
	share := 1 - lower - upper
	return mixture.Point{Below: lower + share*p.Below, Above: upper + share*p.Above, Density: share * p.Density * slope}
}

// smooth evaluates the distribution before rounding. Below includes y.
func (d *distribution) smooth(y float64) mixture.Point {
	switch l := d.layout; {
	case y >= l.Upper.Bound:
		beyond, density := l.Upper.Tail(y, l.Reach)
		return mixture.Point{Below: 1 - beyond, Above: beyond, Density: density}
	case -y > l.Lower.Bound || -y == l.Lower.Bound && !l.Lower.HasMass():
		beyond, density := l.Lower.Tail(-y, l.Reach)
		return mixture.Point{Below: beyond, Above: 1 - beyond, Density: density}
	}
	return d.inside(y)
}

// cellMass returns the mass that rounding gathers at a lattice point.
func (d *distribution) cellMass(point float64) float64 {
	step := d.layout.Step
	lo, hi := d.smooth(point-step/2), d.smooth(point+step/2)
	if mass := lo.Between(hi); mass > 1e-9*min(lo.Below, lo.Above) {
		return mass
	}
	// The difference has lost its digits.
	return step * min(lo.Density, hi.Density)
}

// Mass implements [dist.Distribution].
func (d *distribution) Mass(y float64) float64 {
	var mass float64
	l := d.layout
	switch {
	case y < -l.Lower.Limit || y > l.Upper.Limit:
	case l.Step > 0:
		if point := l.Nearest(y); math.Abs(y-point) <= l.Slack {
			mass = d.cellMass(point)
		}
	case -y == l.Lower.Bound && l.Lower.HasMass():
		mass = d.smooth(y).Below - l.Lower.Leak()
	case y == l.Upper.Bound && l.Upper.HasMass():
		mass = d.inside(y).Above - l.Upper.Leak()
	}
	if a := l.AtomAt(y); a >= 0 {
		return d.rest*mass + d.atoms[a]
	}
	return d.rest * mass
}

// LogProb implements [dist.Distribution].
func (d *distribution) LogProb(y float64) float64 {
	l := d.layout
	if y < -l.Lower.Limit || y > l.Upper.Limit || math.IsInf(y, 0) {
		return math.Inf(-1)
	}
	density := d.Mass(y)
	switch {
	case l.Step > 0 && density > 0:
		density /= l.Step
	case l.Step > 0:
		density = offLattice * d.rest * d.cellMass(l.Nearest(y)) / l.Step
	case density == 0:
		density = d.rest * d.smooth(l.OffLimits(y)).Density
	}
	return math.Log(max(density, leastDensity))
}

// rounded evaluates the distribution without its atoms.
func (d *distribution) rounded(y float64) mixture.Point {
	l := d.layout
	if l.Step == 0 {
		return d.smooth(y)
	}
	point := l.Nearest(y)
	if y < point-l.Slack {
		point = l.Nearest(point - l.Step)
	}
	return d.smooth(point + l.Step/2)
}

func (d *distribution) tails(y float64) (below, above float64) {
	p := d.rounded(y)
	below, above = d.rest*p.Below, d.rest*p.Above
	for i, a := range d.layout.Atoms {
		if a.Y <= y+d.layout.Slack {
			below += d.atoms[i]
		} else {
			above += d.atoms[i]
		}
	}
	// Only the smaller of the two is exact.
	if below < above {
		return below, 1 - below
	}
	return 1 - above, above
}

// CDF implements [dist.Distribution].
func (d *distribution) CDF(y float64) float64 {
	below, _ := d.tails(y)
	return below
}

// Survival implements [dist.Distribution].
func (d *distribution) Survival(y float64) float64 {
	_, above := d.tails(y)
	return above
}

// Masses implements [dist.Distribution].
func (d *distribution) Masses() dist.Masses {
	return dist.Masses{Origin: d.layout.Origin, Step: d.layout.Step, Atoms: d.model.masses}
}
