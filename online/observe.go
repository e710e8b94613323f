package online

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/online/internal/join"
	"github.com/ogive-project/ogive/online/internal/window"
	"github.com/ogive-project/ogive/schemas"
)

// Message is the rows that arrived together.
type Message struct {
	// Rows is nil for a message that could not be read. It then counts as Lost
	// rejected rows, and at least one. The loop neither changes nor keeps the table.
	Rows *schemas.Table
	Lost int
	// At is when the message was stored. The zero time means that there is no
	// clock, so no row expires and no refit is due by time.
	At time.Time
	// Source names the file that the rows are imported from, and Offset is the
	// first row's position there. A row of a source counts once, however often
	// and in whatever order it is sent.
	Source string
	Offset int64
	// History marks rows that are not live, as those of a Source never are. They
	// raise no alerts, and have no scores.
	History bool
	// Visit, if set, is given the corrected prediction of each row that is scored,
	// with the row's position in Rows and whether it opened an incident. No row
	// is then left out of the scoring to save time.
	Visit func(i int, p *batch.Prediction, opened bool)
}

func (m *Message) live() bool { return m.Source == "" && !m.History }

// Outcome is what came of a message.
type Outcome struct {
	// Every row is accepted, rejected or skipped, as in [schemas.RowCounts].
	Accepted, Rejected, Skipped int
	// Expired counts the waiting rows whose time ran out.
	Expired int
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

// arrivals is the whole rows that a message brings.
type arrivals struct {
	*Message
	// screened holds them, and rows describes them.
	screened *batch.Screened
	rows     []join.Row
	// before is the number of rows that had been accepted before the message.
	before int64
}

// Observe scores a message's rows under the model and the correction that
// clients had before it, and then learns them.
func (l *Loop) Observe(m Message) (out Outcome) {
	if !m.At.IsZero() {
		out.Alerts = l.monitor.Tick(&l.spec, m.At)
		out.Expired = l.join.Expire(millis(m.At), l.spec.Await)
	}
	if m.Rows == nil {
		out.Rejected = max(m.Lost, 1)
		l.totals.Rejected += int64(out.Rejected)
		return out
	}
	before := l.totals.Accepted
	screened, positions := l.bind(&m, &out)
	if out.Accepted == 0 {
		return out
	}
	l.totals.Arrived = max(l.totals.Arrived, nanos(m.At))
	l.window.buffer.Uses = usesOf(&l.spec, l.served.model)
	defer func() { l.window.buffer.Uses = nil }() // which would keep the model alive

	a := &arrivals{Message: &m, before: before}
	l.joinRows(a, screened, &out)
	stamps := make([]window.Stamp, len(a.rows))
	for i := range a.rows {
		r := &a.rows[i]
		if l.spec.Time != "" || !r.Replaces {
			r.Time = timeOf(a.screened, i, millis(l.arrival()))
		}
		if stamps[i] = r.Stamp; positions != nil {
			r.Position = positions[r.Position]
		}
	}
	l.score(a.inTimeOrder(&l.spec), &out)
	l.window.add(&l.spec, a.screened.Table, stamps, millis(l.arrival()))
	l.forgetBursts()
	l.totals.Learned += int64(len(stamps))
	return out
}

// bind screens the rows that are new, and counts them. positions gives the place
// of each in the message, or is nil if all are new.
func (l *Loop) bind(m *Message, out *Outcome) (s *batch.Screened, positions []int) {
	t := m.Rows
	if m.Source != "" {
		if fresh := l.sources.advance(m.Source, m.Offset, t.Rows); len(fresh) < t.Rows {
			t, positions = t.Take(fresh), fresh
		}
	}
	var known []string
	if l.served.model != nil {
		known = l.served.model.Names()
	}
	s = batch.Screen(l.spec, t, known...)
	out.Accepted, out.Rejected, out.Rejections = len(s.Usable)+len(s.Partial), len(s.Rejected), s.Rejected
	out.Skipped = m.Rows.Rows - t.Rows + len(s.Skipped)
	out.Unreadable = slices.DeleteFunc(batch.Unreadable(l.spec, s.Table, l.served.model), func(r batch.Rejection) bool {
		_, usable := slices.BinarySearch(s.Usable, r.Row)
		_, partial := slices.BinarySearch(s.Partial, r.Row)
		return !usable && !partial
	})
	for _, faults := range [][]batch.Rejection{out.Rejections, out.Unreadable} {
		for k := 0; k < len(faults) && positions != nil; k++ {
			faults[k].Row = positions[faults[k].Row]
		}
	}
	l.totals.Accepted += int64(out.Accepted)
	l.totals.Rejected += int64(out.Rejected)
	l.totals.Skipped += int64(out.Skipped)
	return s, positions
}

// joinRows fills a with the whole rows that the screened ones bring.
func (l *Loop) joinRows(a *arrivals, s *batch.Screened, out *Outcome) {
	if len(l.spec.ID) == 0 {
		a.rows = make([]join.Row, len(s.Usable))
		for k, i := range s.Usable {
			a.rows[k] = join.Row{Stamp: window.Stamp{Number: a.before + 1 + int64(k)}, Position: i}
		}
		if a.screened = s; len(s.Usable) < s.Table.Rows {
			a.screened = s.Take(s.Usable)
		}
		return
	}
	m := join.Message{Spec: &l.spec, Screened: s, First: a.before + 1, Arrived: millis(l.arrival()), Live: a.live(), Window: l.window.buffer}
	if l.scoring() && a.live() {
		m.Note = func(t *schemas.Table) [][]float64 { return l.noteAnswers(t, a.At, out) }
	}
	joined := l.join.Add(m)
	a.screened, a.rows = joined.Screened, joined.Rows
	out.Expired += l.join.Expire(m.Arrived, l.spec.Await)
	if len(joined.Retracted) > 0 && l.scoring() {
		l.served.model.Retract(l.state, schemas.TableOf(joined.Retracted...))
	}
}

// inTimeOrder returns the rows in order of their event times.
func (a *arrivals) inTimeOrder(spec *schemas.Spec) *arrivals {
	earlier := func(a, b join.Row) int { return cmp.Compare(a.Time, b.Time) }
	if spec.Time == "" || slices.IsSortedFunc(a.rows, earlier) {
		return a
	}
	order := indices(len(a.rows))
	slices.SortStableFunc(order, func(i, j int) int { return earlier(a.rows[i], a.rows[j]) })
	return &arrivals{Message: a.Message, before: a.before, rows: schemas.Take(a.rows, order), screened: a.screened.Take(order)}
}

// indices returns 0, 1, … n−1.
func indices(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

// hasTarget reports whether y is a value, and not the NaN of a row that lacks
// some of its targets.
func hasTarget(y float64) bool { return !math.IsNaN(y) }
