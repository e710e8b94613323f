package follow

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/ogive-project/ogive/online"
	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/pace"
	"github.com/ogive-project/ogive/stream/internal/store"
)

// restore builds the loop from the newest checkpoint that is whole.
func (f *follower) restore(ctx context.Context) (err error) {
	newest := f.head.Checkpoint()
	for _, c := range f.head.Checkpoints {
		f.loop, err = Load(ctx, f.Store, c)
		if err == nil {
			f.resume(c)
			return f.attach(ctx)
		}
		if !errors.Is(err, schemas.ErrDamaged) {
			return err
		}
		if len(f.head.Checkpoints) == 1 {
			return f.startOver(ctx, newest, err)
		}
		if err := f.dropCheckpoint(ctx, c, err, "its rows are read again from the checkpoint before"); err != nil {
			return err
		}
	}
	f.loop, err = online.New(f.head.Spec)
	return err
}

// Load reads a checkpoint. The error wraps [schemas.ErrDamaged] if it never can be.
func Load(ctx context.Context, s *store.Store, c store.Checkpoint) (*online.Loop, error) {
	data, err := s.Get(ctx, store.Checkpoints, c.Object)
	if err != nil {
		return nil, err
	}
	return online.Restore(data)
}

func (f *follower) resume(c store.Checkpoint) {
	f.cursor.Store(c.Cursor)
	f.at, f.counted = c.At, c.Counted
	f.loop.Resume(c.Rows)
}

func (f *follower) dropCheckpoint(ctx context.Context, c store.Checkpoint, cause error, remedy string) error {
	return f.update(ctx, func(h *store.Head) {
		h.DropCheckpoint(c.Object)
		h.Fail(schemas.FailedCheckpoint, fmt.Sprintf("%v; %s", cause, remedy))
	})
}

// startOver recovers from the loss of every checkpoint. If the stream has been
// trimmed, the window is lost, but the head still has the counts.
func (f *follower) startOver(ctx context.Context, newest store.Checkpoint, cause error) error {
	usage, err := f.rows.Usage(ctx)
	if err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
		return err
	}
	if f.loop, err = online.New(f.head.Spec); err != nil {
		return err
	}
	if usage.First == 1 && !usage.Holes {
		return f.dropCheckpoint(ctx, f.head.Checkpoint(), cause, "all rows are read again from the stream")
	}
	f.resume(newest)
	return f.save(ctx, func(h *store.Head, c store.Checkpoint) {
		h.Checkpoints = []store.Checkpoint{c}
		h.Fail(schemas.FailedCheckpoint, fmt.Sprintf("%v; the window of %d rows is lost and starts afresh, but the counts and the served model are kept", cause, newest.Rows.Window))
	})
}

// next reads the messages after the cursor. If the first of them is missing, it
// asks the leader. Absence alone never proves a gap, since a leader can be stale.
func (f *follower) next(ctx context.Context) (batch []store.Message, more bool, err error) {
	cursor := f.cursor.Load()
	batch, more, err = f.rows.Read(ctx, cursor, "")
	switch {
	case err != nil:
		return nil, false, err
	case len(batch) > 0 && batch[0].Seq == cursor+1, len(batch) == 0 && cursor >= f.notifier.Announced():
		f.stalls = 0
		return batch, more, nil
	case len(batch) == 0 && f.stalls < 2: // a replica is usually a moment behind
		f.stalls++
		return nil, false, nil
	}
	m, err := f.rows.Next(ctx, cursor, "")
	if err == nil {
		f.skipTo(m.Seq)
		return []store.Message{m}, true, nil
	}
	if store.IsAbsent(err) {
		return nil, false, f.verify(ctx)
	}
	return nil, false, err
}

// skipDeletedEnd passes the newest messages, if they were deleted unread.
func (f *follower) skipDeletedEnd(ctx context.Context, usage store.Usage) error {
	cursor := f.cursor.Load()
	if !usage.Holes || usage.Last <= cursor {
		return nil
	}
	_, err := f.rows.Next(ctx, cursor, "")
	if store.IsAbsent(err) {
		f.skipTo(usage.Last + 1)
		return nil
	}
	return err
}

// skipTo reports the messages before seq that were never read.
func (f *follower) skipTo(seq uint64) {
	first := f.cursor.Load() + 1
	if seq <= first {
		return
	}
	f.find(store.Mark{Seq: seq - 1, Index: math.MaxInt32}, schemas.Event{Kind: schemas.EventFailed, Reason: schemas.FailedGap,
		Message: fmt.Sprintf("messages %d to %d were removed from the stream before a checkpoint held them, so their rows are not counted", first, seq-1)})
	f.cursor.Store(seq - 1)
	f.mustSave, f.published.stale = true, true
}

// errNotCreated says that a new model's stream is still being made.
var errNotCreated = errors.New("the stream does not exist yet")

// creationTimeout is how long the process that declares a model has to make its stream.
const creationTimeout = 5 * time.Second

// verify checks that the stream exists, and goes on from what has been read.
func (f *follower) verify(ctx context.Context) error {
	usage, intact, err := f.inspect(ctx)
	missing := errors.Is(err, jetstream.ErrStreamNotFound)
	if missing && f.cursor.Load() == 0 && time.Since(f.head.Created).Abs() < creationTimeout {
		return errNotCreated
	}
	if (missing || err == nil && !intact) && pace.Sleep(ctx, store.RecheckDelay) == nil {
		usage, intact, err = f.inspect(ctx)
	}
	switch {
	case errors.Is(err, jetstream.ErrStreamNotFound):
		return f.replaceStream(ctx)
	case err != nil:
		return err
	case !intact:
		return f.rewind(ctx, usage)
	}
	f.sawUsage(usage)
	f.notifier.Announce(usage.Last)
	f.skipTo(usage.First)
	return f.skipDeletedEnd(ctx, usage)
}

// inspect reports whether the stream still reaches as far as it is known to have,
// with the same message at the cursor.
func (f *follower) inspect(ctx context.Context) (usage store.Usage, intact bool, err error) {
	cursor, furthest := f.cursor.Load(), f.furthest()
	usage, err = f.rows.Usage(ctx)
	if err != nil || usage.Last < furthest || f.at.IsZero() || usage.First > cursor {
		return usage, usage.Last >= furthest, err
	}
	m, err := f.rows.Next(ctx, cursor-1, "")
	if store.IsAbsent(err) {
		err = nil
	}
	return usage, m.Seq != cursor || m.Time.Equal(f.at), err
}

// furthest is the last message that is known to have been stored.
func (f *follower) furthest() uint64 {
	return max(f.cursor.Load(), f.published.replayTo, f.head.Request.Through, f.notifier.Announced())
}

func (f *follower) replaceStream(ctx context.Context) error {
	if _, err := f.Catalog.Fetch(ctx, f.model); err != nil { // most often, the model has just been deleted
		return err
	}
	known := f.furthest()
	if err := f.rows.Provide(ctx, f.RestingCapacity(), known); err != nil {
		return err
	}
	f.mustSave = known > 0
	f.unverified.Store(true)
	if known == 0 && time.Since(f.head.Created) < time.Minute { // it was only slow to be made
		return nil
	}
	return f.update(ctx, func(h *store.Head) {
		h.Fail(schemas.FailedGap, "the stream of rows was missing, and has been made again; rows that it held and that were not yet read are lost")
	})
}

// rewind goes on from a stream that has lost its newest messages, as after a power
// cut without fsync, or a restore. Their sequence numbers will be used again.
func (f *follower) rewind(ctx context.Context, usage store.Usage) error {
	if err := f.report(ctx, 0); err != nil { // their marks are about to lose their meaning
		return err
	}
	resume := min(usage.Last, f.cursor.Load())
	if !f.at.IsZero() { // or else nothing has been read since the stream last went back
		f.counted = store.Position{Cursor: f.cursor.Load(), At: f.at}
		m, err := f.rows.FirstSince(ctx, f.at.Add(1))
		if err == nil {
			resume = min(resume, m.Seq-1)
		} else if !store.IsAbsent(err) {
			return err
		}
	}
	f.cursor.Store(resume)
	f.notifier.Forget()
	f.at, f.switches, f.published.replayTo, f.published.stale = time.Time{}, nil, 0, true
	f.reported.Findings, f.reported.Rejections = store.Mark{Seq: resume}, resume
	f.unverified.Store(true)
	// One commit replaces every cursor into the stream as it was.
	return f.save(ctx, func(h *store.Head, c store.Checkpoint) {
		h.Checkpoints, h.Earlier, h.Request.Through = []store.Checkpoint{c}, nil, resume
		h.Fail(schemas.FailedGap, fmt.Sprintf("the stream has lost its messages after number %d; those that had been read assigned counted, and any others are lost", resume))
	})
}
