package web

import (
	"context"
	"fmt"
	"slices"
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
	// run is the text of the frames from this one to last, which are those after it
	// that have its subject and its batch. A stream wants all of them or none.
	run  []byte
	last *frame
	// offset counts the bytes of all the frames up to and including this one.
	offset int64
	next   atomic.Pointer[frame]

	deflating sync.Once
	deflated  *deflated
}

func (f *frame) deflatedRun() *deflated {
	f.deflating.Do(func() { f.deflated = deflate(f.run) })
	return f.deflated
}

// frameOverhead is about the bytes that a frame adds to its event.
const frameOverhead = 64

func appendFrame(text []byte, m store.Message) []byte {
	text = fmt.Appendf(text, "id: %s\nevent: %s\ndata: ", m.Position(), schemas.LastToken(m.Subject))
	start := len(text)
	text = append(text, m.Data...)
	for i, c := range text[start:] {
		if c == '\n' || c == '\r' { // which JSON allows only between its tokens
			text[start+i] = ' '
		}
	}
	return append(text, "\n\n"...)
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
	batch = slices.DeleteFunc(batch, func(m store.Message) bool { return !store.IsEvent(m) })
	if len(batch) == 0 {
		return
	}
	size := 0
	for _, m := range batch {
		size += len(m.Data) + frameOverhead
	}
	text, frames, before := make([]byte, 0, size), make([]frame, len(batch)), b.latest.Load()
	starts := make([]int, len(batch))
	for i, m := range batch {
		starts[i], text = len(text), appendFrame(text, m)
		frames[i].Message, frames[i].offset = store.Message{Seq: m.Seq, Subject: m.Subject, Time: m.Time}, before.offset+int64(len(text))
	}
	var next *frame
	for i, start := range slices.Backward(starts) {
		f := &frames[i]
		if f.last = f; next != nil && next.Subject == f.Subject {
			f.last = next.last
		}
		f.run = text[start : f.last.offset-before.offset]
		f.next.Store(next)
		next = f
	}
	before.next.Store(next)
	b.latest.Store(&frames[len(frames)-1])
	b.grown.Broadcast()
}
