package follow

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/store"
)

const (
	// minCheckpointBytes is the most that a small model replays after a takeover, in bytes.
	minCheckpointBytes = 8 << 20
	// handoverCheckpointBytes is the replay that is worth a checkpoint on leaving.
	handoverCheckpointBytes = 1 << 20
	// A refit that is due waits up to maxCutDelay for a backlog to be read, or
	// for an import to pause for importPause, so as to fit once to all of it.
	maxCutDelay = 3 * time.Second
	importPause = 250 * time.Millisecond
	// A routine refit waits refitPauseFactor times as long as the last one took, up to
	// maxRefitPause. Under a flood of rows, refits would otherwise never pause.
	refitPauseFactor, maxRefitPause = 2, 10 * time.Second
	// eventsPerCommit keeps a head well within NATS's default max_payload.
	eventsPerCommit = 200
)

// uncommitted is what the follower knows and the head does not.
type uncommitted struct {
	findings []finding
	revert   *schemas.Revert
	reported store.Reported
	// reportTook is how long the last events took to commit.
	reportTook time.Duration
	// unsaved is the size of the messages since the newest checkpoint.
	unsaved int64
	// mustSave asks for a checkpoint at once.
	mustSave bool
	// dueSince is when the next refit fell due.
	dueSince time.Time
	// nextRoutine is when a routine refit may follow the served version's.
	nextRoutine time.Time
}

// commit writes what is due to the head, and says when more will be.
func (f *follower) commit(ctx context.Context, more bool) (wake time.Time, err error) {
	if err := f.report(ctx); err != nil {
		return time.Time{}, err
	}
	cut, wake, err := f.planRefit(ctx, more)
	if err != nil {
		return time.Time{}, err
	}
	if f.room.squeezed.Swap(false) || cut || f.mustSave || f.unsaved > max(minCheckpointBytes, 2*int64(f.loop.Bytes())) {
		err = f.checkpoint(ctx, cut)
	}
	return earliest(wake, f.rejectionsDue()), err
}

// update changes the head if the lease still stands.
func (f *follower) update(ctx context.Context, change func(*store.Head)) error {
	return f.took(f.Store.Update(ctx, f.model, func(h *store.Head) error { return f.fenced(h, change) }))
}

func (f *follower) fenced(h *store.Head, change func(*store.Head)) error {
	if !h.SameLease(f.lease) {
		return store.ErrFenced
	}
	change(h)
	return nil
}

// errOutcomeUnknown is wrapped by the error for a change of the head, which may or may not
// have been made. The term must end.
var errOutcomeUnknown = errors.New("the follower starts again from its checkpoint")

func (f *follower) took(head *store.Head, err error) error {
	if err != nil {
		return fmt.Errorf("%w; %w", err, errOutcomeUnknown)
	}
	f.head = head
	return nil
}

// planRefit reports whether to cut a refit now, or else when to look again.
func (f *follower) planRefit(ctx context.Context, more bool) (cut bool, wake time.Time, err error) {
	head, now := f.head, time.Now()
	if head.Held || head.Job != nil || head.Updates != f.updates || f.replaying() {
		return false, time.Time{}, nil
	}
	if request := head.Request; request.Open() {
		if f.cursor.Load() < request.Through {
			f.notifier.Announce(request.Through)
			return false, time.Time{}, nil
		}
		needed := f.loop.Needed()
		if needed > 0 {
			err = f.update(ctx, func(h *store.Head) { h.Settle(request.Number, store.TooFewRows(f.model, needed)) })
		}
		return needed == 0, time.Time{}, err
	}
	due, wake := f.loop.Due(now)
	if !due {
		f.dueSince = time.Time{}
		return false, wake, nil
	}
	if now.Before(f.nextRoutine) && f.loop.Routine() {
		return false, f.nextRoutine, nil
	}
	if f.dueSince.IsZero() {
		f.dueSince = now
	}
	paused := f.importing.Add(importPause)
	if now.Sub(f.dueSince) < maxCutDelay && (more || now.Before(paused)) {
		return false, paused, nil
	}
	return true, time.Time{}, nil
}

// checkpoint stores the loop, and with cut also queues a refit of it.
func (f *follower) checkpoint(ctx context.Context, cut bool) error {
	if cut {
		f.mu.Lock()
		f.loop.Cut(time.Now())
		f.mu.Unlock()
		f.dueSince = time.Time{}
	}
	return f.save(ctx, func(h *store.Head, c store.Checkpoint) {
		h.Save(c)
		// An update or a rollback may have come in between. Each brings its own refit.
		if cut && !h.Held && h.Updates == f.updates {
			h.Queue(c)
		}
	})
}

// save stores the loop, and lets change put the checkpoint in the head.
func (f *follower) save(ctx context.Context, change func(*store.Head, store.Checkpoint)) error {
	c := store.Checkpoint{Cursor: f.cursor.Load(), At: f.at, Rows: f.counts(), Counted: f.counted}
	f.unsaved, f.mustSave = 0, false
	return f.took(f.Store.UpdateWith(ctx, f.head, store.Checkpoints, f.loop.MarshalBinary, func(h *store.Head, object string) error {
		return f.fenced(h, func(h *store.Head) {
			c.Object, h.Reported = object, f.reported.Clone()
			change(h, c)
		})
	}))
}

// handOver leaves the model in a state from which a successor starts quickly.
func (f *follower) handOver(ctx context.Context) error {
	if !f.refresh() {
		return nil
	}
	if f.unsaved > handoverCheckpointBytes {
		if err := f.checkpoint(ctx, false); err != nil {
			return err
		}
	}
	f.published.at = time.Time{}
	if _, err := f.publish(ctx); err != nil || f.closing() { // a goodbye frees all leases at once
		return err
	}
	return f.update(ctx, func(h *store.Head) { h.Lease.Holder = "" })
}
