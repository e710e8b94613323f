package learn

import (
	"slices"
	"sync"

	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/batch/internal/kernel"
)

// Data is a table of features, prepared once for all the fits on it. It is
// safe for concurrent use.
type Data struct {
	x       *feature.Matrix
	levels  []int
	columns []*Column
}

// Prepare wraps x, which must not change while the result is in use.
func Prepare(x *feature.Matrix) *Data {
	d := &Data{x: x, levels: x.Levels}
	for j := range x.Levels {
		d.columns = append(d.columns, newColumn(x.Values[min(j, len(x.Values)):], x.Rows, len(x.Levels)))
	}
	return d
}

// With returns d with one more numeric column at the end, such as an earlier
// stage's out-of-fold estimate. It shares the work already done on d.
func (d *Data) With(column []float32) *Data {
	return &Data{d.x, append(slices.Clip(d.levels), 0), append(slices.Clip(d.columns), NewColumn(column))}
}

// Rows returns the number of rows.
func (d *Data) Rows() int { return d.x.Rows }

// Levels is as in feature.Matrix.
func (d *Data) Levels() []int { return d.levels }

// Column returns feature j.
func (d *Data) Column(j int) *Column { return d.columns[j] }

// Row copies row i into x, which has one entry a column.
func (d *Data) Row(i int32, x []float32) {
	for j := copy(x, d.x.Row(int(i))); j < len(d.columns); j++ {
		x[j] = d.columns[j].At(i)
	}
}

// Column is one feature's values. What it derives from them, it derives once.
type Column struct {
	values     []float32
	rows, step int
	summary    func() *Summary
	bins       func() []uint8
}

// NewColumn wraps values, which must not change while the result is in use.
func NewColumn(values []float32) *Column { return newColumn(values, len(values), 1) }

func newColumn(values []float32, rows, step int) *Column {
	c := &Column{values: values, rows: rows, step: step}
	c.summary = sync.OnceValue(func() *Summary { return summarise(c) })
	c.bins = sync.OnceValue(func() []uint8 {
		bins := make([]uint8, rows)
		kernel.NewBinner(c.Summary().Edges).Bins(bins, values, step, 0)
		return bins
	})
	return c
}

// At returns the value in a row.
func (c *Column) At(row int32) float32 { return c.values[int(row)*c.step] }

// Summary describes a numeric column.
func (c *Column) Summary() *Summary { return c.summary() }

// Bins returns each row's bin among the summary's edges, or 0 if it is missing.
func (c *Column) Bins() []uint8 { return c.bins() }
