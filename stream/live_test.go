package stream_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/streamtest"
)

func TestTheCorrectionReachesEveryoneAndSurvivesARestart(t *testing.T) {
	r := newRig(t)
	first := r.serve(schemas.RoleIngest, schemas.RoleRefit)
	replica := r.serve(schemas.RoleQuery)
	r.fitted("m", streamtest.Spec(), 400)
	// The hold stops refits, so that only the correction can move the answers.
	for range 5 {
		r.sendShifted("m", 4, 2)
	}
	r.counts("m", 420, 0)
	must(r.Rollback(r.ctx, "m", 1))
	follower := must(r.Follow(r.ctx, "m"))
	defer follower.Close()
	for range 25 {
		r.sendShifted("m", 4, 2)
	}

	var before *schemas.Reply
	r.eventually("the replica and the client have the last correction", func() bool {
		before = must(r.Query(r.ctx, "m", at(0.5)))
		return before.Correction == 520 && asJSON(must(follower.Query(r.ctx, at(0.5)))) == asJSON(before)
	})
	if mean := *before.Answer.Mean; mean < 6.3 || mean > 7.5 {
		t.Errorf("the corrected mean is %v, want about 7", mean)
	}
	scores := r.counts("m", 520, 0).Scores

	first.kill()
	replica.kill()
	p := r.serve()
	if after := must(r.Query(r.ctx, "m", at(0.5))); asJSON(after) != asJSON(before) {
		t.Errorf("after a restart the reply is %s, want %s", asJSON(after), asJSON(before))
	}
	// A row that is rejected makes the new follower publish what it has rebuilt.
	check(r.Observe(r.ctx, "m", schemas.Row{}))
	rebuilt := r.counts("m", 520, 1).Scores
	if after := must(r.Query(r.ctx, "m", at(0.5))); asJSON(after) != asJSON(before) || asJSON(rebuilt) != asJSON(scores) {
		t.Errorf("after the replay the reply is %s, want %s", asJSON(after), asJSON(before))
	}
	if refits := p.metric("ogive_refits_total"); refits != 0 {
		t.Errorf("the restart brought %v refits", refits)
	}
}

func TestDriftIsAnnouncedAndBringsARefit(t *testing.T) {
	r := newRig(t)
	r.serve()
	r.fitted("m", streamtest.Spec(), 500)
	for range 10 {
		r.sendShifted("m", 10, 3)
	}
	if drift := r.event("m", schemas.EventDrift, "").Drift; drift.What != "level" || drift.Target != "y" || drift.Row > 600 {
		t.Errorf("the drift is %+v", drift)
	}
	r.version("m", 2)
}

func TestAnAlertIsRaisedOnceAndNeverByAnImport(t *testing.T) {
	r := newRig(t)
	p := r.serve()
	spec := streamtest.Spec()
	spec.AlertTail, spec.AlertRate = "upper", 1e-5
	r.fitted("m", spec, 500)
	spike := func(y float64) schemas.Row {
		return schemas.Row{schemas.NumberField("x", 0.5), schemas.TextField("kind", "a"), schemas.NumberField("y", y)}
	}
	check(r.Import(r.ctx, "m", "history", 0, schemas.TableOf(spike(400))))
	r.send("m", 100)
	check(r.Observe(r.ctx, "m", spike(500)))
	if alert := r.event("m", schemas.EventAlert, "").Alert; alert.Value != 500 || alert.State != schemas.AlertOpen || alert.Expected.Hi > 100 {
		t.Errorf("the first alert is %s", asJSON(alert))
	}

	p.kill() // the successor reads the spike again
	r.serve()
	r.send("m", 300)
	events := r.eventsUntil("m", func(e schemas.Event) bool { return e.Alert != nil && e.Alert.State == schemas.AlertResolved })
	if alerts := slices.DeleteFunc(events, func(e schemas.Event) bool { return e.Alert == nil }); len(alerts) != 2 {
		t.Errorf("the alerts are %s", asJSON(alerts))
	}
}

func TestAClearlyWorseRefitIsReverted(t *testing.T) {
	r := newRig(t)
	r.serve()
	spec := streamtest.Spec()
	spec.Window = 300
	r.fitted("m", spec, 300)
	// For one window a faulty sensor reports y2 in place of y.
	faulty := streamtest.Rows(300, 99)
	faulty.Find("y").Numbers = faulty.Find("y2").Numbers
	check(r.ObserveTable(r.ctx, "m", faulty))
	r.version("m", 2)
	r.send("m", 200)
	if e := r.event("m", schemas.EventUpdated, schemas.ReasonRevert); e.Version != 3 || e.Restores != 1 {
		t.Errorf("the revert is %s", asJSON(e))
	}
}

func TestTwoTargetsAreServedAndScored(t *testing.T) {
	r := newRig(t)
	r.serve()
	spec := streamtest.Spec()
	spec.Target, spec.Margins, spec.Family, spec.Calibration = schemas.Names{"y", "y2"}, "series", "gaussian", "constant"
	r.fitted("m", spec, 200)
	r.send("m", 20)
	if scores := r.counts("m", 220, 0).Scores; len(scores.Targets) != 2 || scores.Rows != 20 {
		t.Errorf("the scores are %s", asJSON(scores))
	}
	q := at(0.5)
	q.Given, q.Samples = &schemas.Given{Target: "y2", Op: ">", Value: -2}, 3
	// A correlation of 0.6 is a τ of 0.41, which 200 rows give to within 0.13.
	if a := must(r.Query(r.ctx, "m", q)).Answer; *a.Tau < 0.28 || *a.Tau > 0.54 || *a.Conditional.Mean <= *a.Margins["y"].Mean || len(a.Samples.Rows) != 3 {
		t.Errorf("the answer is %s", asJSON(a))
	}
}

func TestMinVersionWaitsBrieflyAndThenRefuses(t *testing.T) {
	r := newRig(t)
	r.serve()
	r.fitted("m", streamtest.Spec(), 200)
	// There are more heavy queries than cores, and none may hold one while it waits.
	var waiting sync.WaitGroup
	ask := func(version uint64, want string) {
		waiting.Go(func() {
			reply := r.request("ogive.query.m", fmt.Sprintf(`{"row":{},"samples":2000,"min_version":%d}`, version))
			if !strings.Contains(string(reply.Data), want) {
				t.Errorf("a query for version %d got %.200s", version, reply.Data)
			}
		})
	}
	for range runtime.GOMAXPROCS(0) + 1 {
		ask(9, "did not reach min_version 9")
	}
	ask(2, `"version":2`)
	must(r.Rollback(r.ctx, "m", 1))
	waiting.Wait()
}

// A flood is scored only in part. Which part must not depend on how fast it is read.
func TestAReplayOfAFloodReachesTheSameCorrection(t *testing.T) {
	r := newRig(t)
	p := r.serve()
	r.fitted("m", streamtest.Spec(), 400)
	must(r.Rollback(r.ctx, "m", 1)) // the hold keeps refits, and so checkpoints, away
	for range 15 {
		r.sendShifted("m", 4000, 1)
		must(r.AwaitRows(r.ctx, "m", nil))
	}
	scores, before := r.counts("m", 60_400, 0).Scores, must(r.Query(r.ctx, "m", at(0.5)))

	p.kill() // its successor finds the same rows all waiting
	r.serve()
	check(r.Observe(r.ctx, "m", schemas.Row{}))
	replayed, after := r.counts("m", 60_400, 1).Scores, must(r.Query(r.ctx, "m", at(0.5)))
	if before.Correction == 0 || asJSON(after) != asJSON(before) || asJSON(replayed) != asJSON(scores) {
		t.Errorf("after the replay the reply is %s, want %s", asJSON(after), asJSON(before))
	}
}
