package batch

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/batch/internal/density"
	"github.com/ogive-project/ogive/schemas"
)

// Options tune one fit. The zero Options is a cold fit on all cores.
type Options struct {
	// Previous is the model that this one replaces. The fit starts from its
	// choices, where they still apply.
	Previous *Model
	// State, if set, holds history from before the table's rows. The fit only
	// reads it.
	State *State
	// Weights, by row of the table, multiply those of the spec's weight field.
	Weights []float64
	// Numbers, by row of the table, are the rows' rising numbers in their
	// stream, so that a row keeps its fold from one fit to the next.
	Numbers []int64
	// Windowed says that the table is already the spec's window.
	Windowed bool
	// Workers bounds the cores in use; 0 means all. It never changes the model.
	Workers int
	// Progress, if set, is told the share of the work that is done.
	Progress func(fraction float64)
}

// CheckSpec checks a spec, and that its basis and learner are registered.
func CheckSpec(spec schemas.Spec) error { return cmp.Or(spec.Validate(), density.CheckSpec(spec)) }

// Fit fits a model to the rows of t that [Screen] finds usable.
func Fit(ctx context.Context, spec schemas.Spec, t *schemas.Table, o Options) (m *Model, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			m, err = nil, fmt.Errorf("the fit panicked: %v", cause)
		}
	}()
	if err := CheckSpec(spec); err != nil {
		return nil, err
	}
	spec = spec.WithDefaults()
	screened := Screen(spec, t)
	rows := o.chooseRows(spec, screened)
	if len(rows) < schemas.MinFitRows {
		return nil, tooFewRows(len(rows), screened.Rejected)
	}
	if len(rows) < t.Rows || !slices.IsSorted(rows) {
		t = t.Take(rows)
	}
	times := take(screened.Times, rows)
	m = &Model{spec: spec, zone: spec.Zone(), rows: len(rows), state: new(State)}
	if times != nil {
		m.span = &schemas.Span{First: times[0].Format(time.RFC3339), Last: times[len(times)-1].Format(time.RFC3339)}
	}
	if m.features, err = feature.Infer(spec, t, times); err != nil {
		return nil, err
	}
	previous := m.inherit(o.Previous)
	x := new(feature.Matrix)
	m.features.Encode(x, t, times)
	training := trainingSet{x: x, features: m.features, weights: o.weights(screened, rows), numbers: take(o.Numbers, rows), timed: times != nil}
	for _, y := range screened.Y {
		training.y = append(training.y, take(y, rows))
	}
	if m.estimator, err = fitEstimator(ctx, spec, training, previous.estimator, o); err != nil {
		return nil, err
	}
	return m, nil
}

// inherit adopts the previous model's encoding of the features and returns
// that model, or returns an empty one if the fit has to start cold.
func (m *Model) inherit(previous *Model) *Model {
	if previous == nil || !slices.Equal(previous.spec.Target, m.spec.Target) {
		return new(Model)
	}
	features, ok := m.features.Inherit(previous.features)
	if !ok {
		return new(Model)
	}
	m.features = features
	return previous
}

// chooseRows returns the rows to learn from, oldest first.
func (o Options) chooseRows(spec schemas.Spec, s *Screened) []int {
	rows := slices.DeleteFunc(slices.Clone(s.Usable), func(i int) bool { return o.weight(s, i) == 0 })
	if s.Times != nil {
		slices.SortStableFunc(rows, func(a, b int) int { return s.Times[a].Compare(s.Times[b]) })
	}
	if o.Windowed || len(rows) == 0 {
		return rows
	}
	if age := time.Duration(spec.WindowAge); age > 0 && s.Times != nil {
		rows = withinAge(rows, s.Times, age)
	}
	if spec.Window > 0 {
		rows = rows[max(0, len(rows)-spec.Window):]
	}
	return rows
}

// withinAge keeps the sorted rows that are at most age older than the newest.
// A few rows far ahead of all others have wild timestamps, and do not set the
// newest time.
func withinAge(rows []int, times []time.Time, age time.Duration) []int {
	newest := len(rows) - 1
	for k := max(0, newest-(len(rows)+99)/100); k < newest; k++ {
		if times[rows[k+1]].Sub(times[rows[k]]) > age {
			newest = k
		}
	}
	oldest := times[rows[newest]].Add(-age)
	return rows[slices.IndexFunc(rows, func(i int) bool { return !times[i].Before(oldest) }):]
}

func (o Options) weight(s *Screened, i int) float64 {
	if o.Weights == nil {
		return s.Weight(i)
	}
	return o.Weights[i] * s.Weight(i)
}

// weights returns the rows' weights with a mean of 1, or nil if they are equal.
func (o Options) weights(s *Screened, rows []int) []float64 {
	weights, total := make([]float64, len(rows)), 0.0
	for k, i := range rows {
		weights[k] = o.weight(s, i)
		total += weights[k]
	}
	if slices.Min(weights) == slices.Max(weights) {
		return nil
	}
	for k := range weights {
		weights[k] *= float64(len(rows)) / total
	}
	return weights
}

// take returns the given entries of values, or nil if values is nil.
func take[T float64 | int64 | time.Time](values []T, rows []int) []T {
	if values == nil {
		return nil
	}
	taken := make([]T, len(rows))
	for k, i := range rows {
		taken[k] = values[i]
	}
	return taken
}

func tooFewRows(rows int, rejected []Rejection) error {
	message := fmt.Sprintf("a fit needs at least %d usable rows, and there are %d", schemas.MinFitRows, rows)
	if len(rejected) > 0 {
		first := rejected[0]
		message += fmt.Sprintf("; %d were rejected, the first (row %d) for its %q: %s", len(rejected), first.Row+1, first.Field, first.Cause)
	}
	return schemas.Errorf(schemas.CodeBadRequest, "%s", message)
}
