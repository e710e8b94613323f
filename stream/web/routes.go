package web

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream"
	"github.com/ogive-project/ogive/stream/internal/console"
	"github.com/ogive-project/ogive/stream/internal/store"
)

// api holds what the routes share.
type api struct {
	service *stream.Service
	// stopping ends when the server begins to stop.
	stopping context.Context
	// held counts the bytes of request bodies in memory.
	held        atomic.Int64
	reader      *store.Reader
	broadcaster broadcaster
}

func newAPI(stopping context.Context, service *stream.Service) *api {
	config := service.Config()
	a := &api{service: service, stopping: stopping, reader: store.NewReader(config.Conn, config.Prefix).InDomain(config.Domain)}
	a.broadcaster.reader = a.reader
	return a
}

func (a *api) routes(config Config) http.Handler {
	mux, methods := http.NewServeMux(), make(map[string][]string)
	route := func(method, path string, h http.Handler) {
		mux.Handle(method+" "+path, h)
		if methods[path] = append(methods[path], method); len(methods[path]) == 1 {
			mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Allow", strings.Join(methods[path], ", "))
				refuse(w, r, http.StatusMethodNotAllowed, "this route takes %s, not %.20s", strings.Join(methods[path], " or "), r.Method)
			})
		}
	}
	const get, post, model = http.MethodGet, http.MethodPost, "/v1/models/{model}"

	g := &guard{token: config.Token, adminToken: config.AdminToken, natsRestricted: a.service.Config().Conn.AuthRequired()}
	guarded := g.admit
	route(post, model+"/observe", guarded(a.call(a.observe)))
	route(post, model+"/query", guarded(a.call(a.query)))
	route(get, "/v1/models", guarded(a.call(a.list)))
	route(get, model, guarded(a.call(a.admin(schemas.VerbInfo))))
	for _, verb := range []string{schemas.VerbDescribe, schemas.VerbHistory, schemas.VerbIncidents} {
		route(get, model+"/"+verb, guarded(a.call(a.admin(verb))))
	}
	route(get, model+"/keys", guarded(a.call(a.keys)))
	route(get, model+"/past", guarded(a.call(a.past)))
	route(get, model+"/events", guarded(a.call(a.eventPage)))
	route(get, "/v1/events", guarded(http.HandlerFunc(a.events)))
	route(http.MethodPut, model, g.admitAdmin(a.call(a.put)))
	route(http.MethodDelete, model, g.admitAdmin(a.call(a.admin(schemas.VerbDelete))))
	route(post, model+"/refit", g.admitAdmin(http.HandlerFunc(a.refit)))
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

func probe(state string, check func() error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := check(); err != nil {
			writeError(w, r, schemas.Errorf(schemas.CodeNotReady, "not %s: %v", state, err))
			return
		}
		fmt.Fprintln(w, "ok")
	}
}
