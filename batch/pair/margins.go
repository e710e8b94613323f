package pair

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/ogive-project/ogive/batch/density"
	"github.com/ogive-project/ogive/batch/density/target"
	"github.com/ogive-project/ogive/copula"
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
	const maxRefits = 8
	return rows < 2*c.Rows && c.Refits < maxRefits
}

// fitMargins settles the kind of margin. If that is series, it fits them and
// returns their held-out values. Gaussian margins are fitted with the copula.
func (f *fitter) fitMargins(ctx context.Context) (heldOut [2]*density.HeldOut, err error) {
	kind, c := cmp.Or(f.Spec.Margins, schemas.Auto), &f.model.Choice
	atomic := -1
	for k, y := range f.Y {
		layout := target.Infer(y, schemas.Everything)
		if f.model.Lattices[k] = layout.Lattice; len(layout.PointMasses()) > 0 {
			atomic = k
		}
	}
	switch {
	case kind == gpMargins && f.Spec.Support != nil:
		return heldOut, schemas.Errorf(schemas.CodeBadRequest, "Gaussian margins cannot keep to a support; use --margins series, or drop --support")
	case kind != schemas.Auto:
		c.Reason = "the spec asks for them"
	case f.Spec.Support != nil:
		kind, c.Reason = seriesMargins, "only series margins keep to the support"
	case atomic >= 0:
		kind, c.Reason = seriesMargins, fmt.Sprintf("%q takes some values so often that they need point masses", f.Targets[atomic])
	case f.Previous != nil && f.Previous.Choice.stands(f.X.Rows):
		kind, *c = f.Previous.marginKind(), f.Previous.Choice
		c.Refits++
	}
	if kind == gpMargins {
		return heldOut, nil
	}
	if heldOut, err = f.fitSeries(ctx); err != nil || kind == seriesMargins {
		return heldOut, err
	}
	return heldOut, f.compare(ctx, heldOut)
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
	return heldOut, nil
}

// compare keeps the series margins if they beat Gaussian ones by more than a
// standard error. A tie goes to the Gaussian ones, whose uncertainty enters τ's.
func (f *fitter) compare(ctx context.Context, series [2]*density.HeldOut) error {
	c := &f.model.Choice
	c.Rows = f.X.Rows
	for k, name := range f.Targets {
		if stat.Mean(series[k].Mass, f.Weights) > coarseMass {
			c.Reason = fmt.Sprintf("%q takes too few values for a Gaussian margin", name)
			return nil
		}
	}
	gp, err := copula.FitMargins(ctx, f.input, f.settings)
	if err != nil {
		return err
	}
	gains := make([]float64, f.X.Rows)
	for k := range f.Targets {
		c.Scores = append(c.Scores, marginScores{stat.Mean(gp.HeldOut[k], f.Weights), stat.Mean(series[k].LogProb, f.Weights)})
		for i := range gains {
			gains[i] += series[k].LogProb[i] - gp.HeldOut[k][i]
		}
	}
	gain, sd := stat.PopMeanStdDev(gains, f.Weights)
	noise := sd / math.Sqrt(float64(len(gains)))
	c.Reason = fmt.Sprintf("on held-out rows, series margins scored %+.3f ± %.3f nats a row against Gaussian ones", gain, noise)
	if gain > min(noise, maxGainForgone) {
		return nil
	}
	for k, name := range f.Targets {
		if f.crossesZero(k, gp) {
			c.Reason = fmt.Sprintf("a Gaussian margin would give %q negative quantiles, and it was never negative", name)
			return nil
		}
	}
	f.model.series, f.settings.Margins = nil, gp
	return nil
}

// maxGainForgone, in nats a row, caps the allowance for noise. A few outliers
// that wreck a Gaussian score also inflate its standard error.
const maxGainForgone = 0.03

// coarseMass is the mean mass of a normal that is rounded to about one and a
// half standard deviations. Beyond it, its density no longer stands for its masses.
const coarseMass = 0.4

// crossesZero reports whether target k was never negative, though its Gaussian
// margin's first percentile is at some row.
func (f *fitter) crossesZero(k int, gp *copula.MarginFit) bool {
	const firstPercentile = -2.33
	if slices.Min(f.Y[k]) < 0 {
		return false
	}
	for i, mean := range gp.Mean[k] {
		if mean+firstPercentile*gp.SD[k][i] < -f.model.Lattices[k].Step/2 {
			return true
		}
	}
	return false
}
