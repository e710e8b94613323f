package follow

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/ogive-project/ogive/stream/internal/metrics"
	"github.com/ogive-project/ogive/stream/internal/pace"
	"github.com/ogive-project/ogive/stream/internal/store"
)

// How often a stream is tended: when nearly full, while rows arrive, and otherwise.
const (
	crowdedInterval = 500 * time.Millisecond
	busyInterval    = 10 * time.Second
	quietInterval   = 2 * time.Minute
)

// room is what is known of the size of a stream. It is tended apart from the
// reading of rows, so that it grows in time however far behind the follower is.
type room struct {
	nudge pace.Nudge
	// bytes is the size last measured, and what has been announced since.
	bytes, capacity atomic.Int64
	// limit is the capacity that the stream can reach.
	limit atomic.Int64
	// arrived says that a message has come since the stream was last tended.
	arrived atomic.Bool
	// squeezed asks for a checkpoint, so that a stream which cannot grow can be trimmed.
	squeezed atomic.Bool
}

func (r *room) add(bytes int64) {
	r.bytes.Add(bytes)
	if !r.arrived.Swap(true) || r.crowded() {
		r.nudge.Send()
	}
}

// crowded is early enough for a stream to grow before it refuses anything.
func (r *room) crowded() bool { return 3*r.bytes.Load() > r.capacity.Load() }

func (r *room) saw(usage store.Usage, limit int64) {
	r.bytes.Store(usage.Bytes)
	r.capacity.Store(usage.Capacity)
	r.limit.CompareAndSwap(0, max(limit, usage.Capacity))
	if r.crowded() {
		r.nudge.Send()
	}
}

// keepRoom runs until the post is left.
func (p *post) keepRoom() {
	r := &p.room
	quiet, busy := pace.Jitter(quietInterval), pace.Jitter(busyInterval)
	var stuck time.Duration // the pause after a try that made no room
	for tended := time.Now(); p.stay.Err() == nil; {
		interval := quiet
		if r.capacity.Load() > 0 && r.crowded() {
			interval = stuck
		} else if r.arrived.Load() {
			interval = busy
		}
		if wait := time.Until(tended.Add(interval)); wait > 0 {
			_ = r.nudge.Wait(p.stay, wait)
			continue
		}
		r.arrived.Store(false)
		before := r.capacity.Load()
		p.Fault(metrics.Upkeep, p.model, p.tend(p.stay))
		if tended, stuck = time.Now(), 0; r.capacity.Load() <= before {
			stuck = crowdedInterval
		}
	}
}

// tend grows the stream if it is crowded, trims it, and shrinks it if it is roomy.
func (p *post) tend(ctx context.Context) error {
	f, head := p.current.Load(), p.Catalog.Head(p.model)
	if !head.Exists() || head.Epoch != p.rows.Epoch {
		return nil
	}
	var cursor uint64
	if f != nil {
		cursor = f.cursor.Load()
	}
	usage, err := p.rows.Usage(ctx)
	if missing := errors.Is(err, jetstream.ErrStreamNotFound); missing || err == nil && usage.Last < cursor {
		p.suspect()
		return nil
	} else if err != nil {
		return err
	}
	p.room.saw(usage, p.MaxBacklog)
	if p.bell.Announce(usage.Last); usage.Last > cursor {
		p.bell.Send()
	}
	return errors.Join(p.resize(ctx, usage), p.trim(ctx, head, usage, cursor))
}

func (p *post) resize(ctx context.Context, usage store.Usage) error {
	capacity := usage.Capacity
	if 3*usage.Bytes > capacity {
		capacity = max(min(4*capacity, p.MaxBacklog), capacity)
	} else if 16*usage.Bytes < capacity {
		// By half at most: a capacity below what is stored by then would drop rows.
		capacity = min(max(capacity/2, p.RestingCapacity()), capacity)
	}
	if capacity == usage.Capacity && usage.Replicas >= p.Store.Replicas() {
		return nil
	}
	err := p.rows.Resize(ctx, usage, capacity)
	for errors.Is(err, store.ErrNoRoom) && capacity > usage.Capacity+usage.Capacity/4 {
		capacity = (capacity + usage.Capacity) / 2
		err = p.rows.Resize(ctx, usage, capacity)
	}
	if err == nil {
		p.room.capacity.Store(capacity)
		p.room.limit.Store(max(p.MaxBacklog, capacity))
	} else if errors.Is(err, store.ErrNoRoom) && p.room.limit.Swap(usage.Capacity) == usage.Capacity {
		return nil // it has been said
	}
	return err
}

// trim removes the messages that the older checkpoint holds, and whose ids need no
// longer be remembered.
func (p *post) trim(ctx context.Context, head *store.Head, usage store.Usage, cursor uint64) error {
	var saved uint64
	if len(head.Checkpoints) == 2 {
		saved = head.Checkpoints[1].Cursor
	}
	first := max(usage.First, 1)
	if saved < first && !p.room.crowded() {
		return nil
	}
	old := usage.Last
	if young, err := p.rows.FirstSince(ctx, usage.Now.Add(-usage.Duplicates)); err == nil {
		old = young.Seq - 1
	} else if !store.IsAbsent(err) {
		return err
	}
	if p.room.crowded() && saved < min(old, cursor) {
		p.room.squeezed.Store(true)
		p.bell.Send()
	}
	if min(saved, old) < first {
		return nil
	}
	p.room.arrived.Store(true) // so that it is soon measured again
	return p.rows.Trim(ctx, min(saved, old))
}
