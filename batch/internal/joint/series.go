package joint

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/batch/internal/density"
	"github.com/ogive-project/ogive/batch/internal/fold"
	"github.com/ogive-project/ogive/copula"
	"github.com/ogive-project/ogive/copula/family"
)

// heldOut describes each row of one target under a series margin that did not learn from it.
type heldOut struct {
	// cells is copula.Anywhere in the rows that lack the target.
	cells []family.Interval
	// mass and logProb are as in density.HeldOut, for the rows that have it.
	mass, logProb []float64
}

// fitSeries fits each target's series margin to the rows that have that target.
func (f *fitter) fitSeries(ctx context.Context) (held []heldOut, err error) {
	m := f.model
	for k, y := range f.Y {
		// The copula takes about as long as one margin.
		options := density.Options{Spec: f.Spec, HeldOut: true, Workers: f.Workers, Progress: f.stage(1 / float64(1+len(f.Y)-k))}
		rows, columns := presentRows(y), m.columns(k)
		if p := f.Previous; p != nil && len(p.series) > 0 && slices.Equal(p.columns(k), columns) {
			options.Previous = p.series[k]
		}
		data := density.Data{
			X: take(new(feature.Matrix), f.X, rows, columns), Names: pick(f.Set.Names(), columns), Y: pick(y, rows),
			Weights: pick(f.Weights, rows), Counts: pick(f.Counts, rows), Numbers: pick(f.Numbers, rows), Timed: f.Timed,
		}
		margin, h, err := density.Fit(ctx, data, options)
		if err != nil {
			return nil, fmt.Errorf("the margin of %q: %w", f.Targets[k], err)
		}
		m.series, m.MarginErrors = append(m.series, margin), append(m.MarginErrors, marginError(margin, data, h))
		held = append(held, heldOut{cellsOf(h, y), h.Mass, h.LogProb})
		f.serial = f.serial || fold.Serial(h.U)
	}
	// A file that is sorted by a target has neighbours alike for no other reason.
	f.serial = f.serial && !slices.ContainsFunc(f.Y, monotone)
	f.input.Timed = f.Timed || f.serial
	return held, nil
}

// cellsOf returns a cell for each row of y, given the held-out values of those that are not NaN.
func cellsOf(h *density.HeldOut, y []float64) []family.Interval {
	cells, r := make([]family.Interval, len(y)), 0
	for i, v := range y {
		if cells[i] = copula.Anywhere; !math.IsNaN(v) {
			below := min(max(h.Below[r], 0), 1)
			cells[i] = family.Interval{Lo: family.At(below), Hi: family.At(min(below+h.Mass[r], 1))}
			r++
		}
	}
	return cells
}

func monotone(y []float64) bool {
	return slices.IsSorted(y) || slices.IsSortedFunc(y, func(a, b float64) int { return cmp.Compare(b, a) })
}

// presentRows lists the rows in which y is not NaN, or is nil if that is all.
func presentRows(y []float64) []int {
	if !slices.ContainsFunc(y, math.IsNaN) {
		return nil
	}
	return slices.DeleteFunc(spaced(len(y), len(y)), func(i int) bool { return math.IsNaN(y[i]) })
}

// take returns the listed rows and columns of x, in the memory of dst. A nil list
// means all, and if both are nil the result is x itself.
func take(dst, x *feature.Matrix, rows, columns []int) *feature.Matrix {
	if rows == nil && columns == nil {
		return x
	}
	*dst = feature.Matrix{Rows: x.Rows, Levels: appendPicked(dst.Levels[:0], x.Levels, columns), Values: dst.Values[:0]}
	if rows != nil {
		dst.Rows = len(rows)
	}
	for i := range dst.Rows {
		if rows != nil {
			i = rows[i]
		}
		dst.Values = appendPicked(dst.Values, x.Row(i), columns)
	}
	return dst
}

func appendPicked[T any](dst, values []T, at []int) []T {
	if at == nil {
		return append(dst, values...)
	}
	for _, j := range at {
		dst = append(dst, values[j])
	}
	return dst
}

// joinSeries fits the copula to the series margins' held-out cells.
func (f *fitter) joinSeries(ctx context.Context, held []heldOut) error {
	var cells [][]family.Interval
	for _, h := range held {
		cells = append(cells, pick(h.cells, f.rows))
	}
	switch {
	case len(cells) > 2:
		return f.fitVine(ctx, cells)
	case len(cells[0]) < copula.MinRows:
		f.model.Vine, f.model.Design = copula.Independence(2), nil
		f.model.Warnings = append(f.model.Warnings, fmt.Sprintf("only %d rows have both targets, so they are taken as independent", len(cells[0])))
		return nil
	}
	l := newLatent(f.Spec.Seed)
	l.fromCells([2][]family.Interval(cells))
	f.input.Scores, f.settings.Margins = true, nil
	return f.fitLatent(ctx, l, 1)
}
