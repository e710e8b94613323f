package admin

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/metrics"
	"github.com/ogive-project/ogive/stream/internal/pace"
	"github.com/ogive-project/ogive/stream/internal/source"
	"github.com/ogive-project/ogive/stream/internal/store"
)

const (
	// maxEarlierSpecs bounds the updates that may wait for the follower, so that a
	// head with that many of the largest specs fits NATS's default max_payload.
	maxEarlierSpecs = 8
	// eraseTimeout outlasts the embedded server's recovery from a full disk.
	eraseTimeout = 5 * time.Second
)

// errDone ends a change that finds nothing to do.
var errDone = errors.New("already so")

func specOf(r request) (schemas.Spec, error) {
	if r.Spec == nil {
		return schemas.Spec{}, schemas.Errorf(schemas.CodeBadRequest, `the request needs a spec, as in {"model":%q,"spec":{"target":"y"}}`, r.Model)
	}
	if encoded, _ := schemas.MarshalMsgpack(r.Spec); len(encoded) > schemas.MaxSpecBytes { // every Spec encodes
		return schemas.Spec{}, schemas.Errorf(schemas.CodeTooLarge, "the spec has %d bytes, and the limit is %d", len(encoded), schemas.MaxSpecBytes)
	}
	return r.Spec.WithLiveDefaults(), batch.CheckSpec(*r.Spec)
}

func (a *Admin) create(ctx context.Context, r request) (*schemas.Info, error) {
	spec, err := specOf(r)
	if err != nil {
		return nil, err
	}
	origin, err := a.sourceFor(ctx, r.Model, spec)
	if err != nil {
		return nil, err
	}
	var head *store.Head
	_, err = a.Store.Update(ctx, r.Model, func(h *store.Head) error {
		switch head = h; {
		case h.Exists() && h.Spec.Equal(spec):
			return errDone
		case h.Exists():
			return schemas.Errorf(schemas.CodeBadRequest, "%s already exists with another spec; change it with `ogive update`, or delete it first", r.Model)
		case a.Catalog.Count() >= schemas.MaxModels:
			return schemas.Errorf(schemas.CodeTooLarge, "there are already %d models, which is the limit; delete some, or use another --prefix", schemas.MaxModels)
		}
		*h = store.Head{Model: r.Model, Epoch: store.NewID(), Created: time.Now().UTC(), Spec: spec, Source: origin, Writes: h.Writes, Revision: h.Revision}
		return nil
	})
	if err != nil && err != errDone {
		return nil, err
	}
	// An earlier try may have stored the head, and failed before it made the stream.
	if err == nil || a.Catalog.Status(head).Cursor == 0 && len(head.Checkpoints) == 0 {
		if err := a.open(ctx, head, err == nil); err != nil {
			return nil, err
		}
	}
	return a.info(ctx, r)
}

// sourceFor returns the source that a model would have under a spec.
func (a *Admin) sourceFor(ctx context.Context, model string, spec schemas.Spec) (store.Source, error) {
	head, err := a.Store.Head(ctx, model)
	if err != nil {
		return store.Source{}, err
	}
	if head.Spec.Subject == spec.Subject && head.Spec.Stream == spec.Stream && head.Source.Fault == "" {
		return head.Source, nil
	}
	return source.Resolve(ctx, a.Store, spec, head.Source)
}

// open makes a model's stream, and starts its source. If it never can, a model that
// is new is withdrawn.
func (a *Admin) open(ctx context.Context, head *store.Head, isNew bool) error {
	err := a.Store.Rows(head.Model, head.Epoch).Provide(ctx, a.RestingCapacity(), 0)
	if err == nil {
		err = source.Begin(ctx, a.Node, head)
	}
	if errors.Is(err, store.ErrNoRoom) {
		err = schemas.Errorf(schemas.CodeTooLarge, "%v; delete a model, or raise JetStream's limits", err)
	} else if store.IsRefusal(err) {
		err = schemas.Errorf(schemas.CodeBadRequest, "JetStream refuses the model's stream: %v", err)
	}
	if isNew && (errors.Is(err, schemas.ErrTooLarge) || errors.Is(err, schemas.ErrBadRequest)) {
		a.Fault(metrics.Upkeep, head.Model, a.remove(ctx, head))
	}
	return err
}

// change changes a head, unless its model has been deleted since it was read.
func (a *Admin) change(ctx context.Context, head *store.Head, change func(*store.Head) error) error {
	_, err := a.Store.Update(ctx, head.Model, func(h *store.Head) error {
		if !h.Continues(head) {
			return store.Unknown(head.Model)
		}
		return change(h)
	})
	return err
}

// manage changes a model, given the last message stored so far, and returns its state.
func (a *Admin) manage(ctx context.Context, r request, change func(h *store.Head, last uint64) error) (*schemas.Info, error) {
	head, last, err := a.locate(ctx, r.Model)
	if err != nil {
		return nil, err
	}
	if err := a.change(ctx, head, func(h *store.Head) error { return change(h, last) }); err != nil && err != errDone {
		return nil, err
	}
	return a.state(ctx, head, last)
}

func (a *Admin) update(ctx context.Context, r request) (*schemas.Info, error) {
	spec, err := specOf(r)
	if err != nil {
		return nil, err
	}
	dropped, err := a.vetUpdate(ctx, r, spec)
	if err != nil {
		return nil, err
	}
	origin, err := a.sourceFor(ctx, r.Model, spec)
	if err == nil {
		err = source.Capture(ctx, a.Store, origin) // the model's follower does the rest
	}
	if err != nil {
		return nil, err
	}
	info, err := a.manage(ctx, r, func(h *store.Head, last uint64) error {
		if h.Spec.Equal(spec) && h.Source.Same(origin) {
			return errDone
		}
		if len(h.Earlier) >= maxEarlierSpecs {
			return schemas.Errorf(schemas.CodeOverloaded, "%d earlier updates of %s are still waiting for its rows to be read; try again shortly", len(h.Earlier), r.Model)
		}
		if !h.Source.Same(origin) {
			h.Source = origin
		}
		if h.Amend(spec, last); !h.Held {
			h.Ask(last)
		}
		return nil
	})
	if err == nil {
		info.Dropped = dropped
		a.Fault(metrics.Upkeep, r.Model, source.Release(ctx, a.Node))
	}
	return info, err
}

func (a *Admin) refit(ctx context.Context, r request) (*schemas.Info, error) {
	source.AwaitCopied(ctx, a.Store, a.Catalog.Head(r.Model))
	return a.manage(ctx, r, func(h *store.Head, last uint64) error {
		if h.Held {
			return h.HeldError()
		}
		h.Ask(last)
		return nil
	})
}

func (a *Admin) release(ctx context.Context, r request) (*schemas.Info, error) {
	return a.manage(ctx, r, func(h *store.Head, last uint64) error {
		if !h.Held {
			return errDone
		}
		h.Held = false
		h.Ask(last)
		return nil
	})
}

func (a *Admin) rollback(ctx context.Context, r request) (*schemas.Info, error) {
	return a.manage(ctx, r, func(h *store.Head, _ uint64) error {
		version, err := a.rollbackTarget(h, r.Version)
		if err != nil {
			return err
		}
		if _, err := a.Catalog.Load(ctx, h.Model, version.Snapshot); err != nil {
			return err
		}
		h.Restore(version, schemas.ReasonRollback, "a rollback holds it until it is released")
		h.Held, h.Job = true, nil
		h.Settle(h.Request.Number, h.HeldError())
		return nil
	})
}

// rollbackTarget takes 0 for the model that came before the served one first did,
// so that each rollback goes one step further back.
func (a *Admin) rollbackTarget(h *store.Head, number uint64) (schemas.Version, error) {
	if number != 0 || len(h.Versions) == 0 {
		return a.Catalog.Kept(h, number)
	}
	before := 0
	for i, v := range h.Versions {
		if v.Snapshot == h.Versions[0].Snapshot {
			before = i + 1
		}
	}
	if before == len(h.Versions) {
		return schemas.Version{}, schemas.Errorf(schemas.CodeBadRequest, "%s keeps no model older than the one that it serves; see `ogive info %[1]s`", h.Model)
	}
	return h.Versions[before], nil
}

func (a *Admin) delete(ctx context.Context, r request) (*schemas.Deleted, error) {
	head, err := a.Catalog.Fetch(ctx, r.Model)
	if errors.Is(err, schemas.ErrDamaged) {
		return &schemas.Deleted{Model: r.Model}, cmp.Or(a.Store.DeleteDamaged(ctx, r.Model), a.Store.RemoveStrays(ctx, r.Model))
	}
	if err == nil {
		err = a.remove(ctx, head)
	}
	if err != nil {
		return nil, err
	}
	return &schemas.Deleted{Model: head.Model, Epoch: head.Epoch}, nil
}

// remove deletes a model and all that it has stored. It needs no room.
func (a *Admin) remove(ctx context.Context, head *store.Head) error {
	rows := a.Store.Rows(head.Model, head.Epoch)
	err := a.change(ctx, head, func(h *store.Head) error {
		h.MarkDeleted()
		return nil
	})
	if store.IsFull(err) {
		err = a.erase(ctx, rows)
	}
	if err == nil { // the model is gone, and what these leave falls to the sweep or expires
		a.Fault(metrics.Upkeep, head.Model, errors.Join(rows.Delete(ctx), a.Store.PurgeModel(ctx, head.Model), source.Release(ctx, a.Node)))
	}
	return err
}

// erase deletes a model without a write. Its rows go first, since on a disk that is
// wholly full even the removal of a head needs a few bytes.
func (a *Admin) erase(ctx context.Context, rows store.Rows) error {
	return pace.Retry(ctx, eraseTimeout, func(ctx context.Context) error {
		if err := cmp.Or(rows.Delete(ctx), a.Store.Erase(ctx, rows.Model, rows.Epoch)); err != nil {
			return err
		}
		census, err := a.Store.Census(ctx)
		if err == nil {
			a.Catalog.Prune(census)
		}
		return err
	})
}
