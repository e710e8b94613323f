package store

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	// maxScoreBytes holds about five million scores, of all models together.
	maxScoreBytes = 1 << 30
	// maxScoreAge lets a reader be away for a long weekend.
	maxScoreAge = 7 * 24 * time.Hour
)

func (l Layout) scoreStream() string { return l.Prefix + "_scores" }

// The oldest scores go when the stream is full, so no reader can hold up a model.
func (s *Store) scoreStreamConfig() jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name:        s.scoreStream(),
		Subjects:    []string{s.Score("*")},
		Replicas:    s.replicas,
		MaxBytes:    maxScoreBytes,
		MaxAge:      maxScoreAge,
		AllowDirect: true,
		RePublish:   s.notices(s.Score(">"), "scores", ">"),
	}
}

func (r *Reader) scoreLog() Log { return r.log(r.scoreStream()) }

// SendScores publishes a message of scores, and waits until it is stored. A
// repeat under the same id is stored once.
func (s *Store) SendScores(ctx context.Context, model, id string, body []byte) error {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	_, err := s.js.Publish(ctx, s.Score(model), body, jetstream.WithMsgID(id))
	if err != nil {
		return fmt.Errorf("storing the scores of %s: %w", model, err)
	}
	return nil
}

// Scores returns the feed of a model's scores, or with "" of all models'.
func (r *Reader) Scores(model string) (Feed, error) {
	model, err := modelToken(model)
	return Feed{log: r.scoreLog(), subject: r.Score(model), notices: r.notice("scores", model)}, err
}
