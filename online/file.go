package online

import (
	"context"
	"slices"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/online/internal/join"
	"github.com/ogive-project/ogive/online/internal/window"
	"github.com/ogive-project/ogive/schemas"
)

// Joined is a table in which the rows that share an id have become one row.
type Joined struct {
	// Table holds the rows that are whole, and those that were rejected or skipped.
	Table *schemas.Table
	// Asked and Answered give, for each of them, the row of the input that brought
	// its features, and the last one that changed it. Answered rises.
	Asked, Answered []int
	// Waiting counts the ids that never became whole, and Replaced the rows that
	// repeated an id.
	Waiting, Replaced int
}

// Join joins the rows of a file by the spec's id, as a live model would. A file
// has no clock, so no row expires.
func Join(spec schemas.Spec, t *schemas.Table) Joined {
	if len(spec.ID) == 0 {
		return Joined{Table: t, Asked: indices(t.Rows), Answered: indices(t.Rows)}
	}
	j, s := join.New(), batch.Screen(spec, t)
	whole := j.Add(join.Message{Spec: &spec, Screened: s, First: 1, Window: new(window.Buffer)})
	unused := slices.Clone(s.Skipped)
	for _, r := range s.Rejected {
		unused = append(unused, r.Row)
	}
	table, asked, answered := s.Table.Take(unused), slices.Clone(unused), unused
	table.AppendTable(whole.Screened.Table)
	for _, r := range whole.Rows {
		asked, answered = append(asked, r.Asked), append(answered, r.Position)
	}
	order := indices(table.Rows)
	slices.SortFunc(order, func(a, b int) int { return answered[a] - answered[b] })
	return Joined{
		Table: table.Take(order), Asked: schemas.Take(asked, order), Answered: schemas.Take(answered, order),
		Waiting: j.Waiting(), Replaced: int(j.Replaced),
	}
}

// Fit fits a model to the rows of a file, and leaves it in the state that a live
// model reaches when it imports them. It is [batch.Fit] after [Join]. With a time
// field, the model also holds the correction that its latest rows ask for.
func Fit(ctx context.Context, spec schemas.Spec, t *schemas.Table, o batch.Options) (*batch.Model, error) {
	if err := batch.CheckSpec(spec); err != nil {
		return nil, err
	}
	joined := Join(spec, t)
	o.Weights, o.Numbers = schemas.Take(o.Weights, joined.Answered), schemas.Take(o.Numbers, joined.Answered)
	m, err := batch.Fit(ctx, spec, joined.Table, o)
	if err != nil || spec.Time == "" {
		return m, err
	}
	state := m.Adopt(nil, nil)
	c := firstCorrection(m, state, joined.Table, int64(joined.Table.Rows))
	publish(state, &c, 0, c.CorrectedKeys())
	return m.WithState(state), nil
}
