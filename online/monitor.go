package online

import (
	"fmt"
	"math"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/online/internal/correct"
	"github.com/ogive-project/ogive/online/internal/drift"
	"github.com/ogive-project/ogive/schemas"
)

const (
	// settleRows after a change began, refits stop reconsidering it.
	settleRows = 2000
	// unrestMemory is the number of rows over which a drift makes the monitor
	// more patient, so that a restless stream does not refit without pause.
	unrestMemory = 1500
)

// monitor turns the detectors' findings into drift events.
type monitor struct {
	Detectors detectors
	// Change is the latest one reported. Its Since is 0 if there is none.
	Change finding
	// Reported is the row at which it was, and Changes counts all that were.
	Reported, Changes int64
	// Unanswered says that no model has been served since it was last found.
	Unanswered bool
	// Restarted is the row at which the detectors last started afresh.
	Restarted int64
	Unrest    float64
}

type detectors struct {
	Margins [2]drift.Margin
	Pair    drift.Pair
}

type finding struct {
	drift.Change `json:"change"`
	Target       int
}

// patienceFor makes allowance for the errors of a model of few rows.
func patienceFor(modelRows int) float64 { return 1 + math.Pow(300/float64(max(modelRows, 100)), 2) }

// add watches a row. The margins are judged without the correction, which
// would hide their drift, and the dependence with it.
func (m *monitor) add(r *reading, p *batch.Prediction, patience float64) (found *finding) {
	m.Unrest *= 1 - 1.0/unrestMemory
	patience += m.Unrest
	for k := range p.Targets() {
		if c := m.Detectors.Margins[k].Add(r.stamp.Row, r.raw[k], correct.NormalScore(r.raw[k]), patience); c != nil && found == nil {
			found = &finding{*c, k}
		}
	}
	if p.Joint != nil {
		given := batch.RowPIT(p.Joint.Given(0, "=", r.y[0]), r.y[1], r.stamp.Row, 1)
		if c := m.Detectors.Pair.Add(r.stamp.Row, correct.NormalScore(r.score.PIT[0]), correct.NormalScore(given), patience); c != nil && found == nil {
			found = &finding{Change: *c}
		}
	}
	return found
}

// report returns the event for a finding, or nil if it only continues the
// change that was last reported.
func (m *monitor) report(f *finding, row int64, targets []string) *schemas.Drift {
	same := m.Change.Since > 0 && f.What == m.Change.What && f.Target == m.Change.Target && f.rising() == m.Change.rising()
	// An effect that builds up again as soon as the sums are cleared never stopped.
	const unbroken = 30
	continues := m.Change.Since > 0 && f.Since <= m.Restarted+unbroken &&
		(m.Unanswered && (same || f.What != m.Change.What) || same && row-m.Change.Since < settleRows)
	m.restart(row)
	m.Unanswered = true
	if continues {
		return nil
	}
	m.Change, m.Reported = *f, row
	m.Changes++
	m.Unrest++
	return f.event(row, targets)
}

func (m *monitor) restart(row int64) { m.Detectors, m.Restarted = detectors{}, row }

// served notes a new model. The evidence against the old one goes, if it has
// been reported.
func (m *monitor) served(row int64) {
	if m.Unanswered {
		m.restart(row)
	}
	m.Unanswered = false
}

// forget drops a change that began by the given row, and has passed.
func (m *monitor) forget(row int64) {
	if m.Change.Since <= row {
		m.Change, m.Unanswered = finding{}, false
	}
}

func (f *finding) rising() bool {
	switch f.What {
	case drift.Spread:
		return f.SD > 1
	case drift.Shape:
		return false
	}
	return f.Mean > 0
}

func (f *finding) event(row int64, targets []string) *schemas.Drift {
	d := &schemas.Drift{What: f.What, Target: targets[f.Target], Size: f.Mean, Since: f.Since, Row: row}
	switch f.What {
	case drift.Level:
		d.Message = fmt.Sprintf("the level of %s has moved by about %+.1f sd", d.Target, d.Size)
	case drift.Spread:
		d.Size = f.SD
		d.Message = fmt.Sprintf("the spread of %s is about %.2f times what was predicted", d.Target, d.Size)
	case drift.Shape:
		d.Size = 0
		d.Message = fmt.Sprintf("the shape of the distribution of %s has changed", d.Target)
	case drift.Dependence:
		d.Target = ""
		d.Message = fmt.Sprintf("the dependence of %s and %s has changed, leaving a correlation of %+.2f", targets[0], targets[1], d.Size)
	}
	d.Message += fmt.Sprintf(" since row %d", d.Since)
	return d
}
