// Package upkeep holds the chores that any process may do: sending the events
// that heads hold, clearing away what no model needs, and recovering from a
// damaged snapshot.
package upkeep

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/metrics"
	"github.com/ogive-project/ogive/stream/internal/node"
	"github.com/ogive-project/ogive/stream/internal/pace"
	"github.com/ogive-project/ogive/stream/internal/store"
)

// Courier sends events from the heads' outboxes to the event stream, in order.
// An event is sent by the process that committed it, or if that has died, by one
// other. It leaves the outbox only once the stream has acknowledged it.
type Courier struct {
	*node.Node
	life    context.Context
	running sync.WaitGroup

	mu      sync.Mutex
	sending map[string]bool
	closed  bool
}

// NewCourier sends nothing until it is asked to [Courier.Review] a model.
func NewCourier(life context.Context, n *node.Node) *Courier {
	return &Courier{Node: n, life: life, sending: make(map[string]bool)}
}

// Review starts sending a model's events, if that falls to this process.
func (c *Courier) Review(model string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.closed && !c.sending[model] && c.mine(model) != nil {
		c.sending[model] = true
		c.running.Go(func() { c.deliver(model) })
	}
}

// Close waits, until the context ends, for the events that this process owes.
func (c *Courier) Close(ctx context.Context) {
	for _, model := range c.Catalog.Names() {
		c.Review(model)
	}
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	pace.Join(ctx, &c.running)
}

// mine returns a model's head if this process should send its events.
func (c *Courier) mine(model string) *store.Head {
	head := c.Catalog.Head(model)
	if !head.Exists() || len(head.Outbox) == 0 || c.life.Err() != nil {
		return nil
	}
	if sender := head.Outbox[0].Sender; sender == c.Group.Self() || !c.Group.Alive(sender) && c.Group.Chosen(model) {
		return head
	}
	return nil
}

func (c *Courier) deliver(model string) {
	var last struct {
		epoch  string
		number uint64
	}
	for {
		c.mu.Lock()
		head := c.mine(model)
		if head == nil {
			delete(c.sending, model)
			c.mu.Unlock()
			return
		}
		c.mu.Unlock()
		if head.Epoch != last.epoch {
			last.epoch, last.number = head.Epoch, 0
		}
		if err := c.send(head, &last.number); err != nil {
			c.Fault(metrics.Events, model, err)
			_ = pace.Sleep(c.life, pace.Jitter(time.Second))
		}
	}
}

// send empties the outbox. It skips the letters up to sent, and advances that,
// since a live subscriber would get them twice.
func (c *Courier) send(head *store.Head, sent *uint64) error {
	for _, letter := range head.Outbox {
		if letter.Number <= *sent {
			continue
		}
		if err := c.Store.Send(c.life, head, letter); err != nil {
			return err
		}
		*sent = letter.Number
		c.Metrics.Events.WithLabelValues(letter.Kind).Inc()
		c.log(letter)
	}
	_, err := c.Store.Update(c.life, head.Model, func(h *store.Head) error {
		if !h.Continues(head) {
			return store.ErrFenced
		}
		h.Outbox = slices.DeleteFunc(h.Outbox, func(l store.Letter) bool { return l.Number <= *sent })
		return nil
	})
	return err
}

// log leaves out the events that quote rows.
func (c *Courier) log(letter store.Letter) {
	var event schemas.Event
	if letter.Kind == schemas.EventAlert || letter.Kind == schemas.EventRejected || schemas.JSON.Unmarshal(letter.Body, &event) != nil {
		return
	}
	level := slog.LevelInfo
	if letter.Kind == schemas.EventFailed {
		level = slog.LevelWarn
	}
	c.Log.Log(c.life, level, event.Message, "model", event.Model, "event", event.Kind)
}
