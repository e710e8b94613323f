package monitor

import (
	"github.com/ogive-project/ogive/online/internal/monitor/drift"
	"github.com/ogive-project/ogive/online/internal/monitor/incident"
	"github.com/ogive-project/ogive/online/internal/monitor/rolling"
	"github.com/ogive-project/ogive/schemas"
)

// V1 is the monitor's part of a checkpoint of version 1, which knew no entities
// and at most two targets. Its names are frozen.
type V1 struct {
	Monitor struct {
		Detectors struct {
			Margins [2]drift.DensityV1
			Pair    drift.PairV1
		}
		Change struct {
			Change drift.ChangeV1 `json:"change"`
			Target int
		}
		Reported, Changes int64
		Unanswered        bool
		Restarted         int64
		Unrest            float64
	}
	Bursts struct {
		Open *struct {
			Span           spanV1
			Rows, Outliers int
		}
		Spans []spanV1
	}
	Alerts [2]struct {
		Slack        [2]float64
		Expected     float64
		Muted, Quiet int
		Worst        *schemas.Alert
	}
	Unsent []schemas.Alert
	Record rolling.Record
}

type spanV1 struct{ From, To int64 }

// rows lists the span's rows. No burst of version 1 was longer than a run can be.
func (s spanV1) rows() (rows []int64) {
	for row := max(s.From, 1); row <= s.To && len(rows) < incident.AdaptRows; row++ {
		rows = append(rows, row)
	}
	return rows
}

// Migrate returns the monitor of a model with the given spec. Its open incidents
// become those of the one entity of a model without a key.
func (v *V1) Migrate(spec *schemas.Spec) Monitor {
	targets := min(len(spec.Target), len(v.Alerts))
	m := Monitor{Record: v.Record}
	m.Record.MigrateV1(targets)
	// Version 1 also left bursts out of fits when alerts were off. Those are learned now.
	if spec.AlertTail != "" {
		for _, span := range v.Bursts.Spans {
			m.setAside(span.rows())
		}
	}

	old := &v.Monitor
	m.Drift = drifts{
		Change:   finding{Change: old.Change.Change.Migrate(), Target: old.Change.Target},
		Reported: old.Reported, Changes: old.Changes, Unanswered: old.Unanswered, Restarted: old.Restarted, Backoff: old.Unrest,
	}
	if m.Drift.Change.What == drift.Dependence {
		m.Drift.Change.Other = 1
	}
	m.adopt(nil, false, targets)
	for k := range m.Drift.Margins {
		m.Drift.Margins[k] = old.Detectors.Margins[k].Migrate()
	}
	for k := range m.Drift.Pairs {
		m.Drift.Pairs[k] = old.Detectors.Pair.Migrate()
	}

	e := m.entity("")
	e.Targets = make([]track, watches(targets))
	for k, watch := range v.Alerts[:targets] {
		m.Alerts.Thresholds[k] = incident.Threshold{Slack: watch.Slack, Expected: watch.Expected}
		t := &e.Targets[k]
		if t.Watch.Muted = watch.Muted; watch.Worst == nil {
			continue
		}
		a := alertFromV1(*watch.Worst)
		tail := incident.Lower
		if a.Tail == incident.Upper.String() {
			tail = incident.Upper
		}
		t.Open, t.Watch.Run = &open{Alert: a}, incident.Resume(tail, a.Surprises, watch.Quiet)
		m.Alerts.Announced++
		if burst := v.Bursts.Open; burst != nil {
			t.Outliers, t.Watch.Run.Outliers, t.Watch.Run.Span = burst.Span.rows(), burst.Outliers, burst.Rows
		}
	}
	for _, a := range v.Unsent {
		a = alertFromV1(a)
		a.Reason = schemas.AlertCancelled
		m.Alerts.Unsent = append(m.Alerts.Unsent, event{Alert: a})
	}
	return m
}

// alertFromV1 adds what version 1 left out. It kept only an incident's worst row.
func alertFromV1(a schemas.Alert) schemas.Alert {
	a.What, a.Opened = schemas.AlertOutlier, a.Observed
	if a.Message == "" {
		a.Message = opening(&a, "")
	}
	return a
}
