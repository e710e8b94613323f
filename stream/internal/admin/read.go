package admin

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/follow"
	"github.com/ogive-project/ogive/stream/internal/store"
)

// pageModels keeps a listing within NATS's default max_payload.
const pageModels = 1000

// usage returns a model's head, and the state of its stream.
func (a *Admin) usage(ctx context.Context, model string) (*store.Head, store.Usage, error) {
	head, err := a.Catalog.Fetch(ctx, model)
	if err != nil {
		return nil, store.Usage{}, err
	}
	usage, err := a.Store.Rows(model, head.Epoch).Backlog(ctx, head.Source)
	if errors.Is(err, jetstream.ErrStreamNotFound) { // its follower will make it, and say so
		err = nil
	}
	return head, usage, err
}

// locate returns a model's head, and the last message stored for it so far.
func (a *Admin) locate(ctx context.Context, model string) (head *store.Head, last uint64, err error) {
	head, usage, err := a.usage(ctx, model)
	return head, usage.Last, err
}

func (a *Admin) info(ctx context.Context, r request) (*schemas.Info, error) {
	head, usage, err := a.usage(ctx, r.Model)
	if err != nil {
		return nil, err
	}
	info, err := a.state(ctx, head, usage.Last)
	if err == nil {
		info.Pending += usage.Unsourced
	}
	return info, err
}

// state gives the follower a moment to count the messages up to last.
func (a *Admin) state(ctx context.Context, of *store.Head, last uint64) (*schemas.Info, error) {
	head := a.Catalog.Head(of.Model)
	status := a.Catalog.Status(of)
	if head.Continues(of) && !questionFor(head, last, request{}).AnsweredBy(status) {
		ctx, cancel := context.WithTimeout(ctx, syncTimeout)
		defer cancel()
		// Without an answer, the stored status will do: Pending says what it lacks.
		if fresh, err := ask[store.Status](ctx, a, follow.VerbSync, head, questionFor(head, last, request{})); err == nil && fresh.Cursor >= status.Cursor {
			status = fresh
		}
		head = a.Catalog.Head(of.Model)
	}
	if !head.Continues(of) {
		return nil, store.Unknown(of.Model)
	}
	status = status.Of(head)
	info := &schemas.Info{
		Model: head.Model, Epoch: head.Epoch, Created: head.Created, Spec: head.Spec, Version: head.Version,
		Rows: status.Rows, Pending: max(last, status.Cursor) - status.Cursor, Cursor: status.Cursor, Needed: status.Needed,
		Held: head.Held, Scores: status.Scores, Keys: status.Keys, Versions: append([]schemas.Version{}, head.Versions...),
		Refits: schemas.Refits{
			Running:   head.Job != nil || head.Request.Open(),
			Requested: head.Request.Number, Settled: head.Request.Settled, Error: head.Request.Error, Failure: head.Failure,
		},
	}
	if c := status.Correction; c != nil && c.Version == head.Version {
		info.Correction = uint64(c.ID)
	}
	if status.Incidents.Open > 0 {
		info.Incidents = &status.Incidents
	}
	if a.Group.Attends(head.Lease.Holder, head) {
		info.Follower = head.Lease.Holder
	}
	if head.Job != nil && !a.Group.Has(schemas.RoleRefit) {
		info.Lacks = schemas.RoleRefit
	} else if !a.Group.Has(schemas.RoleIngest) && (head.Job == nil || info.Pending > 0) {
		info.Lacks = schemas.RoleIngest
	}
	return info, nil
}

func (a *Admin) list(ctx context.Context, r request) (*schemas.Listing, error) {
	if err := a.Catalog.Refresh(ctx); err != nil {
		return nil, err
	}
	heads := slices.DeleteFunc(a.Catalog.Heads(), func(h *store.Head) bool { return h.Model <= r.After })
	slices.SortFunc(heads, func(x, y *store.Head) int { return cmp.Compare(x.Model, y.Model) })
	listing := &schemas.Listing{Models: []schemas.Summary{}}
	if len(heads) > pageModels {
		heads, listing.Next = heads[:pageModels], heads[pageModels-1].Model
	}
	for _, head := range heads {
		served, _ := head.Served()
		status := a.Catalog.Status(head)
		listing.Models = append(listing.Models, schemas.Summary{
			Model: head.Model, Target: head.Spec.Target, Version: head.Version,
			Rows: status.Rows, Updated: served.Time, Held: head.Held, Incidents: status.Incidents.Open,
		})
	}
	return listing, nil
}

func (a *Admin) describe(ctx context.Context, r request) (*schemas.Description, error) {
	_, version, err := a.Catalog.Find(ctx, r.Model, r.Version)
	if err != nil {
		return nil, err
	}
	model, err := a.Catalog.Load(ctx, r.Model, version.Snapshot)
	if err != nil {
		return nil, err
	}
	return new(model.Describe()), nil
}
