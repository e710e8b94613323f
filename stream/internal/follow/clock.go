package follow

import (
	"context"
	"time"

	"github.com/ogive-project/ogive/stream/internal/metrics"
)

// tickInterval is the least time between two empty messages. Each costs an
// fsync, and it bounds how late a silence or an expiry is noticed.
const tickInterval = time.Second

// passTime lets waiting rows expire, and entities fall silent, while no rows come.
// The loop knows the time only from its messages, so the follower stores an empty
// one. A replay then finds the same time at the same place. It says when to look again.
func (f *follower) passTime(ctx context.Context) (wake time.Time) {
	due := f.loop.Deadline()
	if due.IsZero() || f.cursor.Load() < f.notifier.Announced() {
		return time.Time{}
	}
	if due.Before(f.nextTick) {
		due = f.nextTick
	}
	if time.Now().Before(due) {
		return due
	}
	f.Fault(metrics.Follower, f.model, f.rows.Tick(ctx))
	f.nextTick = time.Now().Add(tickInterval)
	return f.nextTick
}
