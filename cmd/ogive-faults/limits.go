//go:build unix

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/ogive-project/ogive/schemas"
)

// excess is a message that is past a limit, or declares a length that it lacks.
type excess struct {
	name    string
	subject string
	body    string
	msgpack bool
}

// repeat joins n items, each given its index, with commas.
func repeat(n int, item func(i int) string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = item(i)
	}
	return strings.Join(items, ",")
}

func copies(n int, item string) string { return repeat(n, func(int) string { return item }) }

func fields(from, n int) string {
	return repeat(n, func(i int) string { return fmt.Sprintf(`"f%d":1`, from+i) })
}

func excessObservations(model string) []excess {
	subject := subjects.Observe(model)
	const nesting = 4 << 20
	return []excess{
		{"rows in a message", subject, "[" + copies(schemas.MaxMessageRows+1, `{"y":1}`) + "]", false},
		{"fields in a row", subject, `{"y":1,` + fields(0, 300_000) + "}", false},
		{"a field's name", subject, `{"y":1,"` + strings.Repeat("n", 1<<20) + `":1}`, false},
		{"a target's text", subject, `{"y":"` + strings.Repeat("t", 4<<20) + `"}`, false},
		{"nesting in JSON", subject, `{"y":` + strings.Repeat("[", nesting), false},
		{"nesting in MessagePack", subject, "\x81\xa1y" + strings.Repeat("\x91", nesting), true},
		{"a declared array", subject, "\xdd\xff\xff\xff\xff", true},
		{"a declared map", subject, "\xdf\xff\xff\xff\xff", true},
		{"a declared string", subject, "\x81\xa1y\xdb\xff\xff\xff\xff", true},
	}
}

func excessRequests(model string) []excess {
	query, create := subjects.Query(model), subjects.Admin(schemas.VerbCreate)
	option := func(format string, n int) string { return `{"row":{},` + fmt.Sprintf(format, n) + "}" }
	spec := func(setting string) string { return `{"model":"other","spec":{"target":"y",` + setting + "}}" }
	return []excess{
		{"rows in a query", query, `{"rows":[` + copies(2_000_000, "{}") + "]}", false},
		{"fields in a query", query, `{"row":{` + fields(0, 300_000) + "}}", false},
		{"a feature's text", query, `{"row":{"site":"` + strings.Repeat("t", 4<<20) + `"}}`, false},
		{"quantiles", query, `{"row":{},"quantiles":[` + copies(1_000_000, "0.5") + "]}", false},
		{"grid", query, option(`"grid":%d`, 2_000_000_000), false},
		{"samples", query, option(`"samples":%d`, 2_000_000_000), false},
		{"numbers in a reply", query, fmt.Sprintf(`{"rows":[%s],"samples":%d}`, copies(schemas.MaxQueryRows, "{}"), schemas.MaxSamples), false},
		{"nesting in a query", query, `{"row":{"x":` + strings.Repeat("[", 4<<20), false},
		{"declared quantiles", query, "\x82\xa3row\x80\xa9quantiles\xdd\xff\xff\xff\xff", true},
		{"window", create, spec(fmt.Sprintf(`"window":%d`, schemas.MaxWindow+1)), false},
		{"folds", create, spec(`"folds":1000000000`), false},
		{"terms", create, spec(`"max_terms":1000000000`), false},
		{"features in a spec", create, spec(`"features":[` + repeat(500_000, func(i int) string { return fmt.Sprintf(`"f%d"`, i) }) + "]"), false},
		{"declared features", create, "\x82\xa5model\xa1o\xa4spec\x81\xa8features\xdd\xff\xff\xff\xff", true},
	}
}

func (e excess) message() *nats.Msg {
	m := nats.NewMsg(e.subject)
	m.Data = []byte(e.body)
	if e.msgpack {
		m.Header.Set("Content-Type", "application/msgpack")
	}
	return m
}

// checkLimits sends input past each limit to a process that may allocate 1 GB,
// and then checks that it still takes rows and answers.
func checkLimits(ctx context.Context, w *workspace, v *verdict) error {
	s, err := startSingle(ctx, w, capMemory(1024)...)
	if err != nil {
		return err
	}
	defer s.nc.Close()
	shape := loadShape{models: 1, window: 1000, refitRows: 1000, batchRows: 100, interval: 50 * time.Millisecond}
	l, err := startLoad(ctx, s.nc, shape)
	if err != nil {
		return err
	}
	const target = "limited"
	if err := create(ctx, s.nc, target, shape.spec(target)); err != nil {
		return err
	}
	timed := func(name string, refuse func() (string, error)) {
		began := time.Now()
		how, err := refuse()
		if err != nil {
			how = err.Error()
		}
		took := time.Since(began)
		v.add(err == nil && took <= time.Second, name, fmt.Sprintf("%s in %d ms", how, took.Milliseconds()), "1 s")
	}
	rejected := int64(schemas.MaxMessageRows) // the first message has one more, and each other is one row
	for _, e := range excessObservations(target) {
		rejected++
		timed(e.name, func() (string, error) { return "rejected", s.awaitRejection(ctx, e, target, rejected) })
	}
	for _, e := range excessRequests(l.ledgers[0].model) {
		timed(e.name, func() (string, error) { return s.refuseRequest(e) })
	}
	timed("an HTTP body", func() (string, error) {
		return codeOf(s.post(target, strings.Repeat(" ", schemas.MaxMessageBytes)+"{}"))
	})

	if err := l.awaitProgress(ctx); err != nil {
		return err
	}
	return l.audit(ctx, v, s.nc)
}

// awaitRejection publishes e, and waits until the model has rejected that many rows.
func (s *single) awaitRejection(ctx context.Context, e excess, model string, rejected int64) error {
	js, err := jetstream.New(s.nc)
	if err != nil {
		return err
	}
	if _, err := js.PublishMsg(ctx, e.message()); err != nil {
		return err
	}
	return eventually(ctx, 5*time.Second, func() error {
		info, err := askInfo(s.nc, model, time.Second)
		if err == nil && (info.Rows.Rejected != rejected || info.Rows.Accepted > 0) {
			return fmt.Errorf("the rows stand at %+v", info.Rows)
		}
		return err
	})
}

func (s *single) refuseRequest(e excess) (string, error) {
	reply, err := s.nc.RequestMsg(e.message(), 5*time.Second)
	if err != nil {
		return "", err
	}
	var refused schemas.ErrorReply
	if e.msgpack {
		err = schemas.UnmarshalMsgpack(reply.Data, &refused)
	} else {
		err = json.Unmarshal(reply.Data, &refused)
	}
	return codeOf(refused, err)
}

// post sends rows over HTTP, and returns the refusal if there is one.
func (s *single) post(model, body string) (refused schemas.ErrorReply, err error) {
	response, err := http.Post(s.http+"/v1/models/"+model+"/observe", "application/json", strings.NewReader(body))
	if err != nil {
		return refused, err
	}
	defer response.Body.Close()
	err = json.NewDecoder(response.Body).Decode(&refused)
	return refused, err
}

// codeOf returns the code of a reply that blames the input.
func codeOf(reply schemas.ErrorReply, decoding error) (string, error) {
	switch {
	case decoding != nil:
		return "", decoding
	case reply.Error == nil:
		return "", errors.New("it was accepted")
	case reply.Error.Code != schemas.CodeTooLarge && reply.Error.Code != schemas.CodeBadRequest:
		return "", reply.Error
	}
	return string(reply.Error.Code), nil
}
