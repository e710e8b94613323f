package joint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/batch/internal/density/target"
	"github.com/ogive-project/ogive/batch/internal/fold"
	"github.com/ogive-project/ogive/copula"
	"github.com/ogive-project/ogive/copula/family"
	"github.com/ogive-project/ogive/schemas"
)

// Data holds the rows of a fit, which never changes them.
type Data struct {
	X *feature.Matrix
	// Set is the features that X encodes.
	Set     *feature.Set
	Targets []string
	// Y has a column of raw values for each target. They are finite, or NaN where a
	// row lacks the target.
	Y [][]float64
	// Weights, Counts, Numbers and Timed are as in density.Data.
	Weights, Counts []float64
	Numbers         []int64
	Timed           bool
	// Uses is nil unless the rows are examples drawn from a history.
	Uses *Uses
}

// Uses says which columns and examples each part of a model reads.
type Uses struct {
	// Margins has those of each target's margin.
	Margins [][]int
	// Tau has those along which any pair's τ may vary.
	Tau []int
	// Comovement has, for each of some memories, the running correlation of
	// every two targets, in the order (0,1), (0,2), (1,2), (0,3) and so on.
	Comovement [][]int
	// Outcomes identifies the outcome behind each example. Those of one outcome come
	// together, the best informed first, and the copula learns from that one.
	Outcomes []int32
}

// Options tune one fit.
type Options struct {
	// Spec gives Margins, Family, Calibration and Seed, and the settings of
	// series margins.
	Spec schemas.Spec
	// Previous is the model of the same targets to start from. Its features may differ.
	Previous *Model
	// Workers bounds the cores in use; 0 means all. It never changes the model.
	Workers int
	// Progress, if set, is told the share of the work that is done.
	Progress func(fraction float64)
}

// fitter is one fit in progress.
type fitter struct {
	Data
	Options
	model   *Model
	layouts []target.Layout
	// serial says that the series margins err alike on neighbouring rows.
	serial bool
	// rows lists those that the copula learns from, and a row that has a count comes
	// so many times. It is nil if that is each row once.
	rows []int
	// input and settings are the arguments of the copula's fit, but for the targets.
	input    copula.Data
	settings copula.Options
	// done is the share of the progress that earlier stages have taken.
	done float64
}

// Fit fits the margins and their copula.
func Fit(ctx context.Context, data Data, options Options) (*Model, error) {
	if options.Spec.Margins == schemas.GPMargins && len(data.Y) == 2 && data.Uses == nil {
		data = data.complete()
	}
	f, err := newFitter(data, options)
	if err == nil {
		err = f.fit(ctx)
	}
	if err != nil {
		return nil, explain(err, data.Targets)
	}
	const nearlyPerfect = 0.98 // a τ at which one target leaves the other 3% of its spread
	m := f.model
	m.Widening = (1+m.Widening)*(1+choiceWidening) - 1
	for _, e := range m.Vine.Edges {
		if e.Posterior != nil && all(e.Posterior.Report.Curve, func(p copula.CurvePoint) bool { return math.Abs(p.Tau) >= nearlyPerfect }) {
			m.Warnings = append(m.Warnings, fmt.Sprintf(
				"given the other fields, %q and %q show nearly perfect dependence; if one is computed from the other, leave it out",
				m.Targets[e.Pair[0]], m.Targets[e.Pair[1]]))
		}
	}
	return m, nil
}

// complete returns the rows that have both of two targets. Gaussian margins can learn from no others.
func (d Data) complete() Data {
	rows := presentRows(floats.AddTo(make([]float64, d.X.Rows), d.Y[0], d.Y[1]))
	d.X, d.Y = take(new(feature.Matrix), d.X, rows, nil), [][]float64{pick(d.Y[0], rows), pick(d.Y[1], rows)}
	d.Weights, d.Counts, d.Numbers = pick(d.Weights, rows), pick(d.Counts, rows), pick(d.Numbers, rows)
	return d
}

func newFitter(data Data, options Options) (*fitter, error) {
	f := &fitter{Data: data, Options: options, model: &Model{record: record{Targets: data.Targets}}}
	for k, y := range data.Y {
		present := slices.DeleteFunc(slices.Clone(y), math.IsNaN)
		if rows := f.countOf(y); rows < schemas.MinFitRows {
			return nil, schemas.Errorf(schemas.CodeBadRequest, "each target needs a value in at least %d rows, and %q has %.0f", schemas.MinFitRows, f.Targets[k], rows)
		}
		f.layouts = append(f.layouts, target.Infer(present, schemas.Everything))
		for j, other := range data.Y[:k] {
			if comonotone(other, y) {
				return nil, &copula.PairError{Pair: [2]int{j, k}, Err: copula.ErrPerfectDependence}
			}
		}
	}
	if data.Uses != nil {
		f.model.Columns = data.Uses.Margins
	}
	f.chooseDesign()
	f.chooseRows()
	f.settings = copula.Options{Seed: options.Spec.Seed, Workers: options.Workers}
	if name := options.Spec.Calibration; name != schemas.Auto {
		f.settings.Calibration = copula.Calibration(name)
	}
	if name := cmp.Or(options.Spec.Family, schemas.Auto); name != schemas.Auto {
		kind, err := family.ParseKind(name)
		if err != nil {
			return nil, err
		}
		f.settings.Families = []family.Kind{kind}
	}
	return f, nil
}

func (f *fitter) count(i int) float64 {
	if f.Counts == nil {
		return 1
	}
	return f.Counts[i]
}

// countOf returns how many observations have a value in a column.
func (f *fitter) countOf(y []float64) (total float64) {
	for i, v := range y {
		if !math.IsNaN(v) {
			total += f.count(i)
		}
	}
	return total
}

// chooseDesign sets the copula's covariates: the shared ones, and then the running correlations.
func (f *fitter) chooseDesign() {
	m, uses := f.model, cmp.Or(f.Uses, new(Uses))
	offered := newDesign(f.X, f.Set)
	if f.Uses != nil {
		offered = slices.DeleteFunc(offered, func(c column) bool { return !slices.Contains(uses.Tau, c.Field) })
	}
	if m.Design = offered.narrowed(f.X, f.Y, copula.MaxColumns-len(uses.Comovement)); len(m.Design) < len(offered) {
		m.Warnings = append(m.Warnings, fmt.Sprintf(
			"the copula used the %d most relevant of %d covariates; choose them yourself with --features", len(m.Design), len(offered)))
	}
	f.input.Names = m.Design.names(f.Set)
	for memory, fields := range uses.Comovement {
		f.input.Names = append(f.input.Names, correlationName(memory, len(uses.Comovement)))
		for _, j := range fields {
			c := valueColumn(f.X, f.Set, j)
			if len(f.Y) == 2 {
				c.Level = itsCorrelation // a larger vine finds each edge's by itself
			}
			m.Design = append(m.Design, c)
		}
	}
}

// correlationName names an edge's running correlation, the shortest memory first.
func correlationName(memory, memories int) string {
	if memories == 2 {
		return [2]string{"recent correlation", "longer-run correlation"}[memory]
	}
	return fmt.Sprint("running correlation ", memory+1)
}

// chooseRows sets the copula's rows, with their covariates and weights.
func (f *fitter) chooseRows() {
	weights := f.mergeCopies()
	// teaches is NaN where the copula learns nothing: from a row that lacks one of two
	// targets, or whose outcome an earlier example has.
	teaches := make([]float64, f.X.Rows)
	for i := range teaches {
		if u := f.Uses; u != nil && i > 0 && u.Outcomes[i] == u.Outcomes[i-1] {
			teaches[i] = math.NaN()
		} else if len(f.Y) == 2 {
			teaches[i] = f.Y[0][i] + f.Y[1][i]
		}
	}
	if total := f.countOf(teaches); f.Counts != nil || total < float64(f.X.Rows) {
		// Counts beyond what the copula takes are thinned evenly.
		f.rows = []int{}
		reached, share := 0.5, min(float64(max(copula.MaxRows, f.X.Rows))/total, 1)
		for i, v := range teaches {
			if !math.IsNaN(v) {
				reached += share * f.count(i)
				f.rows = append(f.rows, slices.Repeat([]int{i}, int(reached)-len(f.rows))...)
			}
		}
	}
	f.input.X, f.input.Weights, f.input.Timed = f.model.Design.encodeAll(take(new(feature.Matrix), f.X, f.rows, nil)), pick(weights, f.rows), f.Timed
}

// mergeCopies returns the rows' weights, with each copy's moved to its original.
// A copy that stayed would make a held-out score of its original too good.
func (f *fitter) mergeCopies() []float64 {
	originals := spaced(f.X.Rows, f.X.Rows)
	if f.Counts == nil {
		originals = f.originals()
	}
	weights := make([]float64, f.X.Rows)
	for i, original := range originals {
		if f.Weights == nil {
			weights[original]++
		} else {
			weights[original] += f.Weights[i]
		}
	}
	return weights
}

// originals returns, for each row, the first of which it is a copy in every target
// that it has, or else the row itself.
func (f *fitter) originals() []int {
	originals := slices.Repeat([]int{-1}, f.X.Rows)
	for k, y := range f.Y {
		rows := presentRows(y)
		for r, first := range fold.Originals(take(new(feature.Matrix), f.X, rows, nil), pick(y, rows), f.layouts[k].Discrete) {
			i, original := r, int(first)
			if rows != nil {
				i, original = rows[r], rows[first]
			}
			if originals[i] >= 0 && originals[i] != original {
				original = i
			}
			originals[i] = original
		}
	}
	for i := range originals {
		if originals[i] < 0 {
			originals[i] = i
		}
	}
	return originals
}

func (f *fitter) fit(ctx context.Context) error {
	kind, err := f.presetMargins(ctx)
	if err != nil {
		return err
	}
	if kind == schemas.GPMargins {
		return f.joinGaussians(ctx, 1)
	}
	heldOut, err := f.fitSeries(ctx)
	if err != nil {
		return err
	}
	if kind == schemas.SeriesMargins {
		return f.joinSeries(ctx, heldOut)
	}
	return f.choose(ctx, heldOut)
}

// fitVine joins series margins by their held-out cells.
func (f *fitter) fitVine(ctx context.Context, cells [][]family.Interval) (err error) {
	shared := len(f.input.Names) - len(cmp.Or(f.Uses, new(Uses)).Comovement)
	data := copula.VineData{
		Cells: cells, Names: f.input.Names[:shared], Correlations: f.input.Names[shared:], X: f.input.X, Weights: f.input.Weights, Timed: f.input.Timed,
	}
	s := f.settings
	options := copula.VineOptions{Families: s.Families, Calibration: s.Calibration, Seed: s.Seed, Workers: s.Workers, Progress: f.stage(1)}
	if f.Previous != nil {
		options.Previous = f.Previous.Vine
	}
	for _, column := range cells {
		f.model.Hidden = append(f.model.Hidden, copula.HiddenShare(column))
	}
	f.model.Vine, err = copula.FitVine(ctx, data, options)
	return err
}

// stage returns the progress function of a stage that takes the given share of
// the work that is left.
func (f *fitter) stage(share float64) func(float64) {
	if f.Progress == nil {
		return nil
	}
	from := f.done
	to := 1 - (1-from)*(1-share)
	f.done = to
	return func(fraction float64) { f.Progress(min(from+fraction*(to-from), to)) }
}

// comonotone reports whether each target is a strictly rising, or strictly
// falling, function of the other, in enough rows that have both.
func comonotone(first, second []float64) bool {
	rows := make([][2]float64, 0, len(first))
	for i, y := range first {
		if !math.IsNaN(y + second[i]) {
			rows = append(rows, [2]float64{y, second[i]})
		}
	}
	if len(rows) < copula.MinRows {
		return false
	}
	slices.SortFunc(rows, func(a, b [2]float64) int { return cmp.Compare(a[0], b[0]) })
	if rows = slices.Compact(rows); len(rows) < 2 {
		return false
	}
	direction := cmp.Compare(rows[1][1], rows[0][1])
	for i, row := range rows[1:] {
		if row[0] == rows[i][0] || cmp.Compare(row[1], rows[i][1]) != direction {
			return false
		}
	}
	return direction != 0
}

// explain gives the copula's complaints about the data a remedy, in the user's terms.
func explain(err error, targets []string) error {
	first, second := targets[0], targets[1]
	if at, ok := errors.AsType[*copula.PairError](err); ok {
		first, second = targets[at.Pair[0]], targets[at.Pair[1]]
	}
	switch {
	case errors.Is(err, copula.ErrPerfectDependence):
		return schemas.Errorf(schemas.CodeBadRequest,
			"perfect dependence between %q and %q: one determines the other, so they have no joint density; leave one of them out", first, second)
	case errors.Is(err, copula.ErrConstantTarget):
		return schemas.Errorf(schemas.CodeBadRequest, "%q or %q is constant, which a Gaussian margin cannot describe; use --margins series", first, second)
	case errors.Is(err, copula.ErrTooFewRows):
		return schemas.Errorf(schemas.CodeBadRequest, "%v; add more distinct rows", err)
	}
	return err
}
