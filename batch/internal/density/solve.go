package density

import "math"

// level is a probability with its complement, each exact when it is small.
type level struct{ below, above float64 }

// excess returns by how much the distribution function at n exceeds the level.
func (l level) excess(n node) float64 {
	if l.below < l.above {
		return n.Below - l.below
	}
	return l.above - n.Above
}

// A search finds where the mixture reaches a level. The grid nearly always brackets
// that place, and one or two evaluations then find it.
type search struct {
	level
	lo, hi node
}

// solve does a whole search.
func (d *distribution) solve(l level) float64 {
	var s search
	return d.finish(&s, d.nodeAt(d.begin(&s, l)))
}

// begin sets up a search from the grid, and returns the first place to evaluate.
func (d *distribution) begin(s *search, l level) float64 {
	j := d.gridCell(l)
	if s.level, s.lo, s.hi = l, d.gridNode(j), d.gridNode(j+1); !(l.excess(s.lo) < 0 && l.excess(s.hi) >= 0) {
		d.bracket(s)
	}
	return s.guess()
}

// finish returns the place that is sought, given the first evaluation.
func (d *distribution) finish(s *search, first node) float64 {
	const quickSteps = 7
	const mostSteps = 200 // every fourth halves the bracket, which then has no digits left
	from, to := s.lo.t, s.hi.t
	t, found := d.refine(s, first, quickSteps)
	if !found {
		// The grid's nodes are only approximate.
		s.lo.t, s.hi.t = from, to
		d.bracket(s)
		t, _ = d.refine(s, d.nodeAt(s.guess()), mostSteps)
	}
	return t
}

// bracket replaces the search's nodes by exact ones between which the mixture reaches
// the level. It goes outward from them in growing steps.
func (d *distribution) bracket(s *search) {
	const growth = 4
	const farthest = 1e50 // keeps the kernels' squares finite
	lo, hi, width := d.nodeAt(s.lo.t), d.nodeAt(s.hi.t), s.hi.t-s.lo.t
	for step := width; s.excess(hi) < 0 && step < farthest && step > 0; step *= growth {
		lo, hi = hi, d.nodeAt(hi.t+step)
	}
	for step := width; s.excess(lo) >= 0 && step < farthest && step > 0; step *= growth {
		lo, hi = d.nodeAt(lo.t-step), lo
	}
	s.lo, s.hi = lo, hi
}

// guess inverts the cubic that matches the search's two nodes.
func (s *search) guess() float64 {
	short, over, x := -s.excess(s.lo), s.excess(s.hi), 0.5
	if mass := short + over; mass > 0 {
		// Slopes up to 3 keep the cubic rising.
		inverse := 1 / mass
		scale := (s.hi.t - s.lo.t) * inverse
		x = cubic{atMost(s.lo.Density*scale, 3), atMost(s.hi.Density*scale, 3)}.invert(short * inverse)
	}
	return s.lo.t + x*(s.hi.t-s.lo.t)
}

// refine narrows the bracket, from a node within it. It reports whether an evaluation confirmed the result.
func (d *distribution) refine(s *search, n node, steps int) (t float64, found bool) {
	// From within this tolerance, one step of Newton's leaves an error of about 1e-8
	// in the level, and under 1e-6 where a long series makes the density rough.
	tolerance, width := 5e-4*atMost(atMost(s.below, s.above), 0.1), s.hi.t-s.lo.t
	for step := range steps {
		excess := s.excess(n)
		size, t := math.Abs(excess), n.t-excess/n.Density
		switch {
		case size < tolerance && size < 3e-3*width*n.Density:
			return t, true
		case !(n.t > s.lo.t && n.t < s.hi.t):
			return n.t, false
		case excess < 0:
			s.lo = n
		default:
			s.hi = n
		}
		switch {
		case step == 0 && size < 20*tolerance && t > s.lo.t && t < s.hi.t:
			// Near the root, Newton's step is as good as the cubic's, and cheaper.
		case step%4 == 2:
			// Halving now and then bounds the work where the cubic fits badly.
			t = s.lo.t + (s.hi.t-s.lo.t)/2
		default:
			t = s.guess()
		}
		n = d.nodeAt(t)
	}
	return s.hi.t, false
}

// cubic is a distribution function on [0, 1], given by its slopes at the ends.
type cubic struct{ a, b float64 }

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
