package stream_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/batch/learn"
	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream"
	"github.com/ogive-project/ogive/stream/client"
	"github.com/ogive-project/ogive/stream/streamtest"
)

func TestADeclarationCanBeRepeatedButNotChanged(t *testing.T) {
	r := newRig(t)
	r.serve()
	spec := streamtest.Spec()
	first := must(r.Create(r.ctx, "m", spec))
	spec.Window = schemas.DefaultWindow
	if again := must(r.Create(r.ctx, "m", spec)); again.Epoch != first.Epoch {
		t.Error("repeating the declaration made a new model")
	}
	spec.Window = 5000
	_, err := r.Create(r.ctx, "m", spec)
	r.refused(err, schemas.ErrBadRequest, "ogive update")
}

func TestAModelThatIsCreatedAgainInheritsNothing(t *testing.T) {
	r := newRig(t)
	r.serve()
	r.fitted("m", streamtest.Spec(), 200)
	follower := must(r.Follow(r.ctx, "m"))
	defer follower.Close()
	old := must(r.Query(r.ctx, "m", at(0.5)))

	check(r.Delete(r.ctx, "m"))
	_, err := r.Query(r.ctx, "m", at(0.5))
	r.refused(err, schemas.ErrUnknownModel, `"m"`)
	r.refused(r.ObserveTable(r.ctx, "m", streamtest.Rows(1, 1)), schemas.ErrUnknownModel, `"m"`)
	if models := must(r.List(r.ctx)); len(models) != 0 {
		t.Errorf("the list still has %v", models)
	}
	r.eventually("its objects are gone", func() bool { return r.stored("OBJ_ogive_snapshots")+r.stored("OBJ_ogive_checkpoints") == 0 })

	must(r.Create(r.ctx, "m", streamtest.Spec()))
	r.sendShifted("m", 250, 100)
	r.version("m", 1)
	r.counts("m", 250, 0)
	if event := r.event("m", schemas.EventUpdated, ""); event.Epoch == old.Epoch {
		t.Errorf("a replay shows %s", asJSON(event))
	}
	r.eventually("the following client has the new model", func() bool {
		reply, err := follower.Query(r.ctx, at(0.5))
		return err == nil && reply.Epoch != old.Epoch && reply.Version == 1 && *reply.Answer.Mean > 100
	})
}

func TestPrefixesAreSeparateServices(t *testing.T) {
	r := newRig(t)
	r.serve()
	other := r.serveWith(stream.Config{Prefix: "ogive_rows"}).Client()
	must(other.Create(r.ctx, "m", streamtest.Spec()))
	r.fitted("m", streamtest.Spec(), 200)
	if models := must(other.List(r.ctx)); len(models) != 1 || models[0].Version != 0 || models[0].Rows.Accepted != 0 {
		t.Errorf("the other service has %+v", models)
	}
	_, err := must(client.New(r.nc, client.Options{Prefix: "nobody"})).Info(r.ctx, "m")
	r.refused(err, client.ErrNoService, "--prefix")
}

func TestRefitsComeByRowsAndByTime(t *testing.T) {
	r := newRig(t)
	r.serve()
	byRows, byTime := streamtest.Spec(), streamtest.Spec()
	byRows.RefitRows, byTime.RefitEvery = 50, schemas.Duration(300*time.Millisecond)
	r.fitted("rows", byRows, 200)
	r.fitted("time", byTime, 200)
	r.send("rows", 49)
	r.send("time", 1)
	r.version("time", 2)
	if info := r.counts("rows", 249, 0); info.Version != 1 || info.Refits.Running {
		t.Errorf("49 rows brought a refit: %s", asJSON(info))
	}
	r.send("rows", 1)
	r.version("rows", 2)
	if models := must(r.List(r.ctx)); models[0].Rows.Fitted != 250 || models[1].Rows.Fitted != 201 {
		t.Errorf("the list is %s", asJSON(models))
	}
}

func TestARequestedRefitCoversEveryRowOrSaysWhyNot(t *testing.T) {
	r := newRig(t)
	r.serve()
	must(r.Create(r.ctx, "m", streamtest.Spec()))
	r.send("m", 120)
	_, err := r.RefitAndWait(r.ctx, "m", nil)
	r.refused(err, schemas.ErrNotReady, "80 more rows")
	for range 5 {
		r.send("m", 100)
	}
	if info := must(r.RefitAndWait(r.ctx, "m", nil)); info.Rows.Fitted != 620 || info.Rows.Accepted != 620 {
		t.Errorf("the counts are %+v", info.Rows)
	}
}

func TestAnExportAnswersAsTheServiceDoesUncorrected(t *testing.T) {
	r := newRig(t)
	r.serve()
	r.fitted("m", streamtest.Spec(), 200)
	r.sendShifted("m", 15, 1)
	r.counts("m", 215, 0)
	q := at(0.5)
	q.Corrected, q.Grid, q.Samples, q.Seed = new(false), 20, 5, new(int64(7))
	served, snapshot := must(r.Query(r.ctx, "m", q)), must(r.Export(r.ctx, "m", 0))
	exported := must(must(batch.Load(snapshot.Data)).Answer(q, nil, time.Now()))
	if served.Correction != 0 || snapshot.Version != served.Version || asJSON(served.Answer) != asJSON(exported.Answer) {
		t.Errorf("the service gives %s, and its export %s", asJSON(served), asJSON(exported))
	}
}

func TestARollbackHoldsUntilItIsReleased(t *testing.T) {
	r := newRig(t)
	r.serve()
	spec := streamtest.Spec()
	spec.RefitRows = 100
	r.fitted("m", spec, 200)
	for version := range uint64(2) {
		r.send("m", 100)
		r.version("m", version+2)
	}
	for _, want := range []struct{ version, restores uint64 }{{4, 2}, {5, 1}} {
		info := must(r.Rollback(r.ctx, "m", 0))
		if v := info.Versions[0]; !info.Held || v.Version != want.version || v.Restores != want.restores || v.Reason != schemas.ReasonRollback {
			t.Errorf("after a rollback the model is %s", asJSON(info))
		}
		if reply := must(r.Query(r.ctx, "m", at(0.5))); reply.Version != want.version {
			t.Errorf("version %d answers, want %d", reply.Version, want.version)
		}
	}
	fit := func(version uint64) []byte { // an export of the served version also holds the live state
		return must(must(batch.Load(must(r.Export(r.ctx, "m", version)).Data)).WithState(nil).MarshalBinary())
	}
	if !slices.Equal(fit(0), fit(1)) {
		t.Error("the served model is not that of version 1")
	}

	r.send("m", 300)
	_, err := r.RefitAndWait(r.ctx, "m", nil)
	r.refused(err, schemas.ErrBadRequest, "--release")
	if info := r.counts("m", 700, 0); info.Version != 5 || info.Refits.Running || info.Rows.Fitted != 200 {
		t.Errorf("the held model is %s", asJSON(info))
	}
	must(r.Release(r.ctx, "m"))
	r.version("m", 6)
	if info := r.counts("m", 700, 0); info.Held || info.Rows.Fitted != 700 {
		t.Errorf("the released model is %s", asJSON(info))
	}
}

func TestAnUpdateKeepsTheRows(t *testing.T) {
	r := newRig(t)
	r.serve()
	spec := streamtest.Spec()
	r.fitted("m", spec, 300)
	spec.Target = schemas.Names{"y2"}
	must(r.Update(r.ctx, "m", spec))
	check(r.Observe(r.ctx, "m", schemas.Row{schemas.NumberField("x", 0.5), schemas.NumberField("y2", -2)}))
	r.version("m", 2)
	r.counts("m", 301, 0)
	if mean := *must(r.Query(r.ctx, "m", at(0.8))).Answer.Mean; mean < -4.5 || mean > -3.5 {
		t.Errorf("the mean of y2 at 0.8 is %v, want about -4", mean)
	}
}

func TestRowsAreJudgedByTheSpecThatTheyWereSentUnder(t *testing.T) {
	r := newRig(t)
	r.serve(schemas.RoleQuery) // so that every message is read after both updates
	spec := streamtest.Spec()
	must(r.Create(r.ctx, "m", spec))
	for _, target := range []string{"a", "b"} {
		check(r.Observe(r.ctx, "m", schemas.Row{schemas.NumberField(spec.Target[0], 1)}))
		spec.Target = schemas.Names{target}
		if info := must(r.Update(r.ctx, "m", spec)); info.Lacks != schemas.RoleIngest {
			t.Errorf("the model lacks %q", info.Lacks)
		}
	}
	check(r.Observe(r.ctx, "m", schemas.Row{schemas.NumberField("b", 1)}, schemas.Row{schemas.NumberField("y", 1)}))
	r.serve()
	r.counts("m", 3, 1)
}

func TestAModelThatIsNeverFittedTakesAnyNumberOfUpdates(t *testing.T) {
	r := newRig(t)
	r.serve()
	spec := streamtest.Spec()
	must(r.Create(r.ctx, "m", spec))
	for range 12 {
		r.send("m", 1)
		spec.Seed++
		must(r.Update(r.ctx, "m", spec))
	}
	r.counts("m", 12, 0)
}

// panicking is a learner whose every fit panics.
type panicking struct{ learn.Learner }

func (panicking) Fit(context.Context, learn.Task) (*learn.Result, error) { panic("out of order") }

func init() { learn.Register("panicking", panicking{}) }

func TestAJobThatAlwaysFailsBlocksNoOther(t *testing.T) {
	r := newRig(t)
	p := r.serve()
	spec := streamtest.Spec()
	r.fitted("m", spec, 200)
	spec.Learner = "panicking"
	must(r.Update(r.ctx, "m", spec))
	r.event("m", schemas.EventFailed, schemas.FailedFit)
	_, err := r.RefitAndWait(r.ctx, "m", nil)
	r.refused(err, schemas.ErrInternal, "out of order")
	if reply := must(r.Query(r.ctx, "m", at(0.5))); reply.Version != 1 || p.metric("ogive_model_failing", "m") != 1 {
		t.Errorf("version %d answers after the failures", reply.Version)
	}

	r.fitted("other", streamtest.Spec(), 200)
	must(r.Update(r.ctx, "m", streamtest.Spec()))
	r.version("m", 2)
	if failure := must(r.Info(r.ctx, "m")).Refits.Failure; failure != "" {
		t.Errorf("the failure %q outlasts a good fit", failure)
	}
}

// brittle is the lasso, but its stored models panic at a negative first feature.
type brittle struct{ learn.Learner }

type brittleModel struct{ learn.Model }

func (b brittle) Decode(data []byte, shape learn.Shape) (learn.Model, error) {
	model, err := b.Learner.Decode(data, shape)
	return brittleModel{model}, err
}

func (m brittleModel) Predict(x []float32, rows int, out []float32, s *learn.Scratch) {
	if x[0] < 0 {
		panic("out of range")
	}
	m.Model.Predict(x, rows, out, s)
}

func init() { learn.Register("brittle", brittle{must(learn.Lookup("lasso"))}) }

func TestAPanicInScoringCostsNoRow(t *testing.T) {
	r := newRig(t)
	r.serve()
	spec := streamtest.Spec()
	spec.Learner, spec.Features = "brittle", schemas.Names{"x"}
	r.fitted("m", spec, 200)
	check(r.Observe(r.ctx, "m", schemas.Row{schemas.NumberField("x", -1), schemas.NumberField("y", 1)}))
	r.event("m", schemas.EventFailed, schemas.FailedScoring)
	r.send("m", 50)
	if info := r.counts("m", 251, 0); info.Scores == nil || info.Scores.Rows != 50 {
		t.Errorf("the scores after the panic are %+v", info.Scores)
	}
}

// endless is a learner whose fits end only when they are abandoned.
type endless struct{ learn.Learner }

func (endless) Fit(ctx context.Context, _ learn.Task) (*learn.Result, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

func init() { learn.Register("endless", endless{}) }

// stuck declares a model, and returns once a process is fitting it for ever.
func (r *rig) stuck(model string, rows int) {
	spec := streamtest.Spec()
	spec.Learner, spec.MinRows = "endless", rows
	must(r.Create(r.ctx, model, spec))
	r.send(model, rows)
	r.eventually("the job is claimed", func() bool { job := r.head(model).Job; return job != nil && job.Worker != "" })
}

func TestLongFitsBlockNeitherRowsNorOtherModels(t *testing.T) {
	r := newRig(t)
	p := r.serveWith(stream.Config{Workers: 1})
	r.stuck("large", 400)
	r.stuck("another", 400)
	r.send("large", 100)
	r.counts("large", 500, 0)
	r.fitted("small", streamtest.Spec(), 200)

	must(r.Update(r.ctx, "large", streamtest.Spec()))
	r.version("large", 1)
	r.eventually("the fit of the old spec is abandoned", func() bool { return p.metric("ogive_refits_total", "abandoned") == 1 })
}

func TestAJobThatKillsItsWorkersEnds(t *testing.T) {
	r := newRig(t)
	r.serve(schemas.RoleIngest)
	worker := r.serve(schemas.RoleRefit)
	r.stuck("m", 200)
	worker.Close()
	if job := r.head("m").Job; job.Worker != "" || job.Attempt != 0 {
		t.Fatalf("a worker that was stopped in good order leaves %+v", job)
	}
	const backoff = 10 * time.Millisecond
	config := stream.Config{Roles: []string{schemas.RoleRefit}}.BackingOff(backoff)
	for deaths := range 4 {
		worker = r.serveWith(config)
		r.eventually("the job is claimed again", func() bool { return r.head("m").Job.Worker == worker.ID() })
		if overruns := r.head("m").Overruns; overruns.Count != deaths || time.Since(overruns.At) < backoff<<(2*deaths)/4 {
			t.Errorf("after %d deaths the job was claimed with %+v", deaths, overruns)
		}
		worker.kill()
	}
	r.serveWith(config)
	r.event("m", schemas.EventFailed, schemas.FailedFit)
	if job := r.head("m").Job; job != nil {
		t.Errorf("the job is still %+v", job)
	}
}
