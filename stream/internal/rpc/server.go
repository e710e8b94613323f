package rpc

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/ogive-project/ogive/schemas"
)

// Server puts endpoints on NATS as a micro service.
//
// It speaks the protocol with the micro package's types instead of calling
// micro.AddService, whose endpoints run one request at a time and count neither
// the time nor the errors of a request that is handed to a pool.
type Server struct {
	nc        *nats.Conn
	identity  micro.ServiceIdentity
	endpoints []*Endpoint
	started   time.Time
	subs      []*nats.Subscription
	running   sync.WaitGroup
}

// Serve subscribes the endpoints in micro's queue group. Handlers get ctx.
func Serve(ctx context.Context, nc *nats.Conn, identity micro.ServiceIdentity, endpoints ...*Endpoint) (*Server, error) {
	s := &Server{nc: nc, identity: identity, endpoints: endpoints, started: time.Now().UTC()}
	for _, e := range endpoints {
		if err := s.subscribe(e.Subject, micro.DefaultQueueGroup, func(msg *nats.Msg) { s.dispatch(ctx, e, msg) }); err != nil {
			return nil, err
		}
	}
	for _, verb := range []micro.Verb{micro.PingVerb, micro.InfoVerb, micro.StatsVerb} {
		for _, scope := range [][2]string{{}, {identity.Name}, {identity.Name, identity.ID}} {
			subject, err := micro.ControlSubject(verb, scope[0], scope[1])
			if err == nil {
				err = s.subscribe(subject, "", func(msg *nats.Msg) { s.describe(verb, msg) })
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return s, nc.Flush()
}

func (s *Server) subscribe(subject, queue string, handle nats.MsgHandler) error {
	sub, err := s.nc.QueueSubscribe(subject, queue, handle)
	if err != nil {
		return fmt.Errorf("subscribing to %s: %w", subject, err)
	}
	s.running.Add(1)
	sub.SetClosedHandler(func(string) { s.running.Done() })
	s.subs = append(s.subs, sub)
	return nil
}

// dispatch never waits, so the subscription's buffer, which drops in silence
// when full, stays empty: a request that finds no room is told so.
func (s *Server) dispatch(ctx context.Context, e *Endpoint, msg *nats.Msg) {
	if msg.Reply == "" {
		return
	}
	start := time.Now()
	r := Request{schemas.LastToken(msg.Subject), EncodingOf(msg.Header), msg.Data}
	if err := e.admit(r); err != nil {
		e.count(start, err)
		s.send(failure(msg.Reply, r.Encoding, err))
		return
	}
	s.running.Go(func() {
		body, err := e.run(ctx, r)
		if limit := s.nc.MaxPayload() - HeaderRoom; err == nil && int64(len(body)) > limit {
			err = schemas.Errorf(schemas.CodeTooLarge, "the reply has %d bytes, and NATS carries at most %d; ask for less, or raise its max_payload", len(body), limit)
		}
		e.count(start, err)
		if err != nil {
			s.send(failure(msg.Reply, r.Encoding, err))
		} else {
			s.send(Message(msg.Reply, r.Encoding, body))
		}
	})
}

// send drops the error: it means that the connection is gone, and with it any
// way to tell the caller.
func (s *Server) send(msg *nats.Msg) { _ = s.nc.PublishMsg(msg) }

func failure(subject string, encoding schemas.Encoding, err error) *nats.Msg {
	coded := schemas.AsError(err)
	body, _ := encoding.Marshal(schemas.ErrorReply{Error: coded}) // two strings always encode
	return &nats.Msg{Subject: subject, Data: body, Header: nats.Header{
		contentType:           {encoding.ContentType()},
		micro.ErrorCodeHeader: {string(coded.Code)},
		micro.ErrorHeader:     {fmt.Sprintf("%.400s", strings.Join(strings.Fields(coded.Message), " "))},
	}}
}

func (s *Server) describe(verb micro.Verb, msg *nats.Msg) {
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
	for _, sub := range s.subs {
		_ = sub.Drain() // fails only on a closed connection, which has no requests
	}
	drained := make(chan struct{})
	go func() {
		s.running.Wait()
		close(drained)
	}()
	select {
	case <-drained:
	case <-ctx.Done():
	}
}
