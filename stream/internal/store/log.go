package store

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Timeout bounds one exchange with the server. It is short so that a request
// that went to a dead node is soon sent again.
const Timeout = 2 * time.Second

// RecheckDelay is the pause before asking again whether something is really
// gone. A leader that was frozen answers from its old state for a moment.
const RecheckDelay = 500 * time.Millisecond

const (
	// One read brings at most so many messages, and stops after the one that
	// crosses so many bytes. Together they bound a reader's memory.
	batchMessages = 1024
	batchBytes    = 1 << 20
)

// Message is a stored message.
type Message struct {
	Seq     uint64
	Subject string
	Time    time.Time // by the server's clock
	Header  nats.Header
	Data    []byte
}

// Log reads one stream.
type Log struct {
	nc   conn
	name string
}

// position is the body of a get request.
type position struct {
	Seq      uint64     `json:"seq,omitempty"`
	NextFor  string     `json:"next_by_subj,omitempty"`
	LastFor  string     `json:"last_by_subj,omitempty"`
	Since    *time.Time `json:"start_time,omitempty"`
	Batch    int        `json:"batch,omitempty"`
	MaxBytes int        `json:"max_bytes,omitempty"`
}

// Read returns a batch of the messages after a cursor that match a subject ("" for
// all), and whether more were waiting. Any replica may answer, so the newest
// messages may be absent: only [Log.Next] can prove that one is missing.
func (l Log) Read(ctx context.Context, cursor uint64, subject string) (batch []Message, more bool, err error) {
	replies := make(chan *nats.Msg, batchMessages+1)
	sub, err := l.nc.ChanSubscribe(l.nc.NewInbox(), replies)
	if err != nil {
		return nil, false, err
	}
	defer sub.Unsubscribe()
	request, _ := json.Marshal(position{Seq: cursor + 1, NextFor: subject, Batch: batchMessages, MaxBytes: batchBytes})
	if err := l.nc.PublishRequest(l.nc.api("DIRECT.GET."+l.name), sub.Subject, request); err != nil {
		return nil, false, err
	}
	silence := time.NewTimer(Timeout)
	defer silence.Stop()
	for {
		select {
		case reply := <-replies:
			m, ok := stored(reply)
			if !ok {
				return l.endBatch(ctx, batch, reply, cursor, subject)
			}
			batch, cursor = append(batch, m), m.Seq
			silence.Reset(Timeout)
		case <-silence.C:
			return nil, false, fmt.Errorf("reading %s: %w", l.name, nats.ErrTimeout)
		case <-ctx.Done():
			return nil, false, ctx.Err()
		}
	}
}

// endBatch interprets a reply that is not a stored message.
func (l Log) endBatch(ctx context.Context, batch []Message, reply *nats.Msg, cursor uint64, subject string) ([]Message, bool, error) {
	switch status := reply.Header.Get("Status"); status {
	case "204":
		return batch, reply.Header.Get("Nats-Num-Pending") != "0", nil
	case "404":
		return batch, false, nil
	case "503":
		return nil, false, fmt.Errorf("reading %s: %w", l.name, nats.ErrNoResponders)
	case "":
		// A producer's malformed headers took the sequence number with them.
		m, err := l.Next(ctx, cursor, subject)
		if err != nil {
			return nil, false, err
		}
		return append(batch, m), true, nil
	default:
		return nil, false, fmt.Errorf("reading %s: status %s %s", l.name, status, reply.Header.Get("Description"))
	}
}

func stored(reply *nats.Msg) (Message, bool) {
	seq, err := strconv.ParseUint(serverHeader(reply.Header, jetstream.SequenceHeader), 10, 64)
	at, timeErr := time.Parse(time.RFC3339Nano, serverHeader(reply.Header, jetstream.TimeStampHeaer))
	return Message{seq, serverHeader(reply.Header, jetstream.SubjectHeader), at, reply.Header, reply.Data}, err == nil && timeErr == nil
}

// serverHeader returns a header's last value. The server appends its own after
// any that a producer sent under the same name.
func serverHeader(header nats.Header, name string) string {
	if values := header[name]; len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

// Scan visits every message after the cursor that matches the subject, and
// returns the new cursor, which is valid even with an error.
func (l Log) Scan(ctx context.Context, cursor uint64, subject string, visit func(Message)) (uint64, error) {
	for {
		batch, more, err := l.Read(ctx, cursor, subject)
		if err != nil {
			return cursor, err
		}
		for _, m := range batch {
			visit(m)
			cursor = m.Seq
		}
		if !more {
			return cursor, nil
		}
	}
}

// Next asks the stream's leader for the first message after the cursor. The
// error is [jetstream.ErrMsgNotFound] if there is none.
func (l Log) Next(ctx context.Context, cursor uint64, subject string) (Message, error) {
	if subject == "" {
		subject = ">"
	}
	return l.askLeader(ctx, position{Seq: cursor + 1, NextFor: subject})
}

// Last asks the stream's leader for the newest message on a subject.
func (l Log) Last(ctx context.Context, subject string) (Message, error) {
	return l.askLeader(ctx, position{LastFor: subject})
}

// askReplica gets one message from any replica. Its body comes as it is, and not
// in base64, so whatever was published can be read over a leaf node's link, which
// closes on a message above max_payload.
func (l Log) askReplica(ctx context.Context, at position) (Message, error) {
	reply, err := l.request(ctx, "DIRECT.GET.", at)
	if err != nil {
		return Message{}, fmt.Errorf("reading %s: %w", l.name, err)
	}
	if m, ok := stored(reply); ok {
		return m, nil
	}
	if reply.Header.Get("Status") == "404" {
		return Message{}, jetstream.ErrMsgNotFound
	}
	return l.askLeader(ctx, at) // a producer's malformed headers took the server's with them
}

func (l Log) request(ctx context.Context, verb string, at position) (*nats.Msg, error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	body, _ := json.Marshal(at)
	return l.nc.RequestWithContext(ctx, l.nc.api(verb+l.name), body)
}

// askLeader exists because the client library sends every get to any replica
// once a stream allows direct gets, and a replica may be behind.
func (l Log) askLeader(ctx context.Context, at position) (Message, error) {
	reply, err := l.request(ctx, "STREAM.MSG.GET.", at)
	var response struct {
		Error   *jetstream.APIError `json:"error"`
		Message struct {
			Subject string    `json:"subject"`
			Seq     uint64    `json:"seq"`
			Header  []byte    `json:"hdrs"`
			Data    []byte    `json:"data"`
			Time    time.Time `json:"time"`
		} `json:"message"`
	}
	if err == nil {
		err = json.Unmarshal(reply.Data, &response)
	}
	if err == nil && response.Error != nil {
		err = response.Error
	}
	if err != nil {
		return Message{}, fmt.Errorf("reading %s: %w", l.name, err)
	}
	m := response.Message
	var header nats.Header
	if len(m.Header) > 0 {
		header, _ = nats.DecodeHeadersMsg(m.Header) // malformed headers count as none
	}
	return Message{m.Seq, m.Subject, m.Time, header, m.Data}, nil
}
