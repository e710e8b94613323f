package incident_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/online/internal/monitor/incident"
	"github.com/ogive-project/ogive/schemas"
)

// watcher judges values against a standard normal, which is moved to the season
// and, with history, follows the recent values' level and spread.
type watcher struct {
	watch     incident.Watch
	threshold incident.Threshold
	rule      incident.Rule
	model     dist.Normal
	season    func(row int) float64
	// level and spread are what the history has followed.
	level, spread float64
	rng           *rand.Rand
	rows          int
	runs          []run
}

type run struct {
	from, to     int
	what, reason string
}

func newWatcher(tail string, rate float64, history bool, seed uint64) *watcher {
	return &watcher{
		rule: incident.Rule{Tail: tail, Rate: rate, ByValue: history}, spread: 1,
		season: func(int) float64 { return 0 }, rng: rand.New(rand.NewPCG(seed, 1)),
	}
}

func (w *watcher) add(values ...float64) {
	for _, y := range values {
		w.rows++
		median := w.season(w.rows) + w.level
		w.model.Move(median, w.spread)
		y = w.model.Record(y)
		row := incident.Row{Value: y, Predicted: &w.model, Model: &w.model, PIT: dist.PIT(&w.model, y, w.rng.Float64())}
		idle := w.watch.Run == nil
		v := w.watch.Add(w.rule, &w.threshold, &row)
		if idle && w.watch.Run != nil {
			w.runs = append(w.runs, run{from: w.rows, what: w.watch.Run.What})
		}
		if v.Ended != nil {
			w.runs[len(w.runs)-1].to, w.runs[len(w.runs)-1].reason = w.rows, v.Ended.Reason
		}
		if w.rule.ByValue {
			w.level += 0.2 * (y - median)
			w.spread += 0.02 * (math.Abs(y-median)*math.Sqrt(math.Pi/2) - w.spread)
		}
	}
}

// normal adds rows with the season, a shift and normal noise.
func (w *watcher) normal(rows int, shift, sd float64) {
	for range rows {
		w.add(w.season(w.rows+1) + shift + sd*w.rng.NormFloat64())
	}
}

// settle adds steady rows, and forgets their runs.
func (w *watcher) settle(rows int) {
	for w.normal(rows, 0, 1); w.watch.Run != nil; {
		w.normal(1, 0, 1)
	}
	w.runs = nil
}

func daily(row int) float64 { return 30 * math.Sin(2*math.Pi*float64(row)/288) }

func TestTheRateIsTheOneAskedFor(t *testing.T) {
	for _, tail := range []string{"upper", "lower", "both"} {
		for _, rate := range []float64{0.001, 0.01, 0.1} {
			// The last two models have tails that are wrong by a factor of about three.
			for _, sd := range []float64{1, 0.9, 1.12} {
				w := newWatcher(tail, rate, false, 1)
				if w.normal(int(100/rate), 0, sd); len(w.runs) < 65 || len(w.runs) > 150 {
					t.Errorf("%s tail, rate %v, sd %v: %d incidents, want about 100", tail, rate, sd, len(w.runs))
				}
			}
		}
	}
}

func TestSteadySeriesStayWithinTheRate(t *testing.T) {
	for name, draw := range map[string]func(w *watcher, last float64) float64{
		"noise":       func(w *watcher, _ float64) float64 { return w.rng.NormFloat64() },
		"heavy tails": func(w *watcher, _ float64) float64 { return w.rng.NormFloat64() * math.Exp(0.15*w.rng.NormFloat64()) },
		"wandering":   func(w *watcher, last float64) float64 { return 0.98*last + w.rng.NormFloat64() },
		"a trend":     func(w *watcher, _ float64) float64 { return 0.02*float64(w.rows) + w.rng.NormFloat64() },
	} {
		for _, rate := range []float64{0.0002, 0.001, 0.01} {
			w, y := newWatcher("both", rate, true, 1), 0.0
			for range int(60 / rate) {
				y = draw(w, y)
				w.add(y)
			}
			if len(w.runs) > 90 {
				t.Errorf("%s at rate %v: %d incidents, where 60 are tolerated", name, rate, len(w.runs))
			}
		}
	}
}

func TestACapIsJudgedByItsFrequency(t *testing.T) {
	for limit, want := range map[float64]bool{2: false, 4: true} {
		w := newWatcher("upper", 0.001, false, 1)
		w.model.Cap = limit
		w.settle(5000)
		if w.add(100); len(w.runs) > 0 != want {
			t.Errorf("a time-out at %v sd gave %+v", limit, w.runs)
		}
	}
}

func TestOnlyTheWatchedTailAlerts(t *testing.T) {
	w := newWatcher("lower", 0.001, false, 1)
	w.settle(2000)
	if w.normal(50, 9, 1); len(w.runs) > 0 {
		t.Errorf("got %+v", w.runs)
	}
	if w.add(-9); len(w.runs) != 1 || w.watch.Run.Tail != incident.Lower {
		t.Errorf("got %+v", w.runs)
	}
}

func TestALongIncidentDoesNotDullTheWatch(t *testing.T) {
	w := newWatcher("upper", 0.001, false, 1)
	w.settle(20_000)
	w.normal(140, 8, 0.1)
	w.normal(50, 0, 0.5)
	if w.add(3.5); len(w.runs) != 2 || w.runs[1].from != w.rows {
		t.Errorf("got %+v", w.runs)
	}
}

func TestRepeatedSpikesAreEachFound(t *testing.T) {
	for _, history := range []bool{false, true} {
		w := newWatcher("both", 0.001, history, 1)
		for range 10 {
			w.settle(400)
			if w.add(9); len(w.runs) != 1 {
				t.Errorf("with history %t, the spike at row %d was missed", history, w.rows)
			}
		}
	}
}

// TestRecoveryIsToldFromAdaptation runs each fault at many points of a season.
// Calling an adaptation a recovery is never allowed. The other mistake is, rarely.
func TestRecoveryIsToldFromAdaptation(t *testing.T) {
	const forGood, seeds = 400, 24
	for _, model := range []struct {
		name    string
		history bool
		season  func(int) float64
	}{{"no history", false, nil}, {"history", true, nil}, {"a season", true, daily}} {
		for _, shift := range []float64{8, -12, 500} {
			for _, rows := range []int{1, 11, 40, 100, forGood} {
				wrong := 0
				for seed := range seeds {
					w := newWatcher("both", 0.001, model.history, uint64(seed))
					if model.season != nil {
						w.season = model.season
					}
					w.settle(1500 + 12*seed)
					start := w.rows + 1
					w.normal(rows, shift, 1)
					w.normal(forGood-rows, 0, 1)
					if len(w.runs) == 0 || w.runs[0].from != start {
						t.Fatalf("%s, %d rows of %v, seed %d: got %+v", model.name, rows, shift, seed, w.runs)
					}
					if first := w.runs[0]; first.reason == schemas.AlertRecovered && first.to < start+rows {
						t.Errorf("%s, %d rows of %v from row %d, seed %d: got %+v", model.name, rows, shift, start, seed, first)
					} else if first.reason != schemas.AlertRecovered && rows != forGood || first.reason == "" {
						wrong++
					}
				}
				if wrong > seeds/8 {
					t.Errorf("%s, %d rows of %v: %d of %d did not resolve as they should", model.name, rows, shift, wrong, seeds)
				}
			}
		}
	}
}

func TestFaultsWithNoSingleOddRowAreFound(t *testing.T) {
	for _, c := range []struct {
		name, what string
		within     int
		value      func(w *watcher, since int) float64
	}{
		{"a shift of 2 sd", schemas.AlertShift, 30, func(w *watcher, _ int) float64 { return 2 + 0.3*w.rng.NormFloat64() }},
		{"a creep of 1 sd in 100 rows", schemas.AlertShift, 200, func(w *watcher, since int) float64 { return 0.01*float64(since) + w.rng.NormFloat64() }},
		{"a stuck value", schemas.AlertStuck, 5, func(*watcher, int) float64 { return 0.3 }},
	} {
		for _, history := range []bool{false, true} {
			for seed := range uint64(10) {
				w := newWatcher("both", 0.0005, history, seed)
				w.settle(3000)
				for since := range c.within {
					w.add(c.value(w, since))
				}
				// An outlier may come first by chance, and hide the rest.
				if !slices.ContainsFunc(w.runs, func(r run) bool {
					return r.what == c.what || r.what == schemas.AlertOutlier && r.reason != schemas.AlertRecovered
				}) {
					t.Errorf("%s, history %t, seed %d: got %+v", c.name, history, seed, w.runs)
				}
			}
		}
	}
}

func TestAFaultThatGoesOnNeverRecovers(t *testing.T) {
	for name, value := range map[string]func(w *watcher, since int) float64{
		"a shift of 3 sd": func(w *watcher, _ int) float64 { return 3 + w.rng.NormFloat64() },
		"a creep":         func(w *watcher, since int) float64 { return 1.5 + 0.02*float64(since) + w.rng.NormFloat64() },
		"a wider spread":  func(w *watcher, _ int) float64 { return 8 * w.rng.NormFloat64() },
		"a stuck value":   func(*watcher, int) float64 { return 0.3 },
	} {
		for _, history := range []bool{false, true} {
			for seed := range uint64(20) {
				w := newWatcher("both", 0.001, history, seed)
				w.settle(2000)
				for since := range 400 {
					w.add(value(w, since))
				}
				if len(w.runs) == 0 || w.runs[0].reason != schemas.AlertAdapted {
					t.Errorf("%s, history %t, seed %d: got %+v", name, history, seed, w.runs)
				}
			}
		}
	}
}

func TestValuesThatOftenRepeatAreNotStuck(t *testing.T) {
	w := newWatcher("both", 0.001, false, 1)
	for range 200_000 {
		w.add(math.Floor(w.rng.Float64() + 0.05))
	}
	if stuck := slices.DeleteFunc(w.runs, func(r run) bool { return r.what != schemas.AlertStuck }); len(stuck) > 0 {
		t.Errorf("got %+v", stuck)
	}
}

func ExampleWatch() {
	w := newWatcher("upper", 0.001, false, 1)
	w.add(0.3, 5, 0.1, 7, 4)
	w.normal(20, 0, 0.1)
	for _, r := range w.runs {
		fmt.Printf("%s at row %d, %s at row %d\n", r.what, r.from, r.reason, r.to)
	}
	// Output: outlier at row 2, recovered at row 25
}
