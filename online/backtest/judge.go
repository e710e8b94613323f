package backtest

import (
	"context"
	"fmt"
	"time"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/online"
	"github.com/ogive-project/ogive/schemas"
)

// judge scores the answers, and those of the two models that they are set beside.
type judge struct {
	visit func(row int64, p *batch.Prediction, y []float64) error
	// first is the first model to have answered.
	first                  *batch.Model
	live, frozen, baseline batch.Scores
}

func (j *judge) score(in *input, r run) (err error) {
	if j.first == nil {
		j.first = r.model
	}
	rows, usable := in.table.Slice(r.from, r.from+len(r.corrections)), in.screened.Usable[r.from:]
	add := func(scores *batch.Scores, k int, p *batch.Prediction) {
		i := usable[k]
		scores.Add(p, in.screened.At(i), in.screened.Weight(i), in.first+int64(i))
	}
	j.first.Each(rows, time.Time{}, func(k int, p *batch.Prediction) { add(&j.frozen, k, p) })
	r.baseline.Each(rows, time.Time{}, func(k int, p *batch.Prediction) { add(&j.baseline, k, p) })
	r.model.Each(rows, time.Time{}, func(k int, p *batch.Prediction) {
		p.Correct(r.corrections[k], time.Time{})
		add(&j.live, k, p)
		if i := usable[k]; j.visit != nil && err == nil {
			err = j.visit(in.first+int64(i), p, in.screened.At(i))
		}
	})
	return err
}

// baselineRows is how many of the latest rows the baseline is fitted to.
const baselineRows = 2000

// baseline is the distribution of the latest targets, whatever their features.
type baseline struct {
	model *batch.Model
	// fitted is how many rows had been accepted when it was fitted.
	fitted int64
}

// follow refits the baseline if a quarter of its rows would be new.
func (b *baseline) follow(ctx context.Context, loop *online.Loop, workers int) error {
	if b.model != nil && 4*(loop.Accepted()-b.fitted) < int64(b.model.Rows()) {
		return nil
	}
	spec, latest := loop.Spec(), loop.Latest(baselineRows)
	blind := schemas.Spec{Target: spec.Target, Support: spec.Support, Seed: spec.Seed, Start: "marginal", Learner: "lasso"}
	if len(spec.Target) == 2 {
		blind.Margins, blind.Family, blind.Calibration = "series", "gaussian", "constant"
	}
	targets := &schemas.Table{Rows: latest.Rows}
	for _, name := range spec.Target {
		targets.Columns = append(targets.Columns, *latest.Find(name))
	}
	model, err := batch.Fit(ctx, blind, targets, batch.Options{Workers: workers})
	switch {
	case err == nil:
		b.model, b.fitted = model, loop.Accepted()
	case b.model == nil:
		return fmt.Errorf("fitting the baseline: %w", err)
	}
	return nil // if the latest rows cannot be fitted, the last baseline stands
}
