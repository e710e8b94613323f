package monitor

import (
	"cmp"
	"math"
	"time"

	"github.com/ogive-project/ogive/online/internal/monitor/drift"
	"github.com/ogive-project/ogive/online/internal/monitor/incident"
	"github.com/ogive-project/ogive/schemas"
)

// An explanation takes as long as scoring a few hundred rows. So that a storm of
// alerts cannot hold up ingest, a token bucket limits them.
const (
	// explainBurst is the size of the bucket.
	explainBurst = 50
	// explainRows is how many rows earn one more, and explainInterval how much time.
	explainRows     = 400
	explainInterval = 100 * time.Millisecond
)

// judge passes a row to its entity's watches, which share the tolerated rate.
func (p *Pass) judge(e *entity, r *Row) (v Verdict) {
	a := &p.m.Alerts
	a.Flood.earn(floodRate * p.Spec.AlertRate)
	a.Explaining.earn(1.0 / explainRows)
	// ordinary says that no value is far out on either side, watched or not.
	ordinary, present := true, 0
	for k, y := range r.Y {
		if math.IsNaN(y) {
			continue
		}
		row := incident.Row{Version: p.Version, Value: y, Predicted: r.Prediction.Margin(k), Model: r.Prediction.Raw(k), PIT: r.PIT[k], Late: r.Late}
		found := e.Targets[k].Watch.Add(p.rule, &a.Thresholds[k], &row)
		p.follow(e, r, k, k, found, &v)
		ordinary = ordinary && !found.Surprising && e.Targets[k].Open == nil && min(row.PIT, 1-row.PIT) > p.rule.Rate/2
		present++
	}
	if joint := len(r.Y); present > 1 {
		chance, target := r.Prediction.JointSurprise(r.Y, r.Number)
		if !ordinary {
			chance = 1
		}
		p.chance = chance
		p.follow(e, r, joint, target, e.Targets[joint].Watch.AddJoint(p.rule, &a.Thresholds[joint], chance), &v)
	}
	return v
}

// follow keeps the incident of track k in step with its watch, which has judged
// the given target of a row.
func (p *Pass) follow(e *entity, r *Row, k, target int, found incident.Verdict, v *Verdict) {
	t := &e.Targets[k]
	p.close(e, t, found.Superseded)
	run := cmp.Or(found.Ended, t.Watch.Run)
	if found.Surprising && p.Live {
		switch {
		case t.Open != nil:
			t.Open.Alert.Surprises = run.Surprises
			p.noteWorst(t.Open, r, k, target)
		case run.Surprises >= int64(p.Spec.AlertFor) && found.Ended == nil:
			v.Opened = p.open(e, r, k, target) || v.Opened
		}
		v.Surprising = v.Surprising || t.Open != nil
		if found.Outlier {
			t.Outliers = append(t.Outliers[max(len(t.Outliers)+1-incident.AdaptRows, 0):], r.Number)
			v.Hold = v.Hold || run.Holds()
		}
	}
	p.close(e, t, found.Ended)
}

// close resolves a track's incident, if a run has ended.
func (p *Pass) close(e *entity, t *track, ended *incident.Run) {
	if ended == nil {
		return
	}
	if t.Open != nil && ended.Burst() {
		t.Open.Alert.SetAside = len(t.Outliers)
		p.m.setAside(t.Outliers)
		t.Margin = drift.Margin{}
		if p.history && !e.recurs() {
			p.m.Alerts.passed = append(p.m.Alerts.passed, t.Outliers...)
		}
	}
	p.m.resolve(e, &t.Open, ended.Reason)
	t.Outliers = nil
}

// surprise returns the side on which a row's target lies, and how likely so odd
// a row is.
func (p *Pass) surprise(r *Row, k, target int) (incident.Tail, float64) {
	tail := incident.TailOf(r.PIT[target])
	if k != target {
		return tail, p.chance
	}
	return tail, tail.Probability(r.Prediction.Margin(k), r.Y[k])
}

// describe fills in the fields of an alert that are about one row.
func (p *Pass) describe(r *Row, k, target int) schemas.Alert {
	d := r.Prediction.Margin(target)
	tail, probability := p.surprise(r, k, target)
	return schemas.Alert{
		Row: r.Number, Observed: fromMillis(r.Time), Value: r.Y[target], Expected: p.m.Alerts.Thresholds[target].Range(p.rule, d),
		Quantiles: quantiles(d), Tail: tail.String(), Probability: probability,
	}
}

func (p *Pass) noteWorst(o *open, r *Row, k, target int) {
	worst := &o.Alert
	if o.Worst != nil {
		worst = o.Worst
	}
	if _, probability := p.surprise(r, k, target); probability < worst.Probability && p.Spec.Target[target] == o.Alert.Target {
		o.Worst = new(p.describe(r, k, target))
	}
}

// open opens the incident of track k at a row, and reports whether that makes an event.
func (p *Pass) open(e *entity, r *Row, k, target int) bool {
	m, t := p.m, &e.Targets[k]
	a, run := p.describe(r, k, target), t.Watch.Run
	a.Incident, a.What, a.Target, a.Opened, a.Surprises = r.Number, run.What, p.Spec.Target[target], a.Observed, run.Surprises
	if run.What == schemas.AlertShift {
		a.Tail, a.Probability = run.Tail.String(), run.Tail.Probability(r.Prediction.Margin(k), a.Value)
	}
	a.Message = opening(&a, m.Entities.label(e.Key))
	announce := m.Alerts.admit(len(p.KeyFields) > 0)
	if p.Describe != nil {
		var explanations []*schemas.Explanation
		if a.Fields, explanations = p.Describe(r.Index, announce && m.Alerts.Explaining.spend(explainBurst)); target < len(explanations) {
			a.Explanation = explanations[target]
		}
	}
	return m.open(e, &t.Open, a, announce)
}
