package follow

import (
	"context"
	"time"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/pace"
	"github.com/ogive-project/ogive/stream/internal/rpc"
	"github.com/ogive-project/ogive/stream/internal/store"
)

const (
	// Each status costs an fsync, and a correction must arrive within a second.
	statusInterval        = 400 * time.Millisecond
	awaitedStatusInterval = 20 * time.Millisecond
	// syncTimeout is how long a question waits for the rows stored before it.
	syncTimeout = 400 * time.Millisecond
)

// published is the status as it was last stored.
type published struct {
	status *store.Status
	// at is when its write began, and took how long that lasted.
	at   time.Time
	took time.Duration
	// stale says that the loop has changed since.
	stale bool
	// replayTo is the cursor of the predecessor's last status, which stands until
	// the replay has got that far. So counts never go back.
	replayTo uint64
}

// publish stores the status if that is due, or else says when it will be.
func (f *follower) publish(ctx context.Context) (wake time.Time, err error) {
	p := &f.published
	if !p.stale || f.replaying() {
		return time.Time{}, nil
	}
	// When the disk is slow, followers write less often, and spend their time on rows.
	due := p.at.Add(max(statusInterval, 4*p.took))
	if f.awaited.Load() {
		due = p.at.Add(max(awaitedStatusInterval, 2*p.took))
	}
	if time.Now().Before(due) {
		return due, nil
	}
	f.awaited.Store(false)
	status := &store.Status{
		Model: f.model, Epoch: f.lease.Epoch, Term: f.lease.Lease.Term, Cursor: f.cursor.Load(), Updates: f.updates,
		Rows: f.counts(), Needed: f.loop.Needed(), Scores: f.loop.Scores(), Correction: f.loop.Correction(), Switches: f.switches,
		Revision: p.status.Revision,
	}
	p.at = time.Now()
	if err := f.Store.PutStatus(ctx, status); err != nil {
		return f.reclaimStatus(ctx)
	}
	p.status, p.stale, p.took = status, false, time.Since(p.at)
	f.Catalog.SawStatus(status)
	return time.Time{}, nil
}

// reclaimStatus learns the status's revision, after a write that failed or whose
// acknowledgement was lost.
func (f *follower) reclaimStatus(ctx context.Context) (wake time.Time, err error) {
	ctx, cancel := context.WithTimeout(ctx, 5*store.Timeout)
	defer cancel()
	for backoff := new(pace.Backoff); ; {
		status, err := f.Store.ClaimStatus(ctx, f.lease)
		if err == nil {
			f.published.status = status
			return f.published.at.Add(statusInterval), nil
		}
		if err == store.ErrFenced || backoff.Wait(ctx) != nil {
			return time.Time{}, err
		}
	}
}

// VerbSync asks a follower for a fresh [store.Status]. Its other verbs are the
// history and sources of the admin subjects.
const VerbSync = "sync"

// Question asks a follower about its model. The body is MessagePack.
type Question struct {
	Model string `json:"model"`
	Epoch string `json:"epoch"`
	// The answer waits, briefly, for the message Through and for so many Updates.
	Through uint64 `json:"through"`
	Updates int    `json:"updates"`
}

// Handle answers a [Question].
func (s *Followers) Handle(ctx context.Context, r rpc.Request) ([]byte, error) {
	var q Question
	if err := schemas.MessagePack.Unmarshal(r.Body, &q); err != nil {
		return nil, err
	}
	s.mu.Lock()
	p := s.byModel[q.Model]
	s.mu.Unlock()
	if p == nil || p.rows.Epoch != q.Epoch {
		return nil, ErrMoving(q.Model)
	}
	status := p.sync(ctx, q)
	if r.Key == VerbSync {
		return r.Encoding.Marshal(status)
	}
	f := p.current.Load()
	if f == nil || f.cursor.Load() < status.Cursor {
		return nil, ErrMoving(q.Model)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if r.Key == schemas.VerbHistory {
		return r.Encoding.Marshal(f.loop.History())
	}
	return r.Encoding.Marshal(schemas.Sources{Next: f.loop.Sources()})
}

// ErrMoving is the error for a question that no follower can take just now.
func ErrMoving(model string) error {
	return schemas.Errorf(schemas.CodeOverloaded, "no process with the ingest role is following %s just now; try again shortly", model)
}

// sync returns the status once it answers the question, or else as it stands.
func (p *assignment) sync(ctx context.Context, q Question) *store.Status {
	epoch := &store.Head{Model: q.Model, Epoch: q.Epoch}
	p.notifier.Announce(q.Through)
	p.Catalog.Await(ctx, p.model, syncTimeout, func(*store.Head) bool {
		if status := p.Catalog.Status(epoch); status.Cursor >= q.Through && status.Updates >= q.Updates {
			return true
		}
		p.awaited.Store(true)
		p.notifier.Send()
		return false
	})
	return p.Catalog.Status(epoch)
}
