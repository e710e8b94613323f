package store

import (
	"context"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// A server that syncs every write spends most of an event's cost on its fsync. An
// atomic batch (NATS ADR-50) shares one among many events, which remain messages of their own.
const (
	// minBatchEvents is where a batch starts to pay: staging one costs about six fsyncs.
	minBatchEvents = 16
	// maxBatchEvents is the server's default limit.
	maxBatchEvents = 1000

	headerBatchID       = "Nats-Batch-Id"
	headerBatchSequence = "Nats-Batch-Sequence"
	headerBatchCommit   = "Nats-Batch-Commit"
)

// takesBatches reports whether the store is on a single server that is known to sync a
// batch once. A cluster's servers may differ in version, and its log shares fsyncs anyway.
func (s *Store) takesBatches() bool {
	local, _ := s.nc.ConnectedServerJetStream()
	return local && s.nc.ConnectedClusterName() == "" && s.nc.domain == "" && atLeast(s.nc.ConnectedServerVersion(), 15)
}

// allowBatches lets an event stream that was made without batches take them. If that
// fails, events are sent singly.
func (s *Store) allowBatches(ctx context.Context) {
	if !s.takesBatches() {
		return
	}
	info, err := s.streamInfo(ctx, s.eventLog())
	if err == nil && !info.Config.AllowAtomicPublish {
		info.Config.AllowAtomicPublish = true
		err = s.updateStream(ctx, info.Config)
	}
	s.batching.Store(err == nil)
}

// Send publishes the first of some events from a head's outbox, and perhaps more of
// them. It returns how many are stored, which is valid even with an error.
func (s *Store) Send(ctx context.Context, head *Head, events []PendingEvent) (stored int, err error) {
	// The first goes alone, since subscribers hear even the events of a batch that is
	// refused: as it would be by a full stream, or if a predecessor had sent some of them.
	ack, err := s.publishEvent(ctx, s.eventMessage(head, events[0]))
	if err != nil {
		return 0, err
	}
	rest := events[1:min(len(events), 1+maxBatchEvents)]
	if ack.Duplicate || len(rest) < minBatchEvents || !s.batching.Load() {
		return 1, nil
	}
	if err := s.sendBatch(ctx, head, rest); err != nil {
		s.batching.Store(false) // for good, or each new try could repeat the batch to subscribers
		return 1, fmt.Errorf("storing %d events together: %w; they are sent singly from now on", len(rest), err)
	}
	return 1 + len(rest), nil
}

// sendBatch stores all of the events, or none.
func (s *Store) sendBatch(ctx context.Context, head *Head, events []PendingEvent) (err error) {
	id := NewID()
	for i := 0; i < len(events) && err == nil; i++ {
		m := s.eventMessage(head, events[i])
		m.Header.Set(headerBatchID, id)
		if m.Header.Set(headerBatchSequence, strconv.Itoa(i+1)); i+1 < len(events) {
			err = s.nc.PublishMsg(m)
		} else {
			m.Header.Set(headerBatchCommit, "1")
			_, err = s.publishEvent(ctx, m)
		}
	}
	return err
}

func (s *Store) eventMessage(head *Head, event PendingEvent) *nats.Msg {
	id := fmt.Sprintf("%s.%s.%d", head.Model, head.Epoch, event.Number)
	return &nats.Msg{Subject: s.Event(head.Model, event.Kind), Data: event.Body, Header: nats.Header{jetstream.MsgIDHeader: {id}}}
}

func (s *Store) publishEvent(ctx context.Context, m *nats.Msg) (*jetstream.PubAck, error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	return s.js.PublishMsg(ctx, m)
}
