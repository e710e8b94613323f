package source

import (
	"context"
	"errors"
	"time"

	"github.com/ogive-project/ogive/stream/internal/node"
	"github.com/ogive-project/ogive/stream/internal/pace"
	"github.com/ogive-project/ogive/stream/internal/store"
)

// firstCopyTimeout bounds the wait for the copying of a history to begin. JetStream
// starts within a few tenths of a second.
const firstCopyTimeout = 2 * time.Second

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
	if err != nil || source.History == 0 {
		return err
	}
	if _, err := n.Store.NextOf(ctx, source, 0); err == nil {
		_ = pace.Retry(ctx, firstCopyTimeout, func(ctx context.Context) error { // if it is late, the watcher says why
			_, err := rows.Next(ctx, 0, source.Filter)
			return err
		})
	}
	return nil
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
