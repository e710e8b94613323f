package online

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/online/internal/correct"
	"github.com/ogive-project/ogive/online/internal/window"
	"github.com/ogive-project/ogive/schemas"
)

// FitOptions tune one refit.
type FitOptions struct {
	// Previous is the model to start from, or nil for a cold fit.
	Previous *batch.Model
	// Workers bounds the cores in use; 0 means all. It never changes the model.
	Workers int
	// Progress, if set, is told the share of the work that is done.
	Progress func(fraction float64)
}

// Fitted is a model, with what the loop must be told when it is served.
type Fitted struct {
	Model *batch.Model
	// Rows is how many rows had been accepted at its cut.
	Rows    int64
	Recency schemas.Recency
}

// Fit fits a model to the window. After drift it first chooses how to discount
// old rows. It returns an error rather than an unsound model, and leaves the
// loop as it was.
func (l *Loop) Fit(ctx context.Context, o FitOptions) (Fitted, error) {
	s := &l.s
	j := l.job(o.Workers)
	if len(j.rows) < schemas.MinFitRows {
		return Fitted{}, schemas.Errorf(schemas.CodeNotReady, "a fit needs at least %d rows in the window, and there are %d; send more", schemas.MinFitRows, len(j.rows))
	}
	recency := s.Recency
	if since := s.Monitor.Change.Since; since > 0 && s.Schedule.Reviewed == s.Schedule.Row {
		var err error
		if recency, err = j.review(ctx, recency, since); err != nil {
			return Fitted{}, err
		}
	}
	rows, weights := j.weigh(j.rows, recency)
	model, err := j.fit(ctx, s.Spec, rows, weights, batch.Options{Previous: o.Previous, Progress: o.Progress})
	if err == nil {
		err = j.checkSound(model, rows)
	}
	if err != nil {
		return Fitted{}, err
	}
	return Fitted{Model: model, Rows: s.Window.Last, Recency: recency}, nil
}

// job is the input of a refit.
type job struct {
	spec  schemas.Spec
	table *schemas.Table
	// first is the number of the table's first row.
	first int64
	// rows lists the table's rows that may be learned, oldest first.
	rows []int
	// places gives each of the table's rows its position in time, if it has one.
	places []int
	// estimators are those of the live correction.
	estimators [2]correct.Estimator
	// changes is about how many drifts were reported among the rows.
	changes float64
	workers int
}

func (l *Loop) job(workers int) *job {
	s := &l.s
	j := &job{spec: s.Spec, table: l.Latest(s.Window.Held), first: s.Window.First(), estimators: s.Corrector.Estimators, workers: workers}
	j.changes = float64(s.Monitor.Changes) * float64(s.Window.Held) / float64(max(s.Window.Last, 1))
	if s.Spec.Time != "" {
		j.places = window.Places(s.Window.Times())
	}
	var inside []bool
	if s.Spec.WindowAge > 0 {
		inside = l.withinAge()
	}
	omitted := s.Bursts.omitted(j)
	for i := range j.table.Rows {
		row := j.number(i)
		for len(omitted) > 0 && omitted[0].To < row {
			omitted = omitted[1:]
		}
		if (inside == nil || inside[i]) && (len(omitted) == 0 || row < omitted[0].From) {
			j.rows = append(j.rows, i)
		}
	}
	return j
}

func (j *job) number(i int) int64 { return j.first + int64(i) }

// place is the number of row i, or for a late row the number that it would have
// had if it had come on time.
func (j *job) place(i int) int64 {
	if j.places != nil {
		i = j.places[i]
	}
	return j.number(i)
}

// fit fits the given rows of the table, which rise, with their weights.
func (j *job) fit(ctx context.Context, spec schemas.Spec, rows []int, weights []float64, o batch.Options) (*batch.Model, error) {
	o.Weights, o.Windowed, o.Workers = weights, true, j.workers
	for _, i := range rows {
		o.Numbers = append(o.Numbers, j.number(i))
	}
	t := j.table
	if first := rows[0]; first+len(rows) == rows[len(rows)-1]+1 {
		t = t.Slice(first, first+len(rows))
	} else {
		t = t.Take(rows)
	}
	return batch.Fit(ctx, spec, t, o)
}

// soundRows is how many of its own rows a new model is checked on.
const soundRows = 200

// checkSound refuses a model whose answers are not numbers, or which rules out
// most of the rows that it was fitted to.
func (j *job) checkSound(m *batch.Model, rows []int) error {
	var sample []int
	for k := len(rows) - 1; k >= 0; k -= 1 + len(rows)/soundRows {
		sample = append(sample, rows[k])
	}
	var checked, missed, broken int
	j.each(m, sample, func(i int, y []float64, p *batch.Prediction) {
		for k := range p.Targets() {
			checked++
			if q := quartilesOf(p, k); !(q[0] <= q[2]) || math.IsInf(q[2]-q[0], 0) || math.IsNaN(p.LogProb(y)) {
				broken++
			} else if !batch.Covers(0.999, batch.RowPIT(p.Margin(k), y[k], j.number(i), k)) {
				missed++
			}
		}
	})
	if broken > 0 || 2*missed > checked {
		return fmt.Errorf("the fitted model is unsound: of %d values that it learned, it has no valid answer for %d and rules out %d", checked, broken, missed)
	}
	return nil
}

// each visits m's prediction at those of the rows that carry weight.
func (j *job) each(m *batch.Model, rows []int, visit func(i int, y []float64, p *batch.Prediction)) {
	t := j.table.Take(rows)
	screened := batch.Screen(j.spec, t)
	m.Each(t, time.Time{}, func(k int, p *batch.Prediction) {
		if _, usable := slices.BinarySearch(screened.Usable, k); usable && screened.Weight(k) > 0 {
			visit(rows[k], screened.At(k), p)
		}
	})
}
