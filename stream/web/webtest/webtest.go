// Package webtest puts HTTP in front of a test's service.
package webtest

import (
	"context"
	"log/slog"
	"testing"

	"github.com/ogive-project/ogive/stream/streamtest"
	"github.com/ogive-project/ogive/stream/web"
)

// Serve serves env on a free loopback port until the test ends, and returns
// its URL. The token may be empty.
func Serve(t testing.TB, env *streamtest.Env, token string) string {
	t.Helper()
	server, err := web.Listen(web.Config{Address: "127.0.0.1:0", Token: token, Metrics: env.Registry})
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- server.Serve(ctx, env.Service, slog.New(slog.NewTextHandler(t.Output(), nil))) }()
	t.Cleanup(func() {
		stop()
		if err := <-stopped; err != nil {
			t.Error(err)
		}
	})
	return server.URL()
}
