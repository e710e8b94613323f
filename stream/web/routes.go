package web

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"sync/atomic"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream"
	"github.com/ogive-project/ogive/stream/internal/console"
)

// api holds what the routes share.
type api struct {
	service *stream.Service
	// stopping ends when the server begins to stop.
	stopping context.Context
	// held counts the bytes of request bodies in memory, and watchers the open
	// event streams.
	held, watchers atomic.Int64
}

func (a *api) routes(config Config) http.Handler {
	mux := http.NewServeMux()
	route := func(method, path string, h http.Handler) {
		mux.Handle(method+" "+path, h)
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Allow", method)
			refuse(w, r, http.StatusMethodNotAllowed, "this route takes %s, not %.20s", method, r.Method)
		})
	}
	const get, post = http.MethodGet, http.MethodPost

	guarded := (&guard{token: config.Token}).admit
	route(post, "/v1/models/{model}/observe", guarded(a.call(a.observe)))
	route(post, "/v1/models/{model}/query", guarded(a.call(a.query)))
	route(get, "/v1/models", guarded(a.call(a.admin(schemas.VerbList))))
	route(get, "/v1/models/{model}", guarded(a.call(a.admin(schemas.VerbInfo))))
	route(get, "/v1/models/{model}/describe", guarded(a.call(a.admin(schemas.VerbDescribe))))
	route(get, "/v1/models/{model}/history", guarded(a.call(a.admin(schemas.VerbHistory))))
	route(get, "/v1/events", guarded(http.HandlerFunc(a.events)))
	route(get, "/console/{model}", guarded(a.call(a.controls)))
	route(post, "/console/{model}/at", guarded(a.call(a.at)))
	route(post, "/console/{model}/along", guarded(a.call(a.along)))
	if config.Metrics != nil {
		route(get, "/metrics", guarded(promhttp.HandlerFor(config.Metrics, promhttp.HandlerOpts{})))
	}

	// The rest hold no data, so a probe or a link from elsewhere may reach them.
	route(get, "/healthz", probe("healthy", a.service.Healthy))
	route(get, "/readyz", probe("ready", a.service.Ready))
	route(get, "/v1/schemas/", http.StripPrefix("/v1/schemas", http.FileServerFS(schemas.Contracts)))
	pages := console.Handler()
	route(get, "/{$}", pages)
	route(get, "/assets/", pages)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		refuse(w, r, http.StatusNotFound, "there is no route %.80q; /v1/schemas/openapi.json lists them", r.URL.Path)
	})
	return protect(mux)
}

func (a *api) observe(r *request) ([]byte, error) {
	id := cmp.Or(r.Header.Get("Idempotency-Key"), r.Header.Get(jetstream.MsgIDHeader))
	ack, err := a.service.Observe(r.Context(), r.model, r.encoding, r.body, id)
	return r.reply(ack, err)
}

func (a *api) query(r *request) ([]byte, error) {
	return a.service.Query(r.Context(), r.model, r.encoding, r.body)
}

func (a *api) admin(verb string) handler {
	return func(r *request) ([]byte, error) {
		body, err := r.encoding.Marshal(schemas.AdminRequest{Model: r.model, After: r.URL.Query().Get("after")})
		if err != nil {
			return nil, err
		}
		return a.service.Admin(r.Context(), verb, r.encoding, body)
	}
}

func probe(state string, check func() error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := check(); err != nil {
			writeError(w, r, schemas.Errorf(schemas.CodeNotReady, "not %s: %v", state, err))
			return
		}
		fmt.Fprintln(w, "ok")
	}
}
