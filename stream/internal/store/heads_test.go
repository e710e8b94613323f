package store

import (
	"context"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/embedded"
)

// unacknowledged stores a value, lets something else happen, and reports a timeout.
type unacknowledged struct {
	jetstream.KeyValue
	meanwhile func()
}

func (u unacknowledged) Update(ctx context.Context, key string, value []byte, revision uint64) (uint64, error) {
	if _, err := u.KeyValue.Update(ctx, key, value, revision); err != nil {
		return 0, err
	}
	u.meanwhile()
	return 0, nats.ErrTimeout
}

func TestAWriterWhoseAcknowledgementIsLostGetsItsOwnHead(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	server, err := embedded.Start(embedded.Config{Dir: t.TempDir(), Listen: "127.0.0.1:0"})
	check(err)
	defer server.Close()
	nc, err := server.Dial()
	check(err)
	defer nc.Close()
	takeLease := func(s *Store) *Head {
		head, err := s.Update(t.Context(), "m", func(h *Head) error {
			h.Deleted, h.Epoch, h.Spec = false, sampleHead().Epoch, sampleHead().Spec
			h.Lease = Lease{Holder: s.process, Term: h.Lease.Term + 1}
			return nil
		})
		check(err)
		return head
	}
	first, err := Open(t.Context(), NewReader(nc, schemas.DefaultPrefix), "first", 1)
	check(err)
	second, err := Open(t.Context(), NewReader(nc, schemas.DefaultPrefix), "second", 1)
	check(err)

	first.keys[heads] = unacknowledged{first.keys[heads], func() { takeLease(second) }}
	if lease := takeLease(first).Lease; lease != (Lease{"first", 1}) {
		t.Errorf("the first writer believes that it holds %+v", lease)
	}
	stored, err := second.Head(t.Context(), "m")
	check(err)
	if stored.Lease != (Lease{"second", 2}) {
		t.Errorf("the stored lease is %+v", stored.Lease)
	}
}

func TestAChangeFromAKnownHeadTakesEffectOnceOnTheCurrentOne(t *testing.T) {
	s, ctx := openStore(t), t.Context()
	count := func(h *Head) error {
		h.Deleted, h.Epoch, h.Spec = false, sampleHead().Epoch, sampleHead().Spec
		h.Updates++
		return nil
	}
	stale := succeeds(s.Update(ctx, "m", count))
	succeeds(s.UpdateFrom(ctx, stale, count))
	succeeds(s.UpdateFrom(ctx, stale, count))
	current := succeeds(s.UpdateFrom(ctx, stale, func(h *Head) error {
		if h.Revision == stale.Revision { // a refusal must not rest on a stale head
			return ErrFenced
		}
		return count(h)
	}))
	s.keys[heads] = unacknowledged{s.keys[heads], func() {}}
	if last, stored := succeeds(s.UpdateFrom(ctx, current, count)), succeeds(s.Head(ctx, "m")); last.Updates != 5 || stored.Updates != 5 {
		t.Errorf("after five changes the writer counts %d, and the store %d", last.Updates, stored.Updates)
	}
}
