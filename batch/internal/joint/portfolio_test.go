package joint

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/internal/disttest"
	"github.com/ogive-project/ogive/copula/copulatest"
	"github.com/ogive-project/ogive/copula/family"
)

// student is a margin with Student's distribution.
type student struct{ distuv.StudentsT }

func (student) Mass(float64) float64 { return 0 }
func (student) Masses() dist.Masses  { return dist.Masses{} }

func elliptical(mean, scale, nu float64) dist.Distribution {
	if nu == 0 {
		return new(newNormal(mean, scale))
	}
	return student{distuv.StudentsT{Mu: mean, Sigma: scale, Nu: nu}}
}

// exactShortfall is that of a standard normal, or of Student's distribution, below a level.
func exactShortfall(level, nu float64) float64 {
	d := elliptical(0, 1, nu)
	q := d.Quantile(level)
	if nu == 0 {
		return -math.Exp(d.LogProb(q)) / level
	}
	return -math.Exp(d.LogProb(q)) / level * (nu + q*q) / (nu - 1)
}

// ellipticalJoint returns a normal or t law whose target k has the scale 1 + k/10,
// and its matrix of scales.
func ellipticalJoint(targets int, nu float64) (*Joint, *mat.SymDense) {
	v, scales := copulatest.Elliptical(targets, nu, 1)
	var margins []dist.Distribution
	for k := range targets {
		margins = append(margins, elliptical(0, 1+float64(k)/10, nu))
		for j := range k + 1 {
			scales.SetSym(j, k, scales.At(j, k)*(1+float64(j)/10)*(1+float64(k)/10))
		}
	}
	return jointOf(v, margins...), scales
}

func TestPortfoliosAgreeWithClosedForms(t *testing.T) {
	for _, nu := range []float64{0, 4} {
		j, scales := ellipticalJoint(10, nu)
		for _, weights := range [][]float64{slices.Repeat([]float64{0.1}, 10), {1, -1, 0, 0, 0, 0, 0, 2, 0, -0.5}} {
			w := mat.NewVecDense(10, weights)
			scale := math.Sqrt(mat.Inner(w, scales, w))
			want := []float64{scale * elliptical(0, 1, nu).Quantile(0.01), scale * exactShortfall(0.025, nu)}
			for draws, tolerance := range map[int]float64{0: 0.08, 1 << 16: 0.01} {
				d := j.Sum(weights, nil, MonteCarlo{Draws: draws})
				for k, got := range []float64{d.Quantile(0.01), dist.Shortfall(d, 0.025)} {
					if !near(got/want[k], 1, tolerance) {
						t.Errorf("ν = %v, weights %v, %d draws: figure %d is %v, want %v", nu, weights, draws, k, got, want[k])
					}
				}
				disttest.Check(t, d)
			}
		}
	}
}

func TestConditionsAgreeWithTheNormalLaw(t *testing.T) {
	const given, value = 3, -4.0
	j, scales := ellipticalJoint(6, 0)
	for _, weights := range [][]float64{{1, 0, 0, 0, 0, 0}, {0, 0, 0, 0, 0, -2}, {1, 1, 1, 1, 0, -1}} {
		w := mat.NewVecDense(6, weights)
		covariance, variance := floats.Dot(weights, mat.Row(nil, given, scales)), scales.At(given, given)
		want := newNormal(covariance/variance*value, math.Sqrt(mat.Inner(w, scales, w)-covariance*covariance/variance))
		got := j.Sum(weights, &Condition{given, "=", value}, MonteCarlo{})
		for _, p := range []float64{0.01, 0.5, 0.95} {
			if !near(got.Quantile(p), want.Quantile(p), 0.02*want.sd) {
				t.Errorf("weights %v: the quantile at %v is %v, want %v", weights, p, got.Quantile(p), want.Quantile(p))
			}
		}
		// Below a value, the given target's mean is its shortfall there.
		below := math.Sqrt(variance) * exactShortfall(j.Margins[given].CDF(value), 0)
		if mean, _ := dist.Moments(j.Sum(weights, &Condition{given, "<", value}, MonteCarlo{})); !near(mean, covariance/variance*below, 0.03*want.sd) {
			t.Errorf("weights %v: below the value the mean is %v, want %v", weights, mean, covariance/variance*below)
		}
	}
}

func TestSumsOfDiscreteTargetsAgreeWithSamples(t *testing.T) {
	const n = 20_000
	v := copulatest.RandomVine(3, false, 1)
	for name, c := range map[string]struct {
		margin  string
		weights []float64
		step    float64
	}{
		"counts":        {"rounded", []float64{1, 1, 1}, 1},
		"shared counts": {"rounded", []float64{0.5, -0.2, 0}, 0.1},
		"zeros":         {"censored", []float64{1, 2, 3}, 0},
		"short zeros":   {"censored", []float64{0, -3, 0}, 0},
		"short counts":  {"rounded", []float64{0, 0, -0.3}, 0.3},
	} {
		t.Run(name, func(t *testing.T) {
			margin := testMargins()[c.margin]
			j, rng := jointOf(v, margin, margin, margin), rand.New(rand.NewPCG(1, 1))
			d, sums := j.Sum(c.weights, nil, MonteCarlo{Draws: 8192}), make([]float64, n)
			for i := range sums {
				sums[i] = floats.Dot(c.weights, sample(j, rng))
			}
			disttest.Check(t, d)
			zeros := float64(floats.Count(func(y float64) bool { return near(y, 0, 1e-9) }, sums)) / n
			// The tolerances are about four standard errors.
			mean, sd := dist.Moments(d)
			if !near(d.Masses().Step, c.step, 1e-9) || !near(d.Mass(0), zeros, 0.02) || !near(mean, stat.Mean(sums, nil), 0.04*sd) {
				t.Errorf("masses %+v, with %v at 0 against %v; a mean of %v against %v", d.Masses(), d.Mass(0), zeros, mean, stat.Mean(sums, nil))
			}
		})
	}
}

func TestIndependentTargetsHaveEveryAnswer(t *testing.T) {
	for targets := 2; targets <= 3; targets++ {
		j := Independent(slices.Repeat([]dist.Distribution{new(newNormal(1, 1))}, targets))
		ones := slices.Repeat([]float64{1}, targets)
		p, _, _ := j.Rectangle(ones, slices.Repeat([]float64{inf}, targets), MonteCarlo{})
		mean, sd := dist.Moments(j.Sum(ones, &Condition{0, "=", 5}, MonteCarlo{}))
		if n := float64(targets); j.LogCopula(ones) != 0 || !near(p, math.Pow(0.5, n), 1e-9) || !near(mean, 4+n, 0.01) || !near(sd, math.Sqrt(n-1), 0.01) {
			t.Errorf("%d targets: an orthant has %v, and the sum a mean of %v and a spread of %v", targets, p, mean, sd)
		}
	}
}

func TestPortfolioOfTwoAveragesOverTau(t *testing.T) {
	j := newTestJoint(family.Gaussian, new(newNormal(0, 1)), new(newNormal(0, 1)), 0.1, 0.9)
	want := math.Sqrt(2 - math.Sin(math.Pi/2*0.1) - math.Sin(math.Pi/2*0.9)) // at the mean τ it would be 0.77
	if _, sd := dist.Moments(j.Sum([]float64{1, -1}, nil, MonteCarlo{Draws: 1 << 14})); !near(sd, want, 0.02) {
		t.Errorf("the difference has a spread of %v, want %v", sd, want)
	}
}

func BenchmarkPortfolio(b *testing.B) {
	v, _ := copulatest.Elliptical(10, 4, 1)
	j, weights := jointOf(v, slices.Repeat([]dist.Distribution{new(newNormal(0, 1))}, 10)...), slices.Repeat([]float64{0.1}, 10)
	b.ReportAllocs()
	for b.Loop() {
		dist.Shortfall(j.Sum(weights, nil, MonteCarlo{}), 0.025)
	}
}
