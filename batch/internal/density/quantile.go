package density

import (
	"math"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/internal/density/mixture"
)

var _ dist.Quantiler = (*distribution)(nil)

// together is how many quantiles go through each step of their searches together.
const together = 6

// Quantile implements [dist.Distribution].
func (d *distribution) Quantile(p float64) float64 {
	one := [...]float64{p}
	d.Quantiles(one[:])
	return one[0]
}

// Quantiles implements [dist.Quantiler]. One search mostly waits for its own last
// step, so the processor does several in little more time.
func (d *distribution) Quantiles(levels []float64) {
	for ; len(levels) > together; levels = levels[together:] {
		d.Quantiles(levels[:together])
	}
	var places [together]float64
	var points [together]mixture.Point
	n := 0
	for k, p := range levels {
		q := &d.sought[n]
		if smooth, y, known := d.locate(q, p); known {
			levels[k] = y
		} else {
			q.index, places[n], n = k, d.begin(&q.search, smooth), n+1
		}
	}
	d.mixedAtEach(points[:n], places[:n])
	for k, t := range places[:n] {
		places[k] = d.finish(&d.sought[k].search, node{t, points[k]})
	}
	l := d.layout
	for k, t := range places[:n] {
		y := l.Value(d.offset + d.scale*t)
		if l.Step > 0 {
			least, greatest := l.LatticeEnds()
			y = atMost(atLeast(y, least), greatest)
		}
		levels[d.sought[k].index] = d.sought[k].rounded(d, y)
	}
}

// soughtQuantile is one on its way through Quantiles.
type soughtQuantile struct {
	search
	index int
	// least and most are the atoms on either side, and may be infinite.
	least, most float64
}

// rounded returns the quantile, given that of the smooth part.
func (q *soughtQuantile) rounded(d *distribution, y float64) float64 {
	if d.layout.Step > 0 {
		y = d.layout.Nearest(y)
	}
	return atMost(atLeast(y, q.least), q.most)
}

// locate returns the level that the mixture must reach for the quantile at p. If that
// lies on an atom or beyond a bound, it returns the quantile itself.
func (d *distribution) locate(q *soughtQuantile, p float64) (smooth level, y float64, known bool) {
	l := level{p, 1 - p}
	q.least, q.most = math.Inf(-1), math.Inf(1)
	for i, a := range d.layout.Atoms {
		if !math.IsInf(q.most, 1) {
			l.above -= d.atoms[i]
			continue
		}
		switch past := l.below - d.smoothMassTo(i); {
		case past <= 0:
			q.most, l.above = a.Y, l.above-d.atoms[i]
		case past <= d.atoms[i]:
			return l, a.Y, true
		default:
			q.least, l.below = a.Y, l.below-d.atoms[i]
		}
	}
	l = level{atLeast(l.below/d.rest, leastDensity), atLeast(l.above/d.rest, leastDensity)}
	lower, upper := &d.layout.Lower, &d.layout.Upper
	switch {
	case l.below <= lower.Leak():
		return l, q.rounded(d, -lower.TailQuantile(l.below, d.layout.Reach)), true
	case l.above <= upper.Leak():
		return l, q.rounded(d, upper.TailQuantile(l.above, d.layout.Reach)), true
	}
	share := 1 - lower.Leak() - upper.Leak()
	return level{(l.below - lower.Leak()) / share, (l.above - upper.Leak()) / share}, 0, false
}

// smoothMassTo returns the probability up to the i-th atom that belongs to no atom.
// It has been asked for the atoms before.
func (d *distribution) smoothMassTo(i int) float64 {
	if i == len(d.smoothMasses) {
		d.smoothMasses = append(d.smoothMasses, d.rest*d.rounded(d.layout.Atoms[i].Y).Below)
	}
	return d.smoothMasses[i]
}
