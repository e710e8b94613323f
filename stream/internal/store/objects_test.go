package store

import (
	"testing"

	"github.com/nats-io/nats.go"
)

func TestABucketIsReadOnlyIfItHoldsSomethingUnneeded(t *testing.T) {
	s, ctx := openStore(t), t.Context()
	head := &Head{Model: "m", Epoch: NewID()}
	put := func() string {
		return succeeds(s.put(ctx, Snapshots, head, func() ([]byte, error) { return []byte("content"), nil }))
	}
	kept, reads := put(), succeeds(s.nc.SubscribeSync(s.nc.api("DIRECT.GET."+s.objectLog(Snapshots).name)))
	unneeded := func() []Object {
		return succeeds(s.Unneeded(ctx, Snapshots, 0, func(model, object string) bool { return model == "m" && object == kept }))
	}
	found := unneeded()
	if _, err := reads.NextMsg(0); len(found) > 0 || err != nats.ErrTimeout {
		t.Errorf("a tidy bucket has %v to remove, or was read (%v)", found, err)
	}

	stray := s.chunkSubject(Snapshots, "stray")
	succeeds(s.js.Publish(ctx, stray, []byte("half")))
	found = unneeded()
	if _, err := s.objectLog(Snapshots).Last(ctx, stray); len(found) > 0 || !IsAbsent(err) {
		t.Errorf("with a stray chunk there is %v to remove, and reading the chunk gives %v", found, err)
	}

	other := put()
	if found := unneeded(); len(found) != 1 || found[0].Name != other || found[0].Model != "m" {
		t.Errorf("there is %v to remove, want %s", found, other)
	}
}
