package density

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/mathext"

	"github.com/ogive-project/ogive/batch/internal/fold"
)

const (
	// kernelOptimism, in rows, is as linearOptimism, for the kernels and the calibration.
	kernelOptimism = 4
	// leastPairRatio bounds what averaging two folds is taken to gain. Independent
	// errors would give 0.71, so less than this is the noise of a few probes.
	leastPairRatio = 0.6
)

// HeldOut says, by row, what the fold models that did not learn from a row say of it.
type HeldOut struct {
	// Below is P(Y < y) and Mass is P(Y = y). U is a seeded uniform draw from
	// Below to Below + Mass.
	U, Below, Mass []float64
	// LogProb is as in dist.Distribution.
	LogProb []float64
}

// finishModel assembles and calibrates the model.
func (f *fitter) finishModel(wanted bool) (held *HeldOut, err error) {
	m := f.model
	for _, d := range f.starts {
		m.Starts = append(m.Starts, d.finished())
	}
	rows, err := f.heldOutRows(f.scored.rows, own)
	if err != nil {
		return nil, err
	}
	if f.spec.Start != uniform {
		if err := f.findSubgroups(rows); err != nil {
			return nil, err
		}
	}
	var scores []float64
	var weights []float32
	for _, r := range rows {
		if !r.inSubgroup {
			scores, weights = append(scores, r.score), append(weights, f.weights[r.row])
		}
	}
	if f.spec.Start != uniform {
		m.calibration = calibrationCells.NewWarp(calibrate(scores, weights, 1))
	}
	if m.HeldOutNLL, err = f.heldOutNLL(); err != nil {
		return nil, err
	}
	if wanted {
		if held, err = f.heldOutValues(); err != nil {
			return nil, err
		}
	}
	if m.calibration = nil; f.spec.Start != uniform {
		ratio, err := f.averagingRatio()
		if err != nil {
			return nil, err
		}
		m.Calibration = calibrate(scores, weights, ratio)
	}
	if err := m.prepare(); err != nil {
		return nil, err
	}
	f.idleAgreeingFolds()
	f.balanceMean(rows)
	return held, cmp.Or(f.examineFeatures(), m.prepare())
}

// visit calls see, from several goroutines, with the distribution at each of
// the rows as a source's fold models have it.
func (f *fitter) visit(rows []int32, v source, see func(i int, d *distribution)) error {
	return f.pool.Chunks(len(rows), func(from, to int) {
		d := newDistribution(f.model)
		for i := from; i < to; i++ {
			o := f.outputs(rows[i], v)
			d.set(&o, f.X.Row(int(rows[i])))
			see(i, d)
		}
	})
}

// draw returns the row's seeded uniform number, which places it within its mass.
func (f *fitter) draw(row int32) float64 { return fold.Uniform(f.spec.Seed+2, f.Numbers[row]) }

// heldOutRow is what the mixture of starts says of a row that it did not learn from.
type heldOutRow struct {
	row int32
	// inSubgroup says that a subgroup corrects the mixture at the row.
	inSubgroup bool
	// score is the row's level, as a quantile of the standard normal.
	score, likelihood float64
	// These are as in distribution.
	center, spread, rest float64
}

func (f *fitter) heldOutRows(rows []int32, v source) ([]heldOutRow, error) {
	const extreme = 1e-6 // a level beyond the last of calibrationKnots
	held := make([]heldOutRow, len(rows))
	return held, f.visit(rows, v, func(i int, d *distribution) {
		cell := f.cells[rows[i]]
		p := d.mixed(cell.Lo)
		u, likelihood := p.Below, p.Density
		if cell.Hi > cell.Lo {
			likelihood = p.Between(d.mixed(cell.Hi))
			u += f.draw(rows[i]) * likelihood
		}
		held[i] = heldOutRow{
			row: rows[i], score: mathext.NormalQuantile(min(max(u, extreme), 1-extreme)), likelihood: likelihood + leastLikelihood,
			center: d.center, spread: d.spread, rest: d.rest,
		}
	})
}

// averagingRatio returns the size of the normal scores under the average of
// all folds' models, over their size under one fold's.
//
// No row is held out from all folds, but a probe is held out from two. What
// averaging gains is proportional to 1 − 1/K, so two tell what K will gain.
func (f *fitter) averagingRatio() (float64, error) {
	var sizes [both + 1]float64
	for v := range sizes {
		probes, err := f.heldOutRows(f.scored.probes, source(v))
		if err != nil {
			return 0, err
		}
		for _, r := range probes {
			sizes[v] += float64(f.weights[r.row]) * math.Abs(r.score)
		}
	}
	// The kernels were fitted to the very rows that score them.
	optimism := 1 + kernelOptimism/f.effectiveRows()
	if sizes[both] == 0 {
		return optimism, nil
	}
	two := min(max(2*sizes[both]/(sizes[own]+sizes[second]), leastPairRatio), 1)
	return optimism * math.Pow(two, 2-2/float64(len(f.scored.splits))), nil
}

func (f *fitter) heldOutNLL() (float64, error) {
	rows := thin(f.scored.rows, mixedRows/2)
	scores := make([]float64, len(rows))
	err := f.visit(rows, own, func(i int, d *distribution) { scores[i] = d.LogProb(f.Y[rows[i]]) })
	var sum, total float64
	for i, row := range rows {
		sum, total = sum-float64(f.rowWeights[row])*scores[i], total+float64(f.rowWeights[row])
	}
	return sum / total, err
}

func (f *fitter) heldOutValues() (*HeldOut, error) {
	n := len(f.Y)
	h := &HeldOut{make([]float64, n), make([]float64, n), make([]float64, n), make([]float64, n)}
	return h, f.visit(f.originals, own, func(row int, d *distribution) {
		y := f.Y[row]
		h.Mass[row], h.LogProb[row] = d.Mass(y), d.LogProb(y)
		h.Below[row] = max(d.CDF(y)-h.Mass[row], 0)
		h.U[row] = h.Below[row] + f.draw(f.originals[row])*h.Mass[row]
	})
}
