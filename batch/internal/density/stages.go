package density

import (
	"math"
	"slices"

	"github.com/ogive-project/ogive/batch/internal/density/mixture"
	"github.com/ogive-project/ogive/batch/internal/learner/mlp"
	"github.com/ogive-project/ogive/batch/learn"
	"github.com/ogive-project/ogive/schemas"
)

const (
	// fewestForFeatures, in rows, leaves each of five folds three to be scored on.
	fewestForFeatures = 15
	// fewestForNetwork, in rows, is about a dozen for each of a network's outputs.
	// A residual's series needs as many.
	fewestForNetwork = 150
	// A residual's size is capped at sizeCap times the 98% quantile, so that
	// outliers do not set the spread. A normal passes that once in 10¹¹ rows.
	sizeCap = 3
	// sizeFloor is a share of that cap. It keeps an exact fit's logarithm finite.
	sizeFloor = 1.0 / 2000
	// Residuals are learned from a category that has rowsPerLevel rows to a level,
	// so that their correlation is under 0.07, or that has at most fewLevels.
	rowsPerLevel = 15
	fewLevels    = 8
)

// startNames returns the starts to try.
func (f *fitter) startNames() (names []string) {
	switch {
	case f.previous != nil:
		for _, s := range f.previous.Starts {
			names = append(names, s.Name)
		}
		return names
	case f.spec.Start != schemas.Auto:
		return []string{f.spec.Start}
	case len(f.X.Levels) == 0 || len(f.smoothRows(f.distinct)) < fewestForFeatures || slices.Min(f.Y) == slices.Max(f.Y):
		return []string{marginal}
	case f.groups != nil && f.independentRows() < fewestForNetwork:
		// With few groups, a row's near neighbours are all of one group.
		return []string{locationScale}
	case (f.spec.Learner == schemas.Auto || f.spec.Learner == mlp.Name) && f.independentRows() >= fewestForNetwork:
		return []string{locationScale, marginal, network}
	}
	return []string{locationScale, marginal}
}

// fitStarts fits every regression. The starts race as a blend's candidates do.
func (f *fitter) fitStarts() error {
	var jobs []func() error
	for _, name := range f.startNames() {
		d := f.newStartFit(name)
		f.starts = append(f.starts, d)
		jobs = append(jobs, func() error {
			switch {
			case name == network:
				return f.raceNetwork(d)
			case name == uniform:
				return f.raceSeries(d, uniformRole)
			case name == marginal && f.spec.Start == marginal:
				return f.raceSeries(d, marginalRole)
			case name == marginal:
				return f.raceSeries(d, neighbourRole)
			}
			if err := f.fitLocation(d); err != nil {
				return err
			}
			if err := f.fitSpread(d); err != nil {
				return err
			}
			return f.raceSeries(d, residualRole)
		})
	}
	if err := f.pool.All(append(jobs, f.fitAtoms)...); err != nil {
		return err
	}
	return f.finishStarts()
}

// finishStarts drops the starts that lose the race, and completes the others.
func (f *fitter) finishStarts() error {
	if folds := f.raceFolds(); folds < len(f.scored.splits) {
		if err := f.mix(folds); err != nil {
			return err
		}
	}
	var jobs []func() error
	for _, d := range f.starts {
		jobs = append(jobs, func() error { return d.advance(len(f.scored.splits)) })
	}
	if err := f.pool.All(jobs...); err != nil {
		return err
	}
	return f.mix(len(f.scored.splits))
}

func (f *fitter) fitLocation(d *startFit) error {
	task := learn.Task{Data: f.features, Y: f.points, Outputs: 1, Weights: f.weights, Loss: learn.Huber, Delta: f.model.Lineage.Delta}
	c := f.newBlendFit(locationRole, task, f.all, d.previous.Location)
	if err := c.finish(); err != nil {
		return err
	}
	d.Location, f.location = c.regression(), c.heldOut()
	f.extended = f.features.With(f.location.column())
	return nil
}

// fitSpread regresses the size of the location's held-out residuals.
func (f *fitter) fitSpread(d *startFit) error {
	sizes := make([]float32, len(f.Y))
	for _, row := range f.all.rows {
		// A wide cell hides some of the residual.
		hidden := min(f.cells[row].Hi-float64(f.points[row]), float64(f.points[row])-f.cells[row].Lo, 1) / 4
		sizes[row] = float32(math.Hypot(float64(f.points[row]-f.location.at(row, own)[0]), hidden))
	}
	sorted := schemas.Take(sizes, f.scored.rows)
	slices.Sort(sorted)
	most := sizeCap*sorted[len(sorted)*98/100] + 1e-6
	var sum, total float64
	for _, row := range f.all.rows {
		sizes[row] = min(sizes[row], most) + sizeFloor*most
		sum, total = sum+float64(f.weights[row]*sizes[row]), total+float64(f.weights[row])
	}
	unit := float32(sum / total)
	for row := range sizes {
		sizes[row] /= unit
	}
	task := learn.Task{Data: f.extended, Features: f.residualFeatures(), Y: sizes, Outputs: 1, Weights: f.weights, Loss: learn.Gamma}
	c := f.newBlendFit(spreadRole, task, f.all, d.previous.Spread)
	if err := c.finish(); err != nil {
		return err
	}
	d.Spread, f.spread, f.unit = c.regression(), c.heldOut(), float64(unit)
	d.Limits = f.targetLimits()
	d.Limits.boundSpread(f.spread.values[own], float64(slices.Max(sizes)))
	return nil
}

// residualFeatures lists the columns from which residuals may be learned. That
// leaves out a category with only a few rows to a level. The location at each
// such row comes from the others, so their residuals give each other away.
func (f *fitter) residualFeatures() (columns []int) {
	for j, levels := range f.extended.Levels() {
		if levels <= max(len(f.distinct)/rowsPerLevel, fewLevels) {
			columns = append(columns, j)
		}
	}
	return columns
}

func (f *fitter) raceNetwork(d *startFit) error {
	objective := mixture.NewObjective(f.cells, f.weights, f.observations(f.cell))
	task := learn.Task{Data: f.features, Objective: objective, Outputs: mixture.NetworkOutputs, Weights: f.weights}
	d.Limits = f.targetLimits()
	d.blend = f.newBlendFit(networkRole, task, f.scored, d.previous.Network)
	return d.advance(f.raceFolds())
}

func (f *fitter) cell(row int32) mixture.Cell { return f.cells[row] }

// observations returns a cell for each scored row that has weight.
func (f *fitter) observations(cell func(row int32) mixture.Cell) (observations []mixture.Observation) {
	for _, row := range f.scored.rows {
		if f.weights[row] > 0 {
			observations = append(observations, mixture.Observation{Cell: cell(row), Weight: float64(f.weights[row])})
		}
	}
	if observations == nil {
		return []mixture.Observation{{Cell: cell(f.scored.rows[0]), Weight: 1}}
	}
	return observations
}
