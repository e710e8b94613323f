package follow

import (
	"cmp"
	"context"
	"time"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/rpc"
	"github.com/ogive-project/ogive/stream/internal/store"
)

// syncTimeout is how long a question waits for the rows stored before it.
const syncTimeout = 400 * time.Millisecond

// A follower answers these two verbs, and those admin verbs that need its memory.
const (
	// VerbSync asks for a fresh [store.Status].
	VerbSync = "sync"
	// VerbPreview asks for the [Preview] of a request's spec.
	VerbPreview = "preview"
)

// Question asks a follower about its model. The body is MessagePack.
type Question struct {
	Model string `json:"model"`
	Epoch string `json:"epoch"`
	// The answer waits, briefly, for the message Through, for so many Updates, and
	// for the follower to take up Version.
	Through uint64 `json:"through"`
	Updates int    `json:"updates"`
	Version uint64 `json:"version"`
	// Request has the options of an admin verb.
	Request schemas.AdminRequest `json:"request"`
}

// AnsweredBy reports whether a status is as fresh as the question asks.
func (q *Question) AnsweredBy(s *store.Status) bool {
	return s.Cursor >= q.Through && s.Updates >= q.Updates && s.Version >= q.Version
}

// Preview says what a new spec would do to the window.
type Preview struct {
	// Absent lists the fields that the spec needs and no row has.
	Absent schemas.Names `json:"absent"`
	// Dropped counts the rows that the new window has no room for.
	Dropped int `json:"dropped"`
}

// ErrMoving is the error for a question that no follower can take just now.
func ErrMoving(model string) error {
	return schemas.Errorf(schemas.CodeOverloaded, "no process with the ingest role is following %s just now; try again shortly", model)
}

// Handle answers a [Question].
func (s *Followers) Handle(ctx context.Context, r rpc.Request) ([]byte, error) {
	var q Question
	if err := schemas.MessagePack.Unmarshal(r.Body, &q); err != nil {
		return nil, err
	}
	s.mu.Lock()
	a := s.byModel[q.Model]
	s.mu.Unlock()
	if a == nil || a.rows.Epoch != q.Epoch {
		return nil, ErrMoving(q.Model)
	}
	status := a.sync(ctx, &q)
	if r.Key == VerbSync {
		status.State = store.StateRef{} // this is a copy, and the asker needs only its figures
		return r.Encoding.Marshal(status)
	}
	f := a.current.Load()
	if f == nil || f.cursor.Load() < status.Cursor {
		return nil, ErrMoving(q.Model)
	}
	var reply any
	var err error
	switch r.Key {
	case schemas.VerbExport:
		reply, err = f.Catalog.Export(ctx, q.Request, f.state())
	case schemas.VerbPast:
		reply, err = f.past(ctx, q.Request)
	default:
		return f.answer(r, q.Request)
	}
	if err != nil {
		return nil, store.Unavailable(err)
	}
	return r.Encoding.Marshal(reply)
}

// sync returns the status once it answers the question, or else as it stands.
func (a *assignment) sync(ctx context.Context, q *Question) *store.Status {
	epoch := &store.Head{Model: q.Model, Epoch: q.Epoch}
	a.notifier.Announce(q.Through)
	a.Catalog.Await(ctx, a.model, syncTimeout, func(*store.Head) bool {
		if q.AnsweredBy(a.Catalog.Status(epoch)) {
			return true
		}
		a.awaited.add(q.Through)
		a.notifier.Send()
		return false
	})
	return a.Catalog.Status(epoch)
}

// answer answers from the loop.
func (f *follower) answer(r rpc.Request, options schemas.AdminRequest) ([]byte, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case r.Key == schemas.VerbHistory:
		return r.Encoding.Marshal(f.loop.History())
	case r.Key == schemas.VerbSources:
		return r.Encoding.Marshal(schemas.Sources{Next: f.loop.Sources()})
	case r.Key == schemas.VerbKeys:
		return r.Encoding.Marshal(f.loop.Keys(options.Page))
	case r.Key == schemas.VerbIncidents:
		announced := f.loop.Announced()
		return r.Encoding.Marshal(schemas.Incidents{Open: f.loop.Incidents().Open, List: announced[:min(len(announced), schemas.MaxListedIncidents)]})
	case r.Key == VerbPreview && options.Spec != nil:
		var p Preview
		p.Absent, p.Dropped = f.loop.Preview(*options.Spec)
		return r.Encoding.Marshal(p)
	}
	return nil, schemas.Errorf(schemas.CodeBadRequest, "a follower has no verb %.80q", r.Key)
}

// state may be read without the lock, and is nil until a model is served.
func (f *follower) state() *batch.State {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.loop.State()
}

func (f *follower) past(ctx context.Context, r schemas.AdminRequest) (*schemas.Past, error) {
	_, version, err := f.Catalog.Find(ctx, f.model, 0)
	if err != nil {
		return nil, err
	}
	model, err := f.Catalog.Load(ctx, f.model, version.Snapshot)
	if err != nil {
		return nil, err
	}
	return model.PastOf(f.state(), r.Key, cmp.Or(r.Limit, schemas.DefaultPastRows))
}
