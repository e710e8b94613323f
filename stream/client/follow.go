package client

import (
	"context"
	"time"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/catalog"
	"github.com/ogive-project/ogive/stream/internal/store"
)

// followLoadTimeout bounds the wait for a snapshot at the start. After it, queries
// say that the model is not ready.
const followLoadTimeout = time.Minute

// Follower answers one model's queries in-process, as a replica of the service
// would. It takes up each new version, correction and entity's history by itself, and goes on
// answering from the last while NATS is away. It is safe for concurrent use.
type Follower struct {
	model   string
	catalog *catalog.Catalog
}

// Follow loads a model's served snapshot, if it has one yet. The context bounds
// only the start.
func (c *Client) Follow(ctx context.Context, model string) (*Follower, error) {
	if err := schemas.CheckModelName(model); err != nil {
		return nil, err
	}
	head, err := c.reader.Head(ctx, model)
	if err != nil {
		return nil, c.explainRead(err)
	} else if head.Deleted {
		return nil, store.Unknown(model)
	}
	models := catalog.New(c.reader, catalog.Options{Scope: model, Serve: true})
	if err := models.Follow(ctx); err != nil {
		models.Close()
		return nil, c.explainRead(err)
	}
	models.SawHead(head)
	models.AwaitLoaded(ctx, followLoadTimeout)
	return &Follower{model, models}, nil
}

// Query answers like [Client.Query], without a round trip.
func (f *Follower) Query(ctx context.Context, q *schemas.Query) (*schemas.Reply, error) {
	for {
		if reply, ready, err := f.catalog.Answer(f.model, q); ready {
			return reply, err
		}
		if err := f.catalog.AwaitReady(ctx, f.model, q.MinVersion); err != nil {
			return nil, err
		}
	}
}

// Close stops following.
func (f *Follower) Close() { f.catalog.Close() }
