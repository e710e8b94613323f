package stream_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nats.go/micro"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/vmihailenco/msgpack/v5"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream"
	"github.com/ogive-project/ogive/stream/internal/contracttest"
	"github.com/ogive-project/ogive/stream/streamtest"
)

// These tests use the subjects as a client in another language would.

func (r *rig) request(subject, body string) *nats.Msg {
	return must(r.nc.RequestWithContext(r.ctx, subject, []byte(body)))
}

func packed(subject string, body any) *nats.Msg {
	return &nats.Msg{Subject: subject, Data: must(msgpack.Marshal(body)), Header: nats.Header{"content-type": {"application/msgpack"}}}
}

func TestRowsInAnswersAndEventsOut(t *testing.T) {
	r := newRig(t)
	r.serve()
	updates := must(r.nc.SubscribeSync("ogive.event.delay.updated"))
	created := r.request("ogive.admin.create", `{"model":"delay","spec":{"target":"y","ignore":"y2","learner":"lasso","start":"location-scale","folds":2}}`)
	contracttest.Check(t, "info.json", created.Data)

	must(r.js.Publish(r.ctx, "ogive.observe.delay", []byte(`{"x":0.1,"y":1.2}`)))
	must(r.js.PublishMsg(r.ctx, packed("ogive.observe.delay", []map[string]any{{"x": 0.5, "y": 5}, {"x": float32(0.25), "y": uint8(3)}})))
	for range 2 {
		must(r.js.Publish(r.ctx, "ogive.observe.delay", schemas.JSON.AppendRows(nil, streamtest.Rows(300, 1)), jetstream.WithMsgID("once")))
	}
	update := must(updates.NextMsgWithContext(r.ctx))
	contracttest.Check(t, "event.json", update.Data)
	r.counts("delay", 303, 0)

	// The stream of observations exists, and must not be what answers.
	reply := r.request("ogive.query.delay", `{"row":{"x":0.3,"y":3,"dsitance":1},"quantiles":[0.5],"min_version":1}`)
	contracttest.Check(t, "reply.json", reply.Data)
	var got schemas.Reply
	check(json.Unmarshal(reply.Data, &got))
	if got.Model != "delay" || got.Version != 1 || math.Abs(got.Answer.Quantiles[0]-3) > 0.5 || got.Answer.CDF == nil || fmt.Sprint(got.Ignored) != "[dsitance]" {
		t.Errorf("the reply is %s", reply.Data)
	}

	reply = must(r.nc.RequestMsgWithContext(r.ctx, packed("ogive.query.delay", map[string]any{"row": map[string]any{"x": 0.3}, "quantiles": []float64{0.5}})))
	var other struct {
		Answer struct {
			Quantiles []float64 `msgpack:"quantiles"`
		} `msgpack:"answer"`
	}
	check(msgpack.Unmarshal(reply.Data, &other))
	if reply.Header.Get("Content-Type") != "application/msgpack" || other.Answer.Quantiles[0] != got.Answer.Quantiles[0] {
		t.Errorf("in MessagePack the reply is %v %+v", reply.Header, other)
	}

	for verb, contract := range map[string]string{
		"info": "info.json", "list": "listing.json", "describe": "description.json", "history": "history.json",
		"sources": "sources.json", "export": "snapshot_part.json",
	} {
		contracttest.Check(t, contract, r.request("ogive.admin."+verb, `{"model":"delay"}`).Data)
	}
}

func TestRefusalsHaveCodesAndTheServiceGoesOn(t *testing.T) {
	r := newRig(t)
	r.serve()
	r.fitted("m", streamtest.Spec(), 200)
	must(r.Create(r.ctx, "young", streamtest.Spec()))
	r.send("young", 50)
	r.counts("young", 50, 0)

	for _, c := range []struct{ subject, body, code, words string }{
		{"query.nobody", `{"row":{}}`, "unknown_model", "ogive create"},
		{"query.Not*AName", `{"row":{}}`, "unknown_model", "Not*AName"},
		{"query.young", `{"row":{}}`, "not_ready", "150 more rows"},
		{"query.young", `{}`, "bad_request", `"row"`},
		{"query.m", ``, "bad_request", "empty"},
		{"query.m", `{"row":{"x":"far"}}`, "bad_request", "far"},
		{"query.m", `{"row":{},"quantiles":[1.5]}`, "bad_request", "1.5"},
		{"query.m", `{"row":{},"grid":10001}`, "too_large", "grid"},
		{"query.m", `{"row":{},"samples":2000000000}`, "too_large", "samples"},
		{"query.m", `{"rows":[` + strings.Repeat(`{},`, schemas.MaxQueryRows) + `{}]}`, "too_large", "limit"},
		{"query.m", `{"row":{"x":` + strings.Repeat(`[`, 1<<20) + `}}`, "too_large", "limit"},
		{"admin.drop", `{}`, "bad_request", "delete"},
		{"admin.info", `{"model":"a.b"}`, "bad_request", "a-z"},
		{"admin.info", `{"model":"nobody"}`, "unknown_model", "nobody"},
		{"admin.create", `{"model":"n"}`, "bad_request", "spec"},
		{"admin.create", `{"model":"n","spec":{"target":"y","windw":5}}`, "bad_request", "windw"},
		{"admin.create", `{"model":"n","spec":{"target":"y","window":5000001}}`, "too_large", "window"},
		{"admin.create", `{"model":"n","spec":{"target":"` + strings.Repeat("y", 1<<20) + `"}}`, "too_large", "limit"},
		{"admin.export", `{"model":"young"}`, "not_ready", "150 more rows"},
		{"admin.export", `{"model":"m","offset":-1}`, "bad_request", "offset"},
		{"admin.rollback", `{"model":"m"}`, "bad_request", "no model older"},
		{"admin.rollback", `{"model":"m","version":9}`, "bad_request", "version 9"},
	} {
		reply := r.request("ogive."+c.subject, c.body)
		contracttest.Check(t, "error.json", reply.Data)
		var body schemas.ErrorReply
		check(json.Unmarshal(reply.Data, &body))
		if reply.Header.Get(micro.ErrorCodeHeader) != fmt.Sprint(schemas.Code(c.code).Status()) || reply.Header.Get(micro.ErrorHeader) == "" ||
			string(body.Error.Code) != c.code || !strings.Contains(body.Error.Message, c.words) {
			t.Errorf("%s %.60s: got %v %s, want %s with %q", c.subject, c.body, reply.Header, reply.Data, c.code, c.words)
		}
	}
	must(r.Query(r.ctx, "m", at(0.5)))
}

func TestPublishingBeforeCreateStoresNothing(t *testing.T) {
	r := newRig(t)
	r.serve()
	if _, err := r.js.Publish(r.ctx, "ogive.observe.m", []byte(`{"y":1}`), jetstream.WithRetryAttempts(0)); !errors.Is(err, jetstream.ErrNoStreamResponse) {
		t.Errorf("an acknowledged publish gives %v", err)
	}
	r.refused(r.ObserveTable(r.ctx, "m", streamtest.Rows(1, 1)), schemas.ErrUnknownModel, "ogive create")
	must(r.Create(r.ctx, "m", streamtest.Spec()))
	r.counts("m", 0, 0)
}

func TestBadRowsAreCountedAndSummedUp(t *testing.T) {
	r := newRig(t)
	r.serve()
	r.fitted("m", streamtest.Spec(), 200)
	publish := func(body string, header nats.Header) {
		must(r.js.PublishMsg(r.ctx, &nats.Msg{Subject: "ogive.observe.m", Data: []byte(body), Header: header}))
	}
	publish(`[{"x":0.1,"y":1},{"x":0.2,"y":"late"},{"x":"far","y":2}]`, nil)
	first := r.event("m", schemas.EventRejected, "")
	causes := first.Rejected.Causes
	if first.Rejected.Rows != 1 || first.Rejected.Values != 1 || len(causes) != 2 || causes[0].Field != "y" || causes[0].Row != 1 ||
		!strings.Contains(causes[0].Cause, "late") || causes[1].Field != "x" || !causes[1].Kept {
		t.Errorf("the event is %s", asJSON(first))
	}

	publish(`{"x":`, nil)
	publish(``, nil)
	publish("\xdd\xff\xff\xff\xff", nats.Header{"Content-Type": {"application/msgpack"}}) // declares four billion rows
	publish(`{"x":1,"y":1}`, nats.Header{schemas.HeaderSource: {"file"}, schemas.HeaderOffset: {"-3"}})
	publish(`{"x":1,"y":1}`, nats.Header{"Nats-Sequence": {"1"}, "Nats-Time-Stamp": {"never"}}) // as a relay might copy them
	r.counts("m", 203, 5)
	var rows int64
	var last time.Time
	r.eventsUntil("m", func(e schemas.Event) bool {
		if e.Kind == schemas.EventRejected {
			if e.Time.Sub(last) < time.Second {
				t.Errorf("rejected events came %v apart", e.Time.Sub(last))
			}
			rows, last = rows+e.Rejected.Rows, e.Time
		}
		return rows == 5
	})
}

func TestTheServiceProtocolShowsEndpointsAndStatistics(t *testing.T) {
	r := newRig(t)
	p := r.serveWith(stream.Config{Version: "v1.2.3"})
	r.fitted("m", streamtest.Spec(), 200)
	r.request("ogive.query.m", `{"row":{}}`)
	r.request("ogive.query.m", `{"row":{"x":"a secret"}}`)

	var ping micro.Ping
	check(json.Unmarshal(r.request("$SRV.PING", "").Data, &ping))
	if ping.Name != "ogive" || ping.ID != p.ID() || ping.Version != "1.2.3" {
		t.Errorf("the ping is %+v", ping)
	}
	var info micro.Info
	check(json.Unmarshal(r.request("$SRV.INFO.ogive", "").Data, &info))
	if e := info.Endpoints[0]; e.Subject != "ogive.query.*" || e.QueueGroup != "q" {
		t.Errorf("the endpoints are %+v", info.Endpoints)
	}
	var stats micro.Stats
	check(json.Unmarshal(r.request("$SRV.STATS.ogive."+p.ID(), "").Data, &stats))
	if e := stats.Endpoints[0]; e.NumRequests != 2 || e.NumErrors != 1 || e.LastError != "bad_request" || e.ProcessingTime <= 0 {
		t.Errorf("the statistics are %+v", e)
	}
}

func TestAReplySubjectCannotBorrowTheServicesRights(t *testing.T) {
	r := newRig(t)
	r.serve()
	must(r.Create(r.ctx, "m", streamtest.Spec()))
	for _, subject := range []string{"ogive.query.m", "ogive.admin.list", "$SRV.PING"} {
		check(r.nc.PublishRequest(subject, "ogive.observe.m", nil))
		check(r.nc.PublishRequest(subject, "$KV.ogive_heads.m", nil))
		r.request(subject, "")
	}
	r.send("m", 1)
	r.counts("m", 1, 0)
}

func TestDirectCallsAnswerAsTheSubjectsDo(t *testing.T) {
	r := newRig(t)
	front := r.serve(schemas.RoleIngest, schemas.RoleRefit)
	must(front.Admin(r.ctx, schemas.VerbCreate, schemas.JSON, []byte(`{"model":"m","spec":`+asJSON(streamtest.Spec())+`}`)))
	rows := schemas.MessagePack.AppendRows(nil, streamtest.Rows(200, 1))
	for _, again := range []bool{false, true} {
		if ack := must(front.Observe(r.ctx, "m", schemas.MessagePack, rows, "id")); ack != (schemas.Ack{Model: "m", Seq: 1, Duplicate: again}) {
			t.Errorf("the acknowledgement is %+v", ack)
		}
	}
	_, err := front.Observe(r.ctx, "m", schemas.JSON, rows, "")
	r.refused(err, schemas.ErrBadRequest, "JSON")
	_, err = front.Observe(r.ctx, "m", schemas.JSON, []byte(`{}`), "id\r\nNats-Rollup: all")
	r.refused(err, schemas.ErrBadRequest, "control character")
	_, err = front.Observe(r.ctx, "m", schemas.JSON, make([]byte, schemas.MaxMessageBytes+1), "")
	r.refused(err, schemas.ErrTooLarge, "limit")
	r.version("m", 1)

	const query = `{"row":{"x":0.5}}`
	_, err = front.Query(r.ctx, "m", schemas.JSON, []byte(query))
	r.refused(err, schemas.ErrNotReady, "query role")
	r.serve(schemas.RoleQuery)
	if direct, wire := must(front.Query(r.ctx, "m", schemas.JSON, []byte(query))), r.request("ogive.query.m", query); string(direct) != string(wire.Data) {
		t.Errorf("the direct call gives %s, and the subject %s", direct, wire.Data)
	}

	check(errors.Join(front.Ready(), front.Healthy()))
	if front.kill(); front.Ready() == nil || front.Healthy() == nil {
		t.Error("a process without a connection is ready or healthy")
	}
}

func TestMetricsFollowTheModel(t *testing.T) {
	r := newRig(t)
	p := r.serve()
	r.fitted("m", streamtest.Spec(), 300)
	r.send("m", 400)
	check(r.Observe(r.ctx, "m", schemas.Row{}))
	info := r.counts("m", 700, 1)
	must(r.Query(r.ctx, "m", at(0.5)))

	for _, c := range []struct {
		name   string
		labels []string
		want   float64
	}{
		{"ogive_rows_accepted_total", []string{"m"}, 700},
		{"ogive_rows_rejected_total", []string{"m"}, 1},
		{"ogive_unfitted_rows", []string{"m"}, 400},
		{"ogive_served_version", []string{"m"}, 1},
		{"ogive_score_coverage", []string{"m", "y", "0.9"}, info.Scores.Targets[0].Coverage["0.9"]},
		{"ogive_score_crps", []string{"m", "y"}, info.Scores.Targets[0].CRPS},
		{"ogive_score_pit", []string{"m", "y"}, 1},
		{"ogive_requests_total", []string{"query", "ok"}, 1},
		{"ogive_refits_total", []string{"served"}, 1},
		{"ogive_events_total", []string{"updated"}, 1},
		{"ogive_models_followed", nil, 1},
	} {
		if got := p.metric(c.name, c.labels...); math.Abs(got-c.want) > 1e-9 || got == 0 {
			t.Errorf("%s%v is %v, want %v", c.name, c.labels, got, c.want)
		}
	}
	if problems := must(testutil.GatherAndLint(p.registry)); len(problems) > 0 {
		t.Errorf("the metrics break the conventions: %v", problems)
	}
	check(r.Delete(r.ctx, "m"))
	if got := p.metric("ogive_rows_accepted_total") + p.metric("ogive_served_version"); got != 0 {
		t.Error("a deleted model still has metrics")
	}
}

func TestABadConfigurationStartsNothing(t *testing.T) {
	r := newRig(t)
	must(r.js.CreateStream(r.ctx, jetstream.StreamConfig{Name: "other", Subjects: []string{"taken.>"}}))
	for words, config := range map[string]stream.Config{
		"connection":     {},
		`role "querry"`:  {Conn: r.nc, Roles: []string{"querry"}},
		"prefix":         {Conn: r.nc, Prefix: "a.b"},
		"1 to 5":         {Conn: r.nc, Replicas: 7},
		"--replicas":     {Conn: r.nc, Replicas: 3},
		"backlog":        {Conn: r.nc, MaxBacklog: 10},
		"another stream": {Conn: r.nc, Prefix: "taken"},
	} {
		if _, err := stream.Start(r.ctx, config); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want an error with %q", err, words)
		}
	}
}
