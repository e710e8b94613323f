package pair

import (
	"math"
	"math/rand/v2"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/copula/family"
	"github.com/ogive-project/ogive/schemas"
)

// Joint is the distribution of both targets at one x. It belongs to its
// [Evaluator], and is not safe for concurrent use.
type Joint struct {
	raw          [2]dist.Movable
	margins      [2]dist.Distribution
	copula       mixture
	mean, lo, hi float64 // of τ
}

// Margin returns the model's own distribution of target k.
func (j *Joint) Margin(k int) dist.Movable { return j.raw[k] }

// SetMargin makes every joint answer at this x use d as target k's distribution.
func (j *Joint) SetMargin(k int, d dist.Distribution) { j.margins[k] = d }

// Tau returns the posterior mean of Kendall's τ, and its 95% credible interval.
func (j *Joint) Tau() (mean, lo, hi float64) { return j.mean, j.lo, j.hi }

// Tails returns the posterior mean of the tail dependence in each corner.
func (j *Joint) Tails() schemas.TailDependence {
	t := j.copula.tails()
	return schemas.TailDependence{Lower: t[0][0], Upper: t[1][1], LowerUpper: t[0][1], UpperLower: t[1][0]}
}

// LogProb is the joint log density, in the sense of each margin's LogProb.
func (j *Joint) LogProb(y1, y2 float64) float64 {
	return j.margins[0].LogProb(y1) + j.margins[1].LogProb(y2) + j.LogCopula(y1, y2)
}

// LogCopula is what LogProb gains over taking the targets as independent.
func (j *Joint) LogCopula(y1, y2 float64) float64 {
	return j.copula.logDensity(0, cellOf(j.margins[0], y1), cellOf(j.margins[1], y2))
}

// Rectangle returns the probability that lo[k] < Y[k] ≤ hi[k] for both targets,
// and what it would be if they were independent. Bounds may be infinite.
func (j *Joint) Rectangle(lo, hi [2]float64) (p, independent float64) {
	var sides [2]family.Interval
	for k, d := range j.margins {
		sides[k] = family.Interval{Lo: cellOf(d, lo[k]).Hi, Hi: cellOf(d, hi[k]).Hi}
	}
	return min(j.copula.rectangle(0, sides[0], sides[1]), 1), max(sides[0].Length(), 0) * max(sides[1].Length(), 0)
}

// Given returns the distribution of the other target, given that this one is
// equal to ("="), below ("<") or above (">") a value. A condition that cannot
// hold is taken as the nearest that can. The result is valid as long as j is.
func (j *Joint) Given(target int, op string, value float64) dist.Distribution {
	cell := cellOf(j.margins[target], value)
	beyond := cell
	switch op {
	case "<":
		beyond = family.Interval{Lo: family.At(0), Hi: cell.Lo}
	case ">":
		beyond = family.Interval{Lo: cell.Hi, Hi: family.At(1)}
	}
	if beyond.Length() > 0 {
		cell = beyond
	}
	return newConditional(&j.copula, target, cell, j.margins[1-target])
}

// Sample draws both targets.
func (j *Joint) Sample(rng *rand.Rand) [2]float64 {
	u, v := j.copula.views[0].Sample(rng, j.copula.pick(rng.Float64()))
	return [2]float64{quantileOf(j.margins[0], u), quantileOf(j.margins[1], v)}
}

// Correlate turns columns of independent normal values into dependent ones.
func (j *Joint) Correlate(z [][]float64) {
	for i := range z[0] {
		v := []family.Prob{family.FromScore(z[1][i])}
		j.copula.views[0].InvH1(v, []float64{j.mean}, []family.Prob{family.FromScore(z[0][i])}, v)
		z[1][i] = v[0].Score()
	}
}

// cellOf returns the interval from P(Y < y) to P(Y ≤ y).
func cellOf(d dist.Distribution, y float64) family.Interval {
	if math.IsInf(y, 0) {
		return point(family.FromScore(y))
	}
	hi, mass := family.At(d.CDF(y)), d.Mass(y)
	if hi.P > 0.5 {
		hi.Q = d.Survival(y)
	}
	return family.Interval{Lo: family.Prob{P: max(hi.P-mass, 0), Q: min(hi.Q+mass, 1)}, Hi: hi}
}

// quantileOf is d.Quantile, continued through d.Survival to levels that are too
// near 1 for a float64.
func quantileOf(d dist.Distribution, p family.Prob) float64 {
	const nearest = 1e-12
	if !(p.Q < nearest) {
		return d.Quantile(min(max(p.P, 1e-300), 1-nearest))
	}
	lo := d.Quantile(1 - nearest)
	hi, step := lo, max(lo-d.Quantile(0.5), 1e-9*math.Abs(lo), 1e-300)
	for ; d.Survival(hi) > p.Q && !math.IsInf(hi+step, 0); step *= 2 {
		lo, hi = hi, hi+step
	}
	for range 52 {
		if mid := lo/2 + hi/2; d.Survival(mid) > p.Q {
			lo = mid
		} else {
			hi = mid
		}
	}
	return hi
}
