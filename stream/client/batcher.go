package client

import (
	"context"
	"errors"
	"sync"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/pace"
)

// batcherRows bounds the rows that wait in a [Batcher].
const batcherRows = 4 * messageRows

// Batcher sends rows that come one at a time, without making each wait for its
// acknowledgement. The rows that are added while one message is in flight go
// together in the next, so a trickle is not delayed and a flood costs few messages.
// It is safe for concurrent use.
type Batcher struct {
	nudge   pace.Nudge
	changed pace.Signal
	stop    context.CancelFunc

	mu            sync.Mutex
	waiting       *schemas.Table
	added, stored int64
	err           error
}

var errBatcherClosed = errors.New("the batcher is closed")

// Batcher starts one for a model. It must be closed.
func (c *Client) Batcher(model string) *Batcher {
	ctx, stop := context.WithCancel(context.Background())
	b := &Batcher{nudge: pace.NewNudge(), stop: stop, waiting: new(schemas.Table)}
	go func() {
		for b.nudge.Wait(ctx, pace.Forever) == nil {
			b.mu.Lock()
			rows := b.waiting
			b.waiting = new(schemas.Table)
			b.mu.Unlock()
			b.sent(rows.Rows, c.ObserveTable(ctx, model, rows))
		}
	}()
	return b
}

// sent ends the batcher after an error, so that no row lands after a lost one.
func (b *Batcher) sent(rows int, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err == nil {
		b.stored += int64(rows)
	} else if b.err == nil {
		b.err = err
		b.stop()
	}
	b.changed.Broadcast()
}

// await calls done, under the lock, until it holds or there is an error.
func (b *Batcher) await(ctx context.Context, done func() bool) (err error) {
	ended := b.changed.Await(ctx, pace.Forever, func() bool {
		b.mu.Lock()
		defer b.mu.Unlock()
		err = b.err
		return err != nil || done()
	})
	if !ended {
		return ctx.Err()
	}
	return err
}

// Add copies a row, and waits only if thousands are already waiting. The row is
// stored once a later [Batcher.Flush] or [Batcher.Close] has succeeded. After a
// message has failed, every call returns its error.
func (b *Batcher) Add(ctx context.Context, row schemas.Row) error {
	return b.await(ctx, func() bool {
		if b.waiting.Rows >= batcherRows {
			return false
		}
		b.waiting.Append(row)
		b.added++
		b.nudge.Send()
		return true
	})
}

// Flush waits until the rows added so far are stored.
func (b *Batcher) Flush(ctx context.Context) error {
	b.mu.Lock()
	added := b.added
	b.mu.Unlock()
	return b.await(ctx, func() bool { return b.stored >= added })
}

// Close flushes, and stops the batcher.
func (b *Batcher) Close(ctx context.Context) error {
	defer b.sent(0, errBatcherClosed)
	return b.Flush(ctx)
}
