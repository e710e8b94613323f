package batch_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/internal/disttest"
	"github.com/ogive-project/ogive/schemas"
)

var (
	timed = schemas.Spec{Target: one, Time: "at"}
	epoch = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
)

func dayOf(n int) time.Time { return epoch.AddDate(0, 0, n) }

func timeField(at time.Time) schemas.Field { return schemas.TextField("at", at.Format(time.RFC3339)) }

func timedRow(at time.Time, y float64, others ...schemas.Field) schemas.Row {
	return append(schemas.Row{timeField(at), schemas.NumberField("y", y)}, others...)
}

// drawn returns the table of n rows that draw gives.
func drawn(n int, draw func(i int, rng *rand.Rand) schemas.Row) *schemas.Table {
	rng, t := rand.New(rand.NewPCG(1, 13)), new(schemas.Table)
	for i := range n {
		t.Append(draw(i, rng))
	}
	return t
}

// tally scores predictions of the first target.
type tally struct{ rows, errors, covered float64 }

func (s *tally) add(p *batch.Prediction, y float64) {
	d := p.Margin(0)
	if s.rows, s.errors = s.rows+1, s.errors+math.Abs(y-d.Quantile(0.5)); batch.Covers(0.9, batch.RowPIT(d, y, int64(s.rows), 0)) {
		s.covered++
	}
}

// want checks the median's mean error, and that the 90% interval's coverage is
// within three standard errors and three points of that.
func (s *tally) want(t *testing.T, mostError float64) {
	t.Helper()
	err, coverage := s.errors/s.rows, s.covered/s.rows
	if !(err <= mostError && math.Abs(coverage-0.9) <= 0.03+3*math.Sqrt(0.09/s.rows)) {
		t.Errorf("over %v rows the mean error is %.3g, where %.3g would do, and the coverage %.3f", s.rows, err, mostError, coverage)
	}
}

// frozen scores later rows from the model's own state, and followed as they arrive.
func frozen(m *batch.Model, rows *schemas.Table) *tally {
	s := new(tally)
	m.Each(rows, now, func(i int, p *batch.Prediction) { s.add(p, rows.Column("y").Numbers[i]) })
	return s
}

func followed(m *batch.Model, rows *schemas.Table) *tally {
	s := new(tally)
	m.Observe(m.Adopt(nil, nil), rows, now, func(i int, p *batch.Prediction) { s.add(p, rows.Column("y").Numbers[i]) })
	return s
}

// A normal's mean error is 0.8 of its deviation. The bounds below allow a quarter
// to a half more than that of the true law.
func TestHistoryIsFollowed(t *testing.T) {
	for name, c := range map[string]struct {
		train, test int
		draw        func(i int, rng *rand.Rand) schemas.Row
		score       func(*batch.Model, *schemas.Table) *tally
		mostError   float64
		step        schemas.Step
	}{
		"a trend with a weekend": {700, 30, func(i int, rng *rand.Rand) schemas.Row {
			return timedRow(dayOf(i), 100+0.2*float64(i)+20*float64(i%7/5)+3*rng.NormFloat64())
		}, frozen, 3.6, "1d"},
		"a trend at irregular times": {1500, 100, func(i int, rng *rand.Rand) schemas.Row {
			days, x := (float64(i)+rng.Float64())/4, rng.Float64()
			return timedRow(epoch.Add(time.Duration(days*24*float64(time.Hour))), 0.1*days+10*x+2*rng.NormFloat64(), schemas.NumberField("x", x))
		}, frozen, 2.4, ""},
		"a cycle that no calendar has": {600, 40, func(i int, rng *rand.Rand) schemas.Row {
			return timedRow(epoch.Add(time.Duration(i)*time.Minute), 10*math.Sin(2*math.Pi*float64(i)/37)+rng.NormFloat64())
		}, frozen, 1.2, "1m"},
		"months": {144, 24, func(i int, rng *rand.Rand) schemas.Row {
			return timedRow(epoch.AddDate(0, i+1, -1), 50+float64(i)/4+10*math.Cos(math.Pi*float64(i)/6)+rng.NormFloat64())
		}, followed, 1.3, "1mo"},
		"gaps and repeats": {800, 100, func(i int, rng *rand.Rand) schemas.Row {
			hour := i + i/5 - i%50/49
			return timedRow(epoch.Add(time.Duration(hour)*time.Hour), 10*math.Sin(2*math.Pi*float64(hour)/24)+rng.NormFloat64())
		}, followed, 1.25, "1h"},
		"the past of another field": {800, 100, func(i int, rng *rand.Rand) schemas.Row {
			x := func(i int) float64 { return rand.New(rand.NewPCG(7, uint64(i+9)*0x9e3779b97f4a7c15)).NormFloat64() }
			return timedRow(dayOf(i), 5*x(i-3)+rng.NormFloat64(), schemas.NumberField("x", x(i)))
		}, followed, 1.3, "1d"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rows := drawn(c.train+c.test, c.draw)
			m := fit(t, timed, rows.Slice(0, c.train))
			if h := m.Describe().History; h == nil || h.Step != c.step {
				t.Fatalf("the history is %+v", h)
			}
			c.score(m, rows.Slice(c.train, rows.Rows)).want(t, c.mostError)
		})
	}
}

func at(t *testing.T, m *batch.Model, row ...schemas.Field) dist.Distribution {
	t.Helper()
	d, err := m.At(row)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func widthOf(d dist.Distribution) float64 { return d.Quantile(0.95) - d.Quantile(0.05) }

func TestRecurringDatesAreFound(t *testing.T) {
	t.Parallel()
	level := func(day time.Time) float64 {
		switch {
		case day.Day() == 1:
			return 160
		case day.Month() == time.November && day.Weekday() == time.Thursday && (day.Day()-1)/7 == 3:
			return 50
		}
		return 100
	}
	m := fit(t, timed, drawn(1400, func(i int, rng *rand.Rand) schemas.Row {
		return timedRow(dayOf(i), level(dayOf(i))+4*rng.NormFloat64())
	}))
	for _, date := range []string{"2023-11-22", "2023-11-23", "2023-11-30", "2023-12-01", "2023-12-02"} {
		day, _ := time.Parse(time.DateOnly, date)
		if got := at(t, m, timeField(day)).Quantile(0.5); math.Abs(got-level(day)) > 8 {
			t.Errorf("the median for %s is %.0f, not %.0f", date, got, level(day))
		}
	}
}

func TestADailyRhythmKeepsToTheWallClock(t *testing.T) {
	t.Parallel()
	spec := timed
	spec.TimeZone = "America/New_York"
	// The clocks go forward on 8 March, a day after the last row.
	rows := drawn(24*30, func(i int, rng *rand.Rand) schemas.Row {
		at := time.Date(2020, 2, 8, 0, 0, 0, 0, spec.Zone()).Add(time.Duration(i) * time.Hour)
		return timedRow(at, float64(30*(at.Hour()%12/11))+rng.NormFloat64())
	})
	frozen(fit(t, spec, rows.Slice(0, 24*28)), rows.Slice(24*28, rows.Rows)).want(t, 1.3)
}

func TestVolatilityIsFollowed(t *testing.T) {
	t.Parallel()
	variance, day := 1.0, epoch
	var deviations []float64
	rows := drawn(2500, func(_ int, rng *rand.Rand) schemas.Row {
		for day = day.AddDate(0, 0, 1); day.Weekday()%6 == 0; {
			day = day.AddDate(0, 0, 1)
		}
		y := math.Sqrt(variance) * rng.NormFloat64()
		deviations, variance = append(deviations, math.Sqrt(variance)), 0.02+0.12*y*y+0.86*variance
		return timedRow(day, y)
	})
	m := fit(t, timed, rows.Slice(0, 2000))
	if step := m.Describe().History.Step; step != "1bd" {
		t.Errorf("the step is %q", step)
	}
	var miss float64
	m.Observe(m.Adopt(nil, nil), rows.Slice(2000, 2500), now, func(i int, p *batch.Prediction) {
		miss += math.Abs(math.Log(widthOf(p.Margin(0))/(2*1.645*deviations[2000+i]))) / 500
	})
	// A constant width misses by 0.25.
	if miss > 0.12 {
		t.Errorf("the width misses that of the true GARCH law by %.2f nats", miss)
	}
}

func TestMassesAndBoundsStayTrue(t *testing.T) {
	for name, c := range map[string]struct {
		draw func(level float64, rng *rand.Rand) float64
		step float64
		zero float64 // the chance of a zero at level 1
	}{
		"intermittent counts": {func(level float64, rng *rand.Rand) float64 {
			return float64(rng.IntN(4)/3) * math.Ceil(level*2*rng.Float64())
		}, 1, 0.75},
		"large counts": {func(level float64, rng *rand.Rand) float64 { return math.Round(level * (40 + 5*rng.NormFloat64())) }, 1, 0},
		"zeros and amounts": {func(level float64, rng *rand.Rand) float64 {
			return float64(rng.IntN(2)) * level * (1 + rng.ExpFloat64())
		}, 0, 0.5},
		"never negative": {func(level float64, rng *rand.Rand) float64 { return level * rng.ExpFloat64() }, 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := fit(t, timed, drawn(1200, func(i int, rng *rand.Rand) schemas.Row {
				return timedRow(dayOf(i/4), c.draw(float64(1+i%4), rng), schemas.TextField("item", fmt.Sprint("i", i%4)))
			}))
			d := at(t, m, schemas.TextField("item", "i0"))
			disttest.Check(t, d)
			if d.Masses().Step != c.step || math.Abs(d.Mass(0)-c.zero) > 0.12 || d.Quantile(1e-4) < 0 {
				t.Errorf("the step is %v, a zero has the chance %.2f, and the least quantile is %v", d.Masses().Step, d.Mass(0), d.Quantile(1e-4))
			}
		})
	}
}

const (
	shops    = 60
	shopDays = 120
)

func shopLevel(shop int) float64 { return 20 * math.Pow(1.08, float64(shop)) }

func shopField(shop int) schemas.Field { return schemas.NumberField("shop", float64(shop+1)) }

// shopRows has numbered shops of many sizes, whose errors persist from day to day.
var shopRows = sync.OnceValue(func() *schemas.Table {
	var errors [shops]float64
	return drawn(shops*(shopDays+14), func(i int, rng *rand.Rand) schemas.Row {
		shop := i % shops
		errors[shop] = 0.8*errors[shop] + 0.03*rng.NormFloat64()
		return timedRow(dayOf(i/shops), shopLevel(shop)*(1+errors[shop]), shopField(shop))
	})
})

var shopKind = kind{spec: timed}

// shopModel is fitted, once, to the first shopDays days.
func shopModel(t testing.TB) *batch.Model {
	t.Helper()
	k := &shopKind
	k.once.Do(func() { k.model, k.err = batch.Fit(t.Context(), k.spec, shopDaysOf(0, shopDays), batch.Options{}) })
	if k.err != nil {
		t.Fatal(k.err)
	}
	return k.model
}

func shopDaysOf(from, to int) *schemas.Table { return shopRows().Slice(from*shops, to*shops) }

func TestEachEntityHasItsOwnScale(t *testing.T) {
	m := shopModel(t)
	if key := m.Describe().Key; key == nil || !key.Inferred || !slices.Equal(key.Fields, []string{"shop"}) || key.Entities != shops {
		t.Fatalf("the key is %+v", key)
	}
	for shop := range shops {
		if ratio := widthOf(at(t, m, shopField(shop))) / (2 * 1.645 * 0.03 * shopLevel(shop)); ratio < 0.7 || ratio > 1.5 {
			t.Errorf("shop %d has %.2f of its true width", shop+1, ratio)
		}
	}
}

func TestANewEntityBorrowsAndThenHasItsOwnScale(t *testing.T) {
	m, shop := shopModel(t), shopField(999)
	if d := at(t, m, shop); d.Quantile(0.05) > shopLevel(10) || d.Quantile(0.95) < shopLevel(45) {
		t.Errorf("a new shop lies from %.0f to %.0f", d.Quantile(0.05), d.Quantile(0.95))
	}
	s := m.Adopt(nil, nil)
	m.Update(s, drawn(12, func(i int, rng *rand.Rand) schemas.Row {
		return timedRow(dayOf(shopDays+i), 5000+150*rng.NormFloat64(), shop)
	}))
	if d := at(t, m.WithState(s), shop); math.Abs(d.Quantile(0.5)-5000) > 400 || widthOf(d) > 1500 {
		t.Errorf("after 12 rows near 5,000 it has a median of %.0f, and a width of %.0f", d.Quantile(0.5), widthOf(d))
	}
}

func TestKeyIsInferred(t *testing.T) {
	label := func(name string, n int) schemas.Field { return schemas.TextField(name, fmt.Sprint(name, n)) }
	for name, c := range map[string]struct {
		spec schemas.Spec
		draw func(i int, rng *rand.Rand) schemas.Row
		want []string
	}{
		"two fields make times unique": {timed, func(i int, rng *rand.Rand) schemas.Row {
			return timedRow(dayOf(i/12), rng.Float64(), label("item", i%4), label("store", i%12/4), label("weather", rng.IntN(3)))
		}, []string{"item", "store"}},
		"a size is no key beside a number": {timed, func(i int, rng *rand.Rand) schemas.Row {
			return timedRow(dayOf(i/10), rng.Float64(), schemas.NumberField("area", float64(1000+137*(i%10))), schemas.NumberField("store", float64(i%10)))
		}, []string{"store"}},
		"a measurement is no key": {timed, func(i int, rng *rand.Rand) schemas.Row {
			return timedRow(dayOf(i/3), rng.Float64(), schemas.NumberField("distance", float64(100+17*rng.IntN(100))))
		}, nil},
		"a weekday does not split a series": {timed, func(i int, rng *rand.Rand) schemas.Row {
			return timedRow(dayOf(i), float64(i%7)+rng.Float64(), label("weekday", i%7))
		}, nil},
		"hosts take turns": {timed, func(i int, rng *rand.Rand) schemas.Row {
			return timedRow(epoch.Add(time.Duration(i)*2*time.Second), rng.Float64(), label("host", i%5))
		}, []string{"host"}},
		"without time, the category that explains most": {schemas.Spec{Target: one, Learner: "lasso"}, func(i int, rng *rand.Rand) schemas.Row {
			return schemas.Row{schemas.NumberField("y", float64(i%5)+rng.Float64()), label("host", i%5), label("colour", rng.IntN(9))}
		}, []string{"host"}},
		"an ignored field is no key": {schemas.Spec{Target: one, Time: "at", Ignore: schemas.Names{"store"}}, func(i int, rng *rand.Rand) schemas.Row {
			return timedRow(dayOf(i/10), rng.Float64(), label("store", i%10))
		}, nil},
		"none turns it off": {schemas.Spec{Target: one, Time: "at", By: schemas.Names{schemas.None}}, func(i int, rng *rand.Rand) schemas.Row {
			return timedRow(dayOf(i/10), rng.Float64(), label("store", i%10))
		}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.spec.Learner, c.spec.Horizon = "lasso", new(0)
			if m := fit(t, c.spec, drawn(360, c.draw)); !slices.Equal(m.KeyFields(), c.want) || m.UsesHistory() {
				t.Errorf("the key is %q, and history is used: %v", m.KeyFields(), m.UsesHistory())
			}
		})
	}
}

func TestAnInferredKeyStaysAcrossRefits(t *testing.T) {
	t.Parallel()
	spec := schemas.Spec{Target: one, Learner: "lasso"}
	rows := drawn(900, func(i int, rng *rand.Rand) schemas.Row {
		host, zone := rng.IntN(4), rng.IntN(4)
		y := float64(host + 20*zone*min(i/200, 1))
		return schemas.Row{schemas.NumberField("y", y+rng.Float64()), schemas.TextField("host", fmt.Sprint("h", host)), schemas.TextField("zone", fmt.Sprint("z", zone))}
	})
	m, err := batch.Fit(t.Context(), spec, rows, batch.Options{Previous: fit(t, spec, rows.Slice(0, 200))})
	if err != nil || !slices.Equal(m.KeyFields(), []string{"host"}) {
		t.Errorf("the key became %q: %v", m.KeyFields(), err)
	}
}

func TestAThinWindowLearnsFromTheState(t *testing.T) {
	t.Parallel()
	spec := timed
	spec.By = schemas.Names{"shop"}
	first := fit(t, spec, shopDaysOf(0, 1))
	s := first.Adopt(nil, nil)
	first.Update(s, shopDaysOf(1, 30))
	m, err := batch.Fit(t.Context(), spec, shopDaysOf(29, 30), batch.Options{Previous: first, State: s})
	if err != nil || first.UsesHistory() || !m.UsesHistory() {
		t.Fatalf("history is used at first: %v, and later: %v; %v", first.UsesHistory(), m != nil && m.UsesHistory(), err)
	}
	if past := m.Past(m.Adopt(s, nil), "1", 100); len(past.Times) != 30 {
		t.Errorf("%d of a shop's 30 rows are left", len(past.Times))
	}
	// The true law's mean error is 0.024 of the mean level, which is 418.
	followed(m, shopDaysOf(30, 40)).want(t, 13)
}
