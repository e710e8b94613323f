package density

import (
	"math"
	"slices"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/internal/density/target"
)

const (
	// balancedRows are drawn in proportion to their size, and give the total of
	// the rows' means to about 1%.
	balancedRows = 128
	// balanceTolerance is the relative error of that total which is left alone.
	balanceTolerance = 0.02
	// The tail is reweighted from the normal score tiltFrom, and fully from tiltTo.
	// The first leaves the 90% interval nearly as it is.
	tiltFrom = 1.6
	tiltTo   = 3.1
	// leastTilt and mostTilt bound the tail's factor. It rises less than it falls,
	// since one wild value can make the observed total as large as it likes.
	leastTilt = 0.1
	mostTilt  = 1.5
)

// balanceMean makes the means of a skewed target add up to its observed total.
//
// Under a logarithm much of the mean lies in the far upper tail, where the rows
// say little and a cautious fit leaves too much. The observed total is evidence
// about just that tail, so the tail is reweighted until the two agree.
func (f *fitter) balanceMean(rows []heldOutRow) {
	m, l := f.model, &f.model.Layout
	least := slices.Min(f.Y)
	if len(m.Calibration) == 0 || l.Transform.Kind != target.Log && !(l.Transform.Kind == target.Asinh && least >= 0) {
		return
	}
	var observed, weight float64
	for _, row := range f.distinct {
		observed, weight = observed+float64(f.rowWeights[row])*(f.Y[row]-least), weight+float64(f.rowWeights[row])
	}
	sample, shares := f.sampleBySize(rows, least)
	x, e, calibration := rowsOf(f.X, sample), m.NewEvaluator(), slices.Clone(m.Calibration)
	excess := func(logTilt float64) float64 {
		for k, z := range calibrationScores {
			m.Calibration[k] = calibration[k] * math.Exp(logTilt*min(max((z-tiltFrom)/(tiltTo-tiltFrom), 0), 1))
		}
		m.calibration = calibrationCells.NewWarp(m.Calibration)
		var predicted float64
		e.Each(x, func(i int, d dist.Movable) {
			mean, _ := dist.Moments(d)
			predicted += shares[i] * (mean - least)
		})
		return predicted/(observed/weight) - 1
	}
	from, to := 0.0, math.Log(leastTilt)
	before := excess(from)
	if !(math.Abs(before) > balanceTolerance) {
		return
	}
	if before < 0 {
		to = math.Log(mostTilt)
	}
	wanted := math.Copysign(balanceTolerance, before)
	if (excess(to)-wanted)*before > 0 {
		return // even the greatest tilt falls short, and stands
	}
	for range 5 {
		if middle := (from + to) / 2; (excess(middle)-wanted)*before > 0 {
			from = middle
		} else {
			to = middle
		}
	}
}

// sampleBySize draws rows systematically, in proportion to a rough guess at their
// means above least. Weighted by the shares, values of the sample estimate the
// mean over all rows.
func (f *fitter) sampleBySize(rows []heldOutRow, least float64) (sample []int32, shares []float64) {
	sizes := make([]float64, len(rows))
	var total, weight float64
	for i, r := range rows {
		sizes[i] = r.rest*max(f.model.Layout.Value(r.center+r.spread)-least, 0) + f.model.Layout.Reach/1000
		total, weight = total+float64(f.rowWeights[r.row])*sizes[i], weight+float64(f.rowWeights[r.row])
	}
	var reached float64
	for _, i := range sortedBy(len(rows), func(i int) float64 { return sizes[i] }) {
		reached += float64(f.rowWeights[rows[i].row]) * sizes[i] / total * balancedRows
		for reached > float64(len(sample))+0.5 {
			sample, shares = append(sample, rows[i].row), append(shares, total/(weight*sizes[i]*balancedRows))
		}
	}
	return sample, shares
}
