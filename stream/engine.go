package stream

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/admin"
	"github.com/ogive-project/ogive/stream/internal/catalog"
	"github.com/ogive-project/ogive/stream/internal/follow"
	"github.com/ogive-project/ogive/stream/internal/member"
	"github.com/ogive-project/ogive/stream/internal/metrics"
	"github.com/ogive-project/ogive/stream/internal/node"
	"github.com/ogive-project/ogive/stream/internal/pace"
	"github.com/ogive-project/ogive/stream/internal/refit"
	"github.com/ogive-project/ogive/stream/internal/store"
	"github.com/ogive-project/ogive/stream/internal/upkeep"
)

const (
	// loadTimeout bounds the wait for the served models at the start. One that is
	// still missing then must not keep the others from answering.
	loadTimeout = 30 * time.Second
	// readTimeout bounds the first reading of the heads, and outlasts a cluster's start.
	readTimeout = time.Minute
	// olderFollowerTimeout is how long an older process that holds a lease has to make
	// itself known. It is five heartbeats.
	olderFollowerTimeout = time.Second
	// tendInterval is how often the account's limits are read and the shared streams
	// sized. It is how late the readiness probe hears of a full disk.
	tendInterval = time.Second
)

// engine is all of a process that holds cursors into JetStream.
type engine struct {
	node.Node
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup
	// created is when the bucket of heads was made.
	created time.Time

	admin      admin.Admin
	followers  *follow.Followers
	worker     *refit.Worker // nil without the role
	dispatcher *upkeep.Dispatcher
	janitor    *upkeep.Janitor

	mu      sync.Mutex
	changed map[string]bool // the models that await a review
	nudge   pace.Nudge
}

// openEngine reads the stored state. Nothing is done about it until the start.
func (s *Service) openEngine(ctx context.Context) (*engine, error) {
	config := s.config
	state, err := store.Open(ctx, store.NewReader(config.Conn, config.Prefix).InDomain(config.Domain), s.id, config.Replicas)
	if err != nil {
		return nil, err
	}
	e := &engine{changed: make(map[string]bool), nudge: pace.NewNudge()}
	e.Node = node.Node{Store: state, Metrics: s.metrics, Log: config.Logger, Alertmanager: s.alertmanager, MaxBacklog: config.MaxBacklog, Review: e.review}
	e.life, e.end = context.WithCancel(s.life)
	e.admin = admin.Admin{Node: &e.Node, Conn: config.Conn}
	e.followers, e.dispatcher = follow.New(e.life, &e.Node), upkeep.NewDispatcher(e.life, &e.Node)
	e.janitor = upkeep.NewJanitor(&e.Node, config.grace)
	e.Catalog = catalog.New(state.Reader, catalog.Options{
		Scope: "*", Serve: config.has(schemas.RoleQuery), Changed: e.review,
		ResidentBytes: config.residentBytes, IdleTime: config.idleTime,
		Fault: func(err error) { e.Fault(metrics.Catalog, "", err) },
		Damaged: func(ctx context.Context, model, snapshot string, cause error) {
			e.Fault(metrics.Upkeep, model, upkeep.DropSnapshot(ctx, state, model, snapshot, cause))
		},
	})
	state.Saw, state.Retired, state.Duplicates = e.Catalog.SawHead, e.janitor.Retire, config.duplicates
	state.OpenSubjects = config.OpenSubjects
	err = pace.Retry(ctx, readTimeout, func(ctx context.Context) error {
		census, err := state.Census(ctx)
		if err != nil {
			return err
		}
		e.created = census.Created
		return e.Catalog.Follow(ctx)
	})
	if err != nil {
		e.close(ctx)
		return nil, err
	}
	e.Catalog.AwaitLoaded(ctx, loadTimeout)
	return e, nil
}

func (e *engine) start(group *member.Group, config Config) {
	e.Group = group
	e.awaitOlderFollowers()
	if config.has(schemas.RoleRefit) {
		e.worker = refit.Start(e.life, &e.Node, config.Workers, config.refitBackoff)
	}
	e.running.Go(func() { e.janitor.Run(e.life) })
	e.running.Go(e.tendStore)
	e.running.Go(e.reviewChanged)
	for _, model := range e.Catalog.Names() {
		e.consider(model)
	}
}

// awaitOlderFollowers keeps a slow greeting from being taken for a death. A model that
// this process takes over can never go back to an older one.
func (e *engine) awaitOlderFollowers() {
	unheard := func(h *store.Head) bool {
		return h.Format < store.HeadVersion && h.Lease.Holder != "" && !e.Group.Alive(h.Lease.Holder)
	}
	ctx, cancel := context.WithTimeout(e.life, olderFollowerTimeout)
	defer cancel()
	for backoff := new(pace.Backoff); slices.ContainsFunc(e.Catalog.Heads(), unheard) && backoff.Wait(ctx) == nil; {
	}
}

func (e *engine) tendStore() {
	for pace.Sleep(e.life, tendInterval) == nil {
		if err := e.Store.Tend(e.life); !store.IsPassing(err) { // an outage is logged by those whom it holds up
			e.Fault(metrics.Upkeep, "", err)
		}
	}
}

// review never blocks, since it is called from within changes of a head.
func (e *engine) review(model string) {
	e.mu.Lock()
	e.changed[model] = true
	e.mu.Unlock()
	e.nudge.Send()
}

func (e *engine) reviewAll() {
	for _, model := range e.Catalog.Names() {
		e.review(model)
	}
}

func (e *engine) reviewChanged() {
	for e.nudge.Wait(e.life, pace.Forever) == nil {
		e.mu.Lock()
		models := slices.Collect(maps.Keys(e.changed))
		clear(e.changed)
		e.mu.Unlock()
		for _, model := range models {
			e.consider(model)
		}
	}
}

func (e *engine) consider(model string) {
	e.followers.Review(model)
	e.dispatcher.Review(model)
	if e.worker != nil {
		e.worker.Review(model)
	}
}

// current reports whether JetStream still holds the state that the engine has seen.
func (e *engine) current(ctx context.Context) (bool, error) {
	var seen uint64
	for _, head := range e.Catalog.Heads() {
		seen = max(seen, head.Revision)
	}
	for range 2 {
		census, err := e.Store.Census(ctx)
		if err != nil {
			return false, err
		}
		same := census.Created.Equal(e.created)
		if !same && !census.Created.IsZero() {
			if same, err = e.headSurvives(ctx); err != nil {
				return false, err
			}
		}
		if same && census.Revision >= seen && e.life.Err() == nil {
			e.created = census.Created
			e.Catalog.Prune(census)
			return true, nil
		}
		if err := pace.Sleep(ctx, store.RecheckDelay); err != nil {
			return false, err
		}
	}
	return false, nil
}

// headSurvives reports whether a model that the engine knows is still stored. That
// shows a bucket to be the same one, whatever time of creation the server gives.
func (e *engine) headSurvives(ctx context.Context) (bool, error) {
	for _, known := range e.Catalog.Heads() {
		stored, err := e.Store.Head(ctx, known.Model)
		if stored == nil || stored.Epoch == known.Epoch {
			return err == nil, err
		}
	}
	return false, nil
}

// close lets the parts finish until the context ends, and then cuts them short.
func (e *engine) close(ctx context.Context) {
	defer context.AfterFunc(ctx, e.end)()
	if e.Group != nil {
		var parts sync.WaitGroup
		parts.Go(func() { e.followers.Close(ctx) })
		if e.worker != nil {
			parts.Go(func() { e.worker.Close(ctx) })
		}
		parts.Wait()
		e.dispatcher.Close(ctx)
	}
	e.end()
	e.running.Wait()
	e.Catalog.Close()
}
