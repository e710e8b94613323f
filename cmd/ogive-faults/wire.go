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

// create declares a model, given the members of its spec in JSON.
func create(ctx context.Context, nc *nats.Conn, model, spec string) error {
	body := fmt.Appendf(nil, `{"model":%q,"spec":{%s}}`, model, spec)
	return eventually(ctx, time.Minute, func() error {
		_, err := ask[schemas.Info](nc, subjects.Admin(schemas.VerbCreate), body, 10*time.Second)
		return err
	})
}

// awaitInfo waits until a model's info meets a condition, and returns the last that it got.
func awaitInfo(ctx context.Context, nc *nats.Conn, model string, condition func(*schemas.Info) bool) (info *schemas.Info, err error) {
	err = eventually(ctx, 90*time.Second, func() error {
		if info, err = askInfo(nc, model, 2*time.Second); err == nil && !condition(info) {
			pause(ctx, 200*time.Millisecond)
			return fmt.Errorf("%s stands at version %d with rows %+v and %d pending; %s", model, info.Version, info.Rows, info.Pending, info.Refits.Failure)
		}
		return err
	})
	return info, err
}

// settled reports whether a model has read and fitted all that it will.
func settled(info *schemas.Info) bool { return info.Pending == 0 && !info.Refits.Running }
