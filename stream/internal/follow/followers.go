// Package follow reads each model's rows into its online loop, and commits what
// comes of them: counts, corrections, events, checkpoints and refit jobs.
//
// One process follows a model at a time, under a lease in the model's head. A
// follower's memory is only a cache: after any doubt it is dropped, and rebuilt
// from the newest checkpoint and the rows after it.
package follow

import (
	"context"
	"sync"

	"github.com/ogive-project/ogive/stream/internal/metrics"
	"github.com/ogive-project/ogive/stream/internal/node"
	"github.com/ogive-project/ogive/stream/internal/pace"
)

const (
	// readers bounds the batches of rows in memory, and in the server's buffer for
	// this connection. Followers take turns by the batch, so none starves another.
	// Six of the largest messages fit that buffer's 64 MiB.
	readers = 6
	// starters bounds the followers that restore their state at once, and so the
	// requests that a takeover of many models has in flight.
	starters = 16
)

// Followers runs the followers of one process.
type Followers struct {
	*node.Node
	// life ends work at once. Ending a follower's own context lets it finish first.
	life     context.Context
	reading  pace.Slots
	starting pace.Slots
	running  sync.WaitGroup

	mu      sync.Mutex
	byModel map[string]*assignment
	closed  bool
}

// New follows nothing until it is asked to [Followers.Review] a model.
func New(life context.Context, n *node.Node) *Followers {
	return &Followers{
		Node: n, life: life, byModel: make(map[string]*assignment),
		reading: make(pace.Slots, readers), starting: make(pace.Slots, starters),
	}
}

// Review starts, wakes or stops a model's follower. It does not block.
func (s *Followers) Review(model string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	head, a := s.Catalog.Head(model), s.byModel[model]
	mine := head.Exists() && s.Group.FollowerOf(head) == s.Group.Self() && !s.closed
	switch {
	case a != nil && (!mine || head.Epoch != a.rows.Epoch):
		a.unassign()
	case a != nil:
		a.wake(head)
	case mine:
		a = s.assign(head)
		s.byModel[model] = a
		s.running.Go(func() {
			a.run()
			s.mu.Lock()
			delete(s.byModel, model)
			s.mu.Unlock()
			s.Node.Review(model)
		})
	}
}

// Close stops the followers, and waits for them until the context ends.
func (s *Followers) Close(ctx context.Context) {
	s.mu.Lock()
	s.closed = true
	for _, a := range s.byModel {
		a.unassign()
	}
	s.mu.Unlock()
	pace.Join(ctx, &s.running)
}

func (s *Followers) closing() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.closed
}

// Followed returns the state of the models whose leases this process holds.
func (s *Followers) Followed() (all []metrics.Followed) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for model, a := range s.byModel {
		if head, f := s.Catalog.Head(model), a.current.Load(); f != nil && head.SameLease(f.lease) {
			status := s.Catalog.Status(head)
			all = append(all, metrics.Followed{
				Head: head, Status: status, Pending: max(a.notifier.Announced(), status.Cursor) - status.Cursor,
				Bytes: a.room.bytes.Load(), Limit: a.room.limit.Load(),
			})
		}
	}
	return all
}
