package online

import (
	"math"
	"slices"
	"time"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/schemas"
)

// Message is the rows that arrived together.
type Message struct {
	// Rows is nil for a message that could not be read, which counts as one
	// rejected row. The loop neither changes nor keeps the table.
	Rows *schemas.Table
	// At is when the message was stored. The zero time means that there is no
	// clock, so nothing fades and no refit is due by time.
	At time.Time
	// Source marks the rows as imported history, which raises no alerts, and
	// Offset is the first row's position there. A row of a source counts once,
	// however often it is sent.
	Source string
	Offset int64
	// History marks rows without a Source as history all the same.
	History bool
	// Lost is how many rows an unreadable message held, if that is known.
	Lost int
	// Visit, if set, is given the corrected prediction of every row that the
	// model scores, with the row's position in Rows, and whether it opened an
	// incident. No row is then left out of the scoring to save time.
	Visit func(i int, p *batch.Prediction, opened bool)
	// Behind is about to go.
	Behind bool
}

// Outcome is what came of a message.
type Outcome struct {
	// Every row is accepted, rejected, or skipped as already imported.
	Accepted, Rejected, Skipped int
	// Rejections gives the cause for each rejected row of a readable message.
	// Unreadable lists features that were taken as missing in accepted rows.
	// Both number the message's rows from 0.
	Rejections, Unreadable []batch.Rejection

	// Scores has an entry for each live row that was scored, if the spec asks for scores.
	Scores []schemas.Score
	Drifts []schemas.Drift
	Alerts []schemas.Alert
	// Revert is set when the served model has failed its trial.
	Revert *schemas.Revert
	// Panic is set if a model panicked at a row. The rows from there on
	// were learned without being scored.
	Panic error
}

// arrivals is the accepted rows of a message.
type arrivals struct {
	Message
	// first is the number of the first of them.
	first    int64
	screened *batch.Screened
	// times is in Unix milliseconds, by accepted row.
	times []float64
}

// Observe scores a message's rows under the model and the correction that
// clients had before it, and then learns them.
func (l *Loop) Observe(m Message) Outcome {
	s := &l.s
	out := Outcome{Alerts: s.Unsent}
	s.Unsent = nil
	if m.Rows == nil {
		s.Rejected++
		out.Rejected = 1
		return out
	}
	if m.Source != "" {
		if out.Skipped = s.Sources.advance(m.Source, m.Offset, m.Rows.Rows); out.Skipped > 0 {
			m.Rows = m.Rows.Slice(out.Skipped, m.Rows.Rows)
		}
	}
	m.Rows = respell(m.Rows, s.named())
	a := l.screen(m, &out)
	s.Rejected += int64(out.Rejected)
	if out.Accepted == 0 {
		return out
	}
	if l.scoring() {
		l.score(a, &out)
	}
	s.Window.Append(a.Rows, a.times)
	s.Arrived = max(s.Arrived, nanos(m.At))
	return out
}

// respell returns t with the given names for the columns that they match in
// another case, so that the window keeps each such field in one column. Of any
// other field it merges the spellings.
func respell(t *schemas.Table, names schemas.Names) *schemas.Table {
	for _, name := range names {
		if c := t.Find(name); c != nil && c.Name != name && !slices.Contains(names, c.Name) {
			t = t.Slice(0, t.Rows)
			t.Find(name).Name = name
		}
	}
	return t.MergeCases(names)
}

// screen sets the unusable rows aside, and reports them.
func (l *Loop) screen(m Message, out *Outcome) *arrivals {
	a := &arrivals{Message: m, first: l.s.Window.Last + 1, screened: batch.Screen(l.s.Spec, m.Rows)}
	usable := a.screened.Usable
	out.Accepted, out.Rejected, out.Rejections = len(usable), len(a.screened.Rejected), a.screened.Rejected
	a.times = rowTimes(a.screened, m.Rows.Rows, m.At)
	if out.Rejected > 0 {
		a.Rows = m.Rows.Take(usable)
		for k, i := range usable {
			a.times[k] = a.times[i]
		}
		a.times = a.times[:len(usable)]
	}
	if l.served != nil {
		out.Unreadable = l.served.Unreadable(a.Rows)
	}
	for i := range out.Rejections {
		out.Rejections[i].Row += out.Skipped
	}
	for i := range out.Unreadable {
		out.Unreadable[i].Row = usable[out.Unreadable[i].Row] + out.Skipped
	}
	return a
}

// y returns the targets of accepted row i.
func (a *arrivals) y(i int) []float64 { return a.screened.At(a.screened.Usable[i]) }

// rowTimes returns each row's event time, or without a time field its arrival
// time, in Unix milliseconds. An unreadable time is NaN.
func rowTimes(s *batch.Screened, rows int, arrival time.Time) []float64 {
	times := make([]float64, rows)
	for i := range times {
		switch {
		case s.Times == nil:
			times[i] = float64(nanos(arrival) / 1e6)
		case s.Times[i].IsZero():
			times[i] = math.NaN()
		default:
			times[i] = float64(s.Times[i].UnixMilli())
		}
	}
	return times
}
