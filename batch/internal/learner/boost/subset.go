package boost

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/ogive-project/ogive/batch/internal/kernel"
	"github.com/ogive-project/ogive/batch/internal/learner/tree"
)

const (
	// subsetColumns is the most columns that one tree chooses among.
	subsetColumns = 24
	// subsetSlots is the most slots of a column, unless there are very many rows.
	subsetSlots = 64
)

// subset is the table as a few trees see it: some of its columns, with
// neighbouring bins pooled into slots. Pooling keeps a histogram in the fastest
// cache, and starts at random, so that later subsets offer other thresholds.
type subset struct {
	table *tree.Table
	rows  int
	parts []part
	// slots holds, row by row, each part's position in a histogram.
	slots []uint16
	// size is the length of a histogram.
	size int
	// recentGain is each column's recent gain, in the trees or on its own.
	recentGain []float32
}

// part is one column's stretch of a histogram.
type part struct {
	column   int
	from, to int
	// last[k] is the highest bin in slot k.
	last [256]uint8
}

// refresh chooses new columns and slots, given the current cells of some rows.
func (v *subset) refresh(cells []kernel.Cell, rows []int32, rng *rand.Rand) {
	columns := v.choose(cells, rows, rng)
	width := len(columns)
	v.parts, v.size = v.parts[:0], 0
	v.slots = slices.Grow(v.slots[:0], v.rows*width)[:v.rows*width]
	maps := make([][256]uint16, width)
	for k, column := range columns {
		count, limit := v.table.Counts[column], subsetSlots
		if v.rows > shapeRows {
			limit = 256
		}
		p, phase := part{column: column, from: v.size}, rng.IntN(count)
		slot := 0
		for bin := range count {
			if slot = bin; count > limit {
				slot = (bin*(limit-1) + phase) / count
			}
			maps[k][bin], p.last[slot] = uint16(p.from+slot), uint8(bin)
		}
		v.size += kernel.Pad(slot+1, 8)
		p.to = v.size
		v.parts = append(v.parts, p)
	}
	const run = 512
	for start := 0; start < v.rows; start += run {
		for k, column := range columns {
			slots, slot := v.slots[start*width+k:], &maps[k]
			for i, bin := range v.table.Column(column)[start:min(start+run, v.rows)] {
				slots[i*width] = slot[bin]
			}
		}
	}
}

// choose returns all columns if they are few. Otherwise it returns those of
// most recent gain and, for the sake of pure interactions, some at random.
func (v *subset) choose(cells []kernel.Cell, rows []int32, rng *rand.Rand) []int {
	columns := rng.Perm(len(v.table.Columns))
	if len(columns) <= subsetColumns {
		return columns
	}
	rows = rows[:min(len(rows), 8192)]
	var total kernel.Cell
	for _, i := range rows {
		total = total.Plus(cells[i])
	}
	node := kernel.NewNode(total, 0, total[0]/100)
	for j := range v.recentGain {
		var histogram [256]kernel.Cell
		kernel.Tally(&histogram, cells, v.table.Column(j), rows)
		gain, _ := node.BestCut(histogram[:kernel.Pad(v.table.Counts[j], 8)])
		v.recentGain[j] = v.recentGain[j]/2 + gain
	}
	slices.SortStableFunc(columns, func(a, b int) int { return cmp.Compare(v.recentGain[b], v.recentGain[a]) })
	rest := columns[subsetColumns*2/3:]
	rng.Shuffle(len(rest), func(i, j int) { rest[i], rest[j] = rest[j], rest[i] })
	return columns[:subsetColumns]
}
