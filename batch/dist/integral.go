package dist

import (
	"math"
	"slices"
	"sync"

	"github.com/ogive-project/ogive/batch/internal/kernel"
)

const (
	// heaviestInterval is the largest share of the probability that one
	// interval may hold unchecked, since a narrow mode could hide in it.
	heaviestInterval = 0.25
	// A rough interval is cut into so many parts, at most maxRefinements times over.
	parts          = 4
	maxRefinements = 4
	// A lattice with fewer than coarseSteps steps to a standard deviation is
	// summed point by point. Taking a finer one as continuous changes the
	// standard deviation by under 0.5%, by Sheppard's correction.
	coarseSteps = 3
	// Those points reach summedSteps to either side of the mean: four deviations or more.
	summedSteps = 4 * coarseSteps
)

// integral finds the first two moments of a curve's values, held between lo and hi.
// It sums the intervals between the curve's knots, and adds knots where those are rough.
type integral struct {
	curve          Curve
	masses         Masses
	tail, heaviest float64
	// coarse says that values are rounded to the lattice.
	coarse bool
	lo, hi float64
	// knots rise, and added wait to join them. points are the same as the knots, but
	// for an end that lies within a tail, which is moved to the level tail or 1 − tail.
	knots, added, points []Point
	// values has the value at each point, and between those the one in the middle.
	// errors has each interval's, as in sumIntervals.
	values, errors []float64

	// The sums are about origin, which is NaN until it is chosen. settled is the part of
	// the total that the knots no longer account for.
	origin         float64
	total, settled sums
	mean, variance float64
}

// sums holds the first two moments about an origin.
type sums struct{ first, second float64 }

var integrals = sync.Pool{New: func() any { return new(integral) }}

// newIntegral returns an integral summed over the knots, which the caller puts back in integrals.
func newIntegral(d Distribution, tail, heaviest float64) *integral {
	s := integrals.Get().(*integral)
	s.curve, s.masses, s.tail, s.heaviest = CurveOf(d), d.Masses(), tail, heaviest
	s.coarse, s.lo, s.hi, s.origin, s.settled = false, math.Inf(-1), math.Inf(1), math.NaN(), sums{}
	s.knots = s.curve.Knots(s.knots[:0], tail)
	s.sum()
	s.coarse = s.variance < coarseSteps*coarseSteps*s.masses.Step*s.masses.Step
	return s
}

// sum finds the moments from the knots as they are.
func (s *integral) sum() {
	s.cutTails()
	s.findValues()
	if math.IsNaN(s.origin) {
		s.origin = s.values[len(s.values)/2]
	}
	part := s.sumPoints(s.points, s.values)
	s.total = sums{s.settled.first + part.first, s.settled.second + part.second}
	s.mean, s.variance = s.origin+s.total.first, max(s.total.second-s.total.first*s.total.first, 0)
}

// sumPoints sums the intervals between some points, with all the probability beyond
// them at the two ends. It sets the errors, and pads into the slices' spare capacity.
func (s *integral) sumPoints(points []Point, values []float64) sums {
	intervals := len(points) - 1
	least, most, lattice := values[0], values[2*intervals], Masses{}
	if s.coarse {
		// The ends may be edges of the lattice's cells, so they round with the values inside them.
		lattice = s.masses
		least, most = lattice.round(least+edgeSlack*lattice.Step), lattice.round(most-edgeSlack*lattice.Step)
	}
	// Empty intervals fill the last vector.
	for len(points)%intervalLanes != 1 {
		points, values = append(points, points[intervals]), append(values, values[2*intervals], values[2*intervals])
	}
	s.errors = resized(s.errors, len(points)-1)
	var first, second float64
	if kernel.AVX2() && !s.coarse {
		first, second = sumIntervalsAVX2(s.errors, &points[0], &values[0], s.origin, s.heaviest)
	} else {
		first, second = sumIntervals(s.errors, points, values, s.origin, s.heaviest, lattice)
	}
	below, above, least, most := points[0].Below, points[intervals].Above, least-s.origin, most-s.origin
	return sums{first + below*least + above*most, second + below*least*least + above*most*most}
}

// resized leaves room for the padding of sumPoints.
func resized(values []float64, n int) []float64 {
	return slices.Grow(values[:0], n+2*intervalLanes)[:n]
}

// cutTails drops the knots that lie wholly within a tail, and sets the points.
func (s *integral) cutTails() {
	knots := s.knots
	for len(knots) > 2 && knots[1].Below <= s.tail {
		knots = knots[1:]
	}
	for len(knots) > 2 && knots[len(knots)-2].Above <= s.tail {
		knots = knots[:len(knots)-1]
	}
	if len(knots) < len(s.knots) {
		knots = append(s.knots[:0], knots...)
	}
	s.knots, s.points = knots, append(slices.Grow(s.points[:0], len(knots)+intervalLanes), knots...)
	if outer, inner := &s.points[0], &knots[1]; outer.Below < s.tail && inner.Below > s.tail {
		outer.T, outer.Density = cutTail(outer.T, inner.T, outer.Below, inner.Below, s.tail)
		outer.Below, outer.Above = s.tail, 1-s.tail
	}
	if outer, inner := &s.points[len(knots)-1], &knots[len(knots)-2]; outer.Above < s.tail && inner.Above > s.tail {
		outer.T, outer.Density = cutTail(outer.T, inner.T, outer.Above, inner.Above, s.tail)
		outer.Below, outer.Above = 1-s.tail, s.tail
	}
}

// cutTail returns the place and the density at which a tail reaches a probability,
// if its logarithm is straight between an outer and an inner place.
func cutTail(outer, inner, outerTail, innerTail, wanted float64) (t, density float64) {
	// The bits of a positive number are its logarithm to within 0.06, in these units.
	const nats = math.Ln2 / (1 << 52)
	log := func(p float64) int64 { return int64(math.Float64bits(p)) }
	fall := log(innerTail) - log(max(outerTail, 1e-6*wanted))
	if outer == inner {
		return outer, 0
	}
	return inner + (outer-inner)*float64(log(innerTail)-log(wanted))/float64(fall), wanted * nats * float64(fall) / math.Abs(inner-outer)
}

func (s *integral) findValues() {
	s.values = resized(s.values, 2*len(s.points)-1)
	values, before := s.values, s.points[0].T
	values[0] = before
	for i, rest := 1, values[1:]; i < len(s.points) && len(rest) >= 2; i, rest = i+1, rest[2:] {
		t := s.points[i].T
		rest[0], rest[1], before = (before+t)/2, t, t
	}
	s.curve.Values(values)
	if values[0] < s.lo || values[len(values)-1] > s.hi {
		for i, y := range values {
			values[i] = min(max(y, s.lo), s.hi)
		}
	}
}

// refine cuts up each interval whose error may change the variance, or the square of the
// mean in deviations, by more than the tolerance. It settles the intervals before the first
// and after the last of those, and reports whether there was one.
func (s *integral) refine(tolerance float64) bool {
	points, values, last := s.points, s.values, len(s.points)-2
	// An end that was moved may be out by half its interval, and a whole tail lies there.
	if points[0].T != s.knots[0].T {
		s.errors[0] += s.tail / 2 * (values[2] - values[0])
	}
	if points[last+1].T != s.knots[last+1].T {
		s.errors[last] += s.tail / 2 * (values[2*last+2] - values[2*last])
	}
	mean, sd, from, to := s.mean, math.Sqrt(s.variance), -1, -1
	// Most intervals pass a quicker test, as if they lay farthest from the mean.
	negligible := tolerance / (2*max(mean-values[0], values[2*last+2]-mean) + sd)
	for i, err := range s.errors[:last+1] {
		if err > negligible && err*(math.Abs(values[2*i]-mean)+math.Abs(values[2*i+2]-mean)+sd) > tolerance {
			if to = i + 1; from < 0 {
				from = i
			}
			s.cut(i)
		}
	}
	if from < 0 {
		return false
	}
	rough := s.sumPoints(points[from:to+1], values[2*from:2*to+1])
	s.settled, s.knots = sums{s.total.first - rough.first, s.total.second - rough.second}, append(s.knots[:0], s.knots[from:to+1]...)
	s.merge()
	return true
}

// cut adds knots within the i-th interval, and at an end of it that was moved.
func (s *integral) cut(i int) {
	from, to := s.points[i].T, s.points[i+1].T
	if from != s.knots[i].T {
		s.add(from)
	}
	for part := 1; part < parts; part++ {
		s.add(from + (to-from)*float64(part)/parts)
	}
	if to != s.knots[i+1].T {
		s.add(to)
	}
}

// addLatticeEdges adds knots where the cells of the lattice points near a value meet.
func (s *integral) addLatticeEdges(near float64) {
	step := s.masses.Step
	from, to := s.masses.round(max(near-summedSteps*step, s.values[0])), min(near+summedSteps*step, s.values[len(s.values)-1])
	// The count is bounded, since a step can be too small to change a large value.
	for k := 0.5; from+k*step < to && k <= 2*summedSteps; k++ {
		s.add(s.curve.Place(from + k*step))
	}
	s.merge()
}

// add asks for a knot at a place, if that is between the first and the last.
// The places must rise until merge is called.
func (s *integral) add(t float64) {
	if t > s.knots[0].T && t < s.knots[len(s.knots)-1].T {
		s.added = append(s.added, Point{T: t})
	}
}

// merge traces the added knots and puts them among the others.
func (s *integral) merge() {
	if len(s.added) == 0 {
		return
	}
	s.curve.Trace(s.added)
	old := len(s.knots) - 1
	s.knots = append(s.knots, s.added...)
	for i, p := range slices.Backward(s.added) {
		for ; old >= 0 && s.knots[old].T > p.T; old-- {
			s.knots[old+i+1] = s.knots[old]
		}
		s.knots[old+i+1] = p
	}
	s.added = s.added[:0]
}
