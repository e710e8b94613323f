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
	// text is empty for a message that is no event. Its capacity covers the frames
	// that follow it in the same batch, so that a run of them is sent without a copy.
	text []byte
	// offset counts the bytes of all the frames up to and including this one.
	offset int64
	next   atomic.Pointer[frame]
}

// frameOverhead is about the bytes that a frame adds to its event.
const frameOverhead = 64

// appendFrame appends nothing for a message that is no event.
func appendFrame(text []byte, m store.Message) []byte {
	if !store.IsEvent(m) {
		return text
	}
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
	size := 0
	for _, m := range batch {
		size += len(m.Data) + frameOverhead
	}
	text, frames, last := make([]byte, 0, size), make([]frame, len(batch)), b.latest.Load()
	for i, m := range batch {
		text = appendFrame(text, m)
		frames[i].offset = last.offset + int64(len(text))
	}
	text = slices.Clip(text)
	for i, m := range batch {
		f := &frames[i]
		f.Message = store.Message{Seq: m.Seq, Subject: m.Subject, Time: m.Time}
		f.text, text = text[:f.offset-last.offset], text[f.offset-last.offset:]
		if m.Subject == last.Subject { // so that comparing the two takes no time
			f.Subject = last.Subject
		}
		last.next.Store(f)
		last = f
	}
	b.latest.Store(last)
	b.grown.Broadcast()
}
