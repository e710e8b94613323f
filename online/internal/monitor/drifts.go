package monitor

import (
	"fmt"
	"math"

	"github.com/ogive-project/ogive/online/internal/monitor/drift"
	"github.com/ogive-project/ogive/online/internal/monitor/incident"
	"github.com/ogive-project/ogive/schemas"
)

const (
	// SettleRows after a change began, it is no longer the latest news: refits stop
	// reconsidering it, and more of the same is reported anew.
	SettleRows = 2000
	// unbrokenRows is how soon after its sums were cleared an effect must build up
	// again to count as never having stopped.
	unbrokenRows = 30
	// backoffRows is the memory, in rows, of the caution that each drift adds. It
	// keeps a restless stream from refitting without pause.
	backoffRows = 1500
	// suspectRows is the memory, in rows, of the share of rows from suspect entities.
	suspectRows = 40
	// commonShare is the share past which their trouble is the whole model's. It is
	// over a half, so that one entity of two is still by itself.
	commonShare = 0.65
	// keyDriftBurst is how many drifts of entities can be announced at once.
	keyDriftBurst = 20
	// keyDriftRows is how many rows earn one more.
	keyDriftRows = 1000
	// keptMarks is how many drifts the history keeps.
	keptMarks = 100
)

// drifts watches the rows of all entities together, and turns what any detector
// finds into events.
type drifts struct {
	// Margins has a detector for each target, and Pairs for each two of them.
	Margins []drift.Density `json:"margins"`
	Pairs   []drift.Pair    `json:"pairs"`
	// Change is the latest one reported for the whole model. Its Since is 0 if
	// there is none.
	Change finding `json:"change"`
	// Reported is the row at which it was, and Changes counts all that were.
	Reported int64 `json:"reported"`
	Changes  int64 `json:"changes"`
	// Unanswered says that no model has been served since it was last found.
	Unanswered bool `json:"unanswered"`
	// Restarted is the row at which the detectors last started afresh.
	Restarted int64 `json:"restarted"`
	// Backoff is the caution that recent drifts have added.
	Backoff float64 `json:"backoff"`
	// Suspects is the recent share of rows whose entity seems to be changing.
	Suspects float64 `json:"suspects"`
	// Budget limits the events for entities' drifts.
	Budget budget `json:"budget"`
	Marks  []mark `json:"marks"`
}

// finding is a change in a target, or in the dependence of Target and Other.
type finding struct {
	drift.Change `json:"change"`
	Target       int `json:"target"`
	Other        int `json:"other"`
}

// mark is a drift that was announced. Its key is kept apart, as text.
type mark struct {
	Drift  schemas.Drift `json:"drift"`
	Fields schemas.Names `json:"fields"`
	Key    string        `json:"key"`
}

// Change returns the rows at which the model's latest drift began and was
// reported. Since is 0 if there is none. An entity's own drift does not count.
func (m *Monitor) Change() (since, reported int64) { return m.Drift.Change.Since, m.Drift.Reported }

// Changes counts the drifts of the whole model in its life.
func (m *Monitor) Changes() int64 { return m.Drift.Changes }

func pairs(targets int) int { return targets * (targets - 1) / 2 }

func (d *drifts) prepare(targets int) {
	if d.Margins == nil {
		d.Margins, d.Pairs = make([]drift.Density, targets), make([]drift.Pair, pairs(targets))
	}
}

// cautionFor allows for the errors of a model of few rows: it doubles the limits
// at 300 rows, and adds a tenth at 1,000.
func cautionFor(modelRows int) float64 { return 1 + math.Pow(300/float64(max(modelRows, 100)), 2) }

// watchDrift passes a row to the detectors. The margins are judged without the
// correction, which would hide their drift, and the dependence with it. While an
// incident holds the row, no drift is reported.
func (p *Pass) watchDrift(e *entity, r *Row, held bool) {
	d := &p.m.Drift
	d.Backoff *= 1 - 1.0/backoffRows
	d.Budget.earn(1.0 / keyDriftRows)
	caution, keyed := p.caution+d.Backoff, len(p.KeyFields) > 0
	var found *finding
	note := func(c *drift.Change, target, other int) {
		if c != nil && found == nil {
			found = &finding{*c, target, other}
		}
	}
	suspect := 0.0
	for k, y := range r.Y {
		if math.IsNaN(y) {
			continue
		}
		t := &e.Targets[k]
		v, median, sd := p.place(r, k)
		var own *drift.Change
		if keyed {
			if t.Restarted < d.Reported { // the model's drift has spoken for it
				t.Margin, t.Step, t.Restarted, t.Reported, t.Lasting = drift.Margin{}, drift.Step{}, d.Reported, new(d.Change.Change), unbrokenRows
			}
			own = t.Margin.Add(v, caution)
		}
		// One entity's trouble is kept from the detectors of the whole.
		alone := keyed && t.Margin.Suspect()
		if alone {
			suspect = 1
		}
		if !alone || d.Suspects > commonShare {
			note(d.Margins[k].Add(v, r.Raw[k], caution), k, 0)
		}
		if p.history {
			if step := t.Step.Add(v, y, median, sd); step != nil {
				t.Reported, own, held = nil, step, false
			}
		}
		if t.Lasting > 0 && !t.Margin.Building() {
			t.Lasting--
		}
		if own != nil && !held {
			p.reportOwn(e, k, own, r.Number)
		}
	}
	d.Suspects += (suspect - d.Suspects) / suspectRows
	if len(r.Y) > 1 {
		p.watchDependence(r, caution, note)
	}
	if found != nil && !held && d.isNews(found, r.Number) {
		p.announce(found.event(r.Number, p.Spec.Target, ""), nil, "")
	}
}

// place says where target k fell under the uncorrected model. Only for a row that
// is far out does it pay for the median and the sd.
func (p *Pass) place(r *Row, k int) (v drift.Value, median, sd float64) {
	z := incident.NormalScore(r.Raw[k])
	if v = (drift.Value{Row: r.Number, Score: z, Distance: z}); math.Abs(z) > drift.FarScore {
		r.Prediction.Correct(nil)
		median, sd = incident.MedianAndSD(r.Prediction.Margin(k))
		r.Prediction.Correct(r.Correction)
		v.Distance = (r.Y[k] - median) / sd
	}
	return v, median, sd
}

func (p *Pass) watchDependence(r *Row, caution float64, note func(c *drift.Change, target, other int)) {
	if p.residuals == nil {
		p.residuals = make([]float64, len(r.Y))
	}
	z := p.residuals
	r.Prediction.Residuals(z, r.Y, r.Number)
	for k := range z {
		for j := range k {
			if !math.IsNaN(z[j] * z[k]) {
				note(p.m.Drift.Pairs[pairs(k)+j].Add(r.Number, z[j], z[k], caution), j, k)
			}
		}
	}
}

// reportOwn announces an entity's drift, unless it only continues the last one.
func (p *Pass) reportOwn(e *entity, k int, c *drift.Change, row int64) {
	t := &e.Targets[k]
	turned := t.Reported != nil && c.What == drift.Level && t.Reported.What == drift.Level && c.Rising() != t.Reported.Rising()
	continues := t.Reported != nil && t.Lasting > 0 && !turned
	t.Margin.Restart()
	if t.Lasting = unbrokenRows; continues {
		return
	}
	t.Reported = c
	f := finding{Change: *c, Target: k}
	e.Drift = new(f.event(row, p.Spec.Target, p.m.Entities.label(e.Key)))
	if p.m.Drift.Budget.spend(keyDriftBurst) {
		p.announce(*e.Drift, p.KeyFields, e.Key)
	}
}

func (p *Pass) announce(event schemas.Drift, fields schemas.Names, key string) {
	d := &p.m.Drift
	d.Marks = append(d.Marks[max(len(d.Marks)+1-keptMarks, 0):], mark{event, fields, key})
	event.Key = keyOf(fields, key)
	p.drifts = append(p.drifts, event)
}

// isNews records a finding about the whole model, and reports whether it is more
// than the last reported change going on.
func (d *drifts) isNews(f *finding, row int64) bool {
	last := &d.Change
	same := f.What == last.What && f.Target == last.Target && f.Other == last.Other && f.Rising() == last.Rising()
	// A change in many targets at once is one change, until a refit has answered it.
	continues := last.Since > 0 && f.Since <= d.Restarted+unbrokenRows &&
		(d.Unanswered && (same || f.What != last.What || len(d.Margins) > 2) || same && row-last.Since < SettleRows)
	d.restart(row)
	if d.Unanswered = true; continues {
		return false
	}
	d.Change, d.Reported = *f, row
	d.Changes++
	d.Backoff++
	return true
}

func (d *drifts) restart(row int64) {
	clear(d.Margins)
	clear(d.Pairs)
	d.Restarted = row
}

// served clears the evidence against the last model, if that has been withdrawn,
// or if the new one answers the evidence.
func (d *drifts) served(s Serving) {
	answers := s.Fitted >= d.Reported
	if s.Restored || answers && d.Unanswered {
		d.restart(s.Row)
	}
	d.Unanswered = d.Unanswered && !answers
}

// passed drops a change that was only a burst, which ran between the given rows.
func (d *drifts) passed(from, to int64) {
	if from <= d.Reported && d.Change.Since <= to {
		d.Change, d.Unanswered = finding{}, false
	}
}

// event describes a finding. The label names its entity, if it has one.
func (f *finding) event(row int64, targets []string, label string) schemas.Drift {
	d := schemas.Drift{What: f.What, Target: targets[f.Target], Size: f.Size, Since: f.Since, Row: row}
	switch f.What {
	case drift.Level:
		d.Message = fmt.Sprintf("the level of %s%s has moved by about %+.1f sd", d.Target, label, d.Size)
	case drift.Spread:
		d.Message = fmt.Sprintf("the spread of %s%s is about %.2f times what was predicted", d.Target, label, d.Size)
	case drift.Shape:
		d.Message = fmt.Sprintf("the shape of the distribution of %s has changed", d.Target)
	case drift.Dependence:
		d.Target = ""
		d.Message = fmt.Sprintf("the dependence of %s and %s has changed, leaving a correlation of %+.2f", targets[f.Target], targets[f.Other], d.Size)
	}
	d.Message += fmt.Sprintf(" since row %d", d.Since)
	return d
}
