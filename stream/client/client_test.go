package client_test

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nats.go/micro"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/client"
	"github.com/ogive-project/ogive/stream/streamtest"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

// counting starts a service with a model that counts rows and is never fitted.
func counting(t *testing.T) *streamtest.Env {
	t.Parallel()
	env := streamtest.Start(t)
	must(env.Client.Create(t.Context(), "m", schemas.Spec{Target: schemas.Names{"y"}, MinRows: 1_000_000}))
	return env
}

// scripted returns a client whose requests get the replies in turn, and the
// requests that it sends.
func scripted(t *testing.T, subject string, replies ...*nats.Msg) (*client.Client, <-chan *nats.Msg) {
	t.Parallel()
	nc, requests := streamtest.Start(t).Conn, make(chan *nats.Msg, len(replies))
	must(nc.Subscribe("mock."+subject, func(request *nats.Msg) {
		reply := replies[0]
		replies = replies[1:]
		if requests <- request; reply != nil {
			check(request.RespondMsg(reply))
		}
	}))
	return must(client.New(nc, client.Options{Prefix: "mock"})), requests
}

func TestThePackageBringsNoServerAndNoPrometheus(t *testing.T) {
	packages := string(must(exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()))
	if !strings.Contains(packages, "nats.go") || strings.Contains(packages, "nats-server") || strings.Contains(packages, "prometheus") {
		t.Errorf("the client depends on\n%s", packages)
	}
}

func TestAMessageIsSentAgainUnderOneID(t *testing.T) {
	c, sent := scripted(t, "observe.m",
		nil, // the acknowledgement is lost
		&nats.Msg{Data: []byte(`{"error":{"code":503,"err_code":10077,"description":"maximum bytes exceeded"}}`)},
		&nats.Msg{Data: []byte(`{"stream":"s","seq":1}`)})
	check(c.ObserveTable(t.Context(), "m", streamtest.Rows(3, 1)))
	first := (<-sent).Header.Get(jetstream.MsgIDHeader)
	for range 2 {
		if id := (<-sent).Header.Get(jetstream.MsgIDHeader); id != first || id == "" {
			t.Errorf("the id %q was followed by %q", first, id)
		}
	}
}

func TestAMessageThatWasSurelyRefusedGetsANewID(t *testing.T) {
	c, sent := scripted(t, "observe.m",
		&nats.Msg{Data: []byte(`{"error":{"code":503,"err_code":10077,"description":"maximum bytes exceeded"}}`)},
		&nats.Msg{Data: []byte(`{"stream":"s","seq":1}`)})
	check(c.ObserveTable(t.Context(), "m", streamtest.Rows(3, 1)))
	if first, second := (<-sent).Header.Get(jetstream.MsgIDHeader), (<-sent).Header.Get(jetstream.MsgIDHeader); first == second {
		t.Errorf("both tries had the id %q", first)
	}
}

func TestAQueryIsRetriedAndItsVersionNeverGoesBack(t *testing.T) {
	version := func(epoch string, number uint64) *nats.Msg {
		return &nats.Msg{Data: must(schemas.MessagePack.Marshal(schemas.Reply{Epoch: epoch, Version: number}))}
	}
	overloaded := &nats.Msg{Header: nats.Header{micro.ErrorCodeHeader: {"429"}}, Data: must(schemas.MessagePack.Marshal(schemas.ErrorReply{Error: schemas.ErrOverloaded}))}
	c, sent := scripted(t, "query.m", nil, overloaded, version("a", 8), version("a", 7), version("a", 8), version("b", 1))
	for _, want := range []uint64{8, 8, 1} {
		if reply := must(c.Query(t.Context(), "m", &schemas.Query{Row: schemas.Row{}})); reply.Version != want {
			t.Errorf("version %d answered, want %d", reply.Version, want)
		}
	}
	for i, want := range []uint64{0, 0, 0, 0, 8, 0} {
		if q := must(schemas.MessagePack.DecodeQuery((<-sent).Data)); q.MinVersion != want {
			t.Errorf("request %d has min_version %d, want %d", i, q.MinVersion, want)
		}
	}
}

func TestWideRowsAreSplitAndAnImportCountsOnce(t *testing.T) {
	env, ctx := counting(t), t.Context()
	rows := new(schemas.Table)
	for i := range 2500 {
		rows.Append(schemas.Row{schemas.NumberField("y", 1), schemas.TextField("note", fmt.Sprintf("%01000x!", i))})
	}
	check(env.Client.Import(ctx, "m", "file", 0, rows.Slice(0, 2100)))
	check(env.Client.Import(ctx, "m", "file", 2000, rows.Slice(2000, 2500)))
	if sources := must(env.Client.Sources(ctx, "m")); sources["file"] != 2500 {
		t.Errorf("the sources are %v", sources)
	}
	if info := must(env.Client.Info(ctx, "m")); info.Rows.Accepted != 2500 || info.Cursor != 4 {
		t.Errorf("%d rows came in %d messages", info.Rows.Accepted, info.Cursor)
	}
}

func TestWhatCannotBeStoredIsRefusedBeforeItIsSent(t *testing.T) {
	env, ctx := counting(t), t.Context()
	row := schemas.Row{schemas.NumberField("y", 1)}
	_, tooLong := env.Client.Publish(ctx, "m", schemas.JSON, make([]byte, schemas.MaxMessageBytes), "")
	for i, c := range []struct{ got, want error }{
		{env.Client.Observe(ctx, "m.*", row), schemas.ErrBadRequest},
		{env.Client.Observe(ctx, "m", row, schemas.Row{schemas.NumberField(strings.Repeat("x", 300), 1)}), schemas.ErrTooLarge},
		{env.Client.Import(ctx, "m", "two\nlines", 0, schemas.TableOf(row)), schemas.ErrBadRequest},
		{env.Client.Import(ctx, "m", "", 0, schemas.TableOf(row)), schemas.ErrBadRequest},
		{tooLong, schemas.ErrTooLarge},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("case %d gives %v, want %v", i, c.got, c.want)
		}
	}
	if info := must(env.Client.AwaitRows(ctx, "m", nil)); info.Cursor != 0 {
		t.Errorf("%d messages were stored", info.Cursor)
	}
}

func TestABatcherStoresEveryRowOrSaysWhyNot(t *testing.T) {
	env, ctx := counting(t), t.Context()
	row, batcher := schemas.Row{schemas.NumberField("y", 1)}, env.Client.Batcher("m")
	var producers sync.WaitGroup
	for range 4 {
		producers.Go(func() {
			for range 5000 {
				check(batcher.Add(ctx, row))
			}
		})
	}
	producers.Wait()
	check(batcher.Close(ctx))
	if info := must(env.Client.AwaitRows(ctx, "m", nil)); info.Rows.Accepted != 20_000 {
		t.Errorf("%d rows were accepted", info.Rows.Accepted)
	}
	if batcher.Add(ctx, row) == nil {
		t.Error("a closed batcher took a row")
	}

	batcher = env.Client.Batcher("nobody")
	check(batcher.Add(ctx, row))
	if err := batcher.Close(ctx); !errors.Is(err, schemas.ErrUnknownModel) {
		t.Errorf("closing gives %v", err)
	}
}

func TestAWatchReplaysAndResumes(t *testing.T) {
	env, ctx := counting(t), t.Context()
	js := must(jetstream.New(env.Conn))
	for number := range 30 {
		model := []string{"m", "other", "other"}[number%3]
		must(js.Publish(ctx, "ogive.event."+model+".drift", fmt.Appendf(nil, `{"kind":"drift","number":%d}`, number)))
	}
	next := func(model string, options client.WatchOptions) (number uint64, cursor string) {
		watcher := must(env.Client.Watch(ctx, model, options))
		defer watcher.Close()
		return must(watcher.Next(ctx)).Number, watcher.Cursor()
	}
	third, cursor := next("m", client.WatchOptions{Last: 3})
	resumed, _ := next("m", client.WatchOptions{After: cursor})
	ofAll, _ := next("", client.WatchOptions{Last: 2})
	oldest, _ := next("other", client.WatchOptions{Last: 1000})
	if got := fmt.Sprint(third, resumed, ofAll, oldest); got != "21 24 28 1" {
		t.Errorf("the watches start at %s", got)
	}

	_, err := must(client.New(env.Conn, client.Options{Prefix: "nobody"})).Watch(ctx, "", client.WatchOptions{})
	if !errors.Is(err, client.ErrNoService) {
		t.Errorf("watching a prefix that was never served gives %v", err)
	}
	if _, err := env.Client.Watch(ctx, "", client.WatchOptions{After: "7"}); !errors.Is(err, schemas.ErrBadRequest) {
		t.Errorf("resuming after a made-up cursor gives %v", err)
	}
}

func TestAWatchMissesNothingAfterTheEventsAreLost(t *testing.T) {
	env := counting(t)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	js := must(jetstream.New(env.Conn))
	publish := func(from, to int) {
		for number := from; number <= to; number++ {
			must(js.Publish(ctx, "ogive.event.m.drift", fmt.Appendf(nil, `{"kind":"drift","number":%d}`, number)))
		}
	}
	watch := func(after string) *client.Watcher {
		watcher := must(env.Client.Watch(ctx, "m", client.WatchOptions{After: after}))
		t.Cleanup(watcher.Close)
		return watcher
	}
	publish(1, 3)
	open := watch("")
	cursor := open.Cursor()

	config := must(js.Stream(ctx, "ogive_events")).CachedInfo().Config
	check(js.DeleteStream(ctx, config.Name))
	must(js.CreateStream(ctx, config))
	empty := watch(cursor)
	publish(11, 12)
	short := watch(cursor)
	if number := must(open.Next(ctx)).Number; number != 11 {
		t.Errorf("the watch that stayed open goes on at %d", number)
	}
	publish(13, 15)
	for name, watcher := range map[string]*client.Watcher{"empty": empty, "shorter": short, "longer": watch(cursor)} {
		if number := must(watcher.Next(ctx)).Number; number != 11 {
			t.Errorf("resumed on a stream that is %s, the watch goes on at %d", name, number)
		}
	}
}

func TestAFollowerAnswersWithoutNATS(t *testing.T) {
	env, ctx := counting(t), t.Context()
	if _, err := env.Client.Follow(ctx, "nobody"); !errors.Is(err, schemas.ErrUnknownModel) {
		t.Errorf("following no model gives %v", err)
	}
	env.Fit(t, "line", streamtest.Spec(), streamtest.Rows(200, 1))
	follower := must(env.Client.Follow(ctx, "line"))
	defer follower.Close()
	q := &schemas.Query{Row: schemas.Row{schemas.NumberField("x", 0.5)}}
	want := must(env.Client.Query(ctx, "line", q)).Answer.Quantiles
	env.Conn.Close()
	if got := must(follower.Query(ctx, q)).Answer.Quantiles; fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("the follower gives %v, and the service %v", got, want)
	}
}
