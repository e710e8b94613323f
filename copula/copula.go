// Package copula fits a Bayesian conditional copula to two targets:
//
//	h(y₁, y₂ | x) = f(y₁ | x) · g(y₂ | x) · c(F(y₁ | x), G(y₂ | x); τ(x))
//
// Kendall's τ(x) is a function of one index βᵀx, with a sparse Gaussian
// process prior. The margins are either Gaussian, with sparse Gaussian process
// means that are sampled together with the copula, or given by the caller.
// The family, the covariates, and whether τ varies at all are chosen by
// cross-validated marginal likelihood (CVML).
//
// [FitVine] joins three targets or more by a regular vine of such copulas.
//
// The method is that of Radu Craiu and Evgeny Levi, "Bayesian Inference for
// Conditional Copulas using Gaussian Process Single Index Models" (ISNPS, 2018).
package copula

import (
	"errors"

	"github.com/ogive-project/ogive/copula/family"
	"github.com/ogive-project/ogive/copula/internal/gp"
)

// Limits on what [Fit] takes.
const (
	// MinRows is the least number of rows with a positive weight.
	MinRows = 10
	// MaxColumns is the greatest number of covariates.
	MaxColumns = 256
	// MaxRows is the most rows that a fit uses. Of more, it takes this many,
	// evenly spaced, and says so in its warnings.
	MaxRows = 100_000
)

// Errors that [Fit] wraps.
var (
	ErrInvalid           = errors.New("invalid input to the copula")
	ErrTooFewRows        = errors.New("too few rows for a copula")
	ErrConstantTarget    = errors.New("a target is constant")
	ErrPerfectDependence = errors.New("perfect dependence between the targets")
)

// Data holds the rows of a fit, which never changes them. All values are finite.
type Data struct {
	// Names has one entry a covariate, and may be empty. A refit matches
	// covariates by name.
	Names []string
	// X holds the covariates row by row, in any units. A category enters as
	// indicator columns.
	X []float64
	// Y holds the targets, or their normal scores if Scores is set.
	Y [2][]float64
	// Scores says that Y is Φ⁻¹(u) for margins that the caller has fitted.
	// The posterior then has no margins, and leaves out their uncertainty.
	Scores bool
	// Weights are relative: only their ratios matter. Nil means equal weights.
	Weights []float64
	// Timed says that the rows are in order of time, so that neighbours may
	// be alike for reasons that the covariates do not hold.
	Timed bool

	// scaler, if set, standardises the first covariates. A vine's edges share it.
	scaler gp.Scaler
	// correlations is how many of the last covariates are an edge's running correlations.
	correlations int
}

// Calibration says how τ depends on the covariates.
type Calibration string

// The calibrations. Auto serves Constant unless the data support Index.
const (
	Auto     Calibration = ""
	Constant Calibration = "constant"
	Index    Calibration = "index"
)

// Options steers a fit. The zero value makes every choice from the data.
type Options struct {
	// Families lists the families to choose from. Nil means all.
	Families    []family.Kind
	Calibration Calibration
	// SkipTest leaves out the permutation test of the simplifying assumption.
	SkipTest bool
	// Chains is the number of Markov chains: 2 by default, and at least that.
	Chains int
	// ESS is the effective sample size of τ(x) at which sampling stops. By default it
	// is 200, or 100 in a refit to over 3,000 rows that keeps the previous choices.
	ESS  int
	Seed uint64
	// Previous is the posterior to start from. Its covariates may differ.
	Previous *Posterior
	// Margins is what [FitMargins] returned for the same covariates and much
	// the same targets, if it was called. It saves choosing the kernels again.
	Margins *MarginFit
	// Workers bounds the goroutines; 0 means GOMAXPROCS. It never changes the result.
	Workers int
	// Progress, if set, is told the rising fraction of the work that is done.
	Progress func(fraction float64)
}
