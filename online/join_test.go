package online_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/online"
	"github.com/ogive-project/ogive/schemas"
)

func joiningSpec() schemas.Spec {
	spec := quickSpec()
	spec.ID = schemas.Names{"id"}
	return spec
}

// halves returns the features and the outcomes of n rows with y = 10x and a little noise.
func halves(n int) (features, outcomes []schemas.Row) {
	rng := rand.New(rand.NewPCG(1, 1))
	for i := range n {
		id, x := schemas.TextField("id", fmt.Sprint(1234567890123450000+i)), rng.Float64()
		features = append(features, schemas.Row{id, schemas.NumberField("x", x)})
		outcomes = append(outcomes, schemas.Row{id, schemas.NumberField("y", 10*x+rng.NormFloat64()/2)})
	}
	return features, outcomes
}

func send(loop *online.Loop, at time.Time, rows ...schemas.Row) online.Outcome {
	return loop.Observe(online.Message{Rows: schemas.TableOf(rows...), At: at})
}

func median(t testing.TB, m *batch.Model, s *batch.State, row ...schemas.Field) float64 {
	t.Helper()
	reply, err := m.Answer(&schemas.Query{Row: row, Quantiles: []float64{0.5}}, s, start)
	if err != nil {
		t.Fatal(err)
	}
	return reply.Answer.Quantiles[0]
}

func TestHalvesJoinInEitherOrder(t *testing.T) {
	features, outcomes := halves(1000)
	features, outcomes = features[:900], append(outcomes[100:], outcomes[100:150]...)
	shuffled := slices.Concat(features, outcomes)
	rand.New(rand.NewPCG(2, 2)).Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	for name, rows := range map[string][]schemas.Row{
		"features first": slices.Concat(features, outcomes), "outcomes first": slices.Concat(outcomes, features), "shuffled": shuffled,
	} {
		for _, size := range []int{7, len(rows)} {
			s := service{t: t, loop: newLoop(t, joiningSpec())}
			for part := range slices.Chunk(rows, size) {
				if send(s.loop, start, part...); s.loop.Accepted()%100 == 0 {
					s.restart()
				}
			}
			if got, want := s.loop.Counts(), (schemas.RowCounts{Accepted: 1850, Window: 800, Waiting: 200, Replaced: 50}); got != want {
				t.Errorf("%s, in messages of %d: the counts are %+v, want %+v", name, size, got, want)
			}
			input, err := online.RestoreForFit(checkpoint(t, s.loop))
			if err != nil {
				t.Fatal(err)
			}
			if got := median(t, fit(t, input).Model, nil, schemas.NumberField("x", 0.9)); math.Abs(got-9) > 0.2 {
				t.Errorf("%s, in messages of %d: the median is %v, want 9", name, size, got)
			}
		}
		if j := online.Join(joiningSpec(), schemas.TableOf(rows...)); j.Table.Rows != 800 || j.Waiting != 200 || j.Replaced != 50 || !slices.IsSorted(j.Answered) {
			t.Errorf("%s, as a file: %d rows, %d waiting, %d replaced", name, j.Table.Rows, j.Waiting, j.Replaced)
		}
	}
}

func TestRowsThatNeverHaveFeaturesDoNotWait(t *testing.T) {
	_, outcomes := halves(300)
	outcomes[0] = schemas.Row{outcomes[0][0], schemas.NumberField("x", 1)} // a stray
	loop := newLoop(t, joiningSpec())
	for part := range slices.Chunk(outcomes, 10) {
		send(loop, start, part...)
	}
	if c := loop.Counts(); c.Window != 299 || c.Waiting != 1 {
		t.Errorf("the counts are %+v", c)
	}
}

func TestAWaitingRowExpires(t *testing.T) {
	spec := joiningSpec()
	spec.Await = schemas.Duration(time.Hour)
	loop := newLoop(t, spec)
	features, outcomes := halves(30)
	send(loop, start, features[:10]...)
	send(loop, start.Add(time.Minute), features[10:]...)
	deadline := loop.Deadline()
	if early, due := send(loop, start.Add(time.Hour)), send(loop, deadline); early.Expired != 0 || due.Expired != 10 || deadline.Sub(start) > time.Hour+time.Second {
		t.Errorf("%d expired early, and %d at %v", early.Expired, due.Expired, deadline)
	}
	send(loop, deadline, outcomes...)
	if c := loop.Counts(); c.Window != 20 || c.Expired != 10 || c.Waiting != 10 {
		t.Errorf("the counts are %+v", c)
	}
}

func TestAnExportCanBeImportedAgainInAnyOrder(t *testing.T) {
	spec := quickSpec()
	spec.ID, spec.Time, spec.Features = schemas.Names{"store", "at"}, "at", nil
	export := func(from, to int, y float64) (rows []schemas.Row) {
		for i := from; i < to; i++ {
			at := float64(start.Unix()) + 86400*float64(i/3)
			rows = append(rows, schemas.Row{schemas.NumberField("store", float64(i%3)), schemas.NumberField("at", at), schemas.NumberField("y", y)})
		}
		return rows
	}
	loop := newLoop(t, spec)
	for _, rows := range [][]schemas.Row{export(300, 900, 1), export(0, 600, 1), export(300, 900, 1), export(890, 900, 5)} {
		send(loop, start, rows...)
	}
	sum := 0.0
	for _, y := range loop.Latest(2000).Find("y").Numbers {
		sum += y
	}
	if c := loop.Counts(); c.Window != 900 || c.Replaced != 910 || c.Accepted != 1810 || sum != 940 {
		t.Errorf("the counts are %+v, and the targets total %v", c, sum)
	}
}

func TestAJoinedRowIsScoredAsItWasAnsweredWhenItsFeaturesCame(t *testing.T) {
	spec := joiningSpec()
	spec.Scores = true
	loop, model := serving(t, spec)
	rows, id, x := newSource(1), schemas.TextField("id", "order"), schemas.NumberField("x", 1)
	loop.Observe(online.Message{Rows: rows.draw(world{Shift: 2, Slope: 1, Spread: 1}, 200)})
	answered, err := model.Answer(&schemas.Query{Row: schemas.Row{x, schemas.NumberField("y", 3)}}, loop.State(), start)
	if err != nil {
		t.Fatal(err)
	}
	send(loop, start, schemas.Row{id, x})

	later := world{Shift: 30, Slope: 1, Spread: 3}
	loop.Observe(online.Message{Rows: rows.draw(later, 200)})
	loop.Serve(2, online.Fitted{Model: modelOf(t, spec, later)}, false)
	scores := send(loop, start, schemas.Row{id, schemas.NumberField("y", 3)}).Scores
	if len(scores) != 1 || scores[0].ID != "order" || scores[0].Row != 402 {
		t.Fatalf("the scores are %+v", scores)
	}
	// The level differs only by the two models' shapes, which are both about normal.
	if got, want := scores[0], answered.Answer; !slices.Equal(got.Quantiles[:], want.Quantiles) || math.Abs(got.CDF-*want.CDF) > 0.05 {
		t.Errorf("the score is %+v, and the client had %v and %v", got.TargetScore, want.Quantiles, *want.CDF)
	}
}

func TestAReplacedRowIsNotScoredTwice(t *testing.T) {
	loop, _ := serving(t, joiningSpec())
	features, outcomes := halves(100)
	send(loop, start, slices.Concat(features, outcomes)...)
	for _, row := range outcomes {
		send(loop, start, schemas.Row{row[0], schemas.NumberField("y", 0)})
	}
	if c := loop.Counts(); loop.Scores().Rows != 100 || c.Window != 100 || c.Replaced != 100 {
		t.Errorf("%d rows were scored, and the counts are %+v", loop.Scores().Rows, c)
	}
}

// oddRow draws a row that may lack any field, or have a bad value in it.
func oddRow(t *rapid.T) (row map[string]any) {
	row = map[string]any{}
	values := []any{1, 2.5, -1, "soon", nil, "2025-03-01", 1740787200, map[string]any{"a": 1}, []any{1}, 1e200, "cpu"}
	for _, name := range []string{"y", "Y", "x", "id", "at", "kind", "w", strings.Repeat("n", 300)} {
		if k := rapid.IntRange(-6, 2*len(values)).Draw(t, "value"); k < 0 {
			row[name] = map[string]any{"y": 1, "id": -k, "at": 1740787200, "kind": "cpu", "w": 1}[name]
		} else if k < len(values) && (len(name) < 300 || k == 0) {
			row[name] = values[k]
		}
		if row[name] == nil && len(name) == 300 {
			delete(row, name)
		}
	}
	return row
}

func TestEveryRowIsCountedOnce(t *testing.T) {
	model := modelOf(t, quickSpec(), ordinary)
	rapid.Check(t, func(t *rapid.T) {
		spec := quickSpec()
		for _, change := range []func(){
			func() { spec.ID = schemas.Names{"id"} }, func() { spec.Time = "at" }, func() { spec.Weight = "w" },
			func() { spec.Where = schemas.Texts{"kind=cpu"} }, func() { spec.Window = 10 },
		} {
			if rapid.Bool().Draw(t, "changed") {
				change()
			}
		}
		s, sent := service{t: t, loop: newLoop(t, spec)}, 0
		s.serve(online.Fitted{Model: model}, false)
		for range 12 {
			rows, encoding := rapid.SliceOfN(rapid.Custom(oddRow), 1, 8).Draw(t, "rows"), rapid.SampledFrom([]schemas.Encoding{schemas.JSON, schemas.MessagePack}).Draw(t, "encoding")
			body, _ := encoding.Marshal(rows)
			m := online.Message{At: start, Source: rapid.SampledFrom([]string{"", "file"}).Draw(t, "source"), Offset: rapid.Int64Range(0, 30).Draw(t, "offset")}
			var err error
			m.Rows, err = encoding.DecodeRows(body)
			m.Lost = schemas.RowsLost(err)
			if out := s.loop.Observe(m); out.Accepted+out.Rejected+out.Skipped != len(rows) || out.Panic != nil {
				t.Fatalf("%d rows gave %+v", len(rows), out)
			}
			if sent += len(rows); rapid.Bool().Draw(t, "restart") {
				s.restart()
			}
		}
		c := s.loop.Counts()
		if c.Accepted+c.Rejected+c.Skipped != int64(sent) || int64(c.Window+c.Waiting)+c.Replaced > c.Accepted {
			t.Fatalf("%d rows were counted as %+v", sent, c)
		}
		if window := s.loop.Latest(sent); len(batch.Screen(spec, window).Usable) != c.Window {
			t.Fatalf("the window has rows that cannot be learned: %+v", window)
		}
	})
}
