package stream_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/streamtest"
)

var firstHour = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// hourly returns the hours from..to of so many hosts. Host k is near 10(k+1), plus shift.
func hourly(hosts, from, to int, shift float64) *schemas.Table {
	rng, t := rand.New(rand.NewPCG(uint64(from), 1)), new(schemas.Table)
	for hour := from; hour < to; hour++ {
		for k := range hosts {
			t.Append(schemas.Row{
				schemas.TextField("at", hourAt(hour)), schemas.TextField("host", fmt.Sprint("h", k)),
				schemas.NumberField("y", float64(10*(k+1))+shift+rng.NormFloat64()),
			})
		}
	}
	return t
}

func hourAt(hour int) string {
	return firstHour.Add(time.Duration(hour) * time.Hour).Format(time.RFC3339)
}

func panelSpec() schemas.Spec {
	spec := streamtest.Spec()
	spec.Features, spec.Time, spec.By, spec.Horizon, spec.Window = nil, "at", schemas.Names{"host"}, new(3), 3000
	return spec
}

func forecastOf(host string) *schemas.Query {
	return &schemas.Query{Row: schemas.Row{schemas.TextField("host", host)}, Horizon: 3}
}

// Three hosts fit in a status, and three hundred need a log.
func TestForecastsFollowRowsEverywhereAndOutliveTheFollower(t *testing.T) {
	for _, hosts := range []int{3, 300} {
		t.Run(fmt.Sprint(hosts, " hosts"), func(t *testing.T) {
			r := newRig(t)
			ingest := r.serve(schemas.RoleIngest, schemas.RoleRefit)
			replica := r.serve(schemas.RoleQuery)
			must(r.Create(r.ctx, "m", panelSpec()))
			check(r.Import(r.ctx, "m", "history", 0, hourly(hosts, 0, 100, 0)))
			must(r.Rollback(r.ctx, "m", must(r.RefitAndWait(r.ctx, "m", nil)).Version)) // no refit can bring the later rows
			following := must(r.Follow(r.ctx, "m"))
			defer following.Close()

			var reply *schemas.Reply
			agreeAt := func(hour int) {
				t.Helper()
				must(r.AwaitRows(r.ctx, "m", nil))
				r.eventually("the replica and the client forecast from "+hourAt(hour), func() bool {
					reply = must(r.Query(r.ctx, "m", forecastOf("h1")))
					return reply.Forecast.Times[0] == hourAt(hour) && asJSON(must(following.Query(r.ctx, forecastOf("h1")))) == asJSON(reply) &&
						reply.Correction == must(r.Info(r.ctx, "m")).Correction
				})
			}
			for hour := 100; hour < 130; hour += 10 {
				check(r.ObserveTable(r.ctx, "m", hourly(hosts, hour, hour+10, 30)))
				agreeAt(hour + 10)
			}
			// The fit saw only 20, with an sd of 1, so only the state can have moved it by five sd.
			if median := reply.Forecast.Answers[0].Quantiles[1]; median < 25 || median > 55 {
				t.Errorf("30 hours after a shift from 20 to 50, the median is %v", median)
			}
			if logged := must(r.reader.Status(r.ctx, "m")).State.Parts > 0; logged != (hosts == 300) {
				t.Errorf("whether the state is a log: %t", logged)
			}
			exported := func() {
				t.Helper()
				model := must(batch.Load(must(r.Export(r.ctx, "m", 0)).Data))
				if got := must(model.Answer(forecastOf("h1"), nil, time.Now())).Forecast; asJSON(got) != asJSON(reply.Forecast) {
					t.Errorf("the export forecasts %s, and the service %s", asJSON(got), asJSON(reply.Forecast))
				}
			}
			exported()
			past := must(r.Past(r.ctx, "m", schemas.Key{"host": "h1"}, 5))
			if len(past.Times) != 5 || past.Times[4].UTC().Format(time.RFC3339) != hourAt(129) || math.Abs(past.Targets[0].Values[4].Number-50) > 5 {
				t.Errorf("the past is %s", asJSON(past))
			}
			if page := must(r.Keys(r.ctx, "m", schemas.KeysQuery{Limit: 2})); page.Total != hosts || len(page.Keys) != 2 {
				t.Errorf("the page of keys is %s", asJSON(page))
			}
			if keys := ingest.metric("ogive_keys", "m"); keys != float64(hosts) {
				t.Errorf("the gauge of keys is %v", keys)
			}

			// With no follower alive, a new replica has only what was stored.
			ingest.kill()
			replica.kill()
			r.serve(schemas.RoleQuery)
			if after := must(r.Query(r.ctx, "m", forecastOf("h1"))); asJSON(after) != asJSON(reply) {
				t.Errorf("after the follower's death the reply is %s, want %s", asJSON(after), asJSON(reply))
			}
			exported()

			before := asJSON(reply)
			r.serve(schemas.RoleIngest)
			check(r.Observe(r.ctx, "m", schemas.Row{})) // a rejected row makes the successor publish what it has replayed
			if agreeAt(130); asJSON(reply) != before {
				t.Errorf("after a replay the reply is %s, want %s", asJSON(reply), before)
			}
			check(r.ObserveTable(r.ctx, "m", hourly(hosts, 130, 131, 30)))
			agreeAt(131)
			r.eventually("the predecessor's log is gone", func() bool { return len(r.stateLogs()) <= 1 })
			check(r.Delete(r.ctx, "m"))
			if logs := r.stateLogs(); len(logs) > 0 {
				t.Errorf("the logs %v outlive their model", logs)
			}
		})
	}
}

// stateLogs lists the ids of the logs of state that are stored.
func (r *rig) stateLogs() (ids []string) {
	const prefix = "$KV.ogive_status.m.state."
	info := must(must(r.js.Stream(r.ctx, "KV_ogive_status")).Info(r.ctx, jetstream.WithSubjectFilter(prefix+">")))
	for subject := range info.State.Subjects {
		if id, _, _ := strings.Cut(strings.TrimPrefix(subject, prefix), "."); !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

func TestAChangeOfKeyIsAnnounced(t *testing.T) {
	r := newRig(t)
	r.serve()
	spec := panelSpec()
	spec.By = nil
	must(r.Create(r.ctx, "m", spec))
	check(r.ObserveTable(r.ctx, "m", hourly(4, 0, 100, 0)))
	if first := r.event("m", schemas.EventUpdated, ""); first.KeyChanged || !slices.Equal(first.By, schemas.Names{"host"}) {
		t.Errorf("the first version is announced as %s", asJSON(first))
	}
	spec.Ignore = schemas.Names{"host"}
	must(r.Update(r.ctx, "m", spec))
	events := r.eventsUntil("m", func(e schemas.Event) bool { return e.KeyChanged })
	if e := events[len(events)-1]; len(e.By) != 0 || !strings.Contains(e.Message, "from host to none") {
		t.Errorf("the change is announced as %s", asJSON(e))
	}
}

func TestThePartsOfAnExportAgreeWhileRowsArrive(t *testing.T) {
	r := newRig(t)
	r.serve()
	r.serve(schemas.RoleQuery) // either process may take the request for a part
	const hosts, hours = 500, 150
	must(r.Create(r.ctx, "m", panelSpec()))
	check(r.Import(r.ctx, "m", "history", 0, hourly(hosts, 0, 6, 0)))
	must(r.Rollback(r.ctx, "m", must(r.RefitAndWait(r.ctx, "m", nil)).Version))
	check(r.Import(r.ctx, "m", "history", 6*hosts, hourly(hosts, 6, hours, 0)))
	must(r.AwaitRows(r.ctx, "m", nil))

	var data []byte
	var part schemas.SnapshotPart
	parts := 0
	for ; parts == 0 || len(data) < part.Bytes; parts++ {
		check(schemas.JSON.Unmarshal(r.request("ogive.admin.export", fmt.Sprintf(`{"model":"m","offset":%d}`, len(data))).Data, &part))
		data = append(data, part.Data...)
		check(r.ObserveTable(r.ctx, "m", hourly(hosts, hours+parts, hours+parts+1, 0)))
	}
	reply := must(must(batch.Load(data)).Answer(forecastOf("h1"), nil, time.Now()))
	if parts < 2 || reply.Forecast.Times[0] != hourAt(hours) {
		t.Errorf("an export of %d parts forecasts from %s, want %s", parts, reply.Forecast.Times[0], hourAt(hours))
	}
}
