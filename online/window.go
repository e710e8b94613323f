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

// roomyWindow is the share of its budget under which a window that wide rows
// have shortened is growing again.
const roomyWindow = 0.9

// rowWindow is the rows that a refit learns from: the latest by event time, or
// by arrival if the spec has no time field.
type rowWindow struct {
	buffer *window.Buffer
	// Age is followed only for a window by age of event times.
	Age window.Age `json:"age"`
	// Shortened, unless 0, is the number of rows to which wide rows hold it.
	Shortened int `json:"shortened"`
}

func byEventAge(spec *schemas.Spec) bool { return spec.Time != "" && spec.WindowAge > 0 }

// add appends rows that arrived at the given time, in Unix milliseconds or 0,
// and removes those that no longer fit.
func (w *rowWindow) add(spec *schemas.Spec, t *schemas.Table, stamps []window.Stamp, arrived float64) {
	latest, length := 0.0, float64(time.Duration(spec.WindowAge).Milliseconds())
	if arrived != 0 {
		latest = arrived + window.Tolerance
	}
	limits := window.Limits{Rows: spec.Window, MinRows: spec.MinRows, From: math.Inf(-1)}
	if byEventAge(spec) {
		times := make([]float64, 0, len(stamps))
		for _, s := range stamps {
			if !math.IsNaN(s.Time) {
				times = append(times, s.Time)
			}
		}
		if w.Age.Add(times, window.AgeRule{Length: length, Support: spec.MinRows, Latest: latest}); w.Age.Known {
			limits.From = w.Age.End - length
		}
		latest = 0 // Age has its own way with wild times
	} else if length > 0 {
		limits.From = arrived - length
	}
	w.buffer.Append(t, stamps, latest)
	switch _, shortened := w.buffer.Trim(limits); {
	case shortened:
		w.Shortened = w.buffer.Len()
	case w.buffer.Len() == spec.Window || w.buffer.Fullness(spec.Window) < roomyWindow:
		w.Shortened = 0
	}
}

// holds reports whether a buffered row lies in the window. One whose time is
// not yet believed does not.
func (w *rowWindow) holds(s window.Stamp) bool { return !w.Age.Known || s.Time <= w.Age.End }

func (w *rowWindow) len(spec *schemas.Spec) int {
	if !byEventAge(spec) || !w.Age.Known {
		return w.buffer.Len()
	}
	return w.buffer.Len() - w.buffer.After(w.Age.End)
}

// compareStamps orders rows in time, and those of one time by arrival.
func compareStamps(a, b window.Stamp) int {
	return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.Number, b.Number))
}

// latest returns the test for the window's latest n rows.
func (w *rowWindow) latest(n int) func(window.Stamp) bool {
	if n >= w.buffer.Len() {
		return w.holds
	}
	stamps := slices.DeleteFunc(slices.Collect(w.buffer.Stamps()), func(s window.Stamp) bool { return !w.holds(s) })
	if n >= len(stamps) {
		return w.holds
	}
	slices.SortFunc(stamps, compareStamps)
	before := stamps[len(stamps)-max(n, 0)-1]
	return func(s window.Stamp) bool { return w.holds(s) && compareStamps(s, before) > 0 }
}

// Latest returns a copy of the window's latest n rows, or of all if it has
// fewer, in order of arrival. It has the fields that a fit may use.
func (l *Loop) Latest(n int) *schemas.Table {
	t, _ := l.rows(l.window.latest(n))
	return t
}

// rows returns a copy of the wanted rows, with the fields that a fit may use.
func (l *Loop) rows(wanted func(window.Stamp) bool) (*schemas.Table, []window.Stamp) {
	uses := usesOf(&l.spec, nil)
	t, stamps := l.window.buffer.Table(wanted, func(name string) bool { return uses(name) != window.Unused })
	t.KeepApart(l.spec.Ignore)
	return t, stamps
}

// usesOf says what the spec and the served model, which may be nil, do with each field.
func usesOf(spec *schemas.Spec, model *batch.Model) window.Uses {
	return func(name string) window.Use {
		switch {
		case join.IsNote(name), slices.Contains(spec.Required(), name), slices.Contains(spec.Features, name):
			return window.Needed
		case !spec.Offers(name):
			return window.Unused
		case slices.Contains(spec.Categorical, name):
			return window.Needed
		case model == nil:
			return window.Offered
		case model.Features().Index(name) >= 0, slices.Contains(model.KeyFields(), name):
			return window.Needed
		case model.Knows(name):
			return window.Declined
		}
		return window.Offered
	}
}

// rebound returns the window as it would be under another spec: without the
// fields that this ignores, and with the rows' times and ids read anew.
func (l *Loop) rebound(old, spec *schemas.Spec) rowWindow {
	next, arrived := rowWindow{buffer: &window.Buffer{Uses: usesOf(spec, nil)}}, millis(l.arrival())
	for t, stamps := range l.window.buffer.Parts(nil) {
		t.KeepApart(old.Ignore)
		s := batch.Screen(*spec, t)
		var kept []int
		for i := range stamps {
			if spec.Time != "" || old.Time != "" {
				stamps[i].Time = timeOf(s, i, arrived)
			}
			if stamps[i].ID = 0; s.IDs != nil {
				stamps[i].ID = join.Hash(s.IDs[i])
			}
			if _, skipped := slices.BinarySearch(s.Skipped, i); skipped {
				continue
			}
			if id := stamps[i].ID; id != 0 { // of the rows that turn out to share an id, the last stays
				next.buffer.Remove(id)
				kept = slices.DeleteFunc(kept, func(k int) bool { return stamps[k].ID == id })
			}
			kept = append(kept, i)
		}
		next.add(spec, s.Table.Take(kept), schemas.Take(stamps, kept), arrived)
	}
	return next
}

// timeOf returns the event time of row i, or without a time field its arrival
// time, in Unix milliseconds. An unreadable time is NaN.
func timeOf(s *batch.Screened, i int, arrived float64) float64 {
	switch {
	case s.Times == nil:
		return arrived
	case s.Times[i].IsZero():
		return math.NaN()
	}
	return float64(s.Times[i].UnixMilli())
}

// resetClock sets the clock by the window's rows.
func (l *Loop) resetClock() {
	if l.clock = (window.Clock{}); l.spec.Time == "" {
		return
	}
	for t, stamps := range l.window.buffer.Parts(func(s window.Stamp) bool { return !math.IsNaN(s.Time) }) {
		for i, key := range l.keys(t) {
			l.late(key, stamps[i], millis(l.arrival()))
		}
	}
}

// late passes a row to the clock, and reports whether it is late for the stream
// as a whole, and whether for its own entity too.
func (l *Loop) late(key string, s window.Stamp, arrived float64) (forStream, forKey bool) {
	if l.spec.Time == "" {
		return false, false
	}
	forStream = l.clock.Late(s.Time, arrived)
	if len(l.served.KeyFields) == 0 {
		return forStream, forStream
	}
	return forStream, l.clock.LateFor(key, s.Number, s.Time, forStream)
}
