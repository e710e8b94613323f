package batch_test

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/schemas"
)

// TestOddSeriesStillForecast wants the first step's median near the series' own
// level, and a snapshot that loads.
func TestOddSeriesStillForecast(t *testing.T) {
	daily := func(y func(i int, rng *rand.Rand) float64) func(int, *rand.Rand) schemas.Row {
		return func(i int, rng *rand.Rand) schemas.Row { return timedRow(dayOf(i), y(i, rng)) }
	}
	bounded := timed
	bounded.Support = &schemas.Interval{Lo: 0, Hi: 1}
	for name, c := range map[string]struct {
		spec        schemas.Spec
		rows        int
		draw        func(i int, rng *rand.Rand) schemas.Row
		want, slack float64
	}{
		"ten rows":   {timed, 10, daily(func(i int, rng *rand.Rand) float64 { return 50 + rng.NormFloat64() }), 50, 3},
		"a constant": {timed, 60, daily(func(int, *rand.Rand) float64 { return 7.5 }), 7.5, 0.01},
		"all zeros":  {timed, 60, daily(func(int, *rand.Rand) float64 { return 0 }), 0, 0.01},
		"a counter":  {timed, 200, daily(func(i int, _ *rand.Rand) float64 { return 1e12 + 5*float64(i) }), 1e12 + 1000, 5},
		"tiny units": {timed, 200, daily(func(i int, rng *rand.Rand) float64 { return 1e-20 * (float64(i) + rng.NormFloat64()) }), 2e-18, 3e-20},
		"a step":     {timed, 300, daily(func(i int, rng *rand.Rand) float64 { return float64(100*(i/280)) + rng.NormFloat64() }), 100, 5},
		"one glitch": {timed, 300, daily(func(i int, rng *rand.Rand) float64 {
			return 10 + 1e9*float64(1-min((i-200)*(i-200), 1)) + rng.NormFloat64()
		}), 10, 2},
		"hard support": {bounded, 200, daily(func(i int, rng *rand.Rand) float64 { return min(float64(i)/190+0.02*rng.Float64(), 1) }), 1, 0.03},
		"wild times": {timed, 200, func(i int, rng *rand.Rand) schemas.Row {
			at := map[int]time.Time{5: time.Unix(1, 0), 6: dayOf(80_000)}[i]
			if at.IsZero() {
				at = dayOf(i)
			}
			return timedRow(at, float64(i)+rng.NormFloat64())
		}, 200, 4},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m, err := batch.Load(snapshotOf(t, fit(t, c.spec, drawn(c.rows, c.draw))))
			if err != nil {
				t.Fatal(err)
			}
			f := forecast(t, m, nil, schemas.Query{Horizon: 3, Sum: true})
			if q := f.Answers[0].Quantiles; !(math.Abs(q[1]-c.want) <= c.slack && q[2]-q[0] <= 20*c.slack) || math.IsNaN(*f.Sum.SD) {
				t.Errorf("the first step has the quantiles %v, and the total a deviation of %v", q, *f.Sum.SD)
			}
		})
	}
}

func TestGaussianProcessMarginsChooseNoHistory(t *testing.T) {
	t.Parallel()
	spec := schemas.Spec{Target: two, Time: "at", Margins: "gp", Family: "gaussian", Calibration: "index"}
	if fit(t, spec, drawn(60, func(i int, rng *rand.Rand) schemas.Row {
		return timedRow(dayOf(i), rng.NormFloat64(), schemas.NumberField("z", rng.NormFloat64()))
	})).UsesHistory() {
		t.Error("the model uses history")
	}
}
