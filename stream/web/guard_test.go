package web_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/web"
)

// managing lists the routes that change models, in an order in which all succeed.
var managing = []string{"PUT /v1/models/m", "POST /v1/models/m/refit", "DELETE /v1/models/m"}

// guarded lists every route that reads or writes data.
var guarded = append([]string{
	"POST /v1/models/m/observe", "POST /v1/models/m/query", "GET /v1/models", "GET /v1/models/m", "GET /v1/models/m/describe",
	"GET /v1/models/m/history", "GET /v1/models/m/keys", "GET /v1/models/m/past", "GET /v1/models/m/incidents", "GET /v1/models/m/events",
	"GET /v1/events", "GET /metrics", "GET /console/m", "POST /console/m/at", "POST /console/m/along",
}, managing...)

var unguarded = []string{"GET /", "GET /assets/console.css", "GET /healthz", "GET /readyz", "GET /v1/schemas/query.json"}

func TestOtherSitesAreRefused(t *testing.T) {
	s := start(t, "")
	s.create(t, "m")
	for _, headers := range [][]string{
		{"Sec-Fetch-Site: cross-site"},
		{"Sec-Fetch-Site: same-site"}, // another port of localhost
		{"Origin: https://other.example"},
		{"Origin: null"},
		{"Host: other.example", "Origin: http://other.example", "Sec-Fetch-Site: same-origin"}, // its name points at us
		{"Host: localhost.other.example:8420"},
	} {
		for _, route := range guarded {
			response := s.open(t, route, strings.NewReader(`{"y":1}`), headers...)
			wantError(t, 403, schemas.CodeBadRequest, response)
			if allowed := response.Header.Get("Access-Control-Allow-Origin"); allowed != "" {
				t.Errorf("%s lets %s read it", route, allowed)
			}
		}
	}
	if n := s.accepted(t, "m"); n != 0 {
		t.Errorf("%d rows got in", n)
	}
	for _, header := range []string{"Sec-Fetch-Site: same-origin", "Sec-Fetch-Site: none", "Origin: " + s.url, "Host: LOCALHOST", "Host: [::1]:9000"} {
		want(t, 200, s.open(t, "GET /v1/models", nil, header))
	}
	// A link from elsewhere opens the console, but no page can frame it.
	page := s.open(t, "GET /", nil, "Sec-Fetch-Site: cross-site")
	if want(t, 200, page); !strings.Contains(page.Header.Get("Content-Security-Policy"), "frame-ancestors 'none'") {
		t.Errorf("the console can be framed: %v", page.Header)
	}
}

func TestToken(t *testing.T) {
	const token = "s3cret-value"
	s := start(t, token)
	s.create(t, "m")
	for _, route := range guarded {
		for _, header := range []string{"Cookie: token=" + token, "Authorization: Bearer", "Authorization: Bearer " + token + "x", "Authorization: Basic " + token} {
			wantError(t, 401, schemas.CodeBadRequest, s.open(t, route+"?token="+token, strings.NewReader(`{"y":1}`), header))
		}
	}
	for _, route := range unguarded {
		want(t, 200, s.open(t, route, nil))
	}
	for _, route := range []string{"GET /v1/models/m", "GET /metrics"} {
		if body := want(t, 200, s.open(t, route, nil, "Authorization: bearer "+token, "Host: ogive.example")); bytes.Contains(body, []byte(token)) {
			t.Errorf("%s shows the token", route)
		}
	}
	wantError(t, 403, schemas.CodeBadRequest, s.open(t, "GET /v1/models", nil, "Authorization: Bearer "+token, "Sec-Fetch-Site: cross-site"))
}

// Each of these is refused before a port is bound.
func TestListenRefuses(t *testing.T) {
	for config, cause := range map[web.Config]string{
		{Address: "0.0.0.0:0"}:                                          "needs a token",
		{Address: ":0"}:                                                 "needs a token",
		{Address: "[::]:0"}:                                             "needs a token",
		{Address: "8420"}:                                               "HOST:PORT",
		{Address: "127.0.0.1:0", Token: "s3cret\n"}:                     "line break",
		{Address: "127.0.0.1:0", AdminToken: "s3cret\n"}:                "line break",
		{Address: "0.0.0.0:0", AdminToken: "s3cret"}:                    "needs a token",
		{Address: "127.0.0.1:0", Token: "s3cret", AdminToken: "s3cret"}: "the same",
	} {
		server, err := web.Listen(config)
		if err == nil {
			server.Close()
		}
		if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: got %v, want %q", config.Address, err, cause)
		}
	}
}
