package web

import (
	"context"
	"time"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/console"
)

// The routes under /console are the page's own, and no part of the protocol.

// keysTimeout is how long the controls wait for the entities that they offer.
const keysTimeout = 2 * time.Second

func (a *api) explorer(r *request) (*console.Explorer, error) {
	c := a.service.Client()
	description, err := c.Describe(r.Context(), r.model)
	if err != nil {
		return nil, err
	}
	return console.NewExplorer(description, time.Now(), func(q *schemas.Query) (*schemas.Reply, error) {
		return c.Query(r.Context(), r.model, q)
	}), nil
}

func (a *api) controls(r *request) ([]byte, error) {
	e, err := a.explorer(r)
	if err != nil || e.Description.Key == nil {
		return r.reply(e, err)
	}
	// While no process follows the model, the levels of its fit have to do.
	ctx, cancel := context.WithTimeout(r.Context(), keysTimeout)
	defer cancel()
	if page, err := a.service.Client().Keys(ctx, r.model, schemas.KeysQuery{Sort: schemas.SortByRows}); err == nil {
		var keys []schemas.Key
		for _, scores := range page.Keys {
			keys = append(keys, scores.Key)
		}
		e.OfferKeys(keys)
	}
	return r.reply(e, nil)
}

func (a *api) at(r *request) ([]byte, error) {
	e, question, err := a.explorerAt(r)
	if err != nil {
		return nil, err
	}
	return r.reply(e.At(question))
}

func (a *api) along(r *request) ([]byte, error) {
	e, question, err := a.explorerAt(r)
	if err != nil {
		return nil, err
	}
	return r.reply(e.Along(r.URL.Query().Get("feature"), question))
}

// explorerAt also reads the question, which comes as a query's row and portfolio.
func (a *api) explorerAt(r *request) (*console.Explorer, console.Question, error) {
	q, err := r.encoding.DecodeQuery(r.body)
	if err != nil {
		return nil, console.Question{}, err
	}
	e, err := a.explorer(r)
	return e, console.Question{Settings: q.Row, Portfolio: q.Portfolio}, err
}
