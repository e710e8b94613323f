package console

import (
	"fmt"
	"math"
	"time"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/schemas"
)

const (
	// shownRows is how many of the last rows are drawn on their bands.
	shownRows = 300
	// A trend has at most maxPeriods points, each from minPeriodRows or more.
	maxPeriods    = 60
	minPeriodRows = 100
)

// heldOut holds the scores that [batch.Model.Evaluate] gives a table, in the form
// that the console shows for rows that arrive live.
type heldOut struct {
	schemas.History
	// Effective is how many rows of equal weight would be as informative (Kish).
	Effective float64 `json:"effective"`
	// Keys lists the entities that were covered worst.
	Keys []schemas.KeyScores `json:"keys,omitempty"`
}

func scoreHeldOut(model *batch.Model, t *schemas.Table, now time.Time) (*heldOut, error) {
	targets, screened := model.Spec().Target, model.Screen(t)
	if len(screened.Usable) == 0 {
		cause := "there are none"
		if n := len(screened.Rejected); n > 0 {
			cause = fmt.Sprintf("in the last, %q is unusable: %s", screened.Rejected[n-1].Field, screened.Rejected[n-1].Cause)
		}
		return nil, fmt.Errorf("no held-out row can be scored (%s); mend them, or write the report without them", cause)
	}
	h := &heldOut{Effective: effectiveRows(screened)}
	h.Rows, h.Periods = lastRows(model, screened, now), []schemas.ScoredPeriod{}
	var total batch.Scores
	periods := max(1, min(maxPeriods, t.Rows/minPeriodRows))
	for p := range periods {
		from, to := p*t.Rows/periods, (p+1)*t.Rows/periods
		var scores batch.Scores
		model.Evaluate(&scores, t.Slice(from, to), int64(from+1), now)
		total.Merge(&scores)
		if e := scores.Result(); e.Rows > 0 {
			h.Periods = append(h.Periods, schemas.ScoredPeriod{Row: int64(to), Scores: rolling(targets, e)})
		}
	}
	h.Rolling, h.Keys = new(rolling(targets, total.Result())), total.WorstKeys(model.KeyFields())
	for k := range targets {
		h.Rolling.Targets[k].PIT = total.PIT(k)
	}
	return h, nil
}

func rolling(targets []string, e schemas.Evaluation) schemas.Rolling {
	r := schemas.Rolling{Rows: int64(e.Rows), Share: 1, NLL: e.NLL}
	for k, target := range targets {
		margin := e
		if e.Margins != nil {
			margin = e.Margins[k]
		}
		r.Targets = append(r.Targets, schemas.RollingTarget{Target: target, CRPS: margin.CRPS, NLL: margin.NLL, Coverage: margin.Coverage})
	}
	return r
}

func effectiveRows(s *batch.Screened) float64 {
	var sum, norm float64
	for _, i := range s.Usable {
		weight := s.Weight(i) * s.Count(i)
		sum, norm = sum+weight, math.Hypot(norm, weight)
	}
	if norm == 0 {
		return 0
	}
	return (sum / norm) * (sum / norm)
}

// lastRows returns the last usable rows on their bands. They are numbered from 1, as in their file.
func lastRows(model *batch.Model, s *batch.Screened, now time.Time) (rows []schemas.ScoredRow) {
	last := s.Usable[max(0, len(s.Usable)-shownRows):]
	t := s.Table.Take(last)
	keys := model.Keys(t)
	model.Predict(t, batch.PredictOptions{Now: now}, func(n int, p *batch.Prediction) {
		row := schemas.ScoredRow{Row: int64(last[n] + 1), Key: batch.KeyOf(model.KeyFields(), keys[n])}
		for k, y := range s.At(last[n]) {
			band := schemas.Band{Missing: math.IsNaN(y)}
			if !band.Missing {
				band.Value = y
			}
			for l, level := range bandLevels {
				band.Quantiles[l] = schemas.Finite(p.Margin(k).Quantile(level))
			}
			row.Targets = append(row.Targets, band)
		}
		rows = append(rows, row)
	})
	return rows
}
