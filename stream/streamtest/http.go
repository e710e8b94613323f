package streamtest

import (
	"context"
	"log/slog"
	"testing"

	"github.com/ogive-project/ogive/stream/web"
)

// HTTP serves the service over HTTP on a free loopback port until the test ends, and returns
// its URL. The token may be empty.
func (env *Env) HTTP(t testing.TB, token string) string {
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
