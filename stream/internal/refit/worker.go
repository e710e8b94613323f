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
	// rowsPerCore is the size of window that keeps one more core busy.
	rowsPerCore = 1000
	// queuePatience is how long a job waits for an idle process, before one that is
	// busy may take it too. So long fits starve no other model.
	queuePatience = time.Second
	// farLarger is the ratio of windows from which one fit does not wait for another.
	farLarger = 2
)

// Worker does the refits of one process, oldest job first.
type Worker struct {
	*node.Node
	// life ends all work at once. Ending ctx abandons the fits, and frees their jobs.
	life, ctx context.Context
	stop      context.CancelFunc
	cores     int
	nudge     pace.Nudge
	running   sync.WaitGroup

	mu     sync.Mutex
	claims map[string]*claim
}

// Start returns a worker that shares so many cores among its fits.
func Start(life context.Context, n *node.Node, cores int) *Worker {
	w := &Worker{Node: n, life: life, cores: cores, nudge: pace.NewNudge(), claims: make(map[string]*claim)}
	w.ctx, w.stop = context.WithCancel(life)
	w.running.Go(func() {
		for w.nudge.Wait(w.ctx, queuePatience/2) == nil {
			w.schedule()
		}
	})
	return w
}

// Review stops a fit that can no longer be committed, and looks for a new job.
func (w *Worker) Review(model string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	head := w.Catalog.Head(model)
	if c := w.claims[model]; c != nil && !(c.is(head) && w.open(head.Job)) {
		c.stop()
	} else if c == nil && head.Exists() && head.Job != nil {
		w.nudge.Send()
	}
}

// Close abandons the fits, and waits for that until the context ends.
func (w *Worker) Close(ctx context.Context) {
	w.stop()
	pace.Join(ctx, &w.running)
}

// open reports whether this process may take a job.
func (w *Worker) open(job *store.Job) bool {
	return job.Worker == w.Group.Self() || !w.Group.Alive(job.Worker)
}

func (w *Worker) schedule() {
	w.mu.Lock()
	defer w.mu.Unlock()
	free := w.cores
	for _, c := range w.claims {
		free -= c.cores
	}
	queue := slices.DeleteFunc(w.Catalog.Heads(), func(h *store.Head) bool { return h.Job == nil || w.claims[h.Model] != nil || !w.open(h.Job) })
	slices.SortFunc(queue, func(a, b *store.Head) int { return a.Job.Queued.Compare(b.Job.Queued) })
	for _, head := range queue {
		if free <= 0 && (time.Since(head.Job.Queued).Abs() < queuePatience || !w.hasRoomFor(head.Job)) {
			continue
		}
		c := &claim{Worker: w, head: head, cores: max(min(1+head.Job.Input.Rows.Window/rowsPerCore, free), 1)}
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
	ctx, c.stop = context.WithCancel(w.ctx)
	w.claims[c.head.Model] = c
	w.running.Go(func() {
		defer c.stop()
		if err := c.run(ctx); err != nil && !errors.Is(err, store.ErrFenced) {
			w.Fault(metrics.Refit, c.head.Model, err)
			_ = pace.Sleep(ctx, time.Second)
		}
		w.mu.Lock()
		delete(w.claims, c.head.Model)
		w.mu.Unlock()
		w.nudge.Send()
	})
}
