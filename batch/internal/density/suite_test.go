package density

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/internal/disttest"
	"github.com/ogive-project/ogive/schemas"
)

// checkModel runs the checks that every model must pass.
func checkModel(t *testing.T, m *Model, d Data) {
	t.Helper()
	loaded, err := Load(marshal(t, m), d.X.Levels)
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(marshal(t, loaded), marshal(t, m)) {
		t.Error("a loaded model is stored differently")
	}
	single := loaded.NewEvaluator()
	// So many rows take the learners' paths for blocks.
	m.NewEvaluator().Each(slice(d, 0, min(len(d.Y), 40)).X, func(i int, p dist.Movable) {
		want := answers(p)
		if got := answers(single.At(d.X.Row(i))); got != want {
			t.Errorf("row %d alone, loaded: %s\nin a batch: %s", i, got, want)
		}
		if i == 1 {
			p.Move(0.4, 1.3)
		}
		if i <= 1 {
			disttest.Check(t, p)
			checkMoments(t, p)
		}
		if p.Move(0, 1); answers(p) != want {
			t.Errorf("row %d: undoing a move does not restore the answers", i)
		}
	})
}

// checkMoments compares the moments with integrals of the quantile function.
func checkMoments(t *testing.T, d dist.Distribution) {
	t.Helper()
	const points, reach = 3000, 16.0 // levels are evenly spaced in their logits
	const momentTail = 1e-5          // dist.Moments takes the tails beyond this level to lie at it
	mean, sd := dist.Moments(d)
	var first, second float64
	for k := range points {
		p := 1 / (1 + math.Exp(reach*(1-2*(float64(k)+0.5)/points)))
		gap, weight := d.Quantile(min(max(p, momentTail), 1-momentTail))-mean, p*(1-p)*2*reach/points
		first, second = first+weight*gap, second+weight*gap*gap
	}
	near(t, "the error of the mean", first, 0, 0.01*sd+1e-12)
	near(t, "the standard deviation", sd, math.Sqrt(second), 0.015*sd+1e-12)
}

// Under a logarithm most of the variance can lie next to the level at which the tail is cut.
func TestMomentsHoldUnderALogarithmWithAHeavyTail(t *testing.T) {
	wild := func(x []float32, rng *rand.Rand) float64 {
		return math.Exp(6*float64(x[0]) + 0.1*rng.NormFloat64()/math.Sqrt(rng.ExpFloat64()+0.01))
	}
	for _, l := range []sampler{wild, orElse(20, wild)} {
		d := simulate(l, 1500, 1)
		fit(t, d, schemas.Spec{Folds: 2}).NewEvaluator().Each(slice(d, 0, 30).X, func(_ int, p dist.Movable) { checkMoments(t, p) })
	}
}

func TestShortfallHoldsInTheFarthestTails(t *testing.T) {
	d := at(fit(t, simulate(linear, 300, 1), schemas.Spec{Folds: 2, Learner: "lasso"}), 0.5, 0.5, 0.5)
	for _, level := range []float64{1e-3, 1e-10, 1e-14, 1e-30} {
		// The levels below are level·exp(−x), for an exponential x.
		const points, reach = 2000, 20.0
		var want float64
		for k := range points {
			share := math.Exp(-reach * (float64(k) + 0.5) / points)
			want += share * reach / points * d.Quantile(level*share)
		}
		near(t, "the shortfall", dist.Shortfall(d, level), want, 0.01*math.Abs(want))
	}
}

func TestEveryKindOfTarget(t *testing.T) {
	unit := func(x []float32, rng *rand.Rand) float64 { return 1 / (1 + math.Exp(-3*linear(x, rng))) }
	for name, c := range map[string]struct {
		law  sampler
		spec schemas.Spec
	}{
		"heteroscedastic": {heteroscedastic, schemas.Spec{}},
		"bimodal":         {bimodal, schemas.Spec{}},
		"counts":          {counts, schemas.Spec{}},
		"lognormal":       {lognormal, quick},
		"ratings":         {ratings, quick},
		"capped":          {capped, quick},
		"zero-inflated":   {orElse(0, lognormal), quick},
		"inner atom":      {orElse(-0.5, linear), quick},
		"atom in counts":  {orElse(40, counts), quick},
		"binary":          {func(x []float32, rng *rand.Rand) float64 { return math.Floor(float64(x[0] + rng.Float32())) }, quick},
		"three values": {func(x []float32, rng *rand.Rand) float64 {
			return math.Sqrt(math.Floor(float64(2*x[0] + rng.Float32())))
		}, quick},
		"tenths":         {func(x []float32, rng *rand.Rand) float64 { return math.Round(10*linear(x, rng)) / 10 }, quick},
		"exact":          {func(x []float32, _ *rand.Rand) float64 { return float64(x[0]) }, schemas.Spec{Learner: "lasso"}},
		"constant":       {func([]float32, *rand.Rand) float64 { return 7 }, schemas.Spec{}},
		"support":        {unit, schemas.Spec{Learner: "boost", Support: &schemas.Interval{Lo: 0, Hi: 1}}},
		"uniform counts": {counts, schemas.Spec{Learner: "boost", Start: uniform}},
		"uniform zeros":  {orElse(0, unit), schemas.Spec{Learner: "boost", Start: uniform, Support: &schemas.Interval{Lo: 0, Hi: 1}}},
		"two folds":      {bimodal, schemas.Spec{Learner: "boost", Folds: 2}},
		"one term":       {bimodal, schemas.Spec{Learner: "boost", MaxTerms: 1}},
		"most terms":     {bimodal, schemas.Spec{Learner: "forest", MaxTerms: schemas.MaxTerms}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := simulate(c.law, 400, 1)
			checkModel(t, fit(t, d, c.spec), d)
			for _, small := range []Data{withoutFeatures(d), slice(d, 0, schemas.MinFitRows)} {
				checkModel(t, fit(t, small, c.spec), small)
			}
		})
	}
}

func TestAnyBasisWithAnyLearnerAndStart(t *testing.T) {
	d, fresh := simulate(bimodal, 300, 1), simulate(bimodal, 300, 2)
	blind := score(fit(t, withoutFeatures(d), schemas.Spec{Start: uniform, MaxTerms: 1}), withoutFeatures(fresh)).nll
	for _, basis := range []string{"cosine", "fourier", "legendre", "haar"} {
		for _, learner := range []string{"boost", "forest", "lasso", "mlp"} {
			for _, start := range []string{uniform, marginal, locationScale} {
				t.Run(basis+"/"+learner+"/"+start, func(t *testing.T) {
					t.Parallel()
					m := fit(t, d, schemas.Spec{Basis: basis, Learner: learner, Start: start, MaxTerms: 16, Folds: 2})
					checkModel(t, m, d)
					got := m.Describe()
					if got.Basis != basis || len(got.Starts) != 1 || got.Starts[0].Name != start ||
						slices.ContainsFunc(got.Starts[0].Learners, func(l schemas.LearnerDescription) bool { return l.Learner != learner }) {
						t.Errorf("the fit did not do as it was told: %+v", got)
					}
					// A model that has learned nothing gains 0, and the truth 1.5.
					within(t, "the gain over a flat density", blind-score(m, fresh).nll, 0.1, 2)
				})
			}
		}
	}
}

func TestCoresDoNotChangeTheModel(t *testing.T) {
	d := simulate(orElse(0.5, bimodal), 1200, 1)
	if one, four := fitWith(t, d, Options{Workers: 1}), fitWith(t, d, Options{Workers: 4}); !bytes.Equal(marshal(t, one), marshal(t, four)) {
		t.Error("one worker and four give different models")
	}
	if a, b := fit(t, d, schemas.Spec{Learner: "lasso"}), fit(t, d, schemas.Spec{Learner: "lasso", Seed: 1}); answers(at(a, 0.5, 0.5, 0.5)) == answers(at(b, 0.5, 0.5, 0.5)) {
		t.Error("the seed has no effect")
	}
}

func TestAnswersDoNotAllocate(t *testing.T) {
	d := simulate(orElse(0.5, bimodal), 400, 1)
	for _, spec := range []schemas.Spec{{}, quick} {
		e := fit(t, d, spec).NewEvaluator()
		allocations := testing.AllocsPerRun(20, func() {
			p := e.At(d.X.Row(0))
			p.Move(0.1, 1.1)
			dist.Moments(p)
			p.LogProb(p.Quantile(0.9))
		})
		within(t, "allocations an answer", allocations, 0, 0)
	}
}

func TestMoveShiftsAndStretchesResiduals(t *testing.T) {
	d := at(fit(t, simulate(lognormal, 400, 1), quick), 0.5, 0.5, 0.5)
	before := d.Residual(d.Quantile(0.8))
	near(t, "the residual of a normal's 80% quantile", before, 0.84, 0.15)
	d.Move(0.5, 2)
	near(t, "the moved quantile's residual", d.Residual(d.Quantile(0.8)), 0.5+2*before, 1e-5)
}
