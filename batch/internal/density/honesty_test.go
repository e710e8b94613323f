package density

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/ogive-project/ogive/batch/basis"
	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/schemas"
)

func TestDefaultsComeNearTheTruth(t *testing.T) {
	const normal = 1.4189 // the entropy of a standard normal
	for name, c := range map[string]struct {
		law       sampler
		entropy   float64
		transform string
	}{
		"heteroscedastic": {heteroscedastic, normal + 1.1*math.Log(1.1) - 0.1*math.Log(0.1) - 1, "none"},
		"lognormal":       {lognormal, normal + math.Log(0.7) + 1, "log"},
		"bimodal":         {bimodal, normal + math.Log(0.2) + 0.5, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			train, test := simulate(c.law, 2500, 1), simulate(c.law, 10_000, 2)
			m := fit(t, train, schemas.Spec{})
			s, d := score(m, test), m.Describe()
			// On two modes the distance has a mean of 0.052 and a deviation of 0.006 over the
			// fit's seeds. Rounding changes it as a seed does, so it is averaged over several.
			const seeds = 5
			nll := s.nll / seeds
			for seed := uint64(1); seed < seeds; seed++ {
				nll += score(fit(t, train, schemas.Spec{Seed: seed}), test).nll / seeds
			}
			within(t, "the distance from the true log score", nll-c.entropy, -0.02, 0.06)
			within(t, "90% coverage", s.covered90, 0.88, 0.92)
			within(t, "99% coverage", s.covered99, 0.983, 0.996)
			near(t, "the held-out score", d.HeldOutNLL, s.nll, 0.08)
			if c.transform != "" && d.Transform != c.transform || d.Block != 1 {
				t.Errorf("the transform is %s and the block %d", d.Transform, d.Block)
			}
		})
	}
}

func TestImportanceTellsLocationSpreadAndShapeApart(t *testing.T) {
	l := func(x []float32, rng *rand.Rand) float64 {
		skewed := math.Copysign(1, float64(x[2])-0.5) * (rng.ExpFloat64() - 1)
		return 5*float64(x[0]) + (0.1+float64(x[1]))*skewed
	}
	of := map[string]schemas.FeatureImportance{}
	for _, importance := range fit(t, simulate(l, 2000, 1), schemas.Spec{}).Describe().Importance {
		of[importance.Feature] = importance
	}
	if of["a"].Location < 0.8 || of["b"].Spread < 0.7 || of["c"].Shape < 0.7 {
		t.Errorf("a sets the location, b the spread and c the shape, but the importance is %+v", of)
	}
}

func TestThirtyRowsAreNotOverconfident(t *testing.T) {
	const replicates = 12
	var covered float64
	for seed := range uint64(replicates) {
		covered += score(fit(t, simulate(linear, 30, 10+seed), schemas.Spec{}), simulate(linear, 300, 2)).covered90 / replicates
	}
	within(t, "90% coverage", covered, 0.87, 0.98)
}

func TestCopiesCountOnce(t *testing.T) {
	for name, l := range map[string]sampler{"continuous": heteroscedastic, "discrete": ratings} {
		distinct := simulate(l, 400, 1)
		d := Data{X: &feature.Matrix{Rows: 2000, Levels: distinct.X.Levels}, Names: distinct.Names}
		for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(d.X.Rows) {
			d.X.Values, d.Y = append(d.X.Values, distinct.X.Row(i%400)...), append(d.Y, distinct.Y[i%400])
		}
		m := fit(t, d, schemas.Spec{})
		within(t, name+": 90% coverage", score(m, simulate(l, 3000, 2)).covered90, 0.86, 0.94)
		if got := m.Describe(); got.Copies != 1600 || len(got.Atoms) > 0 {
			t.Errorf("%s: found %d copies and the atoms %v", name, got.Copies, got.Atoms)
		}
	}
}

func TestRowsThatAgreeByChanceAreNoCopies(t *testing.T) {
	const shops, rate = 300, 0.03
	rng := rand.New(rand.NewPCG(1, 2))
	d := Data{X: &feature.Matrix{Rows: 10 * shops, Levels: []int{shops}}, Names: []string{"shop"}}
	for range d.X.Rows {
		d.X.Values, d.Y = append(d.X.Values, float32(rng.IntN(shops))), append(d.Y, math.Floor(rng.Float64()+rate))
	}
	e := fit(t, d, schemas.Spec{}).NewEvaluator()
	for shop := range 50 {
		near(t, "a shop's rate", e.At([]float32{float32(shop)}).Mass(1), rate, 0.02)
	}
}

func TestRowsSortedByTheTargetFitAsWell(t *testing.T) {
	d, fresh := simulate(bimodal, 1500, 1), simulate(bimodal, 3000, 2)
	order := make([]int, len(d.Y))
	sorted := Data{X: &feature.Matrix{Rows: len(d.Y), Levels: d.X.Levels}, Names: d.Names, Y: slices.Clone(d.Y)}
	floats.Argsort(sorted.Y, order)
	for _, i := range order {
		sorted.X.Values = append(sorted.X.Values, d.X.Row(i)...)
	}
	near(t, "the log score", score(fit(t, sorted, schemas.Spec{}), fresh).nll, score(fit(t, d, schemas.Spec{}), fresh).nll, 0.03)
}

// wandering draws rows whose features and noise all change slowly, so that a
// row's neighbours give its noise away.
func wandering(rows int, seed uint64) Data {
	const memory = 0.97
	rng := rand.New(rand.NewPCG(seed, 5))
	d := Data{X: &feature.Matrix{Rows: rows, Levels: make([]int, 3)}, Names: []string{"a", "b", "c"}}
	var state [4]float64
	for range rows {
		for j := range state {
			state[j] = memory*state[j] + math.Sqrt(1-memory*memory)*rng.NormFloat64()
		}
		d.X.Values, d.Y = append(d.X.Values, float32(state[0]), float32(state[1]), float32(state[2])), append(d.Y, state[0]+state[3])
	}
	return d
}

func TestSerialRowsAreHeldOutInBlocks(t *testing.T) {
	m := fit(t, wandering(3000, 1), schemas.Spec{})
	within(t, "the block", float64(m.Describe().Block), 32, 128)
	within(t, "90% coverage", score(m, wandering(20_000, 2)).covered90, 0.85, 0.95)
}

func TestHeldOutValuesAreUniformAndHonest(t *testing.T) {
	d := simulate(orElse(0, lognormal), 1500, 1)
	m, held, err := Fit(t.Context(), d, Options{Spec: quick, HeldOut: true})
	if err != nil {
		t.Fatal(err)
	}
	for i, u := range held.U {
		if u < held.Below[i] || u > held.Below[i]+held.Mass[i] || (held.Mass[i] > 0) != (d.Y[i] == 0) {
			t.Fatalf("row %d, at %v, has u = %v, below %v and mass %v", i, d.Y[i], u, held.Below[i], held.Mass[i])
		}
	}
	for i, u := range slices.Sorted(slices.Values(held.U)) {
		near(t, "an ordered u", u, float64(i)/1500, 0.04)
	}
	near(t, "the held-out score", -stat.Mean(held.LogProb, nil), score(m, simulate(orElse(0, lognormal), 5000, 2)).nll, 0.1)
}

// TestChosenCutoffIsNearlyTheBest checks the estimator's main claim, on a
// logistic-normal target. By orthonormality, a cutoff's integrated squared
// error is that of its coefficients, plus the squares of those it leaves out.
func TestChosenCutoffIsNearlyTheBest(t *testing.T) {
	const replicates, terms, trueTerms = 20, 16, 100
	index := func(x []float32) float64 { return float64(3*x[0] + x[1]*x[2] - 2) }
	value := func(x []float32, z float64) float64 { return 1 / (1 + math.Exp(-index(x)-0.5*z)) }
	draw := func(x []float32, rng *rand.Rand) float64 { return value(x, rng.NormFloat64()) }
	fresh := simulate(linear, 200, 99).X
	truth, phi := make([][trueTerms]float64, fresh.Rows), make([]float64, trueTerms)
	for i := range truth {
		for z := -6.0; z < 6; z += 0.02 {
			basis.Cosine(value(fresh.Row(i), z), phi)
			floats.AddScaled(truth[i][:], 0.02*distuv.UnitNormal.Prob(z), phi)
		}
	}
	var chosen, best float64
	for seed := range uint64(replicates) {
		m := fit(t, simulate(draw, 1000, seed), schemas.Spec{Start: uniform, MaxTerms: terms, Support: &schemas.Interval{Lo: 0, Hi: 1}})
		estimates := m.Starts[0].Series.predict(nil, fresh.Values, fresh.Rows, new(workspace))
		var errors [terms]float64 // by cutoff, from 1
		for i, beta := range truth {
			for cutoff := range errors {
				for j := 1; j < trueTerms; j++ {
					miss := beta[j]
					if j <= cutoff {
						miss -= float64(estimates[i*(terms-1)+j-1])
					}
					errors[cutoff] += miss * miss
				}
			}
		}
		chosen, best = chosen+errors[m.Starts[0].Terms-1], best+slices.Min(errors[:])
	}
	t.Logf("the chosen cutoff's error is %.3f times the best one's", chosen/best)
	within(t, "the chosen cutoff's error over the best one's", chosen/best, 1, 1.1)
}
