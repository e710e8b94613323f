package backtest

import (
	"cmp"
	"slices"
	"time"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/online"
	"github.com/ogive-project/ogive/schemas"
)

// input is the usable rows of one table, in the order in which they are asked about.
type input struct {
	table    *schemas.Table
	screened *batch.Screened
	// numbers holds each row's number in the whole input, from 1.
	numbers []int64
	// lags holds how many rows the table asks about between a row's features and its outcome.
	lags []int
	// scored says of each row whether a model could answer it.
	scored []bool
}

// newInput joins and orders a table that follows the given number of rows.
func newInput(spec schemas.Spec, t *schemas.Table, before int64) (*input, []batch.Rejection) {
	joined := online.Join(spec, t)
	screened := batch.Screen(spec, joined.Table)
	for k := range screened.Rejected {
		screened.Rejected[k].Row = joined.Asked[screened.Rejected[k].Row]
	}
	order := slices.Clone(screened.Usable)
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(joined.Asked[a], joined.Asked[b]) })
	lags := make([]int, joined.Table.Rows)
	for k, i := range order {
		later, _ := slices.BinarySearchFunc(order[k+1:], joined.Answered[i], func(j, row int) int { return cmp.Compare(joined.Asked[j], row) })
		lags[i] = later
	}
	if screened.Times != nil {
		byFields := fieldOrder(screened.Table, spec.Target)
		slices.SortStableFunc(order, func(a, b int) int {
			if c := screened.Times[a].Compare(screened.Times[b]); c != 0 {
				return c
			}
			return byFields(a, b)
		})
	}
	in := &input{table: screened.Table.Take(order), scored: make([]bool, len(order))}
	in.screened = batch.Screen(spec, in.table)
	for _, i := range order {
		in.numbers, in.lags = append(in.numbers, before+1+int64(joined.Asked[i])), append(in.lags, lags[i])
	}
	return in, screened.Rejected
}

// fieldOrder compares two rows of t by all their fields but the targets. It puts the
// rows of one time in the same order, however the file was sorted.
func fieldOrder(t *schemas.Table, targets schemas.Names) func(a, b int) int {
	return func(a, b int) int {
		for j := range t.Columns {
			if c := &t.Columns[j]; !slices.Contains(targets, c.Name) {
				v, w := c.Value(a), c.Value(b)
				if order := cmp.Or(cmp.Compare(v.Kind, w.Kind), cmp.Compare(v.Number, w.Number), cmp.Compare(v.Text, w.Text)); order != 0 {
					return order
				}
			}
		}
		return 0
	}
}

// time returns the time of row i, which is zero if rows have none.
func (in *input) time(i int) time.Time {
	if in.screened.Times == nil {
		return time.Time{}
	}
	return in.screened.Times[i]
}

// weight is what row i counts for in the scores.
func (in *input) weight(i int) float64 { return in.screened.Weight(i) * in.screened.Count(i) }

// pendingRow is a row whose outcome is on its way.
type pendingRow struct {
	in *input
	i  int
	// due is how many rows must have been asked about before it is observed.
	due int64
}

// pending holds rows in the order in which they fall due.
type pending []pendingRow

func (p *pending) add(row pendingRow) {
	place, _ := slices.BinarySearchFunc(*p, row.due+1, func(r pendingRow, due int64) int { return cmp.Compare(r.due, due) })
	*p = slices.Insert(*p, place, row)
}

// due reports whether the first row may be observed, when so many rows have been
// asked about and the next must see none from the time unseen on.
func (p pending) due(asked int64, unseen time.Time) bool {
	return len(p) > 0 && p[0].due <= asked && (unseen.IsZero() || p[0].in.time(p[0].i).Before(unseen))
}

// take removes the first row, with those after it that are due and share its
// time, and returns their range in their input.
func (p *pending) take(asked int64) (in *input, from, to int) {
	in, from, to = (*p)[0].in, (*p)[0].i, (*p)[0].i+1
	at := in.time(from)
	for *p = (*p)[1:]; len(*p) > 0 && !at.IsZero(); *p = (*p)[1:] {
		if next := (*p)[0]; next.in != in || next.i != to || next.due > asked || !in.time(to).Equal(at) {
			break
		}
		to++
	}
	return in, from, to
}

// steps decides how recent the outcomes may be that a question sees.
type steps struct {
	ahead int
	// times holds the latest distinct times asked about, at most ahead of them.
	times []time.Time
	// latest is the greatest time observed.
	latest time.Time
	// regular says whether model knows a step.
	model   *batch.Model
	regular bool
}

// firstUnseen returns the earliest time whose outcomes a question about the time
// at must not see, or zero if rows have no time. The model may be nil.
func (s *steps) firstUnseen(at time.Time, model *batch.Model) time.Time {
	if s.ahead == 1 || at.IsZero() {
		return at
	}
	if len(s.times) == 0 || !at.Equal(s.times[len(s.times)-1]) {
		s.times = append(s.times[max(len(s.times)+1-s.ahead, 0):], at)
	}
	if model != s.model {
		history := model.Describe().History
		s.model, s.regular = model, history != nil && history.Step != ""
	}
	if s.regular {
		return model.AddSteps(at, 1-s.ahead)
	}
	return s.times[0]
}

func (s *steps) observed(at time.Time) {
	if at.After(s.latest) {
		s.latest = at
	}
}

// saw reports whether an outcome from the given time on has been observed,
// where that breaks the promise of asking several steps ahead.
func (s *steps) saw(unseen time.Time) bool { return s.ahead > 1 && !s.latest.Before(unseen) }
