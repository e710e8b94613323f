package joint

import (
	"math"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/copula/family"
)

// conditional is the law of one target, given that the other lies in a cell.
// It reweights the target's margin, so point masses stay where they are.
type conditional struct {
	// copula has the given target first, and cell is that target's.
	copula mixture
	cell   family.Interval
	margin dist.Distribution
	// center and spread roughly locate the law, in normal scores of the margin.
	center, spread float64
	// quick stands in for the copula along the curve, once that is asked for.
	quick *nodes
}

func newConditional(m *mixture, cell family.Interval, margin dist.Distribution) *conditional {
	// The rough quartiles come from three points across the cell.
	u := []family.Prob{cell.At(family.At(0.25)), middle(cell), cell.At(family.At(0.75))}
	v := []family.Prob{family.At(0.25), family.At(0.5), family.At(0.75)}
	tau := m.average(&m.tau)
	if tau < 0 {
		u[0], u[2] = u[2], u[0]
	}
	m.views[0].InvH1(v, []float64{tau}, u, v)
	const normalQuartiles = 1.349 // their distance, in standard deviations
	return &conditional{copula: *m, cell: cell, margin: margin, center: v[1].Score(), spread: max(math.Abs(v[2].Score()-v[0].Score())/normalQuartiles, 1e-5)}
}

func (c *conditional) chance(v family.Interval) float64 { return c.copula.chance(0, c.cell, v) }

func (c *conditional) below(v family.Prob) float64 {
	return c.chance(family.Interval{Lo: family.At(0), Hi: v})
}

func (c *conditional) above(v family.Prob) float64 {
	return c.chance(family.Interval{Lo: v, Hi: family.At(1)})
}

// level returns the probability below a level of the margin, with its complement.
func (c *conditional) level(v family.Prob) family.Prob {
	p := family.At(c.below(v))
	if p.P > 0.5 {
		p.Q = c.above(v)
	}
	return p
}

// logRatio is the log of this law's density over the margin's, in a cell.
func (c *conditional) logRatio(v family.Interval) float64 {
	return c.copula.logDensity(0, c.cell, v)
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

// A conditional follows the curve of its margin, at other levels.
var _ dist.Curve = (*conditional)(nil)

// Knots implements [dist.Curve]. They step out from the centre, in normal scores of
// the margin, by a share of the spread that grows into the tails. The margin's own
// knots give its point masses.
func (c *conditional) Knots(dst []dist.Point, tail float64) []dist.Point {
	const (
		firstStep = 0.6  // spreads, which puts under a quarter of a normal between two knots
		growth    = 1.15 // of each step, so that 60 of them span any spread
	)
	curve, first := dist.CurveOf(c.margin), len(dst)
	for _, direction := range [2]float64{-1, 1} {
		step := direction * firstStep * c.spread
		for z := c.center + step/2; ; z, step = z+step, step*growth {
			level := family.FromScore(z)
			dst = append(dst, dist.Point{T: curve.Place(quantileOf(c.margin, level))})
			if level, _ = c.conditioned().at(level); !(direction*z < scoreLimit) || direction < 0 && level.P <= tail || direction > 0 && level.Q <= tail {
				break
			}
		}
	}
	dist.SortPoints(dst[first:])
	curve.Trace(dst[first:])
	if len(c.margin.Masses().Atoms) > 0 {
		own := len(dst)
		knots := curve.Knots(dst, tail)
		dst = knots[:own]
		for i := own + 1; i < len(knots); i++ {
			if before, after := knots[i-1], knots[i]; before.T == after.T {
				dst, i = append(dst, before, after), i+1
			}
		}
		dist.SortPoints(dst[first:])
	}
	c.condition(dst[first:])
	return dst
}

// Trace implements [dist.Curve].
func (c *conditional) Trace(points []dist.Point) {
	dist.CurveOf(c.margin).Trace(points)
	c.condition(points)
}

// conditioned returns what stands in for the copula along the curve.
func (c *conditional) conditioned() *nodes {
	if c.quick == nil {
		c.quick = c.copula.spreadOver(c.cell)
	}
	return c.quick
}

// condition changes points of the margin to the conditional's.
func (c *conditional) condition(points []dist.Point) {
	for i := range points {
		p := &points[i]
		level, density := c.conditioned().at(family.Prob{P: p.Below, Q: p.Above})
		p.Below, p.Above, p.Density = level.P, level.Q, p.Density*density
	}
}

// Values implements [dist.Curve].
func (c *conditional) Values(places []float64) { dist.CurveOf(c.margin).Values(places) }

// Place implements [dist.Curve].
func (c *conditional) Place(y float64) float64 { return dist.CurveOf(c.margin).Place(y) }
