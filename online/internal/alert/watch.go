// Package alert groups the surprising values of one target into incidents.
//
// A value is surprising when its tail probability is at most a threshold. The
// threshold starts at the tolerated rate, and is tuned so that ordinary rows
// open incidents at that rate even where the model's tails are a little off.
package alert

import (
	"fmt"
	"math"
	"time"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/schemas"
)

// Rule says what to watch.
type Rule struct {
	Target string
	// Tail is "upper", "lower" or "both".
	Tail string
	// Rate is the share of ordinary rows that may open an incident.
	Rate float64
}

// Row is a value and what was predicted for it.
type Row struct {
	Number    int64
	Observed  time.Time
	Value     float64
	Predicted dist.Distribution
	// PIT is the value's randomised level under Predicted.
	PIT float64
	// Live is false for imported history, which only tunes the threshold.
	Live bool
}

const (
	lower, upper = 0, 1
	// The threshold stays within these factors of the tolerated rate.
	tightest, loosest = 1.0 / 30, 8
	// The tuning remembers this many expected alerts.
	tuningMemory = 40
	// maxQuietRows ordinary rows resolve an incident.
	maxQuietRows = 20
)

var tailNames = [2]string{"lower", "upper"}

// Watch is the state of one target's alerts. The zero value is ready. Its
// fields are exported to be stored.
type Watch struct {
	// Slack is, by tail, the log of the threshold over the tolerated rate.
	Slack [2]float64
	// Expected is how many false alarms each tail should have had so far.
	Expected float64
	// Muted counts down the rows in which a surprise belongs to the one before.
	Muted int
	// Worst is the open incident's most surprising row, or nil. Quiet counts
	// the ordinary rows since its last surprise.
	Worst *schemas.Alert
	Quiet int
}

func (r Rule) watches(tail int) bool { return r.Tail == "both" || r.Tail == tailNames[tail] }

func (r Rule) tailRate() float64 {
	if r.Tail == "both" {
		return r.Rate / 2
	}
	return r.Rate
}

// quietRows is short enough that few chance surprises share an incident.
func (r Rule) quietRows() int { return int(min(max(0.2/r.Rate, 1), maxQuietRows)) }

func (w *Watch) threshold(r Rule, tail int) float64 {
	return min(r.tailRate()*math.Exp(w.Slack[tail]), 0.4)
}

// Add judges a row. It returns whether it was surprising, and the event that
// it causes, if any.
func (w *Watch) Add(r Rule, row Row) (surprising bool, event *schemas.Alert) {
	tail, level := lower, row.PIT
	if level > 0.5 {
		tail, level = upper, 1-level
	}
	extreme := r.watches(tail) && level <= w.threshold(r, tail)
	defer w.tune(r, tail, extreme)
	if !row.Live {
		return false, nil
	}
	// The randomised level tunes the threshold, but only a value's whole tail
	// raises an alert. So a cap that is often reached is no surprise.
	if extreme {
		if p := TailProbability(row.Predicted, row.Value, tail == upper); p <= w.threshold(r, tail) {
			return true, w.surprise(r, row, tail, p)
		}
	}
	if w.Worst != nil {
		if w.Quiet++; w.Quiet >= r.quietRows() {
			return false, w.Resolve()
		}
	}
	return false, nil
}

// TailProbability is P(Y ≥ y) if upper, and otherwise P(Y ≤ y).
func TailProbability(d dist.Distribution, y float64, upper bool) float64 {
	if upper {
		return d.Survival(y) + d.Mass(y)
	}
	return d.CDF(y)
}

// tune is a step of stochastic approximation towards the tolerated rate. A run
// of surprises counts once, so a real incident barely moves the threshold.
func (w *Watch) tune(r Rule, tail int, extreme bool) {
	w.Expected = min(w.Expected+r.tailRate(), tuningMemory)
	step := 2 / (4 + w.Expected)
	if extreme && w.Muted == 0 {
		w.Slack[tail] -= step
	}
	if w.Muted = max(w.Muted-1, 0); extreme {
		w.Muted = r.quietRows()
	}
	for t := range w.Slack {
		if r.watches(t) {
			w.Slack[t] = min(max(w.Slack[t]+step*r.tailRate(), math.Log(tightest)), math.Log(loosest))
		}
	}
}

// Fade keeps the given share of the tuning, for a model with other tails.
func (w *Watch) Fade(share float64) {
	w.Expected *= share
	for t := range w.Slack {
		w.Slack[t] *= share
	}
}

func (w *Watch) surprise(r Rule, row Row, tail int, p float64) (opened *schemas.Alert) {
	w.Quiet = 0
	if w.Worst != nil && p >= w.Worst.Probability {
		w.Worst.Surprises++
		return nil
	}
	a := schemas.Alert{
		Incident: row.Number, State: schemas.AlertOpen, Target: r.Target, Surprises: 1, Row: row.Number, Observed: row.Observed,
		Value: row.Value, Expected: w.expected(r, row.Predicted), Tail: tailNames[tail], Probability: p,
	}
	if w.Worst == nil {
		opened = new(a)
		opened.Message = fmt.Sprintf("%s is %.6g, and was expected to be %s", a.Target, a.Value, describe(a.Expected))
	} else {
		a.Incident, a.Surprises = w.Worst.Incident, w.Worst.Surprises+1
	}
	w.Worst = &a
	return opened
}

// Resolve ends the open incident and returns its event, or nil if none is open.
func (w *Watch) Resolve() *schemas.Alert {
	a := w.Worst
	if a == nil {
		return nil
	}
	w.Worst, w.Quiet = nil, 0
	a.State, a.Observed = schemas.AlertResolved, a.Observed.UTC()
	a.Message = fmt.Sprintf("%s is as expected again; surprising rows: %d, the worst %.6g", a.Target, a.Surprises, a.Value)
	return a
}

func (w *Watch) expected(r Rule, d dist.Distribution) schemas.Interval {
	expected := schemas.Everything
	if r.watches(lower) {
		expected.Lo = d.Quantile(w.threshold(r, lower))
	}
	if r.watches(upper) {
		expected.Hi = d.Quantile(min(1-w.threshold(r, upper), 1-0x1p-53))
	}
	return expected
}

func describe(v schemas.Interval) string {
	switch {
	case math.IsInf(v.Lo, 0):
		return fmt.Sprintf("at most %.6g", v.Hi)
	case math.IsInf(v.Hi, 0):
		return fmt.Sprintf("at least %.6g", v.Lo)
	}
	return fmt.Sprintf("between %.6g and %.6g", v.Lo, v.Hi)
}
