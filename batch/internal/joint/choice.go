package joint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/ogive-project/ogive/batch/internal/density/target"
	"github.com/ogive-project/ogive/batch/internal/fold"
	"github.com/ogive-project/ogive/copula"
	"github.com/ogive-project/ogive/copula/family"
	"github.com/ogive-project/ogive/schemas"
)

// choice records why the margins are of their kind.
type choice struct {
	Reason string `json:"reason"`
	// Scores has an entry for each target if both kinds were scored.
	Scores []marginScores `json:"scores"`
	// Rows is how many rows an automatic choice was made on, or else 0, and
	// Refits is how many refits have kept it since.
	Rows   int `json:"rows"`
	Refits int `json:"refits"`
}

// marginScores holds mean held-out log densities.
type marginScores struct {
	GP     float64 `json:"gp"`
	Series float64 `json:"series"`
}

// stands reports whether a refit may keep an automatic choice. Making it again
// costs a cold fit of the kind that lost, so that waits until the rows have
// doubled or several refits have passed.
func (c choice) stands(rows int) bool {
	const maxRefits = 8 // which keeps the choice to about a fifth of a stream's cost
	return rows < 2*c.Rows && c.Refits < maxRefits
}

// presetMargins returns the kind of margin, or Auto if only held-out scores can
// settle it.
func (f *fitter) presetMargins(ctx context.Context) (kind string, err error) {
	kind, c := cmp.Or(f.Spec.Margins, schemas.Auto), &f.model.Choice
	if len(f.Y) == 2 {
		f.input.Y, f.model.Lattices = [2][]float64(f.Y), [2]target.Lattice{f.layouts[0].Lattice, f.layouts[1].Lattice}
		if f.Previous != nil {
			f.settings.Previous = f.Previous.posterior()
		}
	}
	limit := f.gaussianLimit()
	atomic := slices.IndexFunc(f.layouts, func(l target.Layout) bool { return len(l.PointMasses()) > 0 })
	switch {
	case kind == schemas.GPMargins && limit != "":
		return "", schemas.Errorf(schemas.CodeBadRequest, "%s; use --margins series", limit)
	case kind != schemas.Auto:
		c.Reason = "the spec asks for them"
	case limit != "":
		kind, c.Reason = schemas.SeriesMargins, limit
	case atomic >= 0:
		kind, c.Reason = schemas.SeriesMargins, fmt.Sprintf("%q takes some values so often that they need point masses", f.Targets[atomic])
	case f.Previous != nil && f.Previous.Choice.stands(f.X.Rows):
		return f.keepMargins(ctx)
	}
	return kind, nil
}

// gaussianLimit says what Gaussian margins cannot do that this fit needs, if anything.
func (f *fitter) gaussianLimit() string {
	switch {
	case len(f.Y) > 2:
		return "Gaussian margins are only for two targets"
	case f.Spec.Support != nil:
		return "Gaussian margins cannot keep to a support"
	case f.Uses != nil:
		return "Gaussian margins cannot use the targets' history, which --horizon 0 turns off"
	case f.Counts != nil:
		return "Gaussian margins cannot take counts of rows"
	case f.rows != nil:
		return "Gaussian margins cannot learn from rows that lack a target"
	}
	return ""
}

// keepMargins returns the previous model's kind of margin, or Auto if that is
// Gaussian and no longer scores as it did. One gross outlier is enough for that.
func (f *fitter) keepMargins(ctx context.Context) (kind string, err error) {
	const maxDecline = 0.1 // nats a row: a spread a tenth wider in one margin
	kind, c := f.Previous.marginKind(), f.Previous.Choice
	if kind == schemas.GPMargins {
		if f.settings.Margins, err = copula.FitMargins(ctx, f.input, f.settings); err != nil {
			return "", err
		}
		decline := 0.0
		for k, then := range c.Scores {
			decline += then.GP - stat.Mean(f.settings.Margins.HeldOut[k], f.input.Weights)
		}
		if !(decline <= maxDecline) {
			f.settings.Margins = nil
			return schemas.Auto, nil
		}
	}
	c.Refits++
	f.model.Choice = c
	return kind, nil
}

const (
	// Both were set by hand, and checked on the scenarios of docs/copula.md.

	// maxGainForgone, in nats a row, caps the allowance for noise. A few outliers
	// that wreck a Gaussian score also inflate its standard error.
	maxGainForgone = 0.03
	// recoverable is the lead, in nats over all rows, that Gaussian margins may
	// make up by being fitted together with the copula.
	recoverable = 200
)

// choose compares the series margins with Gaussian ones, and finishes the fit
// with the better. A tie goes to the Gaussian ones, whose uncertainty enters τ's.
func (f *fitter) choose(ctx context.Context, series []heldOut) (err error) {
	c, input := &f.model.Choice, f.input
	c.Rows = f.X.Rows
	scored := input.Weights
	if f.serial {
		input.Weights, scored = holdOutBlocks(input.Weights)
	}
	if f.settings.Margins, err = copula.FitMargins(ctx, input, f.settings); errors.Is(err, copula.ErrTooFewRows) {
		c.Reason = "there are too few rows to score Gaussian ones"
		return f.joinSeries(ctx, series)
	} else if err != nil {
		return err
	}
	gp, gains := f.settings.Margins, make([]float64, f.X.Rows)
	for k := range f.Targets {
		if c.Reason = f.unsuited(k, gp, series[k]); c.Reason != "" {
			return f.joinSeries(ctx, series)
		}
	}
	for k := range f.Targets {
		c.Scores = append(c.Scores, marginScores{stat.Mean(gp.HeldOut[k], scored), stat.Mean(series[k].logProb, scored)})
		floats.Add(gains, series[k].logProb)
		floats.Sub(gains, gp.HeldOut[k])
	}
	gain, sd := stat.PopMeanStdDev(gains, scored)
	rows := floats.Sum(scored) * floats.Sum(scored) / floats.Dot(scored, scored)
	noise := sd / math.Sqrt(rows)
	c.Reason = fmt.Sprintf("on held-out rows, series margins scored %+.3f ± %.3f nats a row against Gaussian ones", gain, noise)
	switch lead := gain - min(noise, maxGainForgone); {
	case lead <= 0:
		return f.joinGaussians(ctx, 1)
	case f.serial || !(lead <= recoverable/rows):
		return f.joinSeries(ctx, series)
	}
	return f.chooseJointly(ctx, series)
}

// holdOutBlocks divides the weights between rows to fit and rows to score. Where
// neighbouring rows are alike, leaving out one at a time would be optimistic.
func holdOutBlocks(weights []float64) (fitted, scored []float64) {
	scheme := fold.Scheme{Folds: schemas.DefaultFolds, Block: fold.BlockFor(int64(len(weights)), schemas.DefaultFolds)}
	fitted, scored = slices.Clone(weights), make([]float64, len(weights))
	for i := range weights {
		if scheme.Of(int64(i)) == 0 {
			fitted[i], scored[i] = 0, weights[i]
		}
	}
	return fitted, scored
}

// chooseJointly fits the copula with both kinds of margin, and keeps the model
// with the better held-out joint score.
func (f *fitter) chooseJointly(ctx context.Context, series []heldOut) error {
	gaussian := *f
	gaussian.model = new(*f.model)
	if err := gaussian.joinGaussians(ctx, 0.5); err != nil {
		return err
	}
	f.done = gaussian.done
	if err := f.joinSeries(ctx, series); err != nil {
		return err
	}
	scores := f.model.Choice.Scores
	cvml := f.model.posterior().Report.CVML - gaussian.model.posterior().Report.CVML
	rows := floats.Count(func(w float64) bool { return w > 0 }, f.input.Weights)
	gain := scores[0].Series + scores[1].Series + cvml/float64(min(rows, copula.MaxRows))
	if gain <= 0 {
		f.model = gaussian.model
	}
	f.model.Choice.Reason += fmt.Sprintf(", and %+.3f with the copula", gain)
	return nil
}

// unsuited says why target k cannot have a Gaussian margin, whatever it scores.
func (f *fitter) unsuited(k int, gp *copula.MarginFit, series heldOut) string {
	const (
		// A normal rounded to 1.5 standard deviations has this mean mass. Beyond
		// it, the density that was scored no longer stands for the masses.
		coarse = 0.4
		// Of so many expected rows, none turns up once in 150 times.
		conspicuous = 5
	)
	if stat.Mean(series.mass, f.Weights) > coarse {
		return fmt.Sprintf("%q takes too few values for a Gaussian margin", f.Targets[k])
	}
	negatives := 0.0
	for i, mean := range gp.Mean[k] {
		negatives += family.FromScore((-f.model.Lattices[k].Step/2 - mean) / gp.SD[k][i]).P
	}
	if negatives > conspicuous && slices.Min(f.Y[k]) >= 0 {
		return fmt.Sprintf("%q was never negative, and a Gaussian margin expects %.0f negative rows", f.Targets[k], negatives)
	}
	return ""
}
