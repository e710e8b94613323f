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

// handoverPatience is how long a living holder has to give up a lease that has
// moved to this process.
const handoverPatience = 3 * time.Second

// post is this process's duty to one model in one epoch. It outlasts the terms
// of its lease, each of which has a follower of its own.
type post struct {
	*Followers
	model string
	rows  store.Rows
	bell  *store.Bell
	room  room
	// stay ends when the model is no longer this process's to follow.
	stay    context.Context
	leave   context.CancelFunc
	current atomic.Pointer[follower]
	// doubt asks the follower to check that the stream is still what it read.
	doubt atomic.Bool
	// hurry says that someone is waiting for the status.
	hurry atomic.Bool

	woken struct{ revision, reconnects uint64 } // under the lock of Followers
}

func (s *Followers) newPost(head *store.Head) *post {
	p := &post{Followers: s, model: head.Model, rows: s.Store.Rows(head.Model, head.Epoch), bell: store.NewBell()}
	p.stay, p.leave = context.WithCancel(s.life)
	p.room.nudge = pace.NewNudge()
	p.woken.reconnects = s.Store.Reconnects()
	return p
}

// wake tells the follower of a new head, or of a break in which notices were lost.
func (p *post) wake(head *store.Head) {
	if reconnects := p.Store.Reconnects(); reconnects != p.woken.reconnects {
		p.woken.reconnects = reconnects
		p.suspect()
	}
	if head.Revision != p.woken.revision {
		p.woken.revision = head.Revision
		p.bell.Send()
	}
}

func (p *post) suspect() {
	p.doubt.Store(true)
	p.bell.Send()
}

// run serves one term after another, until the post is left.
func (p *post) run() {
	notices, err := p.rows.Listen(func(seq uint64, bytes int64) {
		p.bell.Ring(seq)
		p.room.add(bytes)
	})
	if err != nil { // the connection is closed for good
		<-p.stay.Done()
		return
	}
	defer notices.Unsubscribe()
	var keeper sync.WaitGroup
	defer keeper.Wait()
	keeper.Go(p.keepRoom)

	for failures := 0; p.stay.Err() == nil; failures++ {
		start := time.Now()
		p.Fault(metrics.Follower, p.model, p.term())
		if time.Since(start) > time.Minute {
			failures = 0
		}
		_ = pace.Sleep(p.stay, pace.Jitter(min(time.Duration(failures+1)*200*time.Millisecond, 3*time.Second)))
	}
}

// term takes the lease and follows until that fails or the post is left.
func (p *post) term() (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the follower panicked: %v\n%s", cause, debug.Stack())
		}
		p.current.Store(nil)
	}()
	p.Catalog.Await(p.stay, p.model, handoverPatience, func(h *store.Head) bool {
		return !h.Exists() || h.Lease.Holder == p.Group.Self() || !p.Group.Alive(h.Lease.Holder)
	})
	f, err := p.begin(p.stay)
	if err != nil {
		return err
	}
	p.current.Store(f)
	if err := f.follow(p.life); err != nil {
		return err
	}
	return f.handOver(p.life)
}

func (p *post) begin(ctx context.Context) (*follower, error) {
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
	f := &follower{post: p, lease: head, head: head, updates: -1}
	f.reported = head.Reported.Clone()
	if now := time.Now(); f.reported.RejectedAt.After(now) { // the predecessor's clock was ahead
		f.reported.RejectedAt = now
	}
	f.published.status, f.published.replayTo, f.switches = status, status.Cursor, status.Switches
	p.doubt.Store(true)
	return f, f.restore(ctx)
}
