package web

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/pace"
	"github.com/ogive-project/ogive/stream/internal/store"
)

const (
	// maxEventStreams bounds the open event streams of one process.
	maxEventStreams = 256
	// gatherPerStream is how long new events gather between two broadcasts, for
	// each open stream. It bounds the writes to sockets at 2,000 a second, which
	// take about 3% of a core, and delays an event by at most 128 ms.
	gatherPerStream = 500 * time.Microsecond
)

// frame is an event as it is sent. Frames form a list that only grows at its
// end, so each stream keeps its own place, and the collector frees what all have sent.
type frame struct {
	// Message has no Data.
	store.Message
	text []byte
	// offset counts the bytes of all the frames up to and including this one.
	offset int64
	next   atomic.Pointer[frame]
}

// frameText returns nil for a message that is no event.
func frameText(m store.Message) []byte {
	event, ok := store.DecodeEvent(m)
	text := bytes.NewBuffer(fmt.Appendf(nil, "id: %s\nevent: %s\ndata: ", m.Position(), event.Kind))
	if !ok || json.Compact(text, m.Data) != nil {
		return nil
	}
	return append(text.Bytes(), "\n\n"...)
}

// broadcaster reads and encodes each event once, for all of a process's event
// streams. It runs only while one is open.
type broadcaster struct {
	reader *store.Reader

	mu      sync.Mutex
	streams atomic.Int64 // changed under mu
	current *broadcast
}

// broadcast is one run of a broadcaster.
type broadcast struct {
	stop   context.CancelFunc
	latest atomic.Pointer[frame]
	grown  pace.Signal
}

// join returns a broadcast, whose frames after its latest one hold every event
// that is stored from now on. The caller must leave.
func (b *broadcaster) join(ctx context.Context) (*broadcast, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.streams.Load() >= maxEventStreams {
		return nil, schemas.Errorf(schemas.CodeOverloaded, "this replica already has %d event streams open; close some, or subscribe over NATS", maxEventStreams)
	}
	if b.current == nil {
		all, _ := b.reader.Events("") // only a name or a kind can be wrong
		tail, err := all.Open(ctx, "", 0)
		if err != nil {
			return nil, store.Unavailable(err)
		}
		b.current = new(broadcast)
		b.current.latest.Store(new(frame))
		ctx, b.current.stop = context.WithCancel(context.Background())
		go b.run(ctx, b.current, tail)
	}
	b.streams.Add(1)
	return b.current, nil
}

func (b *broadcaster) leave() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.streams.Add(-1) == 0 {
		b.current.stop()
		b.current = nil
	}
}

func (b *broadcaster) run(ctx context.Context, to *broadcast, tail *store.Tail) {
	defer tail.Close()
	for tail.Await(ctx) == nil {
		// A read that fails is made again at the tail's next poll.
		for more := true; more; {
			var batch []store.Message
			if batch, more, _ = tail.Read(ctx); len(batch) > 0 {
				to.append(batch)
				_ = pace.Sleep(ctx, time.Duration(b.streams.Load())*gatherPerStream)
			}
		}
	}
}

func (b *broadcast) append(batch []store.Message) {
	last := b.latest.Load()
	for _, m := range batch {
		f := &frame{Message: store.Message{Seq: m.Seq, Subject: m.Subject, Time: m.Time}, text: frameText(m)}
		f.offset = last.offset + int64(len(f.text))
		last.next.Store(f)
		last = f
	}
	b.latest.Store(last)
	b.grown.Broadcast()
}
