package client

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/store"
)

// WatchOptions say where a watch starts. The zero value is "from now on".
type WatchOptions struct {
	// Last replays up to this many of the latest events, or messages of scores, first.
	Last int
	// After, unless empty, resumes from a watcher's Cursor, and Last is ignored.
	After string
}

// Watcher reads events from the stream that keeps them, so it gets each once and
// in order, however long its connection was down. One goroutine may use it.
type Watcher struct{ feedReader }

// Watch follows the events of a model, or with "" of all. The model need not
// exist yet. The context bounds only the start.
func (c *Client) Watch(ctx context.Context, model string, options WatchOptions) (*Watcher, error) {
	feed, err := c.reader.Events(model)
	if err != nil {
		return nil, err
	}
	tail, err := feed.Open(ctx, options.After, options.Last)
	if err != nil {
		return nil, c.explainRead(err)
	}
	return &Watcher{newFeedReader(tail)}, nil
}

// Next waits for the next event. It fails only when the context ends or the
// connection is closed.
func (w *Watcher) Next(ctx context.Context) (schemas.Event, error) {
	for {
		m, err := w.next(ctx)
		if event, ok := store.DecodeEvent(m); ok || err != nil {
			return event, err
		}
	}
}

// ScoreWatcher reads scores from the stream that keeps them, at its own pace: it
// never holds up the model. One goroutine may use it.
type ScoreWatcher struct {
	feedReader
	// seen has, by model, the last score that was returned.
	seen map[string]scoreNumber
}

type scoreNumber struct {
	epoch string
	row   int64
}

// WatchScores follows the scores of a model whose spec asks for them, or with ""
// of all such models. The model need not exist yet. The context bounds only the start.
func (c *Client) WatchScores(ctx context.Context, model string, options WatchOptions) (*ScoreWatcher, error) {
	feed, err := c.reader.Scores(model)
	if err != nil {
		return nil, err
	}
	tail, err := feed.Open(ctx, options.After, options.Last)
	if errors.Is(err, jetstream.ErrStreamNotFound) { // the first model with scores will make it
		tail, err = feed.Tail(store.Position{}), nil
	}
	if err != nil {
		return nil, c.explainRead(err)
	}
	return &ScoreWatcher{newFeedReader(tail), make(map[string]scoreNumber)}, nil
}

// Next waits for the next message of scores, and leaves out any score that this
// watcher has returned before. It fails only when the context ends or the
// connection is closed.
func (w *ScoreWatcher) Next(ctx context.Context) (schemas.Scores, error) {
	for {
		m, err := w.next(ctx)
		if err != nil {
			return schemas.Scores{}, err
		}
		var s schemas.Scores
		if schemas.JSON.Unmarshal(m.Data, &s) != nil { // anyone who may publish can put a message there
			continue
		}
		for last := w.seen[s.Model]; len(s.Scores) > 0 && s.Epoch == last.epoch && s.Scores[0].Row <= last.row; {
			s.Scores = s.Scores[1:]
		}
		if n := len(s.Scores); n > 0 {
			w.seen[s.Model] = scoreNumber{s.Epoch, s.Scores[n-1].Row}
			return s, nil
		}
	}
}

// feedReader hands out a tail's messages one at a time.
type feedReader struct {
	tail   *store.Tail
	unread []store.Message
	more   bool
	after  store.Position
}

func newFeedReader(tail *store.Tail) feedReader {
	return feedReader{tail: tail, more: true, after: tail.Position()}
}

func (r *feedReader) next(ctx context.Context) (m store.Message, err error) {
	for len(r.unread) == 0 {
		if !r.more {
			if err := r.tail.Await(ctx); err != nil {
				return m, err
			}
		}
		if r.unread, r.more, err = r.tail.Read(ctx); errors.Is(err, nats.ErrConnectionClosed) {
			return m, err
		}
	}
	m, r.unread = r.unread[0], r.unread[1:]
	r.after = m.Position()
	return m, nil
}

// Cursor is the place of the last message that Next returned. It holds a time, so
// it stays good even if the server loses its data and numbers messages afresh.
func (r *feedReader) Cursor() string { return r.after.String() }

// Close ends the watch.
func (r *feedReader) Close() { r.tail.Close() }

// explainRead names the likely cause of a failure to read the service's streams.
func (c *Client) explainRead(err error) error {
	if denial := c.nc.LastError(); errors.Is(err, context.DeadlineExceeded) && errors.Is(denial, nats.ErrPermissionViolation) {
		return fmt.Errorf("%v: %w", err, denial)
	}
	if store.NeverServed(err) {
		return fmt.Errorf("%w under the prefix %s: start `ogive serve`, or check --server and --prefix", ErrNoService, c.reader.Prefix)
	}
	return err
}
