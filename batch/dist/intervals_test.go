package dist

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/batch/internal/kernel"
)

func TestAssemblySumsIntervalsAsThePortableLoopDoes(t *testing.T) {
	if !kernel.AVX2() {
		t.Skip("this build runs no assembly")
	}
	rng := rand.New(rand.NewPCG(1, 2))
	for intervals := intervalLanes; intervals <= 40; intervals += intervalLanes {
		var points []Point
		var values []float64
		for z := -3.0; len(points) <= intervals; z += 12 * rng.Float64() / float64(intervals) {
			points = append(points, Point{z, math.Erfc(-z) / 2, math.Erfc(z) / 2, 3 * rng.Float64() * math.Exp(-z*z)})
			values = append(values, math.Exp(z), math.Exp(z)+rng.Float64()/100)
		}
		got, want := make([]float64, intervals), make([]float64, intervals)
		first, second := sumIntervalsAVX2(got, &points[0], &values[0], 0.7, 0.2)
		wantFirst, wantSecond := sumIntervals(want, points, values, 0.7, 0.2, Masses{})
		if got, want = append(got, first, second), append(want, wantFirst, wantSecond); !floats.EqualApprox(got, want, 1e-12) {
			t.Errorf("the errors and the moments are %v, not %v", got, want)
		}
	}
}
