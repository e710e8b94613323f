// Package client talks to an ogive service over NATS: it declares models, sends
// them rows, asks them questions and watches their events and scores. With [Client.Follow]
// it also answers in-process, from a model's snapshots.
//
// A failure that the service reports is a [schemas.Error], so callers can branch
// with errors.Is(err, schemas.ErrNotReady) and the like.
package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/pace"
	"github.com/ogive-project/ogive/stream/internal/rpc"
	"github.com/ogive-project/ogive/stream/internal/store"
)

// Options configure a client. The zero value suits a service with default flags.
type Options struct {
	// Prefix starts every subject. It is [schemas.DefaultPrefix] if empty.
	Prefix string
	// Domain is the JetStream domain that holds the service's state, if the
	// connection reaches another by default. Only watches and Follow read it.
	Domain string
}

// Client is safe for concurrent use.
type Client struct {
	nc     *nats.Conn
	js     jetstream.JetStream
	reader *store.Reader

	mu     sync.Mutex
	newest map[string]version // by model, among the replies so far
}

type version struct {
	epoch  string
	number uint64
}

// New does no I/O. The connection stays the caller's to close; package connect
// opens one that reconnects for ever.
func New(nc *nats.Conn, options Options) (*Client, error) {
	prefix := cmp.Or(options.Prefix, schemas.DefaultPrefix)
	if err := schemas.CheckPrefix(prefix); err != nil {
		return nil, err
	}
	js, err := jetstream.New(nc)
	if err != nil {
		return nil, err
	}
	return &Client{nc: nc, js: js, reader: store.NewReader(nc, prefix).InDomain(options.Domain), newest: make(map[string]version)}, nil
}

// ErrNoService is wrapped by the error for a request that no ogive process took.
var ErrNoService = errors.New("no ogive service answers")

const (
	// absenceTimeout is how long a request waits for a service to appear, as
	// one does after a reconnection.
	absenceTimeout = time.Second
	// retryTimeout is how long after the first try another may start.
	retryTimeout = 15 * time.Second

	// The first try of a query has queryTimeout, in which a frozen replica is noticed,
	// and timeoutPerAnswer for each of its rows or steps. minVersionTimeout is added if
	// it has a MinVersion, since a replica waits that long for it.
	queryTimeout      = time.Second
	timeoutPerAnswer  = time.Millisecond
	minVersionTimeout = 2 * time.Second
	// adminTimeout is that of an admin request, which may take two exchanges with JetStream.
	adminTimeout = 5 * time.Second
)

// call is one request to the service.
type call struct {
	subject string
	body    []byte
	// timeout bounds the first try, and doubles after each that gets no reply.
	timeout time.Duration
	// once says that a try whose outcome is unknown must not be repeated.
	once bool
}

// do sends the call, again if need be, and decodes its reply.
func do[Reply any](ctx context.Context, c *Client, call call) (*Reply, error) {
	start := time.Now()
	for backoff := new(pace.Backoff); ; {
		try, cancel := context.WithTimeout(ctx, call.timeout)
		body, err := rpc.Ask(try, c.nc, call.subject, schemas.MessagePack, call.body)
		cancel()
		retryFor := time.Duration(0)
		switch {
		case err == nil:
			reply := new(Reply)
			if err := schemas.MessagePack.Unmarshal(body, reply); err != nil {
				return nil, fmt.Errorf("the reply from %s is not ogive's: %v", call.subject, err)
			}
			return reply, nil
		case errors.Is(err, nats.ErrNoResponders):
			retryFor = absenceTimeout
			err = fmt.Errorf("%w on %s: start `ogive serve`, or check --server, --prefix and --roles", ErrNoService, call.subject)
		case errors.Is(err, context.DeadlineExceeded):
			if denied := c.denied(call.subject); denied != nil {
				return nil, denied
			}
			call.timeout *= 2
			retryFor, err = retryTimeout, fmt.Errorf("no reply came from %s: %w", call.subject, err)
		case errors.Is(err, schemas.ErrOverloaded):
			retryFor = retryTimeout
		}
		if call.once && retryFor == retryTimeout || time.Since(start) >= retryFor || backoff.Wait(ctx) != nil {
			return nil, err
		}
	}
}

// denied explains a silence that NATS's permissions caused, or returns nil.
func (c *Client) denied(subject string) error {
	if err := c.nc.LastError(); errors.Is(err, nats.ErrPermissionViolation) && strings.Contains(err.Error(), `"`+subject+`"`) {
		return fmt.Errorf("this NATS user may not publish to %s: %w", subject, nats.ErrPermissionViolation)
	}
	return nil
}

// Query asks the service a question. It tries again, until the context ends or
// for 15 seconds, when a replica is silent or overloaded. The versions that one
// client sees of a model never go back.
func (c *Client) Query(ctx context.Context, model string, q *schemas.Query) (*schemas.Reply, error) {
	if err := schemas.CheckModelName(model); err != nil {
		return nil, err
	}
	body, err := schemas.MessagePack.Marshal(q)
	if err != nil {
		return nil, err
	}
	timeout := queryTimeout + time.Duration(max(len(q.Rows), q.Horizon))*timeoutPerAnswer
	if q.MinVersion > 0 {
		timeout += minVersionTimeout
	}
	c.mu.Lock()
	seen := c.newest[model]
	c.mu.Unlock()
	reply, err := do[schemas.Reply](ctx, c, call{subject: c.reader.Query(model), body: body, timeout: timeout})
	if err != nil {
		return nil, err
	}
	if reply.Epoch == seen.epoch && reply.Version < seen.number && q.MinVersion < seen.number {
		again := *q
		again.MinVersion = seen.number
		return c.Query(ctx, model, &again)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if seen = c.newest[model]; reply.Epoch != seen.epoch || reply.Version > seen.number {
		c.newest[model] = version{reply.Epoch, reply.Version}
	}
	return reply, nil
}
