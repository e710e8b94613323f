package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/client"
)

const (
	maxWatchers = 256
	maxReplay   = 1000
	// heartbeat keeps proxies from closing a quiet stream.
	heartbeat = 15 * time.Second
)

// events sends events as server-sent events, whose ids are cursors in the event
// stream. A client that reconnects with its last id misses none.
func (a *api) events(w http.ResponseWriter, r *http.Request) {
	defer a.watchers.Add(-1)
	if a.watchers.Add(1) > maxWatchers {
		writeError(w, r, schemas.Errorf(schemas.CodeOverloaded, "this replica already has %d event streams open; close some, or subscribe over NATS", maxWatchers))
		return
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(a.stopping, cancel)()

	watcher, err := a.watch(ctx, r)
	if err != nil {
		writeError(w, r, err)
		return
	}
	defer watcher.Close()
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no") // or nginx holds events back
	if r.Method == http.MethodHead {
		return
	}
	// The first id lets a client resume even if it is cut off before any event.
	frame := fmt.Sprintf("id: %s\n\n", watcher.Cursor())
	for err == nil && send(w, frame) == nil {
		frame, err = nextFrame(ctx, watcher)
	}
}

func (a *api) watch(ctx context.Context, r *http.Request) (*client.Watcher, error) {
	query := r.URL.Query()
	last, err := strconv.ParseUint(cmp.Or(query.Get("last"), "0"), 10, 64)
	if err != nil {
		return nil, schemas.Errorf(schemas.CodeBadRequest, "last must be a number of events, such as 10")
	}
	if last > maxReplay {
		return nil, schemas.Errorf(schemas.CodeTooLarge, "last is %d, and the limit is %d", last, maxReplay)
	}
	options := client.WatchOptions{Last: int(last), After: r.Header.Get("Last-Event-ID")}
	return a.service.Client().Watch(ctx, query.Get("model"), options)
}

// nextFrame waits for an event, and gives a comment if none comes for a while.
func nextFrame(ctx context.Context, watcher *client.Watcher) (string, error) {
	wait, cancel := context.WithTimeout(ctx, heartbeat)
	defer cancel()
	event, err := watcher.Next(wait)
	if err != nil {
		if errors.Is(wait.Err(), context.DeadlineExceeded) {
			return ":\n\n", nil
		}
		return "", err
	}
	data, err := json.Marshal(event)
	return fmt.Sprintf("id: %s\nevent: %s\ndata: %s\n\n", watcher.Cursor(), event.Kind, data), err
}

func send(w http.ResponseWriter, frame string) error {
	control := http.NewResponseController(w)
	if err := control.SetWriteDeadline(time.Now().Add(transferTimeout)); err != nil {
		return err
	}
	if _, err := io.WriteString(w, frame); err != nil {
		return err
	}
	return control.Flush()
}
