// Package disttest holds the checks that every distribution must pass,
// whatever model made it.
package disttest

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ogive-project/ogive/batch/dist"
)

// Check runs every check on d.
func Check(t testing.TB, d dist.Distribution) {
	t.Helper()
	checkQuantiles(t, d)
	checkTotal(t, d)
	checkSamples(t, d)
}

// checkQuantiles checks that quantiles rise and invert the cdf, and that the
// cdf and the survival function are complements.
func checkQuantiles(t testing.TB, d dist.Distribution) {
	t.Helper()
	const tolerance = 1e-6 // what a root finder may leave
	last, levels := math.Inf(-1), []float64{1e-4, 0.001, 0.01, 0.05, 0.1, 0.25, 0.4, 0.5, 0.6, 0.75, 0.9, 0.95, 0.99, 0.999, 0.9999}
	together := slices.Clone(levels)
	dist.ToQuantiles(together, d)
	for k, p := range levels {
		q := d.Quantile(p)
		if q != together[k] {
			t.Errorf("Quantile(%v) = %v, but %v when asked with others", p, q, together[k])
		}
		if !(q >= last) || math.IsInf(q, 0) {
			t.Errorf("Quantile(%v) = %v, after %v", p, q, last)
		}
		last = q
		if cdf, mass := d.CDF(q), d.Mass(q); !(cdf >= p-tolerance && cdf-mass <= p+tolerance) {
			t.Errorf("Quantile(%v) = %v, where the cdf is %v and the mass %v", p, q, cdf, mass)
		}
		if sum := d.CDF(q) + d.Survival(q); !(math.Abs(sum-1) <= tolerance) {
			t.Errorf("CDF + Survival = %v at %v", sum, q)
		}
	}
}

// checkTotal integrates the density between close quantiles, adds the point
// masses, and compares the running total with the cdf.
func checkTotal(t testing.TB, d dist.Distribution) {
	t.Helper()
	const (
		pieces    = 400
		tail      = 1e-4
		tolerance = 3e-3 // the two tails, and the error of the rule at a kink
	)
	edges := make([]float64, pieces+1)
	for k := range edges {
		// Cosine spacing keeps the pieces short in the tails.
		edges[k] = d.Quantile(tail + (1-2*tail)*(1-math.Cos(math.Pi*float64(k)/pieces))/2)
	}
	total := d.Mass(edges[0])
	for k := range pieces {
		total += probability(t, d, edges[k], edges[k+1])
		if cdf := d.CDF(edges[k+1]); !(math.Abs(total-cdf) <= tolerance) {
			t.Errorf("up to %v the density and masses total %v, but the cdf is %v", edges[k+1], total, cdf)
			return
		}
	}
	if math.Abs(total-1) > tolerance {
		t.Errorf("the density and masses total %v", total)
	}
}

// probability finds P(lo < Y ≤ hi) from LogProb and Mass alone.
func probability(t testing.TB, d dist.Distribution, lo, hi float64) (sum float64) {
	t.Helper()
	const points = 64
	masses := d.Masses()
	onLattice := func(y float64) bool {
		k := (y - masses.Origin) / masses.Step
		return math.Abs(k-math.Round(k)) < 1e-6
	}
	for _, atom := range masses.Atoms {
		if atom > lo && atom <= hi && !onLattice(atom) {
			sum += d.Mass(atom)
		}
	}
	if step := masses.Step; step > 0 {
		const mostPoints = 1e5
		if hi-lo > mostPoints*step {
			t.Fatalf("close quantiles are at %v and %v, on a lattice of step %v", lo, hi, step)
		}
		for k := math.Floor((lo-masses.Origin)/step+1e-6) + 1; k <= (hi-masses.Origin)/step+1e-6; k++ {
			sum += d.Mass(masses.Origin + k*step)
		}
	}
	for i := 0; i < points && hi > lo; i++ {
		y := lo + (hi-lo)*(float64(i)+0.5)/points
		if d.Mass(y) > 0 {
			continue
		}
		density := math.Exp(d.LogProb(y))
		if math.IsNaN(density) {
			t.Errorf("the density at %v is not a number", y)
		}
		sum += density * (hi - lo) / points
	}
	return sum
}

// checkSamples checks that seeded samples have uniform PITs, and agree with
// the mean.
func checkSamples(t testing.TB, d dist.Distribution) {
	t.Helper()
	const n = 1000
	rng := rand.New(rand.NewPCG(1, 2))
	draws, pits := make([]float64, n), make([]float64, n)
	dist.Sample(draws, d, rng)
	average := 0.0
	for i, y := range draws {
		pits[i] = dist.PIT(d, y, rng.Float64())
		average += y / n
	}
	slices.Sort(pits)
	for i, u := range pits {
		// Kolmogorov's bound at a level of 1e-4.
		if math.Abs(u-(float64(i)+0.5)/n) > 2.23/math.Sqrt(n) {
			t.Errorf("sample %d of %d, in order, has PIT %v", i, n, u)
			break
		}
	}
	mean, sd := dist.Moments(d)
	if !(math.Abs(average-mean) <= 5*sd/math.Sqrt(n)+1e-9*math.Abs(mean)) || math.IsInf(sd, 0) {
		t.Errorf("samples average %v, but the mean is %v and the sd %v", average, mean, sd)
	}
}
