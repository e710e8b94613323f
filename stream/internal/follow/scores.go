package follow

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/pace"
)

// Scores are published at least once, and without a mark in the head. They are
// stored before any status or checkpoint that counts their rows, so a successor
// need only publish those of the messages after the last status.

const (
	// scoreTimeout is how long the follower tries to store a message of scores before
	// it starts again from its checkpoint. It outlasts an election.
	scoreTimeout = 10 * time.Second
	// scoresPerSend is how many scores are sent without waiting for the end of a batch
	// of rows. At 200 bytes each, they nearly fill one message.
	scoresPerSend = 2000
)

// scoreQueue holds the scores that are not yet stored. A goroutine encodes and stores
// the earlier ones, while the follower scores more rows.
type scoreQueue struct {
	waiting []schemas.Scores
	count   int
	sending sync.WaitGroup
	// body and err belong to that goroutine while it runs. An error ends the term.
	body []byte
	err  error
}

// keepScores adds a message's scores to those that wait to be stored.
func (f *follower) keepScores(scores []schemas.Score) {
	if len(scores) == 0 || f.replaying() {
		return
	}
	q := &f.scores
	version, _ := f.loop.Versions()
	if n := len(q.waiting); n == 0 || q.waiting[n-1].Version != version {
		q.waiting = append(q.waiting, schemas.Scores{Model: f.model, Epoch: f.lease.Epoch, Version: version, Scores: scores})
	} else {
		q.waiting[n-1].Scores = append(q.waiting[n-1].Scores, scores...)
	}
	q.count += len(scores)
}

// startScores starts to store the scores that wait, once those before them are stored.
func (f *follower) startScores(ctx context.Context) {
	q := &f.scores
	if q.sending.Wait(); q.err == nil && q.count > 0 {
		scores := q.waiting
		q.waiting, q.count = nil, 0
		q.sending.Go(func() { q.err = f.storeScores(ctx, scores) })
	}
}

// sendScores returns once every score so far is stored.
func (f *follower) sendScores(ctx context.Context) error {
	f.startScores(ctx)
	f.scores.sending.Wait()
	f.scores.body = nil // which an idle model would keep for ever
	return f.scores.err
}

// storeScores uses as few messages as will hold them.
func (f *follower) storeScores(ctx context.Context, scores []schemas.Scores) error {
	q := &f.scores
	for _, s := range scores {
		for len(s.Scores) > 0 {
			var n int
			q.body, n = s.AppendJSON(q.body[:0], f.Store.PartBytes())
			id := fmt.Sprint(s.Epoch, ".", s.Scores[0].Row, ".", s.Scores[n-1].Row)
			err := pace.Retry(ctx, scoreTimeout, func(ctx context.Context) error { return f.Store.SendScores(ctx, f.model, id, q.body) })
			if err != nil {
				return err
			}
			f.Metrics.Scores.Add(float64(n))
			s.Scores = s.Scores[n:]
		}
	}
	return nil
}
