package density

import (
	"slices"

	"github.com/ogive-project/ogive/batch/internal/density/mixture"
	"github.com/ogive-project/ogive/batch/internal/density/target"
	"github.com/ogive-project/ogive/batch/internal/fold"
	"github.com/ogive-project/ogive/schemas"
)

const (
	// scoredRows held-out rows are enough for every choice. They put about three
	// in the outermost cell of the calibration.
	scoredRows = 1 << 15
	// A probe is a row that two folds hold out. Probes are lost to a second fold's
	// training, so they are few: probeRows, or probeShare of a small table.
	probeRows  = 800
	probeShare = 0.15
)

// prepareRows surveys the targets and bins the features, side by side. Left to the
// learners, the binning would keep all but one of them waiting.
func (f *fitter) prepareRows() error {
	return f.pool.Each(1+len(f.X.Levels), func(i int) {
		if i == 0 {
			f.survey()
		} else if f.X.Levels[i-1] == 0 {
			f.features.Column(i - 1).Bins()
		}
	})
}

// survey finds the copies among the rows, and the layout of the others' targets.
func (f *fitter) survey() {
	infer, support := target.Infer, schemas.Everything
	if f.spec.Start == uniform {
		infer = target.InferUniform
	}
	if f.spec.Support != nil {
		support = *f.spec.Support
	}
	l := infer(f.Y, support)
	f.originals = fold.Originals(f.X, f.Y, l.Discrete)
	for row, original := range f.originals {
		if int(original) == row {
			f.distinct = append(f.distinct, original)
		}
	}
	if f.model.Copies = len(f.Y) - len(f.distinct); f.model.Copies > 0 {
		l = infer(schemas.Take(f.Y, f.distinct), support)
	}
	f.model.Layout = l
	f.setWeights()
}

// setWeights gives each copy's weight to its original.
func (f *fitter) setWeights() {
	sums, heaviest := make([]float64, len(f.Y)), 1.0
	if f.Weights != nil {
		heaviest = slices.Max(f.Weights)
	}
	for row, original := range f.originals {
		if f.Weights == nil {
			sums[original]++
		} else {
			sums[original] += f.Weights[row] / heaviest
		}
	}
	var total, squares float64
	for _, w := range sums {
		total, squares = total+w, squares+w*w
	}
	f.rowWeights = make([]float32, len(f.Y))
	for _, row := range f.distinct {
		f.rowWeights[row] = float32(max(sums[row]*total/squares/f.designEffect, 1e-12))
	}
	l := &f.model.Layout
	if f.weights = f.rowWeights; len(l.Atoms) == 0 {
		return
	}
	f.weights = slices.Clone(f.rowWeights)
	var least float32
	if len(f.smoothRows(f.distinct)) < schemas.MinFitRows {
		// With so little else to go by, the atoms together count as one row.
		least = 1 / float32(len(f.distinct))
	}
	for _, row := range f.distinct {
		if a := l.AtomAt(f.Y[row]); a >= 0 {
			f.weights[row] *= max(float32(1-l.Atoms[a].Excess), least)
		}
	}
}

// effectiveRows returns how many rows of equal weight would say as much as those on no atom.
func (f *fitter) effectiveRows() float64 {
	var sum float64
	for _, w := range f.weights {
		sum += float64(w)
	}
	return max(sum, schemas.MinFitRows)
}

// independentRows returns the number of distinct rows, less what groups take from it.
func (f *fitter) independentRows() int { return int(float64(len(f.distinct)) / f.designEffect) }

// smoothRows returns those of the rows that are on no atom.
func (f *fitter) smoothRows(rows []int32) []int32 {
	return slices.DeleteFunc(slices.Clone(rows), func(row int32) bool { return f.model.Layout.AtomAt(f.Y[row]) >= 0 })
}

// placeTargets puts the targets on the working scale.
func (f *fitter) placeTargets() {
	f.cells, f.points = make([]mixture.Cell, len(f.Y)), make([]float32, len(f.Y))
	heaps := f.model.Layout.Heaps(schemas.Take(f.Y, f.smoothRows(f.distinct)))
	for row, y := range f.Y {
		cell, point := f.model.Layout.Cell(y, heaps[y])
		f.cells[row], f.points[row] = cell, float32(point)
	}
}

// scheme returns the folds of a cold fit.
func (f *fitter) scheme(serial bool) fold.Scheme {
	n := len(f.distinct)
	s := fold.Scheme{Folds: min(f.spec.Folds, n/2), Block: 1, Seed: f.spec.Seed}
	switch {
	case serial:
		s.Block = fold.BlockFor(slices.Max(f.Numbers)-slices.Min(f.Numbers)+1, s.Folds)
	case f.spec.Start != uniform && s.Folds >= 4:
		s.Probes = min(probeShare, probeRows/float64(n))
	}
	return s
}

// groupRanks numbers the groups of the rows, if the folds must hold out whole
// groups and there are enough of them. Otherwise the count is 0.
func (f *fitter) groupRanks(rows []int32) (ranks []int64, count int) {
	if f.groups != nil {
		if ranks, count = fold.Ranks(f.groups, rows); count >= fold.FewestGroups {
			return ranks, count
		}
	}
	return nil, 0
}

// makePlans makes the plans. It scores every row if asked to.
func (f *fitter) makePlans(scoreAll bool) {
	lineage := &f.model.Lineage
	splits := lineage.Scheme.Splits(f.distinct, f.Numbers)
	if ranks, count := f.groupRanks(f.distinct); count > 0 {
		lineage.Scheme = f.scheme(false)
		if lineage.Scheme.Folds = min(lineage.Scheme.Folds, count); count < max(fewestProbedGroups, 10*lineage.Scheme.Folds) {
			lineage.Scheme.Probes = 0
		}
		splits = lineage.Scheme.Splits(f.distinct, ranks)
	} else if !fold.Balanced(splits) {
		// The numbers have gaps that defeat the scheme, so positions stand in.
		f.Numbers, f.continues, lineage.Digest = make([]int64, len(f.Y)), false, 0
		for i, row := range f.distinct {
			f.Numbers[row] = int64(i)
		}
		lineage.Scheme = f.scheme(lineage.Scheme.Block > 1)
		lineage.Scheme.Probes = 0
		splits = lineage.Scheme.Splits(f.distinct, f.Numbers)
	}
	f.all = newPlan(splits, len(f.Y))
	if f.scored = f.all; scoreAll || len(f.distinct) <= scoredRows {
		return
	}
	share := scoredRows / float64(len(f.distinct))
	rare := f.rowsOfRareLevels(share)
	keep := func(row int32) bool { return rare[row] || fold.Uniform(f.spec.Seed+1, f.Numbers[row]) < share }
	f.scored = newPlan(fold.Thin(splits, keep), len(f.Y))
}
