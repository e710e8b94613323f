package density

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/internal/density/mixture"
)

// A distribution is a curve along its unmoved working scale.
var _ dist.Curve = (*distribution)(nil)

const (
	// leastGridTail is the least probability that a grid gives to four digits.
	leastGridTail = 1e-12
	// mostFarKnots reach 1e50 spreads out, which keeps the kernels' squares finite.
	mostFarKnots = 54
)

// Knots implements [dist.Curve]. Quantiles start from the same grid, so the two
// share its cost.
func (d *distribution) Knots(dst []dist.Point, tail float64) []dist.Point {
	start, lower, upper := len(dst), level{tail, 1 - tail}, level{1 - tail, tail}
	from, to := d.gridCell(lower), d.gridCell(upper)+1
	dst = slices.Grow(dst, mixture.GridSize)[:start+to+1-from]
	for j, g := from, &d.grid; j <= to; j++ {
		p := &dst[start+j-from]
		p.T, p.Below, p.Above, p.Density = d.center+d.spread*float64(d.offsets[j]), float64(g.Below[j]), float64(g.Above[j]), float64(g.Density[j])
	}
	for i := start; i < len(dst) && tail < leastGridTail; i++ {
		dst[i] = d.nodeAt(dst[i].T).point()
	}
	// Past the grid, each knot is eight times as far out as the last.
	further := func(p dist.Point) dist.Point { return d.nodeAt(d.center + 8*(p.T-d.center)).point() }
	for n := 0; n < mostFarKnots && dst[start].Below > tail; n++ {
		dst = slices.Insert(dst, start, further(dst[start]))
	}
	for n := 0; n < mostFarKnots && dst[len(dst)-1].Above > tail; n++ {
		dst = append(dst, further(dst[len(dst)-1]))
	}
	if len(d.atoms) > 0 {
		dst = d.insertAtoms(dst, start)
	}
	return dst
}

func (n node) point() dist.Point {
	return dist.Point{T: n.t, Below: n.Below, Above: n.Above, Density: n.Density}
}

// insertAtoms turns the knots of the smooth part, which are those from start on,
// into knots of the whole distribution.
func (d *distribution) insertAtoms(dst []dist.Point, start int) []dist.Point {
	d.smoothKnots, dst = append(d.smoothKnots[:0], dst[start:]...), dst[:start]
	knots, next, below, above := d.smoothKnots, 0, 0.0, floats.Sum(d.atoms)
	add := func(p dist.Point) {
		dst = append(dst, dist.Point{T: p.T, Below: below + d.rest*p.Below, Above: above + d.rest*p.Above, Density: d.rest * p.Density})
	}
	for i, mass := range d.atoms {
		t := d.atomPlace(i)
		for ; next < len(knots) && knots[next].T < t; next++ {
			add(knots[next])
		}
		// Outside the knots the smooth part is taken to have no mass.
		smooth := knots[min(next, len(knots)-1)]
		if smooth.T, smooth.Density = t, 0; next > 0 && next < len(knots) {
			smooth = d.nodeAt(t).point()
		}
		add(smooth)
		below, above = below+mass, floats.Sum(d.atoms[i+1:])
		add(smooth)
	}
	for _, p := range knots[next:] {
		add(p)
	}
	return dst
}

// Trace implements [dist.Curve].
func (d *distribution) Trace(points []dist.Point) {
	for some := range slices.Chunk(points, mixture.GridSize) {
		// About a place of their own, even close places keep their digits.
		at := mixture.Places{Offsets: &d.traceOffsets, Count: len(some), Origin: min(max(d.center, some[0].T), some[len(some)-1].T), Scale: d.spread}
		for i, p := range some {
			d.traceOffsets[i] = float32((p.T - at.Origin) / at.Scale)
		}
		d.onGrid(&d.traceGrid, at)
		for i := range some {
			p := d.traceGrid.Point(i)
			if p.Below < leastGridTail || p.Above < leastGridTail {
				p = d.mixed(some[i].T)
			}
			some[i].Below, some[i].Above, some[i].Density = d.rest*p.Below, d.rest*p.Above, d.rest*p.Density
		}
	}
	for k, mass := range d.atoms {
		t := d.atomPlace(k)
		for i := range points {
			if p := &points[i]; t <= p.T {
				p.Below += mass
			} else {
				p.Above += mass
			}
		}
	}
}

// Values implements [dist.Curve].
func (d *distribution) Values(places []float64) {
	l := d.layout
	if l.Values(places, d.offset, d.scale); l.Step > 0 {
		least, greatest := l.LatticeEnds()
		for i := 0; i < len(places) && places[i] < least; i++ {
			places[i] = least
		}
		for i := len(places) - 1; i >= 0 && places[i] > greatest; i-- {
			places[i] = greatest
		}
	}
}

// Place implements [dist.Curve].
func (d *distribution) Place(y float64) float64 { return (d.layout.Place(y) - d.offset) / d.scale }

// atomPlace is the Place of the i-th atom.
func (d *distribution) atomPlace(i int) float64 { return (d.atomPlaces[i] - d.offset) / d.scale }
