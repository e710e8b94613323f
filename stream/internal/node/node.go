// Package node holds what the parts of one process of the service share.
package node

import (
	"context"
	"errors"
	"log/slog"

	"github.com/ogive-project/ogive/stream/internal/alertmanager"
	"github.com/ogive-project/ogive/stream/internal/catalog"
	"github.com/ogive-project/ogive/stream/internal/member"
	"github.com/ogive-project/ogive/stream/internal/metrics"
	"github.com/ogive-project/ogive/stream/internal/store"
)

// Node is one process, as its parts see it.
type Node struct {
	Store   *store.Store
	Catalog *catalog.Catalog
	Group   *member.Group
	Metrics *metrics.Metrics
	Log     *slog.Logger
	// Alertmanager is nil, and does nothing, unless the operator has named one.
	Alertmanager *alertmanager.Notifier
	// MaxBacklog is the size, in bytes, to which a stream of rows may grow.
	MaxBacklog int64
	// Review has every part look at a model again, soon.
	Review func(model string)
}

// Fault logs and counts a failure that will be retried. It passes over nil, and
// what comes of stopping or of losing work to another process.
func (n *Node) Fault(part, model string, err error) {
	if err != nil && !errors.Is(err, context.Canceled) && !errors.Is(err, store.ErrFenced) {
		n.Metrics.Faults.WithLabelValues(part).Inc()
		n.Log.Warn("will try again", "part", part, "model", model, "error", err)
	}
}

// RestingCapacity is the disk that a quiet model's stream reserves.
func (n *Node) RestingCapacity() int64 {
	return min(n.Store.RestingCapacity(n.Catalog.Count()), n.MaxBacklog)
}
