package density

import "math"

// integral gathers the first two moments of a distribution about an origin.
type integral struct {
	*distribution
	origin, first, second float64
	// tolerance is the doubt about the variance that one stretch may leave.
	tolerance float64
	// coarse says that the lattice is too coarse to pass for continuous.
	coarse bool
}

// Moments implements [dist.Distribution]. They are integrated numerically, to
// within about 0.5% of the standard deviation, and leave out the leak.
func (d *distribution) Moments() (mean, sd float64) {
	at := func(z float64) float64 { return d.value(d.center + z*d.spread) }
	spread := max((at(1)-at(-1))/2, (at(3)-at(-3))/12)
	s := integral{distribution: d, origin: at(0), tolerance: 0.004 * spread * spread, coarse: spread < 3*d.layout.Step}
	lo := d.node(0)
	from := d.value(lo.t)
	s.add(from, lo.Below)
	for j := 1; j < len(nodeOffsets); j++ {
		hi := d.node(j)
		to := d.value(hi.t)
		s.stretch(lo, hi, from, to, 0)
		lo, from = hi, to
	}
	s.add(from, lo.Above)
	s.first, s.second = d.rest*s.first, d.rest*s.second
	for i, a := range d.layout.Atoms {
		s.add(a.Y, d.atoms[i])
	}
	return s.origin + s.first, math.Sqrt(max(s.second-s.first*s.first, 0))
}

func (s *integral) add(y, mass float64) {
	s.first += mass * (y - s.origin)
	s.second += mass * (y - s.origin) * (y - s.origin)
}

// stretch adds what lies between two nodes, whose values are from and to.
func (s *integral) stretch(lo, hi node, from, to float64, depth int) {
	const deepest, mostSteps = 6, 4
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
