package refit

import (
	"context"
	"runtime"
	"runtime/debug"
	"testing"
	"time"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/store"
)

const mib = 1 << 20

func job(bytes int64, overruns int, ago time.Duration) *store.Head {
	return &store.Head{Spec: schemas.Spec{MinRows: 200}, Job: &store.Job{Bytes: bytes}, Overruns: store.Overruns{Count: overruns, At: time.Now().Add(-ago)}}
}

func TestAFitTakesTheRowsThatItCanAfford(t *testing.T) {
	for name, c := range map[string]struct {
		head   *store.Head
		memory int64
		want   int
	}{
		"with room":               {job(1024*mib, 0, 0), 2048 * mib, 100_000},
		"with half":               {job(1024*mib, 0, 0), 512 * mib, 50_000},
		"after two overruns":      {job(1024*mib, 2, time.Hour), 2048 * mib, 6250},
		"long after them":         {job(1024*mib, 2, 7*time.Hour), 2048 * mib, 100_000},
		"small, after overruns":   {job(32*mib, 3, 0), 2048 * mib, 100_000},
		"never below the minimum": {job(1<<40, 4, 0), 64 * mib, 200},
	} {
		if got := affordableRows(c.head, 100_000, c.head.Job.Bytes, c.memory); got != c.want {
			t.Errorf("%s: %d rows, want %d", name, got, c.want)
		}
	}
}

func TestFitsAreAdmittedAgainstTheLimit(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(1024 * mib))
	idle := &Worker{}
	busy := &Worker{claims: map[string]*claim{"other": {head: job(500*mib, 0, 0), memory: 700 * mib}}}
	for name, c := range map[string]struct {
		worker *Worker
		head   *store.Head
		want   bool
	}{
		"too large, but alone":   {idle, job(4096*mib, 0, 0), true},
		"beside another":         {busy, job(200*mib, 0, 0), true},
		"too large beside it":    {busy, job(300*mib, 0, 0), false},
		"after an overrun":       {busy, job(200*mib, 1, time.Minute), false},
		"small, whatever is run": {busy, job(20*mib, 1, time.Minute), true},
	} {
		if memory, admitted := c.worker.admit(c.head); admitted != c.want || memory > 768*mib {
			t.Errorf("%s: admitted is %v, with %d bytes", name, admitted, memory)
		}
	}
}

func TestTheLargestFitIsStoppedBeforeTheHeapOutgrowsTheLimit(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(64 * mib))
	large, stopLarge := context.WithCancelCause(t.Context())
	lesser, stopLesser := context.WithCancelCause(t.Context())
	w := &Worker{claims: map[string]*claim{
		"large":  {head: job(200*mib, 0, 0), memory: 48 * mib, stop: stopLarge},
		"lesser": {head: job(100*mib, 0, 0), memory: 48 * mib, stop: stopLesser},
	}}
	if runtime.GC(); !w.guardMemory() || large.Err() != nil {
		t.Fatal("a fit is not watched, or is stopped with a small heap")
	}
	ballast := make([]byte, 60*mib)
	runtime.GC()
	if w.guardMemory(); context.Cause(large) != errShortOfMemory || lesser.Err() != nil {
		t.Errorf("the fits have ended with %v and %v", context.Cause(large), lesser.Err())
	}
	runtime.KeepAlive(ballast)
}
