package density

import (
	"math"

	"github.com/ogive-project/ogive/batch/internal/density/mixture"
)

// integral gathers the first two moments of a distribution about an origin.
type integral struct {
	*distribution
	origin, first, second float64
	// tolerance is the doubt about the variance that one stretch may leave.
	tolerance float64
	// coarse says that the lattice is too coarse to pass for continuous.
	coarse bool
}

// momentTail is the probability at either end that moments take as lying at
// the quantile before it. No fit has the rows to know such tails, and under a
// logarithm they would swamp the variance.
const momentTail = 1e-5

// Moments implements [dist.Distribution]. They are integrated numerically, to
// within about 1% of the standard deviation.
func (d *distribution) Moments() (mean, sd float64) {
	at := func(z float64) float64 { return d.value(d.center + z*d.spread) }
	spread := max((at(1)-at(-1))/2, (at(3)-at(-3))/12)
	s := integral{distribution: d, origin: at(0), tolerance: 0.008 * spread * spread, coarse: spread < 3*d.layout.Step}
	lo, last := d.tailNode(level{momentTail, 1 - momentTail}), d.tailNode(level{1 - momentTail, momentTail})
	from := d.value(lo.t)
	s.addEnd(from, lo.Below)
	for j := 0; lo.t < last.t; j++ {
		hi := last
		if j < len(nodeOffsets) && d.nodePlace(j) < last.t {
			if d.nodePlace(j) <= lo.t {
				continue
			}
			hi = d.node(j)
		}
		to := d.value(hi.t)
		s.stretch(lo, hi, from, to, 0)
		lo, from = hi, to
	}
	s.addEnd(from, lo.Above)
	s.first, s.second = d.rest*s.first, d.rest*s.second
	for i, a := range d.layout.Atoms {
		s.add(a.Y, d.atoms[i])
	}
	return s.origin + s.first, math.Sqrt(max(s.second-s.first*s.first, 0))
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

// addEnd adds a tail's mass at the value where the tail starts.
func (s *integral) addEnd(y, mass float64) {
	if s.coarse {
		y = s.layout.Nearest(y)
	}
	s.add(y, mass)
}

func (s *integral) add(y, mass float64) {
	s.first += mass * (y - s.origin)
	s.second += mass * (y - s.origin) * (y - s.origin)
}

// stretch adds what lies between two nodes, whose values are from and to.
func (s *integral) stretch(lo, hi node, from, to float64, depth int) {
	const deepest, heaviest, mostSteps = 6, 0.2, 4
	mass := lo.Between(hi.Point)
	if mass < 1e-14 {
		return
	}
	if s.coarse && to-from < mostSteps*s.layout.Step {
		s.points(lo, hi, from, to)
		return
	}
	// How far the trapezoid rule misses the mass tells how rough the density is.
	misfit := min(math.Abs(mass-(hi.t-lo.t)*(lo.Density+hi.Density)/2), mass)
	// A narrow mode can pass that test by chance, but not with much mass.
	if mass > heaviest {
		misfit = mass
	}
	if depth < deepest && misfit*(to-from)*(math.Abs(to-s.origin)+math.Abs(from-s.origin)) > s.tolerance {
		middle := s.nodeAt((lo.t + hi.t) / 2)
		y := s.value(middle.t)
		s.stretch(lo, middle, from, y, depth+1)
		s.stretch(middle, hi, y, to, depth+1)
		return
	}
	mean, sd := newCubic(lo, hi, mass).moments()
	s.add(s.value(lo.t+(mean-sd)*(hi.t-lo.t)), mass/2)
	s.add(s.value(lo.t+(mean+sd)*(hi.t-lo.t)), mass/2)
}

// points adds the masses that rounding takes from between two nodes.
func (s *integral) points(lo, hi node, from, to float64) {
	step := s.layout.Step
	point := s.layout.Nearest(from)
	for range int(math.Round((s.layout.Nearest(to) - point) / step)) {
		t, _ := s.working(point + step/2)
		next := s.nodeAt(t)
		s.add(point, lo.Between(next.Point))
		lo, point = next, point+step
	}
	s.add(point, lo.Between(hi.Point))
}
