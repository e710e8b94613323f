package online_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/ogive-project/ogive/online"
	"github.com/ogive-project/ogive/schemas"
)

// Five hosts at different loads share a model with history. Two quiet ones go to
// 90%, which is ordinary for a third, and later a busy one moves for good.
func TestOutagesInAFleet(t *testing.T) {
	const history, ticks = 600, 1100
	hosts := []struct {
		level, sd, fault float64
		from, to         int
	}{{2, 0.1, 90, 700, 740}, {6, 0.3, 90, 750, 761}, {35, 2, 75, 850, ticks}, {60, 8, 0, 0, 0}, {88, 3, 0, 0, 0}}
	rng := rand.New(rand.NewPCG(1, 1))
	draw := func(from, to int) *schemas.Table {
		rows := new(schemas.Table)
		for tick := from; tick < to; tick++ {
			for k, h := range hosts {
				if h.from <= tick && tick < h.to {
					h.level = h.fault
				}
				rows.Append(schemas.Row{
					schemas.NumberField("at", float64(start.Unix())+300*float64(tick)), schemas.TextField("host", fmt.Sprint("h", k)),
					schemas.NumberField("x", rng.Float64()), schemas.TextField("owner", "someone@example.com"), schemas.TextField("os", "linux"),
					schemas.NumberField("y", h.level+h.sd*rng.NormFloat64()),
				})
			}
		}
		return rows
	}
	loop := newLoop(t, schemas.Spec{
		Target: schemas.Names{"y"}, Time: "at", By: schemas.Names{"host"}, Ignore: schemas.Names{"owner"}, Horizon: new(1),
		Learner: "lasso", Folds: 2, AlertTail: "upper", AlertRate: 0.0002,
	})
	loop.Observe(online.Message{Rows: draw(0, history)})
	loop.Serve(1, fit(t, loop), false)

	var events []string
	var drifts []schemas.Drift
	for tick := history; tick < ticks; tick++ {
		out := loop.Observe(online.Message{Rows: draw(tick, tick+1)})
		drifts = append(drifts, out.Drifts...)
		for _, a := range out.Alerts {
			events = append(events, fmt.Sprint(tick, " ", a.Key["host"], " ", a.State, " ", a.Reason))
			var names []string
			for _, f := range a.Fields {
				names = append(names, f.Name)
			}
			if !slices.Equal(names, []string{"host", "at", "x"}) || a.Explanation == nil || len(a.Explanation.Effects) == 0 {
				t.Errorf("an alert has the fields %v, and the explanation %+v", names, a.Explanation)
			}
		}
	}
	// An incident recovers 20 rows after its last surprise, or adapts at its 150th row.
	for _, want := range []string{"700 h0 open ", "759 h0 resolved recovered", "750 h1 open ", "780 h1 resolved recovered", "850 h2 open ", "999 h2 resolved adapted"} {
		if !slices.Contains(events, want) || len(events) > 10 {
			t.Fatalf("want %q among a few events, and got %q", want, events)
		}
	}
	if y := loop.Keys(schemas.KeysQuery{Search: "h0"}).Keys[0]; y.Drift != nil {
		t.Errorf("an outage that has passed still shows: %+v", y)
	}
	// The predicted sd is that of the noise, to within a fifth.
	moved := slices.IndexFunc(drifts, func(d schemas.Drift) bool { return d.Key["host"] == "h2" && d.What == "level" })
	if moved < 0 || math.Abs(drifts[moved].Size-20) > 4 || slices.ContainsFunc(drifts, func(d schemas.Drift) bool { return d.Key == nil || d.Key["host"] > "h2" }) {
		t.Errorf("the drifts are %+v", drifts)
	}
}

func TestAHostIsMissedBeforeTheFirstFit(t *testing.T) {
	loop := newLoop(t, schemas.Spec{Target: schemas.Names{"y"}, By: schemas.Names{"host"}, AlertSilent: schemas.Duration(time.Minute)})
	send := func(host string, after time.Duration) []schemas.Alert {
		row := schemas.Row{schemas.TextField("host", host), schemas.NumberField("y", 1)}
		return loop.Observe(online.Message{Rows: schemas.TableOf(row), At: start.Add(after)}).Alerts
	}
	send("a", 0)
	send("b", 40*time.Second)
	if got := send("b", 80*time.Second); len(got) != 1 || got[0].What != schemas.AlertSilent || got[0].Key["host"] != "a" || got[0].Incident != 1 {
		t.Errorf("got %+v", got)
	}
}
