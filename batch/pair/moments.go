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

// Moments sums over a short lattice, and otherwise integrates.
func (c *conditional) Moments() (mean, sd float64) {
	m := moments{origin: quantileOf(c.margin, family.FromScore(c.center))}
	if !c.sumLattice(&m) {
		c.integrate(&m)
	}
	return m.result()
}

// sumLattice adds the masses on a lattice, and reports whether they are few
// and hold all the probability. If not, it leaves m alone.
func (c *conditional) sumLattice(m *moments) bool {
	const maxPoints, tail = 32, 1e-6
	step := c.margin.Masses().Step
	if step == 0 {
		return false
	}
	lo, hi := c.margin.Quantile(tail), c.margin.Quantile(1-tail)
	if hi-lo > maxPoints*step {
		return false
	}
	sum := *m
	for k := range int(math.Round((hi-lo)/step)) + 1 {
		y := lo + float64(k)*step
		sum.add(y, c.Mass(y))
	}
	if sum.weight < 1-1e-3 {
		return false
	}
	*m = sum
	return true
}

// integrate applies the trapezoid rule in w, where the margin's normal score is
// center + spread·sinh(w): the nodes are close near the peak and still reach
// the tails. The step is halved until the weights total 1 and the moments hold
// still, which for a smooth margin is at once.
func (c *conditional) integrate(m *moments) {
	const (
		firstStep, lastStep = 0.5, 1.0 / 128
		tolerance           = 1e-3
		negligible          = 1e-9
		reach               = 7 // standard deviations
	)
	from := math.Asinh((max(min(c.center, 0)-reach, -scoreLimit) - c.center) / c.spread)
	to := math.Asinh((min(max(c.center, 0)+reach, scoreLimit) - c.center) / c.spread)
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
		if math.Abs(m.weight*step-1) < tolerance && math.Abs(mean-lastMean) <= tolerance*sd && math.Abs(sd-lastSD) <= 10*tolerance*sd {
			return
		}
	}
}
