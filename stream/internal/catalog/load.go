package catalog

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"
	"weak"

	"golang.org/x/sync/singleflight"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/pace"
	"github.com/ogive-project/ogive/stream/internal/store"
)

// loaded is the version that answers here. It trails the head while the next loads.
type loaded struct {
	epoch   string
	version uint64
	model   *batch.Model
}

// align drops a model and a state of another epoch.
func (m *mirror) align() {
	if !m.head.Exists() || m.head.Epoch != m.loaded.epoch {
		m.loaded = loaded{}
	}
	if !m.head.Exists() || m.head.Epoch != m.state.epoch {
		m.state = liveState{}
	}
}

// behind reports whether the head serves a version that should be loaded, and is not.
func (m *mirror) behind() bool {
	return !m.unloaded && m.head.Exists() && len(m.head.Versions) > 0 && m.head.Versions[0].Version > m.loaded.version
}

// startLoading has a goroutine call load for as long as a model is behind, unless
// running says that one is already doing so. It needs the catalog's lock.
func (c *Catalog) startLoading(name string, e *entry, running *bool, behind func(*mirror) bool, load func(string, *mirror) error) {
	next := func() *mirror {
		m := e.mirror.Load()
		if *running = behind(m) && c.ctx.Err() == nil; !*running {
			return nil
		}
		return m
	}
	if *running || next() == nil {
		return
	}
	c.running.Go(func() {
		for backoff := new(pace.Backoff); ; {
			c.mu.Lock()
			m := next()
			c.mu.Unlock()
			if m == nil {
				return
			}
			if err := load(name, m); err != nil {
				// What a newer head or status has replaced may be gone, and that is no fault.
				replaced := func() bool { now := e.mirror.Load(); return now.head != m.head || now.status != m.status }
				if !e.changed.Await(c.ctx, backoff.Next(), replaced) || !store.IsAbsent(err) {
					c.fault(err)
				}
			}
		}
	})
}

func (c *Catalog) loadModel(name string, m *mirror) error {
	served := m.head.Versions[0]
	model, err := c.Load(c.ctx, name, served.Snapshot)
	if err != nil {
		return err
	}
	c.edit(name, func(now *mirror) bool {
		now.loaded, now.unloaded = loaded{epoch: m.head.Epoch, version: served.Version, model: model}, false
		return true
	})
	return nil
}

// AwaitLoaded waits at most d until every model answers with its served version and its state.
func (c *Catalog) AwaitLoaded(ctx context.Context, d time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, d)
	defer cancel()
	for _, model := range c.Names() {
		if e := c.entry(model); e != nil && c.options.Serve {
			e.changed.Await(ctx, d, func() bool { m := e.mirror.Load(); return !m.behind() && !m.stateBehind() })
		}
	}
}

// Loaded returns the version of a model that answers here, or 0.
func (c *Catalog) Loaded(model string) uint64 {
	m := c.mirror(model)
	if m.unloaded && m.head.Exists() {
		return m.head.Version
	}
	return m.loaded.version
}

// cache lets the follower, the next refit and the queries share one copy of a
// model, for as long as any of them holds it.
type cache struct {
	models sync.Map // a snapshot's name to a weak.Pointer[batch.Model]
	loads  singleflight.Group
}

// Remember spares this process the download of a snapshot that it has made.
func (c *Catalog) Remember(snapshot string, model *batch.Model) {
	pointer := weak.Make(model)
	c.cache.models.Store(snapshot, pointer)
	models := &c.cache.models
	runtime.AddCleanup(model, func(name string) { models.CompareAndDelete(name, pointer) }, snapshot)
}

// Load returns the model in one of the named model's snapshots.
func (c *Catalog) Load(ctx context.Context, name, snapshot string) (*batch.Model, error) {
	if pointer, ok := c.cache.models.Load(snapshot); ok {
		if model := pointer.(weak.Pointer[batch.Model]).Value(); model != nil {
			return model, nil
		}
	}
	select {
	case result := <-c.cache.loads.DoChan(snapshot, func() (any, error) { return c.download(name, snapshot) }):
		return result.Val.(*batch.Model), result.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *Catalog) download(name, snapshot string) (model *batch.Model, err error) {
	data, err := c.reader.Get(c.ctx, store.Snapshots, snapshot)
	if err == nil {
		model, err = batch.Load(data)
	}
	if err == nil {
		c.Remember(snapshot, model)
		return model, nil
	}
	if errors.Is(err, schemas.ErrDamaged) && c.options.Damaged != nil {
		c.options.Damaged(c.ctx, name, snapshot, err)
	}
	return nil, fmt.Errorf("loading a snapshot of %s: %w", name, err)
}
