package online_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/vmihailenco/msgpack/v5"
	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/batch/live"
	"github.com/ogive-project/ogive/online"
	"github.com/ogive-project/ogive/schemas"
)

func checkpoint(t rapid.TB, loop *online.Loop) []byte {
	t.Helper()
	b, err := loop.MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// restart replaces the loop by its checkpoint.
func (s *service) restart() {
	loop, err := online.Restore(checkpoint(s.t, s.loop))
	if err != nil {
		s.t.Fatal(err)
	}
	served, rival := loop.Versions()
	for _, v := range []uint64{served, rival} {
		if v > 0 {
			loop.Attach(v, s.versions[v-1].Model)
		}
	}
	s.loop = loop
}

func sameState(t rapid.TB, unbroken, broken *service) {
	t.Helper()
	if !bytes.Equal(checkpoint(t, unbroken.loop), checkpoint(t, broken.loop)) {
		t.Fatalf("the states differ after row %d", unbroken.loop.Accepted())
	}
	if !reflect.DeepEqual(unbroken.events, broken.events) {
		t.Fatalf("the events are %q and %q", unbroken.events, broken.events)
	}
}

var worlds = []world{ordinary, {Shift: 3, Slope: 1, Spread: 1}, {Slope: -1, Spread: 2}, {Shift: 40, Spread: 1}, {Spread: 1, Ahead: -900}}

func TestStoppingAtAnyRowChangesNothing(t *testing.T) {
	spec := quickSpec()
	spec.Time, spec.AlertTail, spec.AlertRate, spec.Delay, spec.Window = "at", "both", 0.01, 20, 1100
	spec.Horizon = new(0)
	var models []*batch.Model
	for _, w := range worlds[:3] {
		models = append(models, modelOf(t, spec, w))
	}
	rapid.Check(t, func(t *rapid.T) {
		spec := spec
		if rapid.Bool().Draw(t, "plain") {
			spec = quickSpec()
		}
		both := [2]*service{{t: t, loop: newLoop(t, spec), now: start, held: true}, {t: t, loop: newLoop(t, spec), now: start, held: true}}
		rows := newSource(rapid.Uint64().Draw(t, "seed"))
		for step := range 8 {
			if k := rapid.IntRange(0, 2*len(models)).Draw(t, "model"); k < len(models) {
				for _, s := range both {
					s.loop.Cut(s.now)
					s.serve(online.Fitted{Model: models[k], Rows: s.loop.Accepted()}, true)
				}
			}
			w, size := rapid.SampledFrom(worlds).Draw(t, "world"), rapid.SampledFrom([]int{1, 3, 12}).Draw(t, "size")
			m := online.Message{History: rapid.Bool().Draw(t, "history"), Source: rapid.SampledFrom([]string{"", "", "a", "b"}).Draw(t, "source")}
			stop, silence := rapid.IntRange(0, 19).Draw(t, "stop"), rapid.SampledFrom([]time.Duration{0, 0, time.Minute, time.Hour}).Draw(t, "silence")
			for i := range 20 {
				if i == stop {
					both[1].restart()
				}
				m.Rows, m.Offset = rows.draw(w, size), int64(100*step+size*i)
				for _, s := range both {
					s.now = s.now.Add(silence / time.Duration(1+i*i))
					s.observe(m)
				}
			}
		}
		sameState(t, both[0], both[1])
	})
}

// eventful sends rows that bring refits, a burst, alerts and drift.
func eventful(t rapid.TB, after func(*service)) *service {
	spec := quickSpec()
	spec.Time, spec.AlertTail, spec.MinRows, spec.RefitRows, spec.Window, spec.Delay = "at", "upper", 1000, 150, 1200, 2
	spec.Horizon = new(0)
	s, rows := &service{t: t, loop: newLoop(t, spec), now: start}, newSource(1)
	s.observe(online.Message{Rows: rows.draw(ordinary, 1000), Source: "file"})
	s.observe(online.Message{})
	for i := range 300 {
		w := ordinary
		if i >= 150 {
			w.Shift = 3
		} else if i >= 50 && i < 60 {
			w.Shift = 40
		}
		s.observe(online.Message{Rows: rows.draw(w, 1)})
		after(s)
	}
	return s
}

func TestStoppingAtEveryRowGivesTheSameModels(t *testing.T) {
	unbroken, broken := eventful(t, func(*service) {}), eventful(t, (*service).restart)
	sameState(t, unbroken, broken)
	if len(unbroken.versions) < 3 || len(unbroken.events) < 3 {
		t.Fatalf("only %d versions and the events %q", len(unbroken.versions), unbroken.events)
	}
	want, _ := unbroken.served().Model.MarshalBinary()
	if got, _ := broken.served().Model.MarshalBinary(); len(want) == 0 || !bytes.Equal(got, want) {
		t.Error("the served models differ")
	}
}

// fleet sends the hourly rows of five hosts in halves, with repeats and late
// rows. One host shifts.
func fleet(t rapid.TB, models []online.Fitted, after func(*service)) *service {
	spec := quickSpec()
	spec.Time, spec.By, spec.ID, spec.Horizon, spec.AlertTail, spec.MinRows = "at", schemas.Names{"host"}, schemas.Names{"id"}, new(1), "both", 500
	s, rng := &service{t: t, loop: newLoop(t, spec), now: start, held: true}, rand.New(rand.NewPCG(1, 1))
	halves := func(i int) (features, outcome schemas.Row) {
		id, y := schemas.NumberField("id", float64(i)), rng.NormFloat64()+float64(i%5)
		if i%5 == 0 && i > 550 {
			y += 10
		}
		at := schemas.NumberField("at", float64(start.Unix()+3600*int64(i/5-1000)))
		return schemas.Row{id, at, schemas.NumberField("host", float64(i%5)), schemas.NumberField("x", rng.Float64())}, schemas.Row{id, schemas.NumberField("y", y)}
	}
	var outcomes []schemas.Row
	for i := range 680 {
		features, outcome := halves(i)
		rows := []schemas.Row{features}
		if outcomes = append(outcomes, outcome); i >= 7 {
			rows = append(rows, outcomes[i-7])
		}
		if _, again := halves(i - 100); i > 100 && i%9 == 0 {
			rows = append(rows, again)
		}
		s.observe(online.Message{Rows: schemas.TableOf(rows...)})
		if i == 520 || i == 620 {
			if s.loop.Cut(s.now); models == nil {
				s.serve(fit(t, s.loop), true)
			} else {
				s.serve(models[len(s.versions)], true)
			}
		}
		if i >= 515 {
			after(s)
		}
	}
	return s
}

func TestStoppingAtEveryRowGivesTheSameStateWithEntities(t *testing.T) {
	unbroken := fleet(t, nil, func(*service) {})
	sameState(t, unbroken, fleet(t, unbroken.versions, (*service).restart))
	c, past := unbroken.loop.Counts(), unbroken.served().Model.Past(unbroken.loop.State(), "1", 1000).Times
	if c.Keys != 5 || c.Waiting != 7 || c.Replaced != 64 || len(past) != 135 || len(unbroken.events) == 0 {
		t.Errorf("the counts are %+v, a host has %d rows of history, and the events are %q", c, len(past), unbroken.events)
	}
}

// golden returns the checkpoint that an earlier run left, in a version of the format.
func golden(t testing.TB, version int) []byte {
	b, err := os.ReadFile(fmt.Sprintf("testdata/checkpoint-v%d.bin", version))
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// The figures are those that the writer of version 1 read from the same file.
func TestACheckpointOfVersion1OpensWhole(t *testing.T) {
	loop, err := online.Restore(golden(t, 1))
	if err != nil {
		t.Fatal(err)
	}
	if loop, err = online.Restore(checkpoint(t, loop)); err != nil {
		t.Fatal(err)
	}
	counts, scores := loop.Counts(), loop.Scores()
	if counts != (schemas.RowCounts{Accepted: 1300, Rejected: 1, Window: 1200}) || !maps.Equal(loop.Sources(), map[string]int64{"file": 1000}) {
		t.Errorf("the counts are %+v, and the sources %v", counts, loop.Sources())
	}
	if scores.Rows != 300 || math.Abs(scores.NLL-2.183846035796865) > 1e-12 {
		t.Errorf("the scores are %+v", scores)
	}
	rows := loop.Latest(1200)
	if at, sum := rows.Find("at").Numbers[0], floats.Sum(rows.Find("y").Numbers); at != float64(start.Add(101*time.Hour).Unix()) || math.Abs(sum-844.8130683184751) > 1e-9 {
		t.Errorf("the oldest row is of %v, and the targets total %v", at, sum)
	}
	served, rival := loop.Versions()
	if due, next := loop.Due(start); served != 3 || rival != 2 || due || !next.Equal(start.Add(496*time.Second)) {
		t.Errorf("version %d is served against %d, and the next refit is at %v", served, rival, next)
	}
	loop.Attach(served, modelOf(t, quickSpec(), ordinary))
	want := &live.Correction{ID: 1300, Version: 3, Margins: []live.Margin{{Shift: 2.6444040423816064, LogScale: -0.06569069868891554}}}
	if got := loop.State().SharedCorrection(); got.ID != want.ID || got.Version != want.Version ||
		math.Hypot(got.Margins[0].Shift-want.Margins[0].Shift, got.Margins[0].LogScale-want.Margins[0].LogScale) > 1e-12 {
		t.Errorf("the correction is %+v, want %+v", got, want)
	}
}

func TestACheckpointOfVersion2OpensWhole(t *testing.T) {
	if _, err := os.Stat("testdata/checkpoint-v2.bin"); err != nil && *rewrite {
		if err := os.WriteFile("testdata/checkpoint-v2.bin", checkpoint(t, fleet(t, nil, func(*service) {}).loop), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	loop, err := online.Restore(golden(t, 2))
	if err != nil {
		t.Fatal(err)
	}
	want := schemas.RowCounts{Accepted: 1417, Window: 673, Waiting: 7, Replaced: 64, SetAside: 12, Keys: 5}
	if got := loop.Counts(); got != want || loop.Scores().Rows != 159 || loop.State().SharedCorrection().ID != want.Accepted {
		t.Errorf("the counts are %+v, and the scores %+v", got, loop.Scores())
	}
	// A stored name that changes, or is dropped, loses its value. New ones may be added.
	var was, is any
	format := schemas.Format{Name: "ogive checkpoint", Version: 2}
	if err := cmp.Or(format.Decode(golden(t, 2), &was), format.Decode(checkpoint(t, loop), &is)); err != nil {
		t.Fatal(err)
	}
	delete(was.(map[string]any), "state") // which has a format of its own
	if lost := lostPath(was, is); lost != "" {
		t.Errorf("the checkpoint has lost %s; give the format a new version, and keep this one readable", lost)
	}
}

// lostPath names a value of was that is lacks, or returns "".
func lostPath(was, is any) string {
	switch was := was.(type) {
	case map[string]any:
		is, _ := is.(map[string]any)
		for name, value := range was {
			if lost := lostPath(value, is[name]); lost != "" {
				return "." + name + lost
			}
		}
	case []any:
		is, _ := is.([]any)
		for i, value := range was {
			if i >= len(is) {
				return "[]"
			} else if lost := lostPath(value, is[i]); lost != "" {
				return "[]" + lost
			}
		}
	default:
		if fmt.Sprint(was) != fmt.Sprint(is) {
			return fmt.Sprintf(" = %.40v", was)
		}
	}
	return ""
}

func TestADamagedCheckpointIsRefused(t *testing.T) {
	whole := golden(t, 1)
	flipped := bytes.Clone(whole)
	flipped[len(whole)/2] ^= 1
	for _, b := range [][]byte{nil, whole[:len(whole)/2], flipped} {
		if _, err := online.Restore(b); !errors.Is(err, schemas.ErrDamaged) {
			t.Errorf("%d bytes gave %v", len(b), err)
		}
	}
}

// FuzzRestore alters a checkpoint under a valid checksum. One that is accepted
// must go on taking rows.
func FuzzRestore(f *testing.F) {
	var contents [2]msgpack.RawMessage
	for k := range contents {
		if err := (schemas.Format{Name: "ogive checkpoint", Version: 2}).Decode(golden(f, k+1), &contents[k]); err != nil {
			f.Fatal(err)
		}
		for at := 0; at < len(contents[k]); at += 997 {
			f.Add(uint8(k), uint(at), []byte{0x7f})
		}
	}
	model, rows := modelOf(f, quickSpec(), ordinary), newSource(1).draw(worlds[3], 30)
	f.Fuzz(func(t *testing.T, k uint8, at uint, patch []byte) {
		altered := bytes.Clone(contents[k%2])
		copy(altered[at%uint(len(altered)):], patch)
		sealed, err := schemas.Format{Name: "ogive checkpoint", Version: uint32(k%2 + 1)}.Seal(msgpack.RawMessage(altered))
		if err != nil {
			t.Fatal(err)
		}
		loop, err := online.Restore(sealed)
		if err != nil {
			return
		}
		version, _ := loop.Versions()
		loop.Attach(version, model)
		out := loop.Observe(online.Message{Rows: rows, At: start})
		if out.Accepted+out.Rejected+out.Skipped != rows.Rows || loop.Latest(5000).Rows != loop.WindowRows() || len(loop.History().Rows) == 0 {
			t.Errorf("the loop took the rows as %+v", out)
		}
	})
}
