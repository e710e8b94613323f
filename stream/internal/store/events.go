package store

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/go-faster/jx"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/ogive-project/ogive/schemas"
)

const (
	// maxEventBytes and maxEventAge bound the events of all models together.
	maxEventBytes = 256 << 20
	maxEventAge   = 30 * 24 * time.Hour
	// maxEventsPerKind is kept for each model, so that its rejections cannot push out
	// its alerts, or another model's.
	maxEventsPerKind = 5000
	// eventDuplicateWindow outlasts a restart of the process that was sending.
	eventDuplicateWindow = 10 * time.Minute
)

func (s *Store) eventStreamConfig() jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name:               s.eventStream(),
		Subjects:           []string{s.Event("*", "*")},
		Replicas:           s.replicas,
		MaxBytes:           maxEventBytes,
		MaxAge:             maxEventAge,
		MaxMsgsPerSubject:  maxEventsPerKind,
		Duplicates:         eventDuplicateWindow,
		AllowDirect:        true,
		AllowAtomicPublish: s.takesBatches(),
		RePublish:          s.notices(s.Prefix+".event.>", "events", ">"),
	}
}

// PurgeModel removes a model's events, scores and state, which quote its rows.
func (s *Store) PurgeModel(ctx context.Context, model string) error {
	scores := s.purgeBefore(ctx, s.scoreLog(), s.Score(model), 0)
	if errors.Is(scores, jetstream.ErrStreamNotFound) {
		scores = nil
	}
	return errors.Join(scores, s.purgeBefore(ctx, s.eventLog(), s.Event(model, "*"), 0), s.purgeState(ctx, model, ">", 0))
}

// purgeBefore removes a subject's messages before the number seq, or with 0 all.
func (s *Store) purgeBefore(ctx context.Context, log Log, subject string, seq uint64) error {
	return s.purge(ctx, log, jetstream.WithPurgeSubject(subject), jetstream.WithPurgeSequence(seq))
}

func (r *Reader) eventLog() Log { return r.log(r.eventStream()) }

// Events returns the feed of a model's events, or with "" of all models'. If
// kinds are given, it has only those.
func (r *Reader) Events(model string, kinds ...string) (Feed, error) {
	model, err := modelToken(model)
	f := Feed{log: r.eventLog(), subject: r.Event(model, "*"), notices: r.notice("events", model+".*")}
	for _, kind := range slices.Compact(slices.Sorted(slices.Values(kinds))) {
		err = cmp.Or(err, schemas.CheckEventKind(kind))
		f.only = append(f.only, r.Event(model, kind))
	}
	return f, err
}

// DecodeEvent reports false for a message that is no event, since anyone who may
// publish can put one in the stream.
func DecodeEvent(m Message) (event schemas.Event, ok bool) {
	err := schemas.JSON.Unmarshal(m.Data, &event)
	return event, err == nil && event.Kind == schemas.LastToken(m.Subject)
}

// IsEvent reports whether a message is one JSON object, of the kind that its subject
// names. It is for passing an event on as it is, at a tenth of the cost of decoding it.
func IsEvent(m Message) bool {
	d, kind := jx.DecodeBytes(m.Data), ""
	err := d.ObjBytes(func(d *jx.Decoder, name []byte) (err error) {
		if string(name) != "kind" {
			return d.Skip()
		}
		kind, err = d.Str()
		return err
	})
	return err == nil && d.Skip() == io.EOF && kind == schemas.LastToken(m.Subject) && utf8.Valid(m.Data)
}
