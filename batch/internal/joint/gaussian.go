package joint

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/copula"
)

// effectRows is how many rows measure a feature's effect on a Gaussian margin, to about a tenth.
const effectRows = 256

// joinGaussians fits the copula of two targets together with Gaussian margins.
func (f *fitter) joinGaussians(ctx context.Context, share float64) (err error) {
	m := f.model
	m.series, m.MarginErrors = nil, nil
	if m.Lattices[0].Step == 0 && m.Lattices[1].Step == 0 {
		err = f.sample(ctx, share)
	} else {
		err = f.joinRounded(ctx, share)
	}
	if err == nil {
		m.Effects = m.measureEffects(f.X)
	}
	return err
}

func (f *fitter) joinRounded(ctx context.Context, share float64) (err error) {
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

// sample fits the copula of two targets, as the given share of the work that is left.
func (f *fitter) sample(ctx context.Context, share float64) error {
	f.settings.Progress = f.stage(share)
	posterior, err := copula.Fit(ctx, f.input, f.settings)
	if err == nil {
		f.model.Vine = vineOf(posterior)
	}
	return err
}

// measureEffects returns, for each Gaussian margin and feature, the mean squared
// change in the margin's mean when the feature takes its average in place of its
// value. It is in units of the target's variance, whose own square may overflow.
func (m *Model) measureEffects(x *feature.Matrix) [][]float64 {
	p, rows := m.posterior(), spaced(x.Rows, effectRows)
	e, effects := p.NewEvaluator(), [][]float64{make([]float64, len(x.Levels)), make([]float64, len(x.Levels))}
	known, blank := make([]float64, len(m.Design)), make([]float64, len(m.Design))
	for _, i := range rows {
		m.Design.encode(known, x.Row(i))
		for k, effect := range effects {
			mean, _ := e.Margin(k, known)
			for j := range effect {
				copy(blank, known)
				for c, column := range m.Design {
					if column.Field == j && column.Level != itsAbsence {
						blank[c] = column.Mean
					}
				}
				if !slices.Equal(blank, known) {
					without, _ := e.Margin(k, blank)
					effect[j] += math.Pow((without-mean)/p.Margins[k].Units.Scale, 2)
				}
			}
		}
	}
	for _, effect := range effects {
		floats.Scale(1/float64(len(rows)), effect)
	}
	return effects
}

// unknownSpread returns the standard deviation that a row's missing features and
// unseen levels add to Gaussian margin k.
func (r *record) unknownSpread(k int, row []float32, levels []int) float64 {
	if len(r.Effects) == 0 {
		return 0
	}
	variance := 0.0
	for j, v := range row {
		if math.IsNaN(float64(v)) || levels[j] > 0 && v == feature.Unseen {
			variance += r.Effects[k][j]
		}
	}
	return r.posterior().Margins[k].Units.Scale * math.Sqrt(variance)
}
