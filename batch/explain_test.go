package batch_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/schemas"
)

func fitRows(t testing.TB, spec schemas.Spec, n int, draw func(i int, rng *rand.Rand) schemas.Row) *batch.Model {
	t.Helper()
	rng, table := rand.New(rand.NewPCG(5, 5)), new(schemas.Table)
	for i := range n {
		table.Append(draw(i, rng))
	}
	m, err := batch.Fit(t.Context(), spec, table, batch.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// explained asks about a row, checks that the shifts add up, and returns the effects by field.
func explained(t *testing.T, m *batch.Model, row ...schemas.Field) map[string]schemas.Effect {
	t.Helper()
	reply, err := m.Answer(&schemas.Query{Row: row, Explain: true}, nil, time.Time{})
	if err != nil {
		t.Fatal(err)
	}
	a := reply.Answer
	if a.Margins != nil {
		a = a.Margins["y"]
	}
	effects, total := make(map[string]schemas.Effect), a.Explanation.Base
	for _, e := range a.Explanation.Effects {
		effects[e.Field], total = e, total+e.Shift
	}
	if math.Abs(total-a.Quantiles[1]) > 1e-6**a.SD {
		t.Errorf("the base and the shifts total %v, and the median is %v", total, a.Quantiles[1])
	}
	return effects
}

func TestAnExplanationTellsLocationFromSpread(t *testing.T) {
	number := schemas.NumberField
	m := fitRows(t, schemas.Spec{Target: schemas.Names{"y"}}, 3000, func(_ int, rng *rand.Rand) schemas.Row {
		a, b := rng.Float64(), rng.Float64()
		return schemas.Row{number("a", a), number("b", b), number("noise", rng.Float64()), number("y", 10*a+(0.2+2*b)*rng.NormFloat64())}
	})
	saved, _ := m.MarshalBinary()
	m, err := batch.Load(saved)
	if err != nil {
		t.Fatal(err)
	}
	// The model is additive, so the Shapley values are 10·(0.9 − 0.5), and 2.1 over
	// the geometric mean of 0.2 + 2b, which is 1.03.
	effects := explained(t, m, number("a", 0.9), number("b", 0.95), number("noise", 0.9))
	for field, want := range map[string]schemas.Effect{"a": {Shift: 4, Spread: 1}, "b": {Spread: 2.04}, "noise": {Spread: 1}} {
		if got := effects[field]; math.Abs(got.Shift-want.Shift) > 0.3 || math.Abs(math.Log(got.Spread/want.Spread)) > 0.15 || got.Value.Kind != schemas.Number {
			t.Errorf("%s: got %+v, want %+v", field, got, want)
		}
	}
	if absent := explained(t, m, number("b", 0.5))["a"]; absent.Spread < 1.5 || absent.Value.Kind != schemas.Missing {
		t.Errorf("an absent field should widen the answer: %+v", absent)
	}
}

func TestAnEntitysHistoryIsOneFieldOfAnExplanation(t *testing.T) {
	spec := schemas.Spec{Target: schemas.Names{"y"}, Time: "at", By: schemas.Names{"store"}, Horizon: new(1)}
	levels := []float64{100, 200, 300, 400}
	m := fitRows(t, spec, 1200, func(i int, rng *rand.Rand) schemas.Row {
		levels[i%4] += rng.NormFloat64()
		promotion := float64(rng.IntN(2))
		return schemas.Row{
			schemas.NumberField("at", 1.7e9+86400*float64(i/4)), schemas.TextField("store", fmt.Sprint("s", i%4)),
			schemas.NumberField("promotion", promotion), schemas.NumberField("y", levels[i%4]+10*promotion+rng.NormFloat64()),
		}
	})
	effects := explained(t, m, schemas.TextField("store", "s3"), schemas.NumberField("promotion", 1))
	if _, listed := effects["store"]; listed || effects[batch.HistoryField].Shift < 50 || math.Abs(effects["promotion"].Shift-5) > 1.5 {
		t.Errorf("got %+v", effects)
	}
}

func TestEachTargetOfAnAnswerIsExplained(t *testing.T) {
	spec := schemas.Spec{Target: schemas.Names{"z", "y"}, Margins: "gp", Family: "gaussian", Calibration: "constant"}
	m := fitRows(t, spec, 200, func(_ int, rng *rand.Rand) schemas.Row {
		x := rng.Float64()
		return schemas.Row{schemas.NumberField("x", x), schemas.NumberField("y", 10*x+rng.NormFloat64()), schemas.NumberField("z", rng.NormFloat64())}
	})
	if got := explained(t, m, schemas.NumberField("x", 0.1))["x"]; math.Abs(got.Shift+4) > 0.7 {
		t.Errorf("got %+v, want a shift of −4", got)
	}
}

func BenchmarkExplain(b *testing.B) {
	draw := func(_ int, rng *rand.Rand) (row schemas.Row) {
		y := rng.NormFloat64()
		for j := range 20 {
			x := rng.NormFloat64()
			row, y = append(row, schemas.NumberField(fmt.Sprint("x", j), x)), y+math.Sin(x*float64(j%3))+0.05*x*y
		}
		return append(row, schemas.NumberField("y", y))
	}
	m, row := fitRows(b, schemas.Spec{Target: schemas.Names{"y"}}, 10_000, draw), draw(0, rand.New(rand.NewPCG(1, 1)))
	b.ReportAllocs()
	for b.Loop() {
		m.Explain(row, batch.PredictOptions{})
	}
}
