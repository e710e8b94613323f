package pair

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/batch/internal/density"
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
	Targets [2]string
	// Y holds the targets' raw values, which are finite.
	Y [2][]float64
	// Weights are positive. Nil means equal weights.
	Weights []float64
	// Numbers are the rows' numbers in their stream. Nil means 0, 1, 2 and so on.
	Numbers []int64
	// Timed says that the rows are sorted by event time.
	Timed bool
}

// Options tune one fit.
type Options struct {
	// Spec gives Margins, Family, Calibration and Seed, and the settings of
	// series margins.
	Spec schemas.Spec
	// Previous is the model to start from. Its features may differ.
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
	layouts [2]target.Layout
	// serial says that the series margins err alike on neighbouring rows.
	serial bool
	// input and settings are the arguments of copula.Fit.
	input    copula.Data
	settings copula.Options
	// done is the share of the progress that earlier stages have taken.
	done float64
}

// Fit fits both margins and their copula.
func Fit(ctx context.Context, data Data, options Options) (*Model, error) {
	f, err := newFitter(data, options)
	if err == nil {
		err = f.fit(ctx)
	}
	if err != nil {
		return nil, explain(err, data.Targets)
	}
	const nearlyPerfect = 0.98
	if m := f.model; !slices.ContainsFunc(m.Posterior.Report.Curve, func(p copula.CurvePoint) bool { return math.Abs(p.Tau) < nearlyPerfect }) {
		m.Warnings = append(m.Warnings, "given the features, the targets show nearly perfect dependence; if one is computed from the other, model one alone")
	}
	return f.model, nil
}

func newFitter(data Data, options Options) (*fitter, error) {
	if comonotone(data.Y) {
		return nil, copula.ErrPerfectDependence
	}
	all := newDesign(data.X, data.Set)
	m := &Model{record: record{Targets: data.Targets[:], Design: all.narrowed(data.X, data.Y)}}
	if len(m.Design) < len(all) {
		m.Warnings = append(m.Warnings, fmt.Sprintf(
			"the copula used the %d most relevant of %d covariates; choose them yourself with --features", len(m.Design), len(all)))
	}
	f := &fitter{Data: data, Options: options, model: m}
	for k, y := range data.Y {
		f.layouts[k] = target.Infer(y, schemas.Everything)
		m.Lattices[k] = f.layouts[k].Lattice
	}
	f.input = copula.Data{
		Names: m.Design.names(data.Set), X: m.Design.encodeAll(data.X), Y: data.Y, Weights: f.mergeCopies(), Timed: data.Timed,
	}
	f.settings = copula.Options{Seed: options.Spec.Seed, Workers: options.Workers}
	if options.Previous != nil {
		f.settings.Previous = options.Previous.Posterior
	}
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

// mergeCopies returns the rows' weights, with each copy's moved to its original.
// A copy that stayed would vouch for its original in a held-out score.
func (f *fitter) mergeCopies() []float64 {
	first, second := fold.Originals(f.X, f.Y[0], f.layouts[0].Discrete), fold.Originals(f.X, f.Y[1], f.layouts[1].Discrete)
	weights := make([]float64, f.X.Rows)
	for i, original := range first {
		if original != second[i] {
			original = int32(i)
		}
		if f.Weights == nil {
			weights[original]++
		} else {
			weights[original] += f.Weights[i]
		}
	}
	return weights
}

func (f *fitter) fit(ctx context.Context) error {
	kind, err := f.presetMargins(ctx)
	if err != nil {
		return err
	}
	if kind == gpMargins {
		return f.joinGaussians(ctx, 1)
	}
	heldOut, err := f.fitSeries(ctx)
	if err != nil {
		return err
	}
	if kind == seriesMargins {
		return f.joinSeries(ctx, heldOut)
	}
	return f.choose(ctx, heldOut)
}

func (f *fitter) fitSeries(ctx context.Context) (heldOut [2]*density.HeldOut, err error) {
	f.model.series = make([]*density.Model, 2)
	for k, name := range f.Targets {
		options := density.Options{Spec: f.Spec, HeldOut: true, Workers: f.Workers, Progress: f.stage(1 / float64(3-k))}
		if f.Previous != nil && len(f.Previous.series) > 0 {
			options.Previous = f.Previous.series[k]
		}
		data := density.Data{X: f.X, Names: f.Set.Names(), Y: f.Y[k], Weights: f.Weights, Numbers: f.Numbers, Timed: f.Timed}
		if f.model.series[k], heldOut[k], err = density.Fit(ctx, data, options); err != nil {
			return heldOut, fmt.Errorf("the margin of %q: %w", name, err)
		}
	}
	// A file that is sorted by a target has neighbours alike for no other reason.
	f.serial = (fold.Serial(heldOut[0].U) || fold.Serial(heldOut[1].U)) && !slices.ContainsFunc(f.Y[:], monotone)
	f.input.Timed = f.Timed || f.serial
	return heldOut, nil
}

func monotone(y []float64) bool {
	return slices.IsSorted(y) || slices.IsSortedFunc(y, func(a, b float64) int { return cmp.Compare(b, a) })
}

// joinSeries fits the copula to the series margins' held-out values.
func (f *fitter) joinSeries(ctx context.Context, heldOut [2]*density.HeldOut) error {
	l := newLatent(f.Spec.Seed)
	l.fromSeries(heldOut)
	f.input.Scores, f.settings.Margins = true, nil
	return f.fitLatent(ctx, l, 1)
}

// joinGaussians fits the copula together with Gaussian margins.
func (f *fitter) joinGaussians(ctx context.Context, share float64) (err error) {
	f.model.series = nil
	if f.model.Lattices[0].Step == 0 && f.model.Lattices[1].Step == 0 {
		return f.sample(ctx, share)
	}
	if f.settings.Margins == nil {
		if f.settings.Margins, err = copula.FitMargins(ctx, f.input, f.settings); err != nil {
			return err
		}
	}
	l, gp := newLatent(f.Spec.Seed), f.settings.Margins
	for k, y := range f.Y {
		l.fromGaussians(k, y, y, f.model.Lattices[k], func(i int) (mean, sd float64) { return gp.Mean[k][i], gp.SD[k][i] })
	}
	return f.fitLatent(ctx, l, share)
}

// sample fits the copula, as the given share of the work that is left.
func (f *fitter) sample(ctx context.Context, share float64) error {
	f.settings.Progress = f.stage(share)
	posterior, err := copula.Fit(ctx, f.input, f.settings)
	if err != nil {
		return err
	}
	return f.model.adopt(posterior)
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
// falling, function of the other.
func comonotone(y [2][]float64) bool {
	rows := make([][2]float64, len(y[0]))
	for i := range rows {
		rows[i] = [2]float64{y[0][i], y[1][i]}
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
func explain(err error, targets [2]string) error {
	switch {
	case errors.Is(err, copula.ErrPerfectDependence):
		return schemas.Errorf(schemas.CodeBadRequest,
			"perfect dependence between %q and %q: one determines the other, so they have no joint density; model one of them alone",
			targets[0], targets[1])
	case errors.Is(err, copula.ErrConstantTarget):
		return schemas.Errorf(schemas.CodeBadRequest,
			"%q or %q is constant, which a Gaussian margin cannot describe; use --margins series", targets[0], targets[1])
	case errors.Is(err, copula.ErrTooFewRows):
		return schemas.Errorf(schemas.CodeBadRequest, "%v; add more distinct rows", err)
	}
	return err
}
