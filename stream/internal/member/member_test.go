package member

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/embedded"
	"github.com/ogive-project/ogive/stream/internal/store"
)

func TestAnOlderProcessKeepsTheModelsThatItCanRead(t *testing.T) {
	self := beat{ID: "new", Format: store.HeadVersion, Roles: []string{schemas.RoleIngest, schemas.RoleRefit}}
	g := &Group{self: self, links: make(map[string]*link), changed: func() {}}
	check := func(format uint32, follower string, refits bool) {
		t.Helper()
		for i := range 20 {
			head := &store.Head{Model: fmt.Sprint("m", i), Format: format}
			if g.FollowerOf(head) != follower || g.MayRefit(head) != refits || g.Attends("old", head) != (follower == "old") {
				t.Fatalf("a head of version %d is followed by %q, and refitted here: %v", format, g.FollowerOf(head), g.MayRefit(head))
			}
		}
	}
	g.hear(&nats.Msg{Data: []byte(`{"id":"old","link":"old-0","roles":["ingest","refit","query"]}`)})
	check(1, "old", false)
	check(store.HeadVersion, "new", true)
	g.hear(&nats.Msg{Data: []byte(`{"id":"old","link":"old-0","roles":["ingest","refit","query"],"leaving":true}`)})
	check(1, "new", true)

	// The older process must not hand its share to this one.
	var seen struct{ Roles []string }
	if body, err := json.Marshal(self); err != nil || json.Unmarshal(body, &seen) != nil || len(seen.Roles) > 0 {
		t.Errorf("an older process reads the roles %v", seen.Roles)
	}
}

func TestOnlyAProcessWithOthersWaitsForGreetings(t *testing.T) {
	server, err := embedded.Start(embedded.Config{Dir: t.TempDir(), Listen: "127.0.0.1:0"})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	ended, end := context.WithCancel(t.Context())
	end() // so that a wait fails
	for _, c := range []struct {
		id   string
		want error
	}{{"first", nil}, {"second", context.Canceled}} {
		nc, err := server.Dial()
		if err != nil {
			t.Fatal(err)
		}
		defer nc.Close()
		if _, err := Join(ended, nc, store.Layout{Subjects: schemas.Subjects{Prefix: "p"}}, c.id, nil, func() {}); err != c.want {
			t.Errorf("the %s process joined with %v, want %v", c.id, err, c.want)
		}
	}
}
