package mcmc

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// banana has q₀ standard normal, and q₁ normal about q₀²/4 with sd ½.
func banana(q, grad []float64) float64 {
	r := 2 * (q[1] - q[0]*q[0]/4)
	grad[0], grad[1] = r*q[0]-q[0], -2*r
	return -(q[0]*q[0] + r*r) / 2
}

func TestClimbReachesThePeak(t *testing.T) {
	q := []float64{4, -3}
	if height := (Ascent{Reach: 1, Steps: 100, Tolerance: 1e-12}).Climb(banana, q); height < -1e-8 || floats.Norm(q, 2) > 1e-3 {
		t.Errorf("stopped at %v, at height %v", q, height)
	}
}

func TestChainHasTheRightMoments(t *testing.T) {
	c := NewChain(banana, []float64{3, 0}, rand.New(rand.NewPCG(1, 1)))
	for range 100 {
		c.Tune()
	}
	var second []float64
	for range 40_000 {
		c.Step()
		second = append(second, c.Position()[1])
	}
	// Standard errors are about 0.004 and 0.007.
	if mean, variance := stat.MeanVariance(second, nil); math.Abs(mean-0.25) > 0.015 || math.Abs(variance-0.375) > 0.025 {
		t.Errorf("mean %.3f and variance %.3f, want 0.25 and 0.375", mean, variance)
	}
}

func TestDiagnose(t *testing.T) {
	const n, persistence = 20_000, 0.8
	rng, chains := rand.New(rand.NewPCG(2, 2)), [][]float64{make([]float64, n), make([]float64, n)}
	for _, chain := range chains {
		for i := 1; i < n; i++ {
			chain[i] = persistence*chain[i-1] + rng.NormFloat64()
		}
	}
	want := 2 * n * (1 - persistence) / (1 + persistence)
	if ess, rhat := Diagnose(chains); math.Abs(ess/want-1) > 0.15 || rhat > 1.01 {
		t.Errorf("ESS %.0f, want %.0f; R̂ %.3f", ess, want, rhat)
	}
	floats.AddConst(2, chains[0])
	if ess, rhat := Diagnose(chains); ess > 20 || rhat < 1.15 {
		t.Errorf("chains apart: ESS %.0f, R̂ %.3f", ess, rhat)
	}
	if ess, rhat := Diagnose([][]float64{make([]float64, 8), make([]float64, 8)}); ess > 1 || rhat < 2 {
		t.Errorf("chains that never moved: ESS %v, R̂ %v", ess, rhat)
	}
}

func TestSmootherMeasuresTheTail(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	for _, want := range []float64{0.4, 1} {
		ratios := make([]float64, 20_000)
		for i := range ratios {
			ratios[i] = want * rng.ExpFloat64()
		}
		if shape := new(Smoother).Smooth(ratios); math.Abs(shape-want) > 0.2 || math.Abs(floats.Sum(ratios)-1) > 1e-9 {
			t.Errorf("shape %.2f, want %v; the weights sum to %v", shape, want, floats.Sum(ratios))
		}
	}
}
