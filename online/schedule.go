package online

import "time"

// schedule remembers the last refit that was started.
type schedule struct {
	// Row is the last row that it saw, or 0, and Rows the size of its window.
	Row  int64
	Rows int
	// At is when it started, in Unix nanoseconds.
	At int64
	// Urgent asks for the next one at once, after a change of spec.
	Urgent bool
	// Reviewed is the last row of the latest refit that chose its recency anew.
	Reviewed int64
}

// Needed is how many more rows the window needs before it can be fitted.
func (l *Loop) Needed() int { return max(l.s.Spec.MinRows-l.WindowRows(), 0) }

// Due reports whether a refit should start. If not, next is when one will be
// due without more rows, or the zero time if only rows can bring one.
func (l *Loop) Due(now time.Time) (due bool, next time.Time) {
	s := &l.s
	fresh := s.Window.Last - s.Schedule.Row
	enough := int64(s.Spec.RefitRows)
	if enough == 0 {
		enough = int64(max(s.Schedule.Rows/10, 1))
	}
	due = s.Schedule.Urgent || s.Schedule.Row == 0 || fresh >= enough || s.reviewDue()
	if !due && fresh > 0 && s.Schedule.At != 0 {
		next = fromNanos(s.Schedule.At).Add(time.Duration(s.Spec.RefitEvery))
		due = !now.Before(next)
	}
	if due {
		return s.Window.Held >= s.Spec.MinRows && l.Needed() == 0, time.Time{}
	}
	return false, next
}

// Routine reports whether a refit that is due can wait a little at no cost: the spec
// sets no row count, nothing has changed, and the window has not grown by half.
func (l *Loop) Routine() bool {
	s := &l.s
	return s.Spec.RefitRows == 0 && !s.Schedule.Urgent && !s.reviewDue() && 2*s.Window.Held < 3*s.Schedule.Rows
}

// reviewDue reports whether a change brings a refit forward: when it is found,
// when enough rows have followed to judge the older ones by, and each time that
// these have tripled.
func (s *state) reviewDue() bool {
	since := s.Monitor.Change.Since
	had, has := s.Schedule.Reviewed-since, s.Window.Last-since
	switch {
	case since == 0:
		return false
	case s.Schedule.Reviewed < s.Monitor.Reported:
		return true
	case had < leastChanged:
		return has >= leastChanged
	}
	return had < settleRows && has >= 3*had
}

// Cut marks a refit of the present window as started. A checkpoint taken
// before the next message is that refit's input. If it fails, the next is due
// as if it had not.
func (l *Loop) Cut(now time.Time) {
	s := &l.s
	reviewed := s.Schedule.Reviewed
	if s.reviewDue() {
		reviewed = s.Window.Last
	}
	s.Schedule = schedule{Row: s.Window.Last, Rows: l.WindowRows(), At: nanos(now), Reviewed: reviewed}
}
