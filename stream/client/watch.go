package client

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/store"
)

// WatchOptions say where a watch starts. The zero value is "from now on".
type WatchOptions struct {
	// Last replays up to this many of the latest events first.
	Last int
	// After, unless empty, resumes from a [Watcher.Cursor], and Last is ignored.
	After string
}

// Watcher reads events from the stream that keeps them, so it gets each once and
// in order, however long its connection was down. One goroutine may use it.
type Watcher struct {
	tail   *store.Tail
	unread []store.Message
	more   bool
	after  store.Position
}

// Watch follows the events of a model, or with "" of all. The model need not
// exist yet. The context bounds only the start.
func (c *Client) Watch(ctx context.Context, model string, options WatchOptions) (*Watcher, error) {
	if model == "" {
		model = "*"
	} else if err := schemas.CheckModelName(model); err != nil {
		return nil, err
	}
	after, err := c.watchStart(ctx, model, options)
	if err != nil {
		return nil, c.explainRead(err)
	}
	return &Watcher{tail: c.reader.TailEvents(model, after), more: true, after: after}, nil
}

func (c *Client) watchStart(ctx context.Context, model string, options WatchOptions) (store.Position, error) {
	if options.After == "" {
		return c.reader.BeforeEvents(ctx, model, options.Last)
	}
	var after store.Position
	seq, at, _ := strings.Cut(options.After, "@")
	var err error
	if after.Cursor, err = strconv.ParseUint(seq, 10, 64); err != nil || after.At.UnmarshalText([]byte(at)) != nil {
		return after, schemas.Errorf(schemas.CodeBadRequest, "cannot resume after %.80q: it is not a place that a watch gave", options.After)
	}
	return c.reader.ResumeEvents(ctx, model, after)
}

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

// Next waits for the next event. It fails only when the context ends or the
// connection is closed.
func (w *Watcher) Next(ctx context.Context) (schemas.Event, error) {
	for {
		for len(w.unread) > 0 {
			m := w.unread[0]
			w.unread, w.after = w.unread[1:], store.Position{Cursor: m.Seq, At: m.Time}
			var event schemas.Event
			if schemas.JSON.Unmarshal(m.Data, &event) == nil && event.Kind != "" { // anyone can publish there
				return event, nil
			}
		}
		if !w.more {
			if err := w.tail.Await(ctx); err != nil {
				return schemas.Event{}, err
			}
		}
		var err error
		if w.unread, w.more, err = w.tail.Read(ctx); errors.Is(err, nats.ErrConnectionClosed) {
			return schemas.Event{}, err
		}
	}
}

// Cursor is the place of the last event that Next returned. It holds a time, so
// it stays good even if the server loses its data and numbers events afresh.
func (w *Watcher) Cursor() string {
	return fmt.Sprint(w.after.Cursor, "@", w.after.At.UTC().Format(time.RFC3339Nano))
}

// Close ends the watch.
func (w *Watcher) Close() { w.tail.Close() }
