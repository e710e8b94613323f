package store

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/ogive-project/ogive/schemas"
)

// DuplicateWindow is how long a message's id is remembered. The ids are rebuilt
// from the stored messages at a restart, so younger ones are never trimmed.
const DuplicateWindow = 2 * time.Minute

// MessageOverhead is about what a message's subject, headers and framing add on disk, in bytes.
const MessageOverhead = 128

// replyOverhead bounds the bytes of headers that a direct get adds to a message.
const replyOverhead = 512

// Rows is the stream of one model's observations. Its name holds the epoch, so
// that a model which is created again inherits nothing.
type Rows struct {
	Log
	Model, Epoch string
	store        *Store
}

// Rows returns the stream of a model in one epoch, which may not exist.
func (s *Store) Rows(model, epoch string) Rows {
	return Rows{s.log(s.rowStream(model, epoch)), model, epoch, s}
}

// AllRows lists the streams of one model's epochs, or with "*" of all models'.
func (s *Store) AllRows(ctx context.Context, model string) ([]Rows, error) {
	var all []Rows
	names, err := s.streamsOn(ctx, s.Observe(model))
	for _, name := range names {
		if model, epoch, ok := s.parseRowStream(name); ok {
			all = append(all, s.Rows(model, epoch))
		}
	}
	return all, err
}

// Provide makes the stream, with its first message after cursor, unless it
// exists. It settles for less than capacity where disk is short.
func (r Rows) Provide(ctx context.Context, capacity int64, cursor uint64) error {
	if err := r.store.RemoveStrays(ctx, r.Model); err != nil {
		return err
	}
	switch err := r.store.createWithin(ctx, capacity, func(capacity int64) error { return r.create(ctx, capacity, cursor) }); {
	case HasCode(err, codeOverlap):
		return schemas.Errorf(schemas.CodeBadRequest, "another stream already captures %s; remove it, or use another --prefix", r.store.Observe(r.Model))
	case HasCode(err, codeNoPeers):
		return schemas.Errorf(schemas.CodeOverloaded, "too few NATS servers are up to hold another stream (%v); try again when they are", err)
	case err != nil:
		return err
	}
	head, err := r.store.Head(ctx, r.Model)
	if err == nil && (head.Deleted || head.Epoch != r.Epoch) {
		return errors.Join(Unknown(r.Model), r.Delete(ctx))
	}
	return err
}

// RemoveStrays deletes the streams that a model's earlier epochs have left.
func (s *Store) RemoveStrays(ctx context.Context, model string) error {
	// A head is written before its stream, so in this order no stream is newer
	// than the head that it is judged by.
	all, err := s.AllRows(ctx, model)
	if err != nil || len(all) == 0 {
		return err
	}
	head, err := s.Head(ctx, model)
	for _, rows := range all {
		if err == nil && (head.Deleted || head.Epoch != rows.Epoch) {
			err = rows.Delete(ctx)
		}
	}
	return err
}

func (r Rows) create(ctx context.Context, capacity int64, cursor uint64) error {
	ctx, cancel := context.WithTimeout(ctx, 2*Timeout)
	defer cancel()
	s := r.store
	config := jetstream.StreamConfig{
		Name:        r.name,
		Subjects:    []string{s.Observe(r.Model)},
		Replicas:    s.replicas,
		MaxBytes:    capacity,
		Discard:     jetstream.DiscardNew, // refuse producers; never drop unread rows
		Duplicates:  s.Duplicates,
		AllowDirect: true,
		RePublish:   s.notices(s.Observe(r.Model), "rows", r.Model),
	}
	if cursor > 0 {
		config.FirstSeq = cursor + 1
	}
	// Beyond a leaf node, a message that cannot be read would close the link at each try.
	if local, _ := s.nc.ConnectedServerJetStream(); !local && s.nc.ConnectedClusterName() == "" || s.nc.ConnectedDomain() != s.Domain() {
		config.MaxMsgSize = int32(s.nc.MaxPayload() - replyOverhead)
	}
	_, err := s.js.CreateStream(ctx, config)
	return err
}

// Usage asks the leader. The error is [jetstream.ErrStreamNotFound] if the
// stream does not exist.
func (r Rows) Usage(ctx context.Context) (Usage, error) { return r.store.usage(ctx, r.Log) }

// Fit grows the stream if it was crowded when it was measured, or shrinks it if it was
// roomy, and returns its capacity. The error is [ErrNoRoom] if JetStream refused any
// growth, and [ErrFenced] if the measurement is out of date.
func (r Rows) Fit(ctx context.Context, measured Usage, bounds Bounds) (int64, error) {
	return r.store.fit(ctx, r.Log, measured, bounds)
}

// Next is [Log.Next] for rows. It asks the leader only about what a replica lacks,
// since the leader's answer may be too large for a leaf node's link.
func (r Rows) Next(ctx context.Context, cursor uint64, subject string) (Message, error) {
	m, err := r.askReplica(ctx, position{Seq: cursor + 1, NextFor: cmp.Or(subject, ">")})
	if err != nil {
		return r.Log.Next(ctx, cursor, subject)
	}
	// A replica stores messages in order, so those that it passed over were deleted,
	// unless it has lost them.
	if m.Seq > cursor+1 && subject == "" {
		if first, err := r.askLeader(ctx, position{Seq: cursor + 1}); !IsAbsent(err) {
			return first, err
		}
	}
	return m, nil
}

// FirstSince returns the first message stored at or after a time. The error is
// [jetstream.ErrMsgNotFound] if the leader has none.
func (r Rows) FirstSince(ctx context.Context, at time.Time) (Message, error) {
	since := position{Since: &at, NextFor: ">"}
	if m, err := r.askReplica(ctx, since); err == nil {
		return m, nil
	}
	return r.askLeader(ctx, since)
}

// Trim removes the messages up to and including through, but for the last one that
// came from the source: after a restart, JetStream goes on copying from that one.
func (r Rows) Trim(ctx context.Context, through uint64, source Source) error {
	last, err := r.LastCopied(ctx, source)
	if err != nil {
		return err
	}
	if last.At > 0 && last.At <= through {
		if err := r.store.purge(ctx, r.Log, jetstream.WithPurgeSubject(r.store.Observe(r.Model)), jetstream.WithPurgeSequence(through+1)); err != nil {
			return err
		}
		through = last.At - 1
	}
	if through == 0 { // JetStream takes a purge up to sequence 1 for one of everything
		return nil
	}
	return r.store.purge(ctx, r.Log, jetstream.WithPurgeSequence(through+1))
}

// Delete removes the stream. It succeeds if there is none.
func (r Rows) Delete(ctx context.Context) error { return r.store.deleteStream(ctx, r.Log) }

// Listener hears of a stream's new messages.
type Listener []*nats.Subscription

// Listen calls stored with the sequence number and rough size on disk of each
// new message, at most once.
func (r Rows) Listen(stored func(seq uint64, bytes int64)) (l Listener, err error) {
	for _, subject := range []string{r.Model, r.Model + ".>"} { // the second, once it has a source
		sub, err := r.nc.Subscribe(r.store.notice("rows", subject), func(notice *nats.Msg) {
			if serverHeader(notice.Header, jetstream.StreamHeader) == r.name {
				size, _ := strconv.ParseInt(serverHeader(notice.Header, nats.MsgSize), 10, 64)
				stored(announcedSeq(notice), size+MessageOverhead)
			}
		})
		if err != nil {
			l.Unsubscribe()
			return nil, err
		}
		l = append(l, sub)
	}
	return l, nil
}

// Unsubscribe stops listening.
func (l Listener) Unsubscribe() {
	for _, sub := range l {
		_ = sub.Unsubscribe() // fails only on a closed connection
	}
}
