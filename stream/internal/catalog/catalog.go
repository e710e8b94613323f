// Package catalog mirrors the models' heads and statuses in memory, loads their
// snapshots and their entities' state, and answers queries from them. A query
// replica and a following Go client are the same code.
package catalog

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/pace"
	"github.com/ogive-project/ogive/stream/internal/store"
)

// Options configure a catalog. The functions may be nil.
type Options struct {
	// Scope is the name of one model, or "*" for all.
	Scope string
	// Serve keeps each served snapshot and its state loaded, for [Catalog.Answer].
	Serve bool
	// Changed hears of each new head. It must not block, nor use the catalog.
	Changed func(model string)
	// Damaged hears of a snapshot that is lost or damaged.
	Damaged func(ctx context.Context, model, snapshot string, cause error)
	// Fault hears of failures that the catalog works around or retries.
	Fault func(error)
	// ResidentBytes and IdleTime say when idle models are unloaded. Tests lower them.
	ResidentBytes int
	IdleTime      time.Duration
}

// Catalog is safe for concurrent use.
type Catalog struct {
	ctx     context.Context
	stop    context.CancelFunc
	reader  *store.Reader
	options Options
	running sync.WaitGroup
	feeds   [2]feed
	cache   cache
	exports exports

	mu      sync.RWMutex
	entries map[string]*entry
	// listed is nil if a head has changed since it was made.
	listed atomic.Pointer[listing]
}

// listing sums up the models that exist. It is read-only.
type listing struct {
	heads []*store.Head
	// smallBytes is the size of the served snapshots that are small.
	smallBytes int
}

// feed brings in the changes to one bucket.
type feed struct {
	mu    sync.Mutex
	tail  *store.Tail
	visit func(store.Message)
}

// entry holds one model's mirror.
type entry struct {
	mirror  atomic.Pointer[mirror]
	changed pace.Signal
	// used says that a query has come since the last look for idle models.
	used atomic.Bool
	// These say that a goroutine is at it. They are under the catalog's lock.
	loadingModel, loadingState bool
}

// mirror is a model as this process knows it. It is replaced whole, so that a query needs no lock to read it.
type mirror struct {
	head   *store.Head
	status *store.Status
	// promoted is when the head's version was first seen.
	promoted time.Time
	loaded   loaded
	// unloaded says that no model is wanted in memory until the next query.
	unloaded bool
	state    liveState
}

// New returns an empty catalog, which must be closed.
func New(reader *store.Reader, options Options) *Catalog {
	options.ResidentBytes, options.IdleTime = cmp.Or(options.ResidentBytes, defaultResidentBytes), cmp.Or(options.IdleTime, defaultIdleTime)
	c := &Catalog{reader: reader, options: options, entries: make(map[string]*entry)}
	c.exports.byName = make(map[exportName]*export)
	c.ctx, c.stop = context.WithCancel(context.Background())
	c.feeds = [2]feed{
		{tail: reader.TailHeads(options.Scope), visit: c.readHead},
		{tail: reader.TailStatuses(options.Scope), visit: c.readStatus},
	}
	return c
}

// Follow reads the present state, and then keeps up with it until [Catalog.Close].
// After an error it may be called again.
func (c *Catalog) Follow(ctx context.Context) error {
	if err := c.Refresh(ctx); err != nil {
		return err
	}
	for i := range c.feeds {
		c.running.Go(func() { c.keepUp(&c.feeds[i]) })
	}
	if c.options.Serve {
		c.running.Go(c.unloadIdle)
	}
	return nil
}

// Close stops following. What is loaded still answers.
func (c *Catalog) Close() {
	c.mu.Lock()
	c.stop() // under the lock, so that no loader starts after the wait below
	c.mu.Unlock()
	c.running.Wait()
	for i := range c.feeds {
		c.feeds[i].tail.Close()
	}
}

// Refresh reads the changes that have not been announced yet.
func (c *Catalog) Refresh(ctx context.Context) error {
	return cmp.Or(c.catchUp(ctx, &c.feeds[0]), c.catchUp(ctx, &c.feeds[1]))
}

func (c *Catalog) catchUp(ctx context.Context, f *feed) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for {
		batch, more, err := f.tail.Read(ctx)
		if errors.Is(err, store.ErrRewound) {
			c.forgetRevisions(f == &c.feeds[0])
			continue
		}
		for _, m := range batch {
			f.visit(m)
		}
		if !more {
			return err
		}
	}
}

func (c *Catalog) keepUp(f *feed) {
	for f.tail.Await(c.ctx) == nil {
		c.fault(c.catchUp(c.ctx, f))
	}
}

func (c *Catalog) fault(err error) {
	if err != nil && c.ctx.Err() == nil && c.options.Fault != nil {
		c.options.Fault(err)
	}
}

// readHead and readStatus do not decode what this process has itself written.
func (c *Catalog) readHead(m store.Message) {
	if known := c.Head(schemas.LastToken(m.Subject)); known != nil && known.Revision >= m.Seq {
		return
	}
	head, err := store.DecodeHead(m)
	c.fault(err)
	c.SawHead(head)
}

func (c *Catalog) readStatus(m store.Message) {
	if known := c.mirror(schemas.LastToken(m.Subject)).status; known != nil && known.Revision >= m.Seq {
		return
	}
	status, _ := store.DecodeStatus(m) // its follower replaces an unreadable one
	c.SawStatus(status)
}

// forgetRevisions lets the heads or the statuses of a rewound bucket in again.
func (c *Catalog) forgetRevisions(ofHeads bool) {
	for _, model := range c.Names() {
		c.edit(model, func(m *mirror) bool {
			if ofHeads {
				m.head = nil
			} else {
				m.status = nil
			}
			return true
		})
	}
}

// SawHead takes in a head, unless a later one is known.
func (c *Catalog) SawHead(head *store.Head) {
	if head.Revision == 0 {
		return
	}
	fresh := c.edit(head.Model, func(m *mirror) bool {
		if m.head != nil && m.head.Revision >= head.Revision {
			return false
		}
		if m.head == nil || m.head.Version != head.Version {
			m.promoted = time.Now()
		}
		m.head = head
		return true
	})
	if fresh {
		c.announce(head.Model)
	}
}

// SawStatus takes in a status, unless a later one is known.
func (c *Catalog) SawStatus(status *store.Status) {
	c.edit(status.Model, func(m *mirror) bool {
		if m.status != nil && m.status.Revision >= status.Revision {
			return false
		}
		m.status = status
		return true
	})
}

// edit replaces a model's mirror, if change reports that it changed the copy.
func (c *Catalog) edit(model string, change func(*mirror) bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.entries[model]
	if e == nil {
		e = new(entry)
		e.mirror.Store(new(mirror))
		c.entries[model] = e
	}
	m := *e.mirror.Load()
	if !change(&m) {
		return false
	}
	m.align()
	if e.mirror.Swap(&m).head != m.head {
		c.listed.Store(nil)
	}
	e.changed.Broadcast()
	if c.options.Serve {
		c.startLoading(model, e, &e.loadingModel, (*mirror).behind, c.loadModel)
		c.startLoading(model, e, &e.loadingState, (*mirror).stateBehind, c.loadState)
	}
	return true
}

// Prune drops the models that had no head, not even a tombstone, at a census.
func (c *Catalog) Prune(census store.Census) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for model, e := range c.entries {
		if head := e.mirror.Load().head; !census.Names[model] && (head == nil || head.Revision <= census.Revision) {
			delete(c.entries, model)
			c.listed.Store(nil)
			e.mirror.Store(new(mirror))
			e.changed.Broadcast()
			c.announce(model)
		}
	}
}

func (c *Catalog) announce(model string) {
	if c.options.Changed != nil {
		c.options.Changed(model)
	}
}

func (c *Catalog) entry(model string) *entry {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.entries[model]
}

func (c *Catalog) mirror(model string) *mirror {
	if e := c.entry(model); e != nil {
		return e.mirror.Load()
	}
	return new(mirror)
}

// Head returns the latest known head of a model, which may be nil or a tombstone.
func (c *Catalog) Head(model string) *store.Head { return c.mirror(model).head }

// Status returns the latest known status of a model, in its head's epoch.
func (c *Catalog) Status(head *store.Head) *store.Status { return c.mirror(head.Model).status.Of(head) }

// Fetch asks the leader for the head of a model that should exist.
func (c *Catalog) Fetch(ctx context.Context, model string) (*store.Head, error) {
	head, err := c.reader.Head(ctx, model)
	if err != nil {
		return nil, store.Unavailable(err)
	}
	if c.SawHead(head); head.Deleted {
		return nil, store.Unknown(model)
	}
	return head, nil
}

// Find fetches a model's head, and finds a version in it as [Catalog.Kept] does.
func (c *Catalog) Find(ctx context.Context, model string, number uint64) (*store.Head, schemas.Version, error) {
	head, err := c.Fetch(ctx, model)
	if err != nil {
		return nil, schemas.Version{}, err
	}
	version, err := c.Kept(head, number)
	return head, version, err
}

// Kept finds a version, or with 0 the served one.
func (c *Catalog) Kept(head *store.Head, number uint64) (schemas.Version, error) {
	if len(head.Versions) == 0 {
		return schemas.Version{}, notReady(head, c.Status(head))
	}
	version, kept := head.Kept(cmp.Or(number, head.Version))
	if !kept {
		return version, schemas.Errorf(schemas.CodeBadRequest, "%s does not keep version %d; it keeps %d to %d",
			head.Model, number, head.Versions[len(head.Versions)-1].Version, head.Version)
	}
	return version, nil
}

// Await waits at most d for a model's head to meet a condition.
func (c *Catalog) Await(ctx context.Context, model string, d time.Duration, holds func(*store.Head) bool) bool {
	e := c.entry(model)
	return e != nil && e.changed.Await(ctx, d, func() bool { return holds(e.mirror.Load().head) })
}

// Names lists the models that are known, deleted ones included, in no order.
func (c *Catalog) Names() []string {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.Collect(maps.Keys(c.entries))
}

// Heads lists the heads of the models that exist, in no order.
func (c *Catalog) Heads() []*store.Head { return slices.Clone(c.existing().heads) }

// Count is the number of models that exist.
func (c *Catalog) Count() int { return len(c.existing().heads) }

// existing makes the listing again only after a head has changed, since idle work
// asks for it often and there may be thousands of models.
func (c *Catalog) existing() *listing {
	c.mu.RLock()
	defer c.mu.RUnlock()
	l := c.listed.Load()
	if l != nil {
		return l
	}
	l = &listing{heads: make([]*store.Head, 0, len(c.entries))}
	for _, e := range c.entries {
		if head := e.mirror.Load().head; head.Exists() {
			l.heads = append(l.heads, head)
			if served, _ := head.Served(); served.Bytes <= smallSnapshotBytes {
				l.smallBytes += served.Bytes
			}
		}
	}
	c.listed.Store(l)
	return l
}
