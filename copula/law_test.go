package copula

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/ogive-project/ogive/copula/family"
)

// law draws rows with uniform covariates and Gaussian margins.
type law struct {
	kind     family.Kind
	rotation int
	columns  int
	tau      func(x []float64) float64
}

func flat(tau float64) func([]float64) float64 { return func([]float64) float64 { return tau } }

// wave varies along (2, −1)/√5, and not with any further covariate.
func wave(x []float64) float64 { return 0.55 + 0.3*math.Sin(3*(2*x[0]-x[1])) }

const lawNoise = 0.3

func lawMean(k int, x []float64) float64 {
	if len(x) == 0 {
		return 0
	}
	return [2]float64{math.Sin(4 * x[0]), x[0] * x[len(x)-1]}[k]
}

func (l law) draw(t testing.TB, n int, seed uint64) Data {
	f, err := family.New(l.kind, l.rotation, 4)
	if err != nil {
		t.Fatal(err)
	}
	rng := rand.New(rand.NewPCG(seed, 5))
	var d Data
	for j := range l.columns {
		d.Names = append(d.Names, fmt.Sprint("x", j))
	}
	for i := range n {
		for range l.columns {
			d.X = append(d.X, rng.Float64())
		}
		x := d.X[i*l.columns:]
		u, v := f.Sample(rng, l.tau(x))
		for k, p := range []family.Prob{u, v} {
			d.Y[k] = append(d.Y[k], lawMean(k, x)+lawNoise*p.Score())
		}
	}
	return d
}

// scores is draw with the true margins removed.
func (l law) scores(t testing.TB, n int, seed uint64) Data {
	d := l.draw(t, n, seed)
	d.Scores = true
	for k, y := range d.Y {
		for i := range y {
			y[i] = (y[i] - lawMean(k, d.covariates().Row(i))) / lawNoise
		}
	}
	return d
}

// quick names the family and skips the test.
func (l law) quick() Options {
	return Options{Families: []family.Kind{l.kind}, SkipTest: true, ESS: 100}
}

// miss returns the root mean square error of τ(x) at fresh rows.
func (l law) miss(t testing.TB, p *Posterior) float64 {
	const n = 300
	fresh, e, sum := l.draw(t, n, 1000), p.NewEvaluator(), 0.0
	for i := range n {
		x := fresh.covariates().Row(i)
		tau, _, _ := Summarize(e.Taus(x))
		sum += (tau - l.tau(x)) * (tau - l.tau(x))
	}
	return math.Sqrt(sum / n)
}

func mustFit(t testing.TB, d Data, o Options) *Posterior {
	t.Helper()
	p, err := Fit(t.Context(), d, o)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// mustPose returns the problem of some data, with its margins' bases.
func mustPose(t testing.TB, d Data) *problem {
	t.Helper()
	f, err := newFitter(d, Options{})
	if err == nil && !d.Scores {
		err = f.fitMargins(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return newProblem(f.prepared, f.bases)
}

func variantOf(kind family.Kind) *variant { return familiesOf([]family.Kind{kind})[0] }
