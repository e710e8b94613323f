package online_test

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/ogive-project/ogive/online"
	"github.com/ogive-project/ogive/schemas"
)

// withField returns t with a further column.
func withField(t *schemas.Table, name string, text func(i int) string) *schemas.Table {
	c := schemas.Column{Name: name}
	for i := range t.Rows {
		c.Append(schemas.Parse(text(i)))
	}
	t.Columns = append(t.Columns, c)
	return t
}

func TestABackfillNeitherDisplacesNorEvictsThePresent(t *testing.T) {
	for name, c := range map[string]struct {
		window, old int
		source      string
	}{"imported": {0, 5000, "file"}, "sent live": {0, 5000, ""}, "a small one": {0, 300, "file"}, "into a full window": {3500, 5000, "file"}} {
		spec := quickSpec()
		spec.Time, spec.Window, spec.Horizon, spec.RefitRows = "at", c.window, new(0), 3000
		s, rows := service{t: t, loop: newLoop(t, spec), now: start.AddDate(5, 0, 0)}, newSource(1)
		s.observe(online.Message{Rows: rows.draw(ordinary, 3000)})
		old := newSource(2)
		old.hour = -8760
		for first := 0; first < c.old; first += 100 {
			s.observe(online.Message{Rows: old.draw(world{Shift: -20, Slope: 1, Spread: 1}, 100), Source: c.source, Offset: int64(first)})
		}
		for _, when := range []string{"before", "after"} {
			row := schemas.Row{schemas.NumberField("x", 0), schemas.NumberField("at", float64(start.Unix()+3001*3600))}
			reply, err := s.served().Model.Answer(&schemas.Query{Row: row}, s.loop.State(), s.now)
			if err != nil {
				t.Fatal(err)
			}
			if q := reply.Answer.Quantiles; math.Abs(q[0]+1.645) > 0.4 || math.Abs(q[1]) > 0.3 || len(s.events) > 0 {
				t.Errorf("%s, %s a refit: the quantiles are %.2f, after the events %q", name, when, q, s.events)
			}
			s.refit()
		}
		if first := s.loop.Latest(3000).Find("at").Numbers[0]; first != float64(start.Unix()+3600) {
			t.Errorf("%s: the latest 3,000 rows start at %v", name, time.Unix(int64(first), 0))
		}
	}
}

func TestIgnoredFieldsAndAgedRowsLeaveTheCheckpoint(t *testing.T) {
	spec := quickSpec()
	spec.Time, spec.WindowAge, spec.Ignore = "at", schemas.Duration(700*time.Hour), schemas.Names{"email"}
	loop, rows := newLoop(t, spec), newSource(1).draw(ordinary, 1000)
	withField(rows, "email", func(int) string { return "someone@example.com" })
	withField(rows, "phone", func(int) string { return "call me" })
	withField(rows, "era", func(i int) string { return map[bool]string{true: "long gone", false: "recent"}[i < 299] })
	loop.Observe(online.Message{Rows: rows})
	holds := func(text string) bool { return bytes.Contains(checkpoint(t, loop), []byte(text)) }
	if holds("example.com") || holds("long gone") || !holds("recent") || !holds("call me") || loop.WindowRows() != 701 {
		t.Errorf("the checkpoint of %d rows holds what it should not, or lacks an unused field", loop.WindowRows())
	}
	spec.Ignore = append(spec.Ignore, "phone")
	if err := loop.Update(spec); err != nil || holds("call me") {
		t.Errorf("a field that is now ignored is still stored, or: %v", err)
	}
}

func TestFreeTextNeverFillsTheWindow(t *testing.T) {
	loop, rows := newLoop(t, schemas.Spec{Target: schemas.Names{"y"}}), newSource(1)
	for part := range 10 {
		loop.Observe(online.Message{Rows: withField(rows.draw(ordinary, 512), "body", func(i int) string { return fmt.Sprintf("t%01000d", 512*part+i) })})
	}
	if c := loop.Counts(); loop.Bytes() > 50*c.Window || c.Window != 5120 {
		t.Errorf("%d rows take %d bytes", c.Window, loop.Bytes())
	}
}

func TestPreviewSaysWhatAnUpdateWouldLose(t *testing.T) {
	loop := newLoop(t, quickSpec())
	mistyped := quickSpec()
	mistyped.Target, mistyped.Time, mistyped.Weight, mistyped.Window = schemas.Names{"yy"}, "AT", "w", 400
	if absent, _ := loop.Preview(mistyped); absent != nil {
		t.Errorf("an empty window lacks %q", absent)
	}
	loop.Observe(online.Message{Rows: newSource(1).draw(ordinary, 1000)})
	before := checkpoint(t, loop)
	if absent, dropped := loop.Preview(mistyped); !slices.Equal(absent, schemas.Names{"yy", "w"}) || dropped != 600 || !bytes.Equal(before, checkpoint(t, loop)) {
		t.Errorf("it lacks %q and drops %d rows, or the loop has changed", absent, dropped)
	}
}

func TestAFitCanBeHeldToTheLatestRows(t *testing.T) {
	loop, rows := newLoop(t, quickSpec()), newSource(1)
	loop.Observe(online.Message{Rows: rows.draw(world{Shift: 50, Spread: 1}, 700)})
	loop.Observe(online.Message{Rows: rows.draw(ordinary, 300)})
	f, err := loop.Fit(t.Context(), online.FitOptions{MaxRows: 300})
	if err != nil {
		t.Fatal(err)
	}
	if got := median(t, f.Model, nil, schemas.NumberField("x", 0)); f.Model.Rows() != 300 || math.Abs(got) > 0.3 {
		t.Errorf("a model of %d rows has the median %v", f.Model.Rows(), got)
	}
}

func TestPartsOfAFileCountOnceInAnyOrder(t *testing.T) {
	loop, file := newLoop(t, quickSpec()), newSource(1).draw(ordinary, 400)
	for _, part := range []struct{ from, to, accepted, next int }{{0, 100, 100, 100}, {200, 300, 100, 100}, {100, 150, 50, 150}, {50, 400, 150, 400}, {0, 400, 0, 400}} {
		out := loop.Observe(online.Message{Rows: file.Slice(part.from, part.to), Source: "file", Offset: int64(part.from)})
		if out.Accepted != part.accepted || loop.Sources()["file"] != int64(part.next) {
			t.Errorf("%+v gave %+v, and the sources %v", part, out, loop.Sources())
		}
	}
	if c := loop.Counts(); c.Window != 400 || c.Skipped != 600 {
		t.Errorf("the counts are %+v", c)
	}
}

func TestIgnoringAFieldKeepsAnotherThatIsSpelledAlike(t *testing.T) {
	for _, id := range []schemas.Names{nil, {"order"}} {
		spec := quickSpec()
		spec.Features, spec.Ignore, spec.ID = nil, schemas.Names{"user_id"}, id
		loop, rows := newLoop(t, spec), newSource(1).draw(ordinary, 300)
		withField(rows, "user_id", func(int) string { return "a secret" })
		withField(rows, "user.id", func(i int) string { return fmt.Sprint("u", i%3) })
		withField(rows, "order", func(i int) string { return fmt.Sprint("o", i%290) })
		loop.Observe(online.Message{Rows: rows})
		for _, when := range []string{"at first", "after an update"} {
			if features := fit(t, loop).Model.Features(); features.Index("user.id") < 0 || bytes.Contains(checkpoint(t, loop), []byte("secret")) {
				t.Errorf("with the id %v, %s the features are %v", id, when, features.Names())
			}
			spec.Seed++
			if err := loop.Update(spec); err != nil {
				t.Fatal(err)
			}
		}
	}
}
