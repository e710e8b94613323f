// Package streamtest runs a service on a real NATS server, for tests.
package streamtest

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream"
	"github.com/ogive-project/ogive/stream/client"
	"github.com/ogive-project/ogive/stream/embedded"
)

// Env is a service with every role, and a connection of the test's own.
type Env struct {
	URL      string
	Conn     *nats.Conn
	Client   *client.Client
	Service  *stream.Service
	Registry *prometheus.Registry
}

// Start runs everything on loopback, and stops it when the test ends.
func Start(t testing.TB) *Env {
	t.Helper()
	server, err := embedded.Start(embedded.Config{Dir: t.TempDir(), Listen: "127.0.0.1:0"})
	check(t, err)
	t.Cleanup(server.Close)
	dial := func() *nats.Conn {
		nc, err := server.Dial()
		check(t, err)
		t.Cleanup(nc.Close)
		return nc
	}
	env := &Env{URL: server.URL(), Conn: dial(), Registry: prometheus.NewRegistry()}
	env.Service, err = stream.Start(t.Context(), stream.Config{Conn: dial(), Registry: env.Registry})
	check(t, err)
	t.Cleanup(env.Service.Close)
	env.Client, err = client.New(env.Conn, client.Options{})
	check(t, err)
	return env
}

// Fit declares a model, sends it the rows, and waits until it has learned them all.
func (e *Env) Fit(t testing.TB, model string, spec schemas.Spec, rows *schemas.Table) *schemas.Info {
	t.Helper()
	_, err := e.Client.Create(t.Context(), model, spec)
	check(t, err)
	check(t, e.Client.Import(t.Context(), model, "streamtest", 0, rows))
	info, err := e.Client.RefitAndWait(t.Context(), model, nil)
	check(t, err)
	return info
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Spec is a model of y that is quick to fit. After its first fit, it is refitted
// only on request or after drift.
func Spec() schemas.Spec {
	return schemas.Spec{
		Target: schemas.Names{"y"}, Features: schemas.Names{"x", "kind"},
		Learner: "lasso", Start: "location-scale", Folds: 2, MaxTerms: 4, RefitRows: math.MaxInt32,
	}
}

// Rows draws n rows. x is uniform on (0, 1) and kind is "a" or "b". y is 10x plus
// standard normal noise, and y2 is −5x plus noise whose correlation with y's is 0.6.
func Rows(n int, seed uint64) *schemas.Table {
	rng := rand.New(rand.NewPCG(seed, 0))
	t := new(schemas.Table)
	for range n {
		x, noise := rng.Float64(), rng.NormFloat64()
		t.Append(schemas.Row{
			schemas.NumberField("x", x),
			schemas.TextField("kind", []string{"a", "b"}[rng.IntN(2)]),
			schemas.NumberField("y", 10*x+noise),
			schemas.NumberField("y2", -5*x+0.6*noise+0.8*rng.NormFloat64()),
		})
	}
	return t
}
