package follow

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ogive-project/ogive/stream/internal/metrics"
	"github.com/ogive-project/ogive/stream/internal/pace"
	"github.com/ogive-project/ogive/stream/internal/store"
)

// handoverTimeout is how long a living holder has to give up a lease that has
// moved to this process.
const handoverTimeout = 3 * time.Second

// After a term that failed, the pause grows by termPauseStep up to maxTermPause. A term
// that lasted steadyTerm starts the count again.
const (
	termPauseStep = 200 * time.Millisecond
	maxTermPause  = 3 * time.Second
	steadyTerm    = time.Minute
)

// assignment is this process's duty to one model in one epoch. It outlasts the terms
// of its lease, each of which has a follower of its own.
type assignment struct {
	*Followers
	model    string
	rows     store.Rows
	notifier *store.Notifier
	room     room
	// assigned ends when the model is no longer this process's to follow.
	assigned context.Context
	unassign context.CancelFunc
	current  atomic.Pointer[follower]
	// unverified asks the follower to check that the stream is still what it read.
	unverified atomic.Bool
	awaited    awaited

	woken struct{ revision, reconnects uint64 } // under the lock of Followers
}

func (s *Followers) assign(head *store.Head) *assignment {
	a := &assignment{Followers: s, model: head.Model, rows: s.Store.Rows(head.Model, head.Epoch), notifier: store.NewNotifier()}
	a.assigned, a.unassign = context.WithCancel(s.life)
	a.room.nudge = pace.NewNudge()
	a.woken.reconnects = s.Store.Reconnects()
	return a
}

// wake tells the follower of a new head, or of a break in which notices were lost.
func (a *assignment) wake(head *store.Head) {
	if reconnects := a.Store.Reconnects(); reconnects != a.woken.reconnects {
		a.woken.reconnects = reconnects
		a.reverify()
	}
	if head.Revision != a.woken.revision {
		a.woken.revision = head.Revision
		a.room.nudge.Send()
		a.notifier.Send()
	}
}

func (a *assignment) reverify() {
	a.unverified.Store(true)
	a.notifier.Send()
}

// run serves one term after another, until the assignment ends.
func (a *assignment) run() {
	notices, err := a.rows.Listen(func(seq uint64, bytes int64) {
		a.notifier.Notify(seq)
		a.room.add(bytes)
	})
	if err != nil { // the connection is closed for good
		<-a.assigned.Done()
		return
	}
	defer notices.Unsubscribe()
	defer a.leaveAlertmanager()
	var keeper sync.WaitGroup
	defer keeper.Wait()
	keeper.Go(a.keepRoom)

	for failures := 0; a.assigned.Err() == nil; failures++ {
		start := time.Now()
		a.Fault(metrics.Follower, a.model, a.term())
		if time.Since(start) > steadyTerm {
			failures = 0
		}
		_ = pace.Sleep(a.assigned, pace.Jitter(min(time.Duration(failures+1)*termPauseStep, maxTermPause)))
	}
}

// term takes the lease and follows until that fails or the assignment ends.
func (a *assignment) term() (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the follower panicked: %v\n%s", cause, debug.Stack())
		}
		if f := a.current.Swap(nil); f != nil {
			a.Catalog.Unshare(f.lease)
		}
	}()
	a.Catalog.Await(a.assigned, a.model, handoverTimeout, func(h *store.Head) bool {
		return !h.Exists() || h.Lease.Holder == a.Group.Self() || !a.Group.Alive(h.Lease.Holder)
	})
	f, err := a.begin(a.assigned)
	if err != nil {
		return err
	}
	a.current.Store(f)
	if err := f.follow(a.life); err != nil {
		return err
	}
	return f.handOver(a.life)
}

func (a *assignment) begin(ctx context.Context) (*follower, error) {
	if err := a.starting.Take(ctx); err != nil {
		return nil, err
	}
	defer a.starting.Release()
	head, err := a.Store.Update(ctx, a.model, func(h *store.Head) error {
		if h.Deleted || h.Epoch != a.rows.Epoch {
			return store.ErrFenced
		}
		h.Lease = store.Lease{Holder: a.Group.Self(), Term: h.Lease.Term + 1}
		return nil
	})
	if err != nil {
		return nil, err
	}
	status, err := a.Store.ClaimStatus(ctx, head)
	if err != nil {
		return nil, err
	}
	a.Catalog.SawStatus(status)
	f := &follower{assignment: a, lease: head, head: head, updates: -1}
	f.reported = head.Reported.Clone()
	if now := time.Now(); f.reported.RejectedAt.After(now) { // the predecessor's clock was ahead
		f.reported.RejectedAt = now
	}
	f.published = published{status: status, states: a.Store.StateWriter(a.model), purgedFor: status.State, replayTo: status.Cursor}
	f.switches = status.Switches
	a.unverified.Store(true)
	return f, f.restore(ctx)
}
