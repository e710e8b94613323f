//go:build unix

package main

import (
	"context"
	"slices"

	"github.com/nats-io/nats.go"
)

// single is one ogive with its embedded NATS server, as users first run it.
type single struct {
	*process
	nc   *nats.Conn
	http string
	data string
}

// startSingle starts ogive through launcher, a command that may be empty.
func startSingle(ctx context.Context, w *workshop, launcher ...string) (*single, error) {
	s := &single{data: w.path("data")}
	s.process = w.add("ogive", nil, slices.Concat(launcher,
		[]string{w.path("ogive"), "serve", "--data", s.data, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"})...)
	if err := s.start(); err != nil {
		return nil, err
	}
	addresses, err := s.await(ctx, ogiveReady)
	if err != nil {
		return nil, err
	}
	s.http = addresses[2]
	s.nc, err = dial(addresses[1])
	return s, err
}
