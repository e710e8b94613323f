package stream

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/admin"
	"github.com/ogive-project/ogive/stream/internal/pace"
	"github.com/ogive-project/ogive/stream/internal/rpc"
	"github.com/ogive-project/ogive/stream/internal/store"
)

const (
	// A request is heavy if its body passes lightBytes, or its work passes
	// lightQuantiles. Either takes about half a millisecond.
	lightBytes     = 16 << 10
	lightQuantiles = 1000
	// heavyTimeout is how long a heavy request waits for a core.
	heavyTimeout = 900 * time.Millisecond
	// relayTimeout bounds a request that this process passes on over NATS.
	relayTimeout = 10 * time.Second
)

// The requests of each kind that one process has in hand, past which it answers
// overloaded. The queries are about a tenth of a second of its work. The others
// mostly wait for JetStream, and a question serves one or two admin requests.
const (
	maxQueries       = 8192
	maxObservations  = 1024
	maxAdminRequests = 512
	maxQuestions     = 2 * maxAdminRequests
)

// Rough costs of the parts of an answer, in quantiles of one target. They only decide
// which requests wait for a core.
const (
	answerCost    = 10
	rectangleCost = 100
	// givenFactor multiplies the rest, since each number is then an integral over the copula.
	givenFactor = 60
)

// endpoints bound and count the requests of each kind, over NATS and HTTP alike.
type endpoints struct {
	queries, observations, admin, follower *rpc.Endpoint
	// heavy bounds the memory of large requests, and leaves small ones their turn.
	heavy pace.Slots
}

func (s *Service) newEndpoints(cores int) endpoints {
	endpoint := func(name, subject string, limit int, repeatable func(string) bool, handle rpc.Handler) *rpc.Endpoint {
		return &rpc.Endpoint{
			Name: name, Subject: subject, Limit: limit, Repeatable: repeatable, Handle: handle,
			Done: s.metrics.Requests(name), Log: s.config.Logger,
		}
	}
	queries := endpoint("query", s.layout.Query("*"), maxQueries, func(string) bool { return true }, s.answer)
	queries.Quick = s.answerQuickly
	return endpoints{
		queries:      queries,
		observations: endpoint("observe", "", maxObservations, nil, nil),
		admin: endpoint("admin", s.layout.Admin("*"), maxAdminRequests, admin.Reads, func(ctx context.Context, r rpc.Request) ([]byte, error) {
			return s.engine.Load().admin.Handle(ctx, r)
		}),
		follower: endpoint("follower", s.layout.Process(s.id, "*"), maxQuestions, nil, func(ctx context.Context, r rpc.Request) ([]byte, error) {
			return s.engine.Load().followers.Handle(ctx, r)
		}),
		heavy: make(pace.Slots, cores),
	}
}

// subscribed lists the endpoints that this process takes over NATS.
func (s *Service) subscribed() []*rpc.Endpoint {
	var list []*rpc.Endpoint
	if s.config.has(schemas.RoleQuery) {
		list = append(list, s.queries)
	}
	if list = append(list, s.admin); s.config.has(schemas.RoleIngest) {
		list = append(list, s.follower)
	}
	return list
}

// withCore runs work, and if it is heavy first waits for a core.
func (s *Service) withCore(ctx context.Context, heavy bool, work func() error) error {
	if heavy {
		ctx, cancel := context.WithTimeout(ctx, heavyTimeout)
		defer cancel()
		if s.heavy.Take(ctx) != nil {
			return schemas.Errorf(schemas.CodeOverloaded, "every core of this replica is busy with a large request; try again shortly, or add replicas")
		}
		defer s.heavy.Release()
	}
	return work()
}

// answer holds neither a core nor the decoded query while it waits for a version.
func (s *Service) answer(ctx context.Context, r rpc.Request) ([]byte, error) {
	for {
		body, version, err := s.tryAnswer(r, func(heavy bool, work func() error) error { return s.withCore(ctx, heavy, work) })
		if err != rpc.ErrNotQuick {
			return body, err
		}
		if err := s.engine.Load().Catalog.AwaitReady(ctx, r.Key, version); err != nil {
			return nil, err
		}
	}
}

func (s *Service) answerQuickly(_ context.Context, r rpc.Request) ([]byte, error) {
	body, _, err := s.tryAnswer(r, func(heavy bool, work func() error) error {
		if heavy {
			return rpc.ErrNotQuick
		}
		return work()
	})
	return body, err
}

// tryAnswer has withCore run the work. It gives [rpc.ErrNotQuick], with the query's
// min_version, if the model is not ready.
func (s *Service) tryAnswer(r rpc.Request, withCore func(heavy bool, work func() error) error) (body []byte, version uint64, err error) {
	large := len(r.Body) > lightBytes
	err = withCore(large, func() error {
		q, err := r.Encoding.DecodeQuery(r.Body)
		if err != nil {
			return err
		}
		version = q.MinVersion
		return withCore(!large && isHeavy(q), func() error {
			reply, ready, err := s.engine.Load().Catalog.Answer(r.Key, q)
			if !ready || err != nil {
				return cmp.Or(err, rpc.ErrNotQuick)
			}
			body, err = r.Encoding.Marshal(reply)
			return err
		})
	})
	return body, version, err
}

// isHeavy counts work in quantiles of one target, and in floating point, since
// the query's sizes are not yet checked.
func isHeavy(q *schemas.Query) bool {
	if q.Explain || q.Portfolio != nil || q.Sum || q.Paths > 0 || q.Future != nil { // each may take a millisecond or more
		return true
	}
	each := float64(answerCost+len(q.Levels())+len(q.Shortfall)) + float64(q.Grid) + float64(q.Samples) + float64(q.JointGrid)*float64(q.JointGrid)
	if q.Given != nil {
		each *= givenFactor
	}
	if q.Rectangle != nil {
		each += rectangleCost
	}
	return float64(max(len(q.Rows), q.Horizon, 1))*each > lightQuantiles
}

// Query answers as the query subject does. Without the query role, it asks a
// process that has it.
func (s *Service) Query(ctx context.Context, model string, encoding schemas.Encoding, body []byte) ([]byte, error) {
	handle := s.answer
	if !s.config.has(schemas.RoleQuery) {
		handle = s.relayQuery
	}
	return s.queries.Call(ctx, rpc.Request{Key: model, Encoding: encoding, Body: body}, handle)
}

func (s *Service) relayQuery(ctx context.Context, r rpc.Request) ([]byte, error) {
	if schemas.CheckModelName(r.Key) != nil {
		return nil, store.Unknown(r.Key)
	}
	ctx, cancel := context.WithTimeout(ctx, relayTimeout)
	defer cancel()
	reply, err := rpc.Ask(ctx, s.config.Conn, s.layout.Query(r.Key), r.Encoding, r.Body)
	if errors.Is(err, nats.ErrNoResponders) {
		return nil, schemas.Errorf(schemas.CodeNotReady, "no process has the query role; start `ogive serve --roles query`")
	}
	return reply, store.Unavailable(err)
}

// Admin answers as the admin subject of the verb does.
func (s *Service) Admin(ctx context.Context, verb string, encoding schemas.Encoding, body []byte) ([]byte, error) {
	return s.admin.Call(ctx, rpc.Request{Key: verb, Encoding: encoding, Body: body}, s.admin.Handle)
}

// Observe stores an observation message, once for each id that is not empty.
// Unlike a publish to the observe subject, it refuses a body that cannot be read.
func (s *Service) Observe(ctx context.Context, model string, encoding schemas.Encoding, body []byte, id string) (ack schemas.Ack, err error) {
	_, err = s.observations.Call(ctx, rpc.Request{Key: model, Body: body}, func(ctx context.Context, _ rpc.Request) ([]byte, error) {
		err := s.withCore(ctx, len(body) > lightBytes, func() error {
			_, err := encoding.DecodeRows(body)
			return err
		})
		if err != nil {
			return nil, err
		}
		ctx, cancel := context.WithTimeout(ctx, relayTimeout)
		defer cancel()
		ack, err = s.client.Publish(ctx, model, encoding, body, id)
		return nil, store.Unavailable(err)
	})
	return ack, err
}
