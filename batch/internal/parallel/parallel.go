// Package parallel runs jobs on a bounded number of cores.
package parallel

import (
	"cmp"
	"fmt"
	"runtime"
	"sync"
)

// A Pool bounds the goroutines that run at once. The goroutine that made the
// pool holds one of its places, and so does each running job. Only those
// goroutines may call its methods.
type Pool chan struct{}

// New returns a pool of so many workers, or of one for each core if workers is
// not positive.
func New(workers int) Pool {
	p := make(Pool, cmp.Or(max(workers, 0), runtime.GOMAXPROCS(0)))
	p <- struct{}{}
	return p
}

// All runs the jobs and returns the error of the first in the list that has
// one. A panic counts as an error. The caller gives up its place while it
// waits, so a job may call All in turn.
func (p Pool) All(jobs ...func() error) error {
	errs := make([]error, len(jobs))
	var group sync.WaitGroup
	<-p
	for i, job := range jobs {
		p <- struct{}{}
		group.Go(func() {
			defer func() {
				if cause := recover(); cause != nil {
					errs[i] = fmt.Errorf("a job panicked: %v", cause)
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

// Each visits the numbers below n, each as a job of its own.
func (p Pool) Each(n int, visit func(i int)) error {
	jobs := make([]func() error, n)
	for i := range jobs {
		jobs[i] = func() error {
			visit(i)
			return nil
		}
	}
	return p.All(jobs...)
}

// Chunks visits the numbers below n, a range at a time. The ranges depend on n
// alone, and not on the number of workers.
func (p Pool) Chunks(n int, visit func(from, to int)) error {
	const (
		leastSize  = 256 // numbers, so that a job outweighs starting a goroutine
		mostChunks = 64  // enough for the cores to finish together
	)
	size := max(leastSize, n/mostChunks)
	return p.Each((n+size-1)/size, func(i int) { visit(i*size, min((i+1)*size, n)) })
}
