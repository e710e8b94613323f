// Package dist is the vocabulary of one-target answers: what every
// conditional distribution can say, and the scores, grids and samples that
// follow from it.
package dist

// Distribution is the law of one target at one x. It may have a density,
// point masses, or both. Its methods are not safe for concurrent use.
type Distribution interface {
	// LogProb is the log density at y. At a point mass it is the log of the
	// mass, per step if the mass lies on a lattice.
	LogProb(y float64) float64
	// Mass is P(Y = y).
	Mass(y float64) float64
	// CDF is P(Y ≤ y).
	CDF(y float64) float64
	// Survival is P(Y > y), computed directly so that it keeps its relative
	// accuracy in the far tail.
	Survival(y float64) float64
	// Quantile is the least y with CDF(y) ≥ p, for p in (0, 1).
	Quantile(p float64) float64
	// Masses says where the point masses lie.
	Masses() Masses
}

// Masses locates a distribution's point masses. The zero value means none.
type Masses struct {
	// Step, when positive, puts a mass at Origin + k·Step for whole k. Mass
	// accepts such a point up to rounding error.
	Origin, Step float64
	// Atoms are the other points with mass, rising. The slice is read-only.
	Atoms []float64
}

// Movable is a Distribution that can be moved and stretched on the model's
// own working scale, where bounds, lattices and point masses stay in place.
type Movable interface {
	Distribution
	// Residual is y's distance from the unmoved distribution's centre on the
	// working scale, in units of its spread there.
	Residual(y float64) float64
	// Move changes the distribution, in place, to the one whose residuals are
	// shift + scale·r, where r is a residual of the unmoved one. Moves do not
	// add up: Move(0, 1) restores the original.
	Move(shift, scale float64)
}
