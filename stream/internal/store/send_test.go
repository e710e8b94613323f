package store

import (
	"testing"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/embedded"
)

// openStore returns a store on a server of its own.
func openStore(t *testing.T) *Store {
	server := succeeds(embedded.Start(embedded.Config{Dir: t.TempDir(), Listen: "127.0.0.1:0"}))
	t.Cleanup(server.Close)
	nc := succeeds(server.Dial())
	t.Cleanup(nc.Close)
	return succeeds(Open(t.Context(), NewReader(nc, schemas.DefaultPrefix), "process", 1))
}

func TestEventsAreStoredOnceAndInOrderHoweverTheyAreSent(t *testing.T) {
	const events = 100
	forbidBatches := func(s *Store) {
		config := s.eventStreamConfig()
		config.AllowAtomicPublish = false
		succeeds(s.js.UpdateStream(t.Context(), config))
	}
	for name, c := range map[string]struct {
		before          func(*Store, *Head)
		calls, failures int
	}{
		"together":                      {func(*Store, *Head) {}, 1, 0},
		"after a predecessor sent some": {func(s *Store, h *Head) { succeeds(s.Send(t.Context(), h, h.Outbox[:30])) }, 31, 0},
		"where a batch is refused":      {func(s *Store, _ *Head) { forbidBatches(s) }, events, 1},
		"to an older stream":            {func(s *Store, _ *Head) { forbidBatches(s); s.allowBatches(t.Context()) }, 1, 0},
	} {
		s, head := openStore(t), &Head{Model: "m", Epoch: NewID()}
		for i := range events {
			head.Announce(schemas.Event{Kind: []string{schemas.EventAlert, schemas.EventDrift}[i%2]})
		}
		c.before(s, head)
		calls, failures := 0, 0
		for unsent := head.Outbox; len(unsent) > 0 && calls < 2*events; calls++ {
			n, err := s.Send(t.Context(), head, unsent)
			if unsent = unsent[n:]; err != nil {
				failures++
			}
		}
		var stored uint64
		succeeds(s.eventLog().Scan(t.Context(), 0, s.Event("m", "*"), func(m Message) {
			stored++
			if event, ok := DecodeEvent(m); !ok || event.Number != stored {
				t.Errorf("%s: message %d holds %+v", name, stored, event)
			}
		}))
		if stored != events || calls != c.calls || failures != c.failures {
			t.Errorf("%s: %d events are stored after %d calls, of which %d failed", name, stored, calls, failures)
		}
	}
}
