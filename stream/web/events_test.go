package web_test

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"log/slog"
	"strings"
	"testing"

	"github.com/ogive-project/ogive/stream/internal/contracttest"
	"github.com/ogive-project/ogive/stream/streamtest"
	"github.com/ogive-project/ogive/stream/web"
)

// listen opens an event stream, and returns a function that reads its next
// frame, by field.
func (s site) listen(t *testing.T, query string, headers ...string) func() map[string]string {
	lines := bufio.NewScanner(s.open(t, "GET /v1/events"+query, nil, headers...).Body)
	return func() map[string]string {
		t.Helper()
		frame := make(map[string]string)
		for lines.Scan() && lines.Text() != "" {
			name, value, _ := strings.Cut(lines.Text(), ": ")
			frame[name] = value
		}
		if frame["id"] == "" {
			t.Fatalf("no event came, but %v (%v)", frame, lines.Err())
		}
		return frame
	}
}

func TestEvents(t *testing.T) {
	s := start(t, "")
	next := s.listen(t, "")
	opening := next()
	s.Fit(t, "a", streamtest.Spec(), streamtest.Rows(200, 1))
	updated := next()
	s.create(t, "b")
	want(t, 200, s.open(t, "POST /v1/models/b/observe", strings.NewReader(`{"y":"tall"}`)))
	rejected := next()
	for kind, frame := range map[string]map[string]string{"updated": updated, "rejected": rejected} {
		if frame["event"] != kind {
			t.Errorf("got %v, want an event named %s", frame, kind)
		}
		contracttest.Check(t, "event.json", []byte(frame["data"]))
	}

	for _, c := range []struct {
		query, lastID string
		first         map[string]string
	}{
		{"", opening["id"], updated},
		{"?last=9", updated["id"], rejected},
		{"?last=1", "", rejected},
		{"?last=1&model=a", "", updated},
	} {
		next := s.listen(t, c.query, "Last-Event-ID: "+c.lastID)
		if _, got := next(), next(); got["id"] != c.first["id"] || got["data"] != c.first["data"] {
			t.Errorf("%q after %q begins with %v, want %v", c.query, c.lastID, got, c.first)
		}
	}
}

func TestStopEndsEventStreamsAndLogsNothing(t *testing.T) {
	server, err := web.Listen(web.Config{Address: "127.0.0.1:0", Token: "s3cret"})
	if err != nil {
		t.Fatal(err)
	}
	s, log := site{streamtest.Start(t), server.URL()}, new(bytes.Buffer)
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() {
		stopped <- server.Serve(ctx, s.Service, slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug})))
	}()
	want(t, 401, s.open(t, "GET /v1/models", nil, "Authorization: s3cret"))
	stream := s.open(t, "GET /v1/events", nil, "Authorization: Bearer s3cret")
	stop()
	if _, err := io.Copy(io.Discard, stream.Body); err != nil {
		t.Errorf("the stream was cut, not ended: %v", err)
	}
	if err := <-stopped; err != nil || log.Len() > 0 {
		t.Errorf("Serve gave %v, and logged %q", err, log)
	}
}
