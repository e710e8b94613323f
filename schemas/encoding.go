package schemas

import (
	"bytes"
	"encoding/json"
	"errors"
	"mime"

	"github.com/vmihailenco/msgpack/v5"
)

// Encoding is the form of a message's body.
type Encoding uint8

// The encodings of the wire. Both use the names in the types' json tags.
const (
	JSON Encoding = iota
	MessagePack
)

// EncodingOf returns the encoding that a Content-Type header names. Anything
// but MessagePack is taken for JSON.
func EncodingOf(contentType string) Encoding {
	if contentType == "" {
		return JSON
	}
	switch media, _, _ := mime.ParseMediaType(contentType); media {
	case "application/msgpack", "application/x-msgpack", "application/vnd.msgpack":
		return MessagePack
	}
	return JSON
}

// ContentType is the value of the header that names the encoding.
func (e Encoding) ContentType() string {
	if e == MessagePack {
		return "application/msgpack"
	}
	return "application/json"
}

func (e Encoding) String() string {
	if e == MessagePack {
		return "MessagePack"
	}
	return "JSON"
}

// Marshal encodes one of this package's types.
func (e Encoding) Marshal(v any) ([]byte, error) {
	if e == MessagePack {
		return MarshalMsgpack(v)
	}
	return json.Marshal(v)
}

// Unmarshal decodes untrusted bytes into one of this package's types. Rows
// and queries have decoders of their own.
func (e Encoding) Unmarshal(body []byte, v any) error {
	if e == MessagePack {
		return e.unreadable(UnmarshalMsgpack(body, v))
	}
	if err := e.scan(body, skipValue); err != nil {
		return err
	}
	return e.unreadable(json.Unmarshal(body, v))
}

// MarshalMsgpack encodes v as MessagePack, naming fields by their json tags.
// Maps must have string keys. They are written in no fixed order, so a value
// whose bytes must be reproducible holds none.
func MarshalMsgpack(v any) ([]byte, error) { return appendMsgpack(nil, v) }

func appendMsgpack(b []byte, v any) ([]byte, error) {
	out := bytes.NewBuffer(b)
	encoder := msgpack.GetEncoder()
	defer msgpack.PutEncoder(encoder)
	encoder.Reset(out)
	encoder.SetCustomStructTag("json")
	encoder.UseCompactInts(true)
	err := encoder.Encode(v)
	return out.Bytes(), err
}

// UnmarshalMsgpack decodes what [MarshalMsgpack] wrote. It first walks the
// bytes, so that no length is believed unless its content is really there.
func UnmarshalMsgpack(b []byte, v any) error {
	if err := scanWhole(&msgpackScanner{b}, skipValue); err != nil {
		return err
	}
	decoder := msgpack.GetDecoder()
	defer msgpack.PutDecoder(decoder)
	decoder.Reset(bytes.NewReader(b))
	decoder.SetCustomStructTag("json")
	return decoder.Decode(v)
}

func skipValue(s scanner, first token) error { return skipRest(s, first, 0) }

// scan reads a whole message with read, and gives any failure a code.
func (e Encoding) scan(body []byte, read func(s scanner, first token) error) error {
	if err := checkSize(body); err != nil {
		return err
	}
	return e.unreadable(scanWhole(e.scanner(body), read))
}

func (e Encoding) scanner(body []byte) scanner {
	if e == MessagePack {
		return &msgpackScanner{body}
	}
	return newJSONScanner(body)
}

func checkSize(body []byte) error {
	if len(body) > MaxMessageBytes {
		return tooLarge("the message has %d bytes, and the limit is %d; split it", len(body), MaxMessageBytes)
	}
	return nil
}

var errEmpty = errors.New("it is empty")

func scanWhole(s scanner, read func(s scanner, first token) error) error {
	if s.empty() {
		return errEmpty
	}
	first, err := s.next()
	if err == nil {
		err = read(s, first)
	}
	if err == nil && !s.empty() {
		return errors.New("more follows its first value")
	}
	return err
}

func (e Encoding) unreadable(err error) error {
	if _, coded := errors.AsType[*Error](err); coded || err == nil {
		return err
	}
	return badRequest("the body is not valid %s: %.200s", e, err.Error())
}
