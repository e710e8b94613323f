package follow

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/stream/internal/metrics"
	"github.com/ogive-project/ogive/stream/internal/pace"
	"github.com/ogive-project/ogive/stream/internal/store"
)

const (
	// statusInterval is the least time between two statuses, each of which costs an
	// fsync. It leaves most of a second for a row to reach every replica.
	statusInterval = 400 * time.Millisecond
	// awaitedStatusInterval takes its place while someone waits for the status.
	awaitedStatusInterval = 20 * time.Millisecond
	// slowStatusFactor keeps a follower's time for rows: on a slow disk, the interval
	// is at least so many times what a write takes.
	slowStatusFactor = 4
	// During an import it is at least importStatusFactor times what a status costs with
	// its state. Each delta then covers several rows of an entity, however many there are.
	importStatusFactor = 16
)

// awaited is the earliest message for which someone is waiting to see a status. Until
// that has been read, an early status would answer no one, and only slow the reading.
type awaited struct {
	// after is one more than the message's number, or 0 if no one waits.
	after atomic.Uint64
}

func (a *awaited) add(seq uint64) {
	for known := a.after.Load(); (known == 0 || known > seq+1) && !a.after.CompareAndSwap(known, seq+1); {
		known = a.after.Load()
	}
}

func (a *awaited) reachedBy(cursor uint64) bool {
	after := a.after.Load()
	return after > 0 && after-1 <= cursor
}

// clear is for each new status, after which those who still wait say so again.
func (a *awaited) clear() { a.after.Store(0) }

// published is the status as it was last stored.
type published struct {
	status *store.Status
	states *store.StateWriter
	// stateAgain is when a state that could not be stored may be tried again.
	stateAgain time.Time
	// purgedFor is the latest state for which the logs before it were removed.
	purgedFor store.StateRef
	// shared is the state that the catalog was given.
	shared *batch.State
	// at is when it was begun, and cost how long it took with its state. took is how
	// long the write of the status alone lasted.
	at         time.Time
	cost, took time.Duration
	// stale says that the loop has changed since.
	stale bool
	// replayTo is the cursor of the predecessor's last status, which stands until
	// the replay has got that far. So counts never go back.
	replayTo uint64
}

// due is when to store the next status. importing is when an import was last read.
func (p *published) due(importing time.Time, awaited bool) time.Time {
	interval := max(statusInterval, slowStatusFactor*p.took)
	due := p.at.Add(interval)
	if paused := importing.Add(importPause); paused.After(due) {
		due = earliest(paused, p.at.Add(max(interval, importStatusFactor*p.cost)))
	}
	if awaited {
		due = earliest(due, p.at.Add(max(awaitedStatusInterval, slowStatusFactor/2*p.cost)))
	}
	return due
}

// publish stores the status if that is due, or else says when it will be.
func (f *follower) publish(ctx context.Context) (wake time.Time, err error) {
	p := &f.published
	if !p.stale || f.replaying() {
		return time.Time{}, nil
	}
	if due := p.due(f.importing, f.awaited.reachedBy(f.cursor.Load())); time.Now().Before(due) {
		return due, nil
	}
	f.awaited.clear()
	p.at = time.Now()
	status := f.status()
	current := f.storeState(ctx, status)
	start := time.Now()
	if err := f.Store.PutStatus(ctx, status); err != nil {
		return f.reclaimStatus(ctx)
	}
	p.status, p.stale, p.took, p.cost = status, !current, time.Since(start), time.Since(p.at)
	f.Catalog.SawStatus(status)
	if ref := status.State; ref.ID != p.purgedFor.ID && ref.Parts+p.purgedFor.Parts > 0 {
		f.Fault(metrics.Upkeep, f.model, f.Store.PurgeStates(ctx, status))
	}
	if p.purgedFor = status.State; !current {
		return p.stateAgain, nil
	}
	return time.Time{}, nil
}

// publishNow stores the status if it is stale, without waiting until that is due.
func (f *follower) publishNow(ctx context.Context) error {
	if err := f.sendScores(ctx); err != nil {
		return err
	}
	f.published.at = time.Time{}
	_, err := f.publish(ctx)
	return err
}

// storeState stores the loop's state for a status, and reports whether it could.
// If not, the status keeps the state that was last stored, so that its counts go on.
func (f *follower) storeState(ctx context.Context, status *store.Status) bool {
	p := &f.published
	if status.State = p.status.State; p.at.Before(p.stateAgain) {
		return false
	}
	ref, err := p.states.Write(ctx, f.loop.State())
	if err != nil {
		f.Fault(metrics.Follower, f.model, err)
		p.stateAgain = time.Now().Add(max(statusInterval, slowStatusFactor*time.Since(p.at)))
		return false
	}
	status.State = ref
	return true
}

// status lacks only its State.
func (f *follower) status() *store.Status {
	f.mu.Lock()
	defer f.mu.Unlock()
	version, _ := f.loop.Versions()
	return &store.Status{
		Model: f.model, Epoch: f.lease.Epoch, Term: f.lease.Lease.Term, Cursor: f.cursor.Load(), Updates: f.updates, Version: version,
		Rows: f.loop.Counts(), Needed: f.loop.Needed(), Scores: f.loop.Scores(), Correction: f.loop.State().SharedCorrection(),
		Keys: f.loop.WorstKeys(), Incidents: f.loop.Incidents(), Switches: f.switches, Revision: f.published.status.Revision,
	}
}

// share lets this process's queries use the loop's state, once that is as far on
// as the stored one.
func (f *follower) share() {
	if state := f.loop.State(); state != f.published.shared && !f.replaying() {
		f.published.shared = state
		f.Catalog.Share(f.lease, state)
	}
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
