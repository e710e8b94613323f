package monitor_test

import (
	"bytes"
	"encoding/json"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/ogive-project/ogive/schemas"
)

func (r *rig) setAside() int {
	numbers := make([]int64, r.rows)
	for i := range numbers {
		numbers[i] = int64(i + 1)
	}
	return len(r.SetAside(&r.spec, &schemas.Table{Rows: len(numbers)}, numbers))
}

func TestEachHostHasItsOwnIncident(t *testing.T) {
	r := newRig(t, oneTarget, 5, quiet)
	r.run(100, steady)
	r.run(10, shift(1, 500))
	first := r.want("open outlier h0")[0]
	if first.Incident != 501 || first.Fields.Get("index").Kind != schemas.Number || first.Explanation == nil || first.Tail != "upper" || first.Value < first.Expected.Hi {
		t.Errorf("the alert is %+v", first)
	}
	r.run(30, shift(2, 500))
	r.want("open outlier h1")
	if open := r.Incidents(); open.Open != 2 || open.List[0].Key["host"] != "h0" || open.List[0].Surprises != 40 || r.setAside() != 70 || r.held != 68 {
		t.Errorf("%d rows are set aside and %d held, with %+v", r.setAside(), r.held, open)
	}

	r.run(30, shift(1, 500))
	if a := r.want("resolved outlier h1 recovered")[0]; a.SetAside != 30 || a.Surprises != 30 {
		t.Errorf("the alert is %+v", a)
	}
	r.run(80, shift(1, 500))
	if a := r.want("resolved outlier h0 adapted")[0]; a.SetAside != 0 || a.Incident != first.Incident || r.setAside() != 30 || r.Incidents().Open != 0 {
		t.Errorf("%d rows are set aside after %+v", r.setAside(), a)
	}
	marked := slices.DeleteFunc(r.History(&r.spec).Rows, func(row schemas.ScoredRow) bool { return !row.Alert })
	if len(marked) != 180 || marked[0].Row != 501 || marked[0].Key["host"] != "h0" {
		t.Errorf("the history marks %d rows", len(marked))
	}
}

func TestAPassingAlarmDoesNotHideAnOutage(t *testing.T) {
	r := newRig(t, oneTarget, 1, schemas.Spec{AlertTail: "upper", AlertRate: 1e-4})
	r.run(100, steady)
	r.run(1, shift(1, 10))
	r.run(6, steady)
	r.run(1, shift(1, 500))
	r.want("open outlier", "resolved outlier recovered", "open outlier")
}

func TestOnlyALiveIncidentSetsRowsAside(t *testing.T) {
	for name, r := range map[string]*rig{"alerts off": newRig(t, oneTarget, 1, schemas.Spec{}), "imported": newRig(t, oneTarget, 1, quiet)} {
		r.imported = name == "imported"
		r.run(300, steady)
		r.run(6, shift(1, -500))
		r.run(40, steady)
		if r.want(); r.setAside() != 0 || r.held != 0 {
			t.Errorf("%s: %d rows are set aside, and %d held", name, r.setAside(), r.held)
		}
	}
}

func TestAlertForWaitsForSoManyRows(t *testing.T) {
	spec := quiet
	spec.AlertFor = 3
	r := newRig(t, oneTarget, 1, spec)
	r.run(100, steady)
	r.run(2, shift(1, 500))
	r.run(30, steady)
	r.want()
	r.run(5, shift(1, 500))
	if a := r.want("open outlier")[0]; a.Incident != 135 || a.Surprises != 3 {
		t.Errorf("the alert is %+v", a)
	}
}

func TestASilentHostOpensAnIncident(t *testing.T) {
	r := newRig(t, oneTarget, 3, schemas.Spec{AlertSilent: schemas.Duration(5 * time.Second)})
	r.run(10, steady)
	r.run(5, mute(1))
	r.want()
	r.run(1, mute(1))
	r.want("open silent h0")
	r.run(1, steady)
	r.want("resolved silent h0 recovered")

	// With no rows at all, time passes by ticks.
	last := r.now
	for deadline := r.Deadline(&r.spec); len(r.alerts) == 0; deadline = r.Deadline(&r.spec) {
		r.now, r.alerts = deadline, r.Tick(&r.spec, deadline)
	}
	if r.want("open silent h0", "open silent h1", "open silent h2"); r.now.Sub(last).Round(time.Second) != 5*time.Second {
		t.Errorf("the silence was noticed after %v", r.now.Sub(last))
	}
	r.alerts = r.Tick(&r.spec, r.now.Add(25*time.Hour))
	if r.want("resolved silent h0 adapted", "resolved silent h1 adapted", "resolved silent h2 adapted"); !r.Deadline(&r.spec).IsZero() {
		t.Error("retired hosts are still awaited")
	}
}

func TestAFleetWideFaultFloodsNobody(t *testing.T) {
	const hosts = 500
	silent := schemas.Spec{AlertSilent: schemas.Duration(3 * time.Second)}
	for name, c := range map[string]struct {
		spec schemas.Spec
		f    fault
	}{"an outage": {quiet, shift(hosts, 500)}, "a silence": {silent, mute(hosts)}} {
		r := newRig(t, oneTarget, hosts, c.spec)
		r.run(3, steady)
		r.run(6, c.f)
		open := r.Incidents()
		if len(r.alerts) != 26 || open.Open != hosts || len(open.List) != 26 || open.List[0].What != schemas.AlertFleet || open.List[0].Incidents != hosts-25 {
			t.Errorf("%s made %d events for %d incidents, first %+v", name, len(r.alerts), open.Open, open.List[0])
		}
		if page := r.keys(schemas.KeysQuery{Search: "h499"}); page.Keys[0].Incident == nil {
			t.Errorf("%s: the table lacks an incident that was not announced", name)
		}
		r.run(50, steady)
		if last := r.alerts[len(r.alerts)-1]; len(r.alerts) != 52 || r.Incidents().Open != 0 || last.What != schemas.AlertFleet || last.Reason != schemas.AlertRecovered {
			t.Errorf("%s made %d events, last %+v", name, len(r.alerts), last)
		}
	}
}

func TestASteadyFleetKeepsTheRateAndIsNoFlood(t *testing.T) {
	r := newRig(t, oneTarget, 500, schemas.Spec{AlertTail: "both", AlertRate: 0.002})
	r.run(200, steady)
	opened := slices.DeleteFunc(r.alerts, func(a schemas.Alert) bool { return a.State != schemas.AlertOpen })
	if len(opened) < 130 || len(opened) > 300 || len(r.drifts) > 0 || slices.ContainsFunc(opened, func(a schemas.Alert) bool { return a.What == schemas.AlertFleet }) {
		t.Errorf("%d incidents opened, where 200 are tolerated; drifts: %+v", len(opened), r.drifts)
	}
}

func TestARowThatIsOddOnlyJointly(t *testing.T) {
	r := newRig(t, twoTargets, 1, quiet)
	r.run(200, steady)
	r.run(1, func(_ int, y []float64) bool { y[0], y[1] = 1.8, -1.8; return true })
	r.want("open joint")
	r.run(20, func(_ int, y []float64) bool { y[1] = math.NaN(); return true })
	r.want()
	r.run(20, steady)
	r.want("resolved joint recovered")
	r.run(1, shift(1, 500))
	if a := r.want("open outlier")[0]; a.Target != "a" {
		t.Errorf("the alert is %+v", a)
	}
	if _, err := json.Marshal(r.History(&r.spec)); err != nil {
		t.Error(err)
	}
}

func TestAnUpdateCancelsIncidents(t *testing.T) {
	r := newRig(t, oneTarget, 2, quiet)
	r.run(5, shift(1, 500))
	old := r.spec
	r.spec.Ignore = schemas.Names{"index"}
	if r.Update(&old, &r.spec); len(r.Announced()[0].Fields) > 0 || len(r.alerts[0].Fields) == 0 {
		t.Errorf("an ignored field is still in %+v", r.Announced())
	}
	r.spec.AlertTail = "lower"
	r.Update(&old, &r.spec)
	r.restore()
	r.alerts = append(r.alerts, r.Tick(&r.spec, r.Deadline(&r.spec))...)
	r.want("open outlier h0", "resolved outlier h0 cancelled")
}

func TestExplanationsAreRationed(t *testing.T) {
	r := newRig(t, oneTarget, 2000, schemas.Spec{AlertRate: 0.1})
	if r.run(1, steady); r.explained < 50 || r.explained > 56 || len(r.alerts) < 100 || r.alerts[len(r.alerts)-1].Fields == nil {
		t.Errorf("%d of %d alerts were explained", r.explained, len(r.alerts))
	}
}

func BenchmarkFleet(b *testing.B) {
	const hosts = 10_000
	r := newRig(b, oneTarget, hosts, schemas.Spec{AlertTail: "both"})
	r.run(10, steady)
	b.Run("tick", func(b *testing.B) {
		for b.Loop() {
			r.run(1, steady)
		}
		b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*hosts), "ns/row")
	})
	b.Run("store", func(b *testing.B) {
		for b.Loop() {
			b.ReportMetric(float64(len(r.stored()))/hosts, "B/key")
		}
	})
}

func TestRestoringChangesNothing(t *testing.T) {
	var rigs [2]*rig
	for k := range rigs {
		r := newRig(t, twoTargets, 30, schemas.Spec{AlertRate: 0.005, AlertSilent: schemas.Duration(3 * time.Second)})
		r.restoring, rigs[k] = k == 1, r
		r.run(10, steady)
		r.run(70, shift(1, 8))
		r.run(5, shift(30, 8))
		r.run(5, mute(4))
		r.run(25, steady)
	}
	var events [2][]byte
	for k, r := range rigs {
		events[k], _ = json.Marshal([]any{r.alerts, r.drifts})
	}
	if !bytes.Equal(rigs[0].stored(), rigs[1].stored()) || !bytes.Equal(events[0], events[1]) || len(rigs[0].alerts) < 50 || len(rigs[0].drifts) == 0 {
		t.Errorf("the events were\n%s\nand with restores\n%s", events[0], events[1])
	}
}
