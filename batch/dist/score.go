package dist

import (
	"math"
	"math/bits"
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

// scoreLevels is the number of midpoint levels that integrate a score over p.
// It is the rule by which quantile regressions are usually scored, and is
// within 0.1% of a normal's mean CRPS.
const scoreLevels = 100

// Losses returns the continuous ranked probability score, in y's units, and the
// CDE loss ∫f² − 2f(y). They share their quantiles: ∫f² is the mean of f over them.
func Losses(d Distribution, y float64) (crps, cde float64) { return losses(d, y, 0, 1) }

// SampledLosses estimates [Losses] from every tenth of its levels. The row's
// number picks the first, so that the mean over many rows has no bias.
func SampledLosses(d Distribution, y float64, row int64) (crps, cde float64) {
	const stride = 10
	// Multiples of the golden ratio spread evenly over any cycle in the rows.
	first, _ := bits.Mul64(uint64(row)*0x9e3779b97f4a7c15, stride)
	return losses(d, y, int(first), stride)
}

func losses(d Distribution, y float64, first, stride int) (crps, cde float64) {
	var pinball, square, density float64
	last := math.NaN()
	for k := first; k < scoreLevels; k += stride {
		p := (float64(k) + 0.5) / scoreLevels
		q := d.Quantile(p)
		if q != last {
			last, density = q, math.Exp(d.LogProb(q))
		}
		pinball += Pinball(p, q, y)
		square += density
	}
	levels := float64(scoreLevels / stride)
	return 2 * pinball / levels, square/levels - 2*math.Exp(d.LogProb(y))
}

// Uniform draws from the open interval (0, 1).
func Uniform(rng *rand.Rand) float64 { return (float64(rng.Uint64()>>12) + 0.5) / (1 << 52) }

// Sample fills dst with independent draws from d.
func Sample(dst []float64, d Distribution, rng *rand.Rand) {
	for i := range dst {
		dst[i] = d.Quantile(Uniform(rng))
	}
}

// Quantiles fills dst with d's quantiles at the given levels, in any order.
// They never cross, even where two levels are closer than a solver's error.
func Quantiles(dst []float64, d Distribution, levels []float64) {
	rising := true
	for k, p := range levels {
		dst[k] = d.Quantile(p)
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
