package stream_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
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

// spiky sends rows of which each 25th opens an incident, which the others resolve.
func (r *rig) spiky(model string, spikes int) {
	r.seeds++
	rows := streamtest.Rows(25*spikes, r.seeds)
	for i := 0; i < rows.Rows; i += 25 {
		rows.Find("y").Numbers[i] += 1000
	}
	check(r.ObserveTable(r.ctx, model, rows))
}

func TestRowsAreCountedWhileTheirEventsCannotBeStored(t *testing.T) {
	r := newRig(t)
	p := r.serve()
	spec := streamtest.Spec()
	spec.AlertTail, spec.AlertRate = "upper", 1e-6
	r.fitted("m", spec, 500)
	must(r.Rollback(r.ctx, "m", 1)) // the hold keeps refits, and so checkpoints, away
	r.version("m", 2)
	events := must(r.js.Stream(r.ctx, "ogive_events")).CachedInfo().Config
	closed := events
	closed.MaxMsgSize = 1
	must(r.js.UpdateStream(r.ctx, closed))

	const spikes = 400 // their events are several times what a head holds
	r.spiky("m", spikes)
	r.counts("m", 500+25*spikes, 0)
	if held := len(r.head("m").Outbox); held == 0 || held >= spikes {
		t.Fatalf("the outbox holds %d events", held)
	}

	p.kill() // the events that waited in its memory are found again by the replay
	must(r.js.UpdateStream(r.ctx, events))
	r.serve()
	opened := make(map[int64]int)
	r.eventsUntil("m", func(e schemas.Event) bool {
		if e.Alert != nil && e.Alert.State == schemas.AlertOpen && e.Alert.Value > 900 {
			if opened[e.Alert.Row]++; opened[e.Alert.Row] > 1 {
				t.Errorf("row %d opened an incident twice", e.Alert.Row)
			}
		}
		return len(opened) == spikes
	})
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
