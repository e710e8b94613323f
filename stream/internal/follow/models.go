package follow

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/ogive-project/ogive/online"
	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/metrics"
	"github.com/ogive-project/ogive/stream/internal/store"
)

// loadRetryInterval is the pause after a snapshot has failed to load.
const loadRetryInterval = time.Second

// adopt gives the loop the spec and the model that apply to the next message. It
// fails if it must wait for a model, as a replay must to score each row as before.
func (f *follower) adopt(ctx context.Context) error {
	cursor := f.cursor.Load()
	if spec, updates := f.head.SpecOf(cursor + 1); updates != f.updates {
		if err := f.attach(ctx); err != nil {
			return err
		}
		f.mu.Lock()
		err := f.loop.Update(*spec)
		f.mu.Unlock()
		f.Fault(metrics.Follower, f.model, err)
		f.mustSave = f.mustSave || f.updates >= 0 // so that a replay changes the spec at the same message
		f.updates, f.published.stale, f.notified, f.rest = updates, true, false, rest{}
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
	switched, err := f.serve(ctx, f.head.Version)
	if err != nil { // rows are counted all the same, under the model before
		f.Fault(metrics.Follower, f.model, err)
		f.loadAgain = time.Now().Add(loadRetryInterval)
	}
	if !switched {
		return nil
	}
	recent := f.switches[max(len(f.switches)-store.KeptVersions, 0):]
	f.switches = append(slices.Clone(recent), store.Switch{Cursor: cursor, Version: f.head.Version})
	// The switch is stored before any row is scored under it, so that a replay repeats
	// every score and event that was sent. Queries also wait for the version's correction.
	f.share()
	return f.publishNow(ctx)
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
	if err = cmp.Or(err, f.attach(ctx)); err != nil { // the loop compares the two
		return false, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	fitted := online.Fitted{Model: model, Rows: version.Fitted, Recency: version.Recency, SetAside: version.SetAside}
	f.loop.Serve(number, fitted, version.Reason == schemas.ReasonRefit)
	f.rest = restAfter(time.Now(), time.Duration(version.Seconds*float64(time.Second)), f.encodeTook)
	f.published.stale, f.notified = true, false
	return true, nil
}

// loadRetry is when to try again to load the served model, if that has failed.
func (f *follower) loadRetry() time.Time {
	if time.Now().Before(f.loadAgain) {
		return f.loadAgain
	}
	return time.Time{}
}

// attach comes before the loop needs its models. It gives it any that it lacks,
// after a restore or after they were released, where they are kept.
func (f *follower) attach(ctx context.Context) error {
	if !f.attached {
		served, rival := f.loop.Versions()
		for _, number := range []uint64{served, rival} {
			if version, kept := f.head.Kept(number); kept {
				model, err := f.Catalog.Load(ctx, f.model, version.Snapshot)
				if store.IsPassing(err) {
					return err
				}
				f.mu.Lock()
				f.loop.Attach(number, model)
				f.mu.Unlock()
			}
		}
	}
	f.attached = true
	return nil
}

// release lets go of what an idle model can do without, or says when it will: the
// version that the served one is compared with, and among many models that one too.
// Only new rows count as use, or a restart would hold two versions of every model.
func (f *follower) release() (wake time.Time) {
	if f.replaying() {
		return time.Time{}
	}
	if due := f.lastRead.Add(f.Catalog.IdleTime()); time.Now().Before(due) {
		return due
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	served, rival := f.loop.Versions()
	f.loop.Detach(rival)
	if version, kept := f.head.Kept(served); kept && f.Catalog.MayUnload(version) {
		f.loop.Detach(served)
	}
	f.attached = false
	return time.Time{}
}
