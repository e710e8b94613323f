package store

import (
	"context"
	"errors"
	"iter"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/ogive-project/ogive/stream/internal/pace"
)

// Notifier wakes a reader when its stream has stored something. Notices are sent at
// most once, so the reader also looks now and then without being told.
type Notifier struct {
	pace.Nudge
	announced atomic.Uint64
	behind    pace.Backoff
}

// NewNotifier returns a notifier that has announced nothing.
func NewNotifier() *Notifier { return &Notifier{Nudge: pace.NewNudge()} }

// Notify announces a sequence number and wakes the reader.
func (n *Notifier) Notify(seq uint64) {
	n.Announce(seq)
	n.Send()
}

// Announce says that the stream holds this sequence number.
func (n *Notifier) Announce(seq uint64) {
	for known := n.Announced(); known < seq && !n.announced.CompareAndSwap(known, seq); {
		known = n.Announced()
	}
}

// Forget discards what was announced, once the stream has gone back to an earlier state.
func (n *Notifier) Forget() { n.announced.Store(0) }

// Announced is the highest sequence number that was announced.
func (n *Notifier) Announced() uint64 { return n.announced.Load() }

// Await waits for a notice, or at most d. If the reader's cursor is short of what
// was announced, a lagging replica answered it, and the wait is brief.
func (n *Notifier) Await(ctx context.Context, cursor uint64, d time.Duration) error {
	if cursor < n.Announced() {
		d = min(d, n.behind.Next())
	} else {
		n.behind = pace.Backoff{}
	}
	return n.Wait(ctx, d)
}

func announcedSeq(notice *nats.Msg) uint64 {
	seq, _ := strconv.ParseUint(serverHeader(notice.Header, jetstream.SequenceHeader), 10, 64)
	return seq
}

const (
	// tailPoll bounds the delay that a lost notice causes.
	tailPoll = 500 * time.Millisecond
	// maxReplicaLag is how long a replica may trail the notices before the leader is asked.
	maxReplicaLag = 100 * time.Millisecond
)

// ErrRewound says that the server has lost its data, or been restored, and that
// a tail has started again from the first message.
var ErrRewound = errors.New("the stream has gone back to an earlier state")

// Tail follows the messages on some subjects of a stream. One goroutine at a time
// may read it, and one may wait on it.
type Tail struct {
	log      Log
	subject  string
	notifier *Notifier
	sub      *nats.Subscription
	cursor   atomic.Uint64
	at       time.Time               // of the message at the cursor, if it was read
	lagging  time.Time               // since when reads have fallen short of the notices
	notice   atomic.Pointer[Message] // the latest
}

func (l Log) tail(cursor uint64, subject, notices string) *Tail {
	t := &Tail{log: l, subject: subject, notifier: NewNotifier()}
	t.cursor.Store(cursor)
	// This fails only on a closed connection, which the first read reports.
	t.sub, _ = l.nc.Subscribe(notices, func(notice *nats.Msg) {
		m, _ := stored(notice)
		t.notice.Store(&m)
		t.notifier.Notify(m.Seq)
	})
	return t
}

// Read returns the next batch, which is empty if the tail has caught up. The batch
// is valid even with an error.
func (t *Tail) Read(ctx context.Context) (batch []Message, more bool, err error) {
	if n := t.notice.Load(); n != nil && !t.at.IsZero() && n.Seq <= t.cursor.Load() && n.Time.After(t.at) {
		t.at = time.Time{}
		t.cursor.Store(0)
		t.notice.Store(nil)
		t.notifier.Forget()
		return nil, true, ErrRewound
	}
	announced := t.notifier.Announced()
	batch, more, err = t.log.Read(ctx, t.cursor.Load(), t.subject)
	t.advance(batch)
	switch {
	case more:
	case t.cursor.Load() >= announced:
		t.lagging = time.Time{}
	case t.lagging.IsZero():
		t.lagging = time.Now()
	case time.Since(t.lagging) > maxReplicaLag:
		return t.readLeader(ctx, batch)
	}
	return batch, more, err
}

// readLeader adds one message from the leader to a batch.
func (t *Tail) readLeader(ctx context.Context, batch []Message) ([]Message, bool, error) {
	m, err := t.log.Next(ctx, t.cursor.Load(), t.subject)
	if err == nil {
		batch = append(batch, m)
		t.advance(batch)
	} else if IsAbsent(err) { // what was announced has since been removed
		t.notifier.Forget()
		return batch, false, nil
	}
	return batch, err == nil, err
}

func (t *Tail) advance(batch []Message) {
	if n := len(batch); n > 0 {
		t.cursor.Store(batch[n-1].Seq)
		t.at = batch[n-1].Time
	}
}

// Position is the place of the last message that was read.
func (t *Tail) Position() Position { return Position{t.cursor.Load(), t.at} }

// Stored yields the messages that the stream is known to hold, and waits for no
// new ones. It ends after the first error.
func (t *Tail) Stored(ctx context.Context) iter.Seq2[Message, error] {
	return func(yield func(Message, error) bool) {
		for {
			batch, more, err := t.Read(ctx)
			for _, m := range batch {
				if !yield(m, nil) {
					return
				}
			}
			if err == nil && !more {
				if t.cursor.Load() >= t.notifier.Announced() {
					return
				}
				err = t.Await(ctx)
			}
			if err != nil && err != ErrRewound {
				yield(Message{}, err)
				return
			}
		}
	}
}

// Await waits until there may be something to read.
func (t *Tail) Await(ctx context.Context) error {
	return t.notifier.Await(ctx, t.cursor.Load(), tailPoll)
}

// Close stops listening.
func (t *Tail) Close() { _ = t.sub.Unsubscribe() } // fails only if already closed
