package web_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"strings"
	"testing"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream"
	"github.com/ogive-project/ogive/stream/embedded"
	"github.com/ogive-project/ogive/stream/streamtest"
	"github.com/ogive-project/ogive/stream/web"
)

func decoded[Reply any](t *testing.T, body []byte) (reply Reply) {
	t.Helper()
	if err := json.Unmarshal(body, &reply); err != nil {
		t.Fatal(err)
	}
	return reply
}

func TestAModelsWholeLife(t *testing.T) {
	s := start(t, "")
	put := func(query string, body any) []byte {
		text, _ := json.Marshal(body)
		return want(t, 200, s.open(t, "PUT /v1/models/m"+query, strings.NewReader(string(text))))
	}
	spec := streamtest.Spec()
	created := decoded[schemas.Info](t, put("", spec))
	if again := decoded[schemas.Info](t, put("", schemas.AdminRequest{Spec: &spec})); again.Epoch != created.Epoch || again.Refits.Requested != 0 {
		t.Errorf("the same spec again gave %+v", again)
	}
	wantError(t, 503, schemas.CodeNotReady, s.open(t, "POST /v1/models/m/refit?wait=true", nil))
	want(t, 200, s.open(t, "POST /v1/models/m/observe", strings.NewReader(string(schemas.JSON.AppendRows(nil, streamtest.Rows(300, 1))))))
	if info := decoded[schemas.Info](t, want(t, 200, s.open(t, "POST /v1/models/m/refit?wait", nil))); info.Rows.Fitted != 300 {
		t.Errorf("after the refit the counts are %+v", info.Rows)
	}

	spec.Window = 250
	if info := decoded[schemas.Info](t, put("", spec)); info.Epoch != created.Epoch || info.Spec.Window != 250 || info.Dropped != 50 {
		t.Errorf("a smaller window gave %+v", info)
	}
	for _, body := range []string{`{"target":"yy"}`, `{"target":"y","windows":5}`, `{"model":"other","spec":{"target":"y"}}`, `{}`, ``} {
		wantError(t, 400, schemas.CodeBadRequest, s.open(t, "PUT /v1/models/m", strings.NewReader(body)))
	}
	put("?force=true", schemas.Spec{Target: schemas.Names{"yy"}})

	want(t, 200, s.open(t, "DELETE /v1/models/m", nil))
	for _, route := range []string{"GET /v1/models/m", "DELETE /v1/models/m", "POST /v1/models/m/refit"} {
		wantError(t, 404, schemas.CodeUnknownModel, s.open(t, route, nil))
	}
	if allowed := s.open(t, "PATCH /v1/models/m", nil).Header.Get("Allow"); allowed != "GET, PUT, DELETE" {
		t.Errorf("the allowed methods are %q", allowed)
	}
}

// serve puts HTTP in front of a service until the test ends.
func serve(t *testing.T, service *stream.Service, config web.Config) site {
	config.Address = "127.0.0.1:0"
	server, err := web.Listen(config)
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- server.Serve(ctx, service, slog.New(slog.DiscardHandler)) }()
	t.Cleanup(func() { stop(); <-stopped })
	return site{url: server.URL()}
}

func TestWhoMayManage(t *testing.T) {
	open := streamtest.Start(t).Service
	nats, err := embedded.Start(embedded.Config{Dir: t.TempDir(), Listen: "127.0.0.1:0", Token: "for-nats"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(nats.Close)
	nc, err := nats.Dial()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(nc.Close)
	restricted, err := stream.Start(t.Context(), stream.Config{Conn: nc})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(restricted.Close)

	for name, c := range map[string]struct {
		service *stream.Service
		config  web.Config
		// manage is the status for each token sent, and read those that may read.
		manage map[string]int
		read   []string
	}{
		"no token":            {open, web.Config{}, map[string]int{"": 200}, []string{""}},
		"a token":             {open, web.Config{Token: "data"}, map[string]int{"": 401, "data": 403}, []string{"data"}},
		"an admin token":      {open, web.Config{AdminToken: "admin"}, map[string]int{"": 401, "wrong": 401, "admin": 200}, []string{""}},
		"both":                {open, web.Config{Token: "data", AdminToken: "admin"}, map[string]int{"": 401, "data": 403, "admin": 200}, []string{"data", "admin"}},
		"a token on NATS":     {restricted, web.Config{}, map[string]int{"": 403, "for-nats": 403}, []string{""}},
		"that, and the admin": {restricted, web.Config{AdminToken: "admin"}, map[string]int{"": 401, "admin": 200}, []string{""}},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, c.service, c.config)
			for token, status := range c.manage {
				for _, route := range managing {
					want(t, status, s.open(t, route, strings.NewReader(`{"target":"y"}`), "Authorization: Bearer "+token))
				}
			}
			for _, token := range c.read {
				want(t, 200, s.open(t, "GET /v1/models", nil, "Authorization: Bearer "+token))
			}
		})
	}
}
