package stream_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream"
	"github.com/ogive-project/ogive/stream/client"
	"github.com/ogive-project/ogive/stream/connect"
	"github.com/ogive-project/ogive/stream/embedded"
	"github.com/ogive-project/ogive/stream/internal/store"
	"github.com/ogive-project/ogive/stream/streamtest"
)

// patience bounds every wait. It is long, for machines whose cores are busy.
const patience = time.Minute

// rig is a NATS server, on which a test starts, breaks and stops processes.
type rig struct {
	*testing.T
	*client.Client
	ctx    context.Context
	dir    string
	server *embedded.Server
	nc     *nats.Conn
	js     jetstream.JetStream
	reader *store.Reader
	seeds  uint64
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	ctx, cancel := context.WithTimeout(context.Background(), 2*patience)
	t.Cleanup(cancel)
	r := &rig{T: t, ctx: ctx, dir: t.TempDir()}
	r.server = must(embedded.Start(embedded.Config{Dir: r.dir, Listen: "127.0.0.1:0"}))
	t.Cleanup(func() { r.server.Close() })
	r.nc = r.dial(r.server.URL())
	r.js, r.reader = must(jetstream.New(r.nc)), store.NewReader(r.nc, schemas.DefaultPrefix)
	r.Client = must(client.New(r.nc, client.Options{}))
	return r
}

// must panics, which fails the test with the place of the call.
func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func (r *rig) dial(url string) *nats.Conn {
	nc := must(connect.Options{Server: url}.Dial())
	r.Cleanup(nc.Close)
	return nc
}

// restartServer stops NATS, calls between, and starts it again at the same address.
func (r *rig) restartServer(between func()) {
	address := strings.TrimPrefix(r.server.URL(), "nats://")
	r.server.Close()
	between()
	r.server = must(embedded.Start(embedded.Config{Dir: r.dir, Listen: address}))
	r.eventually("the test's connection is back", func() bool { return r.nc.FlushTimeout(time.Second) == nil })
}

type process struct {
	*stream.Service
	nc       *nats.Conn
	registry *prometheus.Registry
}

// serve starts a process with the given roles, or with all.
func (r *rig) serve(roles ...string) *process { return r.serveWith(stream.Config{Roles: roles}) }

func (r *rig) serveWith(config stream.Config) *process {
	p := &process{nc: config.Conn, registry: prometheus.NewRegistry()}
	if p.nc == nil {
		p.nc = r.dial(r.server.URL())
	}
	config.Conn, config.Registry = p.nc, p.registry
	p.Service = must(stream.Start(r.ctx, config))
	r.Cleanup(p.Close)
	return p
}

// kill stops a process with no chance to say or store anything.
func (p *process) kill() {
	p.nc.Close()
	p.Close()
}

// metric sums the series of a name that have all the given label values.
func (p *process) metric(name string, labels ...string) (sum float64) {
	for _, family := range must(p.registry.Gather()) {
		for _, m := range family.Metric {
			matches := 0
			for _, label := range m.Label {
				if slices.Contains(labels, label.GetValue()) {
					matches++
				}
			}
			if family.GetName() == name && matches == len(labels) {
				sum += m.GetGauge().GetValue() + m.GetCounter().GetValue()
			}
		}
	}
	return sum
}

func (r *rig) eventually(what string, holds func() bool) {
	r.Helper()
	for start := time.Now(); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > patience {
			r.Fatalf("timed out waiting until %s", what)
		}
	}
}

// send stores n new rows in one message.
func (r *rig) send(model string, n int) { r.sendShifted(model, n, 0) }

func (r *rig) sendShifted(model string, n int, shift float64) {
	r.seeds++
	rows := streamtest.Rows(n, r.seeds)
	for i := range n {
		rows.Find("y").Numbers[i] += shift
	}
	check(r.ObserveTable(r.ctx, model, rows))
}

// fitted declares a model, and returns once version 1 has learned n rows and is announced.
func (r *rig) fitted(model string, spec schemas.Spec, n int) {
	must(r.Create(r.ctx, model, spec))
	r.send(model, n)
	r.version(model, 1)
}

func (r *rig) head(model string) *store.Head { return must(r.reader.Head(r.ctx, model)) }

// version waits until a version is served and announced.
func (r *rig) version(model string, number uint64) {
	r.Helper()
	r.eventually("the version is served", func() bool {
		h := r.head(model)
		return h.Version >= number && len(h.Outbox) == 0
	})
}

// counts checks the lifetime counts once every stored row is read.
func (r *rig) counts(model string, accepted, rejected int64) *schemas.Info {
	r.Helper()
	info := must(r.AwaitRows(r.ctx, model, nil))
	if info.Rows.Accepted != accepted || info.Rows.Rejected != rejected || info.Pending != 0 {
		r.Fatalf("%s has the counts %+v and %d messages pending, want %d accepted and %d rejected", model, info.Rows, info.Pending, accepted, rejected)
	}
	return info
}

// eventsUntil replays a model's events up to the first that is wanted.
func (r *rig) eventsUntil(model string, wanted func(schemas.Event) bool) (events []schemas.Event) {
	r.Helper()
	w := must(r.Watch(r.ctx, model, client.WatchOptions{Last: 10_000}))
	defer w.Close()
	for {
		event, err := w.Next(r.ctx)
		if err != nil {
			r.Fatalf("the wanted event did not come after %d others, the last of them %s", len(events), asJSON(events[max(len(events)-5, 0):]))
		}
		if events = append(events, event); event.Number != uint64(len(events)) {
			r.Fatalf("event %d has the number %d", len(events), event.Number)
		}
		if wanted(event) {
			return events
		}
	}
}

// event waits for a model's first event of a kind, with a reason unless that is empty.
func (r *rig) event(model, kind, reason string) schemas.Event {
	r.Helper()
	events := r.eventsUntil(model, func(e schemas.Event) bool { return e.Kind == kind && (reason == "" || e.Reason == reason) })
	return events[len(events)-1]
}

func (r *rig) refused(err, code error, words string) {
	r.Helper()
	if !errors.Is(err, code) || !strings.Contains(err.Error(), words) {
		r.Errorf("got the error %v, want %q with %q", err, code, words)
	}
}

func at(x float64) *schemas.Query {
	return &schemas.Query{Row: schemas.Row{schemas.NumberField("x", x), schemas.TextField("kind", "a")}}
}

func asJSON(v any) string { return string(must(json.Marshal(v))) }

// freezer relays connections to the server. While it is locked nothing passes
// and nothing is closed, which is how a stopped process looks from outside.
type freezer struct {
	sync.RWMutex
	url string
}

func (r *rig) newFreezer() *freezer {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	r.Cleanup(func() { listener.Close() })
	f, target := &freezer{url: "nats://" + listener.Addr().String()}, strings.TrimPrefix(r.server.URL(), "nats://")
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			if far, err := net.Dial("tcp", target); err == nil {
				go f.relay(near, far)
				go f.relay(far, near)
			}
		}
	}()
	return f
}

func (f *freezer) relay(to io.WriteCloser, from io.Reader) {
	defer to.Close()
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		f.RLock()
		_, writeErr := to.Write(buffer[:n])
		f.RUnlock()
		if err != nil || writeErr != nil {
			return
		}
	}
}
