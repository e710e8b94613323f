package boost

import (
	"math/rand/v2"
	"slices"

	"github.com/ogive-project/ogive/batch/internal/kernel"
	"github.com/ogive-project/ogive/batch/internal/learner/tree"
	"github.com/ogive-project/ogive/batch/learn"
)

// maxDepth bounds the time of a one-row answer.
const maxDepth = 10

// grower finds the shapes of trees, always splitting the leaf that gains most.
type grower struct {
	subset subset
	params learn.Params
	rng    *rand.Rand
	grown  int

	cells      []kernel.Cell
	spare      []int32
	histograms []kernel.Cell
	leaves     []leaf
	// unit is the mean weight of the rows of the current tree.
	unit float32
}

// leaf is a leaf of the growing tree, with its best cut.
type leaf struct {
	rows      []int32
	histogram []kernel.Cell
	depth     int

	gain       float32
	part, slot int
}

func newGrower(table *tree.Table, rows int, params learn.Params, rng *rand.Rand) *grower {
	return &grower{
		subset: subset{table: table, rows: rows, recentGain: make([]float32, len(table.Columns))},
		params: params, rng: rng,
		cells: make([]kernel.Cell, rows), spare: make([]int32, rows),
	}
}

// grow returns a tree for the cells of rows, which it reorders. Noise is the
// variance of a response.
func (g *grower) grow(rows []int32, noise float32) []kernel.Split {
	if g.grown%subsetTrees == 0 {
		g.subset.refresh(g.cells, rows, g.rng)
		g.histograms = slices.Grow(g.histograms[:0], g.params.Size*g.subset.size)
	}
	g.grown++
	g.leaves = append(g.leaves[:0], leaf{rows: rows, histogram: g.histogram(0, rows)})
	g.unit = g.total(g.leaves[0].histogram)[0] / float32(len(rows))
	g.search(&g.leaves[0])

	least := float32(g.params.Penalty) * noise
	splits := make([]kernel.Split, 0, g.params.Size-1)
	for len(g.leaves) < g.params.Size {
		best := 0
		for i := range g.leaves {
			if g.leaves[i].gain > g.leaves[best].gain {
				best = i
			}
		}
		gain := g.leaves[best].gain
		if gain == 0 || gain < least && len(splits) > 0 {
			break
		}
		split := g.split(best)
		splits = append(splits, split)
		// The best of many cuts gains some 8 variances by chance.
		g.subset.recentGain[split.Column] += max(gain-8*noise, gain/100) / subsetTrees
	}
	return splits
}

func (g *grower) histogram(i int, rows []int32) []kernel.Cell {
	histogram := g.histograms[i*g.subset.size : (i+1)*g.subset.size]
	clear(histogram)
	kernel.Histogram(histogram, g.cells, g.subset.slots, len(g.subset.parts), rows)
	return histogram
}

func (g *grower) total(histogram []kernel.Cell) kernel.Cell {
	var w, p, q, r float32
	for i := range g.subset.parts[0].to {
		c := &histogram[i]
		w, p, q, r = w+c[0], p+c[1], q+c[2], r+c[3]
	}
	return kernel.Cell{w, p, q, r}
}

// search finds a leaf's best cut.
func (g *grower) search(l *leaf) {
	l.gain = 0
	if l.depth == maxDepth || len(l.rows) < 2*g.params.MinLeaf {
		return
	}
	node := kernel.NewNode(g.total(l.histogram), g.unit, g.unit*(float32(g.params.MinLeaf)-0.5))
	for k := range g.subset.parts {
		p := &g.subset.parts[k]
		if gain, slot := node.BestCut(l.histogram[p.from:p.to]); gain > l.gain {
			l.gain, l.part, l.slot = gain, k, slot
		}
	}
}

// split cuts leaf i in two. Only the smaller side's histogram is counted; the
// other's is what remains.
func (g *grower) split(i int) kernel.Split {
	l := g.leaves[i]
	p := &g.subset.parts[l.part]
	// Where empty slots part the sides, cut in the middle of them.
	first := l.slot
	for first > 0 && l.histogram[p.from+first][0] < 1e-3*g.unit {
		first--
	}
	last := uint8((int(p.last[first]) + int(p.last[l.slot])) / 2)
	split := kernel.Split{Column: uint16(p.column), Parent: uint16(i), Last: last}
	if len(g.leaves)+1 == g.params.Size {
		g.leaves = append(g.leaves, leaf{})
		return split
	}

	n := kernel.Partition(l.rows, g.spare, g.subset.table.Column(p.column), last)
	g.leaves[i] = leaf{rows: l.rows[:n], depth: l.depth + 1}
	g.leaves = append(g.leaves, leaf{rows: l.rows[n:], depth: l.depth + 1})
	small, large := &g.leaves[i], &g.leaves[len(g.leaves)-1]
	if len(small.rows) > len(large.rows) {
		small, large = large, small
	}
	small.histogram, large.histogram = g.histogram(len(g.leaves)-1, small.rows), l.histogram
	kernel.Subtract(large.histogram, small.histogram)
	g.search(small)
	g.search(large)
	return split
}
