package mixture

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/ogive-project/ogive/batch/internal/kernel"
)

func alike(a, b, tolerance float64) bool { return math.Abs(a-b) <= tolerance*math.Abs(b) }

func TestKernelsAreStudentsT(t *testing.T) {
	for kind, freedom := range map[Kind]float64{Light: 32, Heavy: 4} {
		p, want := Pack(Mixture{{1, 3, 0.5, kind}}), distuv.StudentsT{Mu: 3, Sigma: 2, Nu: freedom}
		for _, distance := range []float64{0, 0.3, 2, 9, 70} {
			above, below := p.At(3+distance), p.At(3-distance)
			if tail := want.CDF(3 - distance); !alike(above.Above, tail, 1e-9) || !alike(below.Below, tail, 1e-9) ||
				!alike(above.Below, 1-tail, 1e-12) || !alike(above.Density, want.Prob(3+distance), 1e-9) {
				t.Errorf("ν = %v, %v from the centre: %+v and %+v, for a tail of %v", freedom, distance, below, above, tail)
			}
		}
	}
}

func TestAssemblyAgreesWithPortable(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for kernels := 1; kernels <= 20; kernels++ {
		var m Mixture
		for range kernels {
			m = append(m, Kernel{1 / float64(kernels), rng.NormFloat64(), math.Exp(rng.NormFloat64()), Kind(rng.IntN(2))})
		}
		p := Pack(m)
		for _, at := range []float64{math.Inf(-1), -1e70, -1e9, -30, -1, 0, m[0].Center, 2, 45, 1e40, math.Inf(1)} {
			if got, want := p.At(at), p.atPortable(at); !alike(got.Below, want.Below, 1e-10) || !alike(got.Above, want.Above, 1e-10) || !alike(got.Density, want.Density, 1e-10) {
				t.Errorf("%d kernels at %v: %+v, not %+v", kernels, at, got, want)
			}
		}
	}
}

func TestGradientIsTheDerivative(t *testing.T) {
	cells := []Cell{{0.3, 0.3}, {-0.5, 0.9}, {0.1, 0.11}, {math.Inf(-1), -1}, {2, math.Inf(1)}}
	o := NewObjective(cells, []float32{1, 1, 1, 1, 1}, []Observation{{cells[0], 1}})
	outputs := []float32{0.1, -1, -0.3, 0.4, 0.2, -0.8, -0.5, 1.5, 0.2, -1, 0, 0.5}
	for row := range int32(len(cells)) {
		gradient := make([]float32, NetworkOutputs)
		o.Eval([]int32{row}, outputs, gradient)
		for j, g := range gradient {
			const step = 1.0 / 256
			outputs[j] += step
			up := o.Eval([]int32{row}, outputs, nil)
			outputs[j] -= 2 * step
			down := o.Eval([]int32{row}, outputs, nil)
			if outputs[j] += step; math.Abs(float64(g)-(up-down)/(2*step)) > 1e-3 {
				t.Errorf("%v, output %d: the gradient is %v, and the slope %v", cells[row], j, g, (up-down)/(2*step))
			}
		}
	}
}

func TestFitSeesThroughRoundingAndCensoring(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var observations []Observation
	for range 5000 {
		lo := math.Floor(2*rng.NormFloat64()) / 2
		cell := Cell{lo, lo + 0.5}
		if lo >= 1 {
			cell = Cell{1, math.Inf(1)}
		}
		observations = append(observations, Observation{cell, 1})
	}
	p := Pack(Fit(observations, maxKernels))
	for _, at := range []float64{-2, -0.75, 0.25, 1} {
		// Three standard errors of a share of 5,000 rows.
		if got, want := p.At(at).Below, distuv.UnitNormal.CDF(at); math.Abs(got-want) > 0.02 {
			t.Errorf("the cdf at %v is %v, not %v", at, got, want)
		}
	}
}

func TestBulkIgnoresALightWideKernel(t *testing.T) {
	center, spread := Mixture{{0.9999, 5, 10, Light}, {0.0001, 300, 0.001, Heavy}}.Bulk()
	if !alike(center, 5, 0.001) || !alike(spread, 0.1, 0.1) {
		t.Errorf("the bulk is %v ± %v", center, spread)
	}
}

func ExampleFit() {
	rng := rand.New(rand.NewPCG(1, 2))
	var observations []Observation
	for i := range 3000 {
		t := 0.2*rng.NormFloat64() + 1
		if i%3 == 0 {
			t -= 2
		}
		observations = append(observations, Observation{Cell{t, t}, 1})
	}
	fmt.Printf("one row in %.1f lies in the lower mode\n", 1/Pack(Fit(observations, 5)).At(0).Below)
	// Output: one row in 3.0 lies in the lower mode
}

func TestGridAgreesWithSinglePlaces(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for kernels := 1; kernels <= 20; kernels++ {
		var m Mixture
		for range kernels {
			m = append(m, Kernel{1 / float64(kernels), rng.NormFloat64(), math.Exp(rng.NormFloat64()), Kind(rng.IntN(2))})
		}
		var g Grid
		p, at := Pack(m), Places{Offsets: new([GridSize]float32), Count: GridSize - kernels, Origin: 0.3, Scale: 1.7}
		for i := range at.Offsets {
			at.Offsets[i] = float32(math.Sinh(2 * rng.NormFloat64()))
		}
		p.OnGrid(&g, at)
		agree := func(got, want float64) bool { return math.Abs(got-want) < 1e-4*want+1e-14 }
		for i := range at.Count {
			if got, want := g.Point(i), p.At(at.At(i)); !agree(got.Below, want.Below) || !agree(got.Above, want.Above) || !agree(got.Density, want.Density) {
				t.Errorf("%d kernels at %v: %+v, not %+v", kernels, at.At(i), got, want)
			}
		}
		if kernel.AVX512() {
			var narrow Grid
			gridAVX2(&narrow, p.groups[Light], p.groups[Heavy], at.Offsets, GridSize, at.Origin, at.Scale)
			if narrow.Point(0) != g.Point(0) || narrow.Point(at.Count-1) != g.Point(at.Count-1) {
				t.Errorf("%d kernels: the two widths of vector give different bits", kernels)
			}
		}
	}
}
