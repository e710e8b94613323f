package online_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/online"
	"github.com/ogive-project/ogive/schemas"
)

// serving returns a loop that serves a model of the ordinary world.
func serving(t testing.TB, spec schemas.Spec) (*online.Loop, *batch.Model) {
	loop, model := newLoop(t, spec), modelOf(t, spec, ordinary)
	loop.Serve(1, online.Fitted{Model: model}, false)
	return loop, model
}

func TestAMessageIsScoredAsClientsWereAnswered(t *testing.T) {
	for _, delay := range []int{0, 10} {
		spec := quickSpec()
		spec.Delay = delay
		loop, model := serving(t, spec)
		rows, sum := newSource(1), 0.0
		clients := []online.Message{}
		for range 40 + delay/5 {
			// Each message is asked about when it is drawn, and observed delay rows later.
			m := online.Message{Rows: rows.draw(world{Shift: 1.5, Slope: 1, Spread: 1}, 5), At: start}
			if loop.Accepted()+int64(5*len(clients)) < 200 {
				model.Predict(m.Rows, batch.PredictOptions{State: loop.State()}, func(i int, p *batch.Prediction) {
					sum -= p.LogProb([]float64{m.Rows.Find("y").Numbers[i]})
				})
			}
			if clients = append(clients, m); 5*len(clients) > delay {
				loop.Observe(clients[0])
				clients = clients[1:]
			}
		}
		if got := loop.Scores(); got.Rows != 200 || math.Abs(got.NLL-sum/200) > 1e-9 {
			t.Errorf("delay %d: %d rows scored %v, and the clients' answers %v", delay, got.Rows, got.NLL, sum/200)
		}
	}
}

func TestBadRowsAreCountedAndTheirMessageGoesOn(t *testing.T) {
	loop, _ := serving(t, quickSpec())
	y := schemas.NumberField("y", 1)
	table := schemas.TableOf(schemas.Row{y}, schemas.Row{schemas.TextField("y", "soon")}, schemas.Row{y, schemas.TextField("x", "far")}, schemas.Row{})
	before, _ := schemas.MarshalMsgpack(table)
	out := loop.Observe(online.Message{Rows: table})
	loop.Observe(online.Message{})
	if loop.Accepted() != 2 || loop.Rejected() != 3 || loop.Scores().Rows != 2 {
		t.Errorf("%d accepted and %d rejected", loop.Accepted(), loop.Rejected())
	}
	if got := fmt.Sprint(out.Rejections, out.Unreadable); got != `[{1 y "soon" is not a number} {3 y it is missing}] [{2 x "far" is not a number}]` {
		t.Errorf("the faults are %s", got)
	}
	if after, _ := schemas.MarshalMsgpack(table); !bytes.Equal(before, after) {
		t.Error("the message's table was changed")
	}
}

func TestAFieldInAnotherCaseIsTheSameField(t *testing.T) {
	loop, rows := newLoop(t, quickSpec()), newSource(1)
	loop.Observe(online.Message{Rows: rows.draw(ordinary, 10)})
	shouted := rows.draw(ordinary, 300)
	for j := range shouted.Columns {
		shouted.Columns[j].Name = strings.ToUpper(shouted.Columns[j].Name)
	}
	loop.Observe(online.Message{Rows: shouted})
	if got := fit(t, loop).Model.Rows(); got != 310 || fmt.Sprint(loop.Latest(310).Names()) != "[x y]" || shouted.Find("y").Name != "Y" {
		t.Errorf("fitted to %d rows with the fields %q, sent as %q", got, loop.Latest(310).Names(), shouted.Names())
	}
}

func TestAFieldThatOnlyLooksLikeTheTargetCostsNoRow(t *testing.T) {
	loop, rows := newLoop(t, quickSpec()), newSource(1)
	shouted := rows.draw(ordinary, 300)
	shouted.Find("y").Name = "Y"
	other, target := schemas.NumberField("Y", 7), schemas.NumberField("y", 1)
	for _, table := range []*schemas.Table{
		rows.draw(ordinary, 100),
		shouted,
		schemas.TableOf(schemas.Row{other, target}),
		schemas.TableOf(schemas.Row{{Name: "Y"}, target}),
		schemas.TableOf(schemas.Row{other, {Name: "y"}}),
	} {
		loop.Observe(online.Message{Rows: table})
	}
	if got := fit(t, loop).Model.Rows(); got != 402 || loop.Rejected() != 1 {
		t.Errorf("fitted to %d rows, with %d rejected", got, loop.Rejected())
	}
}

func TestOnlyARefitThatNothingAsksForIsRoutine(t *testing.T) {
	shifted := world{Shift: 5, Slope: 1, Spread: 1}
	for _, c := range []struct {
		name            string
		refitRows, rows int
		world           world
		routine         bool
	}{
		{"a fifth more rows", 0, 200, ordinary, true},
		{"half as many again", 0, 500, ordinary, false},
		{"the spec's own count", 200, 200, ordinary, false},
		{"drift", 0, 200, shifted, false},
	} {
		spec := quickSpec()
		spec.RefitRows = c.refitRows
		loop, _ := serving(t, spec)
		rows := newSource(1)
		loop.Observe(online.Message{Rows: rows.draw(ordinary, 1000)})
		loop.Cut(start)
		loop.Observe(online.Message{Rows: rows.draw(c.world, c.rows)})
		if due, _ := loop.Due(start); !due || loop.Routine() != c.routine {
			t.Errorf("after %s, due is %v and routine is %v", c.name, due, loop.Routine())
		}
	}
}

func TestRefitsThatGainNothingGrowRareUnlessSerialRowsHaveNoHistory(t *testing.T) {
	// From 1,000 rows to 4,000 is 14.5 steps of a tenth.
	for _, c := range []struct {
		time               string
		swing, least, most float64
	}{{"", 0, 4, 7}, {"", 2, 13, 16}, {"at", 2, 4, 7}} {
		spec := quickSpec()
		spec.MinRows, spec.Time = 1000, c.time
		s, rows := service{t: t, loop: newLoop(t, spec), now: start}, newSource(1)
		for k := range 200 {
			s.observe(online.Message{Rows: rows.draw(world{Slope: 1, Spread: 1, X: c.swing * math.Sin(float64(k))}, 20)})
		}
		if refits := float64(len(s.versions)); refits < c.least || refits > c.most {
			t.Errorf("with the time %q and a feature that swings by %v, there were %v refits", c.time, c.swing, refits)
		}
	}
}

func TestAnImportedRowCountsOnce(t *testing.T) {
	loop, file := newLoop(t, quickSpec()), newSource(1).draw(ordinary, 100)
	file.Find("y").Numbers[70] = math.NaN()
	for _, part := range []struct{ from, to, skipped int }{{0, 40, 0}, {0, 40, 40}, {30, 100, 10}, {0, 100, 100}} {
		out := loop.Observe(online.Message{Rows: file.Slice(part.from, part.to), Source: "file", Offset: int64(part.from)})
		if out.Skipped != part.skipped || out.Rejected > 0 && out.Rejections[0].Row != 70-part.from {
			t.Errorf("%+v gave %+v", part, out)
		}
	}
	if loop.Accepted() != 99 || loop.Rejected() != 1 || loop.Sources()["file"] != 100 {
		t.Errorf("%d accepted, %d rejected, sources %v", loop.Accepted(), loop.Rejected(), loop.Sources())
	}
}

func TestOnlyTheTimesOfMessagesDecideWhichRowsAreScored(t *testing.T) {
	spec := quickSpec()
	model, rows := modelOf(t, spec, ordinary), newSource(1).draw(ordinary, 20_000)
	for name, c := range map[string]struct {
		apart time.Duration
		share float64
	}{"100,000 rows a second": {200 * time.Millisecond, 1}, "a million": {20 * time.Millisecond, 0.125}} {
		loop := newLoop(t, spec)
		loop.Serve(1, online.Fitted{Model: model}, false)
		for k := range 4 {
			loop.Observe(online.Message{Rows: rows, At: start.Add(time.Duration(k) * c.apart)})
		}
		if got := loop.Scores().Share; math.Abs(got-c.share) > 0.002 {
			t.Errorf("at %s, a share of %v was scored, want %v", name, got, c.share)
		}
	}
}

func TestTheStateStopsGrowing(t *testing.T) {
	spec := quickSpec()
	spec.Window, spec.Delay, spec.AlertTail = 2048, 100, "both"
	loop, _ := serving(t, spec)
	rows := newSource(1).draw(ordinary, 1024)
	var sizes []int
	for i := range 200 {
		loop.Observe(online.Message{Rows: rows, Source: "file", Offset: loop.Accepted(), At: start})
		if i%100 == 99 {
			sizes = append(sizes, len(checkpoint(t, loop)))
		}
	}
	// The history's periods come and go as they merge.
	if sizes[1] > sizes[0]+10_000 {
		t.Errorf("the checkpoint grew from %d to %d bytes", sizes[0], sizes[1])
	}
}

func TestOnlyUnexplainedLiveOutliersAreLeftOut(t *testing.T) {
	spec := quickSpec()
	spec.Features = nil
	spec.Ignore, spec.AlertTail = schemas.Names{"y2"}, "both"
	model := modelOf(t, spec, ordinary)
	for name, c := range map[string]struct {
		x            float64
		kind, source string
		want         int
	}{
		"a burst":                 {kind: "old", want: 600},
		"imported history":        {kind: "old", source: "file", want: 640},
		"a new category":          {kind: "new", want: 640},
		"a new range of features": {kind: "old", x: 20, want: 640},
	} {
		loop, rows := newLoop(t, spec), newSource(1)
		loop.Serve(1, online.Fitted{Model: model}, false)
		send := func(w world, n int, kind, source string) {
			table, kinds := rows.draw(w, n), schemas.Column{Name: "kind"}
			for range n {
				kinds.Append(schemas.Parse(kind))
			}
			table.Columns = append(table.Columns, kinds)
			loop.Observe(online.Message{Rows: table, Source: source})
		}
		send(ordinary, 600, "old", "")
		send(world{Shift: -80, Spread: 1, X: c.x}, 40, c.kind, c.source)
		if got := fit(t, loop).Model.Rows(); got != c.want {
			t.Errorf("%s: fitted to %d rows, want %d", name, got, c.want)
		}
	}
}

func TestABurstThatRecursStartsToCount(t *testing.T) {
	spec := quickSpec()
	spec.AlertTail = "both"
	loop, _ := serving(t, spec)
	rows := newSource(1)
	for _, want := range []int{200, 400, 600, 808} {
		loop.Observe(online.Message{Rows: rows.draw(world{Shift: 80, Spread: 1}, 10)})
		loop.Observe(online.Message{Rows: rows.draw(ordinary, 200)})
		if got := fit(t, loop).Model.Rows(); got != want {
			t.Errorf("fitted to %d rows, want %d", got, want)
		}
	}
}

func TestAFitSaysWhatItLacks(t *testing.T) {
	loop := newLoop(t, quickSpec())
	loop.Observe(online.Message{Rows: newSource(1).draw(ordinary, 5)})
	if _, err := loop.Fit(t.Context(), online.FitOptions{}); !errors.Is(err, schemas.ErrNotReady) || loop.Needed() != 195 {
		t.Errorf("got %v, with %d rows needed", err, loop.Needed())
	}
	if err := loop.Update(schemas.Spec{}); !errors.Is(err, schemas.ErrBadRequest) || !loop.Spec().Equal(quickSpec()) {
		t.Errorf("an empty spec gave %v", err)
	}
}

func BenchmarkObserve(b *testing.B) {
	for _, size := range []int{1, 1000} {
		b.Run(fmt.Sprint("rows=", size), func(b *testing.B) {
			loop, _ := serving(b, schemas.Spec{Target: schemas.Names{"y"}, Ignore: schemas.Names{"at"}})
			rows, from := newSource(1).draw(ordinary, 10_000), 0
			b.ReportAllocs()
			for b.Loop() {
				loop.Observe(online.Message{Rows: rows.Slice(from, from+size)})
				from = (from + size) % rows.Rows
			}
		})
	}
}
