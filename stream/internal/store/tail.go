package store

import (
	"context"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/ogive-project/ogive/stream/internal/pace"
)

// Bell wakes a reader when its stream has stored something. Notices are sent at
// most once, so the reader also looks now and then without being told.
type Bell struct {
	pace.Nudge
	announced atomic.Uint64
	behind    pace.Backoff
}

// NewBell returns a bell that has not rung.
func NewBell() *Bell { return &Bell{Nudge: pace.NewNudge()} }

// Ring says that the stream holds this sequence number.
func (b *Bell) Ring(seq uint64) {
	b.announced.Store(seq)
	b.Send()
}

// Announced is the last sequence number that was rung.
func (b *Bell) Announced() uint64 { return b.announced.Load() }

// Await waits for a ring, or at most d. If the reader's cursor is short of what
// was announced, a lagging replica answered it, and the wait is brief.
func (b *Bell) Await(ctx context.Context, cursor uint64, d time.Duration) error {
	if cursor < b.Announced() {
		d = min(d, b.behind.Next())
	} else {
		b.behind = pace.Backoff{}
	}
	return b.Wait(ctx, d)
}

func announcedSeq(notice *nats.Msg) uint64 {
	seq, _ := strconv.ParseUint(serverHeader(notice.Header, jetstream.SequenceHeader), 10, 64)
	return seq
}

// tailPoll bounds the delay that a lost notice causes.
const tailPoll = 500 * time.Millisecond

// Tail follows the messages on some subjects of a stream. One goroutine may use it.
type Tail struct {
	log     Log
	subject string
	cursor  uint64
	bell    *Bell
	sub     *nats.Subscription
}

func (l Log) tail(cursor uint64, subject, notices string) (*Tail, error) {
	t := &Tail{log: l, subject: subject, cursor: cursor, bell: NewBell()}
	var err error
	t.sub, err = l.nc.Subscribe(notices, func(notice *nats.Msg) { t.bell.Ring(announcedSeq(notice)) })
	return t, err
}

// Read returns the next batch, which is empty if the tail has caught up.
func (t *Tail) Read(ctx context.Context) (batch []Message, more bool, err error) {
	batch, more, err = t.log.Read(ctx, t.cursor, t.subject)
	if err == nil && len(batch) > 0 {
		t.cursor = batch[len(batch)-1].Seq
	}
	return batch, more, err
}

// CatchUp visits the messages that have been stored since the last call.
func (t *Tail) CatchUp(ctx context.Context, visit func(Message)) (err error) {
	t.cursor, err = t.log.Scan(ctx, t.cursor, t.subject, visit)
	return err
}

// Await waits until there may be something to read.
func (t *Tail) Await(ctx context.Context) error { return t.bell.Await(ctx, t.cursor, tailPoll) }

// Close stops listening.
func (t *Tail) Close() { _ = t.sub.Unsubscribe() } // fails only if already closed
