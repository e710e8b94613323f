package resume

import (
	"slices"
	"testing"

	"github.com/ogive-project/ogive/schemas"
)

// planOf digests a file of one column, two rows at a time.
func planOf(sources map[string]int64, unfinished bool, values ...float64) Plan {
	p := NewPlanner(sources)
	for ; len(values) > 0; values = values[min(2, len(values)):] {
		t := new(schemas.Table)
		for _, y := range values[:min(2, len(values))] {
			t.Append(schemas.Row{schemas.NumberField("y", y)})
		}
		p.Add(t)
	}
	return p.Plan(unfinished)
}

func TestKnownRows(t *testing.T) {
	first, grown := planOf(nil, false, 1, 2, 3), planOf(nil, false, 1, 2, 3, 4, 5)
	halfWritten := planOf(nil, true, 1, 2, 3)
	for _, c := range []struct {
		name    string
		sources map[string]int64
		file    []float64
		known   int64
	}{
		{"new", map[string]int64{"someone else's": 9}, []float64{1, 2, 3}, 0},
		{"again", map[string]int64{first.Source: 3}, []float64{1, 2, 3}, 3},
		{"interrupted", map[string]int64{first.Source: 2}, []float64{1, 2, 3}, 2},
		{"grown", map[string]int64{first.Source: 3}, []float64{1, 2, 3, 3, 3}, 3},
		{"interrupted, then grown", map[string]int64{first.Source: 1}, []float64{1, 2, 3, 4}, 1},
		{"begins alike", map[string]int64{first.Source: 3}, []float64{1, 2, 9, 4}, 0},
		{"begins like what arrived", map[string]int64{first.Source: 2}, []float64{1, 2, 9}, 0},
		{"older copy", map[string]int64{first.Source: 3, grown.Source: 5}, []float64{1, 2, 3}, 3},
		{"grown another way", map[string]int64{first.Source: 3, grown.Source: 5}, []float64{1, 2, 3, 4, 9, 9}, 3},
		{"last line completed", map[string]int64{halfWritten.Source: 3}, []float64{1, 2, 35, 4}, 2},
		{"last line was whole", map[string]int64{halfWritten.Source: 3}, []float64{1, 2, 3, 4}, 3},
		{"first imported with --again", map[string]int64{first.Again(nil).Source: 3}, []float64{1, 2, 3}, 3},
	} {
		if plan := planOf(c.sources, false, c.file...); plan.Known != c.known || plan.Rows != int64(len(c.file)) {
			t.Errorf("%s: %d of %d rows are known, want %d", c.name, plan.Known, plan.Rows, c.known)
		}
	}
}

func TestARepeatIsFinishedBeforeAnotherBegins(t *testing.T) {
	plan := planOf(nil, false, 1, 2, 3)
	repeat := plan.Again(map[string]int64{plan.Source: 3})
	if resumed := plan.Again(map[string]int64{plan.Source: 3, repeat.Source: 2}); repeat.Known != 0 || resumed.Source != repeat.Source || resumed.Known != 2 {
		t.Errorf("the repeat %+v goes on as %+v", repeat, resumed)
	}
	if next := plan.Again(map[string]int64{plan.Source: 3, repeat.Source: 3}); next.Source == repeat.Source || next.Known != 0 {
		t.Errorf("after the repeat %+v comes %+v", repeat, next)
	}
}

func TestAnEditedOrShortenedFileIsNotTakenForANewOne(t *testing.T) {
	rows := make([]float64, 4*leadRows)
	for i := range rows {
		rows[i] = float64(i)
	}
	edited := func(at int) []float64 { return slices.Replace(slices.Clone(rows), at, at+1, -1) }
	first, grown := planOf(nil, false, rows[:2*leadRows]...), planOf(nil, false, rows[:3*leadRows]...)
	sources := map[string]int64{first.Source: first.Rows, grown.Source: grown.Rows}
	for name, c := range map[string]struct {
		file      []float64
		resembles int64
	}{
		"grown":                {rows, 0},
		"the older copy":       {rows[:first.Rows], 0},
		"another file":         {edited(leadRows / 2), 0},
		"cut short":            {rows[:leadRows+1], grown.Rows},
		"edited":               {edited(leadRows), grown.Rows},
		"edited where it grew": {edited(2*leadRows + 1), grown.Rows},
	} {
		if plan := planOf(sources, false, c.file...); plan.Resembles != c.resembles {
			t.Errorf("%s: resembles a file of %d rows, want %d", name, plan.Resembles, c.resembles)
		}
	}
}

func TestTheIdIgnoresColumnOrderSpellingAndEmptyColumns(t *testing.T) {
	id := func(row ...schemas.Field) string {
		p := NewPlanner(nil)
		p.Add(schemas.TableOf(row))
		return p.Plan(false).Source
	}
	a := id(schemas.NumberField("dep_delay", 1), schemas.TextField("origin", "JFK"))
	if b := id(schemas.TextField("Origin", "JFK"), schemas.TextField("notes", ""), schemas.NumberField("Dep Delay", 1)); a != b {
		t.Errorf("the same row has the ids %s and %s", a, b)
	}
	if a, b := id(schemas.TextField("at", "2024-01-31")), id(schemas.TextField("at", "2024-01-31T00:00:00")); a != b {
		t.Errorf("the same time has the ids %s and %s", a, b)
	}
	if b := id(schemas.NumberField("arr_delay", 1), schemas.TextField("origin", "JFK")); a == b {
		t.Error("rows with different fields have one id")
	}
}
