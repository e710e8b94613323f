package store

import (
	"context"

	"github.com/nats-io/nats.go/jetstream"
)

// Tick stores a message with no rows, which tells the model's loop the time.
func (r Rows) Tick(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	_, err := r.store.js.Publish(ctx, r.store.Observe(r.Model), []byte("[]"), jetstream.WithExpectStream(r.name))
	return err
}
