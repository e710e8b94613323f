// Package tree holds what boosting and forests share: binned features, and
// the shapes of trees, to walk and to store.
package tree

import (
	"slices"

	"github.com/ogive-project/ogive/batch/internal/kernel"
	"github.com/ogive-project/ogive/batch/internal/learner/sample"
	"github.com/ogive-project/ogive/batch/learn"
	"github.com/ogive-project/ogive/schemas"
)

// maxColumns is how many columns a split can name.
const maxColumns = 1 << 16

// Column turns a feature into ordered bins, so that every split is one
// comparison. A category's levels are ordered by their effect. A feature with
// missing values gets two columns, with those values first and last.
type Column struct {
	Feature int `json:"feature"`
	// Edges bin a number, and Levels a category.
	Edges   schemas.Packed[float32] `json:"edges"`
	Levels  schemas.Packed[uint8]   `json:"levels"`
	Missing uint8                   `json:"missing"`
}

// bin writes the bins of values of the feature that are step apart. The binner
// has the column's edges.
func (c *Column) bin(bins []uint8, x []float32, step int, binner *kernel.Binner) {
	if len(c.Levels) == 0 {
		binner.Bins(bins, x, step, c.Missing)
		return
	}
	for i := range bins {
		bins[i] = c.Missing
		if level := sample.Level(x[i*step], len(c.Levels)); level < len(c.Levels) {
			bins[i] = c.Levels[level]
		}
	}
}

func (c *Column) equal(d Column) bool {
	return c.Feature == d.Feature && c.Missing == d.Missing && slices.Equal(c.Edges, d.Edges) && slices.Equal(c.Levels, d.Levels)
}

// Table holds the bins of a sample's rows.
type Table struct {
	Columns []Column
	// Counts gives each column's highest bin, plus 1.
	Counts []int
	// Bins is stored column by column, each padded to Stride rows.
	Bins   []uint8
	Stride int
}

// NewTable bins the features of a sample that are not constant.
func NewTable(s *sample.Sample) *Table {
	t := &Table{Stride: kernel.Pad(len(s.Rows), kernel.RouteRows)}
	features, effects := s.Task.Columns(), s.Effects()
	t.Bins = make([]uint8, 0, len(features)*t.Stride)
	bins := make([]uint8, t.Stride)
	for _, j := range features {
		if effect := effects[j]; effect != nil {
			t.addCategory(j, effect, bins)
		} else {
			t.addNumber(j, s, bins)
		}
	}
	return t
}

// Column returns the bins of column j.
func (t *Table) Column(j int) []uint8 { return t.Bins[j*t.Stride:][:t.Stride] }

func (t *Table) add(c Column, count int, bins []uint8) {
	// Models of several folds are merged, and their columns must fit too.
	if len(t.Columns) < maxColumns/16 {
		t.Columns, t.Counts, t.Bins = append(t.Columns, c), append(t.Counts, count), append(t.Bins, bins...)
	}
}

func (t *Table) addCategory(feature int, effect *sample.Effect, bins []uint8) {
	// Some thousands of rows place the edges well enough, and few levels place them exactly.
	placed := effect.ByRow[:min(len(effect.ByRow), 4096)]
	if effect.Few {
		placed = effect.ByLevel
	}
	edges := learn.NewColumn(placed).Summary().Edges
	if len(edges) == 0 {
		return
	}
	binner, levels := kernel.NewBinner(edges), make([]uint8, len(effect.ByLevel))
	binner.Bins(bins[:len(effect.ByRow)], effect.ByRow, 1, 0)
	binner.Bins(levels, effect.ByLevel, 1, 0)
	last := len(levels) - 1
	t.add(Column{Feature: feature, Levels: levels[:last], Missing: levels[last]}, len(edges)+2, bins)
}

func (t *Table) addNumber(feature int, s *sample.Sample, bins []uint8) {
	source := s.Task.Data.Column(feature)
	all, summary := source.Bins(), source.Summary()
	missing := 0
	for i, row := range s.Rows {
		if bins[i] = all[row]; bins[i] == 0 && i < s.Train {
			missing++
		}
	}
	// Too few missing values to learn from count as the median.
	places, top := []uint8{summary.Edges.Bin(summary.Median)}, len(summary.Edges)+1
	if missing >= sample.FewestMissing {
		places, top = []uint8{0, uint8(top + 1)}, top+1
	} else if top == 1 {
		return
	}
	previous := uint8(0)
	for _, place := range places {
		for i, bin := range bins {
			if bin == previous {
				bins[i] = place
			}
		}
		t.add(Column{Feature: feature, Edges: []float32(summary.Edges), Missing: place}, top+1, bins)
		previous = place
	}
}
