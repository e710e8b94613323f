package online_test

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/vmihailenco/msgpack/v5"
	"pgregory.net/rapid"

	"github.com/ogive-project/ogive/batch"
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

const goldenPath = "testdata/checkpoint-v1.bin"

func golden(t testing.TB) []byte {
	b, err := os.ReadFile(goldenPath)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func TestTheGoldenCheckpointStaysReadable(t *testing.T) {
	loop, err := online.Restore(golden(t))
	if err != nil {
		t.Fatal(err)
	}
	if loop.Accepted() != 1300 || loop.Rejected() != 1 || loop.Scores().Rows != 300 || !maps.Equal(loop.Sources(), map[string]int64{"file": 1000}) {
		t.Errorf("%d accepted, %d rejected, scores %+v, sources %v", loop.Accepted(), loop.Rejected(), loop.Scores(), loop.Sources())
	}
	if got, want := loop.Latest(1200).Find("at").Numbers[0], float64(start.Add(101*time.Hour).Unix()); got != want {
		t.Errorf("the oldest row is of %v, want %v", got, want)
	}
}

func TestADamagedCheckpointIsRefused(t *testing.T) {
	whole := golden(t)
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
	format := schemas.Format{Name: "ogive checkpoint", Version: 1}
	var content msgpack.RawMessage
	if err := format.Decode(golden(f), &content); err != nil {
		f.Fatal(err)
	}
	model, rows := modelOf(f, quickSpec(), ordinary), newSource(1).draw(worlds[3], 30)
	for at := 0; at < len(content); at += 397 {
		f.Add(uint(at), []byte{0x7f})
	}
	f.Fuzz(func(t *testing.T, at uint, patch []byte) {
		altered := bytes.Clone(content)
		copy(altered[at%uint(len(altered)):], patch)
		sealed, err := format.Seal(msgpack.RawMessage(altered))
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
		if out.Accepted+out.Rejected != rows.Rows || loop.Latest(5000).Rows != loop.WindowRows() || len(loop.History().Rows) == 0 {
			t.Errorf("the loop took the rows as %+v", out)
		}
	})
}
