package source

import (
	"context"
	"errors"
	"time"

	"github.com/ogive-project/ogive/stream/internal/node"
	"github.com/ogive-project/ogive/stream/internal/pace"
	"github.com/ogive-project/ogive/stream/internal/store"
)

// copyTimeout bounds a request's wait for the copying. JetStream starts that within a few
// tenths of a second, and a client waits five seconds for its reply.
const copyTimeout = 2 * time.Second

// Begin starts the copying for a new model. It returns once the stream shows how
// much history is to come, so that nobody takes the model for caught up.
func Begin(ctx context.Context, n *node.Node, head *store.Head) error {
	source, rows := head.Source, n.Store.Rows(head.Model, head.Epoch)
	if source.Filter == "" {
		return nil
	}
	if err := Capture(ctx, n.Store, source); err != nil {
		return err
	}
	usage, err := rows.Usage(ctx)
	if err == nil && !usage.Attached().Same(source) {
		err = attach(ctx, n, rows, usage, source)
	}
	if err == nil && source.History > 0 {
		awaitCopies(ctx, n.Store, head, func(last store.Copy, _ uint64) bool { return last.At > 0 })
	}
	return err
}

// AwaitCopied gives JetStream a moment to copy all that a model's source holds now.
func AwaitCopied(ctx context.Context, s *store.Store, head *store.Head) {
	if !head.Exists() || head.Source.Filter == "" || head.Source.Fault != "" {
		return
	}
	if info, err := s.Describe(ctx, head.Source.Stream); err == nil {
		awaitCopies(ctx, s, head, func(_ store.Copy, next uint64) bool { return next > info.State.LastSeq })
	}
}

// awaitCopies waits until nothing is left to copy, or until enough holds of the last copy and
// the number of the source's next message. It leaves any failure for the watcher to report.
func awaitCopies(ctx context.Context, s *store.Store, head *store.Head, enough func(last store.Copy, next uint64) bool) {
	ctx, cancel := context.WithTimeout(ctx, copyTimeout)
	defer cancel()
	for source, backoff := head.Source, new(pace.Backoff); ; {
		last, err := s.Rows(head.Model, head.Epoch).LastCopied(ctx, source)
		if err != nil {
			return
		}
		if next, err := s.NextOf(ctx, source, max(last.Of, source.Checked)); err != nil || enough(last, next.Seq) || backoff.Wait(ctx) != nil {
			return
		}
	}
}

// attach replaces the stream's source, such that no message is copied twice.
func attach(ctx context.Context, n *node.Node, rows store.Rows, usage store.Usage, source store.Source) error {
	var last store.Copy
	before := usage.Attached()
	if before.Stream == source.Stream { // under another filter, which may overlap this one
		err := rows.Attach(ctx, store.Source{})
		if err == nil {
			err = pace.Sleep(ctx, store.RecheckDelay) // for the copies that were on their way
		}
		if err == nil {
			last, err = rows.LastCopied(ctx, before)
		}
		if err != nil {
			return err
		}
		source.Start = max(source.Start, last.Of+1)
	}
	info, err := n.Store.Describe(ctx, source.Stream)
	if err == nil {
		last, err = rows.LastCopied(ctx, source)
	}
	if err != nil {
		return err
	}
	if last.At == 0 && source.Cursor > 0 { // the model's stream was lost, with its place in the source
		source.Start = info.State.LastSeq + 1
	}
	if source.History > 0 && source.Cursor == 0 { // a history comes faster than a stream grows
		_, err := rows.Fit(ctx, usage, store.Bounds{Resting: usage.Capacity, Most: n.MaxBacklog, Incoming: int64(info.State.Bytes)})
		if err != nil && !errors.Is(err, store.ErrNoRoom) && !errors.Is(err, store.ErrFenced) {
			return err
		}
	}
	return rows.Attach(ctx, source)
}
