package online

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/schemas"
)

// Live is a model that follows a stream inside a program. It does what the
// service does with a [Loop]: it refits when that is due, and goes back to the
// last model if a new one does worse. It is safe for concurrent use, and answers
// from the served model while a refit runs.
type Live struct {
	// Workers bounds the cores that a refit uses; 0 means all. Set it before the first row.
	Workers int

	mutex            sync.Mutex
	loop             *Loop
	served, previous Fitted
	serving          atomic.Pointer[serving]
}

// serving is what a [Live] answers from.
type serving struct {
	version uint64
	model   *batch.Model
	state   *batch.State
}

// NewLive starts a live model with no rows.
func NewLive(spec schemas.Spec) (*Live, error) {
	loop, err := New(spec)
	if err != nil {
		return nil, err
	}
	return &Live{loop: loop}, nil
}

// Observe scores and learns rows that arrived together. If a refit is then due,
// it makes that before it returns. An error is the refit's: the rows have been
// learned all the same, and the last model is still served.
func (l *Live) Observe(ctx context.Context, rows ...schemas.Row) (Outcome, error) {
	return l.ObserveMessage(ctx, Message{Rows: schemas.TableOf(rows...)})
}

// ObserveMessage is [Live.Observe] for a table, for imported history, or for rows
// with a time of arrival, by which refits fall due and waiting rows expire.
func (l *Live) ObserveMessage(ctx context.Context, m Message) (Outcome, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	out := l.loop.Observe(m)
	if out.Revert != nil {
		l.serve(l.previous, false)
	}
	if due, _ := l.loop.Due(m.At); !due {
		return out, nil
	}
	l.loop.Cut(m.At)
	fitted, err := l.loop.Fit(ctx, FitOptions{Previous: l.served.Model, Workers: l.Workers})
	if err == nil {
		l.serve(fitted, true)
	}
	return out, err
}

func (l *Live) serve(f Fitted, onTrial bool) {
	version, _ := l.loop.Versions()
	l.loop.Serve(version+1, f, onTrial)
	l.previous, l.served = l.served, f
	l.serving.Store(&serving{version + 1, f.Model, l.loop.State()})
}

var errNoModel = schemas.Errorf(schemas.CodeNotReady, "no model has been fitted yet; send more rows")

// Answer answers a query from the served model, with the entities' history and
// the live correction. In a model without history, a row with no time means now.
// Before the first fit the error is [schemas.ErrNotReady].
func (l *Live) Answer(q *schemas.Query, now time.Time) (*schemas.Reply, error) {
	s := l.serving.Load()
	if s == nil {
		return nil, errNoModel
	}
	reply, err := s.model.Answer(q, s.state, now)
	if err == nil {
		reply.Version = s.version
	}
	return reply, err
}

// Model returns the served model with a copy of its present state, to ask or to
// save. It is nil before the first fit.
func (l *Live) Model() *batch.Model {
	if s := l.serving.Load(); s != nil {
		return s.model.WithState(s.state)
	}
	return nil
}

// Version counts the models that have been served.
func (l *Live) Version() uint64 {
	if s := l.serving.Load(); s != nil {
		return s.version
	}
	return 0
}

// Counts counts the model's rows.
func (l *Live) Counts() schemas.RowCounts {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	c := l.loop.Counts()
	c.Fitted = l.served.Rows
	return c
}

// Scores returns the rolling scores, or nil before the first scored row.
func (l *Live) Scores() *schemas.Rolling {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.loop.Scores()
}
