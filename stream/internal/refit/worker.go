package refit

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/ogive-project/ogive/stream/internal/metrics"
	"github.com/ogive-project/ogive/stream/internal/node"
	"github.com/ogive-project/ogive/stream/internal/pace"
	"github.com/ogive-project/ogive/stream/internal/store"
)

const (
	// rowsPerCore is the size of window that keeps one more core busy: below it, a fit
	// takes some tens of milliseconds.
	rowsPerCore = 1000
	// queueDelay is how long a job waits for an idle process, before one that is
	// busy may take it too. So long fits starve no other model.
	queueDelay = time.Second
	// farLarger is the ratio of windows from which one fit does not wait for another.
	farLarger = 2
	// memoryQueueLimit is how long later jobs may pass one that waits for memory. After
	// that they wait too, so that small fits cannot keep a large one out for ever.
	memoryQueueLimit = 30 * time.Second
	// retryDelay follows a failure of NATS, and is about the length of an election.
	retryDelay = time.Second
)

// Worker does the refits of one process, oldest job first.
type Worker struct {
	*node.Node
	// life ends all work at once. Ending ctx abandons the fits, and frees their jobs.
	life, ctx context.Context
	stop      context.CancelFunc
	cores     int
	// backoff is the pause after a model's first overrun.
	backoff time.Duration
	nudge   pace.Nudge
	running sync.WaitGroup

	mu     sync.Mutex
	claims map[string]*claim
}

// Start returns a worker that shares so many cores among its fits.
func Start(life context.Context, n *node.Node, cores int, backoff time.Duration) *Worker {
	w := &Worker{Node: n, life: life, cores: cores, backoff: backoff, nudge: pace.NewNudge(), claims: make(map[string]*claim)}
	w.ctx, w.stop = context.WithCancel(life)
	w.running.Go(func() {
		for wait := queueDelay / 2; w.nudge.Wait(w.ctx, wait) == nil; {
			if w.schedule(); w.guardMemory() {
				wait = guardInterval
			} else {
				wait = queueDelay / 2
			}
		}
	})
	return w
}

// Review stops a fit that can no longer be committed, and looks for a new job.
func (w *Worker) Review(model string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	head := w.Catalog.Head(model)
	if c := w.claims[model]; c != nil && !(c.is(head) && w.open(head)) {
		c.stop(nil)
	} else if c == nil && head.Exists() && head.Job != nil {
		w.nudge.Send()
	}
}

// Close abandons the fits, and waits for that until the context ends.
func (w *Worker) Close(ctx context.Context) {
	w.stop()
	pace.Join(ctx, &w.running)
}

// open reports whether this process may take a head's job.
func (w *Worker) open(h *store.Head) bool {
	return h.Job.Worker == w.Group.Self() || !w.Group.Attends(h.Job.Worker, h) && w.Group.MayRefit(h)
}

func (w *Worker) schedule() {
	w.mu.Lock()
	defer w.mu.Unlock()
	free := w.cores
	for _, c := range w.claims {
		free -= c.cores
	}
	queue := slices.DeleteFunc(w.Catalog.Heads(), func(h *store.Head) bool {
		return h.Job == nil || w.claims[h.Model] != nil || !w.open(h) || w.backingOff(h)
	})
	slices.SortFunc(queue, func(a, b *store.Head) int { return a.Job.Queued.Compare(b.Job.Queued) })
	for _, head := range queue {
		if free <= 0 && (time.Since(head.Job.Queued).Abs() < queueDelay || !w.hasRoomFor(head.Job)) {
			continue
		}
		memory, admitted := w.admit(head)
		if !admitted && time.Since(head.Job.Queued).Abs() > memoryQueueLimit {
			return
		} else if !admitted {
			continue
		}
		c := &claim{Worker: w, head: head, memory: memory, heapBefore: liveHeap(), cores: max(min(1+head.Job.Input.Rows.Window/rowsPerCore, free), 1)}
		free -= c.cores
		w.start(c)
	}
}

// hasRoomFor reports whether a job may run beside fits that take every core: beside
// a single one, or beside any that are all far larger. That bounds their memory.
func (w *Worker) hasRoomFor(job *store.Job) bool {
	if len(w.claims) <= 1 {
		return true
	}
	for _, c := range w.claims {
		if c.head.Job.Input.Rows.Window < farLarger*max(job.Input.Rows.Window, 1) {
			return false
		}
	}
	return true
}

func (w *Worker) start(c *claim) {
	var ctx context.Context
	ctx, c.stop = context.WithCancelCause(w.ctx)
	w.claims[c.head.Model] = c
	w.running.Go(func() {
		defer c.stop(nil)
		if err := c.run(ctx); err != nil && !errors.Is(err, store.ErrFenced) {
			w.Fault(metrics.Refit, c.head.Model, err)
			_ = pace.Sleep(ctx, retryDelay)
		}
		w.mu.Lock()
		delete(w.claims, c.head.Model)
		w.mu.Unlock()
		w.nudge.Send()
	})
}
