package pair

import (
	"math"

	"github.com/ogive-project/ogive/copula/family"
)

// moments accumulates weighted powers of y about an origin near its mean.
type moments struct{ origin, weight, first, second float64 }

func (m *moments) add(y, weight float64) {
	d := y - m.origin
	m.weight += weight
	m.first += weight * d
	m.second += weight * d * d
}

func (m *moments) result() (mean, sd float64) {
	if !(m.weight > 0) {
		return m.origin, 0
	}
	shift := m.first / m.weight
	return m.origin + shift, math.Sqrt(max(m.second/m.weight-shift*shift, 0))
}

// The moments are good to about this share of the standard deviation.
const momentTolerance = 1e-3

// Moments sums over a lattice, and otherwise integrates.
func (c *conditional) Moments() (mean, sd float64) {
	m := moments{origin: c.valueAt(c.center)}
	if c.margin.Masses().Step > 0 {
		c.sumLattice(&m)
	} else {
		c.integrate(&m)
	}
	return m.result()
}

// valueAt returns the margin's quantile at a normal score.
func (c *conditional) valueAt(z float64) float64 { return quantileOf(c.margin, family.FromScore(z)) }

// reach returns the margin's normal scores between which all but a negligible
// part of the law lies.
func (c *conditional) reach() (lo, hi float64) {
	const deviations = 7
	return max(min(c.center, 0)-deviations, -scoreLimit), min(max(c.center, 0)+deviations, scoreLimit)
}

// sumLattice halves runs of lattice points until each is a single point, or too
// light and short to matter.
func (c *conditional) sumLattice(m *moments) {
	masses := c.margin.Masses()
	step := masses.Step
	scale := max(step, (c.valueAt(c.center+c.spread)-c.valueAt(c.center-c.spread))/2)
	nodes := c.copula.spreadOver(c.given, c.cell)
	// The run holds the points after from, up to and including to.
	var add func(from, to, before, through float64)
	add = func(from, to, before, through float64) {
		points, mass, center := math.Round((to-from)/step), through-before, (from+to+step)/2
		cut := from + step*math.Floor(points/2)
		if !(cut > from && cut < to) || !(mass*(to-from)*max(scale, math.Abs(center-m.origin)) > momentTolerance*scale*scale) {
			m.add(center, max(mass, 0))
			return
		}
		// Half a step on, the cdf is safe from rounding errors in the point.
		level := nodes.below(cellOf(c.margin, cut+step/2).Hi)
		add(from, cut, before, level)
		add(cut, to, level, through)
	}
	lo, hi := c.reach()
	nearest := func(y float64) float64 { return masses.Origin + step*math.Round((y-masses.Origin)/step) }
	add(nearest(c.valueAt(lo))-step, nearest(c.valueAt(hi)), 0, 1)
}

// integrate applies the trapezoid rule in w, where the margin's normal score is
// center + spread·sinh(w): the nodes are close near the peak and still reach
// the tails. The step is halved until the weights total 1 and the moments hold
// still, which for a smooth margin is at once.
func (c *conditional) integrate(m *moments) {
	const (
		firstStep, lastStep = 0.5, 1.0 / 128
		negligible          = 1e-9
	)
	lo, hi := c.reach()
	from, to := math.Asinh((lo-c.center)/c.spread), math.Asinh((hi-c.center)/c.spread)
	add := func(offset, stride float64) {
		for w := offset + stride*math.Ceil((from-offset)/stride); w <= to; w += stride {
			grow := math.Exp(w)
			z := c.center + c.spread*(grow-1/grow)/2
			v := family.FromScore(z)
			if weight := c.scoreDensity(z, v) * c.spread * (grow + 1/grow) / 2; weight > negligible {
				m.add(quantileOf(c.margin, v), weight)
			}
		}
	}
	add(0, firstStep)
	for step := firstStep / 2; step >= lastStep; step /= 2 {
		lastMean, lastSD := m.result()
		add(step, 2*step)
		mean, sd := m.result()
		if math.Abs(m.weight*step-1) < momentTolerance && max(math.Abs(mean-lastMean), math.Abs(sd-lastSD)/10) <= momentTolerance*sd {
			return
		}
	}
}
