package catalog

import (
	"time"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/pace"
)

// With many small models, most are idle at any time, and their fitted models would
// be most of the process's memory. So those are unloaded, and loaded again on demand.
const (
	// smallSnapshotBytes is the largest snapshot that loads within about 10 ms.
	smallSnapshotBytes = 2 << 20
	// defaultResidentBytes is the size of all small snapshots up to which none is unloaded:
	// some 300 models of a few hundred rows, which take twice that in memory.
	defaultResidentBytes = 64 << 20
	// defaultIdleTime bounds the CPU of loading at about a thousandth of a core for each model.
	defaultIdleTime = 10 * time.Second
)

// IdleTime is how long a model goes unused before it may be unloaded.
func (c *Catalog) IdleTime() time.Duration { return c.options.IdleTime }

// MayUnload reports whether a version's model should leave memory while it is idle.
func (c *Catalog) MayUnload(v schemas.Version) bool {
	return v.Bytes <= smallSnapshotBytes && c.existing().smallBytes > c.options.ResidentBytes
}

// unloadIdle runs until the catalog is closed.
func (c *Catalog) unloadIdle() {
	for pace.Sleep(c.ctx, c.options.IdleTime) == nil {
		for _, head := range c.existing().heads {
			served, _ := head.Served()
			if e := c.entry(head.Model); e != nil && !e.used.Swap(false) && e.mirror.Load().loaded.model != nil && c.MayUnload(served) {
				c.edit(head.Model, func(m *mirror) bool {
					m.loaded, m.unloaded = loaded{}, true
					return !e.used.Load()
				})
			}
		}
	}
}

// use marks a model as in use, starts to load it if it was unloaded, and returns its mirror.
func (c *Catalog) use(model string) *mirror {
	e := c.entry(model)
	if e == nil {
		return new(mirror)
	}
	if !e.used.Load() { // a store for each query would make the cores contend
		e.used.Store(true)
	}
	if e.mirror.Load().unloaded {
		c.edit(model, func(m *mirror) bool {
			m.unloaded = false
			return true
		})
	}
	return e.mirror.Load()
}
