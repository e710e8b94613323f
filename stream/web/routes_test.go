package web_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/contracttest"
	"github.com/ogive-project/ogive/stream/streamtest"
)

// site is a service with HTTP in front of it.
type site struct {
	*streamtest.Env
	url string
}

func start(t *testing.T, token string) site {
	env := streamtest.Start(t)
	return site{env, env.HTTP(t, token)}
}

func (s site) create(t *testing.T, model string) {
	t.Helper()
	if _, err := s.Client.Create(t.Context(), model, streamtest.Spec()); err != nil {
		t.Fatal(err)
	}
}

// accepted counts a model's rows, once those that are stored have been read.
func (s site) accepted(t *testing.T, model string) int64 {
	t.Helper()
	info, err := s.Client.AwaitRows(t.Context(), model, nil)
	if err != nil {
		t.Fatal(err)
	}
	return info.Rows.Accepted
}

// open sends a request such as "GET /v1/models", with headers such as "Origin: null".
func (s site) open(t *testing.T, route string, body io.Reader, headers ...string) *http.Response {
	t.Helper()
	method, path, _ := strings.Cut(route, " ")
	r, err := http.NewRequestWithContext(t.Context(), method, s.url+path, body)
	if err != nil {
		t.Fatal(err)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Set(name, value)
	}
	r.Host = r.Header.Get("Host")
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { response.Body.Close() })
	return response
}

// want returns the body of a response, which must have the status.
func want(t *testing.T, status int, response *http.Response) []byte {
	t.Helper()
	r := response.Request
	if response.StatusCode != status {
		t.Fatalf("%s %s with %v: status %d, want %d", r.Method, r.URL.Path, r.Header, response.StatusCode, status)
	}
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return body
}

func wantError(t *testing.T, status int, code schemas.Code, response *http.Response) {
	t.Helper()
	body := want(t, status, response)
	contracttest.Check(t, "openapi.json#/components/responses/Error/content/application~1json/schema", body)
	var reply schemas.ErrorReply
	if json.Unmarshal(body, &reply) != nil || reply.Error.Code != code {
		t.Errorf("%s: got %s, want the code %s", response.Request.URL.Path, body, code)
	}
}

func TestTraffic(t *testing.T) {
	s := start(t, "")
	s.Fit(t, "one", streamtest.Spec(), streamtest.Rows(300, 1))
	s.Fit(t, "two", schemas.Spec{Target: schemas.Names{"y", "y2"}, Family: "gaussian"}, streamtest.Rows(200, 2))
	s.create(t, "unfitted")
	t.Run("follows the OpenAPI file", s.followsOpenAPI)
	t.Run("over NATS follows the schemas", s.adminFollowsSchemas)
	t.Run("has the answers of NATS", s.answersAsNATS)
	t.Run("stores a repeat once", s.storesRepeatOnce)
	t.Run("has coded errors", s.hasCodedErrors)
}

// followsOpenAPI calls every operation of the file that the server itself gives.
func (s site) followsOpenAPI(t *testing.T) {
	var document struct {
		Paths map[string]map[string]struct {
			OperationID string
			Responses   map[string]struct{ Content map[string]json.RawMessage }
		}
	}
	if err := json.Unmarshal(want(t, 200, s.open(t, "GET /v1/schemas/openapi.json", nil)), &document); err != nil || len(document.Paths) == 0 {
		t.Fatal("no paths:", err)
	}
	const options = `"grid":5,"samples":2,"seed":1,"quantiles":[0.1,0.9]`
	bodies := map[string]string{
		"one observe": string(schemas.JSON.AppendRows(nil, streamtest.Rows(20, 3))),
		"two observe": `{"x":0.5,"y":1,"y2":2}`,
		"spare put":   `{"target":"y"}`,
		"one query":   `{"rows":[{"x":0.5,"y":1},{"typo":1}],` + options + `}`,
		"two query":   `{"row":{"y":1,"y2":1},"given":{"target":"y","op":">","value":0},"rectangle":{"y":[null,0]},"joint_grid":3,` + options + `}`,
	}
	for path, operations := range document.Paths {
		for method, operation := range operations {
			models := []string{"one", "two"}
			if slices.Contains([]string{"put", "refit", "delete"}, operation.OperationID) {
				models = []string{"spare"}
				want(t, 200, s.open(t, "PUT /v1/models/spare", strings.NewReader(bodies["spare put"])))
			}
			for _, model := range models {
				pointer := "openapi.json#/paths/" + strings.ReplaceAll(path, "/", "~1") + "/" + method
				const schema = "/content/application~1json/schema"
				body := bodies[model+" "+operation.OperationID]
				if body != "" {
					contracttest.Check(t, pointer+"/requestBody"+schema, []byte(body))
				}
				response := s.open(t, strings.ToUpper(method)+" "+strings.Replace(path, "{model}", model, 1), strings.NewReader(body))
				media, _, _ := strings.Cut(response.Header.Get("Content-Type"), ";")
				if response.StatusCode != 200 || operation.Responses["200"].Content[media] == nil {
					t.Errorf("%s of %s: status %d with %s", path, model, response.StatusCode, media)
				} else if media == "application/json" {
					contracttest.Check(t, pointer+"/responses/200"+schema, want(t, 200, response))
				}
			}
		}
	}
}

func (s site) adminFollowsSchemas(t *testing.T) {
	s.accepted(t, "one") // so that it has scores
	for _, call := range []struct{ verb, body, schema string }{
		{"create", `{"model":"brief","spec":{"target":"y"}}`, "info.json"},
		{"history", `{"model":"brief"}`, "history.json"},
		{"sources", `{"model":"brief"}`, "sources.json"},
		{"delete", `{"model":"brief"}`, "deleted.json"},
		{"info", `{"model":"brief"}`, "error.json"},
		{"info", `{"model":"one"}`, "info.json"},
		{"history", `{"model":"one"}`, "history.json"},
		{"export", `{"model":"one"}`, "snapshot_part.json"},
		{"list", `{"after":"zzz"}`, "listing.json"},
	} {
		contracttest.Check(t, "admin_request.json", []byte(call.body))
		reply, err := s.Conn.RequestWithContext(t.Context(), "ogive.admin."+call.verb, []byte(call.body))
		if err != nil {
			t.Fatal(err)
		}
		contracttest.Check(t, call.schema, reply.Data)
	}
}

func (s site) answersAsNATS(t *testing.T) {
	q := &schemas.Query{Row: schemas.Row{schemas.NumberField("x", 0.3)}, Grid: 9, Corrected: new(false)}
	overNATS, err := s.Client.Query(t.Context(), "one", q)
	if err != nil {
		t.Fatal(err)
	}
	wanted, _ := json.Marshal(overNATS)
	for _, encoding := range []schemas.Encoding{schemas.JSON, schemas.MessagePack} {
		body, _ := encoding.Marshal(q)
		response := s.open(t, "POST /v1/models/one/query", bytes.NewReader(body), "Content-Type: "+encoding.ContentType())
		var reply schemas.Reply
		if err := schemas.EncodingOf(response.Header.Get("Content-Type")).Unmarshal(want(t, 200, response), &reply); err != nil {
			t.Fatal(err)
		}
		if got, _ := json.Marshal(reply); !bytes.Equal(got, wanted) || response.Header.Get("Content-Type") != encoding.ContentType() {
			t.Errorf("%v gives %s, and NATS %s", encoding, got, wanted)
		}
	}
}

func (s site) storesRepeatOnce(t *testing.T) {
	for i, header := range []string{"Idempotency-Key: a", "Idempotency-Key: a", "Nats-Msg-Id: a"} {
		ack := want(t, 200, s.open(t, "POST /v1/models/unfitted/observe", strings.NewReader(`[{"y":1},{"y":2}]`), header))
		if bytes.Contains(ack, []byte(`"duplicate":true`)) != (i > 0) {
			t.Errorf("call %d is acknowledged as %s", i, ack)
		}
	}
	if n := s.accepted(t, "unfitted"); n != 2 {
		t.Errorf("accepted %d rows, want 2", n)
	}
}

func (s site) hasCodedErrors(t *testing.T) {
	for _, c := range []struct {
		route, body string
		status      int
		code        schemas.Code
	}{
		{"POST /v1/models/one/query", `{"row":`, 400, schemas.CodeBadRequest},
		{"POST /v1/models/one/query", `{"row":{"x":"tall"}}`, 400, schemas.CodeBadRequest},
		{"POST /v1/models/one/observe", `y=1`, 400, schemas.CodeBadRequest},
		{"POST /v1/models/one.%3E/observe", `{"y":1}`, 400, schemas.CodeBadRequest},
		{"GET /v1/events?model=a.b", ``, 400, schemas.CodeBadRequest},
		{"GET /v1/events?kind=alarm", ``, 400, schemas.CodeBadRequest},
		{"GET /v1/models/one/events?before=yesterday", ``, 400, schemas.CodeBadRequest},
		{"GET /v1/models/one/keys?sort=size", ``, 400, schemas.CodeBadRequest},
		{"GET /v1/models/one/keys?reverse=maybe", ``, 400, schemas.CodeBadRequest},
		{"GET /v1/models/one/past?key.typo=a", ``, 400, schemas.CodeBadRequest},
		{"GET /v1/models/unfitted/past", ``, 503, schemas.CodeNotReady},
		{"GET /v1/events?last=some", ``, 400, schemas.CodeBadRequest},
		{"POST /console/one/along?feature=none", `{"row":{}}`, 400, schemas.CodeBadRequest},
		{"POST /v1/models/none/query", `{"row":{}}`, 404, schemas.CodeUnknownModel},
		{"POST /v1/models/*/query", `{"row":{}}`, 404, schemas.CodeUnknownModel},
		{"POST /v1/models/none/observe", `{"y":1}`, 404, schemas.CodeUnknownModel},
		{"GET /v1/model", ``, 404, schemas.CodeBadRequest},
		{"GET /v1/models/one/query", ``, 405, schemas.CodeBadRequest},
		{"POST /v1/models/one/query", fmt.Sprintf(`{"row":{},"grid":%d}`, schemas.MaxGrid+1), 413, schemas.CodeTooLarge},
		{"GET /v1/events?last=1001", ``, 413, schemas.CodeTooLarge},
		{"POST /v1/models/unfitted/query", `{"row":{}}`, 503, schemas.CodeNotReady},
	} {
		wantError(t, c.status, c.code, s.open(t, c.route, strings.NewReader(c.body)))
	}
	wantError(t, 415, schemas.CodeBadRequest, s.open(t, "POST /v1/models/one/observe", nil, "Content-Encoding: gzip"))
}
