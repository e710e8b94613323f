package online

import (
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/ogive-project/ogive/online/internal/monitor"
)

// Unless the spec sets a count, a refit is due when the new rows make up a share
// of the window. That share doubles after each refit that gained next to nothing,
// so a steady stream is not refitted for no return. It halves after any other
// refit. It starts again after drift or an update. It stays at its least for rows that
// depend on those before them, unless the model follows that by their history: doubling
// costs 1% of CRPS on the bike and pm25 streams of `ogive-bench drift backtests`.
const (
	leastRefitShare = 0.1
	mostRefitShare  = 0.8
)

// Rows depend on those before them when, among the last serialRows, being above
// the median has an autocorrelation beyond serialCorrelation: four standard errors.
const (
	serialRows        = 400
	serialCorrelation = 0.2
)

// A backfill brings a review of which rows count once it has leastBackfill rows,
// and one for every windowPerBackfill of the window. Fewer barely move a fit.
const (
	leastBackfill     = 50
	windowPerBackfill = 100
)

// schedule remembers the last refit that was started.
type schedule struct {
	// Row is the last row that it saw, or 0. Learned is how many had entered the
	// window by then, and Rows how many that held.
	Row     int64 `json:"row"`
	Learned int64 `json:"learned"`
	Rows    int   `json:"rows"`
	// At is when it started, in Unix nanoseconds.
	At int64 `json:"at"`
	// Share is the part of Rows that brings the next one, if above leastRefitShare.
	Share float64 `json:"share"`
	// Futile says that the model on trial has been no better than its predecessor.
	Futile bool `json:"futile"`
	// Urgent asks for the next one at once, after a change of spec.
	Urgent bool `json:"urgent"`
	// Reviewed is the last row of the latest refit that chose its recency anew.
	Reviewed int64 `json:"reviewed"`
	// Late counts the late rows since the last refit. Backfill, unless 0, says that
	// this followed a backfill, which began no earlier than that row.
	Late     int   `json:"late"`
	Backfill int64 `json:"backfill"`
}

// Needed is how many more rows the window needs before it can be fitted.
func (l *Loop) Needed() int { return max(l.spec.MinRows-l.WindowRows(), 0) }

// Due reports whether a refit should start. If not, next is when one will be
// due without more rows, or the zero time if only rows can bring one.
func (l *Loop) Due(now time.Time) (due bool, next time.Time) {
	s := &l.schedule
	fresh, enough := l.totals.Learned-s.Learned, int64(l.spec.RefitRows)
	if enough == 0 {
		enough = max(int64(float64(s.Rows)*max(s.Share, leastRefitShare)), 1)
	}
	due = s.Urgent || s.Row == 0 || fresh >= enough || l.reviewDue()
	if !due && fresh > 0 && s.At != 0 {
		next = fromNanos(s.At).Add(time.Duration(l.spec.RefitEvery))
		due = !now.Before(next)
	}
	if due {
		return l.Needed() == 0, time.Time{}
	}
	return false, next
}

// Routine reports whether a refit that is due can wait a little at no cost: the spec
// sets no row count, nothing has changed, and the window has not grown by half.
func (l *Loop) Routine() bool {
	return l.spec.RefitRows == 0 && !l.schedule.Urgent && !l.reviewDue() && 2*l.window.buffer.Len() < 3*l.schedule.Rows
}

// reviewDue reports whether a change brings a refit forward: when it is found,
// when enough rows have followed to judge the older ones by, and each time that
// these have tripled.
func (l *Loop) reviewDue() bool {
	since, reported := l.monitor.Change()
	had, has := l.schedule.Reviewed-since, l.totals.Accepted-since
	switch {
	case since == 0:
		return false
	case l.schedule.Reviewed < reported:
		return true
	case had < leastChanged:
		return has >= leastChanged
	}
	return had < monitor.SettleRows && has >= 3*had
}

// Cut marks a refit of the present window as started. A checkpoint taken
// before the next message is that refit's input. If it fails, the next is due
// as if it had not.
func (l *Loop) Cut(now time.Time) {
	last, history := l.schedule, l.scoring() && l.served.model.UsesHistory()
	next := schedule{Row: l.totals.Accepted, Learned: l.totals.Learned, Rows: l.WindowRows(), At: nanos(now), Reviewed: last.Reviewed}
	switch {
	case l.reviewDue():
		next.Reviewed = next.Row
	case last.Urgent, !history && l.serial():
	case last.Futile:
		next.Share = min(2*max(last.Share, leastRefitShare), mostRefitShare)
	default:
		next.Share = last.Share / 2
	}
	// A model that follows each entity's history takes old rows for what they are.
	if last.Late >= max(leastBackfill, next.Rows/windowPerBackfill) && l.scoring() && !history {
		next.Backfill = last.Row + 1
	}
	l.schedule = next
}

// serial reports whether the first target depends on its value in the row before.
func (l *Loop) serial() bool {
	t := l.Latest(serialRows)
	y := slices.DeleteFunc(t.Column(l.spec.Target[0]).Dense(t.Rows).Numbers, math.IsNaN)
	if len(y) < leastRows {
		return false
	}
	median, above := slices.Sorted(slices.Values(y))[len(y)/2], make([]float64, len(y))
	for i := range y {
		if y[i] > median {
			above[i] = 1
		}
	}
	return math.Abs(stat.Correlation(above[1:], above[:len(y)-1], nil)) > serialCorrelation
}
