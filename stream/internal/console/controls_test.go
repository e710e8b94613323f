package console_test

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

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
		c := console.NewExplorer(d, time.Time{}, nil).Controls[0]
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

// asking returns an explorer that notes the rows of its last query, and whose next step is on Saturday 9 March 2024.
func asking(d *schemas.Description, now time.Time, asked *[]schemas.Row) *console.Explorer {
	d.Targets = []string{"y"}
	for _, part := range []string{"hour_sin", "weekday"} {
		d.Fields = append(d.Fields, schemas.FieldDescription{Name: d.Spec.Time + "." + part, Calendar: true})
	}
	return console.NewExplorer(d, now, func(q *schemas.Query) (*schemas.Reply, error) {
		if *asked = q.Rows; q.Row != nil {
			*asked = []schemas.Row{q.Row}
		}
		return &schemas.Reply{
			Answer: new(schemas.Answer), Answers: make([]schemas.Answer, len(q.Rows)),
			Forecast: &schemas.Forecast{Times: []string{"2024-03-09T15:00:00Z"}},
		}, nil
	})
}

func TestCalendarControlsMakeOneTime(t *testing.T) {
	var asked []schemas.Row
	e := asking(&schemas.Description{Spec: schemas.Spec{Time: "at", TimeZone: "America/New_York"}}, time.Time{}, &asked)
	// This is a Sunday in New York, on which the clocks have changed.
	settings := schemas.Row{schemas.TextField("at", "2024-03-11T03:00:00Z"), schemas.NumberField("at.hour", 7.5)}
	sweep, err := e.Along("at.weekday", console.Question{Settings: settings})
	if must(t, err); len(sweep.Slices) != 7 {
		t.Fatalf("got %d slices for a week", len(sweep.Slices))
	}
	for day, row := range asked {
		if want := fmt.Sprintf("2024-03-%02dT07:30:00", 4+day); len(row) != 1 || row.Get("at").Text != want {
			t.Errorf("%s is asked as %v, want %s", sweep.Control.Stops[day], row, want)
		}
	}
}

func TestTheTimeInUseIsTheOneThatIsAsked(t *testing.T) {
	now, history := time.Date(2025, 7, 1, 9, 30, 20, 0, time.UTC), new(schemas.HistoryDescription)
	for _, c := range []struct {
		name, time    string
		history       *schemas.HistoryDescription
		settings      schemas.Row
		shown, fields string
	}{
		{"now", "at", nil, nil, "2025-07-01T09:30:00", "[[at 2025-07-01T09:30:00]]"},
		{"two fields", "Date,Time", nil, nil, "2025-07-01T09:30:00", "[[Date 2025-07-01] [Time 09:30:00]]"},
		{"the next step", "at", history, nil, "2024-03-09T15:00:00", "[]"},
		{"an hour that has passed", "at", history, schemas.Row{schemas.NumberField("at.hour", 6)}, "2024-03-10T06:00:00", "[[at 2024-03-10T06:00:00]]"},
	} {
		var asked []schemas.Row
		slice, err := asking(&schemas.Description{Spec: schemas.Spec{Time: c.time}, History: c.history}, now, &asked).At(console.Question{Settings: c.settings})
		must(t, err)
		var fields [][2]string
		for _, f := range asked[0] {
			fields = append(fields, [2]string{f.Name, f.Value.String()})
		}
		if m := slice.Moment; m.Time != c.shown || fmt.Sprint(m.Fields) != c.fields || !slices.Equal(fields, m.Fields) {
			t.Errorf("%s: shows %+v and asks %v, want %s and %s", c.name, m, fields, c.shown, c.fields)
		}
	}
}

func ExampleNewExplorer() {
	d := &schemas.Description{Fields: []schemas.FieldDescription{
		{Name: "rooms", Range: &schemas.FieldRange{Lo: 1, Median: 3, Hi: 6, Whole: true}},
		{Name: "town", Levels: []string{"Leeds", "York"}},
	}}
	for _, c := range console.NewExplorer(d, time.Time{}, nil).Controls {
		fmt.Println(c.Name, c.Stops, "starts at", c.Stops[c.Typical])
	}
	// Output:
	// rooms [1 2 3 4 5 6] starts at 3
	// town [Leeds York] starts at Leeds
}
