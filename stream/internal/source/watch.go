package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/node"
	"github.com/ogive-project/ogive/stream/internal/pace"
	"github.com/ogive-project/ogive/stream/internal/store"
)

// saveInterval is how often a watcher records its progress in the head. It is well
// within the two minutes for which the model's stream keeps what a successor rechecks.
const saveInterval = 20 * time.Second

// Watcher keeps one model's stream attached to the source that its head names, and
// reports what is lost on the way. One goroutine uses it.
//
// JetStream passes in silence over messages that the source has dropped. A source drops
// its oldest first, so nothing was lost from a stretch that has been copied and that
// the source still holds. The watcher follows behind the copying, and marks such
// stretches as checked. Of any other it counts the messages that did not arrive.
type Watcher struct {
	*node.Node
	rows store.Rows
	// source is ahead of the head's, in which it was last recorded at saved.
	source store.Source
	saved  time.Time
	// keptUp says that the copying had no backlog at the last look, on the connection
	// of so many reconnects.
	keptUp     bool
	reconnects uint64
	// overflowed says that the model's stream has been reported as full.
	overflowed bool
}

// NewWatcher does no I/O.
func NewWatcher(n *node.Node, rows store.Rows) *Watcher { return &Watcher{Node: n, rows: rows} }

// Look checks the source once. The stream must not be trimmed after an error.
func (w *Watcher) Look(ctx context.Context, head *store.Head, usage store.Usage) error {
	if source := head.Source; !source.Same(w.source) || source.Start != w.source.Start {
		w.source, w.keptUp = source, false
	}
	if w.source.Filter == "" {
		return w.detach(ctx, usage)
	}
	// Read in this order, the source cannot end before the last copy unless it has gone back.
	last, err := w.rows.LastCopied(ctx, w.source)
	if err != nil {
		return err
	}
	info, err := w.describe(ctx)
	if errors.Is(err, schemas.ErrBadRequest) {
		return w.suspend(ctx, usage, err)
	} else if err != nil {
		return err
	}
	if err := w.connect(ctx, usage); err != nil {
		return err
	}
	next := w.source
	next.Fault = ""
	gap, err := w.advance(ctx, &next, info, usage, last)
	if err != nil {
		return err
	}
	gap = cmp.Or(w.overflow(usage), gap)
	if gap != "" || next.Fault != head.Source.Fault || next != head.Source && time.Since(w.saved) > saveInterval {
		return w.save(ctx, next, schemas.FailedGap, gap)
	}
	w.source = next
	return nil
}

// describe gives [schemas.ErrBadRequest] for a source that may or can no longer be read.
func (w *Watcher) describe(ctx context.Context) (*jetstream.StreamInfo, error) {
	if err := checkOpen(w.Store, w.source.Filter); err != nil {
		return nil, err
	}
	if err := Capture(ctx, w.Store, w.source); err != nil {
		return nil, err
	}
	info, err := w.Store.Describe(ctx, w.source.Stream)
	if errors.Is(err, jetstream.ErrStreamNotFound) && pace.Sleep(ctx, store.RecheckDelay) == nil {
		info, err = w.Store.Describe(ctx, w.source.Stream)
	}
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, refuse("the stream %s is gone", w.source.Stream)
	} else if err != nil {
		return nil, err
	}
	return info, checkReadable(w.Store, info.Config, w.source.Filter)
}

// suspend stops the copying, also so that a work queue which is made under the
// stream's name is left alone, and says why once.
func (w *Watcher) suspend(ctx context.Context, usage store.Usage, cause error) error {
	w.keptUp = false
	if err := w.detach(ctx, usage); err != nil || w.source.Fault == cause.Error() {
		return err
	}
	next := w.source
	next.Fault = cause.Error()
	return w.save(ctx, next, schemas.FailedSource, fmt.Sprintf("no rows come from %s for now: %v", next.Filter, cause))
}

func (w *Watcher) detach(ctx context.Context, usage store.Usage) error {
	if usage.Attached().Stream == "" {
		return nil
	}
	return w.rows.Attach(ctx, store.Source{})
}

// connect attaches the source. Where a full stream would lose what is copied into it,
// the source waits from when the stream is half full, with room for what is on its way.
func (w *Watcher) connect(ctx context.Context, usage store.Usage) error {
	switch {
	case w.Store.DropsCopiesWhenFull() && 2*usage.Bytes > usage.Capacity:
		return w.detach(ctx, usage)
	case !usage.Attached().Same(w.source):
		return attach(ctx, w.Node, w.rows, usage, w.source)
	}
	return nil
}

// overflow words, once, the loss from a stream that filled before its source could be stopped.
func (w *Watcher) overflow(usage store.Usage) (gap string) {
	full := w.Store.DropsCopiesWhenFull() && usage.Attached().Same(w.source) && usage.Bytes > usage.Capacity-usage.Capacity/16
	if full && !w.overflowed {
		gap = fmt.Sprintf("the model's stream was full, and a cluster of NATS 2.11 drops what it cannot copy, so rows on %s may be lost", w.source.Filter)
	}
	w.overflowed = full
	return gap
}

// advance moves the source's marks as far as can be checked, and words any gap before them.
func (w *Watcher) advance(ctx context.Context, source *store.Source, info *jetstream.StreamInfo, usage store.Usage, last store.Copy) (gap string, err error) {
	state := info.State
	if state.LastSeq < source.Checked {
		gap = fmt.Sprintf("the stream %s has gone back from message %d to %d, so it was made again or restored; rows on %s from around that time may be lost",
			source.Stream, source.Checked, state.LastSeq, source.Filter)
		source.Start, source.History, source.Checked, source.Cursor = 0, 0, state.LastSeq, usage.Last
		return gap, nil
	}
	keptUp := w.keptUp && w.reconnects == w.Store.Reconnects()
	w.keptUp, w.reconnects = usage.Unsourced == 0 && usage.Attached().Same(*source), w.Store.Reconnects()
	if state.FirstSeq > source.Checked+1 {
		// The messages of other subjects never arrive, and are no loss while the copying keeps
		// up. A stream with interest retention drops none before it is copied.
		others := slices.ContainsFunc(info.Config.Subjects, func(held string) bool { return !schemas.SubjectCovers(source.Filter, held) })
		if info.Config.Retention == jetstream.LimitsPolicy && !(others && keptUp && w.keptUp) {
			if gap, err = w.findGap(ctx, *source, state.FirstSeq-1); err != nil {
				return "", err
			}
		}
		source.Checked = state.FirstSeq - 1
	}
	switch {
	case last.At > source.Cursor:
		source.Checked, source.Cursor = max(source.Checked, min(last.Of, state.LastSeq)), last.At
	case source.Checked < state.LastSeq && usage.Unsourced == 0:
		waiting, err := w.Store.NextOf(ctx, *source, source.Checked)
		if store.IsAbsent(err) {
			source.Checked = state.LastSeq
		} else if err != nil {
			return "", err
		} else {
			source.Checked, w.keptUp = waiting.Seq-1, false
		}
	}
	return gap, nil
}

// findGap words the loss, if any, among the messages up to through, which the source has dropped.
func (w *Watcher) findGap(ctx context.Context, source store.Source, through uint64) (string, error) {
	if err := pace.Sleep(ctx, store.RecheckDelay); err != nil { // for the copies that were on their way
		return "", err
	}
	from, arrived := source.Checked+1, uint64(0)
	err := w.rows.ScanCopies(ctx, source, func(c store.Copy) {
		if source.Cursor == 0 && c.Of <= source.History {
			from = max(from, min(c.Of, through+1)) // a history starts wherever the copying found it
		}
		if source.Cursor = c.At; from <= c.Of && c.Of <= through {
			arrived++
		}
	})
	if missing := through + 1 - from; err != nil || missing <= arrived {
		return "", err
	}
	return fmt.Sprintf("the stream %s dropped %d of its messages %d to %d before they were read; the rows of any that were on %s are lost",
		source.Stream, through+1-from-arrived, from, through, source.Filter), nil
}

// save records the source's state, with a failed event unless the message is empty.
func (w *Watcher) save(ctx context.Context, next store.Source, reason, message string) error {
	_, err := w.Store.Update(ctx, w.rows.Model, func(h *store.Head) error {
		if h.Deleted || h.Epoch != w.rows.Epoch || !h.Source.Same(next) || h.Lease.Holder != w.Group.Self() {
			return store.ErrFenced
		}
		if h.Source = next; message != "" {
			h.Fail(reason, message)
		}
		return nil
	})
	if err == nil {
		w.source, w.saved = next, time.Now()
	}
	return err
}
