package follow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ogive-project/ogive/online"
	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/metrics"
	"github.com/ogive-project/ogive/stream/internal/pace"
	"github.com/ogive-project/ogive/stream/internal/rpc"
	"github.com/ogive-project/ogive/stream/internal/store"
)

const (
	// linger lets small messages gather, so that they share a read.
	linger = 20 * time.Millisecond
	// A quiet stream is read now and then, in case a notice was lost: firstPoll after
	// its last message, and then at intervals that grow by pollGrowth up to lastPoll.
	// Doubling would take twice the reads, which are most of what a quiet model costs.
	firstPoll  = 250 * time.Millisecond
	pollGrowth = 4
	lastPoll   = 20 * time.Second
	// With many models the longest interval is pollPerModel for each. A read costs
	// about 0.2 ms of CPU with the server's part, so polls take 0.1% of a core.
	pollPerModel = 250 * time.Millisecond
)

// follower is one term of a lease. One goroutine drives it.
type follower struct {
	*assignment
	// lease is the head that began the term, and head the latest one.
	lease, head *store.Head

	mu   sync.Mutex // held to change the loop, and by others to read it
	loop *online.Loop
	// attached says that the loop has its models, and lastRead is when it last read a
	// message that no follower had read before.
	attached bool
	lastRead time.Time
	// updates says which of the head's specs the loop has, or is -1.
	updates  int
	switches []store.Switch
	// loadAgain is when a snapshot that failed to load may be tried again.
	loadAgain time.Time

	// cursor is the last message that the loop has seen, and at when it was stored.
	cursor atomic.Uint64
	at     time.Time
	// counted is where the cursor stood before the stream was last rewound.
	counted store.Position
	// stalls counts the reads in a row that fell short of what was announced.
	stalls int
	// importing is when a message of an import was last read.
	importing time.Time
	// panicked is the last version whose panic in scoring was reported.
	panicked uint64

	scores scoreQueue
	// alerts wait for Alertmanager, and notified says that it knows what is open.
	alerts   []schemas.Alert
	notified bool
	// nextTick is the earliest time for another empty message.
	nextTick time.Time

	uncommitted
	published published
}

// follow runs until the assignment ends, or an error ends the term.
func (f *follower) follow(ctx context.Context) error {
	defer f.scores.sending.Wait() // or the next term's scores could overtake them
	var retry pace.Backoff
	for poll := firstPoll; f.assigned.Err() == nil; {
		if !f.refresh() {
			return store.ErrFenced
		}
		before := f.cursor.Load()
		more, readErr := f.read(ctx)
		if errors.Is(readErr, schemas.ErrUnknownModel) {
			return store.ErrFenced
		} else if errors.Is(readErr, errOutcomeUnknown) {
			return readErr
		}
		readErr = cmp.Or(readErr, f.adopt(ctx))
		wake, err := f.settle(ctx, more)
		if err != nil {
			return err
		}
		poll = min(pollGrowth*poll, max(lastPoll, time.Duration(f.Catalog.Count())*pollPerModel))
		switch {
		case readErr != nil:
			if readErr != errNotCreated {
				f.Fault(metrics.Follower, f.model, readErr)
			}
			f.unverified.Store(true)
			_ = f.notifier.Wait(f.assigned, retry.Next())
			continue
		case more:
			continue
		case f.cursor.Load() != before:
			poll = firstPoll
			_ = pace.Sleep(f.assigned, linger)
		}
		retry = pace.Backoff{}
		_ = f.notifier.Await(f.assigned, f.cursor.Load(), time.Until(earliest(wake, time.Now().Add(pace.Jitter(poll)))))
	}
	return nil
}

// refresh takes up the latest head, if the lease still stands in it.
func (f *follower) refresh() bool {
	head := f.Catalog.Head(f.model)
	if head.SameLease(f.lease) {
		f.head = head
	}
	return f.head == head
}

// earliest takes the zero time for never.
func earliest(times ...time.Time) (first time.Time) {
	for _, t := range times {
		if first.IsZero() || !t.IsZero() && t.Before(first) {
			first = t
		}
	}
	return first
}

// read passes the next batch of messages to the loop.
func (f *follower) read(ctx context.Context) (more bool, err error) {
	if f.unverified.Swap(false) {
		if err := f.verify(ctx); err != nil {
			return false, err
		}
	}
	if err := f.reading.Take(ctx); err != nil {
		return false, err
	}
	defer f.reading.Release()
	batch, more, err := f.next(ctx)
	if err != nil || len(batch) == 0 {
		return false, err
	}
	if err := f.attach(ctx); err != nil {
		return false, err
	}
	f.refresh() // the batch may hold rows that were sent after an update
	f.notifier.Announce(batch[len(batch)-1].Seq)
	next := rowsOf(batch[0])
	for i, m := range batch {
		rows := next
		if i+1 < len(batch) {
			next = rowsAhead(batch[i+1])
		}
		if m.Seq != f.cursor.Load()+1 {
			return true, nil
		}
		if err := f.adopt(ctx); err != nil {
			return false, err
		}
		if f.observe(m, rows); f.scores.count >= scoresPerSend {
			f.startScores(ctx)
		}
	}
	return more, nil
}

func (f *follower) observe(m store.Message, rows decoder) {
	defer f.cursor.Store(m.Seq)
	if m.Seq <= f.counted.Cursor && !m.Time.After(f.counted.At) {
		return
	}
	if !f.replaying() {
		f.lastRead = time.Now()
	}
	message, err := f.decode(m, rows)
	if message.Source != "" || message.History {
		f.importing = time.Now()
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	out := f.loop.Observe(message)
	f.noteFindings(m.Seq, &out)
	f.noteRejections(m.Seq, &out, err)
	f.keepScores(out.Scores)
	f.keepAlerts(out.Alerts)
	f.at = m.Time
	f.unsaved += int64(len(m.Data)) + store.MessageOverhead
	f.published.stale = true
}

// decoder returns the rows of a message.
type decoder func() (*schemas.Table, error)

func rowsOf(m store.Message) decoder {
	return func() (*schemas.Table, error) { return rpc.EncodingOf(m.Header).DecodeRows(m.Data) }
}

// rowsAhead starts to decode a large message on another core.
func rowsAhead(m store.Message) decoder {
	const worthACore = 16 << 10 // bytes, which take about ten times as long as waking one
	if len(m.Data) < worthACore {
		return rowsOf(m)
	}
	rows := sync.OnceValues(rowsOf(m))
	go func() {
		defer func() { _ = recover() }() // the follower's own call panics again
		rows()
	}()
	return rows
}

// decode leaves the rows nil in a message that cannot be read, and counts them as lost.
func (f *follower) decode(m store.Message, decoded decoder) (online.Message, error) {
	rows, err := decoded()
	if err != nil {
		return online.Message{At: m.Time, Lost: schemas.RowsLost(err)}, err
	}
	// The headers on a user's own subject are not meant for ogive.
	if fields, history, copied := f.rows.Origin(f.head, m); copied {
		for _, field := range fields {
			fill(rows, field)
		}
		return online.Message{At: m.Time, Rows: rows, History: history}, nil
	}
	source := m.Header.Get(schemas.HeaderSource)
	if source == "" {
		return online.Message{At: m.Time, Rows: rows}, nil
	}
	offset, err := strconv.ParseUint(m.Header.Get(schemas.HeaderOffset), 10, 62)
	if err != nil || len(source) > schemas.MaxSourceBytes {
		return online.Message{At: m.Time, Lost: rows.Rows}, fmt.Errorf("the header %s must have at most %d bytes, and come with a row number in %s",
			schemas.HeaderSource, schemas.MaxSourceBytes, schemas.HeaderOffset)
	}
	return online.Message{At: m.Time, Rows: rows, Source: source, Offset: int64(offset)}, nil
}

// fill gives every row a field, in place of any that it has of that name.
func fill(t *schemas.Table, field schemas.Field) {
	column := schemas.Column{Name: field.Name}
	for range t.Rows {
		column.Append(field.Value)
	}
	t.Columns = append(slices.DeleteFunc(t.Columns, func(c schemas.Column) bool { return schemas.SameName(c.Name, field.Name) }), column)
}

// replaying reports whether an earlier follower has already read the next message.
func (f *follower) replaying() bool { return f.cursor.Load() < f.published.replayTo }

// settle commits and publishes what is due, and says when more will be.
func (f *follower) settle(ctx context.Context, more bool) (wake time.Time, err error) {
	f.share()
	f.notifyAlertmanager()
	if err := f.sendScores(ctx); err != nil {
		return time.Time{}, err
	}
	commitAt, err := f.commit(ctx, more)
	if err != nil {
		return time.Time{}, err
	}
	publishAt, err := f.publish(ctx)
	return earliest(commitAt, publishAt, f.loadRetry(), f.release(), f.passTime(ctx)), err
}
