package dist

import "math"

const (
	// momentTail is the probability at either end that is taken to lie at the
	// quantile before it. No fit has the rows to know such tails, and under a
	// logarithm they would swamp the variance.
	momentTail = 1e-5
	// shortfallTail is the same, as a share of the tail that a shortfall
	// averages. It costs 0.2% under Student's t with 4 degrees of freedom.
	shortfallTail = 1e-3
	// momentTolerance bounds the estimated error of one interval, as a share of the variance.
	// The estimate is cautious. Against sums over 3,000 quantiles, of fits to the larger sets
	// of docs/density.md, this keeps 98% of the rows within 1% of the deviation.
	momentTolerance = 0.02
	// shortfallTolerance does the same, and keeps the tests' laws within 0.5%.
	shortfallTolerance = 0.002
)

// Moments returns the mean and the standard deviation. They are integrated
// numerically, to within about 1% of the standard deviation.
func Moments(d Distribution) (mean, sd float64) {
	s := newIntegral(d, momentTail, heaviestInterval)
	defer integrals.Put(s)
	if s.coarse {
		s.addLatticeEdges(s.mean)
		s.sum()
	}
	for refinements := 0; refinements < maxRefinements && s.refine(momentTolerance*s.variance); refinements++ {
		s.sum()
	}
	return s.mean, math.Sqrt(s.variance)
}

// Shortfall returns the mean of d beyond its quantile at a level, on the nearer
// tail: the mean of the lowest 2.5% for 0.025, and of the highest 2.5% for
// 0.975. A point mass at the quantile counts only as far as it lies in that
// share, as in the definition of expected shortfall by Acerbi and Tasche.
// The millionth that a fitted model leaves beyond an inferred bound counts as lying at it.
func Shortfall(d Distribution, level float64) float64 {
	share, q := min(level, 1-level), d.Quantile(level)
	s := newIntegral(d, min(momentTail, shortfallTail*share), heaviestInterval*share)
	defer integrals.Put(s)
	if s.coarse {
		s.addLatticeEdges(q)
	} else {
		s.add(s.curve.Place(q))
		s.merge()
	}
	// The mean of Y held on one side of q is q plus the share times what is sought.
	if s.origin = q; level <= 0.5 {
		s.hi = q
	} else {
		s.lo = q
	}
	tolerance := shortfallTolerance * s.variance * share
	s.sum()
	for refinements := 0; refinements < maxRefinements && s.refine(tolerance); refinements++ {
		s.sum()
	}
	return q + s.total.first/share
}
