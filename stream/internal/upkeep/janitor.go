package upkeep

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/ogive-project/ogive/stream/internal/metrics"
	"github.com/ogive-project/ogive/stream/internal/node"
	"github.com/ogive-project/ogive/stream/internal/pace"
	"github.com/ogive-project/ogive/stream/internal/source"
	"github.com/ogive-project/ogive/stream/internal/store"
)

// retiredQueue holds the objects of several hundred models that are deleted together.
const retiredQueue = 4096

// Janitor deletes what no model needs. It removes an object as soon as this
// process retires it, and one process sweeps up after those that died.
type Janitor struct {
	*node.Node
	// grace is how long something may exist before a head names it.
	grace   time.Duration
	retired chan object
	// suspects were needless at the last sweep. The sweep deletes only what it
	// finds so twice, so that one stale answer from NATS can destroy nothing.
	suspects map[string]bool
}

type object struct {
	bucket store.Bucket
	name   string
}

// NewJanitor does nothing until it is run.
func NewJanitor(n *node.Node, grace time.Duration) *Janitor {
	return &Janitor{Node: n, grace: grace, retired: make(chan object, retiredQueue)}
}

// Retire never blocks. What finds no room is left to the sweep.
func (j *Janitor) Retire(bucket store.Bucket, name string) {
	select {
	case j.retired <- object{bucket, name}:
	default:
	}
}

// Run works until the context ends.
func (j *Janitor) Run(ctx context.Context) {
	for next := time.After(pace.Jitter(j.grace)); ; {
		select {
		case o := <-j.retired:
			j.Fault(metrics.Upkeep, "", j.Store.Remove(ctx, o.bucket, o.name))
		case <-next:
			if j.Group.Chosen("sweep") {
				j.Fault(metrics.Upkeep, "", j.sweep(ctx))
			}
			next = time.After(pace.Jitter(j.grace))
		case <-ctx.Done():
			return
		}
	}
}

// sweep picks its suspects by the catalog, and asks the leader before it deletes.
func (j *Janitor) sweep(ctx context.Context) error {
	before := j.suspects
	j.suspects = make(map[string]bool)
	again := func(name string) bool {
		j.suspects[name] = true
		return before[name]
	}
	return errors.Join(j.sweepBucket(ctx, store.Snapshots, again), j.sweepBucket(ctx, store.Checkpoints, again),
		j.sweepStreams(ctx, again), j.sweepTombstones(ctx), source.Release(ctx, j.Node))
}

func (j *Janitor) sweepBucket(ctx context.Context, bucket store.Bucket, again func(string) bool) error {
	objects, err := j.Store.Unneeded(ctx, bucket, j.grace, func(model, object string) bool {
		head := j.Catalog.Head(model)
		return head != nil && head.Objects()[object] != ""
	})
	for _, o := range objects {
		if o.Age < j.grace || !again(o.Name) {
			continue
		}
		head, failure := j.Store.Head(ctx, o.Model)
		if failure == nil && head.Objects()[o.Name] == "" {
			failure = j.Store.Remove(ctx, bucket, o.Name)
		}
		err = cmp.Or(err, failure)
	}
	return err
}

func (j *Janitor) sweepStreams(ctx context.Context, again func(string) bool) error {
	all, err := j.Store.AllRows(ctx, "*")
	for _, rows := range all {
		if head := j.Catalog.Head(rows.Model); (!head.Exists() || head.Epoch != rows.Epoch) && again(rows.Model+"."+rows.Epoch) {
			err = cmp.Or(err, j.Store.RemoveStrays(ctx, rows.Model))
		}
	}
	return err
}

func (j *Janitor) sweepTombstones(ctx context.Context) (err error) {
	for _, model := range j.Catalog.Names() {
		if head := j.Catalog.Head(model); head != nil && head.Deleted {
			if failure := j.Store.ForgetDeleted(ctx, model, j.grace); !store.IsAbsent(failure) {
				err = cmp.Or(err, failure)
			}
		}
	}
	return err
}
