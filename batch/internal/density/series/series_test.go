package series

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/batch/basis"
	"github.com/ogive-project/ogive/batch/internal/density/mixture"
)

const terms = 16

var bases = map[string]basis.Basis{"cosine": basis.Cosine, "fourier": basis.Fourier, "legendre": basis.Legendre, "haar": basis.Haar}

func randomCoefficients(rng *rand.Rand, size float64) []float32 {
	beta := make([]float32, terms-1)
	for j := range beta {
		beta[j] = float32(size * rng.NormFloat64() / float64(1+j))
	}
	return beta
}

// sum evaluates the series with the given coefficients.
func sum(b basis.Basis, beta []float32, u float64) float64 {
	phi := make([]float64, len(beta)+1)
	b(u, phi)
	for j, c := range beta {
		phi[j+1] *= float64(c)
	}
	return floats.Sum(phi)
}

func integrate(f func(u float64) float64) (total float64) {
	const points = 4096
	for i := range points {
		total += f((float64(i)+0.5)/points) / points
	}
	return total
}

func level(u float64) mixture.Point { return mixture.Point{Below: u, Above: 1 - u, Density: 1} }

func TestClosedFormRiskEqualsIntegration(t *testing.T) {
	for name, b := range bases {
		rng, responses := rand.New(rand.NewPCG(1, 2)), NewResponses(b, terms)
		var risk Risk
		var want [terms]float64
		weights := []float64{0.2, 0.3, 0.5}
		for _, weight := range weights {
			beta, u, phi := randomCoefficients(rng, 0.5), rng.Float64(), make([]float32, terms-1)
			responses.Fill(phi, u, u, make([]float64, terms))
			risk.Add(beta, phi, 7*weight)
			for j := range want {
				square := integrate(func(v float64) float64 { return math.Pow(sum(b, beta[:j], v), 2) })
				want[j] += weight * (square - 2*sum(b, beta[:j], u))
			}
		}
		if got := risk.ByCutoff(); !floats.EqualApprox(got, want[:], 1e-5) {
			t.Errorf("%s: the closed form gives %v\nand integration %v", name, got, want)
		}
	}
}

func TestResponseOfARangeIsTheMeanOverIt(t *testing.T) {
	const lo, hi = 0.21, 1.0
	for name, b := range bases {
		got, phi := make([]float32, terms-1), make([]float64, terms)
		NewResponses(b, terms).Fill(got, lo, hi, phi)
		for j, mean := range got {
			want := integrate(func(v float64) float64 { b(lo+v*(hi-lo), phi); return phi[j+1] })
			if math.Abs(float64(mean)-want) > 2e-3 {
				t.Errorf("%s: function %d has the mean %v, not %v", name, j+1, mean, want)
			}
		}
	}
}

// The P-algorithm is a projection onto the densities, so it can only bring a
// series nearer to any of them.
func TestProjectionGivesANearerDensity(t *testing.T) {
	truth := func(u float64) float64 { return 30 * u * math.Pow(1-u, 4) }
	for name, b := range bases {
		rng, table := rand.New(rand.NewPCG(1, 2)), NewTable(b, terms)
		w := table.NewWarp()
		for range 5 {
			beta := randomCoefficients(rng, 2)
			table.Set(w, beta, 0)
			density := func(u float64) float64 { return w.Apply(level(u)).Density }
			before := integrate(func(u float64) float64 { return math.Pow(sum(b, beta, u)-truth(u), 2) })
			after := integrate(func(u float64) float64 { return math.Pow(density(u)-truth(u), 2) })
			least := slices.MinFunc(w.values, func(a, b knotValue) int { return cmp.Compare(a.height, b.height) }).height
			if total := integrate(density); math.Abs(total-1) > 1e-6 || least < 0 || after > before {
				t.Errorf("%s: the total is %v, the least height %v, and the error went from %v to %v", name, total, least, before, after)
			}
		}
	}
}

func TestProjectionLowersTheSeriesAndDoesNotRescaleIt(t *testing.T) {
	// For 1 + 4(2u − 1), what is left is a ramp of the same slope on [½, 1].
	table := NewTable(basis.Legendre, 2)
	w := table.NewWarp()
	table.Set(w, []float32{float32(4 / math.Sqrt(3))}, 0)
	for _, u := range []float64{0.1, 0.45, 0.6, 0.9} {
		if got, want := w.Apply(level(u)).Density, max(8*u-4, 0); math.Abs(got-want) > 0.01 {
			t.Errorf("the density at %v is %v, not %v", u, got, want)
		}
	}
}

func TestWildCoefficientsGiveTheUniform(t *testing.T) {
	table := NewTable(basis.Cosine, 2)
	w := table.NewWarp()
	for _, wild := range []float64{math.NaN(), math.Inf(1), 1e30} {
		if table.Set(w, []float32{float32(wild)}, 0.01); math.Abs(w.Apply(level(0.3)).Below-0.3) > 1e-12 {
			t.Errorf("the coefficient %v gives %+v", wild, w.Apply(level(0.3)))
		}
	}
}

func TestWarpKeepsBothTailsExact(t *testing.T) {
	w := NewKnots([]float64{0, 0.1, 1}).NewWarp([]float64{4, 2, 2})
	lower, upper := w.Apply(mixture.Point{Below: 1e-40, Above: 1}), w.Apply(mixture.Point{Below: 1, Above: 1e-40})
	if math.Abs(lower.Below*1e40-4/2.1) > 1e-12 || math.Abs(upper.Above*1e40-2/2.1) > 1e-12 {
		t.Errorf("the tails are %v and %v", lower.Below, upper.Above)
	}
}

func TestWarpOfAGridAgreesWithSinglePoints(t *testing.T) {
	rng, table := rand.New(rand.NewPCG(1, 2)), NewTable(basis.Cosine, terms)
	even, uneven := table.NewWarp(), NewKnots([]float64{0, 1e-4, 5e-4, 0.3, 0.999, 1}).NewWarp([]float64{9, 0.1, 1, 2, 0.01, 3})
	table.Set(even, randomCoefficients(rng, 2), 0.002)
	for _, w := range []*Warp{even, uneven} {
		for range 100 {
			var g mixture.Grid
			for i := range mixture.GridSize {
				z := 3 * rng.NormFloat64()
				g.Set(i, mixture.Point{Below: math.Erfc(-z) / 2, Above: math.Erfc(z) / 2, Density: rng.Float64()})
			}
			before := g
			w.ApplyToGrid(&g, mixture.GridSize-3)
			// A float32 level places a point within the narrowest cell to one part in 1,000.
			agree := func(got, want float64) bool { return math.Abs(got-want) <= 1e-3*want+1e-30 }
			for i := range mixture.GridSize - 3 {
				got, want := g.Point(i), w.Apply(before.Point(i))
				if !agree(got.Below, want.Below) || !agree(got.Above, want.Above) || math.Abs(got.Density-want.Density) > 0.01 {
					t.Fatalf("%+v becomes %+v, not %+v", before.Point(i), got, want)
				}
			}
		}
	}
}

func Example() {
	// The density 1 + 0.5·√2·cos(πu) leans toward 0.
	table := NewTable(basis.Cosine, 2)
	w := table.NewWarp()
	table.Set(w, []float32{0.5}, 0)
	fmt.Printf("%.3f\n", w.Apply(mixture.Point{Below: 0.5, Above: 0.5}).Below)
	// Output: 0.725
}
