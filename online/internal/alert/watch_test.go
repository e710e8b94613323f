package alert_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/online/internal/alert"
	"github.com/ogive-project/ogive/schemas"
)

// watcher judges values against a standard normal.
type watcher struct {
	alert.Watch
	rule    alert.Rule
	model   dist.Normal
	history bool
	rng     *rand.Rand
	rows    int64
	events  []schemas.Alert
}

func newWatcher(tail string, rate float64) *watcher {
	return &watcher{rule: alert.Rule{Target: "y", Tail: tail, Rate: rate}, rng: rand.New(rand.NewPCG(1, 1))}
}

func (w *watcher) add(values ...float64) {
	for _, y := range values {
		w.rows++
		y = w.model.Record(y)
		row := alert.Row{Number: w.rows, Value: y, Predicted: &w.model, PIT: dist.PIT(&w.model, y, w.rng.Float64()), Live: !w.history}
		if _, event := w.Add(w.rule, row); event != nil {
			w.events = append(w.events, *event)
		}
	}
}

func (w *watcher) normal(rows int, sd float64) {
	for range rows {
		w.add(sd * w.rng.NormFloat64())
	}
}

func TestTheRateIsTheOneAskedFor(t *testing.T) {
	for _, tail := range []string{"upper", "lower", "both"} {
		for _, rate := range []float64{0.001, 0.01, 0.1} {
			// The last two models have tails that are wrong by a factor of about three.
			for _, sd := range []float64{1, 0.9, 1.12} {
				w := newWatcher(tail, rate)
				w.normal(int(100/rate), sd)
				if opened := (len(w.events) + 1) / 2; opened < 65 || opened > 150 {
					t.Errorf("%s tail, rate %v, sd %v: %d incidents, want about 100", tail, rate, sd, opened)
				}
			}
		}
	}
}

func TestACapIsJudgedByItsFrequency(t *testing.T) {
	for limit, want := range map[float64]bool{2: false, 4: true} {
		w := newWatcher("upper", 0.001)
		w.model.Cap = limit
		w.normal(5000, 1)
		w.normal(50, 0)
		w.events = nil
		if w.add(100); len(w.events) > 0 != want {
			t.Errorf("a time-out at %v sd gave %+v", limit, w.events)
		}
	}
}

func TestOnlyTheWatchedTailOfLiveRowsAlerts(t *testing.T) {
	w := newWatcher("lower", 0.001)
	w.add(9)
	w.history = true
	if w.add(-9); len(w.events) > 0 {
		t.Errorf("got %+v", w.events)
	}
	w.history = false
	if w.add(-9); len(w.events) != 1 || !math.IsInf(w.events[0].Expected.Hi, 1) || w.events[0].Tail != "lower" {
		t.Errorf("got %+v", w.events)
	}
}

func TestALongIncidentDoesNotDullTheWatch(t *testing.T) {
	w := newWatcher("upper", 0.001)
	w.normal(20_000, 1)
	w.normal(50, 0)
	w.events = nil
	for range 500 {
		w.add(8)
	}
	w.normal(50, 0)
	if w.add(3.5); len(w.events) != 3 || w.events[1].Surprises != 500 {
		t.Errorf("got %+v", w.events)
	}
}

func ExampleWatch() {
	w := newWatcher("upper", 0.001)
	w.add(0.3, 5, 0.1, 7, 4)
	w.normal(20, 0)
	for _, e := range w.events {
		fmt.Printf("incident %d %s: %s\n", e.Incident, e.State, e.Message)
	}
	// Output:
	// incident 2 open: y is 5, and was expected to be at most 3.09008
	// incident 2 resolved: y is as expected again; surprising rows: 3, the worst 7
}
