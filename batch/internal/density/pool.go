package density

import (
	"cmp"
	"fmt"
	"sync"
)

// pool bounds the goroutines of a fit that run at once. Each one that runs,
// the caller of Fit included, holds one of its places.
type pool chan struct{}

func newPool(workers int) pool {
	p := make(pool, workers)
	p <- struct{}{}
	return p
}

// all runs the jobs and returns the error of the first that has one. The
// caller gives up its place while it waits, so a job may call all in turn.
func (p pool) all(jobs ...func() error) error {
	errs := make([]error, len(jobs))
	var group sync.WaitGroup
	<-p
	for i, job := range jobs {
		p <- struct{}{}
		group.Go(func() {
			defer func() {
				if cause := recover(); cause != nil {
					errs[i] = fmt.Errorf("the fit panicked: %v", cause)
				}
				<-p
			}()
			errs[i] = job()
		})
	}
	group.Wait()
	p <- struct{}{}
	return cmp.Or(errs...)
}

// each visits the numbers below n, each as a job of its own.
func (p pool) each(n int, visit func(i int)) error {
	jobs := make([]func() error, n)
	for i := range jobs {
		jobs[i] = func() error {
			visit(i)
			return nil
		}
	}
	return p.all(jobs...)
}

// chunks visits the numbers below n, a range at a time.
func (p pool) chunks(n int, visit func(from, to int)) error {
	size := max(256, n/64)
	return p.each((n+size-1)/size, func(i int) { visit(i*size, min((i+1)*size, n)) })
}

// meter reports a fit's progress, from any goroutine.
type meter struct {
	mutex  sync.Mutex
	done   float64
	report func(fraction float64)
}

func (m *meter) add(share float64) {
	if m.report == nil {
		return
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.done = min(m.done+share, 1)
	m.report(m.done)
}
