package online

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/online/internal/correct"
	"github.com/ogive-project/ogive/online/internal/window"
	"github.com/ogive-project/ogive/schemas"
)

// FitOptions tune one refit.
type FitOptions struct {
	// Previous is the model to start from, or nil for a cold fit.
	Previous *batch.Model
	// MaxRows, unless 0, bounds the rows that are fitted, to save memory. The latest are kept.
	MaxRows int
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
	// SetAside is how many rows were left out because they belong to an incident.
	SetAside int
}

// Fit fits a model to the window. After drift or a backfill it first chooses how
// to discount old rows. It returns an error rather than an unsound model, and
// leaves the loop as it was.
func (l *Loop) Fit(ctx context.Context, o FitOptions) (f Fitted, err error) {
	j := l.job(o)
	if len(j.rows) < schemas.MinFitRows {
		return f, schemas.Errorf(schemas.CodeNotReady, "a fit needs at least %d rows in the window, and there are %d; send more", schemas.MinFitRows, len(j.rows))
	}
	recency := j.dated(l.served.Recency)
	since, _ := l.monitor.Change()
	switch s := &l.schedule; {
	case since > 0 && s.Reviewed == s.Row:
		recency, err = j.review(ctx, recency, j.stampOf(since))
	case s.Backfill > 0:
		recency, err = j.review(ctx, recency, j.afterBackfill(s.Backfill))
	}
	if err != nil {
		return f, err
	}
	rows, weights := j.weigh(j.rows, recency)
	options := batch.Options{Previous: o.Previous, Progress: o.Progress, State: l.state}
	model, err := j.fit(ctx, l.spec, rows, weights, options)
	if err == nil {
		err = j.checkSound(model, rows)
	}
	if err != nil {
		return f, err
	}
	return Fitted{Model: model, Rows: l.totals.Accepted, Recency: recency, SetAside: j.table.Rows - len(j.rows)}, nil
}

// What a refit takes at its peak, in bytes. That is about 1.7 times what
// `ogive-bench drift memory` finds in use, to leave room for garbage.
const (
	fitBaseBytes     = 24 << 20
	fitBytesPerRow   = 1000 // for each target: the folds' predictions and the series' terms
	fitBytesPerValue = 30   // the table, the matrix, and the learners' copies of it
)

// FitBytes is about how much memory a refit takes at its peak, with the checkpoint
// and the loop that [RestoreForFit] reads from it.
func (l *Loop) FitBytes() int64 {
	b := l.window.buffer
	return fitBaseBytes + int64(2*l.Bytes()-l.join.Bytes()) + fitBytesPerRow*int64(b.Len()*len(l.spec.Target)) + fitBytesPerValue*int64(b.Values())
}

// job is the input of a refit.
type job struct {
	spec schemas.Spec
	// table holds the window's rows in order of arrival, and stamps their stamps.
	// Without a time field, every stamp's time is 0.
	table  *schemas.Table
	stamps []window.Stamp
	// rows lists the table's rows that may be learned, in order of time.
	rows []int
	// corrector corrects nothing, at the speeds that suit the stream.
	corrector correct.Corrector
	// changes is about how many drifts were reported among the rows.
	changes float64
	// history says that the last model followed each entity's history.
	history bool
	workers int
}

func (l *Loop) job(o FitOptions) *job {
	j := &job{spec: l.spec, corrector: l.corrector.Blank(), history: o.Previous != nil && o.Previous.UsesHistory(), workers: o.Workers}
	j.table, j.stamps = l.rows(l.window.latest(cmp.Or(o.MaxRows, math.MaxInt)))
	j.changes = float64(l.monitor.Changes()) * float64(j.table.Rows) / float64(max(l.totals.Learned, 1))
	numbers := make([]int64, j.table.Rows)
	for i := range j.stamps {
		if numbers[i] = j.stamps[i].Number; l.spec.Time == "" {
			j.stamps[i].Time = 0
		} else if math.IsNaN(j.stamps[i].Time) {
			j.stamps[i].Time = math.MinInt64 / 2
		}
	}
	aside := l.monitor.SetAside(&l.spec, j.table, numbers)
	j.rows = slices.DeleteFunc(indices(j.table.Rows), func(i int) bool {
		_, found := slices.BinarySearch(aside, i)
		return found
	})
	slices.SortFunc(j.rows, func(a, b int) int { return compareStamps(j.stamps[a], j.stamps[b]) })
	return j
}

// fit fits the given rows of the table, with their weights.
func (j *job) fit(ctx context.Context, spec schemas.Spec, rows []int, weights []float64, o batch.Options) (*batch.Model, error) {
	byArrival := indices(len(rows))
	slices.SortFunc(byArrival, func(a, b int) int { return rows[a] - rows[b] })
	rows = schemas.Take(rows, byArrival)
	o.Weights, o.Windowed, o.Workers = schemas.Take(weights, byArrival), true, j.workers
	for _, i := range rows {
		o.Numbers = append(o.Numbers, j.stamps[i].Number)
	}
	t := j.table
	if first := rows[0]; first+len(rows) == rows[len(rows)-1]+1 {
		t = t.Slice(first, first+len(rows))
	} else {
		t = t.Take(rows)
	}
	return batch.Fit(ctx, spec, t, o)
}

const (
	// soundRows is how many of its own rows a new model is checked on.
	soundRows = 200
	// soundLevel is that of the interval outside which a model rules a value out.
	soundLevel = 0.999
)

// checkSound refuses a model whose answers are not numbers, or which rules out
// most of the rows that it was fitted to.
func (j *job) checkSound(m *batch.Model, rows []int) error {
	if m.UsesHistory() { // older rows may lie beyond the history that it holds
		rows = rows[max(len(rows)-soundRows, 0):]
	}
	var sample []int
	for k := len(rows) - 1; k >= 0; k -= 1 + len(rows)/soundRows {
		sample = append(sample, rows[k])
	}
	var checked, missed, broken int
	j.each(m, sample, func(row int64, y []float64, p *batch.Prediction) {
		logProb := p.LogProb(y)
		for k := range p.Targets() {
			if !hasTarget(y[k]) {
				continue
			}
			checked++
			if q := quartilesOf(p, k); !(q[0] <= q[2]) || math.IsInf(q[2]-q[0], 0) || math.IsNaN(logProb) {
				broken++
			} else if !batch.Covers(soundLevel, batch.RowPIT(p.Margin(k), y[k], row, k)) {
				missed++
			}
		}
	})
	if broken > 0 || 2*missed > checked {
		return fmt.Errorf("the fitted model is unsound: of %d values that it learned, it has no valid answer for %d and rules out %d", checked, broken, missed)
	}
	return nil
}

// each visits m's prediction at those of the rows that carry weight, with their numbers.
func (j *job) each(m *batch.Model, rows []int, visit func(row int64, y []float64, p *batch.Prediction)) {
	screened := batch.Screen(j.spec, j.table.Take(rows))
	m.Predict(screened.Table, batch.PredictOptions{Uncorrected: true}, func(k int, p *batch.Prediction) {
		if _, usable := slices.BinarySearch(screened.Usable, k); usable && screened.Weight(k) > 0 {
			visit(j.stamps[rows[k]].Number, screened.At(k), p)
		}
	})
}
