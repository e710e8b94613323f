package density

import (
	"math"

	"github.com/ogive-project/ogive/batch/internal/density/mixture"
)

// node is a place on the working scale, with the mixture there.
type node struct {
	t float64
	mixture.Point
}

func (d *distribution) nodeAt(t float64) node { return node{t, d.mixed(t)} }

// fillGrid evaluates the mixture on the grid about its bulk, once. Quantiles and
// moments start from there. The places are fixed, so that no answer depends on
// which were asked for before it.
func (d *distribution) fillGrid() {
	if d.hasGrid {
		return
	}
	d.grid, d.hasGrid = mixture.Grid{}, true
	for i := range d.terms {
		m := &d.terms[i]
		m.law.OnGrid(&d.termGrid, (d.center-m.offset)*m.rate, d.spread*m.rate)
		d.grid.Add(m.weight, m.rate, &d.termGrid)
	}
}

// gridNode returns an entry of the filled grid. It is only approximate.
func (d *distribution) gridNode(j int) node {
	return node{d.center + d.spread*float64(mixture.GridOffsets[j]), d.grid.Point(j)}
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
	return d.Value(d.solve(level{(l.below - lower.Leak()) / share, (l.above - upper.Leak()) / share}))
}

// gridCell returns the j for which the grid reaches a level between its nodes
// j and j+1, or else the cell at the nearer end.
func (d *distribution) gridCell(l level) int {
	d.fillGrid()
	// Counting by the sign of a difference needs no branch that could be mispredicted.
	var cell uint32
	if l.below < l.above {
		for _, below := range d.grid.Below[1 : mixture.GridSize-1] {
			cell += math.Float32bits(below-float32(l.below)) >> 31
		}
	} else {
		for _, above := range d.grid.Above[1 : mixture.GridSize-1] {
			cell += math.Float32bits(float32(l.above)-above) >> 31
		}
	}
	return int(cell)
}

// bracket returns exact nodes between which the mixture reaches a level. It
// starts from two places, and goes outward in growing steps.
func (d *distribution) bracket(l level, from, to float64) (lo, hi node) {
	const growth = 4
	const farthest = 1e50 // keeps the kernels' squares finite
	lo, hi = d.nodeAt(from), d.nodeAt(to)
	for step := to - from; l.excess(hi) < 0 && step < farthest && step > 0; step *= growth {
		lo, hi = hi, d.nodeAt(hi.t+step)
	}
	for step := to - from; l.excess(lo) >= 0 && step < farthest && step > 0; step *= growth {
		lo, hi = d.nodeAt(lo.t-step), lo
	}
	return lo, hi
}

// solve finds where the mixture reaches a level. The grid nearly always brackets
// that place, and two evaluations then find it.
func (d *distribution) solve(l level) float64 {
	const quickSteps = 7
	const mostSteps = 200 // every fourth halves the bracket, which then has no digits left
	j := d.gridCell(l)
	lo, hi := d.gridNode(j), d.gridNode(j+1)
	if l.excess(lo) < 0 && l.excess(hi) >= 0 {
		if t, found := d.refine(l, lo, hi, quickSteps); found {
			return t
		}
	}
	lo, hi = d.bracket(l, lo.t, hi.t)
	t, _ := d.refine(l, lo, hi, mostSteps)
	return t
}

// refine narrows a bracket, and reports whether an evaluation confirmed the result.
// Each guess inverts the cubic that matches the nodes on either side, and replaces one of them.
func (d *distribution) refine(l level, lo, hi node, steps int) (t float64, found bool) {
	// From within this tolerance, one step of Newton's leaves an error of about 1e-9.
	tolerance, width := 1e-4*min(l.below, l.above, 0.1), hi.t-lo.t
	t = math.NaN()
	for step := range steps {
		if !(t > lo.t && t < hi.t) {
			short, over, x := -l.excess(lo), l.excess(hi), 0.5
			// Halving now and then bounds the work where the cubic fits badly.
			if step%4 != 3 && short+over > 0 {
				x = newCubic(lo, hi, short+over).invert(short / (short + over))
			}
			t = lo.t + x*(hi.t-lo.t)
		}
		n := d.nodeAt(t)
		excess := l.excess(n)
		size, newton := math.Abs(excess), t-excess/n.Density
		switch {
		case size < tolerance && size < 1e-3*width*n.Density:
			return newton, true
		case t <= lo.t || t >= hi.t:
			return t, false
		case excess < 0:
			lo = n
		default:
			hi = n
		}
		// Near the root, Newton's step is as good as the cubic's, and cheaper.
		if step == 0 && size < 100*tolerance {
			t = newton
		}
	}
	return hi.t, false
}

// cubic is a distribution function on [0, 1], given by its slopes at the ends.
type cubic struct{ a, b float64 }

// newCubic matches two nodes with the given mass between them. Slopes up to 3
// keep it rising.
func newCubic(lo, hi node, mass float64) cubic {
	scale := (hi.t - lo.t) / mass
	return cubic{atMost(lo.Density*scale, 3), atMost(hi.Density*scale, 3)}
}

// invert takes three steps of Newton's, each kept within the interval.
func (c cubic) invert(p float64) float64 {
	const leastSlope = 0.05
	second, third := 3-2*c.a-c.b, c.a+c.b-2
	x := p
	for range 3 {
		slope := atLeast(c.a+x*(2*second+3*x*third), leastSlope)
		x = atMost(atLeast(x-(x*(c.a+x*(second+x*third))-p)/slope, x/4), (3+x)/4)
	}
	return x
}

// atLeast and atMost are max and min for a bound that seldom applies. A branch
// is then much quicker than the built-in functions, which must look for NaN.
func atLeast(v, bound float64) float64 {
	if v < bound {
		return bound
	}
	return v
}

func atMost(v, bound float64) float64 {
	if v > bound {
		return bound
	}
	return v
}
