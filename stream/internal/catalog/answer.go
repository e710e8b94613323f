package catalog

import (
	"context"
	"time"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/store"
)

const (
	// versionTimeout is how long a query waits for its min_version, or for a
	// model's first snapshot to load.
	versionTimeout = 2 * time.Second
	// noticeTimeout is how long it waits to hear of that version, before the head is read.
	noticeTimeout = 50 * time.Millisecond
	// swapTimeout is how long after a new version is known queries wait for it and
	// for its correction, so that whoever has heard of it is not answered by its
	// predecessor, nor without the correction.
	swapTimeout = 100 * time.Millisecond
)

// Answer answers a query from the loaded model and its live state. If it
// reports that it is not ready, [Catalog.AwaitReady] should come before another try.
func (c *Catalog) Answer(model string, q *schemas.Query) (reply *schemas.Reply, ready bool, err error) {
	m := c.use(model)
	if m.loaded.version < max(q.MinVersion, 1) || time.Since(m.promoted) < swapTimeout && m.swapping() {
		if m.head.Exists() {
			err = q.Validate(len(m.head.Spec.Target))
		}
		return nil, err != nil, err
	}
	if !corrects(m.state.State, m.loaded.version) {
		uncorrected := *q
		uncorrected.Corrected, q = new(false), &uncorrected
	}
	if reply, err = m.loaded.model.Answer(q, m.state.State, time.Now()); err == nil {
		reply.Model, reply.Epoch, reply.Version = model, m.loaded.epoch, m.loaded.version
	}
	return reply, true, err
}

// swapping reports whether the served version, or its correction, is yet to come.
func (m *mirror) swapping() bool { return m.behind() || !corrects(m.state.State, m.loaded.version) }

// AwaitReady waits briefly until a model can answer from at least a version, or
// says why it cannot.
func (c *Catalog) AwaitReady(ctx context.Context, model string, version uint64) error {
	if schemas.CheckModelName(model) != nil {
		return store.Unknown(model)
	}
	deadline, m := time.Now().Add(versionTimeout), c.use(model)
	if m.loaded.model == nil { // a refusal must not rest on a notice that is late
		if _, err := c.Fetch(ctx, model); err != nil {
			return err
		}
	}
	await := func(d time.Duration, done func() bool) {
		c.Await(ctx, model, d, func(*store.Head) bool {
			m = c.mirror(model)
			return !m.head.Exists() || done()
		})
	}
	if await(noticeTimeout, func() bool { return m.head.Version >= version }); m.head.Exists() && m.head.Version < version {
		ctx, cancel := context.WithDeadline(ctx, deadline)
		defer cancel()
		go c.Fetch(ctx, model) // its failure is no reason to stop waiting
	}
	await(time.Until(deadline), func() bool { return m.loaded.version >= version && (m.loaded.model != nil || !m.behind()) })
	await(swapTimeout-time.Since(m.promoted), func() bool { return !m.swapping() })
	switch m = c.mirror(model); {
	case !m.head.Exists():
		return store.Unknown(model)
	case m.unloaded && m.head.Version >= version:
		// It was unloaded during the wait, and the next try loads it again.
	case m.loaded.model == nil:
		return notReady(m.head, m.status.Of(m.head))
	case m.loaded.version < version:
		return schemas.Errorf(schemas.CodeNotReady, "%s is at version %d here, and did not reach min_version %d within %v",
			model, m.loaded.version, version, versionTimeout)
	}
	return ctx.Err()
}

// notReady explains why a model has no snapshot to answer from.
func notReady(head *store.Head, status *store.Status) error {
	why := "its first fit is under way, so 0 more rows are needed; try again shortly"
	switch {
	case len(head.Versions) > 0:
		why = "its snapshot is still being loaded; try again shortly"
	case status.Needed > 0:
		return store.TooFewRows(head.Model, status.Needed)
	case head.Failure != "" && head.Job == nil:
		why = "its last fit failed: " + head.Failure
	}
	return schemas.Errorf(schemas.CodeNotReady, "%s cannot answer yet: %s", head.Model, why)
}
