package store

import (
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

// Create makes the stream, with room for capacity bytes and its first message
// after cursor. It succeeds if the stream exists.
func (r Rows) Create(ctx context.Context, capacity int64, cursor uint64) error {
	ctx, cancel := context.WithTimeout(ctx, 2*Timeout)
	defer cancel()
	s := r.store
	config := jetstream.StreamConfig{
		Name:        r.name,
		Subjects:    []string{s.Observe(r.Model)},
		Replicas:    s.replicas,
		MaxBytes:    capacity,
		Discard:     jetstream.DiscardNew, // refuse producers; never drop unread rows
		Duplicates:  DuplicateWindow,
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
	if HasCode(err, codeNoStorage) || HasCode(err, codeTooManyStreams) || HasCode(err, codeNoPeers) {
		return errors.Join(ErrNoRoom, err)
	}
	return err
}

// Usage is the state of a stream of rows.
type Usage struct {
	First, Last     uint64
	Bytes, Capacity int64
	Replicas        int
	Now             time.Time // by the server's clock
}

// Usage asks the leader. The error is [jetstream.ErrStreamNotFound] if the
// stream does not exist.
func (r Rows) Usage(ctx context.Context) (Usage, error) {
	info, err := r.store.streamInfo(ctx, r.Log)
	if err != nil {
		return Usage{}, err
	}
	state, config := info.State, info.Config
	return Usage{state.FirstSeq, state.LastSeq, int64(state.Bytes), config.MaxBytes, config.Replicas, info.TimeStamp}, nil
}

// Resize changes the stream's capacity, and brings its replication in line with
// the store's. A capacity below what is stored would drop rows.
func (r Rows) Resize(ctx context.Context, capacity int64) error {
	info, err := r.store.streamInfo(ctx, r.Log)
	if err != nil {
		return err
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
