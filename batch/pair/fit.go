package pair

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ogive-project/ogive/batch/feature"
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
	model *Model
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
	f.input = copula.Data{Names: m.Design.names(data.Set), X: m.Design.encodeAll(data.X), Y: data.Y, Weights: data.Weights, Timed: data.Timed}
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

func (f *fitter) fit(ctx context.Context) error {
	heldOut, err := f.fitMargins(ctx)
	if err != nil {
		return err
	}
	if f.Previous != nil && f.Previous.marginKind() == f.model.marginKind() {
		f.settings.Previous = f.Previous.Posterior
	}
	l := newLatent(f.Spec.Seed)
	if f.input.Scores = len(f.model.series) > 0; f.input.Scores {
		l.fromSeries(heldOut)
		return f.fitLatent(ctx, l)
	}
	if f.model.Lattices[0].Step == 0 && f.model.Lattices[1].Step == 0 {
		return f.sample(ctx, 1)
	}
	gp := f.settings.Margins
	if gp == nil {
		if gp, err = copula.FitMargins(ctx, f.input, f.settings); err != nil {
			return err
		}
	}
	for k := range f.Y {
		l.fromGaussians(k, f.Y[k], f.Y[k], f.model.Lattices[k], func(i int) (mean, sd float64) { return gp.Mean[k][i], gp.SD[k][i] })
	}
	return f.fitLatent(ctx, l)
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
