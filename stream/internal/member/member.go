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
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/pace"
	"github.com/ogive-project/ogive/stream/internal/store"
)

// Silence is counted in echoes of a process's own heartbeat, and not in seconds,
// so that a process which was itself frozen, starved or cut off accuses no one.
const (
	// interval is the time between heartbeats.
	interval = 200 * time.Millisecond
	// silentAfter is the echoes after which a link is silent: 0.6 s, well within a
	// client's first timeout of a second.
	silentAfter = 3
	// deadAfter is the echoes after which its process is dead: 4 s, so that its work has
	// moved within the promised ten.
	deadAfter = 20
	// forgetAfter outlasts the time that NATS takes by default to drop a frozen client.
	forgetAfter = int(10 * time.Minute / interval)
	// greetingDelay is how long a newcomer waits for the others to greet it, which
	// takes one round trip.
	greetingDelay = 50 * time.Millisecond
)

// beat is a heartbeat on the wire.
type beat struct {
	ID string `json:"id"`
	// Link names the process's present connection. The process listens on a
	// subject of that name, so NATS can be asked whether it still routes to it.
	Link string `json:"link"`
	// Format is the newest version of a head that the process reads.
	Format uint32   `json:"format,omitempty"`
	Roles  []string `json:"duties,omitempty"`
	// RolesV1 is where a process of format 1 gives its roles, and looks for the others'.
	// It finds none in a later process's heartbeat, and so keeps all the work that it can do.
	RolesV1 []string `json:"roles,omitempty"`
	Joining bool     `json:"joining,omitempty"`
	Leaving bool     `json:"leaving,omitempty"`
}

// link is another process's connection, and the echoes since it was last heard.
type link struct {
	beat
	missed int
}

// Group is one process's view of the processes under a prefix.
type Group struct {
	nc      *nats.Conn
	layout  store.Layout
	self    beat
	changed func()
	inbox   string
	subs    []*nats.Subscription
	linkSub *nats.Subscription

	mu       sync.RWMutex
	links    map[string]*link
	alive    map[string]beat // the latest of each living process, this one included
	silent   string
	lastEcho time.Time
}

// Join announces a process, and returns when any others have had time to reply.
// changed is called when a process comes, goes or falls silent. The caller must then call [Group.Run].
func Join(ctx context.Context, nc *nats.Conn, layout store.Layout, id string, roles []string, changed func()) (*Group, error) {
	self := beat{ID: id, Format: store.HeadVersion, Roles: roles}
	g := &Group{
		nc: nc, layout: layout, self: self, changed: changed, inbox: nc.NewInbox() + ".",
		links: make(map[string]*link), alive: map[string]beat{id: self},
	}
	// Sent before this process listens, it draws the server's word if no other does.
	unheard, err := nc.SubscribeSync(nc.NewInbox())
	if err != nil {
		return nil, err
	}
	defer unheard.Unsubscribe()
	_ = nc.PublishRequest(layout.Members(), unheard.Subject, nil) // if it fails, so does the flush
	for subject, hear := range map[string]nats.MsgHandler{layout.Members(): g.hear, g.inbox + "*": g.hearUnrouted} {
		sub, err := nc.Subscribe(subject, hear)
		if err != nil {
			return nil, err
		}
		g.subs = append(g.subs, sub)
	}
	g.relink()
	g.send(beat{Joining: true})
	if err = nc.Flush(); err == nil {
		if _, answer := unheard.NextMsg(0); answer != nats.ErrNoResponders {
			err = pace.Sleep(ctx, greetingDelay)
		}
	}
	if err != nil {
		g.leave()
		return nil, err
	}
	return g, nil
}

// Run sends heartbeats until the context ends, and then says goodbye, so that
// the others take over at once.
func (g *Group) Run(ctx context.Context) {
	defer g.leave()
	for pace.Sleep(ctx, interval) == nil {
		g.relink()
		g.send(beat{})
	}
}

// Errors from NATS are dropped below. They mean that the connection is down,
// which is what a missing heartbeat says.

func (g *Group) leave() {
	g.send(beat{Leaving: true})
	for _, sub := range append(g.subs, g.linkSub) {
		_ = sub.Unsubscribe()
	}
}

func (g *Group) linkName() string { return fmt.Sprintf("%s-%d", g.self.ID, g.nc.Stats().Reconnects) }

func (g *Group) relink() {
	if subject := g.layout.Links() + g.linkName(); g.linkSub == nil || g.linkSub.Subject != subject {
		_ = g.linkSub.Unsubscribe()
		g.linkSub, _ = g.nc.Subscribe(subject, func(*nats.Msg) {})
	}
}

func (g *Group) send(b beat) {
	b.ID, b.Link, b.Format, b.Roles = g.self.ID, g.linkName(), g.self.Format, g.self.Roles
	if body, err := json.Marshal(b); err == nil && g.nc.IsConnected() {
		_ = g.nc.Publish(g.layout.Members(), body)
	}
}

func (g *Group) hear(msg *nats.Msg) {
	var b beat
	if json.Unmarshal(msg.Data, &b) != nil || b.ID == "" {
		return
	}
	if b.Format == 0 {
		b.Format, b.Roles = 1, b.RolesV1
	}
	if b.Joining && b.ID != g.self.ID {
		g.send(beat{})
	}
	g.edit(func() {
		switch {
		case b.ID == g.self.ID:
			g.echo(time.Now())
		case b.Leaving:
			delete(g.links, b.Link)
		default:
			g.links[b.Link] = &link{beat: b}
		}
	})
}

// hearUnrouted takes the server's word that nobody listens on a link. So a
// process that has died is replaced sooner than one that has frozen.
func (g *Group) hearUnrouted(msg *nats.Msg) {
	g.edit(func() { delete(g.links, schemas.LastToken(msg.Subject)) })
}

func (g *Group) echo(now time.Time) {
	if now.Sub(g.lastEcho) < interval/2 {
		return // a server that was frozen returns its backlog in one burst
	}
	g.lastEcho = now
	for name, l := range g.links {
		if l.missed++; l.missed > forgetAfter {
			delete(g.links, name)
		} else if l.missed >= silentAfter {
			_ = g.nc.PublishRequest(g.layout.Links()+name, g.inbox+name, nil)
		}
	}
}

// edit changes the links, and works out what follows from them.
func (g *Group) edit(change func()) {
	g.mu.Lock()
	change()
	alive, silent, least := map[string]beat{g.self.ID: g.self}, "", forgetAfter+1
	for name, l := range g.links {
		if l.missed <= deadAfter {
			alive[l.ID] = l.beat
		}
		if l.missed >= silentAfter && (l.missed < least || l.missed == least && name < silent) {
			silent, least = name, l.missed
		}
	}
	changed := silent != g.silent || !maps.EqualFunc(alive, g.alive, func(_, _ beat) bool { return true })
	g.alive, g.silent = alive, silent
	g.mu.Unlock()
	if changed {
		g.changed()
	}
}

// Self is this process's id.
func (g *Group) Self() string { return g.self.ID }

// Alive reports whether the process with this id has been heard lately.
func (g *Group) Alive(id string) bool {
	g.mu.RLock()
	defer g.mu.RUnlock()
	_, alive := g.alive[id]
	return alive
}

// Size counts the living processes.
func (g *Group) Size() int {
	g.mu.RLock()
	defer g.mu.RUnlock()
	return len(g.alive)
}

// Silent names the latest link to have fallen silent among those to which NATS
// still routes requests, or is "" if there is none.
func (g *Group) Silent() string {
	g.mu.RLock()
	defer g.mu.RUnlock()
	return g.silent
}

// FollowerOf returns the process that should follow a model, or "" if none can.
func (g *Group) FollowerOf(head *store.Head) string {
	return g.elect(head.Model, schemas.RoleIngest, g.formatFor(head, schemas.RoleIngest))
}

// MayRefit reports whether a model's refits are for processes like this one.
func (g *Group) MayRefit(head *store.Head) bool {
	return g.formatFor(head, schemas.RoleRefit) == g.self.Format
}

// formatFor returns the oldest format among the processes that can do a model's work.
// During an upgrade the work stays with those, since they could not read what a newer
// process would store, and must go on answering for the model.
func (g *Group) formatFor(head *store.Head, role string) uint32 {
	g.mu.RLock()
	defer g.mu.RUnlock()
	oldest := uint32(math.MaxUint32)
	for _, b := range g.alive {
		if b.Format >= head.Format && slices.Contains(b.Roles, role) {
			oldest = min(oldest, b.Format)
		}
	}
	return oldest
}

// Attends reports whether the process with this id is alive and can read the head.
func (g *Group) Attends(id string, head *store.Head) bool {
	g.mu.RLock()
	defer g.mu.RUnlock()
	b, alive := g.alive[id]
	return alive && b.Format >= head.Format
}

// Has reports whether a living process has a role.
func (g *Group) Has(role string) bool { return g.formatFor(new(store.Head), role) != math.MaxUint32 }

// Chosen reports whether a chore, which any process could do, falls to this one.
func (g *Group) Chosen(chore string) bool { return g.elect(chore, "", g.self.Format) == g.self.ID }

// elect is rendezvous hashing among the processes of one format: when a process comes
// or goes, only its own share of the keys moves.
func (g *Group) elect(key, role string, format uint32) (winner string) {
	g.mu.RLock()
	defer g.mu.RUnlock()
	var best uint64
	for id, b := range g.alive {
		digest := sha256.Sum256([]byte(id + "." + key))
		if score := binary.BigEndian.Uint64(digest[:]); score >= best && b.Format == format && (role == "" || slices.Contains(b.Roles, role)) {
			winner, best = id, score
		}
	}
	return winner
}
