package batch_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/schemas"
)

func forecast(t testing.TB, m *batch.Model, s *batch.State, q schemas.Query) *schemas.Forecast {
	t.Helper()
	f, err := m.Forecast(&q, s, now)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestForecastAgreesWithRowsAndWidens(t *testing.T) {
	m := shopModel(t)
	f := forecast(t, m, nil, schemas.Query{Row: schemas.Row{shopField(3)}, Horizon: 1000})
	if f.Times[0] != dayOf(shopDays).Format(time.RFC3339) || f.Key["shop"] != "4" {
		t.Errorf("the forecast of %v starts at %s", f.Key, f.Times[0])
	}
	for _, step := range []int{0, 9} {
		asked := answer(t, m, &schemas.Query{Row: schemas.Row{shopField(3), timeField(dayOf(shopDays + step))}})
		if !reflect.DeepEqual(asked.Answer.Quantiles, f.Answers[step].Quantiles) {
			t.Errorf("step %d has %v, and its row %v", step+1, f.Answers[step].Quantiles, asked.Answer.Quantiles)
		}
	}
	if untimed := answer(t, m, &schemas.Query{Row: schemas.Row{shopField(3)}}); *untimed.Answer.Mean != *f.Answers[0].Mean {
		t.Error("a row with no time is not the next step")
	}
	if first, tenth, last := *f.Answers[0].SD, *f.Answers[9].SD, *f.Answers[999].SD; !(1.3*first < tenth && tenth < last) {
		t.Errorf("the deviation goes from %v to %v to %v", first, tenth, last)
	}
}

func TestTotalsAllowForErrorsThatPersist(t *testing.T) {
	m, ratio := shopModel(t), 0.0
	for shop := range shops {
		f := forecast(t, m, nil, schemas.Query{Row: schemas.Row{shopField(shop)}, Horizon: 14, Sum: true})
		// The total of 14 steps of the autoregression has a deviation of 0.03·√Σ((1 − 0.8ᵏ)/0.2)².
		ratio += *f.Sum.SD / (0.03 * 14.5 * shopLevel(shop)) / shops
	}
	// Independent steps would give 0.4. Not knowing each shop's level adds about a tenth.
	if ratio < 0.9 || ratio > 1.35 {
		t.Errorf("totals have %.2f of their true deviation", ratio)
	}
	q := schemas.Query{Row: schemas.Row{shopField(0)}, Horizon: 14, Paths: 1000, Seed: new(int64(1))}
	f := forecast(t, m, nil, q)
	var fifth, sixth []float64
	for _, path := range f.Paths {
		fifth, sixth = append(fifth, path[4]), append(sixth, path[5])
	}
	if r, sd := stat.Correlation(fifth, sixth, nil), stat.StdDev(fifth, nil); math.Abs(r-0.8) > 0.1 || math.Abs(sd / *f.Answers[4].SD - 1) > 0.1 {
		t.Errorf("neighbouring steps correlate by %.2f, and deviate by %v for %v", r, sd, *f.Answers[4].SD)
	}
	if !reflect.DeepEqual(f, forecast(t, m, nil, q)) {
		t.Error("one seed gave two forecasts")
	}
}

func TestAFeatureThatIsNotKnownAheadIsMixedOver(t *testing.T) {
	t.Parallel()
	m := fit(t, timed, drawn(700, func(i int, rng *rand.Rand) schemas.Row {
		promotion := rng.IntN(4) / 3
		return timedRow(dayOf(i), 100+50*float64(promotion)+3*rng.NormFloat64(), schemas.TextField("promotion", []string{"no", "yes"}[promotion]))
	}))
	future := []schemas.Row{{timeField(dayOf(701)), schemas.TextField("promotion", "yes")}, {timeField(dayOf(700)), schemas.TextField("promotion", "no")}}
	f := forecast(t, m, nil, schemas.Query{Horizon: 3, Future: future})
	for step, want := range [][2]float64{{95, 105}, {145, 155}, {95, 152.5}} {
		if q := f.Answers[step].Quantiles; math.Abs(q[0]-want[0]) > 8 || math.Abs(q[2]-want[1]) > 8 {
			t.Errorf("step %d lies from %.0f to %.0f, not %v", step+1, q[0], q[2], want)
		}
	}
}

func TestSeveralTargetsHaveJointPaths(t *testing.T) {
	t.Parallel()
	var y, z float64
	m := fit(t, schemas.Spec{Target: two, Time: "at", Horizon: new(5), Family: "gaussian", Margins: "series"}, drawn(400, func(i int, rng *rand.Rand) schemas.Row {
		shared := rng.NormFloat64()
		y, z = y+shared+0.3*rng.NormFloat64(), z+shared+0.3*rng.NormFloat64()
		if i%20 == 7 {
			return timedRow(dayOf(i), y)
		}
		return timedRow(dayOf(i), y, schemas.NumberField("z", z))
	}))
	f := forecast(t, m, nil, schemas.Query{Sum: true, Paths: 3})
	if len(f.TargetPaths["z"]) != 3 || len(f.TargetPaths["z"][0]) != 5 || math.Abs(*f.Answers[0].Margins["z"].Mean-z) > 1 {
		t.Fatalf("the forecast is %+v", f)
	}
	// Hedged, the total has 0.4 of one target's deviation. Independent targets would give 1.4.
	f = forecast(t, m, nil, schemas.Query{Sum: true, Paths: 3, Portfolio: map[string]float64{"y": 1, "z": -1}})
	if ratio := *f.Sum.Portfolio.SD / *f.Sum.Margins["y"].SD; ratio > 0.8 || len(f.Paths) != 3 {
		t.Errorf("the hedge has %.2f of a target's deviation, and %d paths", ratio, len(f.Paths))
	}
}

func TestLaterRowsChangeNoEarlierForecast(t *testing.T) {
	m, later := shopModel(t), shopDaysOf(shopDays, shopDays+6)
	medians := func(s *batch.State) (medians []float64) {
		m.Predict(shopDaysOf(shopDays-2, shopDays+4), batch.PredictOptions{State: s}, func(_ int, p *batch.Prediction) { medians = append(medians, p.Margin(0).Quantile(0.5)) })
		return medians
	}
	// The rows of the last day asked about, and those after it, are tripled.
	changed := schemas.TableOf()
	changed.AppendTable(later)
	for i := 3 * shops; i < changed.Rows; i++ {
		changed.Column("y").Numbers[i] *= 3
	}
	var observed []float64
	s, other := m.Adopt(nil, nil), m.Adopt(nil, nil)
	m.Observe(s, later, now, func(_ int, p *batch.Prediction) { observed = append(observed, p.Margin(0).Quantile(0.5)) })
	m.Update(other, changed)
	if !reflect.DeepEqual(medians(s), medians(other)) || !reflect.DeepEqual(medians(s)[2*shops:], observed[:4*shops]) {
		t.Error("a row was answered from rows that are not earlier")
	}
	if reflect.DeepEqual(medians(s), medians(nil)) {
		t.Error("the earlier rows played no part")
	}
}

func TestAheadHidesTheLatestSteps(t *testing.T) {
	m, row := shopModel(t), shopDaysOf(shopDays+4, shopDays+5).Slice(0, 1)
	s := m.Adopt(nil, shopDaysOf(shopDays, shopDays+10))
	m.Predict(row, batch.PredictOptions{State: s, Ahead: 5}, func(_ int, p *batch.Prediction) {
		if got, want := p.Margin(0).Quantile(0.5), at(t, m, row.Row(0, nil)...).Quantile(0.5); got != want {
			t.Errorf("five steps ahead the median is %v, and was %v", got, want)
		}
	})
	last := m.Past(nil, "1", 1)
	if naive := m.SeasonalNaive(nil, "1", dayOf(shopDays), 0); naive.Quantile(0.5) != last.Y[0][0] || !m.AddSteps(last.Times[0], 1).Equal(dayOf(shopDays)) {
		t.Errorf("the naive forecast is %v, after %+v", naive.Quantile(0.5), last)
	}
}

func TestForecastSaysWhyItCannot(t *testing.T) {
	_, err := kindNamed(t, "continuous").fitted(t).Forecast(new(schemas.Query), nil, now)
	if err == nil || !strings.Contains(err.Error(), "no history") {
		t.Errorf("without history: %v", err)
	}
	_, err = shopModel(t).Forecast(&schemas.Query{Horizon: 5000, Sum: true, Draws: 100_000}, nil, now)
	if e := new(schemas.Error); !errors.As(err, &e) || e.Code != schemas.CodeTooLarge {
		t.Errorf("with too many draws: %v", err)
	}
}

// hourlyPanel returns a model of hourly series, and their rows of the day that follows.
func hourlyPanel(b *testing.B) (*batch.Model, *schemas.Table) {
	const hosts, hours = 50, 420
	rows := drawn(hosts*(hours+24), func(i int, rng *rand.Rand) schemas.Row {
		y := float64(10+i%hosts) * (2 + math.Sin(math.Pi*float64(i/hosts)/12) + 0.1*rng.NormFloat64())
		return timedRow(epoch.Add(time.Duration(i/hosts)*time.Hour), y, shopField(i%hosts))
	})
	m, err := batch.Fit(b.Context(), timed, rows.Slice(0, hosts*hours), batch.Options{})
	if err != nil {
		b.Fatal(err)
	}
	return m, rows.Slice(hosts*hours, rows.Rows)
}

func BenchmarkSeries(b *testing.B) {
	m, later := hourlyPanel(b)
	b.Run("a forecast of 48 steps", func(b *testing.B) {
		b.ReportAllocs()
		for i := 0; b.Loop(); i++ {
			forecast(b, m, nil, schemas.Query{Row: schemas.Row{shopField(i % 50)}})
		}
	})
	b.Run("1,200 rows observed", func(b *testing.B) {
		b.ReportAllocs()
		for s := m.Adopt(nil, nil); b.Loop(); {
			m.Observe(s, later, now, func(int, *batch.Prediction) {})
		}
	})
}
