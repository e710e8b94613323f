package backtest

import (
	"context"
	"fmt"
	"time"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/online"
	"github.com/ogive-project/ogive/schemas"
)

// service plays the part of the live service: it feeds the loop, and does as it asks.
type service struct {
	loop    *online.Loop
	workers int
	notify  func(schemas.Event)
	// refitsByTime says that refits also fall due by the rows' times, of which now is the latest.
	refitsByTime bool
	now          time.Time

	version          uint64
	served, previous online.Fitted
	baseline         baseline
	counts           schemas.Backtest
	// failure is why the latest failed fit did.
	failure error
}

// observe sends the loop rows of one time, and says of each whether it opened an incident.
func (r *service) observe(rows *schemas.Table, at time.Time) (opened []bool) {
	if r.refitsByTime {
		r.now = at
	}
	opened = make([]bool, rows.Rows)
	message := online.Message{Rows: rows, Visit: func(i int, _ *batch.Prediction, alert bool) { opened[i] = alert }}
	if r.loop.Spec().AlertSilent > 0 {
		message.At = at
	}
	out := r.loop.Observe(message)
	for _, drift := range out.Drifts {
		r.counts.Drifts++
		r.emit(schemas.Event{Kind: schemas.EventDrift, Message: drift.Message, Drift: &drift})
	}
	for _, alert := range out.Alerts {
		if alert.State == schemas.AlertOpen {
			r.counts.Alerts++
		}
		r.emit(schemas.Event{Kind: schemas.EventAlert, Message: alert.Message, Alert: &alert})
	}
	if out.Revert != nil {
		r.counts.Reverts++
		r.serve(r.previous, schemas.Event{Reason: schemas.ReasonRevert, Restores: out.Revert.To, Message: out.Revert.Reason})
	}
	return opened
}

func (r *service) refitIfDue(ctx context.Context) {
	if due, _ := r.loop.Due(r.now); !due {
		// A series moves on between its rare refits, and a stale baseline would flatter the model.
		if m := r.served.Model; m != nil && m.UsesHistory() {
			r.baseline.follow(ctx, r.loop, r.workers) // only the first fit can fail
		}
		return
	}
	r.loop.Cut(r.now)
	fitted, err := r.loop.Fit(ctx, online.FitOptions{Previous: r.served.Model, Workers: r.workers})
	if err == nil {
		err = r.baseline.follow(ctx, r.loop, r.workers)
	}
	switch {
	case ctx.Err() != nil:
	case err != nil:
		r.counts.Failures++
		r.failure = err
		r.emit(schemas.Event{Kind: schemas.EventFailed, Reason: schemas.FailedFit, Message: err.Error()})
	default:
		r.counts.Refits++
		r.serve(fitted, schemas.Event{Reason: schemas.ReasonRefit, Message: fmt.Sprintf("fitted to %d rows", fitted.Model.Rows())})
	}
}

func (r *service) serve(f online.Fitted, e schemas.Event) {
	r.version++
	r.previous, r.served = r.served, f
	r.loop.Serve(r.version, f, e.Reason == schemas.ReasonRefit)
	e.Kind, e.Rows, e.Fitted = schemas.EventUpdated, f.Model.Rows(), f.Rows
	r.emit(e)
}

func (r *service) emit(e schemas.Event) {
	if r.notify != nil {
		e.Version = r.version
		r.notify(e)
	}
}
