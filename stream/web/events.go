package web

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/store"
)

const (
	// heartbeat is the longest silence on an event stream. It keeps proxies from
	// closing the stream, and lets a client tell a quiet server from a hung one.
	heartbeat = 5 * time.Second
	// maxStreamLag is how many bytes a stream may trail the newest event by, which
	// bounds the frames in memory. It is then ended, and its client resumes by its last id.
	maxStreamLag = 32 << 20
	// writeBytes is the size up to which runs of frames are gathered into one write
	// to a socket. Copying as much takes about as long as the system call.
	writeBytes = 64 << 10
	// minDeflateBytes is the shortest run of frames that is compressed. Below it, a
	// write costs little more than its system call.
	minDeflateBytes = 4 << 10
)

// feedOf returns the events of a model, of the kinds that a request asks for.
func (a *api) feedOf(r *http.Request, model string) (store.Feed, error) {
	return a.reader.Events(model, schemas.ParseNames(strings.Join(r.URL.Query()["kind"], ","))...)
}

// eventPage answers at once, so a client can poll it and hold no connection.
func (a *api) eventPage(r *request) ([]byte, error) {
	feed, err := a.feedOf(r.Request, r.model)
	limit, limitErr := count(r.Request, "limit", schemas.MaxEventPage)
	if err := errors.Join(err, limitErr); err != nil {
		return nil, err
	}
	if limit == 0 {
		limit = schemas.DefaultEventPage
	}
	var page store.Page
	switch before, after := r.URL.Query().Get("before"), r.URL.Query().Get("after"); {
	case after == "":
		page, err = feed.PageBack(r.Context(), before, limit)
	case before == "":
		page, err = feed.PageForward(r.Context(), after, limit)
	default:
		err = schemas.Errorf(schemas.CodeBadRequest, "give either before or after, not both")
	}
	reply := schemas.EventPage{Events: []schemas.Event{}, After: page.End.String()}
	if page.Start.Cursor > 0 {
		reply.Before = page.Start.String()
	}
	for _, m := range page.Messages {
		if event, ok := store.DecodeEvent(m); ok {
			reply.Events = append(reply.Events, event)
		}
	}
	return r.reply(reply, store.Unavailable(err))
}

// events sends events as server-sent events, whose ids are cursors in the event
// stream. A client that reconnects with its last id misses none.
func (a *api) events(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(a.stopping, cancel)()

	feed, err := a.feedOf(r, r.URL.Query().Get("model"))
	last, lastErr := count(r, "last", schemas.MaxEventPage)
	if err := errors.Join(err, lastErr); err != nil {
		writeError(w, r, err)
		return
	}
	live, err := a.broadcaster.join(ctx)
	if err != nil {
		writeError(w, r, err)
		return
	}
	defer a.broadcaster.leave()
	// In this order, the stored events and the frames to come leave no gap between them.
	s := &eventStream{w: w, feed: feed, live: live, sent: live.latest.Load()}
	stored, err := feed.Open(ctx, r.Header.Get("Last-Event-ID"), last)
	if err != nil {
		writeError(w, r, store.Unavailable(err))
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no") // or nginx holds events back
	w.Header().Add("Vary", "Accept-Encoding")
	if acceptsGzip(r) {
		w.Header().Set("Content-Encoding", "gzip")
		s.gzip = new(gzipStream)
	}
	if err := s.replay(ctx, stored); err == nil && r.Method != http.MethodHead {
		s.follow(ctx)
	}
	if s.gzip != nil {
		_ = s.send(s.gzip.end) // the client may be gone
	}
}

// eventStream is one client's stream.
type eventStream struct {
	w    http.ResponseWriter
	feed store.Feed
	live *broadcast
	// gzip is nil for a client that takes plain text.
	gzip *gzipStream
	// sent is the last frame that was sent or passed over.
	sent *frame
	// replayed is where the stored events ended. Frames up to there are repeats.
	replayed store.Position
}

// replay sends the stored events that the client asked for, and closes their tail.
func (s *eventStream) replay(ctx context.Context, stored *store.Tail) error {
	defer stored.Close()
	var readErr error
	err := s.send(func(out *bufio.Writer) {
		if s.gzip != nil {
			s.gzip.begin(out)
		}
		defer s.endText(out)
		// The first id lets a client resume even if it is cut off before any event.
		text := fmt.Appendf(nil, "id: %s\n\n", stored.Position())
		s.writeText(out, text)
		for m, err := range stored.Stored(ctx) {
			if err == nil && s.feed.Has(m) && store.IsEvent(m) {
				text = appendFrame(text[:0], m)
				err = s.writeText(out, text)
			}
			if readErr = err; err != nil {
				return
			}
		}
		s.replayed = stored.Position()
	})
	return errors.Join(readErr, err)
}

// follow sends the frames of the feed as they come, until the context ends or the
// client is gone or too far behind.
func (s *eventStream) follow(ctx context.Context) {
	for err := error(nil); err == nil; {
		wanted := s.live.grown.Await(ctx, heartbeat, s.skipToWanted)
		if ctx.Err() != nil || s.live.latest.Load().offset-s.sent.offset > maxStreamLag {
			return
		}
		err = s.send(func(out *bufio.Writer) {
			if !wanted {
				s.writeText(out, []byte(":\n\n"))
			}
			for start := s.sent.offset; s.sent.offset-start < maxStreamLag/8 && s.skipToWanted(); {
				s.writeRun(out)
			}
			s.endText(out)
		})
	}
}

// skipToWanted reports whether the frame after s.sent is now one to send.
func (s *eventStream) skipToWanted() bool {
	for next := s.sent.next.Load(); next != nil; next = next.next.Load() {
		if s.feed.Has(next.Message) && s.replayed.Precedes(next.Message) {
			return true
		}
		s.sent = next
	}
	return false
}

// writeRun writes the next frame, which is one to send, and the rest of its run.
func (s *eventStream) writeRun(out *bufio.Writer) {
	first := s.sent.next.Load()
	if s.sent = first.last; s.gzip != nil && len(first.run) >= minDeflateBytes {
		s.gzip.splice(out, first.deflatedRun())
	} else {
		s.writeText(out, first.run)
	}
}

// writeText returns the writer's first error, which it also keeps for the flush.
func (s *eventStream) writeText(out *bufio.Writer, text []byte) (err error) {
	if s.gzip != nil {
		return s.gzip.store(out, text)
	}
	_, err = out.Write(text)
	return err
}

// endText lets the client read all the text so far.
func (s *eventStream) endText(out *bufio.Writer) {
	if s.gzip != nil {
		s.gzip.flush(out)
	}
}

// writers lets the streams share their buffers, since most are idle most of the time.
var writers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, writeBytes) }}

// send passes on to the client all that write writes.
func (s *eventStream) send(write func(*bufio.Writer)) error {
	out, control := writers.Get().(*bufio.Writer), http.NewResponseController(s.w)
	defer writers.Put(out)
	defer out.Reset(nil)
	out.Reset(s.w)
	if err := control.SetWriteDeadline(time.Now().Add(transferTimeout)); err != nil {
		return err
	}
	write(out)
	return errors.Join(out.Flush(), control.Flush())
}
