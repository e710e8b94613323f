package joint

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/copula/copulatest"
	"github.com/ogive-project/ogive/copula/family"
	"github.com/ogive-project/ogive/schemas"
)

var quickMargins = schemas.Spec{Learner: "lasso"}

func TestFourTargetsOfAllKinds(t *testing.T) {
	truth, _ := copulatest.Elliptical(4, 0, 7)
	turn := 0
	rows, names := copulatest.VineTable(truth, 1200, 1, func(_ float64, u family.Prob) float64 {
		turn++
		return [4]copulatest.Margin{copulatest.Normal, copulatest.Skewed, copulatest.Count, copulatest.ZeroInflated}[turn%4](0, u)
	})
	d := dataOf(t, rows, names[2:]...)
	for i := 0; i < rows.Rows; i += 3 {
		d.Y[i%4][i] = math.NaN()
	}
	m := mustFit(t, d, optionsOf(quickMargins))
	b, err := m.MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	loaded, err := Load(b, 4, d.X.Levels)
	if err != nil {
		t.Fatal(err)
	}
	j, again, want := at(m.NewEvaluator(), d, d.X.Row(0)), at(loaded.NewEvaluator(), d, d.X.Row(0)), truth.NewEvaluator()
	for a := range names {
		for b := range a {
			// The standard error is near 0.02.
			if got := j.Pair(a, b); !near(got.Tau, want.Pair(a, b).Tau, 0.07) || !(got.TauLo < got.Tau && got.TauHi < got.Tau+0.12) || got != again.Pair(a, b) {
				t.Errorf("targets %d and %d have %+v, want τ = %.3f", a, b, got, want.Pair(a, b).Tau)
			}
		}
	}
	if v := describe(m, d).Vine; len(v.Pairs) != 6 || len(v.Edges) < 3 || !strings.Contains(v.Summary, "does not change with the features") {
		t.Errorf("the vine has %d pairs and %d edges: %s", len(v.Pairs), len(v.Edges), v.Summary)
	}
	if _, err := Fit(t.Context(), d, optionsOf(schemas.Spec{Margins: schemas.GPMargins})); err == nil || !strings.Contains(err.Error(), "--margins series") {
		t.Errorf("Gaussian margins for four targets gave %v", err)
	}
}

func TestRowsThatLackATargetTeachTheOther(t *testing.T) {
	rows, _ := draw(400, family.Gaussian, steady(0.5), copulatest.Normal, copulatest.Normal)
	d := dataOf(t, rows)
	// The first target is 100 higher in the rows that lack the second, which are half.
	for i := 0; i < rows.Rows; i += 2 {
		d.Y[0][i], d.Y[1][i] = d.Y[0][i]+100, math.NaN()
	}
	if j := at(mustFit(t, d, optionsOf(quickMargins)).NewEvaluator(), d, d.X.Row(0)); !near(j.Margins[0].Survival(50), 0.5, 0.15) {
		t.Errorf("the first target is high with probability %v", j.Margins[0].Survival(50))
	}
	// Gaussian margins, which have to be asked for, leave those rows out.
	gaussian := mustFit(t, d, optionsOf(schemas.Spec{Margins: schemas.GPMargins, Family: "gaussian", Calibration: "constant"}))
	if high := at(gaussian.NewEvaluator(), d, d.X.Row(0)).Margins[0].Survival(50); high > 1e-9 {
		t.Errorf("under Gaussian margins, the first target is high with probability %v", high)
	}

	for i := 1; i < rows.Rows; i += 2 {
		d.Y[0][i] = math.NaN()
	}
	m := mustFit(t, d, optionsOf(quickMargins))
	tau, lo, hi := at(m.NewEvaluator(), d, d.X.Row(0)).Tau(0, 1)
	if warnings := describe(m, d).Copula.Warnings; tau != 0 || lo > -0.99 || hi < 0.99 || len(warnings) != 1 {
		t.Errorf("targets that never come together have τ = %v, from %v to %v, and the warnings %q", tau, lo, hi, warnings)
	}

	d.Y[1] = slices.Repeat([]float64{math.NaN()}, rows.Rows)
	if _, err := Fit(t.Context(), d, optionsOf(quickMargins)); err == nil || !strings.Contains(err.Error(), `"y2" has 0`) {
		t.Errorf("a target with no values gave %v", err)
	}
}

func TestCountsOfRowsAreEvidence(t *testing.T) {
	rows := new(schemas.Table)
	for _, y := range [][2]float64{{0, 0}, {0, 1}, {1, 0}, {1, 1}} {
		rows.Append(schemas.Row{schemas.NumberField("y1", y[0]), schemas.NumberField("y2", y[1])})
	}
	d := dataOf(t, rows)
	d.Counts = []float64{400, 100, 100, 400}
	j := at(mustFit(t, d, optionsOf(quickMargins)).NewEvaluator(), d, nil)
	if p, apart := rectangle(j, [2]float64{0.5, 0.5}, [2]float64{inf, inf}); !near(p, 0.4, 0.03) || !near(apart, 0.25, 0.02) {
		t.Errorf("both are 1 with probability %v, or %v if independent", p, apart)
	}
}

func TestIntervalsReachOutForTheMarginsErrors(t *testing.T) {
	covered := 0
	for seed := range uint64(6) {
		law := copulatest.Law{Family: family.Gaussian, Features: 2, Tau: steady(0.8), Margins: [2]copulatest.Margin{copulatest.Skewed, copulatest.Skewed}}
		rows, _ := law.Draw(500, seed)
		d := dataOf(t, rows)
		m := mustFit(t, d, optionsOf(schemas.Spec{Margins: schemas.SeriesMargins, Family: "gaussian", Calibration: "constant"}))
		if tau, lo, hi := at(m.NewEvaluator(), d, d.X.Row(0)).Tau(0, 1); lo < 0.8 && 0.8 < hi && tau-lo < 0.06 {
			covered++
		}
	}
	if covered < 5 {
		t.Errorf("%d of 6 intervals held τ", covered)
	}
}

func TestGaussianMarginsWidenForWhatIsUnknown(t *testing.T) {
	const n = 100
	rows := groups(n, func(g, _ int) schemas.Row { return schemas.Row{{Name: "site", Value: schemas.Parse("ab"[g : g+1])}} })
	d := dataOf(t, rows)
	for i := range n {
		d.Y[0][i] += 20
	}
	e := mustFit(t, d, optionsOf(schemas.Spec{Margins: schemas.GPMargins, Family: "frank"})).NewEvaluator()
	for level, want := range map[float32]float64{0: 1, feature.Unseen: 10, float32(math.NaN()): 10} {
		if sd := at(e, d, []float32{level}).Margins[0].(*normal).sd; !near(sd/want, 1, 0.2) {
			t.Errorf("at the level %v the spread is %v, want %v", level, sd, want)
		}
	}
}

func TestSummariesSayWhen(t *testing.T) {
	curve := func(taus ...float64) (points []schemas.TauPoint) {
		for i, tau := range taus {
			points = append(points, schemas.TauPoint{Index: float64(i), Tau: tau, Lo: tau - 0.1, Hi: tau + 0.1})
		}
		return points
	}
	load := func(name string, beta float64) []schemas.Loading {
		return []schemas.Loading{{Feature: name, Beta: beta}}
	}
	for want, d := range map[string]schemas.CopulaDescription{
		"a and b show no clear dependence (τ = 0.00).":                                               {Curve: curve(-0.001)},
		"opposite directions, most closely when load is low (τ = -0.60) and least when load is high": {Curve: curve(-0.6, -0.4, -0.2), StandardBeta: load("load", 1)},
		"together when site is b (τ up to 0.50), and in opposite directions when site is not b":      {Curve: curve(-0.5, 0, 0.5), StandardBeta: load("site=b", 1)},
		"most closely when hour is near 1 ":                                                          {Curve: curve(0.2, 0.7, 0.3), StandardBeta: load("hour", 1), Beta: map[string]float64{"hour": 1}},
	} {
		if got := summarize(&d, [2]string{"a", "b"}, nil, family.Tails{}); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q in it", got, want)
		}
	}
}
