// Package pace holds the ways in which the service's goroutines wait: for a
// while, for a nudge, for a change, or before trying again.
package pace

import (
	"context"
	"math"
	"math/rand/v2"
	"sync"
	"time"
)

// Forever is a wait that only its context or its event ends.
const Forever = time.Duration(math.MaxInt64)

// Sleep waits for d, and returns the context's error if that ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	return Nudge(nil).Wait(ctx, d)
}

// Join waits for a group of goroutines, or until the context ends.
func Join(ctx context.Context, group *sync.WaitGroup) {
	ctx, done := context.WithCancel(ctx)
	go func() {
		group.Wait()
		done()
	}()
	<-ctx.Done()
}

const (
	// firstBackoff is about one write to a replicated stream.
	firstBackoff = 5 * time.Millisecond
	// lastBackoff bounds how late the end of an outage is noticed.
	lastBackoff = time.Second
)

// Backoff spaces out attempts, by pauses that double. The zero value is ready to use.
type Backoff struct{ delay time.Duration }

// Next returns the next pause, with jitter so that rivals fall out of step.
func (b *Backoff) Next() time.Duration {
	b.delay = min(max(2*b.delay, firstBackoff), lastBackoff)
	return Jitter(b.delay)
}

// Wait sleeps for the next pause.
func (b *Backoff) Wait(ctx context.Context) error { return Sleep(ctx, b.Next()) }

// Retry calls try until it succeeds, for about d at most, and returns its last error.
func Retry(ctx context.Context, d time.Duration, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, d)
	defer cancel()
	for backoff := new(Backoff); ; {
		if err := try(ctx); err == nil || backoff.Wait(ctx) != nil {
			return err
		}
	}
}

// Jitter returns a time between half of d and d.
func Jitter(d time.Duration) time.Duration { return d - rand.N(d/2+1) }

// Nudge wakes one goroutine. Nudges that come while it is busy merge into one.
type Nudge chan struct{}

// NewNudge returns a Nudge that has not been sent.
func NewNudge() Nudge { return make(Nudge, 1) }

// Send never blocks.
func (n Nudge) Send() {
	select {
	case n <- struct{}{}:
	default:
	}
}

// Wait returns after a nudge or after d, or with the error of an ended context.
func (n Nudge) Wait(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-n:
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// Signal wakes every goroutine that waits for a condition. The zero value is
// ready to use.
type Signal struct {
	mu      sync.Mutex
	changed chan struct{}
}

// Broadcast makes the waiters test their conditions again.
func (s *Signal) Broadcast() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}

// Await waits at most d for the condition, and reports whether it holds.
func (s *Signal) Await(ctx context.Context, d time.Duration, holds func() bool) bool {
	if holds() {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, d)
	defer cancel()
	for {
		changed := s.next()
		if holds() {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return holds()
		}
	}
}

func (s *Signal) next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.changed == nil {
		s.changed = make(chan struct{})
	}
	return s.changed
}

// Slots lets a bounded number of goroutines work at once, in order of arrival.
type Slots chan struct{}

// Take waits for a slot.
func (s Slots) Take(ctx context.Context) error {
	select {
	case s <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Release gives a slot back.
func (s Slots) Release() { <-s }
