package copula

import "github.com/ogive-project/ogive/copula/family"

// Report says what a fit chose and why. Scores are sums over the rows, in nats
// and in the targets' units; with given margins they are the copula's alone.
type Report struct {
	// Calibration is Constant or Index.
	Calibration Calibration
	// Reason says in a sentence why that calibration is served.
	Reason string
	// Beta is the index's direction, one entry a covariate in the units of
	// Data.X, with norm 1 and its largest entry positive. BetaLo and BetaHi
	// bound the entries' 95% intervals. All are nil for a constant copula.
	Beta, BetaLo, BetaHi []float64
	// Curve is τ along Beta·x over the range of the rows. It has one point for
	// a constant copula.
	Curve       []CurvePoint
	CVML, CCVML float64
	// ESS is the least effective sample size, and RHat the greatest split R̂,
	// of τ(x) over a spread of the rows.
	ESS, RHat float64
	// Chains and Draws (of all chains together) measure the sampling effort. They,
	// ESS and RHat are 0 in a vine, whose draws come from the Laplace approximation.
	Chains, Draws int
	// Simplifying is nil if the test was skipped or there was nothing to test.
	Simplifying *Simplifying
	// Candidates lists the models that were compared, the served one first.
	Candidates []Candidate
	Warnings   []string
}

// CurvePoint is τ's posterior mean and 95% interval at one value of the index.
type CurvePoint struct {
	Index, Tau, Lo, Hi float64
}

// Simplifying is the outcome of the permutation test of the simplifying
// assumption, which is that the copula does not depend on the covariates.
type Simplifying struct {
	// EvidenceCVML and EvidenceCCVML are two-sided p-values.
	EvidenceCVML, EvidenceCCVML float64
	// Rejected says that EvidenceCVML is below 0.05.
	Rejected bool
}

// Candidate is one model that a fit considered.
type Candidate struct {
	Family   family.Kind
	Rotation int
	// Nu is the degrees of freedom of a Student t copula, and otherwise 0.
	Nu          float64
	Calibration Calibration
	// Columns lists the covariates in the index.
	Columns     []int
	CVML, CCVML float64
	// Penalty is taken from CVML before models are ranked.
	Penalty float64
	// Sampled says that the scores come from Markov chains. Otherwise they
	// come from the Laplace approximation, which put the model out of contention.
	Sampled bool
}
