package pair

import (
	"math"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/copula/family"
)

// conditional is the law of one target, given that the other lies in a cell.
// It reweights the target's margin, so point masses stay where they are.
type conditional struct {
	copula *mixture
	given  int
	cell   family.Interval
	margin dist.Distribution
	// center and spread roughly locate the law, in normal scores of the margin.
	center, spread float64
}

func newConditional(m *mixture, given int, cell family.Interval, margin dist.Distribution) *conditional {
	// The rough quartiles come from three points across the cell.
	u := []family.Prob{cell.At(family.At(0.25)), middle(cell), cell.At(family.At(0.75))}
	v := []family.Prob{family.At(0.25), family.At(0.5), family.At(0.75)}
	tau := m.average(&m.tau)
	if tau < 0 {
		u[0], u[2] = u[2], u[0]
	}
	m.views[given].InvH1(v, []float64{tau}, u, v)
	const normalQuartiles = 1.349
	return &conditional{m, given, cell, margin, v[1].Score(), max(math.Abs(v[2].Score()-v[0].Score())/normalQuartiles, 1e-5)}
}

func (c *conditional) chance(v family.Interval) float64 { return c.copula.chance(c.given, c.cell, v) }

func (c *conditional) below(v family.Prob) float64 {
	return c.chance(family.Interval{Lo: family.At(0), Hi: v})
}

func (c *conditional) above(v family.Prob) float64 {
	return c.chance(family.Interval{Lo: v, Hi: family.At(1)})
}

// logRatio is the log of this law's density over the margin's, in a cell.
func (c *conditional) logRatio(v family.Interval) float64 {
	return c.copula.logDensity(c.given, c.cell, v)
}

// scoreDensity is the density of the margin's normal score at z.
func (c *conditional) scoreDensity(z float64, v family.Prob) float64 {
	return math.Exp(c.logRatio(point(v))-z*z/2) / (math.Sqrt2 * math.SqrtPi)
}

func (c *conditional) Masses() dist.Masses        { return c.margin.Masses() }
func (c *conditional) CDF(y float64) float64      { return c.below(cellOf(c.margin, y).Hi) }
func (c *conditional) Survival(y float64) float64 { return c.above(cellOf(c.margin, y).Hi) }

func (c *conditional) LogProb(y float64) float64 {
	return c.margin.LogProb(y) + c.logRatio(cellOf(c.margin, y))
}

func (c *conditional) Mass(y float64) float64 {
	mass := c.margin.Mass(y)
	if mass == 0 {
		return 0
	}
	return min(mass*math.Exp(c.logRatio(cellOf(c.margin, y))), 1)
}

// scoreLimit bounds the normal scores that a float64 probability can tell apart.
const scoreLimit = 36

// Quantile finds the margin's level by Newton's method, kept inside a bracket.
// Both levels are taken as normal scores, which are nearly linear in each other.
func (c *conditional) Quantile(p float64) float64 {
	target := family.At(p).Score()
	lo, hi := -float64(scoreLimit), float64(scoreLimit)
	z := min(max(c.center+c.spread*target, lo), hi)
	for range 100 {
		v := family.FromScore(z)
		var reached float64
		if p < 0.5 {
			reached = family.At(c.below(v)).Score()
		} else {
			reached = -family.At(c.above(v)).Score()
		}
		if reached < target {
			lo = z
		} else {
			hi = z
		}
		step := (target - reached) * math.Exp(-reached*reached/2) / (math.Sqrt2 * math.SqrtPi * c.scoreDensity(z, v))
		if math.Abs(target-reached) < 1e-6 && math.Abs(step) < c.spread {
			z += step // which squares the error
			break
		}
		if z += step; !(z > lo && z < hi) || math.Abs(reached) > 30 {
			z = (lo + hi) / 2
		}
	}
	return quantileOf(c.margin, family.FromScore(z))
}
