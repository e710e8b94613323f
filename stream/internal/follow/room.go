package follow

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/ogive-project/ogive/stream/internal/metrics"
	"github.com/ogive-project/ogive/stream/internal/pace"
	"github.com/ogive-project/ogive/stream/internal/source"
	"github.com/ogive-project/ogive/stream/internal/store"
)

// How often a stream is tended. Each time costs up to four requests.
const (
	// crowdedInterval follows a try that made no room in a crowded stream.
	crowdedInterval = 500 * time.Millisecond
	// busyInterval holds while rows arrive, and is a small part of the two minutes
	// for which they are kept.
	busyInterval = 10 * time.Second
	// quietInterval holds otherwise, or quietPerModel for each model if that is longer,
	// so that idle models cost about one request a second in all.
	quietInterval = 2 * time.Minute
	quietPerModel = time.Second
	// A stream with a source is tended sooner, since a source that drops a message
	// before the next look leaves it unknown whether that was one of the model's.
	busySourceInterval  = time.Second
	quietSourceInterval = 4 * time.Second
)

// A trim costs an fsync, so a stream of less than leastTrimmed bytes is left alone until
// its oldest message has outlived smallStreamWindows of its duplicate window: ten minutes.
const (
	leastTrimmed       = 1 << 20
	smallStreamWindows = 5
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

func (r *room) crowded() bool { return store.Crowded(r.bytes.Load(), r.capacity.Load()) }

// sawUsage takes in a measurement of the stream.
func (p *assignment) sawUsage(usage store.Usage) {
	r := &p.room
	r.bytes.Store(usage.Bytes)
	r.capacity.Store(usage.Capacity)
	r.limit.CompareAndSwap(0, p.Store.Limit(usage.Capacity, p.MaxBacklog))
	if r.crowded() {
		r.nudge.Send()
	}
}

// keeper sizes and trims a model's stream, and watches its source.
type keeper struct {
	*assignment
	watcher *source.Watcher
	// source is the head's when the stream was last tended.
	source store.Source
	// trimmed is the last message that has been trimmed.
	trimmed uint64
	// refused says that JetStream had no room when the stream last needed to grow.
	refused bool
}

// keepRoom runs until the assignment ends.
func (p *assignment) keepRoom() {
	k, r := keeper{assignment: p, watcher: source.NewWatcher(p.Node, p.rows)}, &p.room
	busy := pace.Jitter(busyInterval)
	var stuck time.Duration // the pause after a try that made no room
	for tended := time.Now(); p.assigned.Err() == nil; {
		var interval time.Duration
		head, sourced := p.Catalog.Head(p.model), k.source.Filter != ""
		switch {
		case head.Exists() && head.Epoch == p.rows.Epoch && !head.Source.Same(k.source):
			k.source = head.Source
		case r.capacity.Load() > 0 && r.crowded():
			interval = stuck
		case sourced && r.arrived.Load():
			interval = busySourceInterval
		case sourced:
			interval = quietSourceInterval
		case r.arrived.Load():
			interval = busy
		default:
			interval = pace.Jitter(max(quietInterval, time.Duration(p.Catalog.Count())*quietPerModel))
		}
		if wait := time.Until(tended.Add(interval)); wait > 0 {
			_ = r.nudge.Wait(p.assigned, wait)
			continue
		}
		r.arrived.Store(false)
		before, crowded := r.capacity.Load(), r.crowded()
		p.Fault(metrics.Upkeep, p.model, k.tend(p.assigned))
		if tended, stuck = time.Now(), 0; crowded && r.capacity.Load() <= before {
			stuck = crowdedInterval
		}
	}
}

func (k *keeper) tend(ctx context.Context) error {
	f, head := k.current.Load(), k.Catalog.Head(k.model)
	if !head.Exists() || head.Epoch != k.rows.Epoch {
		return nil
	}
	var cursor uint64
	if f != nil {
		cursor = f.cursor.Load()
	}
	usage, err := k.rows.Usage(ctx)
	if missing := errors.Is(err, jetstream.ErrStreamNotFound); missing || err == nil && usage.Last < cursor {
		k.trimmed = 0
		k.reverify()
		return nil
	} else if err != nil {
		return err
	}
	k.sawUsage(usage)
	if k.notifier.Announce(usage.Last); usage.Last > cursor {
		k.notifier.Send()
	}
	resizeErr := k.resize(ctx, &usage)
	// While storage is full a gap cannot be recorded, and only trimming can make room.
	if err = k.watcher.Look(ctx, head, usage); err == nil || store.IsFull(err) || errors.Is(err, store.ErrNoRoom) {
		err = errors.Join(err, k.trim(ctx, head, usage, cursor))
	}
	return errors.Join(resizeErr, err)
}

func (k *keeper) resize(ctx context.Context, usage *store.Usage) (err error) {
	crowded := store.Crowded(usage.Bytes, usage.Capacity)
	usage.Capacity, err = k.rows.Fit(ctx, *usage, store.Bounds{Resting: k.RestingCapacity(), Most: k.MaxBacklog, Incoming: k.incoming(*usage)})
	said, limit := k.refused, k.Store.Limit(usage.Capacity, k.MaxBacklog)
	if crowded {
		k.refused = errors.Is(err, store.ErrNoRoom)
	}
	if k.refused {
		limit = usage.Capacity
	}
	k.room.capacity.Store(usage.Capacity)
	k.room.limit.Store(limit)
	if said && errors.Is(err, store.ErrNoRoom) {
		return nil
	}
	return err
}

// incoming estimates the bytes that the source has still to give.
func (k *keeper) incoming(usage store.Usage) int64 {
	return int64(usage.Unsourced) * (usage.Bytes / int64(max(usage.Last+1-usage.First, 1)))
}

// trim removes the messages that the older checkpoint holds, and whose ids need no
// longer be remembered.
func (k *keeper) trim(ctx context.Context, head *store.Head, usage store.Usage, cursor uint64) error {
	var saved uint64
	if len(head.Checkpoints) == 2 {
		saved = head.Checkpoints[1].Cursor
	}
	if k.trimmed > saved { // the stream has gone back
		k.trimmed = 0
	}
	first := max(usage.First, k.trimmed+1)
	small := usage.Bytes < leastTrimmed && usage.Now.Sub(usage.Oldest) < smallStreamWindows*usage.Duplicates
	if (saved < first || small) && !k.room.crowded() {
		return nil
	}
	old := usage.Last
	if young, err := k.rows.FirstSince(ctx, usage.Now.Add(-usage.Duplicates)); err == nil {
		old = young.Seq - 1
	} else if !store.IsAbsent(err) {
		return err
	}
	if k.room.crowded() && saved < min(old, cursor) {
		k.room.squeezed.Store(true)
		k.notifier.Send()
	}
	through := min(saved, old)
	if through < first {
		return nil
	}
	k.room.arrived.Store(true) // so that it is soon measured again
	err := k.rows.Trim(ctx, through, head.Source)
	if err == nil {
		k.trimmed = through
	}
	return err
}
