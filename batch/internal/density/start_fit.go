package density

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/batch/basis"
	"github.com/ogive-project/ogive/batch/internal/density/mixture"
	"github.com/ogive-project/ogive/batch/internal/density/series"
	"github.com/ogive-project/ogive/batch/internal/learner/lasso"
	"github.com/ogive-project/ogive/batch/learn"
	"github.com/ogive-project/ogive/schemas"
)

const (
	// maxResponses bounds a series' responses, in rows times terms, to 128 MB.
	maxResponses = 1 << 25
	// codes is how many levels of u a forest's leaves tell apart.
	codes = 256
	// On n rows, held-out residuals are too small by a factor of 1 + optimism/n.
	// These values, in rows, were set by the coverage of small simulated fits: the
	// first for the lasso, and the second for the other learners.
	linearOptimism   = 8
	flexibleOptimism = 16
)

// startFit is a start while it is being fitted.
type startFit struct {
	*start
	// previous is the same start in the previous model, or else empty.
	previous *start
	// blend fits the series or the network. It is nil if there is neither.
	blend *blendFit
	held  *heldOut
}

func (f *fitter) newStartFit(name string) *startFit {
	d := &startFit{start: &start{Name: name, Weight: 1, Basis: f.spec.Basis, Terms: 1, Risk: []float64{-1}}, previous: new(start)}
	if d.Basis == schemas.Auto {
		d.Basis = "cosine"
	}
	if f.previous != nil {
		d.previous = f.previous.Starts[slices.IndexFunc(f.previous.Starts, func(s *start) bool { return s.Name == name })]
		d.Risk = d.previous.Risk
	}
	return d
}

// fitKernels fits the start itself.
func (f *fitter) fitKernels(d *startFit) {
	switch {
	case d.Name == uniform:
		d.Kernels = mixture.Mixture{{Weight: 1, Rate: 1, Kind: mixture.Logistic}}
	case d.Name == locationScale:
		d.Kernels = mixture.Fit(f.observations(func(row int32) mixture.Cell {
			return f.cells[row].Moved(float64(f.location.at(row, own)[0]), f.unit*math.Exp(float64(f.spread.at(row, own)[0])))
		}), min(2+f.independentRows()/100, 8))
		d.Kernels.Stretch(f.unit * (1 + d.optimism()/f.effectiveRows()))
	case d.previous.Series != nil:
		// The series can only be continued on the levels that it learned.
		d.Kernels = d.previous.Kernels
	default:
		d.Kernels = f.marginal()
	}
}

// optimism returns, in rows, how much too small the location's held-out
// residuals are: its learners stop, and are weighed, on those very rows.
func (d *startFit) optimism() (rows float64) {
	for _, m := range d.Location.Members {
		if m.Learner == lasso.Name {
			rows += linearOptimism * m.Share
		} else {
			rows += flexibleOptimism * m.Share
		}
	}
	return rows
}

// maxTerms returns the longest series to try on a start.
func (f *fitter) maxTerms(d *startFit) int {
	n := f.independentRows()
	switch {
	case f.previous != nil:
		return len(d.Risk)
	case f.spec.MaxTerms > 0:
		return f.spec.MaxTerms
	case d.Name == locationScale && n < fewestForNetwork:
		return 1
	case d.Name == locationScale || n < 100:
		return 16
	case n < 1000 || 64*len(f.Y) > maxResponses:
		return 32
	}
	return 64
}

// raceSeries fits a start, and races the learners of its series.
func (f *fitter) raceSeries(d *startFit, r role) error {
	f.fitKernels(d)
	terms := f.maxTerms(d)
	if terms == 1 || f.previous != nil && d.previous.Series == nil {
		return d.tabulate()
	}
	task, err := f.seriesTask(d, terms)
	if err != nil {
		return err
	}
	d.blend = f.newBlendFit(r, task, f.scored, d.previous.Series)
	return d.advance(f.raceFolds())
}

// seriesTask returns the regression of the basis at each row's held-out level.
func (f *fitter) seriesTask(d *startFit, terms int) (learn.Task, error) {
	b, err := basis.Lookup(d.Basis)
	if err != nil {
		return learn.Task{}, err
	}
	responses, width := series.NewResponses(b, terms), terms-1
	t := learn.Task{
		Data: f.features, Y: make([]float32, len(f.Y)*width), Outputs: width, Weights: f.weights,
		Codes: make([]uint8, len(f.Y)), Codebook: make([]float32, codes*width),
	}
	// The other starts are fitted while the location and the spread still are.
	var location, spread *heldOut
	if d.Name == locationScale {
		t.Data, t.Features, location, spread = f.extended, f.residualFeatures(), f.location, f.spread
	}
	err = f.pool.Chunks(len(f.distinct), func(from, to int) {
		c, phi := newComponent(d.start), make([]float64, terms)
		for _, row := range f.distinct[from:to] {
			c.set(&outputs{location: first(location.at(row, own)), spread: first(spread.at(row, own))}, 0)
			lo, hi := c.ends(f.cells[row])
			responses.Fill(t.Y[int(row)*width:][:width], lo.Below, hi.Below, phi)
			t.Codes[row] = uint8(min((lo.Below+hi.Below)/2*codes, codes-1))
		}
	})
	var counts [codes]float32
	for _, row := range f.distinct {
		code := int(t.Codes[row])
		counts[code]++
		mean, share := t.Codebook[code*width:][:width], 1/counts[code]
		for j, v := range t.Y[int(row)*width:][:width] {
			mean[j] += share * (v - mean[j])
		}
	}
	return t, err
}

// ends evaluates the start without its series at both ends of a cell.
func (c *component) ends(cell mixture.Cell) (lo, hi mixture.Point) {
	if lo = c.bare(cell.Lo); cell.Hi == cell.Lo {
		return lo, lo
	}
	return lo, c.bare(cell.Hi)
}

// advance fits the start's regression on the first so many folds, and chooses
// the cutoff there.
func (d *startFit) advance(folds int) error {
	c := d.blend
	if c == nil || c.folds >= folds || c.folds > 0 && len(c.entries) == 0 {
		return nil
	}
	if err := c.run(folds); err != nil {
		return err
	}
	if d.held = c.heldOut(); d.Name == network {
		return nil
	}
	var risk series.Risk
	for _, row := range c.plan.rowsOf(folds) {
		risk.Add(d.held.at(row, own), c.task.Y[int(row)*c.task.Outputs:], float64(c.task.Weight(row)))
	}
	d.Risk = risk.ByCutoff()
	d.Terms = 1 + floats.MinIdx(d.Risk)
	return d.tabulate()
}

// finished returns the start with its regression.
func (d *startFit) finished() *start {
	switch {
	case d.Name == network:
		d.Network = d.blend.regression()
	case d.Terms > 1:
		d.Series = d.blend.regression()
	}
	return d.start
}
