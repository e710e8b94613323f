package density

import (
	"math"
	"slices"

	"github.com/ogive-project/ogive/batch/internal/density/mixture"
)

// missing is the value of a feature that a row lacks.
var missing = float32(math.NaN())

// absence holds what a model says of a row that lacks features.
type absence struct {
	// Variances has, for each feature, the mean squared error that its absence
	// causes in the centre on the working scale. Explained is the variance of the
	// centre over the rows. Only a model of version 1 has these; later ones have
	// the feature profiles instead.
	Variances []float64 `json:"variances"`
	Explained float64   `json:"explained"`
	// Marginal is the distribution of the target when nothing is known.
	Marginal mixture.Mixture `json:"marginal"`
}

func (a *absence) valid(features int) bool {
	invalid := func(v float64) bool { return !(v >= 0 && v < 1e30) }
	return a == nil || (len(a.Variances) == features || len(a.Variances) == 0) &&
		!slices.ContainsFunc(a.Variances, invalid) && !invalid(a.Explained) && a.Marginal.Valid()
}

// widenByVariances allows for the features that x lacks, in a model of version 1.
// It adds the variance that they would have explained. As that nears all that
// the features explain, the marginal distribution takes over.
func (d *distribution) widenByVariances(x []float32) {
	a := d.model.Absence
	var variance float64
	known := false
	for j, v := range x {
		if v == v {
			known = true
		} else {
			variance += a.Variances[j]
		}
	}
	if variance == 0 {
		return
	}
	lost := 1.0
	if known && variance < a.Explained {
		lost = variance / a.Explained
	}
	d.findPivot()
	only := &d.terms[0]
	only.center, only.spread = d.pivot, d.unit
	only.widen(math.Sqrt(min(variance, a.Explained)))
	d.addMarginal(lost*lost, lost)
}
