package vec

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

var coefficients = []float64{0.25, 1, 3, 2}

var functions = []struct {
	name           string
	fast, portable func(dst, x []float64)
}{
	{"Exp", Exp, each(math.Exp)},
	{"Expm1", Expm1, each(math.Expm1)},
	{"Log", Log, each(func(x float64) float64 {
		// math.Log's own assembly is wrong on subnormal numbers.
		if x > 0 && x < 1e-300 {
			return math.Log(x*0x1p100) - 100*math.Ln2
		}
		return math.Log(x)
	})},
	{"Log1p", Log1p, each(math.Log1p)},
	{"Sqrt", Sqrt, each(math.Sqrt)},
}

func inputs() []float64 {
	x := []float64{0, 1, -1, 2, 709, 711, -745, -800, 1e-310, math.MaxFloat64, math.Inf(1), math.Inf(-1), math.NaN()}
	rng := rand.New(rand.NewPCG(1, 1))
	for range 20000 {
		x = append(x, rng.NormFloat64(), 1+rng.NormFloat64()*1e-6, 1400*(rng.Float64()-0.5),
			rng.NormFloat64()*math.Exp(1400*(rng.Float64()-0.5)))
	}
	return x
}

func TestAgreesWithPortable(t *testing.T) {
	x := inputs()
	got, want := make([]float64, len(x)), make([]float64, len(x))
	for _, f := range functions {
		f.fast(got, x)
		f.portable(want, x)
		for i := range x {
			same := got[i] == want[i] || math.IsNaN(got[i]) && math.IsNaN(want[i])
			if !same && !(math.Abs(got[i]-want[i]) <= 1e-15*math.Abs(want[i])+1e-323) {
				t.Fatalf("%s(%g) = %g, want %g", f.name, x[i], got[i], want[i])
			}
		}
	}
}

func TestPoly(t *testing.T) {
	x := slices.Repeat([]float64{0, 1, -2, 0.5, 4, 8, -1}, 6)[:39] // two wide steps, a narrow one and a rest
	got, want := make([]float64, len(x)), make([]float64, len(x))
	Poly(got, x, coefficients)
	horner(want, x, coefficients)
	if !slices.Equal(got, want) || got[1] != 6.25 {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEveryLengthStaysInBounds(t *testing.T) {
	x := []float64{1, 2, 3, 4, 5, 6, 7, 8, 9}
	for _, f := range functions {
		whole := make([]float64, len(x))
		f.fast(whole, x)
		for n := range x {
			got := slices.Clone(x)
			f.fast(got, got[:n])
			if !slices.Equal(got[:n], whole[:n]) || !slices.Equal(got[n:], x[n:]) {
				t.Errorf("%s of %d values gave %v", f.name, n, got)
			}
		}
	}
}

func Example() {
	x := []float64{1, math.E}
	Log(x, x)
	fmt.Printf("%.3f\n", x)
	// Output: [0.000 1.000]
}
