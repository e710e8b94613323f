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
	// awaited says that someone is waiting for the status.
	awaited atomic.Bool

	stay context.Context
	bell *store.Notifier

	woken struct{ revision, reconnects uint64 } // under the lock of Followers
}

func (s *Followers) assign(head *store.Head) *assignment {
	p := &assignment{Followers: s, model: head.Model, rows: s.Store.Rows(head.Model, head.Epoch), notifier: store.NewNotifier()}
	p.assigned, p.unassign = context.WithCancel(s.life)
	p.stay, p.bell = p.assigned, p.notifier
	p.room.nudge = pace.NewNudge()
	p.woken.reconnects = s.Store.Reconnects()
	return p
}

// wake tells the follower of a new head, or of a break in which notices were lost.
func (p *assignment) wake(head *store.Head) {
	if reconnects := p.Store.Reconnects(); reconnects != p.woken.reconnects {
		p.woken.reconnects = reconnects
		p.reverify()
	}
	if head.Revision != p.woken.revision {
		p.woken.revision = head.Revision
		p.notifier.Send()
	}
}

func (p *assignment) reverify() {
	p.unverified.Store(true)
	p.notifier.Send()
}

// run serves one term after another, until the assignment ends.
func (p *assignment) run() {
	notices, err := p.rows.Listen(func(seq uint64, bytes int64) {
		p.notifier.Notify(seq)
		p.room.add(bytes)
	})
	if err != nil { // the connection is closed for good
		<-p.assigned.Done()
		return
	}
	defer notices.Unsubscribe()
	var keeper sync.WaitGroup
	defer keeper.Wait()
	keeper.Go(p.keepRoom)

	for failures := 0; p.assigned.Err() == nil; failures++ {
		start := time.Now()
		p.Fault(metrics.Follower, p.model, p.term())
		if time.Since(start) > time.Minute {
			failures = 0
		}
		_ = pace.Sleep(p.assigned, pace.Jitter(min(time.Duration(failures+1)*200*time.Millisecond, 3*time.Second)))
	}
}

// term takes the lease and follows until that fails or the assignment ends.
func (p *assignment) term() (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the follower panicked: %v\n%s", cause, debug.Stack())
		}
		p.current.Store(nil)
	}()
	p.Catalog.Await(p.assigned, p.model, handoverTimeout, func(h *store.Head) bool {
		return !h.Exists() || h.Lease.Holder == p.Group.Self() || !p.Group.Alive(h.Lease.Holder)
	})
	f, err := p.begin(p.assigned)
	if err != nil {
		return err
	}
	p.current.Store(f)
	if err := f.follow(p.life); err != nil {
		return err
	}
	return f.handOver(p.life)
}

func (p *assignment) begin(ctx context.Context) (*follower, error) {
	if err := p.starting.Take(ctx); err != nil {
		return nil, err
	}
	defer p.starting.Release()
	head, err := p.Store.Update(ctx, p.model, func(h *store.Head) error {
		if h.Deleted || h.Epoch != p.rows.Epoch {
			return store.ErrFenced
		}
		h.Lease = store.Lease{Holder: p.Group.Self(), Term: h.Lease.Term + 1}
		return nil
	})
	if err != nil {
		return nil, err
	}
	status, err := p.Store.ClaimStatus(ctx, head)
	if err != nil {
		return nil, err
	}
	p.Catalog.SawStatus(status)
	f := &follower{assignment: p, lease: head, head: head, updates: -1}
	f.reported = head.Reported.Clone()
	if now := time.Now(); f.reported.RejectedAt.After(now) { // the predecessor's clock was ahead
		f.reported.RejectedAt = now
	}
	f.published.status, f.published.replayTo, f.switches = status, status.Cursor, status.Switches
	p.unverified.Store(true)
	return f, f.restore(ctx)
}

type post = assignment

func (p *assignment) suspect() { p.reverify() }
