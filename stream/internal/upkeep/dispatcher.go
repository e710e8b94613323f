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

// Dispatcher sends events from the heads' outboxes to the event stream, in order.
// An event is sent by the process that committed it, or if that has died, by one
// other. It leaves the outbox only once the stream has acknowledged it.
type Dispatcher struct {
	*node.Node
	life    context.Context
	running sync.WaitGroup

	mu      sync.Mutex
	sending map[string]bool
	closed  bool
}

// NewDispatcher sends nothing until it is asked to [Dispatcher.Review] a model.
func NewDispatcher(life context.Context, n *node.Node) *Dispatcher {
	return &Dispatcher{Node: n, life: life, sending: make(map[string]bool)}
}

// Review starts sending a model's events, if that falls to this process.
func (d *Dispatcher) Review(model string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.closed && !d.sending[model] && d.mine(model) != nil {
		d.sending[model] = true
		d.running.Go(func() { d.deliver(model) })
	}
}

// Close waits, until the context ends, for the events that this process owes.
func (d *Dispatcher) Close(ctx context.Context) {
	for _, model := range d.Catalog.Names() {
		d.Review(model)
	}
	d.mu.Lock()
	d.closed = true
	d.mu.Unlock()
	pace.Join(ctx, &d.running)
}

// mine returns a model's head if this process should send its events.
func (d *Dispatcher) mine(model string) *store.Head {
	head := d.Catalog.Head(model)
	if !head.Exists() || len(head.Outbox) == 0 || d.life.Err() != nil {
		return nil
	}
	if sender := head.Outbox[0].Sender; sender == d.Group.Self() || !d.Group.Attends(sender, head) && d.Group.Chosen(model) {
		return head
	}
	return nil
}

func (d *Dispatcher) deliver(model string) {
	var last struct {
		epoch  string
		number uint64
	}
	for {
		d.mu.Lock()
		head := d.mine(model)
		if head == nil {
			delete(d.sending, model)
			d.mu.Unlock()
			return
		}
		d.mu.Unlock()
		if head.Epoch != last.epoch {
			last.epoch, last.number = head.Epoch, 0
		}
		if err := d.send(head, &last.number); err != nil {
			d.Fault(metrics.Events, model, err)
			_ = pace.Sleep(d.life, pace.Jitter(time.Second))
		}
	}
}

// send empties the outbox. It skips the events up to sent, and advances that,
// since a live subscriber would get them twice.
func (d *Dispatcher) send(head *store.Head, sent *uint64) error {
	isSent := func(e store.PendingEvent) bool { return e.Number <= *sent }
	for unsent := slices.DeleteFunc(slices.Clone(head.Outbox), isSent); len(unsent) > 0; {
		n, err := d.Store.Send(d.life, head, unsent)
		for _, pending := range unsent[:n] {
			*sent = pending.Number
			d.Metrics.Events.WithLabelValues(pending.Kind).Inc()
			d.log(pending)
		}
		if unsent = unsent[n:]; err != nil {
			return err
		}
	}
	_, err := d.Store.UpdateFrom(d.life, head, func(h *store.Head) error {
		if !h.Continues(head) {
			return store.ErrFenced
		}
		h.Outbox = slices.DeleteFunc(h.Outbox, isSent)
		return nil
	})
	return err
}

// log leaves out the events that quote rows.
func (d *Dispatcher) log(pending store.PendingEvent) {
	var event schemas.Event
	if pending.Kind == schemas.EventAlert || pending.Kind == schemas.EventRejected || schemas.JSON.Unmarshal(pending.Body, &event) != nil {
		return
	}
	level := slog.LevelInfo
	if pending.Kind == schemas.EventFailed {
		level = slog.LevelWarn
	}
	d.Log.Log(d.life, level, event.Message, "model", event.Model, "event", event.Kind)
}
