package gp

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/copula/internal/linalg"
)

const testNoise = 0.2

func drawRows(n, columns int, seed uint64, mean func(x []float64) float64) Rows {
	rng := rand.New(rand.NewPCG(seed, 1))
	rows := Rows{X: linalg.New(n, columns), Weights: slices.Repeat([]float64{1}, n)}
	for i := range n {
		for j := range columns {
			rows.X.Row(i)[j] = math.Sqrt(12) * (rng.Float64() - 0.5)
		}
		rows.Y = append(rows.Y, mean(rows.X.Row(i))+testNoise*rng.NormFloat64())
	}
	return rows
}

func product(x []float64) float64 { return math.Sin(x[0]) * x[1] }

var mixedKernel = Kernel{Columns: []int{0, 1, 2}, Linear: 0.3, Noise: 0.3, Terms: []Term{
	{Amplitude: 0.5, Columns: []int{2, 0}, Rates: []float64{0.6, -0.4}, Ridge: true},
	{Amplitude: 0.8, Columns: []int{0, 1}, Rates: []float64{0.9, 0.5}},
}}

func TestEvidenceGradient(t *testing.T) {
	rows := drawRows(60, 3, 1, product)
	e := newEvidence(mixedKernel, rows.X, rows.Y, mixedKernel.induce(rows.X, 15, 0))
	q := mixedKernel.parameters()
	grad := make([]float64, len(q))
	want := fd.Gradient(nil, func(q []float64) float64 { return e.logDensity(q, grad) }, q, &fd.Settings{Formula: fd.Central})
	if e.logDensity(q, grad); !floats.EqualApprox(grad, want, 1e-4) {
		t.Errorf("gradient %.4f, differences %.4f", grad, want)
	}
}

// With enough inducing points the sparse process is the full one, whose
// leave-one-out predictions have a closed form.
func TestBasisMatchesTheFullProcess(t *testing.T) {
	const n = 45
	rows, k := drawRows(n, 3, 2, product), mixedKernel
	k.Terms = k.Terms[1:]
	covariance := linalg.New(n, n)
	for i := range n {
		for j := range n {
			a, b := rows.X.Row(i), rows.X.Row(j)
			d0, d1 := 0.9*(a[0]-b[0]), 0.5*(a[1]-b[1])
			covariance.Row(i)[j] = 0.64*math.Exp(-(d0*d0+d1*d1)/2) + 1 + 0.09*floats.Dot(a, b)
		}
	}
	covariance.AddDiagonal(k.Noise * k.Noise)
	inverse, _, _ := covariance.Inverse()
	b, err := NewBasis(k, rows)
	if err != nil {
		t.Fatal(err)
	}
	mean, sd := b.HeldOut(rows)
	for i, pull := range inverse.Vec(make([]float64, n), rows.Y) {
		variance := 1 / inverse.Row(i)[i]
		if math.Abs(mean[i]-(rows.Y[i]-pull*variance)) > 0.005 || math.Abs(sd[i]*k.Noise/b.Noise-math.Sqrt(variance)) > 0.005 {
			t.Errorf("row %d: %.3f ± %.3f, want %.3f ± %.3f", i, mean[i], sd[i], rows.Y[i]-pull*variance, math.Sqrt(variance))
		}
	}
}

func TestChooseFindsTheShape(t *testing.T) {
	for name, c := range map[string]struct {
		mean func(x []float64) float64
		is   func(terms []Term) bool
	}{
		"ridge": {
			func(x []float64) float64 { return math.Cos(x[0] - x[1] + x[2] + x[3]/2 - x[4]/2) },
			func(terms []Term) bool { return len(terms) == 1 && terms[0].Ridge },
		},
		"additive": {
			func(x []float64) float64 { return math.Sin(3*x[0]) + math.Cos(2*x[3]) },
			func(terms []Term) bool { return len(terms) == 2 && len(terms[0].Columns)+len(terms[1].Columns) == 2 },
		},
		"joint": {product, func(terms []Term) bool { return len(terms) == 1 && !terms[0].Ridge && len(terms[0].Columns) == 2 }},
	} {
		choice, err := Choose(t.Context(), drawRows(300, 5, 3, c.mean), nil, rand.New(rand.NewPCG(3, 3)))
		if k := choice.Kernel; err != nil || !c.is(k.Terms) || math.Abs(k.Noise/testNoise-1) > 0.15 {
			t.Errorf("%s: chose %+v, %v", name, k, err)
		}
	}
}

func TestScannerFindsARipple(t *testing.T) {
	want := []float64{0, 0.6, 0, 0, -0.8, 0}
	rows := drawRows(400, len(want), 4, func(x []float64) float64 { return 0.15 * math.Sin(5*floats.Dot(x, want)) })
	s := NewScanner(rows.X.T(), rows.Y, rows.Weights)
	best := s.Search(ColumnsOf(s.Axes()), rand.New(rand.NewPCG(4, 4)))[0]
	if agreement := floats.Dot(best.Direction, linalg.Pick(want, best.Columns)); math.Abs(agreement) < 0.95 || best.Evidence < 10 {
		t.Errorf("found %+v", best)
	}
}

// Away from the edges, the harmonics add up to the Matérn kernel. Their means
// are removed, so it is differences of the function that are compared.
func TestHarmonicsMatchTheKernel(t *testing.T) {
	const length = 0.6
	logVariance := make([]float64, Harmonics)
	Spectrum(logVariance, make([]float64, Harmonics), math.Log(length))
	for _, gap := range []float64{0.2, 0.6, 1.5} {
		got := 0.0
		for j, v := range logVariance {
			change := Value(Locate(gap/2), Cosines.Row(j)) - Value(Locate(-gap/2), Cosines.Row(j))
			got += math.Exp(v) * change * change
		}
		r := math.Sqrt(7) * gap / length
		if want := 2 - 2*(1+r+2*r*r/5+r*r*r/15)*math.Exp(-r); math.Abs(got/want-1) > 0.06 {
			t.Errorf("over a gap of %v the variance is %.3f, want %.3f", gap, got, want)
		}
	}
}
