package monitor

import (
	"math"
	"slices"
	"time"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/batch/live"
	"github.com/ogive-project/ogive/online/internal/monitor/incident"
	"github.com/ogive-project/ogive/online/internal/monitor/rolling"
	"github.com/ogive-project/ogive/schemas"
)

// Batch describes the rows of one message.
type Batch struct {
	Spec *schemas.Spec
	// Model is the served one, or nil, and Version its version.
	Model     *batch.Model
	Version   uint64
	KeyFields schemas.Names
	// Live is false for imported history, which opens no incident.
	Live bool
	// Arrived is when the message was stored. If it is the zero time, silence is
	// measured by the rows' own times.
	Arrived time.Time
	// Rows is how many will be added.
	Rows int
	// Describe, if set, returns the fields of a row that opens an incident, and
	// if asked the explanation of its prediction for each target.
	Describe func(index int, explain bool) (schemas.Row, []*schemas.Explanation)
}

// Row is a scored row.
type Row struct {
	// Index is its place in the message, and Number its place in the model's life.
	Index  int
	Number int64
	// Time is its event time, or else its arrival time, in Unix milliseconds.
	Time int64
	Key  string
	// Y has a value for each target, or NaN.
	Y []float64
	// Prediction has had Correction applied in full, and is left that way.
	Prediction *batch.Prediction
	Correction *live.Correction
	// Raw and PIT hold the values' randomised levels, without and with the correction.
	Raw, PIT []float64
	// Late says that its entity has already sent newer rows. It is scored and can
	// be an outlier, but says nothing of what is happening now.
	Late bool
}

// Verdict is what the monitor made of a row.
type Verdict struct {
	// Surprising says that the row belongs to an incident, and Opened that it
	// opened one that was announced.
	Surprising, Opened bool
	// Hold says that the live correction should not learn from it.
	Hold bool
}

// Pass takes the rows of one message.
type Pass struct {
	Batch
	m *Monitor
	// history says that the model has one.
	history bool
	// rule is that of each watch.
	rule incident.Rule
	// caution raises the limits of drift for the served model.
	caution float64
	added   int
	drifts  []schemas.Drift
	// score, residuals and chance, of its combination of targets, are the latest row's.
	score     rolling.Score
	residuals []float64
	chance    float64
}

// Begin starts on a message. Give each of its accepted rows to [Pass.Add] or to
// [Pass.Heard], and then call [Pass.End].
func (m *Monitor) Begin(b Batch) *Pass {
	targets := len(b.Spec.Target)
	p := &Pass{Batch: b, m: m, score: rolling.Score{Targets: make([]rolling.TargetScore, targets)}}
	p.rule = incident.Rule{Tail: b.Spec.AlertTail, Rate: b.Spec.AlertRate / float64(watches(targets)), ByValue: m.Alerts.ByValue}
	if b.Model != nil {
		p.history, p.caution = b.Model.UsesHistory(), cautionFor(b.Model.Rows())
		p.rule.Features = slices.ContainsFunc(b.Model.Features().Fields, func(f feature.Field) bool {
			return f.Calendar == "" && !slices.Contains(b.KeyFields, f.Name)
		})
		// A plain series is judged by its values whether or not a fit gives it a history.
		p.rule.ByValue = p.history || b.Spec.Time != "" && !p.rule.Features
	}
	m.adopt(b.KeyFields, p.rule.ByValue, targets)
	if !b.Arrived.IsZero() {
		m.advance(b.Spec, b.Arrived.UnixMilli())
	}
	return p
}

// Heard notes a row that is not scored.
func (p *Pass) Heard(key string, number, at int64) {
	if p.Model != nil {
		p.m.Record.Skip()
	}
	if p.Spec.AlertSilent > 0 {
		e := p.m.entity(key)
		e.Row, e.Time = max(e.Row, number), max(e.Time, at)
		p.hear(e, at)
	}
}

// Add scores a row, and watches it for incidents and drift.
func (p *Pass) Add(r *Row) Verdict {
	m := p.m
	e := m.entity(r.Key)
	if e.Targets == nil {
		e.Targets = make([]track, watches(len(r.Y)))
	}
	e.Rows, e.Row, e.Time = e.Rows+1, max(e.Row, r.Number), max(e.Time, r.Time)
	if p.Spec.AlertSilent > 0 {
		p.hear(e, r.Time)
	}

	stamp := rolling.Stamp{Row: r.Number, At: r.Time, Version: p.Version}
	p.measure(r)
	m.Record.Add(stamp, &p.score)
	e.Scores.Add(&p.score)

	var v Verdict
	if p.Spec.AlertTail != "" {
		v = p.judge(e, r)
	}
	if p.added++; v.Surprising || p.added > p.Rows-rolling.Banded(p.Rows) {
		m.Record.Keep(rolling.Row{Stamp: stamp, Key: r.Key, Alert: v.Surprising, Values: bands(r)})
	}
	if !r.Late {
		p.watchDrift(e, r, v.Hold)
	}
	return v
}

// End returns the events of the message.
func (p *Pass) End() ([]schemas.Drift, []schemas.Alert) { return p.drifts, p.m.flush() }

func (p *Pass) measure(r *Row) {
	p.score.JointNLL = -r.Prediction.LogCopula(r.Y)
	for k, y := range r.Y {
		s := rolling.TargetScore{PIT: math.NaN()}
		if !math.IsNaN(y) {
			d := r.Prediction.Margin(k)
			s = rolling.TargetScore{CRPS: QuickCRPS(d, y, r.Number), NLL: -d.LogProb(y), PIT: r.PIT[k]}
		}
		p.score.Targets[k] = s
		p.score.JointNLL += s.NLL
	}
}

// QuickCRPS is an unbiased estimate of the CRPS from one quantile. Its level
// steps by the golden ratio with the row's number, so that any run of rows
// covers (0, 1) evenly.
func QuickCRPS(d dist.Distribution, y float64, row int64) float64 {
	level := (float64(uint64(row)*0x9e3779b97f4a7c15>>12) + 0.5) / (1 << 52)
	return 2 * dist.Pinball(level, d.Quantile(level), y)
}

// bands returns, for each target, the value seen and then its quantiles.
func bands(r *Row) []float64 {
	values := make([]float64, 0, len(r.Y)*(1+len(rolling.BandLevels)))
	for k, y := range r.Y {
		values = append(append(values, y), quantiles(r.Prediction.Margin(k))...)
	}
	return values
}

func quantiles(d dist.Distribution) []float64 {
	q := make([]float64, len(rolling.BandLevels))
	dist.Quantiles(q, d, rolling.BandLevels[:])
	return q
}
