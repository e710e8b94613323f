package gp

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/copula/internal/linalg"
)

// Regression is the posterior of a margin, as plain data.
type Regression struct {
	Features Features
	// Mean holds the features' mean coefficients. The variance of the function
	// is the squared norm of Spread times the features.
	Mean   []float64
	Spread linalg.Matrix
	// Noise is the root mean square of the noise's standard deviation.
	Noise float64
}

// Regression summarises draws of the coefficients, one a row, and of the noise.
func (b *Basis) Regression(draws linalg.Matrix, noises []float64) (Regression, error) {
	n := float64(draws.Rows)
	centred, mean := draws.T(), make([]float64, draws.Cols)
	for j := range mean {
		mean[j] = floats.Sum(centred.Row(j)) / n
		floats.AddConst(-mean[j], centred.Row(j))
	}
	variances, axes, ok := centred.Gram().Eigen()
	if !ok {
		return Regression{}, errSingular
	}
	for j, v := range variances {
		floats.Scale(math.Sqrt(max(v, 0)/n), axes.Row(j))
	}
	return Regression{
		Features: b.features, Mean: b.transform.VecT(make([]float64, b.transform.Cols), mean),
		Spread: axes.Mul(b.transform), Noise: floats.Norm(noises, 2) / math.Sqrt(n),
	}, nil
}

// Valid reports whether a decoded regression on so many covariates is safe to use.
func (r *Regression) Valid(columns int) bool {
	return r.Features.valid(columns) && len(r.Mean) == r.Features.width() && r.Spread.Is(r.Spread.Rows, len(r.Mean)) &&
		linalg.Finite(r.Mean...) && linalg.Finite(math.Log(r.Noise))
}

// Predictor evaluates a regression for one goroutine.
type Predictor struct {
	regression       *Regression
	sites            *sites
	features, spread []float64
}

// NewPredictor returns a predictor.
func (r *Regression) NewPredictor() *Predictor {
	return &Predictor{r, r.Features.newSites(), make([]float64, len(r.Mean)), make([]float64, r.Spread.Rows)}
}

// At returns the mean and standard deviation of a new observation at x.
func (p *Predictor) At(x []float64) (mean, sd float64) {
	r := p.regression
	r.Features.at(p.sites, p.features, x)
	r.Spread.Vec(p.spread, p.features)
	return floats.Dot(r.Mean, p.features), math.Sqrt(r.Noise*r.Noise + floats.Dot(p.spread, p.spread))
}
