package backtest_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/online/backtest"
	"github.com/ogive-project/ogive/schemas"
)

var quick = schemas.Spec{
	Target: schemas.Names{"y"}, Features: schemas.Names{"x"}, MinRows: 300, RefitRows: 200,
	Folds: 2, MaxTerms: 1, Learner: "lasso", Start: "location-scale",
}

// rows returns hourly rows of y = 2x + noise, which step up by 3 after row step.
func rows(n, step int) *schemas.Table {
	rng, t := rand.New(rand.NewPCG(1, 1)), new(schemas.Table)
	for i := range n {
		x := rng.NormFloat64()
		y := 2*x + rng.NormFloat64()
		if i >= step {
			y += 3
		}
		t.Append(schemas.Row{schemas.NumberField("at", 1.7e9+3600*float64(i)), schemas.NumberField("x", x), schemas.NumberField("y", y)})
	}
	return t
}

// replayed is a report, with the number and the median of each scored row.
type replayed struct {
	schemas.Backtest
	rows    []int64
	medians []float64
}

func replay(spec schemas.Spec, t *schemas.Table, chunk int) (r replayed, err error) {
	b, err := backtest.New(spec, backtest.Options{Visit: func(row int64, p *batch.Prediction, _ [2]float64) error {
		r.rows, r.medians = append(r.rows, row), append(r.medians, p.Margin(0).Quantile(0.5))
		return nil
	}})
	for from := 0; from < t.Rows && err == nil; from += chunk {
		_, err = b.Add(context.Background(), t.Slice(from, min(from+chunk, t.Rows)))
	}
	if err == nil {
		r.Backtest, err = b.Report()
	}
	return r, err
}

func mustReplay(t *testing.T, spec schemas.Spec, table *schemas.Table, chunk int) replayed {
	t.Helper()
	r, err := replay(spec, table, chunk)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestAnOutcomeShowsOnlyOnceItHasArrived(t *testing.T) {
	const changed = 430 // from 0
	for _, delay := range []int{0, 30} {
		spec := quick
		spec.Delay = delay
		table := rows(520, 380)
		before := mustReplay(t, spec, table, 520)
		table.Find("y").Numbers[changed]++
		after := mustReplay(t, spec, table, 77)

		first := changed + 1 + delay - (300 + delay) // among the scored rows
		if after.rows[0] != int64(301+delay) || !slices.Equal(before.medians[:first], after.medians[:first]) {
			t.Errorf("delay %d: scoring starts at row %d, or an answer knew of a later outcome", delay, after.rows[0])
		}
		if slices.Equal(before.medians[first:first+3], after.medians[first:first+3]) {
			t.Errorf("delay %d: the outcome had no effect once it had arrived", delay)
		}
	}
}

func TestRowsKeepTheirNumbersInTheInput(t *testing.T) {
	table := rows(310, 310)
	for _, i := range []int{0, 305} {
		table.Find("y").Numbers[i] = math.NaN()
	}
	r := mustReplay(t, quick, table, 100)
	if want := []int64{302, 303, 304, 305, 307, 308, 309, 310}; !slices.Equal(r.rows, want) || r.Rejected != 2 {
		t.Errorf("scored %v and rejected %d", r.rows, r.Rejected)
	}
	if r.Rows != 8 || r.Frozen.Rows != 8 || r.Baseline.Rows != 8 || r.Refits != 1 {
		t.Errorf("got %+v", r.Backtest)
	}
}

func TestRefitsByTimeRunOnTheRowsTimes(t *testing.T) {
	spec := quick
	spec.RefitRows, spec.RefitEvery = 10_000, schemas.Duration(100*time.Hour)
	if _, err := backtest.New(spec, backtest.Options{}); !errors.Is(err, schemas.ErrBadRequest) {
		t.Errorf("without a time field: %v", err)
	}
	spec.Time = "at"
	table := rows(650, 650)
	table.Find("at").Numbers[350] = 4e9
	if r := mustReplay(t, spec, table, 650); r.Refits != 4 {
		t.Errorf("%d refits, want those at rows 300, 400, 500 and 600", r.Refits)
	}
}

func TestTooFewRowsAreAnErrorThatSaysSo(t *testing.T) {
	aged := quick
	aged.Time, aged.WindowAge = "at", schemas.Duration(24*time.Hour)
	for want, c := range map[string]struct {
		spec schemas.Spec
		rows int
	}{"starts after 300 usable rows, and there are 250": {quick, 250}, "the window held 25": {aged, 400}} {
		if _, err := replay(c.spec, rows(c.rows, c.rows), 100); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAVisitsErrorEndsTheReplay(t *testing.T) {
	full := errors.New("the disk is full")
	b, err := backtest.New(quick, backtest.Options{Visit: func(int64, *batch.Prediction, [2]float64) error { return full }})
	if err == nil {
		_, err = b.Add(t.Context(), rows(700, 700))
	}
	if !errors.Is(err, full) {
		t.Errorf("got %v", err)
	}
}

func TestEveryKindOfTargetRecoversFromAChange(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	chance := func(p float64) float64 { return math.Floor(rng.Float64() + p) }
	// Each draws y before the change, when k is 0, and after it, when k is 1.
	for _, target := range []struct {
		name string
		draw func(k float64) float64
	}{
		{"a constant that starts to vary", func(k float64) float64 { return 5 + k*rng.NormFloat64() }},
		{"a value that sticks", func(k float64) float64 { return 5 + (1-k)*rng.NormFloat64() }},
		{"a flag", func(k float64) float64 { return chance(0.1 + 0.7*k) }},
		{"counts", func(k float64) float64 { return distuv.Poisson{Lambda: 2 + 6*k, Src: rng}.Rand() }},
		{"mostly zeros", func(k float64) float64 { return chance(0.2+0.7*k) * rng.ExpFloat64() }},
		{"latencies", func(k float64) float64 { return math.Exp(2*k + rng.NormFloat64()/2) }},
		{"a share that passes its old range", func(k float64) float64 { return (1 + 2*k) * rng.Float64() }},
	} {
		const change, settled, end = 700, 900, 1300
		table, spec := rows(end, end), quick
		for i := range end {
			table.Find("y").Numbers[i] = target.draw(float64(i / change))
		}
		spec.MinRows, spec.RefitRows = 600, end
		var after batch.Scores
		b, err := backtest.New(spec, backtest.Options{Visit: func(row int64, p *batch.Prediction, y [2]float64) error {
			if row > settled {
				after.Add(p, y[:], 1, row)
			}
			return nil
		}})
		if err == nil {
			_, err = b.Add(t.Context(), table)
		}
		if err != nil {
			t.Fatal(err)
		}
		r, err := b.Report()
		if coverage := after.Result().Coverage["0.9"]; err != nil || r.Drifts == 0 || r.Failures > 0 || coverage < 0.85 || coverage > 0.96 || r.CRPS > r.Frozen.CRPS {
			t.Errorf("%s: coverage %v, error %v, report %+v", target.name, coverage, err, r)
		}
	}
}

func TestTwoTargetsAreScoredJointly(t *testing.T) {
	table, spec := rows(400, 400), quick
	second := schemas.Column{Name: "y2"}
	for i, y := range table.Find("y").Numbers {
		second.Append(schemas.NumberValue(y - 2*table.Find("x").Numbers[i] + math.Sin(float64(i*i))))
	}
	table.Columns = append(table.Columns, second)
	spec.Target, spec.Margins, spec.Family, spec.Calibration = schemas.Names{"y", "y2"}, "series", "gaussian", "constant"
	// The noises have a correlation of 0.82, which is worth 0.55 nats.
	if r := mustReplay(t, spec, table, 400); len(r.Margins) != 2 || *r.LogCopula < 0.3 || r.NLL > r.Baseline.NLL-0.5 {
		t.Errorf("got %+v", r.Backtest)
	}
}

func Example() {
	b, err := backtest.New(quick, backtest.Options{})
	if err != nil {
		panic(err)
	}
	if _, err := b.Add(context.Background(), rows(1800, 900)); err != nil {
		panic(err)
	}
	r, err := b.Report()
	if err != nil {
		panic(err)
	}
	fmt.Printf("%d rows, %d drift, 90%% coverage %.1f\n", r.Rows, r.Drifts, r.Coverage["0.9"])
	fmt.Println("CRPS under half the frozen model's:", r.CRPS < r.Frozen.CRPS/2)
	fmt.Println("CRPS under half the baseline's:", r.CRPS < r.Baseline.CRPS/2)
	// Output:
	// 1500 rows, 1 drift, 90% coverage 0.9
	// CRPS under half the frozen model's: true
	// CRPS under half the baseline's: true
}

// panel returns 60 days of 8 stores, whose levels all move with a daily shock. It
// lists the rows in the given order of (day, store), or by day if that is nil.
func panel(order func(a, b [2]int) int, change func(day, store int) float64) (*schemas.Table, [][2]int) {
	rng := rand.New(rand.NewPCG(3, 3))
	var cells [][2]int
	values := make(map[[2]int]float64)
	for day := range 60 {
		shock := rng.NormFloat64()
		for store := range 8 {
			cell := [2]int{day, store}
			cells, values[cell] = append(cells, cell), 10*float64(store)+shock+0.3*rng.NormFloat64()+change(day, store)
		}
	}
	if order != nil {
		slices.SortStableFunc(cells, order)
	}
	t := new(schemas.Table)
	for _, c := range cells {
		t.Append(schemas.Row{
			schemas.NumberField("at", 1.7e9+86400*float64(c[0])), schemas.TextField("store", string(rune('a'+c[1]))), schemas.NumberField("y", values[c]),
		})
	}
	return t, cells
}

// panelMedians backtests a panel, and returns the median that each (day, store) was given.
func panelMedians(t *testing.T, ahead int, order func(a, b [2]int) int, change func(day, store int) float64) (map[[2]int]float64, schemas.Backtest) {
	t.Helper()
	table, cells := panel(order, change)
	spec, medians := quick, make(map[[2]int]float64)
	spec.Features, spec.Time, spec.By = nil, "at", schemas.Names{"store"}
	b, err := backtest.New(spec, backtest.Options{Ahead: ahead, Predicted: func(row int64, p *batch.Prediction, _ []float64) error {
		medians[cells[row-1]] = p.Margin(0).Quantile(0.5)
		return nil
	}})
	if err == nil {
		_, err = b.Add(t.Context(), table)
	}
	if err != nil {
		t.Fatal(err)
	}
	report, err := b.Report()
	if err != nil {
		t.Fatal(err)
	}
	return medians, report
}

func unchanged(int, int) float64 { return 0 }

func TestTheOrderOfTheFileDoesNotMatter(t *testing.T) {
	byDay, _ := panelMedians(t, 1, nil, unchanged)
	for name, order := range map[string]func(a, b [2]int) int{
		"by store":     func(a, b [2]int) int { return a[1] - b[1] },
		"newest first": func(a, b [2]int) int { return b[0] - a[0] },
		"reversed":     func(a, b [2]int) int { return cmp.Or(b[0]-a[0], b[1]-a[1]) },
	} {
		if got, _ := panelMedians(t, 1, order, unchanged); len(got) != 22*8 || !maps.Equal(got, byDay) {
			t.Errorf("%s: %d rows were scored, or their answers differ", name, len(got))
		}
	}
}

func TestAnAnswerSeesNothingOfTheStepsThatItLooksAhead(t *testing.T) {
	const changedDay = 50
	for _, ahead := range []int{1, 4} {
		before, _ := panelMedians(t, ahead, nil, unchanged)
		after, _ := panelMedians(t, ahead, nil, func(day, store int) float64 {
			if day == changedDay && store < 7 {
				return 1
			}
			return 0
		})
		for cell, median := range before {
			if known := cell[0] >= changedDay+ahead; !known && after[cell] != median {
				t.Fatalf("%d ahead: day %d of store %d saw day %d", ahead, cell[0], cell[1], changedDay)
			}
		}
		if first := [2]int{changedDay + ahead, 0}; after[first] == before[first] {
			t.Errorf("%d ahead: the change was not seen once it was due", ahead)
		}
	}
}

func TestTheWorstKeyComesFirst(t *testing.T) {
	_, report := panelMedians(t, 1, nil, func(day, store int) float64 {
		if day > 45 && store == 2 {
			return float64((day-45)*(day-45)) * float64(1-2*(day%2))
		}
		return 0
	})
	if len(report.Keys) != 8 || report.Keys[0].Key["store"] != "c" || report.Keys[0].Rows != 22 || report.SeasonalNaive == nil {
		t.Errorf("got the keys %+v, and the seasonal naive %v", report.Keys, report.SeasonalNaive)
	}
}

func TestAnOutcomeThatComesLaterIsScoredAsOfItsFeatures(t *testing.T) {
	const lag = 30
	whole, halves := rows(520, 380), new(schemas.Table)
	id := func(i int) schemas.Field { return schemas.TextField("id", fmt.Sprint("r", i)) }
	for i := range whole.Rows + lag {
		if i < whole.Rows {
			halves.Append(schemas.Row{id(i), {Name: "x", Value: whole.Find("x").Value(i)}})
		}
		if i >= lag {
			halves.Append(schemas.Row{id(i - lag), {Name: "y", Value: whole.Find("y").Value(i - lag)}})
		}
	}
	delayed := quick
	delayed.Delay = lag
	joined := delayed
	joined.ID = schemas.Names{"id"}
	want, got := mustReplay(t, delayed, whole, whole.Rows), mustReplay(t, joined, halves, halves.Rows)
	if !slices.Equal(got.medians, want.medians) || got.Rejected > 0 {
		t.Errorf("%d rows were scored and %d rejected, and the answers are not those of %d delayed rows", got.Rows, got.Rejected, want.Rows)
	}
	joined.Delay = 0
	if first := mustReplay(t, joined, halves, halves.Rows).rows[0]; first != got.rows[0] {
		t.Errorf("with no stated delay, scoring starts at row %d, before the outcomes of the first fit had come at row %d", first, got.rows[0])
	}
}

func TestTheFrozenModelIsTheFirstHoweverRowsAreAdded(t *testing.T) {
	table := rows(700, 500)
	first, err := batch.Fit(t.Context(), quick, table.Slice(0, 300), batch.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var scores batch.Scores
	first.Evaluate(&scores, table.Slice(300, 700), 301, time.Time{})
	for _, chunk := range []int{700, 77} {
		// The backtest's fit has other folds, which moves the CRPS by a few per cent.
		if got, want := mustReplay(t, quick, table, chunk).Frozen, scores.Result(); got.Rows != want.Rows || math.Abs(got.CRPS/want.CRPS-1) > 0.05 {
			t.Errorf("in chunks of %d, %d rows have the CRPS %v; want %d and %v", chunk, got.Rows, got.CRPS, want.Rows, want.CRPS)
		}
	}
}

func TestTheBaselineOfASeriesMovesOnBetweenRefits(t *testing.T) {
	spec := schemas.Spec{Target: quick.Target, Ignore: schemas.Names{"x"}, Time: "at", MinRows: 600, RefitRows: 10_000, Window: 600}
	table := rows(1500, 1500)
	y := table.Find("y").Numbers
	floats.CumSum(y, y)
	first, err := batch.Fit(t.Context(), schemas.Spec{Target: spec.Target, Ignore: schemas.Names{"at", "x"}}, table.Slice(0, 600), batch.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var stale batch.Scores
	first.Evaluate(&stale, table.Slice(600, 1500), 601, time.Time{})
	if r := mustReplay(t, spec, table, 1500); r.Refits != 1 || r.Baseline.CRPS > 0.8*stale.Result().CRPS {
		t.Errorf("after %d refits the baseline has the CRPS %v, and the first one %v", r.Refits, r.Baseline.CRPS, stale.Result().CRPS)
	}
}
