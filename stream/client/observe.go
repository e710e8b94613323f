package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/pace"
	"github.com/ogive-project/ogive/stream/internal/rpc"
	"github.com/ogive-project/ogive/stream/internal/store"
)

// A message costs an fsync, and holds its model's follower while it is read.
const (
	// messageRows take about 20 ms to score.
	messageRows = 2000
	// messageBytes is NATS's default max_payload.
	messageBytes = 1 << 20
)

// Observe sends rows to a model, and returns once they are stored. Many rows go
// as several messages, in order. Each is sent again under one id until it is
// acknowledged, so it is stored once, and waits while the stream is full.
//
// Stored does not mean usable: a rejected event reports the rows that are not.
func (c *Client) Observe(ctx context.Context, model string, rows ...schemas.Row) error {
	return c.ObserveTable(ctx, model, schemas.TableOf(rows...))
}

// ObserveTable is [Client.Observe] for rows that are held by column.
func (c *Client) ObserveTable(ctx context.Context, model string, t *schemas.Table) error {
	return c.send(ctx, model, "", 0, t)
}

// Import is [Client.ObserveTable] for history, which raises no alerts. The table
// holds the rows of a source, such as a file, from offset on. Send a source's
// tables in order. A row that the model has from the same source is skipped, so
// an import can be repeated or resumed at any time.
func (c *Client) Import(ctx context.Context, model, source string, offset int64, t *schemas.Table) error {
	if source == "" || offset < 0 {
		return schemas.Errorf(schemas.CodeBadRequest, "an import needs a source, and an offset of 0 or more")
	}
	return c.send(ctx, model, source, offset, t)
}

func (c *Client) send(ctx context.Context, model, source string, offset int64, t *schemas.Table) error {
	if err := cmp.Or(schemas.CheckModelName(model), checkID("source", source), checkNames(t)); err != nil {
		return err
	}
	var body []byte
	limit := min(messageBytes, rpc.BodyLimit(c.nc))
	for from, size := 0, messageRows; from < t.Rows; {
		to := min(from+size, t.Rows)
		part := t.Slice(from, to)
		if fieldsOf(part) > schemas.MaxMessageFields && to-from > 1 {
			size = (to - from) / 2
			continue
		}
		body = schemas.MessagePack.AppendRows(body[:0], part)
		if len(body) > limit && to-from > 1 {
			size = max((to-from)*limit/len(body)*9/10, 1)
			continue
		}
		msg := c.observation(model, schemas.MessagePack, body, "")
		if source != "" {
			msg.Header.Set(schemas.HeaderSource, source)
			msg.Header.Set(schemas.HeaderOffset, strconv.FormatInt(offset+int64(from), 10))
		}
		_, err := c.store(ctx, model, msg)
		for backoff := new(pace.Backoff); errors.Is(err, schemas.ErrOverloaded) && backoff.Wait(ctx) == nil; {
			if !msg.mayBeStored { // a cluster of NATS 2.11 would go on refusing the old id
				msg.Header.Set(jetstream.MsgIDHeader, store.NewID())
			}
			_, err = c.store(ctx, model, msg)
		}
		if err != nil && from > 0 {
			return fmt.Errorf("after %d of %d rows were stored: %w", from, t.Rows, err)
		} else if err != nil {
			return err
		}
		from = to
	}
	return nil
}

// checkNames refuses here a field that would cost every row that has it.
func checkNames(t *schemas.Table) error {
	for j := range t.Columns {
		if name := t.Columns[j].Name; len(name) > schemas.MaxNameBytes {
			return schemas.Errorf(schemas.CodeTooLarge, "the field name %.40q… is longer than the limit of %d bytes", name, schemas.MaxNameBytes)
		}
	}
	return nil
}

// fieldsOf counts the fields that t's rows have, or gives a bound on that if it is within the limit.
func fieldsOf(t *schemas.Table) int {
	fields := len(t.Columns)
	for j := 0; j < len(t.Columns) && fields > schemas.MaxMessageFields; j++ {
		if t.Columns[j].Present() == 0 {
			fields--
		}
	}
	return fields
}

// checkID checks text that travels in a header.
func checkID(what, id string) error {
	if len(id) > schemas.MaxSourceBytes {
		return schemas.Errorf(schemas.CodeTooLarge, "the %s has %d bytes, and the limit is %d", what, len(id), schemas.MaxSourceBytes)
	}
	if strings.TrimSpace(id) != id || strings.ContainsFunc(id, func(r rune) bool { return r < ' ' }) {
		return schemas.Errorf(schemas.CodeBadRequest, "the %s %q has a control character, or a space at one end", what, id)
	}
	return nil
}

// Publish stores one observation message that is already encoded. Messages with
// the same id, within two minutes, are stored once; an empty id gets a new one.
// A full stream gives [schemas.ErrOverloaded] at once.
func (c *Client) Publish(ctx context.Context, model string, encoding schemas.Encoding, body []byte, id string) (schemas.Ack, error) {
	if err := cmp.Or(schemas.CheckModelName(model), checkID("message id", id)); err != nil {
		return schemas.Ack{}, err
	}
	return c.store(ctx, model, c.observation(model, encoding, body, id))
}

// observation is a message of rows on its way.
type observation struct {
	*nats.Msg
	// mayBeStored says that some try had an unknown outcome.
	mayBeStored bool
}

func (c *Client) observation(model string, encoding schemas.Encoding, body []byte, id string) *observation {
	if id == "" {
		id = store.NewID()
	}
	msg := rpc.Message(c.reader.Observe(model), encoding, body)
	if msg.Header == nil {
		msg.Header = nats.Header{}
	}
	msg.Header.Set(jetstream.MsgIDHeader, id)
	return &observation{Msg: msg}
}

// store publishes a message until it is acknowledged or refused. It gives up
// before the stream could have forgotten the id of a try that did arrive.
func (c *Client) store(ctx context.Context, model string, msg *observation) (schemas.Ack, error) {
	if err := rpc.CheckSize(c.nc, msg.Data); err != nil {
		return schemas.Ack{}, err
	}
	start := time.Now()
	ctx, cancel := context.WithTimeout(ctx, store.DuplicateWindow*3/4)
	defer cancel()
	for backoff, tries := new(pace.Backoff), 0; ; tries++ {
		try, cancel := context.WithTimeout(ctx, store.Timeout+time.Duration(len(msg.Data)>>20)*time.Second)
		ack, err := c.js.PublishMsg(try, msg.Msg, jetstream.WithRetryAttempts(0))
		cancel()
		absent := errors.Is(err, jetstream.ErrNoStreamResponse)
		switch {
		case err == nil:
			return schemas.Ack{Model: model, Seq: ack.Sequence, Duplicate: ack.Duplicate}, nil
		case store.IsFull(err):
			return schemas.Ack{}, store.FullError(model, err)
		case store.IsInProgress(err) && !msg.mayBeStored:
			return schemas.Ack{}, schemas.Errorf(schemas.CodeOverloaded, "a message with this id is still being stored, or was refused a moment ago (%v); try again shortly", err)
		case errors.Is(err, nats.ErrConnectionClosed):
			return schemas.Ack{}, err
		case c.denied(msg.Subject) != nil:
			return schemas.Ack{}, c.denied(msg.Subject)
		case tries == 0 && c.unknown(ctx, model), absent && time.Since(start) > retryTimeout && !c.mayBeElecting(ctx, model):
			return schemas.Ack{}, store.Unknown(model)
		}
		if msg.mayBeStored = true; backoff.Wait(ctx) != nil {
			return schemas.Ack{}, fmt.Errorf("%s did not acknowledge the rows (%v), so they may or may not be stored: %w", msg.Subject, err, ctx.Err())
		}
	}
}

// mayBeElecting reports whether a stream that has long been absent may yet exist.
func (c *Client) mayBeElecting(ctx context.Context, model string) bool {
	return c.nc.ConnectedClusterName() != "" && !c.unknown(ctx, model) && c.denied(c.reader.Admin(schemas.VerbInfo)) == nil
}

// unknown reports whether the service says that there is no such model. NATS
// itself cannot tell that from a stream which is electing its leader.
func (c *Client) unknown(ctx context.Context, model string) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_, err := c.Info(ctx, model)
	return errors.Is(err, schemas.ErrUnknownModel)
}
