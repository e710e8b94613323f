package stream_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream"
	"github.com/ogive-project/ogive/stream/streamtest"
)

func TestAMessageThatIsRefusedWholeCountsByItsRows(t *testing.T) {
	r := newRig(t)
	r.serve()
	must(r.Create(r.ctx, "m", streamtest.Spec()))
	const rows = schemas.MaxMessageRows + 1
	must(r.js.Publish(r.ctx, "ogive.observe.m", []byte("["+strings.Repeat(`{"y":1},`, rows-1)+`{"y":1}]`)))
	r.counts("m", 0, rows)
	if e := r.event("m", schemas.EventRejected, ""); e.Rejected.Rows != rows || e.Rejected.Causes[0].Count != rows || !strings.Contains(e.Message, "message 1") {
		t.Errorf("the event is %s", asJSON(e))
	}
}

func TestDifferentFaultsOfOneFieldAreReportedApart(t *testing.T) {
	r := newRig(t)
	r.serve()
	spec := streamtest.Spec()
	spec.Support = &schemas.Interval{Lo: 0, Hi: 10}
	must(r.Create(r.ctx, "m", spec))
	must(r.js.Publish(r.ctx, "ogive.observe.m", []byte(`[{"y":"tall"},{"y":"short"},{"y":[1]},{"y":11},{"y":null},{"y":null}]`)))
	var counts []int64
	for _, c := range r.event("m", schemas.EventRejected, "").Rejected.Causes {
		counts = append(counts, c.Count)
	}
	if asJSON(counts) != "[1,1,1,1,2]" {
		t.Errorf("the causes have the counts %v", counts)
	}
}

func TestRowsAreCountedWhileTheirEventsCannotBeStored(t *testing.T) {
	r := newRig(t)
	p := r.serve()
	spec := streamtest.Spec()
	spec.AlertTail = "upper"
	for _, model := range []string{"m", "twin"} {
		must(r.Create(r.ctx, model, spec))
		check(r.ObserveTable(r.ctx, model, streamtest.Rows(500, 1)))
		r.version(model, 1)
		must(r.Rollback(r.ctx, model, 1)) // the hold keeps refits, and so checkpoints, away
		r.version(model, 2)
	}
	spiky := streamtest.Rows(10_000, 2)
	for i := 0; i < spiky.Rows; i += 25 {
		spiky.Find("y").Numbers[i] += 1000
	}
	// A rejected row's event comes after those of the rows before it.
	alertsOf := func(model string) (messages []string) {
		check(r.Observe(r.ctx, model, schemas.Row{}))
		for _, e := range r.eventsUntil(model, func(e schemas.Event) bool { return e.Rejected != nil }) {
			if e.Alert != nil {
				messages = append(messages, fmt.Sprint(e.Alert.Row, e.Alert.State, e.Alert.Value))
			}
		}
		return messages
	}
	check(r.ObserveTable(r.ctx, "twin", spiky))
	want := alertsOf("twin")

	events := must(r.js.Stream(r.ctx, "ogive_events")).CachedInfo().Config
	closed := events
	closed.MaxMsgSize = 1
	must(r.js.UpdateStream(r.ctx, closed))
	check(r.ObserveTable(r.ctx, "m", spiky))
	r.counts("m", 10_500, 0)
	if held := len(r.head("m").Outbox); held == 0 || held >= len(want) {
		t.Fatalf("the outbox holds %d of %d events", held, len(want))
	}

	p.kill() // the events that waited in its memory are found again by the replay
	must(r.js.UpdateStream(r.ctx, events))
	r.serve()
	if got := alertsOf("m"); !slices.Equal(got, want) {
		t.Errorf("there are %d alerts, and the twin that nothing happened to has %d", len(got), len(want))
	}
}

func TestIncidentsReachAlertmanagerAndEndWithTheirModel(t *testing.T) {
	r := newRig(t)
	var mu sync.Mutex
	var endsAt time.Time
	alertmanager := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		var alerts []struct{ EndsAt time.Time }
		check(json.NewDecoder(request.Body).Decode(&alerts))
		mu.Lock()
		defer mu.Unlock()
		for _, alert := range alerts {
			endsAt = alert.EndsAt
		}
	}))
	defer alertmanager.Close()
	// heard waits for the next request that says whether the incident is firing.
	heard := func(firing bool) {
		t.Helper()
		r.eventually("Alertmanager has heard", func() bool {
			mu.Lock()
			defer mu.Unlock()
			told := !endsAt.IsZero() && endsAt.After(time.Now()) == firing
			endsAt = time.Time{}
			return told
		})
	}
	config := stream.Config{Alertmanager: alertmanager.URL}
	p := r.serveWith(config)
	spec := streamtest.Spec()
	spec.AlertTail = "upper"
	r.fitted("m", spec, 500)
	r.sendShifted("m", 1, 1000)
	heard(true)
	if open := must(r.Incidents(r.ctx, "m")); open.Open != 1 || open.List[0].Value < 900 || len(open.List[0].Fields) == 0 {
		t.Errorf("the open incidents are %s", asJSON(open))
	}

	p.kill()
	r.serveWith(config)
	heard(true)
	check(r.Delete(r.ctx, "m"))
	heard(false)
}
