package backtest

import (
	"context"
	"fmt"
	"time"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/online"
	"github.com/ogive-project/ogive/schemas"
)

// baselineRows is how many of the latest rows the baseline is fitted to.
const baselineRows = 2000

// baseline is the distribution of the latest targets, whatever their features.
type baseline struct {
	model *batch.Model
	// prediction is the model's, which is the same at every row.
	prediction *batch.Prediction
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
	if len(spec.Target) > 1 {
		blind.Margins, blind.Family, blind.Calibration = schemas.SeriesMargins, "gaussian", "constant"
	}
	targets := &schemas.Table{Rows: latest.Rows}
	for _, name := range spec.Target {
		targets.Columns = append(targets.Columns, *latest.Find(name))
	}
	model, err := batch.Fit(ctx, blind, targets, batch.Options{Previous: b.model, Workers: workers})
	var prediction *batch.Prediction
	if err == nil {
		prediction, err = model.NewEvaluator().At(nil, time.Time{})
	}
	switch {
	case err == nil:
		b.model, b.prediction, b.fitted = model, prediction, loop.Accepted()
	case b.model == nil:
		return fmt.Errorf("fitting the baseline: %w", err)
	default: // the last baseline stands until more rows have come
		b.fitted = loop.Accepted()
	}
	return nil
}
