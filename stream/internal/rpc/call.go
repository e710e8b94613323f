package rpc

import (
	"context"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/ogive-project/ogive/schemas"
)

const contentType = "Content-Type"

// HeaderRoom is the part of NATS's max_payload that is left for headers, in bytes.
const HeaderRoom = 1024

// EncodingOf returns the encoding that a message's headers name. NATS headers
// keep their case, and people write this one both ways.
func EncodingOf(header nats.Header) schemas.Encoding {
	for name, values := range header {
		switch {
		case !strings.EqualFold(name, contentType) || len(values) == 0:
		case values[0] == schemas.MessagePack.ContentType(): // spares the parsing
			return schemas.MessagePack
		default:
			return schemas.EncodingOf(values[0])
		}
	}
	return schemas.JSON
}

// Message addresses a body. JSON is the default, so it goes without a header.
func Message(subject string, encoding schemas.Encoding, body []byte) *nats.Msg {
	msg := &nats.Msg{Subject: subject, Data: body}
	if encoding != schemas.JSON {
		msg.Header = nats.Header{contentType: {encoding.ContentType()}}
	}
	return msg
}

// CheckSize refuses a body that the connection's server would not carry.
func CheckSize(nc *nats.Conn, body []byte) error {
	if limit := BodyLimit(nc); len(body) > limit {
		return schemas.Errorf(schemas.CodeTooLarge, "the message has %d bytes, and the limit is %d; split it", len(body), limit)
	}
	return nil
}

// BodyLimit is the size of the largest body that can be sent.
func BodyLimit(nc *nats.Conn) int {
	return int(min(nc.MaxPayload(), schemas.MaxMessageBytes)) - HeaderRoom
}

// upgradeTries bounds how often a request is sent while it reaches processes that are
// too old for it. With one new process among four, 1 request in 1,000 fails them all.
const upgradeTries = 24

// Ask sends a request. A reply that reports a failure comes back as a
// [schemas.Error]; any other error is the transport's.
func Ask(ctx context.Context, nc *nats.Conn, subject string, encoding schemas.Encoding, body []byte) ([]byte, error) {
	if err := CheckSize(nc, body); err != nil {
		return nil, err
	}
	for try := 1; ; try++ {
		reply, err := nc.RequestMsgWithContext(ctx, Message(subject, encoding, body))
		if err != nil {
			return nil, err
		}
		code := reply.Header.Get(micro.ErrorCodeHeader)
		if code == "" {
			return reply.Data, nil
		}
		var failed schemas.ErrorReply
		if encoding.Unmarshal(reply.Data, &failed) != nil || failed.Error == nil {
			return nil, schemas.Errorf(schemas.CodeInternal, "%s %s", code, reply.Header.Get(micro.ErrorHeader))
		}
		if try == upgradeTries || !outdated(code, failed.Error) {
			return nil, failed.Error
		}
	}
}

// outdated reports whether a newer process might take a request that was refused. The
// refuser cannot read the model's format, or is of format 1, whose header has the code's
// word, and does not know the request. Either way it has changed nothing.
func outdated(header string, refusal *schemas.Error) bool {
	return strings.HasSuffix(refusal.Message, "upgrade ogive") || header == string(schemas.CodeBadRequest)
}
