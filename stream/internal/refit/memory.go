package refit

import (
	"errors"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/ogive-project/ogive/stream/internal/store"
)

const (
	// Of Go's memory limit, all that is live may plan to take plannedShare, which leaves
	// the collector room to work. At criticalShare it would do little else.
	plannedShare  = 0.75
	criticalShare = 0.9
	// leastShare of the limit is for fits however much the rest of the process holds.
	leastShare = 0.25
	// smallFit is the bytes below which a fit is never cut down or stopped. It is about
	// what an idle process takes, so such a fit is not why one dies.
	smallFit = 64 << 20
	// guardInterval is how often the heap is looked at during a larger fit, which can
	// grow by some 100 MB in that time.
	guardInterval = 50 * time.Millisecond

	// FirstBackoff is the pause after a model's first overrun. It is short, since most
	// deaths are not the fit's doing, and work must move within ten seconds.
	FirstBackoff = time.Second
	// overrunFactor multiplies the pause, and divides the rows, at each overrun.
	overrunFactor = 4
	// maxBackoff leaves a process that keeps dying up for nearly all of the time.
	maxBackoff = 10 * time.Minute
	// overrunMemory is how long overruns keep a model's fits small. After that the whole
	// window is tried again, as the process may have been given more memory.
	overrunMemory = 6 * time.Hour
)

var errShortOfMemory = errors.New("the fit was stopped because memory ran short, and is tried again on fewer rows")

// memoryLimit is GOMEMLIMIT, which is MaxInt64 unless something has set it.
func memoryLimit() float64 { return float64(debug.SetMemoryLimit(-1)) }

// liveHeap is the bytes that survived the last collection.
func liveHeap() float64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return float64(sample[0].Value.Uint64())
}

// overruns counts those of a model's overruns that still matter.
func overruns(h *store.Head) int {
	if time.Since(h.Overruns.At) > overrunMemory {
		return 0
	}
	return h.Overruns.Count
}

// noteOverrun frees a job whose fit did not end by itself.
func noteOverrun(h *store.Head) {
	h.Job.Worker, h.Overruns = "", store.Overruns{Count: overruns(h) + 1, At: time.Now().UTC()}
}

// backingOff reports whether a model's last overrun is too recent for another try.
func (w *Worker) backingOff(h *store.Head) bool {
	n, pause := overruns(h), w.backoff
	for range n - 1 {
		pause = min(overrunFactor*pause, maxBackoff)
	}
	return n > 0 && time.Since(h.Overruns.At).Abs() < pause
}

// admit reports whether a job may start beside the running ones, and with how many
// bytes. One that has overrun, or that needs more than there is, runs alone.
func (w *Worker) admit(h *store.Head) (memory int64, admitted bool) {
	var claimed float64
	for _, c := range w.claims {
		claimed += float64(min(c.head.Job.Bytes, c.memory))
	}
	limit := memoryLimit()
	// The running fits have taken some of what they claimed, and that is counted twice.
	free := func() int64 { return int64(max(plannedShare*limit-liveHeap(), leastShare*limit) - claimed) }
	if h.Job.Bytes < smallFit {
		return max(free(), smallFit), true
	}
	if len(w.claims) > 0 {
		return free(), h.Job.Bytes <= free() && overruns(h) == 0
	}
	if h.Job.Bytes > free() {
		runtime.GC() // the last collection may have met a fit that has since ended
	}
	return free(), true
}

// affordableRows returns how many of a window's rows to fit, when all would need so
// many bytes. It is never fewer than the spec's least.
func affordableRows(h *store.Head, window int, needed, memory int64) int {
	if needed < smallFit {
		return window
	}
	share := min(float64(memory)/float64(needed), 1)
	for range overruns(h) {
		share /= overrunFactor
	}
	share = max(share, float64(smallFit)/overrunFactor/float64(needed))
	return min(max(int(share*float64(window)), h.Spec.MinRows), window)
}

// guardMemory stops the largest fit if the heap is about to outgrow the limit, since
// an estimate can be wrong. It reports whether a fit is running that it would stop.
func (w *Worker) guardMemory() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	var largest *claim
	for _, c := range w.claims {
		if c.head.Job.Bytes >= smallFit && (largest == nil || c.head.Job.Bytes > largest.head.Job.Bytes) {
			largest = c
		}
	}
	// A heap that was so large without the fit is not the fit's doing.
	if largest != nil && liveHeap() > max(criticalShare*memoryLimit(), largest.heapBefore+float64(largest.memory)) {
		largest.stop(errShortOfMemory)
	}
	return largest != nil
}
