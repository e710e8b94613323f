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
	if err := s.replay(ctx, stored); err == nil && r.Method != http.MethodHead {
		s.follow(ctx)
	}
}

// eventStream is one client's stream.
type eventStream struct {
	w    http.ResponseWriter
	feed store.Feed
	live *broadcast
	// sent is the last frame that was sent or passed over.
	sent *frame
	// replayed is where the stored events ended. Frames up to there are repeats.
	replayed store.Position
}

// replay sends the stored events that the client asked for, and closes their tail.
func (s *eventStream) replay(ctx context.Context, stored *store.Tail) error {
	defer stored.Close()
	return s.send(func(out *bufio.Writer) error {
		// The first id lets a client resume even if it is cut off before any event.
		fmt.Fprintf(out, "id: %s\n\n", stored.Position())
		for m, err := range stored.Stored(ctx) {
			if err == nil && s.feed.Has(m) {
				_, err = out.Write(appendFrame(out.AvailableBuffer(), m))
			}
			if err != nil {
				return err
			}
		}
		s.replayed = stored.Position()
		return nil
	})
}

// follow sends the frames of the feed as they come, until the context ends or the
// client is gone or too far behind.
func (s *eventStream) follow(ctx context.Context) {
	for err := error(nil); err == nil; {
		wanted := s.live.grown.Await(ctx, heartbeat, s.skipToWanted)
		if ctx.Err() != nil || s.live.latest.Load().offset-s.sent.offset > maxStreamLag {
			return
		}
		err = s.send(func(out *bufio.Writer) error {
			if !wanted {
				out.WriteString(":\n\n")
			}
			for start := s.sent.offset; s.sent.offset-start < maxStreamLag/8 && s.skipToWanted(); {
				out.Write(s.takeRun())
			}
			return nil // the writer keeps its error for the flush
		})
	}
}

// skipToWanted reports whether the frame after s.sent is now one to send.
func (s *eventStream) skipToWanted() bool {
	for next := s.sent.next.Load(); next != nil; next = next.next.Load() {
		if len(next.text) > 0 && s.feed.Has(next.Message) && s.replayed.Precedes(next.Message) {
			return true
		}
		s.sent = next
	}
	return false
}

// takeRun returns the next frame, which is one to send, together with those after it
// that have its subject and its batch.
func (s *eventStream) takeRun() []byte {
	s.sent = s.sent.next.Load()
	run := s.sent.text
	for next := s.sent.next.Load(); next != nil && len(run) < cap(run) && next.Subject == s.sent.Subject && s.replayed.Precedes(next.Message); next = next.next.Load() {
		s.sent, run = next, run[:len(run)+len(next.text)]
	}
	return run
}

// writers lets the streams share their buffers, since most are idle most of the time.
var writers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, writeBytes) }}

// send passes on to the client all that write writes.
func (s *eventStream) send(write func(*bufio.Writer) error) error {
	out, control := writers.Get().(*bufio.Writer), http.NewResponseController(s.w)
	defer writers.Put(out)
	defer out.Reset(nil)
	out.Reset(s.w)
	if err := control.SetWriteDeadline(time.Now().Add(transferTimeout)); err != nil {
		return err
	}
	return errors.Join(write(out), out.Flush(), control.Flush())
}
