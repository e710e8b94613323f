// Package stream is the service: it follows the models' rows on NATS JetStream,
// refits them in the background, answers queries and publishes events.
//
// All durable state is in JetStream, so processes are identical and disposable.
// Start any number on the same prefix, and they share the work.
package stream

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/micro"
	"golang.org/x/mod/semver"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/client"
	"github.com/ogive-project/ogive/stream/internal/alertmanager"
	"github.com/ogive-project/ogive/stream/internal/member"
	"github.com/ogive-project/ogive/stream/internal/metrics"
	"github.com/ogive-project/ogive/stream/internal/pace"
	"github.com/ogive-project/ogive/stream/internal/rpc"
	"github.com/ogive-project/ogive/stream/internal/store"
)

const (
	// closeTimeout is how long a stopping process has to finish what it has in hand.
	closeTimeout = 5 * time.Second
	// reviewInterval is how often every model is looked at, whatever has been heard.
	// With many models it is reviewPerModel for each, which takes 0.02% of a core.
	reviewInterval = time.Second
	reviewPerModel = 10 * time.Millisecond
	// reconnectPoll is how often the connection is checked for having been made anew.
	reconnectPoll = 500 * time.Millisecond
	// censusInterval is how often the bucket of heads is checked to be the same one.
	censusInterval = 30 * time.Second
)

// Service is one running process. It is safe for concurrent use.
type Service struct {
	config  Config
	id      string
	layout  store.Layout
	client  *client.Client
	metrics *metrics.Metrics
	group   *member.Group
	server  *rpc.Server
	// alertmanager may be nil.
	alertmanager *alertmanager.Notifier
	engine       atomic.Pointer[engine]
	endpoints

	// life ends last, and with it the heartbeat.
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup
	// regroup is sent when the membership changes, or the connection is made anew.
	regroup pace.Nudge
	// watching ends as soon as the service starts to close.
	watching     context.Context
	stopWatching context.CancelFunc
	watcher      sync.WaitGroup
	closeOnce    sync.Once
}

// Start returns once the service answers, with the served models loaded. The
// context bounds only the start.
func Start(ctx context.Context, config Config) (*Service, error) {
	config, err := config.complete()
	if err != nil {
		return nil, err
	}
	s := &Service{config: config, id: store.NewID(), layout: store.Layout{Subjects: schemas.Subjects{Prefix: config.Prefix}}, regroup: pace.NewNudge()}
	s.life, s.end = context.WithCancel(context.WithoutCancel(ctx))
	s.watching, s.stopWatching = context.WithCancel(s.life)
	s.metrics = metrics.New(s.state)
	s.endpoints = s.newEndpoints(runtime.GOMAXPROCS(0))
	if err := s.start(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Service) start(ctx context.Context) (err error) {
	config := s.config
	if s.client, err = client.New(config.Conn, client.Options{Prefix: config.Prefix, Domain: config.Domain}); err != nil {
		return err
	}
	if config.Alertmanager != "" {
		if s.alertmanager, err = alertmanager.New(config.Alertmanager, config.Logger); err != nil {
			return err
		}
		s.running.Go(func() { s.alertmanager.Run(s.life) })
	}
	// The others hand work to a process that has joined, so it loads its models first.
	e, err := s.openEngine(ctx)
	if err != nil {
		return err
	}
	if s.group, err = member.Join(ctx, config.Conn, s.layout, s.id, config.Roles, s.regroup.Send); err != nil {
		e.close(ctx)
		return err
	}
	s.running.Go(func() { s.group.Run(s.life) })
	s.run(e)
	identity := micro.ServiceIdentity{
		Name: config.Prefix, ID: s.id, Version: serviceVersion(config.Version),
		Metadata: map[string]string{"roles": strings.Join(config.Roles, ","), "domain": e.Store.Domain()},
	}
	if s.server, err = rpc.Serve(s.life, config.Conn, config.Prefix, identity, s.subscribed()...); err != nil {
		return err
	}
	s.watcher.Go(s.watchGroup)
	s.watcher.Go(s.watchStore)
	if config.Registry != nil {
		if err := config.Registry.Register(s.metrics); err != nil {
			return fmt.Errorf("registering the metrics: %w", err)
		}
		s.running.Go(func() {
			<-s.life.Done()
			config.Registry.Unregister(s.metrics)
		})
	}
	return nil
}

// serviceVersion returns the semantic version that the service protocol asks for.
func serviceVersion(version string) string {
	version = strings.TrimPrefix(version, "v")
	if !semver.IsValid("v" + version) {
		return "0.0.0-devel"
	}
	return version
}

func (s *Service) run(e *engine) {
	e.start(s.group, s.config)
	s.engine.Store(e)
}

// watchGroup shares the work out again when processes come and go.
func (s *Service) watchGroup() {
	for s.regroup.Wait(s.watching, max(reviewInterval, time.Duration(s.engine.Load().Catalog.Count())*reviewPerModel)) == nil {
		standby := ""
		if link := s.group.Silent(); link != "" {
			standby = "standby-" + link
		}
		e := s.engine.Load()
		e.Fault(metrics.Upkeep, "", s.server.Standby(standby))
		e.reviewAll()
	}
}

// watchStore starts afresh if the server comes back without its data, or with older data.
func (s *Service) watchStore() {
	reconnects, checked := s.config.Conn.Stats().Reconnects, time.Now()
	for pace.Sleep(s.watching, reconnectPoll) == nil {
		e, now := s.engine.Load(), s.config.Conn.Stats().Reconnects
		if now == reconnects && time.Since(checked) < censusInterval || !s.config.Conn.IsConnected() {
			continue
		}
		if now != reconnects { // notices were lost, so the followers must look for themselves
			s.regroup.Send()
		}
		current, err := e.current(s.watching)
		if err == nil && !current {
			s.config.Logger.Error("NATS has lost the service's data, or gone back to an earlier state; starting again from what it has")
			err = s.replace(e)
		}
		if e.Fault(metrics.Upkeep, "", err); err == nil {
			reconnects, checked = now, time.Now()
		}
	}
}

func (s *Service) replace(old *engine) error {
	old.end()
	old.close(s.watching)
	e, err := s.openEngine(s.watching)
	if err == nil {
		s.run(e)
	}
	return err
}

// Close answers the requests in hand, hands the work to the other processes, and
// stops. It takes five seconds at most.
func (s *Service) Close() {
	s.closeOnce.Do(func() {
		ctx, cancel := context.WithTimeout(s.life, closeTimeout)
		defer cancel()
		if !s.config.Conn.IsConnected() { // nothing can be handed over
			cancel()
		}
		s.stopWatching()
		s.watcher.Wait()
		if s.server != nil {
			s.server.Drain(ctx)
		}
		if e := s.engine.Load(); e != nil {
			e.close(ctx)
		}
		s.end()
		s.running.Wait()
		if s.config.Conn.IsConnected() {
			_ = s.config.Conn.FlushTimeout(time.Second) // without the goodbye, the others find out by themselves
		}
	})
}

// ID names the process, as `nats service` and a model's follower show it.
func (s *Service) ID() string { return s.id }

// Config returns the configuration, with its defaults filled in.
func (s *Service) Config() Config { return s.config }

// Client returns a client on the service's own connection.
func (s *Service) Client() *client.Client { return s.client }

// Healthy returns an error if the process can never work again, and should be restarted.
func (s *Service) Healthy() error {
	if s.config.Conn.IsClosed() {
		return errors.New("the connection to NATS is closed")
	}
	return nil
}

// Ready returns an error while the process should be sent no requests.
func (s *Service) Ready() error {
	switch {
	case s.watching.Err() != nil:
		return errors.New("the service is stopping")
	case !s.config.Conn.IsConnected():
		return errors.New("the connection to NATS is down")
	}
	return s.engine.Load().Store.Writable()
}

func (s *Service) state() metrics.Process {
	e := s.engine.Load()
	p := metrics.Process{Connected: s.config.Conn.IsConnected(), Members: s.group.Size(), Heads: e.Catalog.Heads(), Followed: e.followers.Followed()}
	p.StorageFull, p.AlertmanagerFailures = e.Store.Writable() != nil, s.alertmanager.Failures()
	p.Loaded = make(map[string]uint64)
	for _, head := range p.Heads {
		if version := e.Catalog.Loaded(head.Model); version > 0 {
			p.Loaded[head.Model] = version
		}
	}
	return p
}
