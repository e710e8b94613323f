package density

import (
	"math"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/internal/density/mixture"
)

// A distribution is a curve along its unmoved working scale.
var _ dist.Curve = (*distribution)(nil)

// Moments is [dist.Moments].
func (d *distribution) Moments() (mean, sd float64) { return dist.Moments(d) }

// Knots implements [dist.Curve]. Quantiles are bracketed by the same nodes, so
// the two share their cost.
func (d *distribution) Knots(dst []dist.Point, tail float64) []dist.Point {
	first, last := d.tailNode(level{tail, 1 - tail}), d.tailNode(level{1 - tail, tail})
	dst = append(dst, d.point(first))
	for j := range nodeOffsets {
		if t := d.nodePlace(j); t > first.t && t < last.t {
			dst = append(dst, d.point(d.node(j)))
		}
	}
	return append(dst, d.point(last))
}

// At implements [dist.Curve].
func (d *distribution) At(t float64) dist.Point { return d.point(d.nodeAt(t)) }

// Value implements [dist.Curve].
func (d *distribution) Value(t float64) float64 { return d.value(t) }

// Place implements [dist.Curve].
func (d *distribution) Place(y float64) float64 {
	l := d.layout
	t, _ := d.working(l.OffLimits(min(max(y, -l.Lower.Bound), l.Upper.Bound)))
	return t
}

// point adds the atoms to a node of the smooth part.
func (d *distribution) point(n node) dist.Point {
	p := dist.Point{T: n.t, Y: d.value(n.t), Below: d.rest * n.Below, Above: d.rest * n.Above, Density: d.rest * n.Density}
	for i, a := range d.layout.Atoms {
		if a.Y < p.Y {
			p.Below += d.atoms[i]
		} else {
			p.Above += d.atoms[i]
		}
	}
	return p
}

// tailNode returns a node at about a level far out, where the logarithm of the
// tail is nearly straight between two nodes.
func (d *distribution) tailNode(l level) node {
	lo, hi := d.bracket(l)
	from, to, wanted := lo.Below, hi.Below, l.below
	if l.above < l.below {
		from, to, wanted = lo.Above, hi.Above, l.above
	}
	from, to = max(from, leastDensity), max(to, leastDensity)
	return d.nodeAt(lo.t + (hi.t-lo.t)*mixture.Bounded(math.Log(wanted/from)/math.Log(to/from), 1))
}
