package stream_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream"
	"github.com/ogive-project/ogive/stream/internal/store"
	"github.com/ogive-project/ogive/stream/streamtest"
)

// bulky is one row in 100 kB, which fills a stream at little cost.
var bulky = []byte(`{"x":0.5,"y":5}` + strings.Repeat(" ", 100_000))

func TestAFullStreamRefusesAndIsThenTrimmed(t *testing.T) {
	r := newRig(t)
	config := stream.Config{MaxBacklog: 1 << 20, Roles: []string{schemas.RoleQuery}}.Hurried(100*time.Millisecond, 0)
	r.serveWith(config)
	must(r.Create(r.ctx, "m", streamtest.Spec()))
	for range 10 {
		must(r.Publish(r.ctx, "m", schemas.JSON, bulky, ""))
	}
	_, err := r.Publish(r.ctx, "m", schemas.JSON, bulky, "")
	r.refused(err, schemas.ErrOverloaded, "full")

	config.Roles = nil
	r.serveWith(config)
	for range 10 {
		r.eventually("there is room", func() bool {
			_, err := r.Publish(r.ctx, "m", schemas.JSON, bulky, "")
			return !errors.Is(err, schemas.ErrOverloaded)
		})
	}
	r.send("m", 2000) // the client waits by itself
	r.counts("m", 2020, 0)
	if state := r.rowStream("m").CachedInfo().State; state.Bytes > 1<<20 || state.FirstSeq == 1 {
		t.Errorf("the stream is %+v", state)
	}
}

func TestAStreamGrowsAndKeepsItsYoungMessages(t *testing.T) {
	r := newRig(t)
	r.serveWith(stream.Config{MaxBacklog: 1 << 20, Roles: []string{schemas.RoleQuery}})
	must(r.Create(r.ctx, "m", streamtest.Spec()))
	r.serve()
	for i := range 30 {
		r.eventually("the message is taken", func() bool {
			_, err := r.Publish(r.ctx, "m", schemas.JSON, bulky, fmt.Sprint(i))
			return err == nil
		})
		if i%10 == 9 { // these make checkpoints, behind which older messages would go
			r.send("m", 200)
			must(r.RefitAndWait(r.ctx, "m", nil))
		}
	}
	r.restartServer(func() {}) // the ids are now those of the messages that were kept
	if ack := must(r.Publish(r.ctx, "m", schemas.JSON, bulky, "0")); !ack.Duplicate {
		t.Error("the first message was stored again")
	}
}

func TestAStaleMeasurementNeverResizesAStream(t *testing.T) {
	r := newRig(t)
	r.serve(schemas.RoleQuery)
	epoch := must(r.Create(r.ctx, "m", streamtest.Spec())).Epoch
	rows := must(store.Open(r.ctx, r.reader, "test", 0)).Rows("m", epoch)
	empty := must(rows.Usage(r.ctx))
	grow := store.Bounds{Most: stream.DefaultMaxBacklog, Incoming: empty.Capacity}
	must(rows.Fit(r.ctx, empty, grow))
	for _, bounds := range []store.Bounds{grow, {Resting: 50_000}} {
		_, err := rows.Fit(r.ctx, empty, bounds)
		r.refused(err, store.ErrFenced, "")
	}
}

func TestAStreamNeverShrinksToNearWhatItHolds(t *testing.T) {
	r := newRig(t)
	r.serveWith(stream.Config{MaxBacklog: 1 << 20, Roles: []string{schemas.RoleQuery}})
	epoch := must(r.Create(r.ctx, "m", streamtest.Spec())).Epoch
	rows := must(store.Open(r.ctx, r.reader, "test", 0)).Rows("m", epoch)
	empty := must(rows.Usage(r.ctx))
	for range 2 {
		must(r.Publish(r.ctx, "m", schemas.JSON, bulky, ""))
	}
	_, err := rows.Fit(r.ctx, empty, store.Bounds{Resting: 50_000})
	r.refused(err, store.ErrFenced, "")
}

func TestOldAndOrphanedObjectsGo(t *testing.T) {
	r := newRig(t)
	r.serveWith(stream.Config{}.Hurried(0, 200*time.Millisecond))
	r.fitted("deleted", streamtest.Spec(), 200)
	check(r.Delete(r.ctx, "deleted"))
	must(r.Create(r.ctx, "m", streamtest.Spec()))
	// What processes leave when they die: an object, part of one, and a stream.
	must(r.shelf("snapshots").PutString(r.ctx, "m/epoch/orphan", "never committed"))
	must(r.js.Publish(r.ctx, "$O.ogive_checkpoints.C.unfinished", []byte("chunk")))
	must(r.js.CreateStream(r.ctx, jetstream.StreamConfig{Name: "ogive_rows_gone_" + store.NewID(), Subjects: []string{"ogive.observe.gone"}}))
	r.send("m", 200)
	for range store.KeptVersions + 2 {
		must(r.RefitAndWait(r.ctx, "m", nil))
	}

	// A small object is two messages. There are six streams besides the model's.
	r.eventually("only what the head names is left", func() bool {
		return r.stored("OBJ_ogive_snapshots") == 2*store.KeptVersions && r.stored("OBJ_ogive_checkpoints") == 2*2 &&
			r.stored("KV_ogive_heads") == 1 && r.stored("KV_ogive_status") == 1 && must(r.js.AccountInfo(r.ctx)).Streams == 7
	})
	for object, shelf := range r.head("m").Objects() {
		must(r.reader.Get(r.ctx, shelf, object))
	}
}

func TestALargeHeapGetsLessHeadroom(t *testing.T) {
	for live, want := range map[uint64]int{0: 200, 10 << 20: 200, 64 << 20: 100, 100 << 20: 50, 2 << 30: 25} {
		if got := stream.GrowthPercent(live, 0); got != want {
			t.Errorf("a heap of %d bytes may grow by %d%%, want %d%%", live, got, want)
		}
	}
}

func TestABusyCollectorGetsMoreHeadroom(t *testing.T) {
	for cores, want := range map[float64]int{0.1: 25, 0.25: 50, 2: 75} {
		if got := stream.GrowthPercent(2<<30, cores); got != want {
			t.Errorf("with the collector on %v cores, a large heap may grow by %d%%, want %d%%", cores, got, want)
		}
	}
}

// On this server a message has at most 8 kB, and the streams 7 MiB, of which the
// events, the scores and a model each settle for 2.
func TestASmallServerIsUsedWithinItsLimits(t *testing.T) {
	r := newRig(t)
	small := must(server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true,
		MaxPayload: 8000, JetStream: true, StoreDir: t.TempDir(), JetStreamMaxStore: 7 << 20,
	}))
	small.Start()
	t.Cleanup(func() {
		small.Shutdown()
		small.WaitForShutdown()
	})
	r.eventually("the server is ready", func() bool { return small.ReadyForConnections(time.Second) })
	c := r.serveWith(stream.Config{Conn: r.dial(small.ClientURL())}).Client()

	spec := streamtest.Spec()
	spec.Learner = "forest"
	must(c.Create(r.ctx, "m", spec))
	check(c.Import(r.ctx, "m", "rows", 0, streamtest.Rows(4000, 1)))
	info := must(c.RefitAndWait(r.ctx, "m", nil))
	if size := len(must(c.Export(r.ctx, "m", 0)).Data); size != info.Versions[0].Bytes || size < 8000 {
		t.Errorf("the export has %d bytes, of %d", size, info.Versions[0].Bytes)
	}
	q := at(0.5)
	q.Samples = 10_000
	_, err := c.Query(r.ctx, "m", q)
	r.refused(err, schemas.ErrTooLarge, "max_payload")

	_, err = c.Create(r.ctx, "second", spec)
	r.refused(err, schemas.ErrTooLarge, "no room")
	if models := must(c.List(r.ctx)); len(models) != 1 {
		t.Errorf("the models are %+v", models)
	}
}
