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

// gridOffsets are the places of a distribution's grid, in spreads from its centre.
// Neighbours hold at most 9% of a normal between them, and the ends reach past the
// 1e-7 quantiles of Student's t with 4 degrees of freedom.
var gridOffsets = [mixture.GridSize]float32{
	-90, -24, -11.5, -7, -4.9, -3.8, -3.1, -2.55, -2.1, -1.72, -1.38, -1.08, -0.81, -0.56, -0.33, -0.11,
	0.11, 0.33, 0.56, 0.81, 1.08, 1.38, 1.72, 2.1, 2.55, 3.1, 3.8, 4.9, 7, 11.5, 24, 90,
}

// fillGrid evaluates the mixture on the grid about its bulk, once. Quantiles and
// moments start from there. The places are fixed, so that no answer depends on
// which were asked for before it.
func (d *distribution) fillGrid() {
	if !d.hasGrid {
		d.onGrid(&d.grid, mixture.Places{Offsets: &gridOffsets, Count: mixture.GridSize, Origin: d.center, Scale: d.spread})
		d.hasGrid = true
	}
}

// gridNode returns an entry of the filled grid. It is only approximate.
func (d *distribution) gridNode(j int) node {
	return node{d.center + d.spread*float64(gridOffsets[j]), d.grid.Point(j)}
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
		switch past := l.below - d.smoothMassTo(i); {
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

// smoothMassTo returns the probability up to the i-th atom that belongs to no atom.
// It has been asked for the atoms before.
func (d *distribution) smoothMassTo(i int) float64 {
	if i == len(d.smoothMasses) {
		d.smoothMasses = append(d.smoothMasses, d.rest*d.rounded(d.layout.Atoms[i].Y).Below)
	}
	return d.smoothMasses[i]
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
	y := d.layout.Value(d.offset + d.scale*d.solve(level{(l.below - lower.Leak()) / share, (l.above - upper.Leak()) / share}))
	if step := d.layout.Step; step > 0 {
		return atMost(atLeast(y, step/2-lower.Bound), upper.Bound-step/2)
	}
	return y
}

// gridCell returns the j for which the grid reaches a level between its nodes
// j and j+1, or else the cell at the nearer end.
func (d *distribution) gridCell(l level) int {
	d.fillGrid()
	// The sign of a difference steers the search, as a branch could not be foreseen.
	// It finds a run of eight nodes first, and then counts within that.
	tails, wanted, sign := &d.grid.Below, float32(l.below), uint32(0)
	if l.below >= l.above {
		tails, wanted, sign = &d.grid.Above, float32(l.above), 1
	}
	short := func(j uint32) uint32 { return math.Float32bits(tails[j%mixture.GridSize]-wanted)>>31 ^ sign }
	j := 8 * (short(8) + short(16) + short(24))
	j += short(j+1) + short(j+2) + short(j+3) + short(j+4) + short(j+5) + short(j+6) + short(j+7)
	return min(int(j), mixture.GridSize-2)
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
// that place, and one or two evaluations then find it.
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
	// From within this tolerance, one step of Newton's leaves an error of about 1e-8
	// in the level, and under 1e-6 where a long series makes the density rough.
	tolerance, width := 5e-4*min(l.below, l.above, 0.1), hi.t-lo.t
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
		case size < tolerance && size < 3e-3*width*n.Density:
			return newton, true
		case t <= lo.t || t >= hi.t:
			return t, false
		case excess < 0:
			lo = n
		default:
			hi = n
		}
		// Near the root, Newton's step is as good as the cubic's, and cheaper.
		if step == 0 && size < 20*tolerance {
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

func (c cubic) at(x float64) (value, slope float64) {
	second, third := 3-2*c.a-c.b, c.a+c.b-2
	return x * (c.a + x*(second+x*third)), c.a + x*(2*second+3*x*third)
}

// invert takes up to three steps of Newton's, each kept within the interval.
func (c cubic) invert(p float64) float64 {
	const leastSlope = 0.05
	const lastStep = 0.01 // it leaves about its square, which is less than the cubic's own error
	// The slope is near 1, so the first guess needs no division.
	value, _ := c.at(p)
	x := atMost(atLeast(2*p-value, p/4), (3+p)/4)
	for range 3 {
		value, slope := c.at(x)
		step := (value - p) / atLeast(slope, leastSlope)
		if x = atMost(atLeast(x-step, x/4), (3+x)/4); math.Abs(step) < lastStep {
			break
		}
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
