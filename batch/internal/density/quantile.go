package density

import (
	"math"
	"slices"

	"github.com/ogive-project/ogive/batch/internal/density/mixture"
)

// nodeOffsets, in spreads from the centre, are where quantiles are bracketed
// and moments integrated. They are fixed, so that no answer depends on which
// were asked for before it.
var nodeOffsets = [...]float64{
	-300, -60, -20, -10, -6, -4.2, -3.2, -2.5, -1.95, -1.5, -1.1, -0.72, -0.35,
	0, 0.35, 0.72, 1.1, 1.5, 1.95, 2.5, 3.2, 4.2, 6, 10, 20, 60, 300,
}

// nodeLevels are a normal distribution's levels at the nodes.
var nodeLevels = normalLevels(nodeOffsets[:])

func normalLevels(scores []float64) (levels []float64) {
	for _, z := range scores {
		levels = append(levels, math.Erfc(-z/math.Sqrt2)/2)
	}
	return levels
}

// node is a place on the working scale, with the mixture there.
type node struct {
	t float64
	mixture.Point
}

func (d *distribution) nodeAt(t float64) node { return node{t, d.mixed(t)} }

func (d *distribution) nodePlace(j int) float64 { return d.center + d.spread*nodeOffsets[j] }

func (d *distribution) node(j int) node {
	t := d.nodePlace(j)
	if d.known&(1<<j) == 0 {
		d.nodes[j], d.known = d.mixed(t), d.known|1<<j
	}
	return node{t, d.nodes[j]}
}

// level is a probability with its complement, each exact when it is small.
type level struct{ below, above float64 }

// excess returns by how much the distribution function at n exceeds the level.
func (l level) excess(n node) float64 {
	if l.below < l.above {
		return n.Below - l.below
	}
	return l.above - n.Above
}

// Quantile implements [dist.Distribution].
func (d *distribution) Quantile(p float64) float64 {
	l := level{p, 1 - p}
	lo, hi := math.Inf(-1), math.Inf(1)
	for i, a := range d.layout.Atoms {
		if !math.IsInf(hi, 1) {
			l.above -= d.atoms[i]
			continue
		}
		switch past := l.below - d.rest*d.rounded(a.Y).Below; {
		case past <= 0:
			hi, l.above = a.Y, l.above-d.atoms[i]
		case past <= d.atoms[i]:
			return a.Y
		default:
			lo, l.below = a.Y, l.below-d.atoms[i]
		}
	}
	y := d.smoothQuantile(level{max(l.below/d.rest, leastDensity), max(l.above/d.rest, leastDensity)})
	if d.layout.Step > 0 {
		y = d.layout.Nearest(y)
	}
	return min(max(y, lo), hi)
}

func (d *distribution) smoothQuantile(l level) float64 {
	lower, upper := &d.layout.Lower, &d.layout.Upper
	switch {
	case l.below <= lower.Leak():
		return -lower.TailQuantile(l.below, d.layout.Reach)
	case l.above <= upper.Leak():
		return upper.TailQuantile(l.above, d.layout.Reach)
	}
	share := 1 - lower.Leak() - upper.Leak()
	return d.value(d.solve(level{(l.below - lower.Leak()) / share, (l.above - upper.Leak()) / share}))
}

// bracket returns neighbouring nodes between which the mixture reaches a level.
func (d *distribution) bracket(l level) (lo, hi node) {
	const last, widen, farthest = len(nodeOffsets) - 1, 4, 1e50
	j, _ := slices.BinarySearch(nodeLevels, l.below)
	j = min(max(j, 1), last)
	for j < last && l.excess(d.node(j)) < 0 {
		j++
	}
	for j > 1 && l.excess(d.node(j-1)) >= 0 {
		j--
	}
	lo, hi = d.node(j-1), d.node(j)
	for l.excess(hi) < 0 && hi.t < farthest {
		lo, hi = hi, d.nodeAt(d.center+widen*(hi.t-d.center))
	}
	for l.excess(lo) >= 0 && lo.t > -farthest {
		lo, hi = d.nodeAt(d.center+widen*(lo.t-d.center)), lo
	}
	return lo, hi
}

// solve finds where the mixture reaches a level. Each guess inverts the cubic
// that matches the nodes on either side, and replaces one of them.
func (d *distribution) solve(l level) float64 {
	lo, hi := d.bracket(l)
	tolerance := 1e-4 * min(l.below, l.above, 0.1)
	width := hi.t - lo.t
	for step := range 200 {
		short, over := -l.excess(lo), l.excess(hi)
		x := 0.5
		// Halving now and then bounds the work where the cubic fits badly.
		if step%4 != 3 && short+over > 0 {
			x = newCubic(lo, hi, short+over).invert(short / (short + over))
		}
		n := d.nodeAt(lo.t + x*(hi.t-lo.t))
		excess := l.excess(n)
		// From this near, one step of Newton's leaves an error of about 1e-9.
		if size := math.Abs(excess); size < tolerance && size < 1e-3*width*n.Density {
			return min(max(n.t-excess/n.Density, lo.t), hi.t)
		}
		if n.t <= lo.t || n.t >= hi.t {
			return n.t
		}
		if excess < 0 {
			lo = n
		} else {
			hi = n
		}
	}
	return hi.t
}

// cubic is a distribution function on [0, 1], given by its slopes at the ends.
type cubic struct{ a, b float64 }

// newCubic matches two nodes with the given mass between them. Slopes up to 3
// keep it rising.
func newCubic(lo, hi node, mass float64) cubic {
	scale := (hi.t - lo.t) / mass
	return cubic{min(lo.Density*scale, 3), min(hi.Density*scale, 3)}
}

func (c cubic) invert(p float64) float64 {
	second, third := 3-2*c.a-c.b, c.a+c.b-2
	x := p
	for range 3 {
		slope := max(c.a+x*(2*second+3*x*third), 0.05)
		x = min(max(x-(x*(c.a+x*(second+x*third))-p)/slope, x/4), (3+x)/4)
	}
	return x
}

func (c cubic) moments() (mean, sd float64) {
	mean = 0.5 + (c.b-c.a)/12
	return mean, math.Sqrt(0.3 - c.a/15 + c.b/10 - mean*mean)
}
