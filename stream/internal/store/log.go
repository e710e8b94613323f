package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/ogive-project/ogive/schemas"
)

// Timeout bounds one exchange with the server. It is short so that a request
// that went to a dead node is soon sent again.
const Timeout = 2 * time.Second

// SecondOpinion is the pause before asking again whether something is really
// gone. A leader that was frozen answers from its old state for a moment.
const SecondOpinion = 500 * time.Millisecond

const (
	batchMessages = 1024
	batchBytes    = 1 << 20 // the server stops after the message that crosses it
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
	nc   *nats.Conn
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
	if err := l.nc.PublishRequest(jetstream.DefaultAPIPrefix+"DIRECT.GET."+l.name, sub.Subject, request); err != nil {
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

// askLeader exists because the client library sends every get to any replica
// once a stream allows direct gets, and a replica may be behind.
func (l Log) askLeader(ctx context.Context, at position) (Message, error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	request, _ := json.Marshal(at)
	reply, err := l.nc.RequestWithContext(ctx, jetstream.DefaultAPIPrefix+"STREAM.MSG.GET."+l.name, request)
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

// IsAbsent reports whether err says that a message does not exist.
func IsAbsent(err error) bool { return errors.Is(err, jetstream.ErrMsgNotFound) }

// IsFull reports whether a publish was refused, for now, for want of room.
func IsFull(err error) bool {
	return HasCode(err, codeStoreFailed) || HasCode(err, codeAccountFull) || HasCode(err, codeServerFull) || HasCode(err, codeTooManyRequests)
}

// NeverServed reports whether a read failed because the service's streams do not exist.
func NeverServed(err error) bool {
	return errors.Is(err, jetstream.ErrStreamNotFound) || errors.Is(err, nats.ErrNoResponders)
}

// IsPassing reports whether err is a failure of NATS that time may mend.
func IsPassing(err error) bool {
	api, fromServer := errors.AsType[*jetstream.APIError](err)
	return fromServer && api.Code == http.StatusServiceUnavailable || errors.Is(err, errLeaderless) || errors.Is(err, jetstream.ErrKeyRevisionMismatch) ||
		errors.Is(err, context.DeadlineExceeded) || errors.Is(err, nats.ErrTimeout) || errors.Is(err, nats.ErrNoResponders)
}

// Unavailable gives a code to a passing failure, and returns any other error as it is.
func Unavailable(err error) error {
	if IsPassing(err) {
		return schemas.Errorf(schemas.CodeOverloaded, "JetStream is not answering (%v); try again shortly", err)
	}
	return err
}

// HasCode reports whether err is JetStream's error with this number.
func HasCode(err error, code jetstream.ErrorCode) bool {
	api, ok := errors.AsType[*jetstream.APIError](err)
	return ok && api.ErrorCode == code
}
