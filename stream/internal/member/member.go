// Package member tells a process which others are alive, and which of them a
// piece of work belongs to.
//
// Each process sends one heartbeat, however many models it serves. Processes
// may disagree for a moment about who is alive. That costs only wasted work:
// what they may commit is decided by compare-and-set on a model's head.
package member

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/ogive-project/ogive/stream/internal/pace"
)

const (
	// interval is the time between heartbeats.
	interval = 500 * time.Millisecond
	// patience is how many of its own heartbeats a process must hear, with none
	// from a peer, to take the peer for dead. Counting echoes instead of seconds
	// means that a process which was itself frozen or cut off accuses no one.
	patience = 8
	// introductions is how long a newcomer waits for the others to greet it.
	introductions = 100 * time.Millisecond
)

// beat is a heartbeat on the wire.
type beat struct {
	ID      string `json:"id"`
	Follows bool   `json:"follows"`
	Joining bool   `json:"joining,omitempty"`
	Leaving bool   `json:"leaving,omitempty"`
}

type peer struct {
	follows bool
	missed  int
}

// Group is one process's view of the processes under a prefix.
type Group struct {
	nc      *nats.Conn
	subject string
	self    beat
	changed func()

	mu       sync.RWMutex
	peers    map[string]*peer // with this process
	lastEcho time.Time
}

// New returns a group that holds only this process. follows says whether it
// takes leases on models. changed is called when a process comes or goes.
func New(nc *nats.Conn, subject, id string, follows bool, changed func()) *Group {
	return &Group{
		nc: nc, subject: subject, changed: changed,
		self:  beat{ID: id, Follows: follows},
		peers: map[string]*peer{id: {follows: follows}},
	}
}

// Join announces this process, and returns when the others have had time to reply.
func (g *Group) Join(ctx context.Context) error {
	if _, err := g.nc.Subscribe(g.subject, g.hear); err != nil {
		return err
	}
	hello := g.self
	hello.Joining = true
	g.send(hello)
	if err := g.nc.Flush(); err != nil {
		return err
	}
	return pace.Sleep(ctx, introductions)
}

// Run sends heartbeats until the context ends, and then says goodbye, so that
// the others take over at once.
func (g *Group) Run(ctx context.Context) {
	for pace.Sleep(ctx, interval) == nil {
		g.send(g.self)
	}
	g.send(beat{ID: g.self.ID, Leaving: true})
}

func (g *Group) send(b beat) {
	if body, err := json.Marshal(b); err == nil && g.nc.IsConnected() {
		_ = g.nc.Publish(g.subject, body) // a lost heartbeat is what patience is for
	}
}

func (g *Group) hear(msg *nats.Msg) {
	var b beat
	if json.Unmarshal(msg.Data, &b) != nil || b.ID == "" {
		return
	}
	if b.Joining && b.ID != g.self.ID {
		g.send(g.self)
	}
	if g.record(b, time.Now()) {
		g.changed()
	}
}

// record reports whether the membership changed.
func (g *Group) record(b beat, now time.Time) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	before := len(g.peers)
	switch {
	case b.ID == g.self.ID:
		g.echo(now)
	case b.Leaving:
		delete(g.peers, b.ID)
	default:
		g.peers[b.ID] = &peer{follows: b.Follows}
	}
	return len(g.peers) != before
}

func (g *Group) echo(now time.Time) {
	if now.Sub(g.lastEcho) < interval/2 {
		return // a server that was frozen returns its backlog in one burst
	}
	g.lastEcho = now
	for id, p := range g.peers {
		if p.missed++; p.missed > patience && id != g.self.ID {
			delete(g.peers, id)
		}
	}
}

// Self is this process's id.
func (g *Group) Self() string { return g.self.ID }

// Alive reports whether the process with this id has been heard lately.
func (g *Group) Alive(id string) bool {
	g.mu.RLock()
	defer g.mu.RUnlock()
	return g.peers[id] != nil
}

// IDs lists the living processes.
func (g *Group) IDs() []string {
	g.mu.RLock()
	defer g.mu.RUnlock()
	ids := make([]string, 0, len(g.peers))
	for id := range g.peers {
		ids = append(ids, id)
	}
	slices.Sort(ids)
	return ids
}

// Follower returns the process that should follow a model, or "" if none can.
func (g *Group) Follower(model string) string { return g.elect(model, true) }

// Chosen reports whether a chore, which any process could do, falls to this one.
func (g *Group) Chosen(chore string) bool { return g.elect(chore, false) == g.self.ID }

// elect is rendezvous hashing: when a process comes or goes, only its own share
// of the keys moves.
func (g *Group) elect(key string, mustFollow bool) (winner string) {
	g.mu.RLock()
	defer g.mu.RUnlock()
	var best uint64
	for id, p := range g.peers {
		digest := sha256.Sum256([]byte(id + "." + key))
		if score := binary.BigEndian.Uint64(digest[:]); score >= best && (p.follows || !mustFollow) {
			winner, best = id, score
		}
	}
	return winner
}
