package dist

import (
	"math"
	"slices"
	"sync"
)

const (
	// momentTail is the probability at either end that is taken to lie at the
	// quantile before it. No fit has the rows to know such tails, and under a
	// logarithm they would swamp the variance.
	momentTail = 1e-5
	// shortfallTail is the same, as a share of the tail that a shortfall
	// averages. It costs 0.2% under Student's t with 4 degrees of freedom.
	shortfallTail = 1e-3
	// momentTolerance and shortfallTolerance bound the estimated error of one
	// interval, as a share of the variance. The estimate is cautious: they keep
	// the tests' laws within 1% of a standard deviation, and 0.5% of a shortfall.
	momentTolerance    = 0.008
	shortfallTolerance = 0.002
	// heaviestInterval is the largest share of the probability that one
	// interval may hold unchecked, since a narrow mode could hide in it.
	heaviestInterval = 0.25
	// maxHalvings bounds the work in one interval between knots.
	maxHalvings = 6
	// A lattice with fewer than coarseSteps steps to a standard deviation is
	// summed point by point. Taking a finer one as continuous changes the
	// standard deviation by under 0.5%, by Sheppard's correction.
	coarseSteps = 3
	// summedSteps is the widest interval whose lattice points are summed singly.
	summedSteps = 4
)

// Moments returns the mean and the standard deviation. They are integrated
// numerically, to within about 1% of the standard deviation.
func Moments(d Distribution) (mean, sd float64) {
	s := newIntegral(d, momentTail)
	defer integrals.Put(s)
	s.tolerance, s.heaviest = momentTolerance*s.variance, heaviestInterval
	s.run()
	return s.origin + s.first, math.Sqrt(max(s.second-s.first*s.first, 0))
}

// Shortfall returns the mean of d beyond its quantile at a level, on the nearer
// tail: the mean of the lowest 2.5% for 0.025, and of the highest 2.5% for
// 0.975. A point mass at the quantile counts only as far as it lies in that
// share, as in the definition of expected shortfall by Acerbi and Tasche.
func Shortfall(d Distribution, level float64) float64 {
	share, q := min(level, 1-level), d.Quantile(level)
	s := newIntegral(d, min(momentTail, shortfallTail*share))
	defer integrals.Put(s)
	s.origin, s.tolerance, s.heaviest = q, shortfallTolerance*s.variance*share, heaviestInterval*share
	if level <= 0.5 {
		s.hi = q
	} else {
		s.lo = q
	}
	if i, found := slices.BinarySearch(s.breaks, q); !found {
		s.breaks = slices.Insert(s.breaks, i, q)
	}
	s.run()
	return q + s.first/share
}

// integral gathers the first two moments about an origin of the values from lo
// to hi. It walks up the curve, and between two points takes the distribution
// function to be the cubic that matches their levels and densities.
type integral struct {
	d      Distribution
	curve  Curve
	masses Masses
	knots  []Point
	// breaks are the rising values that no interval may span.
	breaks []float64
	// variance is rough, and comes from the knots alone.
	variance, tolerance, heaviest float64
	coarse                        bool

	lo, hi, origin float64
	// reached is the point up to which first and second have been gathered.
	reached       Point
	first, second float64
	// places and their shares of the probability wait for their values.
	places, shares []float64
}

var integrals = sync.Pool{New: func() any { return new(integral) }}

// newIntegral returns an integral over all values, which the caller puts back in integrals.
func newIntegral(d Distribution, tail float64) *integral {
	s := integrals.Get().(*integral)
	*s = integral{d: d, curve: CurveOf(d), masses: d.Masses(), knots: s.knots[:0], breaks: s.breaks[:0], places: s.places[:0], shares: s.shares[:0], lo: math.Inf(-1), hi: math.Inf(1)}
	s.knots, s.breaks = s.curve.Knots(s.knots, tail), append(s.breaks, s.masses.Atoms...)
	start, end := s.knots[0], s.knots[len(s.knots)-1]
	s.origin = s.knots[len(s.knots)/2].Y
	s.add(start.Y, start.Below)
	s.add(end.Y, end.Above)
	for i := range s.knots[1:] {
		from, to := &s.knots[i], &s.knots[i+1]
		// Most of an interval's mass lies at the end where the density is higher.
		const tiny = 1e-300 // keeps the ratio defined
		along := (to.Density + tiny) / (from.Density + to.Density + 2*tiny)
		s.add(from.Y+along*(to.Y-from.Y), from.massTo(to))
	}
	s.origin, s.variance, s.first, s.second = s.origin+s.first, max(s.second-s.first*s.first, 0), 0, 0
	s.coarse = s.variance < coarseSteps*coarseSteps*s.masses.Step*s.masses.Step
	s.reached = Point{T: start.T, Y: start.Y, Above: 1}
	return s
}

func (s *integral) run() {
	start, end := s.knots[0], s.knots[len(s.knots)-1]
	knots := s.knots
	for _, y := range s.breaks {
		t := s.curve.Place(y)
		for ; len(knots) > 0 && knots[0].T < t; knots = knots[1:] {
			s.advance(&knots[0], 0)
		}
		s.crossBreak(y, min(max(t, start.T), end.T))
	}
	for i := range knots {
		s.advance(&knots[i], 0)
	}
	s.addPoint(end.Y, &Point{T: end.T, Y: end.Y, Below: 1})
	if c, ok := s.curve.(BatchCurve); ok {
		c.Values(s.places)
	} else {
		for i, t := range s.places {
			s.places[i] = s.curve.Value(t)
		}
	}
	for i, y := range s.places {
		s.add(y, s.shares[i])
	}
}

// crossBreak goes up to the value y at the place t, and past any mass there.
func (s *integral) crossBreak(y, t float64) {
	before, levels, mass := s.curve.At(t), pointAt(s.d, y), s.d.Mass(y)
	after := before
	before.Below, before.Above = levels.Below-mass, levels.Above+mass
	after.Below, after.Above = levels.Below, levels.Above
	s.advance(&before, 0)
	s.add(y, s.moveTo(&after))
}

// moveTo makes p the point reached, and returns the probability that was
// passed. Levels never go back, so none of a point mass counts twice.
func (s *integral) moveTo(p *Point) (mass float64) {
	if mass = s.reached.massTo(p); mass > 0 {
		s.reached = *p
		return mass
	}
	s.reached.T, s.reached.Y, s.reached.Density = p.T, p.Y, p.Density
	return 0
}

// addPoint puts all the probability up to p at the value y.
func (s *integral) addPoint(y float64, p *Point) {
	if s.coarse {
		y = s.masses.round(y)
	}
	s.add(y, s.moveTo(p))
}

func (s *integral) add(y, mass float64) {
	if y >= s.lo && y <= s.hi {
		s.first += mass * (y - s.origin)
		s.second += mass * (y - s.origin) * (y - s.origin)
	}
}

// advance gathers the interval up to a point, halving it where it is rough.
func (s *integral) advance(to *Point, halvings int) {
	from := &s.reached
	mass, width := from.massTo(to), to.T-from.T
	switch {
	case !(mass > 0 && width > 0) || to.Y < s.lo || from.Y > s.hi:
		s.addPoint(to.Y, to)
		return
	case s.coarse && to.Y-from.Y < summedSteps*s.masses.Step:
		s.sumLattice(to)
		return
	}
	// How far the trapezoid rule misses the mass tells how rough the density is.
	misfit := math.Abs(mass - width*(from.Density+to.Density)/2)
	if misfit > mass || mass > s.heaviest {
		misfit = mass
	}
	if halvings < maxHalvings && misfit*(to.Y-from.Y)*(math.Abs(to.Y-s.origin)+math.Abs(from.Y-s.origin)) > s.tolerance {
		middle := s.curve.At(from.T + width/2)
		s.advance(&middle, halvings+1)
		s.advance(to, halvings+1)
		return
	}
	// These are the mean and deviation of the cubic on [0, 1] with the slopes a
	// and b at its ends. Slopes up to 3 keep it rising.
	scale := width / mass
	a, b := from.Density*scale, to.Density*scale
	if a > 3 || b > 3 {
		a, b = min(a, 3), min(b, 3)
	}
	mean := 0.5 + (b-a)*(1.0/12)
	sd := math.Sqrt(0.3 - a*(1.0/15) + b*0.1 - mean*mean)
	s.places, s.shares = append(s.places, from.T+(mean-sd)*width, from.T+(mean+sd)*width), append(s.shares, mass/2, mass/2)
	s.reached = *to
}

// sumLattice gathers the lattice points up to a point, one at a time.
func (s *integral) sumLattice(to *Point) {
	first, step := s.masses.round(s.reached.Y), s.masses.Step
	for k := range int(math.Round((s.masses.round(to.Y) - first) / step)) {
		y := first + float64(k)*step
		// Half a step on, the levels are safe from rounding errors in y.
		edge := s.curve.At(s.curve.Place(y + step/2))
		s.addPoint(y, &edge)
	}
	s.addPoint(to.Y, to)
}
