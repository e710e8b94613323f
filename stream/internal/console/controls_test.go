package console_test

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/console"
)

func TestSlidersSpanTheirRangeAtAnyScale(t *testing.T) {
	for _, r := range []schemas.FieldRange{
		{Lo: 94, Median: 872, Hi: 2586, Whole: true},
		{Lo: 0, Median: 0, Hi: 1, Whole: true},
		{Lo: -3e-9, Median: 1e-10, Hi: 4e-9},
		{Lo: 1e12, Median: 1e12 + 3, Hi: 1e12 + 7},
		{Lo: -1e308, Median: 0, Hi: 1e308},
		{Lo: 5, Median: 5, Hi: 5},
	} {
		d := &schemas.Description{Fields: []schemas.FieldDescription{{Name: "x", Range: &r}}}
		c := console.NewExplorer(d, nil).Controls[0]
		stops := make([]float64, len(c.Stops))
		for i, text := range c.Stops {
			stops[i], _ = strconv.ParseFloat(text, 64)
		}
		slack := r.Hi/20 - r.Lo/20
		near := func(x, y float64) bool { return x-y <= slack && y-x <= slack }
		if len(stops) > 70 || !slices.IsSorted(stops) || !near(stops[0], r.Lo) || !near(stops[len(stops)-1], r.Hi) || !near(stops[c.Typical], r.Median) {
			t.Errorf("%+v has the stops %v, from number %d", r, c.Stops, c.Typical)
		}
	}
}

func TestCalendarControlsMakeOneTime(t *testing.T) {
	d := &schemas.Description{
		Targets: []string{"y"},
		Spec:    schemas.Spec{Time: "at"},
		Span:    &schemas.Span{Last: "2024-03-10T23:00:00-05:00"}, // a Sunday
		Fields:  []schemas.FieldDescription{{Name: "at.hour_sin", Calendar: true}, {Name: "at.weekday", Calendar: true}},
	}
	var asked []schemas.Row
	e := console.NewExplorer(d, func(q *schemas.Query) (*schemas.Reply, error) {
		asked = q.Rows
		return &schemas.Reply{Answers: make([]schemas.Answer, len(q.Rows))}, nil
	})
	sweep, err := e.Along("at.weekday", schemas.Row{schemas.NumberField("at.hour", 7.5)})
	if must(t, err); len(sweep.Slices) != 7 {
		t.Fatalf("got %d slices for a week", len(sweep.Slices))
	}
	for day, row := range asked {
		if want := fmt.Sprintf("2024-03-%02d 07:30:00", 4+day); len(row) != 1 || row.Get("at").Text != want {
			t.Errorf("%s is asked as %v, want %s", sweep.Control.Stops[day], row, want)
		}
	}
}

func ExampleNewExplorer() {
	d := &schemas.Description{Fields: []schemas.FieldDescription{
		{Name: "rooms", Range: &schemas.FieldRange{Lo: 1, Median: 3, Hi: 6, Whole: true}},
		{Name: "town", Levels: []string{"Leeds", "York"}},
	}}
	for _, c := range console.NewExplorer(d, nil).Controls {
		fmt.Println(c.Name, c.Stops, "starts at", c.Stops[c.Typical])
	}
	// Output:
	// rooms [1 2 3 4 5 6] starts at 3
	// town [Leeds York] starts at Leeds
}
