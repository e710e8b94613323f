package mcmc

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// Diagnose returns the effective sample size and the split R̂ of one quantity,
// from chains of equal length, at least 4. The autocorrelations are pooled
// over half-chains and summed by Geyer's initial monotone sequence. The
// effective size is capped at the number of draws.
func Diagnose(chains [][]float64) (ess, rhat float64) {
	n := len(chains[0]) / 2
	var halves [][]float64
	var means []float64
	for _, chain := range chains {
		for _, part := range [][]float64{chain[:n], chain[len(chain)-n:]} {
			mean := stat.Mean(part, nil)
			centred := append([]float64(nil), part...)
			floats.AddConst(-mean, centred)
			halves, means = append(halves, centred), append(means, mean)
		}
	}
	draws := float64(n * len(halves))
	autocovariance := func(lag int) float64 {
		sum := 0.0
		for _, half := range halves {
			sum += floats.Dot(half[lag:], half[:n-lag])
		}
		return sum / draws
	}
	within := autocovariance(0) * float64(n) / float64(n-1)
	total := autocovariance(0) + stat.Variance(means, nil)
	if !(within > 1e-12*total) {
		// No chain moved. R̂ is unbounded, but has to survive being stored as JSON.
		return 1, 1e6
	}

	time, bound := -1.0, 2.0
	for lag := 0; lag+1 < n; lag += 2 {
		pair := 2 - (2*within-autocovariance(lag)-autocovariance(lag+1))/total
		if pair <= 0 {
			break
		}
		bound = min(bound, pair)
		time += 2 * bound
	}
	return draws / max(time, 1), math.Sqrt(total / within)
}
