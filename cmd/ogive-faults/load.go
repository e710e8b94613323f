//go:build unix

package main

import (
	"context"
	"fmt"
	"log"
	"maps"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/ogive-project/ogive/schemas"
)

// ledger is what clients know of one model.
type ledger struct {
	model string
	// good and bad count the acknowledged rows.
	good, bad atomic.Int64
	// version is the highest that any reply has shown.
	version atomic.Uint64
	// scored holds the ids of the rows that were sent once a version was being served.
	// Only the model's producer writes it.
	scored []string
}

// saw records a version, and reports whether it is at least floor.
func (l *ledger) saw(version, floor uint64) bool {
	for {
		if known := l.version.Load(); version <= known || l.version.CompareAndSwap(known, version) {
			return version >= floor
		}
	}
}

// load keeps up rows and queries, and tallies what comes of them.
type load struct {
	producer, querier, admin *nats.Conn
	shape                    loadShape
	ledgers                  []*ledger
	// excused is even while queries must be answered, and odd while no replica
	// or no quorum lives.
	excused atomic.Int64

	asked, retried, unanswered atomic.Int64
	// backward counts the replies that showed a version older than was due.
	backward atomic.Int64

	// open holds a channel for each query under way, which is closed when it ends.
	open   map[chan struct{}]bool
	openMu sync.Mutex

	stop    context.CancelFunc
	workers sync.WaitGroup
}

// startLoad starts a load that does everything over one connection.
func startLoad(ctx context.Context, nc *nats.Conn, shape loadShape) (*load, error) {
	l := &load{producer: nc, querier: nc, admin: nc}
	return l, l.start(ctx, shape, 1)
}

// loadShape sets how heavy a load is. Each model gets a batch of up to
// batchRows rows, and a query, every interval.
type loadShape struct {
	models, window, refitRows, batchRows int
	interval                             time.Duration
	// sourced sends the rows to a stream of the user's own, each with an id, and asks for scores.
	sourced bool
}

// spec declares a model that is cheap to fit, and refits often.
func (s loadShape) spec(model string) string {
	spec := fmt.Sprintf(`"target":"y","window":%d,"refit_rows":%d,"learner":"lasso","start":"location-scale","alert_tail":"upper"`, s.window, s.refitRows)
	if s.sourced {
		spec += fmt.Sprintf(`,"subject":%q,"id":"id","scores":true`, sourceSubject(model))
	}
	return spec
}

func sourceSubject(model string) string { return "plant." + model }

// start creates the models, waits for their first versions, and keeps up the
// load until finish is called or ctx ends.
func (l *load) start(ctx context.Context, shape loadShape, seed uint64) error {
	js, err := jetstream.New(l.producer)
	if err != nil {
		return err
	}
	if shape.sourced {
		source := jetstream.StreamConfig{Name: "PLANT", Subjects: []string{sourceSubject("*")}, Replicas: clusterSize}
		if _, err := js.CreateStream(ctx, source); err != nil {
			return err
		}
	}
	running, stop := context.WithCancel(ctx)
	l.shape, l.stop, l.open = shape, stop, make(map[chan struct{}]bool)
	for i := range shape.models {
		ledger := &ledger{model: fmt.Sprint("m", i)}
		if err := create(ctx, l.admin, ledger.model, shape.spec(ledger.model)); err != nil {
			return err
		}
		l.ledgers = append(l.ledgers, ledger)
		rng := rand.New(rand.NewPCG(seed, uint64(i)))
		l.workers.Go(func() {
			for id := 0; pause(running, shape.interval); id++ {
				l.publish(ctx, js, ledger, id, 1+rng.IntN(shape.batchRows), rng)
			}
		})
	}
	err = l.await(ctx, func(_ *ledger, info *schemas.Info) bool { return info.Version > 0 })
	for _, ledger := range l.ledgers {
		l.workers.Go(func() {
			// Queries do not wait for each other, so a stall fails many, not one.
			for n := 0; pause(running, shape.interval); n++ {
				l.workers.Go(func() { l.query(ledger, n%2 == 0) })
			}
		})
	}
	return err
}

// finish returns once the last batch is acknowledged and the last query has ended.
func (l *load) finish() {
	l.stop()
	l.workers.Wait()
}

// publish sends one batch, under one id, until it is acknowledged. Batches
// differ in size, so that a lost one and a repeated one do not cancel out.
func (l *load) publish(ctx context.Context, js jetstream.JetStream, ledger *ledger, batch, rows int, rng *rand.Rand) {
	id, subject := fmt.Sprint(ledger.model, "-", batch), subjects.Observe(ledger.model)
	if l.shape.sourced {
		subject = sourceSubject(ledger.model)
	}
	body, bad := []byte{'['}, 0
	for i := range rows {
		x, broken := rng.Float64(), rng.IntN(100) == 0
		body = append(body, '{')
		if rowID := fmt.Sprint(id, "-", i); l.shape.sourced && !broken {
			body = fmt.Appendf(body, `"id":%q,`, rowID)
			if ledger.version.Load() > 1 { // by when its follower surely has a model
				ledger.scored = append(ledger.scored, rowID)
			}
		}
		if broken {
			body, bad = fmt.Appendf(body, `"x":%.4f,"y":"broken"},`, x), bad+1
		} else {
			body = fmt.Appendf(body, `"x":%.4f,"site":"s%d","y":%.6f},`, x, rng.IntN(4), 3*x+(1+x)*rng.NormFloat64())
		}
	}
	body[len(body)-1] = ']'
	for {
		attempt, cancel := context.WithTimeout(ctx, time.Second)
		_, err := js.Publish(attempt, subject, body, jetstream.WithMsgID(id))
		cancel()
		if err == nil {
			ledger.good.Add(int64(rows - bad))
			ledger.bad.Add(int64(bad))
			return
		}
		if !pause(ctx, 100*time.Millisecond) {
			return
		}
	}
}

// A query waits long enough for NATS to drop a frozen peer before its retry.
const (
	queryTimeout = 5 * time.Second
	retryPause   = 500 * time.Millisecond
)

// query asks once, and once more if that fails. With fresh, it asks for the
// newest version that any client has seen.
func (l *load) query(ledger *ledger, fresh bool) {
	defer l.beginQuery()()
	excused, floor := l.excused.Load(), uint64(1)
	if fresh {
		floor = ledger.version.Load()
	}
	body := fmt.Appendf(nil, `{"row":{"x":0.5,"site":"s1"},"min_version":%d}`, floor)
	reply, err := ask[schemas.Reply](l.querier, subjects.Query(ledger.model), body, queryTimeout)
	retried := err != nil
	if retried {
		time.Sleep(retryPause)
		reply, err = ask[schemas.Reply](l.querier, subjects.Query(ledger.model), body, queryTimeout)
	}
	if err == nil && !ledger.saw(reply.Version, floor) {
		l.backward.Add(1)
		log.Printf("%s answered from version %d, under a min_version of %d", ledger.model, reply.Version, floor)
	}
	if excused%2 == 1 || excused != l.excused.Load() {
		return
	}
	l.asked.Add(1)
	if retried {
		l.retried.Add(1)
	}
	if err != nil {
		l.unanswered.Add(1)
		log.Printf("a query of %s failed twice: %v", ledger.model, err)
	}
}

// beginQuery counts a query as under way until end is called.
func (l *load) beginQuery() (end func()) {
	ended := make(chan struct{})
	l.openMu.Lock()
	defer l.openMu.Unlock()
	l.open[ended] = true
	return func() {
		l.openMu.Lock()
		defer l.openMu.Unlock()
		delete(l.open, ended)
		close(ended)
	}
}

// awaitQueries waits for the queries that are under way, with their retries.
func (l *load) awaitQueries() {
	l.openMu.Lock()
	open := maps.Clone(l.open)
	l.openMu.Unlock()
	for ended := range open {
		<-ended
	}
}

// await waits until each model's info has met the condition.
func (l *load) await(ctx context.Context, condition func(*ledger, *schemas.Info) bool) error {
	failures := make(chan error, len(l.ledgers))
	for _, ledger := range l.ledgers {
		go func() {
			failures <- eventually(ctx, 90*time.Second, func() error {
				info, err := l.info(ledger)
				if err == nil && !condition(ledger, info) {
					pause(ctx, 150*time.Millisecond)
					return fmt.Errorf("%s stands at version %d with rows %+v and %d pending, and %d+%d were acknowledged",
						ledger.model, info.Version, info.Rows, info.Pending, ledger.good.Load(), ledger.bad.Load())
				}
				return err
			})
		}()
	}
	var first error
	for range l.ledgers {
		if err := <-failures; first == nil {
			first = err
		}
	}
	return first
}

// info asks for a model's info, and checks that its version has not gone back.
func (l *load) info(ledger *ledger) (*schemas.Info, error) {
	floor := ledger.version.Load()
	info, err := askInfo(l.admin, ledger.model, time.Second)
	if err != nil {
		return nil, fmt.Errorf("info of %s: %w", ledger.model, err)
	}
	if !ledger.saw(info.Version, floor) {
		l.backward.Add(1)
		log.Printf("the info of %s shows version %d, after %d", ledger.model, info.Version, floor)
	}
	return info, nil
}

// awaitProgress waits until every model has counted a row that was not yet
// sent at the time of the call. One batch may have been on its way.
func (l *load) awaitProgress(ctx context.Context) error {
	marks := make(map[*ledger]int64)
	for _, ledger := range l.ledgers {
		marks[ledger] = ledger.good.Load() + int64(l.shape.batchRows)
	}
	return l.await(ctx, func(ledger *ledger, info *schemas.Info) bool { return info.Rows.Accepted > marks[ledger] })
}
