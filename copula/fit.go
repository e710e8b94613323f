package copula

import (
	"context"
	"errors"
)

// Draws holds the thinned draws of the calibration function.
type Draws struct{}

// MarginFit is the two Gaussian process margins, fitted each by itself.
type MarginFit struct {
	// HeldOut is each row's leave-one-out log density, by target.
	HeldOut [2][]float64
}

// FitMargins fits the margins alone.
func FitMargins(ctx context.Context, data Data, options Options) (*MarginFit, error) {
	return nil, errors.ErrUnsupported
}

// Fit chooses and samples a model.
func Fit(ctx context.Context, data Data, options Options) (*Posterior, error) {
	return nil, errors.ErrUnsupported
}

// Validate checks a decoded posterior.
func (p *Posterior) Validate() error { return errors.ErrUnsupported }

// Evaluator answers for one goroutine.
type Evaluator struct{}

// NewEvaluator returns scratch memory for one goroutine.
func (p *Posterior) NewEvaluator() *Evaluator { return &Evaluator{} }

// Taus returns the draws of τ(x), in no particular order.
func (e *Evaluator) Taus(x []float64) []float64 { return nil }

// Margin returns the predictive mean and standard deviation of target k at x.
func (e *Evaluator) Margin(k int, x []float64) (mean, sd float64) { return 0, 1 }

// Summarize returns the mean and the central 95% interval of draws, which it sorts.
func Summarize(draws []float64) (mean, lo, hi float64) { return 0, 0, 0 }
