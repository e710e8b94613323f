package stream_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/streamtest"
)

func (r *rig) rowStream(model string) jetstream.Stream {
	return must(r.js.Stream(r.ctx, must(r.js.StreamNameBySubject(r.ctx, "ogive.observe."+model))))
}

func (r *rig) stored(stream string) uint64 {
	return must(r.js.Stream(r.ctx, stream)).CachedInfo().State.Msgs
}

func (r *rig) shelf(name string) jetstream.ObjectStore {
	return must(r.js.ObjectStore(r.ctx, "ogive_"+name))
}

// corrupt flips one bit of an object.
func (r *rig) corrupt(shelf, object string) {
	data := must(r.shelf(shelf).GetBytes(r.ctx, object))
	data[len(data)/2] ^= 1
	must(r.shelf(shelf).PutBytes(r.ctx, object, data))
}

func (r *rig) failed(model, reason, words string) {
	r.Helper()
	r.eventsUntil(model, func(e schemas.Event) bool { return e.Reason == reason && strings.Contains(e.Message, words) })
}

// twoVersions leaves a stopped service whose model has two versions and two
// checkpoints, of 200 and 300 rows, and 50 rows after them.
func (r *rig) twoVersions() {
	p := r.serve()
	r.fitted("m", streamtest.Spec(), 200)
	r.send("m", 100)
	must(r.RefitAndWait(r.ctx, "m", nil))
	r.send("m", 50)
	r.counts("m", 350, 0)
	p.Close()
}

func TestAGapIsReported(t *testing.T) {
	r := newRig(t)
	r.twoVersions()
	for range 3 {
		r.send("m", 10)
	}
	check(r.rowStream("m").DeleteMsg(r.ctx, 5))
	p := r.serve()
	r.failed("m", schemas.FailedGap, "messages 5 to 5")
	r.counts("m", 370, 0)

	p.Close()
	r.send("m", 10)
	check(r.rowStream("m").Purge(r.ctx))
	r.serve()
	r.failed("m", schemas.FailedGap, "to 7")
	r.send("m", 1)
	if info := must(r.AwaitRows(r.ctx, "m", nil)); info.Cursor != 8 || info.Rows.Accepted < 351 || info.Rows.Accepted > 371 {
		t.Errorf("after the purge the model is %s", asJSON(info))
	}
}

func TestAGapAtTheEndLeavesNothingPending(t *testing.T) {
	r := newRig(t)
	r.twoVersions()
	r.send("m", 10)
	check(r.rowStream("m").DeleteMsg(r.ctx, 4))
	r.serve()
	r.failed("m", schemas.FailedGap, "messages 4 to 4")
	r.counts("m", 350, 0)
}

func TestADeletedStreamIsMadeAgain(t *testing.T) {
	r := newRig(t)
	r.serve()
	r.fitted("m", streamtest.Spec(), 200)
	r.send("m", 10)
	r.counts("m", 210, 0)
	check(r.js.DeleteStream(r.ctx, r.rowStream("m").CachedInfo().Config.Name))
	r.failed("m", schemas.FailedGap, "made again")
	r.send("m", 5)
	r.counts("m", 215, 0)
}

func TestAStreamThatLosesItsNewestMessagesLosesNoLaterOnes(t *testing.T) {
	r := newRig(t)
	p := r.serve()
	r.fitted("m", streamtest.Spec(), 200)
	folder := must(filepath.Glob(filepath.Join(r.dir, "jetstream", "*", "streams", "ogive_rows_*")))[0]
	backup := filepath.Join(t.TempDir(), "backup")
	check(os.CopyFS(backup, os.DirFS(folder)))
	for range 2 {
		r.send("m", 10)
	}
	must(r.RefitAndWait(r.ctx, "m", nil))
	p.Close()

	r.restartServer(func() {
		check(os.RemoveAll(folder))
		check(os.Rename(backup, folder))
	})
	for range 3 { // these take the numbers 2 and 3 again, and then 4
		r.send("m", 1)
	}
	r.serve()
	r.failed("m", schemas.FailedGap, "after number 1")
	r.eventually("the new rows are counted", func() bool { return must(r.Info(r.ctx, "m")).Cursor == 4 })
	r.counts("m", 223, 0)
}

func TestADamagedSnapshotGivesWayToTheOneBefore(t *testing.T) {
	r := newRig(t)
	r.twoVersions()
	r.corrupt("snapshots", r.head("m").Versions[0].Snapshot)
	r.serve()
	if reply := must(r.Query(r.ctx, "m", at(0.5))); reply.Version < 3 {
		t.Errorf("version %d answers", reply.Version)
	}
	r.failed("m", schemas.FailedSnapshot, "damaged")
	if e := r.event("m", schemas.EventUpdated, schemas.ReasonRecovery); e.Version != 3 || e.Restores != 1 {
		t.Errorf("the recovery is %s", asJSON(e))
	}
	r.version("m", 4)
	if info := r.counts("m", 350, 0); slices.ContainsFunc(info.Versions, func(v schemas.Version) bool { return v.Version == 2 }) {
		t.Errorf("the damaged version is still kept: %s", asJSON(info.Versions))
	}
}

func TestALostOnlySnapshotIsFittedAgain(t *testing.T) {
	r := newRig(t)
	p := r.serve()
	r.fitted("m", streamtest.Spec(), 200)
	p.Close()
	check(r.shelf("snapshots").Delete(r.ctx, r.head("m").Versions[0].Snapshot))
	r.serve()
	r.failed("m", schemas.FailedSnapshot, "lost")
	r.version("m", 2)
	must(r.Query(r.ctx, "m", at(0.5)))
}

func TestDamagedCheckpointsCostNoCount(t *testing.T) {
	for name, c := range map[string]struct {
		damaged int
		trimmed bool
		remedy  string
		window  int
	}{
		"the newer":              {1, true, "the checkpoint before", 350},
		"both":                   {2, false, "from the stream", 350},
		"both, and rows trimmed": {2, true, "the window of 300 rows is lost", 50},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.twoVersions()
			for _, checkpoint := range r.head("m").Checkpoints[:c.damaged] {
				r.corrupt("checkpoints", checkpoint.Object)
			}
			if c.trimmed {
				check(r.rowStream("m").Purge(r.ctx, jetstream.WithPurgeSequence(2)))
			}
			p := r.serve()
			r.failed("m", schemas.FailedCheckpoint, c.remedy)
			p.kill() // what was recovered must itself last
			r.serve()
			r.send("m", 200)
			must(r.RefitAndWait(r.ctx, "m", nil))
			if rows := r.counts("m", 550, 0).Rows; rows.Window != c.window+200 || rows.Fitted != 550 {
				t.Errorf("the counts are %+v", rows)
			}
		})
	}
}

func TestAJobWithADamagedInputIsCutAgain(t *testing.T) {
	r := newRig(t)
	r.serve(schemas.RoleIngest)
	must(r.Create(r.ctx, "m", streamtest.Spec()))
	r.send("m", 200)
	r.eventually("the job is queued", func() bool { return r.head("m").Job != nil })
	if lacks := must(r.Info(r.ctx, "m")).Lacks; lacks != schemas.RoleRefit {
		t.Errorf("the model lacks %q", lacks)
	}
	r.corrupt("checkpoints", r.head("m").Job.Input.Object)
	r.serve(schemas.RoleRefit)
	r.failed("m", schemas.FailedCheckpoint, "a new one")
	r.version("m", 1)
}

func TestADamagedHeadHarmsOnlyItsModelAndCanBeDeleted(t *testing.T) {
	r := newRig(t)
	r.twoVersions()
	must(must(r.js.KeyValue(r.ctx, "ogive_heads")).Put(r.ctx, "m", []byte("not a head")))
	p := r.serve()
	r.fitted("other", streamtest.Spec(), 200)
	_, err := r.Query(r.ctx, "m", at(0.5))
	r.refused(err, schemas.ErrInternal, "head of m")
	if p.metric("ogive_faults_total", "catalog") == 0 {
		t.Error("the damage is not counted")
	}
	check(r.Delete(r.ctx, "m"))
	r.fitted("m", streamtest.Spec(), 201)
	r.counts("m", 201, 0)
}
