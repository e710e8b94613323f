package follow

import (
	"context"
	"fmt"
	"time"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/pace"
)

// Scores are published at least once, and without a mark in the head. They are
// stored before any status or checkpoint that counts their rows, so a successor
// need only publish those of the messages after the last status.

// scoreTimeout is how long the follower tries to store a message of scores before
// it starts again from its checkpoint. It outlasts an election.
const scoreTimeout = 10 * time.Second

// keepScores adds a message's scores to those that wait to be stored.
func (f *follower) keepScores(scores []schemas.Score) {
	if len(scores) == 0 || f.replaying() {
		return
	}
	version, _ := f.loop.Versions()
	if n := len(f.scores); n == 0 || f.scores[n-1].Version != version {
		f.scores = append(f.scores, schemas.Scores{Model: f.model, Epoch: f.lease.Epoch, Version: version, Scores: scores})
	} else {
		f.scores[n-1].Scores = append(f.scores[n-1].Scores, scores...)
	}
}

// sendScores stores the scores that wait, in as few messages as will hold them.
func (f *follower) sendScores(ctx context.Context) error {
	var body []byte
	for _, s := range f.scores {
		for len(s.Scores) > 0 {
			var n int
			body, n = s.AppendJSON(body[:0], f.Store.PartBytes())
			id := fmt.Sprint(s.Epoch, ".", s.Scores[0].Row, ".", s.Scores[n-1].Row)
			err := pace.Retry(ctx, scoreTimeout, func(ctx context.Context) error { return f.Store.SendScores(ctx, f.model, id, body) })
			if err != nil {
				return err
			}
			f.Metrics.Scores.Add(float64(n))
			s.Scores = s.Scores[n:]
		}
	}
	f.scores = nil
	return nil
}
