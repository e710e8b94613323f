package web

import (
	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/console"
)

// The routes under /console are the page's own, and no part of the protocol.

func (a *api) explorer(r *request) (*console.Explorer, error) {
	c := a.service.Client()
	description, err := c.Describe(r.Context(), r.model)
	if err != nil {
		return nil, err
	}
	return console.NewExplorer(description, func(q *schemas.Query) (*schemas.Reply, error) {
		return c.Query(r.Context(), r.model, q)
	}), nil
}

func (a *api) controls(r *request) ([]byte, error) { return r.reply(a.explorer(r)) }

func (a *api) at(r *request) ([]byte, error) {
	e, settings, err := a.explorerAt(r)
	if err != nil {
		return nil, err
	}
	return r.reply(e.At(settings))
}

func (a *api) along(r *request) ([]byte, error) {
	e, settings, err := a.explorerAt(r)
	if err != nil {
		return nil, err
	}
	return r.reply(e.Along(r.URL.Query().Get("feature"), settings))
}

// explorerAt also reads the settings of the controls, which come as a query's row.
func (a *api) explorerAt(r *request) (*console.Explorer, schemas.Row, error) {
	q, err := r.encoding.DecodeQuery(r.body)
	if err != nil {
		return nil, nil, err
	}
	e, err := a.explorer(r)
	return e, q.Row, err
}
