package stream_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream"
	"github.com/ogive-project/ogive/stream/client"
	"github.com/ogive-project/ogive/stream/internal/store"
	"github.com/ogive-project/ogive/stream/streamtest"
)

// followedBy declares models until one falls to the process, and returns its name.
func (r *rig) followedBy(p *process, spec schemas.Spec) string {
	for {
		r.seeds++
		model := fmt.Sprint("m", r.seeds)
		must(r.Create(r.ctx, model, spec))
		r.eventually("the model has a follower", func() bool { return r.head(model).Lease.Holder != "" })
		if r.head(model).Lease.Holder == p.ID() {
			return model
		}
	}
}

func TestWorkSpreadsAndIsTakenOver(t *testing.T) {
	r := newRig(t)
	// All 20 fall to one of two processes once in half a million runs.
	const models = 20
	each := func(do func(model string)) {
		for i := range models {
			do(fmt.Sprint("m", i))
		}
	}
	first := r.serve()
	each(func(model string) {
		must(r.Create(r.ctx, model, streamtest.Spec()))
		r.send(model, 10)
	})
	second := r.serve()
	r.eventually("the models are shared", func() bool {
		a, b := first.metric("ogive_models_followed"), second.metric("ogive_models_followed")
		return a > 0 && b > 0 && a+b == models
	})
	each(func(model string) { r.send(model, 10) })
	first.kill()
	each(func(model string) { r.send(model, 10) })
	each(func(model string) { r.counts(model, 30, 0) })

	third := r.serve()
	second.Close()
	r.eventually("the last process has them all", func() bool { return third.metric("ogive_models_followed") == models })
	each(func(model string) { r.counts(model, 30, 0) })
	if consumers := must(r.js.AccountInfo(r.ctx)).Consumers; consumers != 0 {
		t.Errorf("the processes have left %d consumers", consumers)
	}
}

func TestAFrozenProcessIsReplacedAndCommitsNothingStale(t *testing.T) {
	r := newRig(t)
	freezer := r.newFreezer()
	// With no pings of its own, this connection stays as a stopped process's does.
	nc := must(nats.Connect(freezer.url))
	t.Cleanup(nc.Close)
	frozen, living := r.serveWith(stream.Config{Conn: nc}), r.serve()
	spec := streamtest.Spec()
	spec.RefitRows = 100
	model := r.followedBy(frozen, spec)
	r.send(model, 200)
	r.version(model, 1)

	freezer.Lock()
	thaw := sync.OnceFunc(freezer.Unlock)
	defer thaw()
	r.send(model, 100)
	r.version(model, 2)
	if holder := r.head(model).Lease.Holder; holder != living.ID() {
		t.Fatalf("the lease is with %s", holder)
	}
	for range 20 { // NATS still sends half of these to the frozen process
		ctx, cancel := context.WithTimeout(r.ctx, 10*time.Second)
		must(r.nc.RequestWithContext(ctx, "ogive.query."+model, []byte(`{"row":{}}`)))
		cancel()
	}

	thaw()
	r.eventually("the model is handed back", func() bool { return r.head(model).Lease.Holder == frozen.ID() })
	r.send(model, 100)
	r.version(model, 3)
	r.counts(model, 400, 0)
	fitted := int64(200)
	r.eventsUntil(model, func(e schemas.Event) bool {
		if e.Kind != schemas.EventUpdated || e.Version != e.Number || e.Fitted != fitted {
			t.Errorf("event %d is %s", e.Number, asJSON(e))
		}
		fitted += 100
		return e.Version == 3
	})
}

func TestALaterTermFencesTheStatus(t *testing.T) {
	r := newRig(t)
	r.serve(schemas.RoleQuery)
	must(r.Create(r.ctx, "m", streamtest.Spec()))
	s := must(store.Open(r.ctx, r.reader, "test", 0))
	lease := func(holder string) *store.Head {
		return must(s.Update(r.ctx, "m", func(h *store.Head) error {
			h.Lease = store.Lease{Holder: holder, Term: h.Lease.Term + 1}
			return nil
		}))
	}
	old := lease("old")
	stale := must(s.ClaimStatus(r.ctx, old))
	must(s.ClaimStatus(r.ctx, lease("new")))
	if s.PutStatus(r.ctx, stale) == nil {
		t.Error("the old follower wrote its status")
	}
	if _, err := s.ClaimStatus(r.ctx, old); !errors.Is(err, store.ErrFenced) {
		t.Errorf("claiming the status again gives %v", err)
	}
}

func TestAnEventOutlivesTheProcessThatCommittedIt(t *testing.T) {
	r := newRig(t)
	r.serve()
	must(r.Create(r.ctx, "m", streamtest.Spec()))
	dead := must(store.Open(r.ctx, r.reader, "dead", 0))
	head := must(dead.Update(r.ctx, "m", func(h *store.Head) error {
		h.Fail(schemas.FailedFit, "first")
		h.Fail(schemas.FailedFit, "second")
		return nil
	}))
	must(dead.Send(r.ctx, head, head.Outbox[:1])) // and it died before it could say so
	r.eventsUntil("m", func(e schemas.Event) bool { return e.Message == "second" })
	r.eventually("the outbox is empty", func() bool { return len(r.head("m").Outbox) == 0 })
}

func TestIngestResumesAtTheRightRowAfterTheServerRestarts(t *testing.T) {
	r := newRig(t)
	r.serve()
	r.fitted("m", streamtest.Spec(), 200)
	watcher := must(r.Watch(r.ctx, "m", client.WatchOptions{}))
	defer watcher.Close()
	const messages = 150
	halfway, sent := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(sent)
		for i := range messages {
			if i == messages/2 {
				close(halfway)
			}
			r.send("m", 2)
		}
	}()
	<-halfway
	r.restartServer(func() {})
	<-sent
	r.eventually("the service is back", func() bool { _, err := r.Info(r.ctx, "m"); return err == nil })
	r.counts("m", 200+2*messages, 0)
	must(r.RefitAndWait(r.ctx, "m", nil))
	for event := (schemas.Event{}); event.Version < 2; {
		if event = must(watcher.Next(r.ctx)); event.Kind == schemas.EventFailed {
			t.Errorf("the restart raised %s", asJSON(event))
		}
	}
}

func TestAServerThatHasLostItsDataIsUsedAfresh(t *testing.T) {
	r := newRig(t)
	r.serve()
	r.fitted("m", streamtest.Spec(), 200)
	must(r.RefitAndWait(r.ctx, "m", nil))
	follower := must(r.Follow(r.ctx, "m"))
	defer follower.Close()

	r.restartServer(func() { check(os.RemoveAll(filepath.Join(r.dir, "jetstream"))) })
	r.eventually("the old model is gone", func() bool {
		_, err := r.Query(r.ctx, "m", at(0.5))
		return errors.Is(err, schemas.ErrUnknownModel)
	})
	r.fitted("m", streamtest.Spec(), 210)
	epoch := r.counts("m", 210, 0).Epoch
	r.eventually("the following client has the new model", func() bool {
		reply, err := follower.Query(r.ctx, at(0.5))
		return err == nil && reply.Epoch == epoch
	})
}
