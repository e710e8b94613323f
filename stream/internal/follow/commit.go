package follow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/store"
)

const (
	// minCheckpointBytes is the most that a small model replays after a takeover. A
	// larger one replays up to twice the size of its checkpoint.
	minCheckpointBytes = 8 << 20
	// handoverCheckpointBytes is the replay that is worth a checkpoint on leaving.
	handoverCheckpointBytes = 1 << 20
	// slowCheckpointBytes takes about a tenth of a second to store. The replicas get
	// the latest rows before a larger checkpoint, or they would wait for it.
	slowCheckpointBytes = 8 << 20
	// maxCutDelay is how long a refit that is due waits for a backlog to be read,
	// so as to fit once to all of it.
	maxCutDelay = 3 * time.Second
	// importPause is the silence after which an import is taken to have ended.
	importPause = 250 * time.Millisecond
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
	// savedBytes is the size of the last checkpoint that this follower stored, and
	// encodeTook how long that took to encode.
	savedBytes int
	encodeTook time.Duration
	// mustSave asks for a checkpoint at once.
	mustSave bool
	// dueSince is when the next refit fell due.
	dueSince time.Time
	// rest follows the served version's refit, unless the spec has changed since.
	rest rest
}

// commit writes what is due to the head, and says when more will be.
func (f *follower) commit(ctx context.Context, more bool) (wake time.Time, err error) {
	if err := f.report(ctx, maxFindings); err != nil {
		return time.Time{}, err
	}
	cut, wake, err := f.planRefit(ctx, more)
	if err != nil {
		return time.Time{}, err
	}
	// A checkpoint must wait for the events before it, so a routine one is put off for them.
	routine := max(minCheckpointBytes, 2*int64(max(f.loop.Bytes(), f.savedBytes)))
	if len(f.findings) > 0 {
		routine *= 2
	}
	if f.room.squeezed.Swap(false) || cut || f.mustSave || f.unsaved > routine {
		err = f.checkpoint(ctx, cut)
	}
	return earliest(wake, f.reportDue()), err
}

// update changes the head if the lease still stands.
func (f *follower) update(ctx context.Context, change func(*store.Head)) error {
	return f.took(f.Store.UpdateFrom(ctx, f.head, func(h *store.Head) error { return f.fenced(h, change) }))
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
	if until := f.rest.until(f.loop.Routine()); now.Before(until) && head.Spec.RefitRows == 0 {
		return false, until, nil
	}
	if f.dueSince.IsZero() {
		f.dueSince = now
	}
	paused := f.importing.Add(importPause)
	switch latest := f.dueSince.Add(maxCutDelay); {
	case !now.Before(latest):
	case now.Before(paused):
		return false, paused, nil
	case more || len(f.findings) > 0:
		return false, latest, nil
	}
	return true, time.Time{}, nil
}

// checkpoint stores the loop, and with cut also queues a refit of it.
func (f *follower) checkpoint(ctx context.Context, cut bool) error {
	if f.savedBytes > slowCheckpointBytes {
		if err := f.publishNow(ctx); err != nil {
			return err
		}
	}
	if cut {
		if err := f.attach(ctx); err != nil {
			return err
		}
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
			h.Job.Bytes = f.loop.FitBytes()
		}
	})
}

// save stores the loop, and lets change put the checkpoint in the head. No replay
// will go back before it, so the scores and events up to there are stored first.
func (f *follower) save(ctx context.Context, change func(*store.Head, store.Checkpoint)) error {
	if err := cmp.Or(f.sendScores(ctx), f.report(ctx, 0)); err != nil {
		return err
	}
	c := store.Checkpoint{Cursor: f.cursor.Load(), At: f.at, Rows: f.loop.Counts(), Counted: f.counted}
	f.unsaved, f.mustSave = 0, false
	content := func() ([]byte, error) {
		start := time.Now()
		data, err := f.loop.MarshalBinary()
		f.savedBytes, f.encodeTook = len(data), time.Since(start)
		return data, err
	}
	return f.took(f.Store.UpdateWith(ctx, f.head, store.Checkpoints, content, func(h *store.Head, object string) error {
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
	if err := f.commitEvents(ctx); err != nil { // so that they need not wait for a successor
		return err
	}
	if f.unsaved > handoverCheckpointBytes {
		if err := f.checkpoint(ctx, false); err != nil {
			return err
		}
	}
	if err := f.publishNow(ctx); err != nil || f.closing() { // a goodbye frees all leases at once
		return err
	}
	return f.update(ctx, func(h *store.Head) { h.Lease.Holder = "" })
}
