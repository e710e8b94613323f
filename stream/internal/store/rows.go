package store

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/ogive-project/ogive/schemas"
)

// DuplicateWindow is how long a message's id is remembered. The ids are rebuilt
// from the stored messages at a restart, so younger ones are never trimmed.
const DuplicateWindow = 2 * time.Minute

// ErrNoRoom says that JetStream will not reserve the disk for a stream.
var ErrNoRoom = errors.New("JetStream has no room")

// Rows is the stream of one model's observations. Its name holds the epoch, so
// that a model which is created again inherits nothing.
type Rows struct {
	Log
	Model, Epoch string
	store        *Store
}

// Rows returns the stream of a model in one epoch, which may not exist.
func (s *Store) Rows(model, epoch string) Rows {
	return Rows{Log{s.nc, s.rowStream(model, epoch)}, model, epoch, s}
}

// AllRows lists the streams of one model's epochs, or with "*" of all models'.
func (s *Store) AllRows(ctx context.Context, model string) ([]Rows, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*Timeout)
	defer cancel()
	var all []Rows
	names := s.js.StreamNames(ctx, jetstream.WithStreamListSubject(s.Observe(model)))
	for name := range names.Name() {
		if model, epoch, ok := s.parseRowStream(name); ok {
			all = append(all, s.Rows(model, epoch))
		}
	}
	return all, names.Err()
}

// Every stream reserves its capacity on disk. A few models each get room for a
// long burst; many share that room, down to what the largest message needs in a
// stream that is a third full, and so has not yet grown.
const (
	sharedCapacity = 1 << 30
	mostCapacity   = 256 << 20
	leastCapacity  = schemas.MaxMessageBytes*3/2 + 1<<19
)

// RestingCapacity is the capacity of a quiet stream among so many models.
func RestingCapacity(models int, limit int64) int64 {
	return min(max(sharedCapacity/int64(max(models, 1)), leastCapacity), mostCapacity, limit)
}

// Provide makes the stream, with its first message after cursor, unless it
// exists. It settles for less than capacity where disk is short.
func (r Rows) Provide(ctx context.Context, capacity int64, cursor uint64) error {
	if err := r.store.RemoveStrays(ctx, r.Model); err != nil {
		return err
	}
	err := r.create(ctx, capacity, cursor)
	for errors.Is(err, ErrNoRoom) && capacity > leastCapacity {
		capacity = max(capacity/4, leastCapacity)
		err = r.create(ctx, capacity, cursor)
	}
	if err != nil {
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
	_, err := s.js.CreateStream(ctx, config)
	switch {
	case errors.Is(err, jetstream.ErrStreamNameAlreadyInUse):
		return nil
	case HasCode(err, codeOverlap):
		return schemas.Errorf(schemas.CodeBadRequest, "another stream already captures %s; remove it, or use another --prefix", s.Observe(r.Model))
	}
	return roomError(err)
}

func roomError(err error) error {
	// A cluster gives one code whether its servers are full or down.
	noPeers := HasCode(err, codeNoPeers)
	switch {
	case HasCode(err, codeNoStorage), HasCode(err, codeTooManyStreams), noPeers && strings.Contains(err.Error(), "insufficient storage"):
		return fmt.Errorf("%w (%v)", ErrNoRoom, err)
	case noPeers:
		return schemas.Errorf(schemas.CodeOverloaded, "too few NATS servers are up to hold another stream (%v); try again when they are", err)
	}
	return err
}

// Usage is the state of a stream of rows.
type Usage struct {
	First, Last     uint64
	Bytes, Capacity int64
	Replicas        int
	Duplicates      time.Duration
	// Holes says that a message after the first has been deleted.
	Holes bool
	Now   time.Time // by the server's clock
}

// Usage asks the leader. The error is [jetstream.ErrStreamNotFound] if the
// stream does not exist.
func (r Rows) Usage(ctx context.Context) (Usage, error) {
	info, err := r.store.streamInfo(ctx, r.Log)
	if err != nil {
		return Usage{}, err
	}
	state, config := info.State, info.Config
	return Usage{state.FirstSeq, state.LastSeq, int64(state.Bytes), config.MaxBytes, config.Replicas, config.Duplicates, state.NumDeleted > 0, info.TimeStamp}, nil
}

// Resize changes the capacity of a stream that is still as it was measured, and
// brings its replication in line with the store's. A capacity below what is stored
// would drop rows, so a process that was paused must not set an old figure.
func (r Rows) Resize(ctx context.Context, measured Usage, capacity int64) error {
	info, err := r.store.streamInfo(ctx, r.Log)
	if err != nil {
		return err
	}
	if info.Config.MaxBytes != measured.Capacity || capacity < measured.Capacity && capacity < 4*int64(info.State.Bytes) {
		return ErrFenced
	}
	ctx, cancel := context.WithTimeout(ctx, 2*Timeout)
	defer cancel()
	info.Config.MaxBytes, info.Config.Replicas = capacity, max(info.Config.Replicas, r.store.replicas)
	_, err = r.store.js.UpdateStream(ctx, info.Config)
	return roomError(err)
}

// FirstSince asks the leader for the first message stored at or after a time.
// The error is [jetstream.ErrMsgNotFound] if there is none.
func (r Rows) FirstSince(ctx context.Context, at time.Time) (Message, error) {
	return r.askLeader(ctx, position{Since: &at, NextFor: ">"})
}

// Trim removes the messages up to and including through.
func (r Rows) Trim(ctx context.Context, through uint64) error {
	return r.store.purge(ctx, r.Log, jetstream.WithPurgeSequence(through+1))
}

// Delete removes the stream. It succeeds if there is none.
func (r Rows) Delete(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*Timeout)
	defer cancel()
	if err := r.store.js.DeleteStream(ctx, r.name); !errors.Is(err, jetstream.ErrStreamNotFound) {
		return err
	}
	return nil
}

// Listen calls stored with the sequence number and rough size on disk of each
// new message, at most once.
func (r Rows) Listen(stored func(seq uint64, bytes int64)) (*nats.Subscription, error) {
	return r.nc.Subscribe(r.store.notice("rows", r.Model), func(notice *nats.Msg) {
		if serverHeader(notice.Header, jetstream.StreamHeader) == r.name {
			size, _ := strconv.ParseInt(serverHeader(notice.Header, nats.MsgSize), 10, 64)
			stored(announcedSeq(notice), size+MessageOverhead)
		}
	})
}

// MessageOverhead is about what a message's subject, headers and framing add on disk.
const MessageOverhead = 128
