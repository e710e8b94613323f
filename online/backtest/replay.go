package backtest

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/batch/live"
	"github.com/ogive-project/ogive/online"
	"github.com/ogive-project/ogive/schemas"
)

// replay plays the part of the service: it feeds the loop, and does as it asks.
type replay struct {
	loop    *online.Loop
	workers int
	notify  func(schemas.Event)

	// waiting holds the rows that have been asked about but not observed.
	waiting []waitingRow
	// timed says that refits also fall due by the rows' times, the last three
	// of which are in times.
	timed bool
	times [3]time.Time

	version          uint64
	served, previous online.Fitted
	baseline         baseline
	counts           schemas.Backtest
	// failure is why the latest failed fit did.
	failure error
}

type waitingRow struct {
	in *input
	i  int
}

// run is consecutive rows of an input that one model answered.
type run struct {
	from            int
	model, baseline *batch.Model
	// corrections has an entry for each row.
	corrections []*live.Correction
}

const runRows = 512

// ask replays the rows, and passes on what each was answered with.
func (r *replay) ask(ctx context.Context, in *input, answered func(run)) error {
	var open run
	flush := func(next int) {
		if len(open.corrections) > 0 {
			answered(open)
		}
		open = run{from: next, model: r.served.Model, baseline: r.baseline.model}
	}
	for i := range in.table.Rows {
		if open.model != r.served.Model || len(open.corrections) == runRows {
			flush(i)
		}
		if open.model != nil {
			open.corrections = append(open.corrections, r.loop.Correction())
		}
		if r.waiting = append(r.waiting, waitingRow{in, i}); len(r.waiting) > r.loop.Spec().Delay {
			r.observe()
			r.refitIfDue(ctx)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	flush(0)
	return nil
}

// observe reveals the oldest outcome that is waiting.
func (r *replay) observe() {
	in, i := r.waiting[0].in, r.waiting[0].i
	r.waiting = r.waiting[1:]
	if r.timed {
		r.times = [3]time.Time{r.times[1], r.times[2], in.screened.Times[in.screened.Usable[i]]}
	}
	out := r.loop.Observe(online.Message{Rows: in.table.Slice(i, i+1)})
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
}

// now is the median of the last three times, which one wild time cannot move.
func (r *replay) now() time.Time {
	times := r.times
	slices.SortFunc(times[:], time.Time.Compare)
	return times[1]
}

func (r *replay) refitIfDue(ctx context.Context) {
	if due, _ := r.loop.Due(r.now()); !due {
		return
	}
	r.loop.Cut(r.now())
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

func (r *replay) serve(f online.Fitted, e schemas.Event) {
	r.version++
	r.previous, r.served = r.served, f
	r.loop.Serve(r.version, f, e.Reason == schemas.ReasonRefit)
	e.Kind, e.Rows, e.Fitted = schemas.EventUpdated, f.Model.Rows(), f.Rows
	r.emit(e)
}

func (r *replay) emit(e schemas.Event) {
	if r.notify != nil {
		e.Version = r.version
		r.notify(e)
	}
}
