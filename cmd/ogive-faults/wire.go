//go:build unix

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/ogive-project/ogive/schemas"
)

var subjects = schemas.Subjects{Prefix: schemas.DefaultPrefix}

// dial connects with the settings that the operations page asks of clients.
func dial(servers string, options ...nats.Option) (*nats.Conn, error) {
	return nats.Connect(servers, append(options,
		nats.MaxReconnects(-1), nats.ReconnectWait(250*time.Millisecond), nats.Timeout(500*time.Millisecond),
		nats.PingInterval(time.Second), nats.MaxPingsOutstanding(2),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))...)
}

// ask sends a request and decodes its JSON reply. A refusal is a *schemas.Error.
func ask[Reply schemas.Info | schemas.Reply](nc *nats.Conn, subject string, body []byte, timeout time.Duration) (*Reply, error) {
	m, err := nc.Request(subject, body, timeout)
	if err != nil {
		return nil, err
	}
	if err := refusal(m); err != nil {
		return nil, err
	}
	reply := new(Reply)
	return reply, json.Unmarshal(m.Data, reply)
}

// refusal returns the error that a JSON reply carries, if any.
func refusal(m *nats.Msg) error {
	if m.Header.Get("Nats-Service-Error-Code") == "" {
		return nil
	}
	var reply schemas.ErrorReply
	if err := json.Unmarshal(m.Data, &reply); err != nil || reply.Error == nil {
		return fmt.Errorf("a refusal has the body %.100q", m.Data)
	}
	return reply.Error
}

func askInfo(nc *nats.Conn, model string, timeout time.Duration) (*schemas.Info, error) {
	return ask[schemas.Info](nc, subjects.Admin(schemas.VerbInfo), fmt.Appendf(nil, `{"model":%q}`, model), timeout)
}

// create declares a model that is cheap to fit, and refits often.
func create(ctx context.Context, nc *nats.Conn, model string, window, refitRows int) error {
	body := fmt.Appendf(nil, `{"model":%q,"spec":{"target":"y","window":%d,"refit_rows":%d,"learner":"lasso","start":"location-scale","alert_tail":"upper"}}`,
		model, window, refitRows)
	return eventually(ctx, time.Minute, func() error {
		_, err := ask[schemas.Info](nc, subjects.Admin(schemas.VerbCreate), body, 10*time.Second)
		return err
	})
}
