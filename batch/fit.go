package batch

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/batch/internal/density"
	"github.com/ogive-project/ogive/batch/internal/learner/boost"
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
	f := &fit{Options: o, ctx: ctx, previous: cmp.Or(o.Previous, new(Model)), model: &Model{fitted: fitted{spec: spec.WithDefaults(), zone: spec.Zone()}}}
	training, err := f.gatherRows(t)
	if err != nil {
		return nil, err
	}
	f.reconsider()
	if err := f.chooseKey(); err != nil {
		return nil, err
	}
	m = f.model
	previous := f.inherit()
	training.features, training.x = m.features, new(feature.Matrix)
	m.features.Encode(training.x, f.table, f.times)
	m.background = chooseBackground(training.x)
	if err := f.fitHistory(&training); err != nil {
		return nil, err
	}
	if !f.keptHistory && (m.history != nil || f.previous.history != nil) {
		previous, m.chosen = nil, f.now
	}
	if m.estimator, err = fitEstimator(ctx, m.estimatorSpec(), training, previous, o); err != nil {
		return nil, err
	}
	return m, nil
}

// fit holds the state of one fit.
type fit struct {
	Options
	ctx   context.Context
	model *Model
	// previous is empty in a first fit.
	previous *Model
	// table holds the bound rows to learn from, oldest first, and y their targets.
	// times and instants, in Unix microseconds, are nil without a time field.
	table    *schemas.Table
	y        [][]float64
	times    []time.Time
	instants []int64
	now      choicePoint
	// keepsChoices says that the previous model's key and use of history still
	// stand, and keptHistory that its history model did carry over.
	keepsChoices, keptHistory bool
}

// gatherRows chooses the rows to learn from, and returns all of their training
// set but the features.
func (f *fit) gatherRows(t *schemas.Table) (s trainingSet, err error) {
	m := f.model
	var known schemas.Names
	if f.Previous != nil {
		known = f.Previous.features.Inputs()
	}
	screened := Screen(m.spec, t, known...)
	rows := f.chooseRows(m.spec, screened)
	if len(rows) < schemas.MinFitRows {
		return s, tooFewRows(len(rows), screened.Rejected)
	}
	if f.table = screened.Table; len(rows) < t.Rows || !slices.IsSorted(rows) {
		f.table = f.table.Take(rows)
	}
	for k, y := range screened.Y {
		f.y = append(f.y, schemas.Take(y, rows))
		if values := len(rows) - floats.Count(math.IsNaN, f.y[k]); values < schemas.MinFitRows {
			return s, schemas.Errorf(schemas.CodeBadRequest, "a fit needs at least %d values of each target, and %q has %d", schemas.MinFitRows, m.spec.Target[k], values)
		}
	}
	m.rows, f.times = len(rows), schemas.Take(screened.Times, rows)
	for _, at := range f.times {
		f.instants = append(f.instants, at.UnixMicro())
	}
	if f.times != nil {
		m.span = &schemas.Span{First: f.times[0].Format(time.RFC3339), Last: f.times[len(rows)-1].Format(time.RFC3339)}
	}
	return trainingSet{
		y: f.y, weights: f.weights(screened, rows), counts: schemas.Take(screened.Counts, rows),
		numbers: schemas.Take(f.Numbers, rows), timed: f.times != nil,
	}, nil
}

// choicePoint says on which rows a model's key and its use of history were chosen.
type choicePoint struct {
	Rows int `json:"rows"`
	// Last is the time of the latest of them, leaving out any wild ones.
	Last int64 `json:"last"`
}

// maxFresh is the share of new rows after which those choices are made afresh.
// It is the density's own, so that both start cold together.
const maxFresh = 0.7

// reconsider decides whether the previous model's choices still stand.
func (f *fit) reconsider() {
	m, then := f.model, f.previous.chosen
	f.now = choicePoint{Rows: m.rows}
	fresh := m.rows - then.Rows
	if f.instants != nil {
		f.now.Last = f.instants[m.rows-1-m.rows/1000]
		older, _ := slices.BinarySearch(f.instants, then.Last+1)
		fresh = max(fresh, m.rows-older)
	}
	f.keepsChoices = float64(fresh) <= maxFresh*float64(then.Rows) && 2*m.rows >= then.Rows && m.spec.Equal(f.previous.spec)
	if m.chosen = f.now; f.keepsChoices {
		m.chosen = then
	}
}

// inherit adopts the previous model's encoding of the features and returns its
// estimator, or returns nil if the estimator has to start cold.
func (f *fit) inherit() estimator {
	m := f.model
	if !slices.Equal(f.previous.spec.Target, m.spec.Target) {
		return nil
	}
	features, ok := m.features.Inherit(f.previous.features)
	if !ok {
		return nil
	}
	m.features = features
	return f.previous.estimator
}

// seriesFolds is how many folds a series has by default. Five score no better.
const seriesFolds = 3

// estimatorSpec is the spec as it applies to what the estimator learns. A support
// bounds the targets, and not their standardised errors.
func (m *Model) estimatorSpec() schemas.Spec {
	spec := m.spec
	if m.history != nil && m.history.Standardises() {
		spec.Support = nil
	}
	// Where the anchor has done most of the work, racing other starts and learners
	// gains about 1% on the forecasting benchmark, for four times the time.
	if m.history != nil && !m.history.FeaturesLead() && spec.Start == schemas.Auto && spec.Learner == schemas.Auto {
		spec.Start, spec.Learner = "location-scale", boost.Name
		if spec.Folds == schemas.DefaultFolds {
			spec.Folds = seriesFolds
		}
	}
	return spec
}

// chooseRows returns the rows to learn from, oldest first.
func (o Options) chooseRows(spec schemas.Spec, s *Screened) []int {
	rows := slices.DeleteFunc(slices.Clone(s.Usable), func(i int) bool { return o.weight(s, i) == 0 })
	if s.Times != nil {
		// Rows of one time are shuffled by their targets, so that a file's order plays no part.
		shuffled := func(i int) uint64 { return bits.RotateLeft64(math.Float64bits(s.Y[0][i]), 32) * 0x9e3779b97f4a7c15 }
		slices.SortStableFunc(rows, func(a, b int) int {
			return cmp.Or(s.Times[a].Compare(s.Times[b]), cmp.Compare(shuffled(a), shuffled(b)))
		})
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

func tooFewRows(rows int, rejected []Rejection) error {
	message := fmt.Sprintf("a fit needs at least %d usable rows, and there are %d", schemas.MinFitRows, rows)
	if len(rejected) > 0 {
		first := rejected[0]
		message += fmt.Sprintf("; %d were rejected, the first (row %d) for its %q: %s", len(rejected), first.Row+1, first.Field, first.Cause)
	}
	return schemas.Errorf(schemas.CodeBadRequest, "%s", message)
}
