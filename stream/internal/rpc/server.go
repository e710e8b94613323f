package rpc

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/pace"
)

// Server puts endpoints on NATS as a micro service.
//
// It speaks the protocol with the micro package's types instead of calling
// micro.AddService, whose endpoints run one request at a time and count neither
// the time nor the errors of a request that is handed to a pool.
type Server struct {
	ctx       context.Context
	nc        *nats.Conn
	prefix    string
	identity  micro.ServiceIdentity
	endpoints []*Endpoint
	started   time.Time
	running   sync.WaitGroup

	mu           sync.Mutex
	subs         []*nats.Subscription // nil once draining
	standby      []*nats.Subscription
	standbyGroup string
}

// Serve subscribes the endpoints in micro's queue group. Handlers get ctx.
func Serve(ctx context.Context, nc *nats.Conn, prefix string, identity micro.ServiceIdentity, endpoints ...*Endpoint) (*Server, error) {
	s := &Server{ctx: ctx, nc: nc, prefix: prefix, identity: identity, endpoints: endpoints, started: time.Now().UTC()}
	var err error
	for _, e := range endpoints {
		err = cmp.Or(err, s.subscribe(&s.subs, e.Subject, micro.DefaultQueueGroup, func(msg *nats.Msg) { s.dispatch(e, msg) }))
	}
	for _, verb := range []micro.Verb{micro.PingVerb, micro.InfoVerb, micro.StatsVerb} {
		for _, scope := range [][2]string{{}, {identity.Name}, {identity.Name, identity.ID}} {
			subject, _ := micro.ControlSubject(verb, scope[0], scope[1]) // fails only for an id without a name
			err = cmp.Or(err, s.subscribe(&s.subs, subject, "", func(msg *nats.Msg) { s.describe(verb, msg) }))
		}
	}
	if err = cmp.Or(err, nc.Flush()); err != nil {
		s.Drain(ctx)
		return nil, err
	}
	return s, nil
}

func (s *Server) subscribe(list *[]*nats.Subscription, subject, queue string, handle nats.MsgHandler) error {
	sub, err := s.nc.QueueSubscribe(subject, queue, handle)
	if err != nil {
		return fmt.Errorf("subscribing to %s: %w", subject, err)
	}
	s.running.Add(1)
	sub.SetClosedHandler(func(string) { s.running.Done() })
	*list = append(*list, sub)
	return nil
}

// Standby also takes the repeatable requests in a second queue group, or with ""
// stops doing so. NATS goes on giving a frozen process its share of the first
// group, for minutes; with a second, a living one gets each request too.
func (s *Server) Standby(group string) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if group == s.standbyGroup || s.subs == nil {
		return nil
	}
	previous := s.standby
	s.standby, s.standbyGroup = nil, group
	for _, e := range s.endpoints {
		if group != "" && e.Repeatable != nil {
			err = cmp.Or(err, s.subscribe(&s.standby, e.Subject, group, func(msg *nats.Msg) {
				if e.Repeatable(schemas.LastToken(msg.Subject)) {
					s.dispatch(e, msg)
				}
			}))
		}
	}
	drain(previous)
	return err
}

func drain(subs []*nats.Subscription) {
	for _, sub := range subs {
		_ = sub.Drain() // fails only on a closed connection, which has no requests
	}
}

// dispatch never waits, so the subscription's buffer, which drops in silence
// when full, stays empty: a request that finds no room is told so.
func (s *Server) dispatch(e *Endpoint, msg *nats.Msg) {
	if !s.mayReply(msg) {
		return
	}
	start := time.Now()
	r := Request{schemas.LastToken(msg.Subject), EncodingOf(msg.Header), msg.Data}
	reply := func(body []byte, err error) {
		if limit := s.nc.MaxPayload() - HeaderRoom; err == nil && int64(len(body)) > limit {
			err = schemas.Errorf(schemas.CodeTooLarge, "the reply has %d bytes, and NATS carries at most %d; ask for less, or raise its max_payload", len(body), limit)
		}
		if e.count(start, err); err != nil {
			s.send(failure(msg.Reply, r.Encoding, err))
		} else {
			s.send(Message(msg.Reply, r.Encoding, body))
		}
	}
	// A goroutine of its own would only delay a request that is alone.
	if waiting, _, _ := msg.Sub.Pending(); e.Quick != nil && waiting <= 1 && e.admit(r) == nil {
		if body, err := e.run(s.ctx, r, e.Quick); err != ErrNotQuick {
			reply(body, err)
			return
		}
	}
	if err := e.admit(r); err != nil {
		reply(nil, err)
		return
	}
	s.running.Go(func() { reply(e.run(s.ctx, r, e.Handle)) })
}

// mayReply keeps a caller from borrowing the service's permissions: NATS does not
// check a reply subject against the caller's own.
func (s *Server) mayReply(msg *nats.Msg) bool {
	return msg.Reply != "" && msg.Reply[0] != '$' && !strings.HasPrefix(msg.Reply, s.prefix+".")
}

// send drops the error: it means that the connection is gone, and with it any
// way to tell the caller.
func (s *Server) send(msg *nats.Msg) { _ = s.nc.PublishMsg(msg) }

func failure(subject string, encoding schemas.Encoding, err error) *nats.Msg {
	coded := schemas.AsError(err)
	body, _ := encoding.Marshal(schemas.ErrorReply{Error: coded}) // two strings always encode
	return &nats.Msg{Subject: subject, Data: body, Header: nats.Header{
		contentType:           {encoding.ContentType()},
		micro.ErrorCodeHeader: {strconv.Itoa(coded.Code.Status())},
		micro.ErrorHeader:     {fmt.Sprintf("%.400s", strings.Join(strings.Fields(coded.Message), " "))},
	}}
}

func (s *Server) describe(verb micro.Verb, msg *nats.Msg) {
	if !s.mayReply(msg) {
		return
	}
	var body []byte
	switch verb {
	case micro.PingVerb:
		body, _ = json.Marshal(micro.Ping{ServiceIdentity: s.identity, Type: micro.PingResponseType})
	case micro.InfoVerb:
		info := micro.Info{ServiceIdentity: s.identity, Type: micro.InfoResponseType, Description: "Streaming conditional density estimation"}
		for _, e := range s.endpoints {
			info.Endpoints = append(info.Endpoints, micro.EndpointInfo{Name: e.Name, Subject: e.Subject, QueueGroup: micro.DefaultQueueGroup})
		}
		body, _ = json.Marshal(info)
	case micro.StatsVerb:
		stats := micro.Stats{ServiceIdentity: s.identity, Type: micro.StatsResponseType, Started: s.started}
		for _, e := range s.endpoints {
			stats.Endpoints = append(stats.Endpoints, e.statistics())
		}
		body, _ = json.Marshal(stats)
	}
	s.send(&nats.Msg{Subject: msg.Reply, Data: body})
}

// Drain stops taking requests, and waits until those in hand are answered or
// the context ends.
func (s *Server) Drain(ctx context.Context) {
	s.mu.Lock()
	drain(append(s.subs, s.standby...))
	s.subs, s.standby = nil, nil
	s.mu.Unlock()
	pace.Join(ctx, &s.running)
}
