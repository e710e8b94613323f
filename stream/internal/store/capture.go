package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/ogive-project/ogive/schemas"
)

// The capture stream is only a stage on the way to the models' streams, and drops
// its oldest messages beyond these limits.
const (
	// captureCapacity is in bytes, and holds a burst of 100,000 messages of 500 bytes.
	captureCapacity = 64 << 20
	// captureAge outlasts an outage of the ingest role, in which a model's stream cannot grow.
	captureAge = time.Hour
)

// SetCaptured changes the subjects that the capture stream takes in. It makes the
// stream for the first, and deletes it with the last.
//
// The stream never acknowledges, so a request on one of its subjects is answered only
// by the user's own services.
func (s *Store) SetCaptured(ctx context.Context, change func(subjects []string) ([]string, error)) error {
	log := s.log(s.CaptureStream())
	var before []string
	info, err := s.streamInfo(ctx, log)
	if err == nil {
		before = info.Config.Subjects
	} else if !errors.Is(err, jetstream.ErrStreamNotFound) {
		return err
	}
	after, err := change(slices.Clone(before))
	switch {
	case err != nil || slices.Equal(before, after):
		return err
	case len(after) == 0:
		return s.deleteStream(ctx, log)
	case len(before) == 0:
		config := jetstream.StreamConfig{Name: log.name, Subjects: after, NoAck: true, MaxAge: captureAge}
		// Nobody waits for this stream, so with an fsync for each message a burst would queue
		// in the server's memory, unseen. Only a single copy can do without, from NATS 2.12.
		if s.replicas == 1 && atLeast(s.nc.ConnectedServerVersion(), 12) {
			config.PersistMode = jetstream.AsyncPersistMode
		}
		if err = s.ensureStream(ctx, config, s.share(captureCapacity)); err == nil {
			return s.SetCaptured(ctx, change) // another process may have made it first
		}
	default:
		if info.Config.Subjects = after; info.Config.PersistMode != jetstream.AsyncPersistMode {
			info.Config.Replicas = max(info.Config.Replicas, s.replicas)
		}
		err = s.updateStream(ctx, info.Config)
	}
	if HasCode(err, codeOverlap) {
		return schemas.Errorf(schemas.CodeBadRequest, "ogive would have to store the subjects %.200q, and another stream holds some of them; choose a subject that lies within that stream, or apart from it", after)
	}
	for _, subject := range before {
		if err == nil && !slices.ContainsFunc(after, func(kept string) bool { return schemas.SubjectsOverlap(kept, subject) }) {
			err = s.purge(ctx, log, jetstream.WithPurgeSubject(subject))
		}
	}
	return err
}
