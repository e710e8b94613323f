package stream_test

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream"
	"github.com/ogive-project/ogive/stream/streamtest"
)

var allOpen = stream.Config{OpenSubjects: []string{">"}}

func subjectSpec(subject string) schemas.Spec {
	spec := streamtest.Spec()
	spec.Subject, spec.Features = subject, nil
	return spec
}

// userStream makes a stream of the user's own, on "t.>".
func (r *rig) userStream(config jetstream.StreamConfig) jetstream.Stream {
	config.Name, config.Subjects, config.Storage = "T", []string{"t.>"}, jetstream.FileStorage
	return must(r.js.CreateStream(r.ctx, config))
}

// emit stores n messages of one row each in the user's stream.
func (r *rig) emit(subject string, n int) {
	for i := range n {
		must(r.js.Publish(r.ctx, subject, fmt.Appendf(nil, `{"y":%d}`, i)))
	}
}

// reaches waits until a model has accepted so many rows, and checks that it has no more.
func (r *rig) reaches(model string, accepted int64) {
	r.Helper()
	r.eventually("the rows are counted", func() bool {
		info, err := r.Info(r.ctx, model)
		return err == nil && info.Rows.Accepted >= accepted
	})
	r.counts(model, accepted, 0)
}

func TestAModelLearnsNestedEventsFromAUsersStreamAndLeavesItAlone(t *testing.T) {
	r := newRig(t)
	r.serveWith(allOpen)
	user := r.userStream(jetstream.StreamConfig{})
	for i := range 450 {
		name, usage := "cpu", 20+40*float64(i%2)+math.Sin(float64(i))
		if i%3 == 0 {
			name, usage = "mem", 500
		}
		must(r.js.Publish(r.ctx, fmt.Sprint("t.eu.h", i%2), fmt.Appendf(nil, `{"name":%q,"fields":{"usage":%g}}`, name, usage)))
	}
	before := must(user.Info(r.ctx))
	spec := subjectSpec("t.{region}.{host}")
	spec.Target, spec.Where = schemas.Names{"fields.usage"}, schemas.Texts{"name=cpu"}
	must(r.Create(r.ctx, "m", spec))
	if rows := must(r.RefitAndWait(r.ctx, "m", nil)).Rows; rows.Fitted != 300 || rows.Skipped != 150 {
		t.Errorf("the counts are %+v", rows)
	}
	reply := must(r.Query(r.ctx, "m", &schemas.Query{Row: schemas.Row{schemas.TextField("host", "h1")}}))
	if mean := *reply.Answer.Mean; math.Abs(mean-60) > 1 {
		t.Errorf("the mean for h1 is %v, want 60", mean)
	}
	check(r.Delete(r.ctx, "m"))
	if after := must(user.Info(r.ctx)); !reflect.DeepEqual(after.Config, before.Config) || after.State.Msgs != 450 {
		t.Errorf("the user's stream has become %s", asJSON(after))
	}
}

func TestSourcedRowsCountOnceAcrossTrimsAndRestarts(t *testing.T) {
	r := newRig(t)
	config := allOpen.Hurried(100*time.Millisecond, 0)
	p := r.serveWith(config)
	r.userStream(jetstream.StreamConfig{})
	r.emit("t.a", 20)
	r.emit("t.other", 5)
	must(r.Create(r.ctx, "m", subjectSpec("t.a")))
	r.reaches("m", 20)
	for range 3 { // rows of the model's own, and checkpoints beyond the last copy
		r.send("m", 200)
		must(r.RefitAndWait(r.ctx, "m", nil))
	}
	r.eventually("all but the last copy is trimmed", func() bool { return r.rowStream("m").CachedInfo().State.Msgs <= 2 })
	p.kill()
	r.emit("t.a", 7)
	r.restartServer(func() {})
	r.emit("t.a", 3)
	r.serveWith(config)
	r.reaches("m", 630)

	// A wider subject goes on from where the narrower one stood.
	must(r.Update(r.ctx, "m", subjectSpec("t.{kind}")))
	r.emit("t.a", 1)
	r.emit("t.other", 1)
	r.reaches("m", 632)
	if failures := r.head("m").Source.Fault; failures != "" {
		t.Error(failures)
	}
}

func TestModelsShareAPlainSubjectAndNeverAnswerOnIt(t *testing.T) {
	r := newRig(t)
	p := r.serveWith(allOpen)
	must(r.nc.Subscribe("orders.eu.new", func(m *nats.Msg) { check(m.Respond([]byte("mine"))) }))
	replies := must(r.nc.SubscribeSync("replies"))
	for model, subject := range map[string]string{"a": "orders.{region}.new", "b": "orders.eu.*", "c": "orders.eu.*"} {
		must(r.Create(r.ctx, model, subjectSpec(subject)))
	}
	p.kill() // and the rows are kept all the same
	check(r.nc.PublishRequest("orders.eu.new", "replies", []byte(`{"y":1}`)))
	check(r.nc.Publish("orders.us.new", []byte(`[{"y":2},{"y":3}]`)))
	check(r.nc.Publish("orders.us.old", []byte(`{"y":4}`)))
	r.serveWith(allOpen)
	for model, want := range map[string]int64{"a": 3, "b": 1, "c": 1} {
		r.reaches(model, want)
	}
	if waiting, _, _ := replies.Pending(); waiting != 1 || string(must(replies.NextMsg(time.Second)).Data) != "mine" {
		t.Errorf("the request got %d replies", waiting)
	}

	must(r.Create(r.ctx, "late", subjectSpec("orders.>")))
	check(r.Delete(r.ctx, "a"))
	check(r.nc.Publish("orders.eu.old", []byte(`{"y":5}`)))
	r.reaches("b", 2)
	r.reaches("late", 1)
	for _, model := range []string{"b", "c", "late"} {
		check(r.Delete(r.ctx, model))
	}
	must(r.js.CreateStream(r.ctx, jetstream.StreamConfig{Name: "ORDERS", Subjects: []string{"orders.>"}})) // the subjects are free again
}

func TestOtherReadersOfAStreamLoseNothing(t *testing.T) {
	r := newRig(t)
	r.serveWith(allOpen)
	must(r.js.CreateStream(r.ctx, jetstream.StreamConfig{Name: "JOBS", Subjects: []string{"jobs"}, Retention: jetstream.WorkQueuePolicy}))
	_, err := r.Create(r.ctx, "m", subjectSpec("jobs"))
	r.refused(err, schemas.ErrBadRequest, "work queue")

	user := r.userStream(jetstream.StreamConfig{Retention: jetstream.InterestPolicy})
	reader := must(user.CreateConsumer(r.ctx, jetstream.ConsumerConfig{Durable: "theirs"}))
	r.emit("t.a", 10)
	must(r.Create(r.ctx, "m", subjectSpec("t.a")))
	r.emit("t.a", 5)
	r.reaches("m", 15)
	check(r.Delete(r.ctx, "m"))
	r.eventually("only the user's own consumer is left", func() bool { return must(user.Info(r.ctx)).State.Consumers == 1 })
	if waiting := must(reader.Info(r.ctx)).NumPending; waiting != 15 {
		t.Errorf("the other reader has %d of 15 messages", waiting)
	}
}

func TestOnlyOpenSubjectsCanBeRead(t *testing.T) {
	r := newRig(t)
	p := r.serveWith(stream.Config{OpenSubjects: []string{"t.eu.>", "ogive.>", "$KV.>", "_INBOX.>"}})
	r.userStream(jetstream.StreamConfig{})
	for subject, words := range map[string]string{
		"t.us.a": "--open-subject", "t.{region}.a": "--open-subject", "t.eu": "--open-subject", ">": "wildcard", "{a}.b": "wildcard",
		"ogive.observe.other": "belongs to", "$KV.ogive_heads.>": "belongs to", "_INBOX.>": "belongs to",
	} {
		_, err := r.Create(r.ctx, "m", subjectSpec(subject))
		r.refused(err, schemas.ErrBadRequest, words)
	}
	spec := subjectSpec("t.eu.*")
	for name, words := range map[string]string{"NONE": "no stream", "ogive_events": "nothing on", "ogive_subjects": "ogive's own"} {
		spec.Stream = name
		_, err := r.Create(r.ctx, "m", spec)
		r.refused(err, schemas.ErrBadRequest, words)
	}
	spec.Stream = "T"
	must(r.Create(r.ctx, "m", spec))
	_, err := r.Update(r.ctx, "m", subjectSpec("t.>"))
	r.refused(err, schemas.ErrBadRequest, "--open-subject")
	r.emit("t.eu.a", 2)
	r.reaches("m", 2)

	p.Close()
	p = r.serve()
	r.failed("m", schemas.FailedSource, "not open")
	r.emit("t.eu.a", 3)
	if sources := r.rowStream("m").CachedInfo().Config.Sources; len(sources) > 0 {
		t.Errorf("a closed subject is still copied: %s", asJSON(sources))
	}
	p.Close()
	r.serveWith(allOpen)
	r.reaches("m", 5)
}

func TestAGapInTheSourceIsReported(t *testing.T) {
	r := newRig(t)
	config := stream.Config{OpenSubjects: []string{">"}, MaxBacklog: 1 << 20, Roles: []string{schemas.RoleQuery}}
	r.serveWith(config)
	user := r.userStream(jetstream.StreamConfig{})
	must(r.Create(r.ctx, "m", subjectSpec("t.>")))
	for range 15 { // of which the model's stream holds ten
		must(r.js.Publish(r.ctx, "t.a", bulky))
	}
	r.eventually("the model's stream is full", func() bool { return r.rowStream("m").CachedInfo().State.Msgs == 10 })
	check(user.Purge(r.ctx, jetstream.WithPurgeSequence(14)))
	r.serveWith(allOpen)
	r.failed("m", schemas.FailedGap, "dropped 3 of its messages 1 to 13")
	r.reaches("m", 12)
}

func TestASourceThatDropsWhatWasReadIsNoGapAndOneThatGoesIsReported(t *testing.T) {
	r := newRig(t)
	r.serveWith(allOpen)
	r.userStream(jetstream.StreamConfig{MaxMsgs: 5})
	r.emit("t.a", 20)
	must(r.Create(r.ctx, "m", subjectSpec("t.>")))
	for n := range int64(4) {
		r.reaches("m", 5+3*n)
		r.emit("t.a", 3)
	}
	r.reaches("m", 17)
	check(r.js.DeleteStream(r.ctx, "T"))
	if e := r.event("m", schemas.EventFailed, ""); e.Reason != schemas.FailedSource || !strings.Contains(e.Message, "is gone") {
		t.Errorf("the first failure is %s", asJSON(e))
	}
	r.userStream(jetstream.StreamConfig{})
	r.emit("t.a", 2)
	r.reaches("m", 19)
}
