package stream_test

import (
	"runtime"
	"testing"
	"time"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream"
	"github.com/ogive-project/ogive/stream/streamtest"
)

func TestAModelThatWasUnloadedAnswersAndLearnsAsIfItHadNotBeen(t *testing.T) {
	run := func(t *testing.T, config stream.Config, unloads bool) (transcript []string) {
		r := newRig(t)
		r.serveWith(config)
		downloads := must(r.nc.SubscribeSync("$JS.API.DIRECT.GET.OBJ_ogive_snapshots"))
		r.fitted("m", streamtest.Spec(), 400)
		for round := range 3 {
			if unloads {
				before, _, _ := downloads.Pending()
				r.eventually("a query has had to load the model", func() bool {
					runtime.GC() // a model's pool of evaluators keeps it through one cycle
					runtime.GC()
					must(r.Query(r.ctx, "m", at(0.5)))
					time.Sleep(30 * time.Millisecond) // long enough for it to count as idle
					after, _, _ := downloads.Pending()
					return after > before
				})
			}
			r.send("m", 30)
			scores := r.counts("m", int64(430+30*round), 0).Scores
			reply := must(r.Query(r.ctx, "m", at(0.5)))
			transcript = append(transcript, asJSON(scores), asJSON([]*schemas.Answer{reply.Answer}))
			must(r.RefitAndWait(r.ctx, "m", nil))
		}
		return transcript
	}
	var kept, unloaded []string
	t.Run("both", func(t *testing.T) {
		t.Run("kept", func(t *testing.T) { kept = run(t, stream.Config{}, false) })
		t.Run("unloaded", func(t *testing.T) { unloaded = run(t, stream.Config{}.Unloading(10*time.Millisecond), true) })
	})
	if asJSON(kept) != asJSON(unloaded) {
		t.Errorf("with unloading the scores and answers are\n%s\nand without\n%s", unloaded, kept)
	}
}

func TestAModelThatIsUnloadedWhileAQueryWaitsForItStillAnswers(t *testing.T) {
	r := newRig(t)
	r.serveWith(stream.Config{}.Unloading(time.Microsecond)) // far less than a query's wait
	r.fitted("m", streamtest.Spec(), 400)
	for i := range 500 {
		if _, err := r.Query(r.ctx, "m", at(0.5)); err != nil {
			t.Fatalf("query %d: %v", i, err)
		}
	}
}

func TestARestartKeepsNoEarlierVersionOfAModelThatGetsNoRows(t *testing.T) {
	r := newRig(t)
	config := stream.Config{}.Unloading(time.Hour)
	p := r.serveWith(config)
	downloads := must(r.nc.SubscribeSync("$JS.API.DIRECT.GET.OBJ_ogive_snapshots"))
	r.fitted("m", streamtest.Spec(), 400)
	rows := r.counts("m", 400, 0).Rows.Accepted
	r.eventually("a row has had to load the version that its trial compares with", func() bool {
		p.kill()
		p = r.serveWith(config)
		must(r.RefitAndWait(r.ctx, "m", nil))
		runtime.GC()
		runtime.GC()
		check(r.nc.Flush())
		before, _, _ := downloads.Pending()
		r.send("m", 1)
		rows++
		r.counts("m", rows, 0)
		after, _, _ := downloads.Pending()
		return after > before
	})
}
