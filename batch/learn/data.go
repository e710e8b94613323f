package learn

import (
	"slices"

	"github.com/ogive-project/ogive/batch/feature"
)

// Data is a table of features, prepared once for all the fits on it. It is
// safe for concurrent use.
type Data struct {
	x      *feature.Matrix
	levels []int
	extra  [][]float32
}

// Prepare wraps x, which must not change while the result is in use.
func Prepare(x *feature.Matrix) *Data {
	return &Data{x: x, levels: x.Levels}
}

// With returns d with one more numeric column at the end, such as an earlier
// stage's out-of-fold estimate. It shares the work already done on d.
func (d *Data) With(column []float32) *Data {
	return &Data{x: d.x, levels: append(slices.Clip(d.levels), 0), extra: append(slices.Clip(d.extra), column)}
}

// Rows returns the number of rows.
func (d *Data) Rows() int { return d.x.Rows }

// Levels is as in feature.Matrix.
func (d *Data) Levels() []int { return d.levels }

// Row copies row i into x, which has one entry a column.
func (d *Data) Row(i int32, x []float32) {
	n := copy(x, d.x.Row(int(i)))
	for j, column := range d.extra {
		x[n+j] = column[i]
	}
}
