package catalog

import (
	"context"
	"time"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/store"
)

const (
	// versionPatience is how long a query waits for its min_version, or for a
	// model's first snapshot to load.
	versionPatience = 2 * time.Second
	// noticePatience is how long it waits to hear of that version, before the head is read.
	noticePatience = 50 * time.Millisecond
	// swapPatience is how long after a new version is known queries wait for it,
	// so that whoever has heard of it is not answered by its predecessor.
	swapPatience = 100 * time.Millisecond
)

// Answer answers a query from the loaded model and its live correction.
func (c *Catalog) Answer(ctx context.Context, model string, q *schemas.Query) (*schemas.Reply, error) {
	if reply, ready, err := c.AnswerNow(model, q); ready {
		return reply, err
	}
	v, err := c.awaitVersion(ctx, model, q)
	if err != nil {
		return nil, err
	}
	return v.answer(q)
}

// AnswerNow answers only if it can without waiting, and reports whether it could.
func (c *Catalog) AnswerNow(model string, q *schemas.Query) (reply *schemas.Reply, ready bool, err error) {
	v := c.view(model)
	if v.loaded.version < max(q.MinVersion, 1) || v.behind() {
		return nil, false, nil
	}
	reply, err = v.answer(q)
	return reply, true, err
}

func (v *view) answer(q *schemas.Query) (*schemas.Reply, error) {
	reply, err := v.loaded.model.Answer(q, v.loaded.correction, time.Now())
	if err != nil {
		return nil, err
	}
	reply.Model, reply.Epoch, reply.Version = v.head.Model, v.loaded.epoch, v.loaded.version
	return reply, nil
}

func (c *Catalog) awaitVersion(ctx context.Context, model string, q *schemas.Query) (*view, error) {
	if schemas.CheckModelName(model) != nil {
		return nil, store.Unknown(model)
	}
	v := c.view(model)
	if v.loaded.model == nil { // a refusal must not rest on a notice that is late
		head, err := c.Fetch(ctx, model)
		if err == nil {
			err = q.Validate(len(head.Spec.Target))
		}
		if err != nil {
			return nil, err
		}
	}
	e := c.entry(model)
	if e == nil {
		return nil, store.Unknown(model)
	}
	await := func(d time.Duration, done func() bool) {
		e.changed.Await(ctx, d, func() bool {
			v = e.view.Load()
			return !v.head.Exists() || done()
		})
	}
	deadline := time.Now().Add(versionPatience)
	if await(noticePatience, func() bool { return v.head.Version >= q.MinVersion }); v.head.Exists() && v.head.Version < q.MinVersion {
		ctx, cancel := context.WithDeadline(ctx, deadline)
		defer cancel()
		go c.Fetch(ctx, model) // its failure is no reason to stop waiting
	}
	await(time.Until(deadline), func() bool { return v.loaded.version >= q.MinVersion && (v.loaded.model != nil || !v.behind()) })
	await(swapPatience-time.Since(v.promoted), func() bool { return !v.behind() })
	switch {
	case !v.head.Exists():
		return nil, store.Unknown(model)
	case v.loaded.model == nil:
		return nil, NotReady(v.head, v.status.Of(v.head))
	case v.loaded.version < q.MinVersion:
		return nil, schemas.Errorf(schemas.CodeNotReady, "%s is at version %d here, and did not reach min_version %d within %v",
			model, v.loaded.version, q.MinVersion, versionPatience)
	}
	return v, nil
}

// NotReady explains why a model has no snapshot to answer from.
func NotReady(head *store.Head, status *store.Status) error {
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
