package embedded

import (
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

func TestAFullDiskRefusesAndAFailedWriteIsOutlived(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	var free atomic.Uint64
	free.Store(1 << 30)
	s, err := Start(Config{Dir: t.TempDir(), Listen: "127.0.0.1:0", diskSpace: func(string) (uint64, uint64, error) { return free.Load(), 1 << 40, nil }})
	check(err)
	defer s.Close()
	nc, err := s.Dial()
	check(err)
	defer nc.Close()
	js, err := jetstream.New(nc, jetstream.WithDefaultTimeout(time.Second))
	check(err)
	// Far more than the disk has, since nothing is reserved.
	stream, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "s", MaxBytes: 1 << 50})
	check(err)
	publishUntil := func(what, id string, holds func(error) bool) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
			if _, err := js.Publish(t.Context(), "s", nil, jetstream.WithMsgID(id)); holds(err) {
				return
			} else if time.Now().After(deadline) {
				t.Fatalf("a publish is not %s: %v", what, err)
			}
		}
	}
	stored := func(err error) bool { return err == nil }
	refused := func(err error) bool {
		api, ok := errors.AsType[*jetstream.APIError](err)
		return ok && api.ErrorCode == 10002
	}
	publishUntil("stored", "first", stored)
	free.Store(mostMargin - 1)
	publishUntil("refused", "", refused)
	before, err := stream.Info(t.Context())
	check(err)

	// This is how the server answers a write that fails while it copies a source.
	check(s.nats.ShutdownJetStream())
	s.nats.Errorf("JetStream out of space, will be DISABLED")
	publishUntil("refused after the restart", "", refused)
	free.Store(1 << 30)
	publishUntil("stored again", "second", stored)
	after, err := stream.Info(t.Context())
	if check(err); after.State.FirstSeq != 1 || after.State.Msgs <= before.State.Msgs || nc.Stats().Reconnects > 0 {
		t.Errorf("the stream went from %+v to %+v, with %d reconnects", before.State, after.State, nc.Stats().Reconnects)
	}
}
