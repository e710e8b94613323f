package parallel

import (
	"errors"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
)

func TestNestedJobsStayWithinTheBound(t *testing.T) {
	const workers = 3
	p := New(workers)
	var running, excess, visited atomic.Int32
	err := p.Each(8, func(int) {
		err := p.Chunks(1000, func(from, to int) {
			if running.Add(1) > workers {
				excess.Add(1)
			}
			runtime.Gosched()
			visited.Add(int32(to - from))
			running.Add(-1)
		})
		if err != nil {
			t.Error(err)
		}
	})
	if err != nil || excess.Load() != 0 || visited.Load() != 8000 {
		t.Errorf("error %v, %d jobs past the bound, %d of 8000 numbers visited", err, excess.Load(), visited.Load())
	}
}

func TestErrorsAndPanicsAreReported(t *testing.T) {
	first := errors.New("first")
	if err := New(2).All(func() error { return nil }, func() error { return first }, func() error { return errors.New("second") }); err != first {
		t.Errorf("got %v, want the first error", err)
	}
	if err := New(1).Each(2, func(int) { panic("boom") }); err == nil || !strings.Contains(err.Error(), "boom") {
		t.Errorf("got %v, want the panic", err)
	}
}
