package console

import (
	"fmt"
	"time"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/schemas"
)

const (
	shownRows     = 300
	pitBins       = 20
	maxPeriods    = 60
	minPeriodRows = 100
)

// heldOut scores a model on a table, in the form that the console shows for
// rows that arrive live. Rows are numbered from 1, as in their file.
func heldOut(model *batch.Model, t *schemas.Table, now time.Time) (*schemas.History, error) {
	spec, screened := model.Spec(), model.Screen(t)
	if len(screened.Usable) == 0 {
		cause := "there are none"
		if n := len(screened.Rejected); n > 0 {
			cause = fmt.Sprintf("in the last, %q is unusable: %s", screened.Rejected[n-1].Field, screened.Rejected[n-1].Cause)
		}
		return nil, fmt.Errorf("no held-out row can be scored (%s); mend them, or write the report without them", cause)
	}
	history := new(schemas.History)
	var total batch.Scores
	periods := max(1, min(maxPeriods, t.Rows/minPeriodRows))
	for p := range periods {
		from, to := p*t.Rows/periods, (p+1)*t.Rows/periods
		var scores batch.Scores
		model.Evaluate(&scores, t.Slice(from, to), int64(from+1), now)
		total.Merge(&scores)
		if e := scores.Result(); e.Rows > 0 {
			history.Periods = append(history.Periods, schemas.ScoredPeriod{Row: int64(to), Scores: rolling(spec.Target, e)})
		}
	}
	history.Rolling = new(rolling(spec.Target, total.Result()))
	addRows(history, model, t, screened, now)
	return history, nil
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

// addRows adds the PIT histogram of every usable row, and the bands of the last ones.
func addRows(history *schemas.History, model *batch.Model, t *schemas.Table, screened *batch.Screened, now time.Time) {
	targets, usable := history.Rolling.Targets, screened.Usable
	for k := range targets {
		targets[k].PIT = make([]float64, pitBins)
	}
	model.NewEvaluator().Each(t.Take(usable), now, func(n int, p *batch.Prediction) {
		row, y := schemas.ScoredRow{Row: int64(usable[n] + 1)}, screened.At(usable[n])
		for k := range targets {
			pit := batch.RowPIT(p.Margin(k), y[k], row.Row, k)
			targets[k].PIT[min(int(pit*pitBins), pitBins-1)] += 1 / float64(len(usable))
		}
		if n < len(usable)-shownRows {
			return
		}
		for k := range targets {
			band := schemas.Band{Value: y[k]}
			for l, level := range bandLevels {
				band.Quantiles[l] = p.Margin(k).Quantile(level)
			}
			row.Targets = append(row.Targets, band)
		}
		history.Rows = append(history.Rows, row)
	})
}
