package joint

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/batch/internal/density"
	"github.com/ogive-project/ogive/copula"
	"github.com/ogive-project/ogive/copula/family"
)

const (
	// errorRows is how many rows measure a margin's error, to about a tenth.
	errorRows = 1000
	// mostError bounds the variance of a margin's error, in normal scores. More
	// means that its learners differ from fold to fold, and their average errs less.
	mostError = 0.25
	// choiceWidening is the share by which an interval is lengthened because the
	// posterior takes the family, the features and a smooth curve as given. Without it
	// the worst scenario of docs/copula.md, a step in τ, was covered 88% of the time.
	choiceWidening = 0.15
	// hiddenPower turns the share of a target's variance that ties leave into the
	// share of the information about τ. It is exact for two even binary targets.
	hiddenPower = 1.57
)

// marginError estimates the variance of a series margin's error, in normal scores,
// by the jackknife. A row's held-out score comes from one of K fold models, and its
// fitted score from their average. The variance between the two, times K − 1, is
// that of the average about the truth. The row's pull on its own fitted score only
// scales that, and so leaves their correlation alone.
func marginError(m *density.Model, data density.Data, held *density.HeldOut) float64 {
	rows := spaced(len(data.Y), errorRows)
	fitted, heldOut, x := make([]float64, len(rows)), make([]float64, len(rows)), new(feature.Matrix)
	score := func(below, mass float64) float64 {
		return min(max(family.At(below+mass/2).Score(), -copula.MaxScore), copula.MaxScore)
	}
	m.NewEvaluator().Each(take(x, data.X, rows, nil), func(r int, d dist.Movable) {
		i := rows[r]
		mass := d.Mass(data.Y[i])
		fitted[r], heldOut[r] = score(d.CDF(data.Y[i])-mass, mass), score(held.Below[i], held.Mass[i])
	})
	r := stat.Correlation(fitted, heldOut, nil)
	if math.IsNaN(r) {
		return 0 // the target is constant
	}
	return min(max(float64(m.Describe().Folds-1)*(1-r*r), 0), mostError)
}

// spaced returns at most so many of n rows, evenly spaced.
func spaced(n, most int) []int {
	rows := make([]int, min(n, most))
	for r := range rows {
		rows[r] = r * n / len(rows)
	}
	return rows
}

// tieWidening returns the share by which to lengthen an interval that took draws
// within cells as data, given the share of the information that the cells leave.
// The variance is greater by what they do not tell, and by the noise of the draws.
func tieWidening(observed float64) float64 {
	observed = min(max(observed, 0.001), 1)
	return math.Sqrt(1/observed+1-observed) - 1
}

// widen turns the copula's interval for the τ of two targets into one that allows
// for their ties and for the errors of their margins.
//
// Errors of variances v₁ and v₂ in the normal scores turn their correlation ρ into
// (ρ + c)/√((1 + v₁)(1 + v₂)), where c is the errors' covariance. That is mostly a
// pull toward 0. The copula keeps the weaker τ, since it predicts with the same
// margins. The interval takes in every ρ that could lie behind it, for |c| ≤ √(v₁v₂).
func (r *record) widen(j, k int, tau, lo, hi float64) (float64, float64) {
	widening := r.Widening
	if len(r.Hidden) > 0 {
		widening = (1+widening)*(1+tieWidening(math.Pow((1-r.Hidden[j])*(1-r.Hidden[k]), hiddenPower))) - 1
	}
	lo, hi = max(lo+widening*(lo-tau), -1), min(hi+widening*(hi-tau), 1)
	if len(r.MarginErrors) == 0 {
		return lo, hi
	}
	first, second := r.MarginErrors[j], r.MarginErrors[k]
	behind := func(tau, covariance float64) float64 {
		rho := math.Sqrt((1+first)*(1+second))*math.Sin(math.Pi/2*tau) - covariance
		return math.Asin(min(max(rho, -1), 1)) * 2 / math.Pi
	}
	most := math.Sqrt(first * second)
	return min(lo, behind(lo, most)), max(hi, behind(hi, -most))
}
