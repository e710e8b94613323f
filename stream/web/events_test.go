package web_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/ogive-project/ogive/schemas"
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
		{"?last=1&kind=updated,alert", "", updated},
		{"?kind=rejected", opening["id"], rejected},
	} {
		next := s.listen(t, c.query, "Last-Event-ID: "+c.lastID)
		if _, got := next(), next(); got["id"] != c.first["id"] || got["data"] != c.first["data"] {
			t.Errorf("%q after %q begins with %v, want %v", c.query, c.lastID, got, c.first)
		}
	}
}

// announce stores made-up events with the numbers from..to. Each hundredth is an
// alert and each seventh a drift, and the others are rejections.
func (s site) announce(t *testing.T, model string, from, to uint64) {
	js, err := jetstream.New(s.Conn)
	if err != nil {
		t.Fatal(err)
	}
	for n := from; n <= to; n++ {
		event := schemas.Event{Model: model, Number: n, Kind: schemas.EventRejected}
		if n%100 == 0 {
			event.Kind = schemas.EventAlert
		} else if n%7 == 0 {
			event.Kind = schemas.EventDrift
		}
		body, _ := json.Marshal(event)
		if _, err := js.Publish(t.Context(), "ogive.event."+model+"."+event.Kind, body); err != nil {
			t.Fatal(err)
		}
	}
}

func TestEventsPageBackByKindAndPollForward(t *testing.T) {
	s := start(t, "")
	s.announce(t, "m", 1, 150)
	s.announce(t, "other", 100, 100)
	s.announce(t, "m", 151, 350)
	page := func(query string) (p schemas.EventPage, numbers []uint64) {
		p = decoded[schemas.EventPage](t, want(t, 200, s.open(t, "GET /v1/models/m/events?"+query, nil)))
		for _, event := range p.Events {
			numbers = append(numbers, event.Number)
		}
		return p, numbers
	}
	for kinds, total := range map[string]int{"": 350, "alert": 3, "drift,alert,drift": 53, "failed": 0} {
		var all []uint64
		for before, more := "", true; more; {
			p, numbers := page("limit=25&kind=" + kinds + "&before=" + before)
			all, before, more = append(numbers, all...), p.Before, p.Before != ""
		}
		if !slices.IsSorted(all) || len(all) != total || len(slices.Compact(all)) != total {
			t.Errorf("the pages of %q hold %v, want %d events", kinds, all, total)
		}
	}

	newest, _ := page("kind=alert")
	s.announce(t, "m", 399, 501)
	after := newest.After
	for _, wanted := range [][]uint64{{400}, {500}, nil} {
		p, numbers := page("kind=alert&limit=1&after=" + after)
		if after = p.After; !slices.Equal(numbers, wanted) {
			t.Errorf("a poll gave %v, want %v", numbers, wanted)
		}
	}
}

// Streams that open while events flow pass from the stored events to the shared
// reader's, and must neither miss nor repeat one.
func TestStreamsShareAReaderAndMissNothing(t *testing.T) {
	s := start(t, "")
	var streams []func() map[string]string
	var sending sync.WaitGroup
	for round := range uint64(10) {
		sending.Go(func() { s.announce(t, "m", 20*round+1, 20*round+20) })
		streams = append(streams, s.listen(t, "?model=m&last=1000"))
		sending.Wait()
		s.announce(t, "other", 1, 1)
	}
	for k, next := range streams {
		next()
		for n := uint64(1); n <= 200; n++ {
			if event := decoded[schemas.Event](t, []byte(next()["data"])); event.Number != n || event.Model != "m" {
				t.Fatalf("stream %d got %+v, want event %d", k, event, n)
			}
		}
	}
}

func TestAStreamIsCompressedForClientsThatTakeGzip(t *testing.T) {
	server, err := web.Listen(web.Config{Address: "127.0.0.1:0"})
	if err != nil {
		t.Fatal(err)
	}
	s := site{streamtest.Start(t), server.URL()}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	go server.Serve(ctx, s.Service, slog.New(slog.DiscardHandler))
	// Long and short events are stored before the streams open, and again afterwards.
	publish := func(lengths ...int) {
		for _, length := range lengths {
			if _, err := s.Conn.RequestWithContext(ctx, "ogive.event.m.alert", fmt.Appendf(nil, `{"kind":"alert","message":"%*d"}`, length, length)); err != nil {
				t.Fatal(err)
			}
		}
	}
	publish(70_000, 10)
	type stream struct {
		wire, text bytes.Buffer
		lines      *bufio.Scanner
	}
	compressed := map[string]bool{"identity": false, "br, gzip;q=0": false, "gzip": true, "deflate, GZIP ; q=0.5": true}
	streams := make(map[string]*stream)
	for accepted, want := range compressed {
		c, response := new(stream), s.open(t, "GET /v1/events?last=2", nil, "Accept-Encoding: "+accepted)
		if got := response.Header.Get("Content-Encoding"); (got == "gzip") != want {
			t.Fatalf("a client that accepts %q got the encoding %q", accepted, got)
		}
		body := io.TeeReader(response.Body, &c.wire)
		if want {
			if body, err = gzip.NewReader(body); err != nil {
				t.Fatal(err)
			}
		}
		streams[accepted], c.lines = c, bufio.NewScanner(io.TeeReader(body, &c.text))
		c.lines.Buffer(nil, 1<<20)
	}
	for _, lengths := range [][]int{{300_000}, {20}, {5000, 30, 200_000, 40}} {
		publish(lengths...)
		for accepted, c := range streams { // no later event is needed to push these out
			for last := fmt.Sprintf(` %d"}`, lengths[len(lengths)-1]); !strings.HasSuffix(c.lines.Text(), last); {
				if !c.lines.Scan() {
					t.Fatalf("the stream for %q ended with %v", accepted, c.lines.Err())
				}
			}
		}
	}
	stop()
	events := make(map[string]bool)
	for accepted, c := range streams {
		for c.lines.Scan() {
		}
		text := strings.ReplaceAll(c.text.String(), "\n:\n", "") // heartbeats
		if events[text] = true; c.lines.Err() != nil || strings.Count(text, "event: alert") != 8 || (c.wire.Len() < len(text)/4) != compressed[accepted] {
			t.Errorf("%q: %d bytes held %d events in %d, and ended with %v", accepted, c.wire.Len(), strings.Count(text, "event: alert"), len(text), c.lines.Err())
		}
	}
	if len(events) != 1 {
		t.Error("the streams differ in their text")
	}
}

func TestAStreamPassesOnEventsWhateverTheirLayoutAndNothingElse(t *testing.T) {
	s := start(t, "")
	js, err := jetstream.New(s.Conn)
	if err != nil {
		t.Fatal(err)
	}
	live := s.listen(t, "")
	for _, body := range []string{
		`{"kind":"alert","number":1}`, `{"kind":"drift"}`, `{"kind":"alert"} {}`, `{"kind":"alert",}`, "{\"kind\":\"alert\",\"message\":\"\n\"}", `[]`,
		"{\r\n\"kind\": \"alert\",\n\n\"number\": 2}\n", `{"kind":"alert","number":3}`,
	} {
		if _, err := js.Publish(t.Context(), "ogive.event.m.alert", []byte(body)); err != nil {
			t.Fatal(err)
		}
	}
	for name, next := range map[string]func() map[string]string{"live": live, "stored": s.listen(t, "?last=100")} {
		next()
		for n := uint64(1); n <= 3; n++ {
			if event := decoded[schemas.Event](t, []byte(next()["data"])); event.Number != n {
				t.Errorf("the %s stream got %+v, want event %d", name, event, n)
			}
		}
	}
}

func TestAQuietStreamHasAHeartbeat(t *testing.T) {
	t.Parallel()
	lines := bufio.NewScanner(start(t, "").open(t, "GET /v1/events", nil).Body)
	for lines.Scan() && lines.Text() != ":" {
	}
	if lines.Text() != ":" {
		t.Errorf("the stream ended with %v", lines.Err())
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
