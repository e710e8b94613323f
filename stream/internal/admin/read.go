package admin

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/catalog"
	"github.com/ogive-project/ogive/stream/internal/follow"
	"github.com/ogive-project/ogive/stream/internal/rpc"
	"github.com/ogive-project/ogive/stream/internal/store"
)

const (
	// pageModels keeps a listing within NATS's default max_payload.
	pageModels = 1000
	// followerTimeout is how long the follower has to answer.
	followerTimeout = 600 * time.Millisecond
)

// locate returns a model's head, and the last message stored for it so far.
func (a *Admin) locate(ctx context.Context, model string) (head *store.Head, last uint64, err error) {
	if head, err = a.Catalog.Fetch(ctx, model); err != nil {
		return nil, 0, err
	}
	usage, err := a.Store.Rows(model, head.Epoch).Usage(ctx)
	if errors.Is(err, jetstream.ErrStreamNotFound) { // its follower will make it, and say so
		err = nil
	}
	return head, usage.Last, err
}

// ask puts a question to the model's follower.
func ask[Reply any](ctx context.Context, a *Admin, verb string, head *store.Head, last uint64) (*Reply, error) {
	// A new or restarted model may be about to get its follower.
	holder := head.Lease.Holder
	if !a.Group.Alive(holder) {
		holder = a.Group.Follower(head.Model)
	}
	if holder == "" {
		return nil, follow.ErrMoving(head.Model)
	}
	ctx, cancel := context.WithTimeout(ctx, followerTimeout)
	defer cancel()
	question, _ := schemas.MessagePack.Marshal(follow.Question{Model: head.Model, Epoch: head.Epoch, Through: last, Updates: head.Updates})
	body, err := rpc.Ask(ctx, a.Conn, a.Store.Process(holder, verb), schemas.MessagePack, question)
	if _, coded := errors.AsType[*schemas.Error](err); err != nil && !coded {
		err = follow.ErrMoving(head.Model)
	}
	if err != nil {
		return nil, err
	}
	reply := new(Reply)
	return reply, schemas.MessagePack.Unmarshal(body, reply)
}

func relay[Reply any](ctx context.Context, a *Admin, verb, model string) (*Reply, error) {
	head, last, err := a.locate(ctx, model)
	if err != nil {
		return nil, err
	}
	return ask[Reply](ctx, a, verb, head, last)
}

func (a *Admin) history(ctx context.Context, r request) (*schemas.History, error) {
	return relay[schemas.History](ctx, a, schemas.VerbHistory, r.Model)
}

func (a *Admin) sources(ctx context.Context, r request) (*schemas.Sources, error) {
	return relay[schemas.Sources](ctx, a, schemas.VerbSources, r.Model)
}

func (a *Admin) info(ctx context.Context, r request) (*schemas.Info, error) {
	head, last, err := a.locate(ctx, r.Model)
	if err != nil {
		return nil, err
	}
	return a.state(ctx, head, last)
}

// state gives the follower a moment to count the messages up to last.
func (a *Admin) state(ctx context.Context, of *store.Head, last uint64) (*schemas.Info, error) {
	head := a.Catalog.Head(of.Model)
	status := a.Catalog.Status(of)
	if head.Continues(of) && (status.Cursor < last || status.Updates < head.Updates) {
		// Without an answer, the stored status will do: Pending says what it lacks.
		if fresh, err := ask[store.Status](ctx, a, follow.VerbSync, head, last); err == nil && fresh.Cursor >= status.Cursor {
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
		Held: head.Held, Scores: status.Scores, Versions: append([]schemas.Version{}, head.Versions...),
		Refits: schemas.Refits{
			Running:   head.Job != nil || head.Request.Open(),
			Requested: head.Request.Number, Settled: head.Request.Settled, Error: head.Request.Error, Failure: head.Failure,
		},
	}
	if c := status.Correction; c.Strength(time.Now()) > 0 && c.Version == head.Version {
		info.Correction = uint64(c.ID)
	}
	if a.Group.Alive(head.Lease.Holder) {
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
		listing.Models = append(listing.Models, schemas.Summary{
			Model: head.Model, Target: head.Spec.Target, Version: head.Version,
			Rows: a.Catalog.Status(head).Rows, Updated: served.Time, Held: head.Held,
		})
	}
	return listing, nil
}

// kept finds a version, or with 0 the served one.
func (a *Admin) kept(head *store.Head, number uint64) (schemas.Version, error) {
	if len(head.Versions) == 0 {
		return schemas.Version{}, catalog.NotReady(head, a.Catalog.Status(head))
	}
	version, kept := head.Kept(cmp.Or(number, head.Version))
	if !kept {
		return version, schemas.Errorf(schemas.CodeBadRequest, "%s does not keep version %d; it keeps %d to %d",
			head.Model, number, head.Versions[len(head.Versions)-1].Version, head.Version)
	}
	return version, nil
}

func (a *Admin) find(ctx context.Context, r request) (*store.Head, schemas.Version, error) {
	head, err := a.Catalog.Fetch(ctx, r.Model)
	if err != nil {
		return nil, schemas.Version{}, err
	}
	version, err := a.kept(head, r.Version)
	return head, version, err
}

func (a *Admin) describe(ctx context.Context, r request) (*schemas.Description, error) {
	_, version, err := a.find(ctx, r)
	if err != nil {
		return nil, err
	}
	model, err := a.Catalog.Load(ctx, r.Model, version.Snapshot)
	if err != nil {
		return nil, err
	}
	return new(model.Describe()), nil
}

func (a *Admin) export(ctx context.Context, r request) (*schemas.SnapshotPart, error) {
	head, version, err := a.find(ctx, r)
	if err != nil {
		return nil, err
	}
	// By way of the model, so that a damaged snapshot is never handed out.
	model, err := a.Catalog.Load(ctx, r.Model, version.Snapshot)
	if err != nil {
		return nil, err
	}
	data, err := model.MarshalBinary()
	if err != nil {
		return nil, err
	}
	if r.Offset < 0 || r.Offset >= len(data) {
		return nil, schemas.Errorf(schemas.CodeBadRequest, "the offset %d is outside the snapshot's %d bytes", r.Offset, len(data))
	}
	part := rpc.BodyLimit(a.Conn) / 3 * 2 // JSON takes four bytes for three
	return &schemas.SnapshotPart{Epoch: head.Epoch, Version: version.Version, Bytes: len(data), Data: data[r.Offset:min(r.Offset+part, len(data))]}, nil
}
