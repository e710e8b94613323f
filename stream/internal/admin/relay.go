package admin

import (
	"context"
	"errors"
	"time"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/follow"
	"github.com/ogive-project/ogive/stream/internal/rpc"
	"github.com/ogive-project/ogive/stream/internal/store"
)

// The verbs here need what only a model's follower has in memory.

const (
	// syncTimeout is how long the follower has to give a fresh status. It waits
	// 400 ms of that for rows, and the stored status will do in its place.
	syncTimeout = 600 * time.Millisecond
	// relayTimeout is how long it has for any other answer, which may first wait for
	// a large message to be scored. It is within the Go client's first timeout.
	relayTimeout = 3 * time.Second
)

// questionFor asks about a model as it is after the message last.
func questionFor(head *store.Head, last uint64, r request) *follow.Question {
	served, _ := head.Served()
	return &follow.Question{Model: head.Model, Epoch: head.Epoch, Through: last, Updates: head.Updates, Version: served.Version, Request: r}
}

// ask puts a question to the model's follower.
func ask[Reply any](ctx context.Context, a *Admin, verb string, head *store.Head, q *follow.Question) (*Reply, error) {
	// A new or restarted model may be about to get its follower.
	holder := head.Lease.Holder
	if !a.Group.Attends(holder, head) {
		holder = a.Group.FollowerOf(head)
	}
	if holder == "" {
		return nil, follow.ErrMoving(head.Model)
	}
	ctx, cancel := context.WithTimeout(ctx, relayTimeout)
	defer cancel()
	question, _ := schemas.MessagePack.Marshal(q) // it holds only what was decoded from a request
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

// relay has the follower answer a request, once it has read the rows stored so far.
func relay[Reply any](ctx context.Context, a *Admin, verb string, r request) (*Reply, error) {
	head, last, err := a.locate(ctx, r.Model)
	if err != nil {
		return nil, err
	}
	return ask[Reply](ctx, a, verb, head, questionFor(head, last, r))
}

func (a *Admin) history(ctx context.Context, r request) (*schemas.History, error) {
	return relay[schemas.History](ctx, a, schemas.VerbHistory, r)
}

func (a *Admin) sources(ctx context.Context, r request) (*schemas.Sources, error) {
	return relay[schemas.Sources](ctx, a, schemas.VerbSources, r)
}

func (a *Admin) keys(ctx context.Context, r request) (*schemas.KeysPage, error) {
	if err := r.Page.Validate(); err != nil {
		return nil, err
	}
	return relay[schemas.KeysPage](ctx, a, schemas.VerbKeys, r)
}

func (a *Admin) incidents(ctx context.Context, r request) (*schemas.Incidents, error) {
	return relay[schemas.Incidents](ctx, a, schemas.VerbIncidents, r)
}

func (a *Admin) past(ctx context.Context, r request) (*schemas.Past, error) {
	if r.Limit < 0 || r.Limit > schemas.MaxPastRows {
		return nil, schemas.Errorf(schemas.CodeBadRequest, "limit is %d, and must be from 1 to %d", r.Limit, schemas.MaxPastRows)
	}
	return relay[schemas.Past](ctx, a, schemas.VerbPast, r)
}

// export goes by way of the follower, so that all the parts come from one copy of
// its state. While there is none, the stored state stands still, and any process will do.
func (a *Admin) export(ctx context.Context, r request) (*schemas.SnapshotPart, error) {
	part, err := relay[schemas.SnapshotPart](ctx, a, schemas.VerbExport, r)
	if errors.Is(err, schemas.ErrOverloaded) || err == nil && part.Bytes == 0 { // a follower of the first release exports nothing
		return a.Catalog.Export(ctx, r, nil)
	}
	return part, err
}

// vetUpdate refuses a spec under which every row like those in the window would be
// rejected, unless the request forces it. It says how many rows the spec would drop.
func (a *Admin) vetUpdate(ctx context.Context, r request, spec schemas.Spec) (dropped int, err error) {
	head, last, err := a.locate(ctx, r.Model)
	if err != nil || head.Spec.Equal(spec) {
		return 0, err
	}
	preview, err := ask[follow.Preview](ctx, a, follow.VerbPreview, head, questionFor(head, last, request{Spec: &spec}))
	// A follower of the first release has no preview, and its head is still of that format.
	if head.Format < store.HeadVersion || errors.Is(err, schemas.ErrOverloaded) && (r.Force || !a.Group.Has(schemas.RoleIngest)) {
		preview, err = a.previewCheckpoint(ctx, head, spec)
	}
	switch {
	case err != nil && r.Force:
		return 0, nil
	case err != nil:
		return 0, err
	case len(preview.Absent) > 0 && !r.Force:
		return 0, schemas.Errorf(schemas.CodeBadRequest,
			"no row in the window of %s has the field %q, so rows like them would all be rejected; check the name, or force the update with --force if later rows will have it",
			r.Model, preview.Absent[0])
	}
	return preview.Dropped, nil
}

// previewCheckpoint judges by the newest checkpoint, for want of a follower.
func (a *Admin) previewCheckpoint(ctx context.Context, head *store.Head, spec schemas.Spec) (*follow.Preview, error) {
	p := new(follow.Preview)
	if len(head.Checkpoints) == 0 {
		return p, nil
	}
	loop, err := follow.Load(ctx, a.Store, head.Checkpoint())
	if err == nil {
		p.Absent, p.Dropped = loop.Preview(spec)
	}
	return p, err
}
