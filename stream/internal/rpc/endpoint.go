// Package rpc carries requests and coded replies over NATS, as a service that
// `nats service` can list and inspect.
package rpc

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"github.com/nats-io/nats.go/micro"

	"github.com/ogive-project/ogive/schemas"
)

// Request is one call. Key is the last token of its subject: a model or a verb.
type Request struct {
	Key      string
	Encoding schemas.Encoding
	Body     []byte
}

// Handler returns the body of the reply, in the request's encoding.
type Handler func(context.Context, Request) ([]byte, error)

// ErrNotQuick passes a request on from an endpoint's Quick to its Handle.
var ErrNotQuick = errors.New("the request needs a goroutine of its own")

// maxBytesInFlight bounds the request bodies that one endpoint holds.
const maxBytesInFlight = 8 * schemas.MaxMessageBytes

// Endpoint is a handler behind a bound on the requests in flight. It serves
// NATS and direct calls alike, so both share the bound and the statistics.
type Endpoint struct {
	Name    string
	Subject string
	Handle  Handler
	// Quick, if set, is tried first on a request that has none behind it. It must
	// never wait or work long, and gives [ErrNotQuick] instead.
	Quick Handler
	// Limit bounds the requests in flight. One key may take three quarters of
	// it, so that a flood for one model leaves room for the others.
	Limit int
	// Repeatable, if set, tells the requests that two processes may both answer.
	Repeatable func(key string) bool
	// Done hears of each finished request. The code is empty for a success.
	Done func(code schemas.Code, took time.Duration)
	Log  *slog.Logger

	mu       sync.Mutex
	inFlight map[string]int
	requests int
	bytes    int
	stats    micro.EndpointStats
}

// Call runs one request in the caller's goroutine, with handle in place of Handle.
func (e *Endpoint) Call(ctx context.Context, r Request, handle Handler) ([]byte, error) {
	start := time.Now()
	err := e.admit(r)
	var reply []byte
	if err == nil {
		reply, err = e.run(ctx, r, handle)
	}
	e.count(start, err)
	return reply, err
}

func (e *Endpoint) admit(r Request) error {
	if len(r.Body) > schemas.MaxMessageBytes {
		return schemas.Errorf(schemas.CodeTooLarge, "the request has %d bytes, and the limit is %d; split it", len(r.Body), schemas.MaxMessageBytes)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.requests >= e.Limit || 4*e.inFlight[r.Key] >= 3*e.Limit || e.bytes+len(r.Body) > maxBytesInFlight {
		return schemas.Errorf(schemas.CodeOverloaded, "this replica already has %d requests in hand; try again shortly, or add replicas", e.requests)
	}
	if e.inFlight == nil {
		e.inFlight = make(map[string]int)
	}
	e.inFlight[r.Key]++
	e.requests++
	e.bytes += len(r.Body)
	return nil
}

// run handles a request that was admitted, and gives up its place.
func (e *Endpoint) run(ctx context.Context, r Request, handle Handler) (reply []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			e.Log.Error("a request panicked", "endpoint", e.Name, "cause", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("the request failed unexpectedly: %v", cause)
		}
		e.mu.Lock()
		defer e.mu.Unlock()
		if e.inFlight[r.Key]--; e.inFlight[r.Key] == 0 {
			delete(e.inFlight, r.Key)
		}
		e.requests--
		e.bytes -= len(r.Body)
	}()
	return handle(ctx, r)
}

func (e *Endpoint) count(start time.Time, err error) {
	took := time.Since(start)
	var code schemas.Code
	e.mu.Lock()
	e.stats.NumRequests++
	e.stats.ProcessingTime += took
	if err != nil {
		// Only the code: a message may quote a caller's data, and anyone who can
		// ask for statistics would see it.
		code = schemas.AsError(err).Code
		e.stats.NumErrors++
		e.stats.LastError = string(code)
	}
	e.mu.Unlock()
	e.Done(code, took)
}

func (e *Endpoint) statistics() *micro.EndpointStats {
	e.mu.Lock()
	stats := e.stats
	e.mu.Unlock()
	stats.Name, stats.Subject, stats.QueueGroup = e.Name, e.Subject, micro.DefaultQueueGroup
	stats.AverageProcessingTime = stats.ProcessingTime / time.Duration(max(1, stats.NumRequests))
	return &stats
}
