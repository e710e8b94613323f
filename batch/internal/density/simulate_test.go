package density

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/schemas"
)

// A sampler draws y given three features that are uniform on [0, 1].
type sampler func(x []float32, rng *rand.Rand) float64

func linear(x []float32, rng *rand.Rand) float64 { return 3*float64(x[0]) - 2 + 0.3*rng.NormFloat64() }

func heteroscedastic(x []float32, rng *rand.Rand) float64 {
	return 2*math.Sin(6*float64(x[0])) + (0.1+float64(x[1]))*rng.NormFloat64()
}

func lognormal(x []float32, rng *rand.Rand) float64 {
	return math.Exp(2*float64(x[0]) + 0.7*rng.NormFloat64())
}

func bimodal(x []float32, rng *rand.Rand) float64 {
	if rng.Float32() < x[0] {
		return 2 + float64(x[1]) + 0.2*rng.NormFloat64()
	}
	return -2 + 0.2*rng.NormFloat64()
}

func counts(x []float32, rng *rand.Rand) (k float64) {
	for left := 0.3 + 6*float64(x[0]) - rng.ExpFloat64(); left > 0; left -= rng.ExpFloat64() {
		k++
	}
	return k
}

func ratings(x []float32, rng *rand.Rand) float64 {
	return min(max(math.Round(1+4*float64(x[0])+0.8*rng.NormFloat64()), 1), 5)
}

func capped(x []float32, rng *rand.Rand) float64 { return min(linear(x, rng), 0.5) }

// orElse gives value with the probability 0.6·x[1], and otherwise draws from l.
func orElse(value float64, l sampler) sampler {
	return func(x []float32, rng *rand.Rand) float64 {
		if rng.Float32() < 0.6*x[1] {
			return value
		}
		return l(x, rng)
	}
}

func simulate(l sampler, rows int, seed uint64) Data {
	rng := rand.New(rand.NewPCG(seed, 1))
	d := Data{X: &feature.Matrix{Rows: rows, Levels: make([]int, 3)}, Names: []string{"a", "b", "c"}}
	for i := range rows {
		d.X.Values = append(d.X.Values, rng.Float32(), rng.Float32(), rng.Float32())
		d.Y = append(d.Y, l(d.X.Row(i), rng))
	}
	return d
}

// withoutFeatures returns d's targets alone.
func withoutFeatures(d Data) Data { return Data{X: &feature.Matrix{Rows: len(d.Y)}, Y: d.Y} }

// slice returns some of d's rows, under their numbers in d.
func slice(d Data, from, to int) Data {
	width := len(d.X.Levels)
	part := Data{X: &feature.Matrix{Rows: to - from, Levels: d.X.Levels, Values: d.X.Values[from*width : to*width]}, Names: d.Names, Y: d.Y[from:to]}
	for i := from; i < to; i++ {
		part.Numbers = append(part.Numbers, int64(i))
	}
	return part
}

// quick leaves out the networks, which take most of a small fit's time.
var quick = schemas.Spec{Learner: "boost"}

func fitWith(t testing.TB, d Data, o Options) *Model {
	t.Helper()
	m, _, err := Fit(t.Context(), d, o)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func fit(t testing.TB, d Data, spec schemas.Spec) *Model {
	t.Helper()
	return fitWith(t, d, Options{Spec: spec})
}

func at(m *Model, x ...float32) dist.Movable { return m.NewEvaluator().At(x) }

// scores are a model's means over some rows.
type scores struct{ nll, covered90, covered99 float64 }

func score(m *Model, d Data) (s scores) {
	rng, share := rand.New(rand.NewPCG(3, 4)), 1/float64(len(d.Y))
	m.NewEvaluator().Each(d.X, func(i int, p dist.Movable) {
		s.nll -= share * p.LogProb(d.Y[i])
		off := math.Abs(dist.PIT(p, d.Y[i], rng.Float64()) - 0.5)
		if off < 0.45 {
			s.covered90 += share
		}
		if off < 0.495 {
			s.covered99 += share
		}
	})
	return s
}

func within(t testing.TB, name string, got, lo, hi float64) {
	t.Helper()
	if !(got >= lo && got <= hi) {
		t.Errorf("%s is %v, and should be from %v to %v", name, got, lo, hi)
	}
}

func near(t testing.TB, name string, got, want, tolerance float64) {
	t.Helper()
	within(t, name, got, want-tolerance, want+tolerance)
}

// answers spells out everything that a distribution says, to the last bit.
func answers(d dist.Distribution) string {
	mean, sd := dist.Moments(d)
	q := d.Quantile(0.3)
	return fmt.Sprint(mean, sd, q, d.Quantile(0.999), d.LogProb(q), d.Mass(q), d.CDF(mean), d.Survival(mean+3*sd), d.Masses())
}

func marshal(t testing.TB, m *Model) []byte {
	t.Helper()
	b, err := m.MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	return b
}
