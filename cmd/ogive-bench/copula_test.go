package main

import (
	"math"
	"slices"
	"testing"

	"github.com/ogive-project/ogive/copula/family"
)

// Under a Gaussian copula, the conditional mean is linear in the other target.
func TestScenarioConditionalMean(t *testing.T) {
	const tau, first, second = 0.4, 1, 2
	s := scenario{"", 0, 1, family.Gaussian, 0, flatSurface(tau), [2]surface{flatSurface(first), flatSurface(second)}}
	truth := s.truth(s.draw(2, 1))
	for i, y2 := range truth.given {
		if want := first + math.Sin(math.Pi/2*tau)*(y2-second); math.Abs(truth.mean[i]-want) > 1e-6 {
			t.Errorf("given %.3f the mean is %.6f, want %.6f", y2, truth.mean[i], want)
		}
	}
}

func TestIntegratedErrors(t *testing.T) {
	got := integratedErrors([][]float64{{8, 1}, {0, 9}}, []float64{1, 2})
	if want := []string{"3.0000", "4.0000", "5.0000"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
