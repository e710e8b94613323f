package density

import (
	"math"
	"slices"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/internal/density/mixture"
)

// A distribution is a curve along its unmoved working scale.
var _ dist.BatchCurve = (*distribution)(nil)

// steepestTail, in nats across a cell of the grid, is the most that a tail may fall
// and still be interpolated. Student's t with 4 degrees of freedom falls by up to 4.4.
const steepestTail = 6

// Knots implements [dist.Curve]. Quantiles start from the same grid, so the two
// share its cost.
func (d *distribution) Knots(dst []dist.Point, tail float64) []dist.Point {
	first, from := d.tailNode(level{tail, 1 - tail})
	last, to := d.tailNode(level{1 - tail, tail})
	start := len(dst)
	dst = slices.Grow(dst, mixture.GridSize+2)
	points, n := dst[start:start+mixture.GridSize+2], 1
	first.copyTo(&points[0])
	for j := from; j <= to+1; j++ {
		if inner := d.gridNode(j); inner.t > first.t && inner.t < last.t {
			inner.copyTo(&points[n])
			n++
		}
	}
	last.copyTo(&points[n])
	d.places = resized(d.places, n+1)
	for i := range d.places {
		d.places[i] = points[i].T
	}
	d.Values(d.places)
	for i, y := range d.places {
		points[i].Y = y
	}
	for i := 0; i <= n && len(d.atoms) > 0; i++ {
		d.addAtoms(&points[i])
	}
	return dst[:start+n+1]
}

func (n node) copyTo(p *dist.Point) {
	p.T, p.Below, p.Above, p.Density = n.t, n.Below, n.Above, n.Density
}

// At implements [dist.Curve].
func (d *distribution) At(t float64) dist.Point {
	n := d.mixed(t)
	p := dist.Point{T: t, Y: d.Value(t), Below: n.Below, Above: n.Above, Density: n.Density}
	d.addAtoms(&p)
	return p
}

// Place implements [dist.Curve].
func (d *distribution) Place(y float64) float64 {
	l := d.layout
	t, _ := d.working(l.OffLimits(min(max(y, -l.Lower.Bound), l.Upper.Bound)))
	return t
}

// addAtoms turns a point of the smooth part into one of the whole distribution.
func (d *distribution) addAtoms(p *dist.Point) {
	p.Below, p.Above, p.Density = d.rest*p.Below, d.rest*p.Above, d.rest*p.Density
	for i, a := range d.layout.Atoms {
		if a.Y < p.Y {
			p.Below += d.atoms[i]
		} else {
			p.Above += d.atoms[i]
		}
	}
}

// tailNode returns an approximate node at a level far out, and its cell of the
// grid. The logarithm of the tail is nearly straight between two nodes there.
func (d *distribution) tailNode(l level) (n node, cell int) {
	cell = d.gridCell(l)
	lo, hi := d.gridNode(cell), d.gridNode(cell+1)
	if !(l.excess(lo) < 0 && l.excess(hi) >= 0) {
		lo, hi = d.bracket(l, lo.t, hi.t)
	}
	from, to, wanted := lo.Below, hi.Below, l.below
	if l.above < l.below {
		from, to, wanted = lo.Above, hi.Above, l.above
	}
	from, to = atLeast(from, leastDensity), atLeast(to, leastDensity)
	rise := math.Log(to / from)
	t := lo.t + (hi.t-lo.t)*mixture.Bounded(math.Log(wanted/from)/rise, 1)
	if math.Abs(rise) > steepestTail {
		return d.nodeAt(t), cell
	}
	return node{t, mixture.Point{Below: l.below, Above: l.above, Density: wanted * math.Abs(rise) / (hi.t - lo.t)}}, cell
}
