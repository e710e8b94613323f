package copula

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/copula/family"
)

func TestGradientMatchesDifferences(t *testing.T) {
	d := law{family.Frank, 0, 3, wave}.draw(t, panelRows+30, 1)
	rng := rand.New(rand.NewPCG(1, 1))
	for range d.Y[0] {
		d.Weights = append(d.Weights, 0.5+rng.Float64())
	}
	p := mustPose(t, d)
	for _, kind := range family.Kinds {
		for _, s := range []State{{Level: -0.4}, {Level: 0.7, Columns: []int{2, 0}, Direction: []float64{1, -2}, LogAmplitude: -2}} {
			m := newModel(p, variantOf(kind), s.Columns)
			q := m.encode(nil, s)
			for j := range q {
				q[j] += 0.1 * rng.NormFloat64()
			}
			grad := make([]float64, len(q))
			want := fd.Gradient(nil, func(q []float64) float64 { return m.logDensity(q, grad) }, q, &fd.Settings{Formula: fd.Central})
			m.logDensity(q, grad)
			if !floats.EqualApprox(grad, want, 1e-4) {
				t.Errorf("%v %v: gradient\n%.4f, differences\n%.4f", kind, s.calibration(), grad, want)
			}
		}
	}
}

// With many rows from the model, the expected information is the curvature.
func TestInformationMatchesCurvature(t *testing.T) {
	for _, kind := range []family.Kind{family.Gaussian, family.Clayton} {
		p := mustPose(t, law{kind, 0, 2, wave}.draw(t, 2000, 2))
		peak := p.climb(variantOf(kind), nil, State{Level: 0.6, Columns: []int{0, 1}, Direction: []float64{2, -1}, LogAmplitude: -1})
		m := newModel(p, peak.family, peak.Columns)
		information, _ := m.information(peak.q)
		whitener, _, ok := information.Whitener()
		if !ok {
			t.Fatalf("%v: the information is not positive definite", kind)
		}
		rng, grad := rand.New(rand.NewPCG(2, 2)), make([]float64, len(peak.q))
		for range 10 {
			white := make([]float64, len(grad))
			for j := range white {
				white[j] = rng.NormFloat64()
			}
			step := whitener.VecT(make([]float64, len(white)), white)
			curvature := fd.Derivative(func(h float64) float64 {
				return m.logDensity(floats.AddScaledTo(slices.Clone(step), peak.q, h, step), grad)
			}, 0, &fd.Settings{Formula: fd.Central2nd, Step: 0.01})
			if ratio := -curvature / floats.Dot(white, white); math.Abs(ratio-1) > 0.2 {
				t.Errorf("%v: the curvature is %.2f of the information", kind, ratio)
			}
		}
	}
}
