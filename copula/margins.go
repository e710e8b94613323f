package copula

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/ogive-project/ogive/copula/internal/gp"
	"github.com/ogive-project/ogive/copula/internal/linalg"
)

// MarginFit is the two Gaussian process margins, fitted each by itself.
type MarginFit struct {
	// Mean and SD describe each row's target given the other rows, and HeldOut
	// is its log density under them. All are by target, in the target's units.
	Mean, SD, HeldOut [2][]float64

	columns int
	choices [2]gp.Choice
}

// FitMargins fits the margins alone, so that a caller can compare them with its own.
func FitMargins(ctx context.Context, data Data, options Options) (*MarginFit, error) {
	data.Scores = false
	f, err := newFitter(data, options)
	if err != nil {
		return nil, err
	}
	if err := f.fitMargins(ctx); err != nil {
		return nil, err
	}
	all := gp.Rows{X: linalg.Wrap(len(data.Y[0]), len(data.Names), slices.Clone(data.X)), Weights: make([]float64, len(data.Y[0]))}
	f.standardize(all.X)
	for i, row := range f.used {
		all.Weights[row] = f.weights[i]
	}
	fit := &MarginFit{columns: len(data.Names), choices: f.choices}
	for k, u := range f.units {
		all.Y = u.standardize(data.Y[k])
		mean, sd := f.bases[k].HeldOut(all)
		fit.Mean[k], fit.SD[k], fit.HeldOut[k] = mean, sd, make([]float64, len(mean))
		for i, y := range data.Y[k] {
			mean[i], sd[i] = u.Center+u.Scale*mean[i], u.Scale*sd[i]
			fit.HeldOut[k][i] = distuv.Normal{Mu: mean[i], Sigma: sd[i]}.LogProb(y)
		}
	}
	return fit, nil
}

// fitMargins chooses each margin's kernel and builds its basis.
func (f *fitter) fitMargins(ctx context.Context) error {
	f.bases = make([]*gp.Basis, 2)
	return f.each(ctx, 2, func(k int) (err error) {
		rows := gp.Rows{X: f.x, Y: f.y[k], Weights: f.weights}
		if f.Margins != nil {
			f.choices[k] = f.Margins.choices[k]
		} else if f.choices[k], err = gp.Choose(ctx, rows, f.previousChoice(k), f.random(marginStream, k)); err != nil {
			return err
		}
		f.bases[k], err = gp.NewBasis(f.choices[k].Kernel, rows)
		return err
	})
}

// previousChoice returns the last kernel of margin k, if it has the same covariates.
func (f *fitter) previousChoice(k int) *gp.Choice {
	if f.Previous == nil || len(f.Previous.Margins) == 0 || !slices.Equal(f.Previous.Names, f.Names) {
		return nil
	}
	m := &f.Previous.Margins[k]
	return &gp.Choice{Kernel: m.Regression.Features.Kernel, Rows: m.ChosenRows, Noise: m.ChosenNoise}
}
