package dist

import (
	"math/rand/v2"
)

// PIT is the probability integral transform of y, randomised within y's mass
// by v in [0, 1). It is uniform when d is y's true law and v is uniform.
func PIT(d Distribution, y, v float64) float64 {
	return max(0, d.CDF(y)-(1-v)*d.Mass(y))
}

// Pinball is the quantile loss of q, the quantile at level p, for outcome y.
// Twice its mean over uniform p is the continuous ranked probability score.
func Pinball(p, q, y float64) float64 {
	if y < q {
		return (1 - p) * (q - y)
	}
	return p * (y - q)
}

// Uniform draws from the open interval (0, 1).
func Uniform(rng *rand.Rand) float64 { return (float64(rng.Uint64()>>12) + 0.5) / (1 << 52) }

// Sample fills dst with independent draws from d.
func Sample(dst []float64, d Distribution, rng *rand.Rand) {
	for i := range dst {
		dst[i] = Uniform(rng)
	}
	ToQuantiles(dst, d)
}

// Quantiler is an optional face of a [Distribution] that finds several quantiles more
// quickly than one at a time.
type Quantiler interface {
	// Quantiles replaces each level by what Quantile gives for it.
	Quantiles(levels []float64)
}

// ToQuantiles replaces each level by d's quantile there.
func ToQuantiles(levels []float64, d Distribution) {
	if q, ok := d.(Quantiler); ok {
		q.Quantiles(levels)
		return
	}
	for k, p := range levels {
		levels[k] = d.Quantile(p)
	}
}

// Quantiles fills dst with d's quantiles at the given levels, in any order.
// They never cross, even where two levels are closer than a solver's error.
func Quantiles(dst []float64, d Distribution, levels []float64) {
	ToQuantiles(dst[:copy(dst, levels)], d)
	rising := true
	for k, p := range levels {
		if rising = rising && (k == 0 || p >= levels[k-1]); rising {
			dst[k] = max(dst[k], dst[max(k-1, 0)])
			continue
		}
		for j, other := range levels[:k] {
			if other <= p {
				dst[k] = max(dst[k], dst[j])
			}
			if other >= p {
				dst[k] = min(dst[k], dst[j])
			}
		}
	}
}
