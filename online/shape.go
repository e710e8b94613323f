package online

import (
	"context"
	"time"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/schemas"
)

// State returns what clients should be answered from.
func (l *Loop) State() *batch.State {
	s := new(batch.State)
	s.SetCorrection(l.Correction())
	return s
}

// Counts counts the loop's rows. It leaves Fitted to the caller.
func (l *Loop) Counts() schemas.RowCounts {
	return schemas.RowCounts{Accepted: l.Accepted(), Rejected: l.Rejected(), Window: l.WindowRows()}
}

// Resume raises the lifetime counts to those of a checkpoint that was lost.
func (l *Loop) Resume(c schemas.RowCounts) {
	l.s.Window.Last, l.s.Rejected = max(l.s.Window.Last, c.Accepted), max(l.s.Rejected, c.Rejected)
}

// Deadline is when a message with no rows would next change the loop.
func (l *Loop) Deadline() time.Time { return time.Time{} }

// Preview says what an update would do.
func (l *Loop) Preview(spec schemas.Spec) (absent schemas.Names, dropped int) {
	return nil, max(l.WindowRows()-spec.WithLiveDefaults().Window, 0)
}

// FitBytes is about how much memory a refit takes at its peak.
func (l *Loop) FitBytes() int64 { return 16<<20 + 20*int64(l.Bytes()) }

// Joined is a table in which rows with one id have become one row.
type Joined struct {
	// Table holds the rows that are whole, and those that cannot be used.
	Table *schemas.Table
	// Asked and Answered give, for each of them, the row of the input that
	// brought its features, and the row that made it whole.
	Asked, Answered []int
	// Waiting counts the ids that never became whole, and Replaced the rows
	// that repeated the id of a whole one.
	Waiting, Replaced int
}

// Join joins the rows of a file.
func Join(spec schemas.Spec, t *schemas.Table) Joined {
	j := Joined{Table: t}
	for i := range t.Rows {
		j.Asked, j.Answered = append(j.Asked, i), append(j.Answered, i)
	}
	return j
}

// Fit fits a model to the rows of a file, as a live model would.
func Fit(ctx context.Context, spec schemas.Spec, t *schemas.Table, o batch.Options) (*batch.Model, error) {
	return batch.Fit(ctx, spec, Join(spec, t).Table, o)
}
