package batch

import (
	"cmp"
	"errors"
	"slices"

	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/batch/internal/history"
	"github.com/ogive-project/ogive/batch/internal/history/forecast"
	"github.com/ogive-project/ogive/schemas"
)

// findEntities numbers the rows' keys, and returns them with each row's number.
func (f *fit) findEntities() (keys []string, entity []int32) {
	numbers, count := make(map[string]int32), 0
	entity = make([]int32, f.table.Rows)
	for i, key := range f.model.boundKeys(f.table) {
		if entity[i] = codeOf(numbers, key, &count); count > len(keys) {
			keys = append(keys, key)
		}
	}
	return keys, entity
}

// fitHistory decides whether and how the model uses history, and gives it its
// state. With history, it replaces the rows of the training set by examples.
func (f *fit) fitHistory(s *trainingSet) error {
	m := f.model
	m.state = &State{layout: m.layout()}
	// Gaussian-process margins cannot read a history, so asking for them chooses none.
	wanted := f.times != nil && m.spec.Margins != schemas.GPMargins
	if m.spec.Horizon != nil {
		wanted = f.times != nil && *m.spec.Horizon > 0
	}
	if !wanted && len(m.key.Fields) == 0 {
		return nil
	}
	keys, entity := f.findEntities()
	keeps := f.keepsChoices && slices.Equal(m.key.Fields, f.previous.key.Fields)
	if m.key.Entities = len(keys); !wanted || keeps && f.previous.history == nil && !f.previous.waiting {
		return nil
	}
	entities := len(keys)
	if f.State != nil {
		held, _ := f.State.Size()
		entities = max(entities, held)
	}
	options := forecast.Options{Spec: m.spec, Workers: f.Workers, Capacity: func(width int) int { return capacity(entities, width) }}
	if keeps {
		options.Previous = f.previous.history
	}
	fitted, err := forecast.Fit(f.ctx, forecast.Data{
		Times: f.instants, Entity: entity, Keys: keys, Y: s.y, Weights: s.weights, X: s.x, Features: m.features, Key: m.key.Fields,
		Numbers: func(name string) []float64 { return bounded(findOrBlank(f.table, name).Numbers) },
		Earlier: f.earlier,
	}, options)
	switch {
	case errors.Is(err, forecast.ErrTooShort):
		// The first fits of a large panel see a step or two. The state gathers more.
		m.waiting = len(keys) > 1
		m.state = &State{layout: m.layout()}
		m.Update(m.state, f.table)
		return nil
	case errors.Is(err, forecast.ErrNoUse):
		return nil
	case err != nil:
		return err
	}
	m.history, f.keptHistory = fitted.Model, fitted.Kept
	m.state = newState(m.layout(), keys, fitted.Series)
	*s = examplesOf(s, f.instants, fitted.Examples, m.history.Columns())
	return nil
}

// bounded returns values with NaN for those that a history does not keep.
func bounded(values []float64) []float64 {
	values = slices.Clone(values)
	for i, v := range values {
		values[i] = boundedValue(v)
	}
	return values
}

// earlier returns a copy of the rows that [Options.State] holds of a key.
func (f *fit) earlier(key string, fields []string) *history.Series {
	wanted := slices.Concat(f.model.spec.Target, fields)
	if s := f.State; s != nil {
		s.mutex.RLock()
		defer s.mutex.RUnlock()
		if columns := s.layout.columnsOf(wanted, f.model.spec.Target); columns != nil && slices.Equal(s.layout.Key, f.model.key.Fields) {
			return s.entities[key].rows().Select(columns)
		}
	}
	return history.NewSeries(len(wanted))
}

// newState returns the state that holds the latest rows of each key's series.
func newState(layout stateLayout, keys []string, series []*history.Series) *State {
	s, order, latest := &State{layout: layout}, make([]int, len(keys)), make([]int64, len(keys))
	for e := range order {
		order[e], latest[e] = e, series[e].Time(series[e].Believed()-1)
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(latest[a], latest[b]), cmp.Compare(keys[a], keys[b])) })
	for _, e := range order {
		series[e].KeepLast(min(layout.Length, capacity(min(len(keys), schemas.MaxKeys), len(layout.Columns))))
		s.change(keys[e]).series, s.recent = series[e], latest[e]
	}
	s.floor = s.revision
	return s
}

// examplesOf returns the training set of the examples that were drawn from rows
// at the given times.
func examplesOf(rows *trainingSet, times []int64, e *forecast.Examples, columns *forecast.Columns) trainingSet {
	s := trainingSet{x: e.X, y: e.Y, timed: true, features: describeColumns(rows.features, e.X, columns.Names)}
	// Entities share their shocks, so the examples of one time share a number, and
	// with it a fold. It is the least of their rows' numbers. Rows from before the
	// table count back from its first.
	var first int64
	if rows.numbers != nil {
		first = slices.Min(rows.numbers)
	}
	offset := max(-first-int64(e.Rows[0]), 0) // keeps the numbers from being negative
	for from, to := 0, 0; from < len(e.Rows); from = to {
		for to < len(e.Rows) && e.Times[to] == e.Times[from] {
			to++
		}
		number := first + int64(e.Rows[from])
		if row := e.Rows[from]; row >= 0 {
			begin, _ := slices.BinarySearch(times, times[row])
			end, _ := slices.BinarySearch(times, times[row]+1)
			if number = int64(begin); rows.numbers != nil {
				number = slices.Min(rows.numbers[begin:end])
			}
		}
		s.numbers = append(s.numbers, slices.Repeat([]int64{offset + number}, to-from)...)
	}
	s.weights, s.counts = takeOrOne(rows.weights, e.Rows), takeOrOne(rows.counts, e.Rows)
	if columns.Margins != nil {
		s.uses = &columnUses{Margins: columns.Margins, Tau: columns.Tau, Comovement: columns.Comovement, Outcomes: e.Rows}
	}
	return s
}

// describeColumns returns the features with a field for each further column of x.
// Those are already of about unit size, so they are described and not encoded.
func describeColumns(features *feature.Set, x *feature.Matrix, names []string) *feature.Set {
	const sampled = 500
	all := &feature.Set{Fields: slices.Clone(features.Fields), Spelled: true}
	for j := len(all.Fields); j < len(names); j++ {
		values := []float64{0}
		for i := 0; i < x.Rows; i += 1 + x.Rows/sampled {
			if v := x.Row(i)[j]; v == v {
				values = append(values, float64(v))
			}
		}
		slices.Sort(values)
		all.Fields = append(all.Fields, feature.Field{Name: names[j], Scale: 1, Lo: values[0], Median: values[len(values)/2], Hi: values[len(values)-1]})
	}
	return all
}

// takeOrOne returns the given entries of values, with 1 for a negative row, or nil if values is nil.
func takeOrOne(values []float64, rows []int32) (taken []float64) {
	for k := 0; values != nil && k < len(rows); k++ {
		if taken = append(taken, 1); rows[k] >= 0 {
			taken[k] = values[rows[k]]
		}
	}
	return taken
}
