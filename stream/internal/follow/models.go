package follow

import (
	"context"
	"slices"
	"time"

	"github.com/ogive-project/ogive/online"
	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/metrics"
	"github.com/ogive-project/ogive/stream/internal/store"
)

const (
	// loadRetryInterval is the pause after a snapshot has failed to load.
	loadRetryInterval = time.Second
	// rivalIdleTime is how long the model that the served one is compared with stays
	// in memory while no rows come. It is half of a small model's memory, and loading
	// it again takes a few milliseconds.
	rivalIdleTime = 10 * time.Second
)

// adopt gives the loop the spec and the model that apply to the next message. It
// fails if a replay must wait for a model, so as to score each row as before.
func (f *follower) adopt(ctx context.Context) error {
	cursor := f.cursor.Load()
	if spec, updates := f.head.SpecOf(cursor + 1); updates != f.updates {
		f.mu.Lock()
		err := f.loop.Update(*spec)
		f.mu.Unlock()
		f.Fault(metrics.Follower, f.model, err)
		f.mustSave = f.mustSave || f.updates >= 0 // so that a replay changes the spec at the same message
		f.updates, f.published.stale, f.notified = updates, true, false
	}
	for _, s := range f.switches {
		if s.Cursor == cursor {
			if _, err := f.serve(ctx, s.Version); store.IsPassing(err) && f.replaying() {
				return err
			}
		}
	}
	if f.replaying() || time.Now().Before(f.loadAgain) {
		return nil
	}
	if switched, err := f.serve(ctx, f.head.Version); switched {
		recent := f.switches[max(len(f.switches)-store.KeptVersions, 0):]
		f.switches = append(slices.Clone(recent), store.Switch{Cursor: cursor, Version: f.head.Version})
	} else if err != nil { // rows are counted all the same, under the model before
		f.Fault(metrics.Follower, f.model, err)
		f.loadAgain = time.Now().Add(loadRetryInterval)
	}
	return nil
}

// serve reports whether the loop has moved on to the version.
func (f *follower) serve(ctx context.Context, number uint64) (bool, error) {
	serving, _ := f.loop.Versions()
	if serving >= number {
		return false, nil
	}
	version, kept := f.head.Kept(number)
	if !kept {
		return false, nil
	}
	model, err := f.Catalog.Load(ctx, f.model, version.Snapshot)
	if err != nil {
		return false, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	fitted := online.Fitted{Model: model, Rows: version.Fitted, Recency: version.Recency, SetAside: version.SetAside}
	f.loop.Serve(number, fitted, version.Reason == schemas.ReasonRefit)
	f.served, f.rivalUsed = model, time.Now()
	f.nextRoutine = time.Now().Add(min(time.Duration(refitPauseFactor*version.Seconds*float64(time.Second)), maxRefitPause))
	f.published.stale, f.notified = true, false
	f.awaited.Store(true) // queries wait for the new version's correction
	return true, nil
}

// loadRetry is when to try again to load the served model, if that has failed.
func (f *follower) loadRetry() time.Time {
	if time.Now().Before(f.loadAgain) {
		return f.loadAgain
	}
	return time.Time{}
}

// attach gives the loop the models that it names and may lack, where they are kept.
func (f *follower) attach(ctx context.Context) error {
	served, rival := f.loop.Versions()
	for _, number := range []uint64{served, rival} {
		version, kept := f.head.Kept(number)
		if !kept || number == served && f.served != nil {
			continue
		}
		model, err := f.Catalog.Load(ctx, f.model, version.Snapshot)
		if store.IsPassing(err) {
			return err
		}
		f.mu.Lock()
		if f.loop.Attach(number, model); number == served {
			f.served = model
		}
		f.mu.Unlock()
	}
	f.rivalUsed = time.Now()
	return nil
}

// useRival comes before the loop is given messages.
func (f *follower) useRival(ctx context.Context) error {
	if _, rival := f.loop.Versions(); rival != 0 && f.rivalUsed.IsZero() {
		return f.attach(ctx)
	}
	f.rivalUsed = time.Now()
	return nil
}

// releaseRival frees the rival of an idle model, or says when it will.
func (f *follower) releaseRival() (wake time.Time) {
	if _, rival := f.loop.Versions(); rival == 0 || f.rivalUsed.IsZero() {
		return time.Time{}
	}
	if due := f.rivalUsed.Add(rivalIdleTime); time.Now().Before(due) {
		return due
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.loop.DetachRival()
	f.rivalUsed = time.Time{}
	return time.Time{}
}
