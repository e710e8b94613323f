package forest

import (
	"math"

	"github.com/ogive-project/ogive/batch/internal/kernel"
)

// pilotTrees is how many trees choose the size of the leaves.
const pilotTrees = 6

// chooseLeaf returns the MinLeaf, from least upwards, under which a forest of
// trees(MinLeaf) trees should score best on the validation rows. It grows a few trees
// in full, and prunes them to each size. The noise of so few is estimated from
// their differences, and taken out.
func (g *grower) chooseLeaf(least int, trees func(minLeaf int) int) int {
	valid := min(len(g.Rows)-g.Train, 4096)
	if valid == 0 {
		return max(least, 3)
	}
	sizes := []int{least}
	for size := 2 * least; size < g.Train/4 && size <= 64*least; size *= 2 {
		sizes = append(sizes, size)
	}
	// sums totals each size's estimates of each row, and squares their weighted squares.
	sums, squares := make([]kernel.Cell, len(sizes)*valid), make([]float64, len(sizes))
	g.drawDirections()
	for range pilotTrees {
		t := g.grow(least)
		totals, reached := g.totals(t), g.route(t, valid)
		for k, size := range sizes {
			owners := t.prune(totals, 2*size)
			for i, leaf := range reached {
				estimate := kernel.NewNode(totals[owners[leaf]], 0, 0).Mean
				sums[k*valid+i] = sums[k*valid+i].Plus(estimate)
				squares[k] += float64(g.Weights[g.Train+i] * inner(estimate, estimate))
			}
		}
	}
	best, lowest := least, math.Inf(1)
	for k, size := range sizes {
		// ofMean is the weighted sum of the mean estimate's squares, and cross that of its products with the responses.
		var ofMean, cross float64
		for i, sum := range sums[k*valid:][:valid] {
			ofMean += float64(g.Weights[g.Train+i]*inner(sum, sum)) / (pilotTrees * pilotTrees)
			cross += float64(inner(sum, g.cells[g.Train+i])) / pilotTrees
		}
		variance := (squares[k] - pilotTrees*ofMean) / (pilotTrees - 1)
		// The forests of several folds are averaged, so count some more trees.
		if loss := ofMean - 2*cross + variance*(1/float64(3*trees(size))-1.0/pilotTrees); loss < lowest {
			best, lowest = size, loss
		}
	}
	return best
}

func inner(a, b kernel.Cell) float32 { return a[1]*b[1] + a[2]*b[2] + a[3]*b[3] }

// totals sums the cells of each leaf.
func (g *grower) totals(t shape) []kernel.Cell {
	totals := make([]kernel.Cell, len(t.leaves))
	for leaf, rows := range t.leaves {
		for _, i := range rows {
			totals[leaf] = totals[leaf].Plus(g.cells[i])
		}
	}
	return totals
}

// route returns the leaves of the first validation rows.
func (g *grower) route(t shape, rows int) []int {
	members := make([][]int32, len(t.leaves))
	members[0] = g.rows[g.Train:][:rows]
	for i, split := range t.splits {
		parent := members[split.Parent]
		n := kernel.Partition(parent, g.spare, g.table.Column(int(split.Column)), split.Last)
		members[split.Parent], members[i+1] = parent[:n], parent[n:]
	}
	reached := make([]int, rows)
	for leaf, rows := range members {
		for _, i := range rows {
			reached[int(i)-g.Train] = leaf
		}
	}
	return reached
}

// prune undoes the splits of nodes with fewer than least rows. It returns the
// leaf that takes each leaf's place, and moves the totals there.
func (t shape) prune(totals []kernel.Cell, least int) []int {
	owners := make([]int, len(t.leaves))
	for i, split := range t.splits {
		if owners[i+1] = i + 1; t.sizes[i] < least {
			owner := owners[split.Parent]
			owners[i+1], totals[owner], totals[i+1] = owner, totals[owner].Plus(totals[i+1]), kernel.Cell{}
		}
	}
	return owners
}
