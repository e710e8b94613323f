// Package refit runs the jobs that followers queue in the models' heads.
//
// A worker claims a job by compare-and-set, and may commit only while its claim
// stands. A claim lapses when its process dies, and is void once the spec is
// updated or a rollback is made.
//
// Fits are admitted against the process's memory limit. One that is too large for
// it, or that has outgrown it before, takes only the newest rows of its window.
package refit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"time"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/online"
	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/metrics"
	"github.com/ogive-project/ogive/stream/internal/pace"
	"github.com/ogive-project/ogive/stream/internal/store"
)

// maxAttempts ends a job that no process survives. Its last try has a 64th of the rows.
const maxAttempts = 4

// claim is a job that this process has set out to do.
type claim struct {
	*Worker
	head  *store.Head // with the job
	cores int
	// memory is the bytes that the fit may take, and heapBefore those that were live at its start.
	memory     int64
	heapBefore float64
	stop       context.CancelCauseFunc
}

// is reports whether h still has the job.
func (c *claim) is(h *store.Head) bool {
	return h.Continues(c.head) && h.Job != nil && h.Job.Input.Object == c.head.Job.Input.Object
}

// change changes the head only while the claim stands.
func (c *claim) change(h *store.Head, change func(*store.Head)) error {
	if !c.is(h) || h.Job.Worker != c.Group.Self() {
		return store.ErrFenced
	}
	change(h)
	return nil
}

func (c *claim) update(change func(*store.Head)) error {
	_, err := c.Store.Update(c.life, c.head.Model, func(h *store.Head) error { return c.change(h, change) })
	return err
}

// run claims the job, and then does it unless ctx ends. Of a job whose worker has
// died it only takes note, and leaves it for the pause that follows.
func (c *claim) run(ctx context.Context) error {
	head, err := c.Store.Update(ctx, c.head.Model, func(h *store.Head) error {
		switch {
		case !c.is(h) || !c.open(h):
			return store.ErrFenced
		case h.Job.Worker == c.Group.Self():
		case h.Job.Worker != "" && !c.Group.Alive(h.Job.Worker):
			noteOverrun(h)
		default:
			h.Job.Worker = c.Group.Self()
			h.Job.Attempt++
		}
		return nil
	})
	if err != nil || head.Job.Worker == "" {
		return err
	}
	outcome, err := c.work(ctx, head)
	if err != nil {
		outcome = metrics.Abandoned
	}
	c.Metrics.Refits.WithLabelValues(outcome).Inc()
	switch {
	case err != nil && c.ctx.Err() != nil: // stopping is no fault of the job's
		return c.update(func(h *store.Head) { h.Job.Worker, h.Job.Attempt = "", h.Job.Attempt-1 })
	case err != nil && context.Cause(ctx) == errShortOfMemory:
		return cmp.Or(c.update(noteOverrun), errShortOfMemory)
	}
	return err
}

// work returns an error if the job is left for another try.
func (c *claim) work(ctx context.Context, head *store.Head) (outcome string, err error) {
	if head.Job.Attempt > maxAttempts {
		return c.fail(fmt.Errorf("%d times in a row its process stopped or ran short of memory; give it more, or lower the window", maxAttempts))
	}
	loop, err := c.load(ctx, head.Job.Input)
	if errors.Is(err, schemas.ErrDamaged) {
		return c.cutAgain(err)
	} else if err != nil {
		return "", err
	}
	window := loop.WindowRows()
	options := online.FitOptions{Workers: c.cores, MaxRows: affordableRows(head, window, loop.FitBytes(), c.memory)}
	if served, ok := head.Served(); ok {
		// If it can never be loaded, the fit starts cold.
		if options.Previous, err = c.Catalog.Load(ctx, head.Model, served.Snapshot); store.IsPassing(err) {
			return "", err
		}
	}
	start := time.Now()
	made, err := fit(ctx, loop, options)
	if ctx.Err() != nil {
		return "", ctx.Err()
	} else if err != nil {
		return c.fail(err)
	}
	made.version.Seconds = time.Since(start).Seconds()
	c.Metrics.RefitDuration.Observe(made.version.Seconds)
	if options.MaxRows < window {
		made.note = fmt.Sprintf("; memory was short, so it took only the newest %d of the window's %d", options.MaxRows, window)
	}
	return c.promote(ctx, made)
}

func (c *claim) load(ctx context.Context, input store.Checkpoint) (*online.Loop, error) {
	data, err := c.Store.Get(ctx, store.Checkpoints, input.Object)
	if err != nil {
		return nil, err
	}
	return online.RestoreForFit(data)
}

// result is a fitted model, as every process will read it from its snapshot.
type result struct {
	model    *batch.Model
	snapshot []byte
	version  schemas.Version
	// note ends the message of its event.
	note string
}

func fit(ctx context.Context, loop *online.Loop, options online.FitOptions) (r result, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the fit panicked: %v\n%s", cause, debug.Stack())
		}
	}()
	fitted, err := loop.Fit(ctx, options)
	if err != nil {
		return r, err
	}
	if r.snapshot, err = fitted.Model.MarshalBinary(); err != nil {
		return r, err
	}
	r.version = schemas.Version{
		Reason: schemas.ReasonRefit, Bytes: len(r.snapshot), Rows: fitted.Model.Rows(), SetAside: fitted.SetAside,
		By: fitted.Model.KeyFields(), Recency: fitted.Recency,
	}
	r.model, err = batch.Load(r.snapshot)
	return r, err
}

// promote keeps trying, so that an election in NATS does not cost a fit.
func (c *claim) promote(ctx context.Context, r result) (outcome string, err error) {
	r.version.Fitted = c.head.Job.Input.Rows.Accepted
	// The commit itself ends the claim, and so ctx; the write must outlive that.
	for backoff := new(pace.Backoff); ; {
		_, err := c.Store.UpdateWith(c.life, c.head, store.Snapshots, func() ([]byte, error) { return r.snapshot, nil }, func(h *store.Head, object string) error {
			return c.change(h, func(h *store.Head) {
				c.Catalog.Remember(object, r.model)
				r.version.Snapshot = object
				h.Settle(h.Job.Request, nil)
				h.Job, h.Failure = nil, ""
				if r.note == "" {
					h.Overruns = store.Overruns{}
				}
				h.Promote(r.version, fmt.Sprintf("was fitted to %d rows in %.2g s%s", r.version.Rows, r.version.Seconds, r.note))
			})
		})
		if store.IsFull(err) {
			return c.fail(err)
		}
		if err == nil || errors.Is(err, store.ErrFenced) || backoff.Wait(ctx) != nil {
			return metrics.Served, err
		}
		c.Fault(metrics.Refit, c.head.Model, err)
	}
}

// fail ends the job, and leaves the last model serving.
func (c *claim) fail(cause error) (outcome string, err error) {
	coded := schemas.AsError(cause)
	message, _, stack := strings.Cut(fmt.Sprintf("%.1000s", coded.Message), "\n")
	if stack { // the event, which is logged too, leaves it out
		c.Log.Error("a fit panicked", "model", c.head.Model, "error", cause)
	}
	return metrics.Failed, c.update(func(h *store.Head) {
		h.Settle(h.Job.Request, schemas.Errorf(coded.Code, "the fit of %s failed: %s", h.Model, message))
		h.Job, h.Failure = nil, message
		h.Fail(schemas.FailedFit, "the fit failed: "+message)
	})
}

// cutAgain asks the follower, whose memory is whole, for another checkpoint in
// place of a damaged one. If the next is damaged too, the job fails.
func (c *claim) cutAgain(cause error) (outcome string, err error) {
	const failure = "its checkpoint was damaged"
	if c.head.Failure == failure {
		return c.fail(cause)
	}
	return metrics.Failed, c.update(func(h *store.Head) {
		if len(h.Checkpoints) > 1 {
			h.DropCheckpoint(h.Job.Input.Object)
		}
		h.Job, h.Failure = nil, failure
		h.Ask(0)
		h.Fail(schemas.FailedCheckpoint, fmt.Sprintf("%v; the refit is made from a new one", cause))
	})
}
