package density

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/internal/density/mixture"
)

// A distribution is a curve along its unmoved working scale.
var _ dist.Curve = (*distribution)(nil)

// Knots implements [dist.Curve]. Quantiles start from the same grid, so the two
// share its cost.
func (d *distribution) Knots(dst []dist.Point, tail float64) []dist.Point {
	start, lower, upper := len(dst), level{tail, 1 - tail}, level{1 - tail, tail}
	from, to := d.gridCell(lower), d.gridCell(upper)+1
	if lower.excess(d.gridNode(from)) >= 0 {
		dst = d.appendFarKnots(dst, lower, -1)
		slices.Reverse(dst[start:])
	}
	dst = slices.Grow(dst, mixture.GridSize)
	points, g := dst[len(dst):][:mixture.GridSize], &d.grid
	for j := from; j <= to; j++ {
		p := &points[j-from]
		p.T, p.Below, p.Above, p.Density = d.center+d.spread*float64(d.offsets[j]), float64(g.Below[j]), float64(g.Above[j]), float64(g.Density[j])
	}
	dst = dst[:len(dst)+to+1-from]
	if upper.excess(d.gridNode(to)) < 0 {
		dst = d.appendFarKnots(dst, upper, 1)
	}
	if len(d.atoms) > 0 {
		dst = d.insertAtoms(dst, start)
	}
	return dst
}

// farOffsets go on from the end of the grid, each three times as far out. Half of them
// reach past any kernel of a fit.
var farOffsets = func() (offsets [mixture.GridSize]float32) {
	for j := range offsets {
		offsets[j] = evenOffsets[mixture.GridSize-1] * float32(math.Pow(3, float64(j+1)))
	}
	return offsets
}()

// appendFarKnots appends knots past one end of the grid, outward until they pass a level.
func (d *distribution) appendFarKnots(dst []dist.Point, l level, direction float64) []dist.Point {
	at := mixture.Places{Offsets: &farOffsets, Count: mixture.GridSize / 2, Origin: d.center, Scale: direction * d.spread}
	d.onGrid(&d.traceGrid, at)
	for j := range at.Count {
		n := node{at.At(j), d.traceGrid.Point(j)}
		if dst = append(dst, n.point()); direction*l.excess(n) > 0 {
			break
		}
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
		least, greatest := l.Step/2-l.Lower.Bound, l.Upper.Bound-l.Step/2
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
