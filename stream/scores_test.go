package stream_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/client"
	"github.com/ogive-project/ogive/stream/internal/contracttest"
	"github.com/ogive-project/ogive/stream/streamtest"
)

func TestEveryLiveRowIsScoredThoughItsFollowerDies(t *testing.T) {
	r := newRig(t)
	p := r.serve()
	early := must(r.WatchScores(r.ctx, "m", client.WatchOptions{}))
	defer early.Close()
	plain := must(r.nc.SubscribeSync("ogive.score.m"))
	spec := streamtest.Spec()
	spec.Scores = true
	r.fitted("m", spec, 300)
	must(r.Rollback(r.ctx, "m", 1)) // the hold keeps refits, and so checkpoints, away
	r.counts("m", 300, 0)
	check(r.Import(r.ctx, "m", "history", 0, streamtest.Rows(100, 99)))

	// Each follower dies at some point between reading rows and counting them.
	for range 3 {
		r.send("m", 6000)
		p.kill()
		p = r.serve()
	}
	check(r.Observe(r.ctx, "m", schemas.Row{schemas.NumberField("x", 0.5), schemas.NumberField("y", 50)}))

	late := must(r.WatchScores(r.ctx, "", client.WatchOptions{Last: 1 << 30}))
	defer late.Close()
	const first, last = 401, 18401
	for _, w := range []*client.ScoreWatcher{early, late} {
		for next := int64(first); next <= last; {
			for _, s := range must(w.Next(r.ctx)).Scores {
				if s.Row != next || s.Row == last && (s.Value != 50 || s.SF > 1e-3) {
					t.Fatalf("got the score %s, want that of row %d", asJSON(s), next)
				}
				next++
			}
		}
	}

	body := must(plain.NextMsgWithContext(r.ctx)).Data
	contracttest.Check(t, "scores.json", body)
	var message schemas.Scores
	if check(json.Unmarshal(body, &message)); message.Model != "m" || message.Version != 2 || message.Scores[0].Row != first {
		t.Errorf("a subscriber first got %.200s", body)
	}
	if events := r.head("m").Events; events > 10 {
		t.Errorf("the head has seen %d events; scores must bypass it", events)
	}

	check(r.Delete(r.ctx, "m"))
	if kept := must(r.js.Stream(r.ctx, "ogive_scores")).CachedInfo().State.Msgs; kept != 0 {
		t.Errorf("%d messages of scores outlive their model", kept)
	}
}

func TestRowsAreNotCountedUntilTheirScoresAreStored(t *testing.T) {
	r := newRig(t)
	r.serve()
	spec := streamtest.Spec()
	spec.Scores = true
	r.fitted("m", spec, 300)
	must(r.Rollback(r.ctx, "m", 1))
	r.counts("m", 300, 0)
	open := must(r.js.Stream(r.ctx, "ogive_scores")).CachedInfo().Config
	closed := open
	closed.MaxMsgSize = 1
	must(r.js.UpdateStream(r.ctx, closed))

	tries := must(r.nc.SubscribeSync("ogive.score.m"))
	r.send("m", 9000) // enough to be sent while more are read
	for range 5 {
		must(tries.NextMsgWithContext(r.ctx))
	}
	if counted := must(r.Info(r.ctx, "m")).Rows.Accepted; counted != 300 {
		t.Errorf("%d rows are counted, and no score is stored", counted)
	}

	must(r.js.UpdateStream(r.ctx, open))
	r.counts("m", 9300, 0)
	w := must(r.WatchScores(r.ctx, "m", client.WatchOptions{Last: 1 << 30}))
	defer w.Close()
	for next := int64(301); next <= 9300; {
		for _, s := range must(w.Next(r.ctx)).Scores {
			if s.Row != next {
				t.Fatalf("got the score of row %d, want that of row %d", s.Row, next)
			}
			next++
		}
	}
}

func TestSilenceAndExpiryComeWithoutRowsAndOnlyOnce(t *testing.T) {
	r := newRig(t)
	p := r.serve()
	spec := streamtest.Spec()
	spec.By, spec.ID = schemas.Names{"kind"}, schemas.Names{"id"}
	spec.AlertSilent, spec.Await = schemas.Duration(2e9), schemas.Duration(1e9)
	rows := streamtest.Rows(301, 1)
	identified := new(schemas.Table)
	for i := range rows.Rows {
		identified.Append(append(rows.Row(i, nil), schemas.TextField("id", fmt.Sprint("r", i))))
	}
	must(r.Create(r.ctx, "m", spec))
	check(r.Import(r.ctx, "m", "history", 0, identified.Slice(0, 250)))
	r.version("m", 1)
	check(r.ObserveTable(r.ctx, "m", identified.Slice(250, 301)))
	check(r.Observe(r.ctx, "m", schemas.Row{schemas.TextField("id", "unanswered"), schemas.NumberField("x", 1), schemas.TextField("kind", "a")}))

	var info *schemas.Info
	r.eventually("both entities are silent, and the row has expired", func() bool {
		info = must(r.Info(r.ctx, "m"))
		return info.Incidents != nil && info.Incidents.Open == 2 && info.Rows.Expired == 1
	})
	if open, listed := p.metric("ogive_incidents_open", "m"), must(r.List(r.ctx))[0].Incidents; open != 2 || listed != 2 || info.Rows.Rejected != 0 {
		t.Errorf("the gauge is %v, the listing has %d, and the counts are %+v", open, listed, info.Rows)
	}

	p.kill() // the successor replays the same empty messages, and so raises nothing again
	r.serve()
	check(r.Observe(r.ctx, "m", schemas.Row{schemas.TextField("id", "back"), schemas.NumberField("x", 0.5), schemas.TextField("kind", "a"), schemas.NumberField("y", 5)}))
	opened := 0
	events := r.eventsUntil("m", func(e schemas.Event) bool { return e.Alert != nil && e.Alert.State == schemas.AlertResolved })
	for _, e := range events {
		if e.Alert != nil && e.Alert.State == schemas.AlertOpen && e.Alert.What == schemas.AlertSilent {
			opened++
		}
	}
	if resolved := events[len(events)-1]; opened != 2 || resolved.Key["kind"] != "a" || resolved.Reason != schemas.AlertRecovered {
		t.Errorf("the events are %s", asJSON(events))
	}
}
