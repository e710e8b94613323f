//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/ogive-project/ogive/schemas"
)

// faultLoad has enough models that each of three processes is all but sure to
// be given one: the chance of an empty share is 3·(2/3)²⁴, or 1 in 5,000.
var faultLoad = loadShape{models: 24, window: 1000, refitRows: 1000, batchRows: 40, interval: 250 * time.Millisecond}

// sourceRetry is how long JetStream may take to copy a source again after an election: 10 s
// to notice a silence, 30 s for the reply to a request that was lost, and a pause of 10 s.
const sourceRetry = 50 * time.Second

// faultRun is a cluster under load, with the worst delays seen so far.
type faultRun struct {
	*cluster
	load    *load
	service *nats.Conn
	rng     *rand.Rand

	takeover, election, spread time.Duration
}

// A fault breaks member i of the cluster, and returns what mends it.
type fault struct {
	name   string
	inject func(t *faultRun, ctx context.Context, i int) (mend func() error)
	// worst picks the figure that the fault's outage counts toward.
	worst func(t *faultRun) *time.Duration
}

var faults = []fault{
	{"kill -9 ogive", func(t *faultRun, ctx context.Context, i int) func() error { return kill(ctx, t.ogives[i], ogiveReady) }, takeover},
	{"SIGSTOP ogive", func(t *faultRun, _ context.Context, i int) func() error { return freeze(t.ogives[i]) }, takeover},
	{"kill -9 NATS", func(t *faultRun, ctx context.Context, i int) func() error { return kill(ctx, t.nodes[i], natsReady) }, election},
	{"SIGSTOP NATS", func(t *faultRun, _ context.Context, i int) func() error { return freeze(t.nodes[i]) }, election},
	{"cut the connection of ogive", (*faultRun).cut, takeover},
	{"stall the connection of ogive", (*faultRun).stall, takeover},
	{"kill -9 and restart everything", (*faultRun).killAll, nil},
}

func takeover(t *faultRun) *time.Duration { return &t.takeover }
func election(t *faultRun) *time.Duration { return &t.election }

func kill(ctx context.Context, p *process, ready string) func() error {
	p.kill()
	return func() error { return startAll(ctx, ready, p) }
}

func freeze(p *process) func() error {
	err := p.cmd.Process.Signal(syscall.SIGSTOP)
	return func() error { return errors.Join(err, p.cmd.Process.Signal(syscall.SIGCONT)) }
}

func (t *faultRun) cut(_ context.Context, i int) func() error {
	t.links[i].setCut(true)
	return func() error {
		t.links[i].setCut(false)
		return nil
	}
}

func (t *faultRun) stall(_ context.Context, i int) func() error {
	t.links[i].stalled.Lock()
	return func() error {
		t.links[i].stalled.Unlock()
		return nil
	}
}

func (t *faultRun) killAll(ctx context.Context, _ int) func() error {
	t.load.excused.Add(1)
	for _, p := range slices.Concat(t.nodes, t.ogives) {
		p.kill()
	}
	return func() error {
		defer t.load.excused.Add(1)
		return t.start(ctx)
	}
}

// checkFaults injects faults one after another, each kind as often as the others.
func checkFaults(ctx context.Context, w *workspace, v *verdict, shape loadShape, count int, seed uint64) error {
	c, err := newCluster(ctx, w)
	if err != nil {
		return err
	}
	t := &faultRun{cluster: c, load: new(load), rng: rand.New(rand.NewPCG(seed, 0))}
	for user, conn := range map[string]**nats.Conn{"producer": &t.load.producer, "querier": &t.load.querier, "admin": &t.load.admin, "service": &t.service} {
		if *conn, err = c.dial(user); err != nil {
			return err
		}
		defer (*conn).Close()
	}
	if shape.sourced { // the producer's user may publish only to ogive
		t.load.producer = t.service
	}
	if err := t.load.start(ctx, shape, seed); err != nil {
		return err
	}
	var order []int
	for n := range count {
		if n%len(faults) == 0 {
			order = t.rng.Perm(len(faults))
		}
		f := faults[order[n%len(faults)]]
		// Every other round is brief, so that a process wakes up mid-takeover.
		if err := t.runFault(ctx, n+1, f, n/len(faults)%2 == 1); err != nil {
			return fmt.Errorf("fault %d (%s): %w", n+1, f.name, err)
		}
	}
	v.add(t.takeover <= 10*time.Second, "slowest takeover from an ogive", seconds(t.takeover), "10 s")
	bound := 30 * time.Second // of the waits that follow an election in NATS
	if shape.sourced {
		bound += sourceRetry
	}
	v.add(t.spread <= bound, "slowest spread to a returning ogive", seconds(t.spread), seconds(bound))
	v.add(t.election <= bound, "longest pause in ingest after losing a NATS node", seconds(t.election), seconds(bound))
	return t.load.audit(ctx, v, t.service)
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.1f s", d.Seconds()) }

// runFault injects one fault, and mends it after a brief while or else once
// every model takes rows again. It returns when the cluster is whole.
func (t *faultRun) runFault(ctx context.Context, n int, f fault, brief bool) error {
	i, hold := t.rng.IntN(clusterSize), time.Duration(t.rng.Int64N(int64(5*time.Second)))
	log.Printf("fault %d: %s (%d)", n, f.name, i+1)
	began := time.Now()
	mend := f.inject(t, ctx, i)
	if brief || f.worst == nil {
		pause(ctx, hold)
	} else {
		if err := t.load.awaitProgress(ctx); err != nil {
			return fmt.Errorf("ingest did not resume: %w", err)
		}
		outage := time.Since(began)
		*f.worst(t) = max(*f.worst(t), outage)
		log.Printf("  every model takes rows again after %s", seconds(outage))
	}
	if err := mend(); err != nil {
		return err
	}
	mended := time.Now()
	if err := t.load.awaitProgress(ctx); err != nil {
		return fmt.Errorf("ingest did not resume after the mending: %w", err)
	}
	if err := eventually(ctx, time.Minute, func() error { return t.checkSpread(ctx) }); err != nil {
		return err
	}
	t.spread = max(t.spread, time.Since(mended))
	log.Printf("  whole again %s after the mending", seconds(time.Since(mended)))
	for _, p := range slices.Concat(t.nodes, t.ogives) {
		if !p.running() {
			return fmt.Errorf("%s ended by itself; see %s", p.name, p.log)
		}
	}
	// A query that this fault has delayed must not meet the next one on its only retry.
	t.load.awaitQueries()
	return eventually(ctx, time.Minute, func() error { return t.checkReplicas(ctx) })
}

// checkSpread checks that every ogive follows a model.
func (t *faultRun) checkSpread(ctx context.Context) error {
	var mu sync.Mutex
	followers := make(map[string]bool)
	err := t.load.await(ctx, func(_ *ledger, info *schemas.Info) bool {
		mu.Lock()
		defer mu.Unlock()
		followers[info.Follower] = true
		return true
	})
	if err == nil && (followers[""] || len(followers) != clusterSize) {
		pause(ctx, 250*time.Millisecond)
		return fmt.Errorf("the models' followers are %v", followers)
	}
	return err
}

// checkReplicas checks that every stream has all its copies again. Until then
// a second NATS fault would leave no quorum.
func (t *faultRun) checkReplicas(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	js, err := jetstream.New(t.service)
	if err != nil {
		return err
	}
	streams, whole := js.ListStreams(ctx), 0
	for info := range streams.Info() {
		if c := info.Cluster; c != nil && c.Leader != "" && len(c.Replicas) == clusterSize-1 &&
			!slices.ContainsFunc(c.Replicas, func(peer *jetstream.PeerInfo) bool { return !peer.Current }) {
			whole++
		} else {
			err = fmt.Errorf("the stream %s lacks a current copy", info.Config.Name)
		}
	}
	if err == nil && whole < faultLoad.models {
		err = fmt.Errorf("only %d streams are listed", whole)
	}
	return errors.Join(err, streams.Err())
}
