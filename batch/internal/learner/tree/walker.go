package tree

import (
	"encoding/binary"

	"github.com/ogive-project/ogive/batch/internal/kernel"
	"github.com/ogive-project/ogive/batch/learn"
)

const (
	// Block is the most rows that Ensemble.Walk takes at once.
	Block = 2 * kernel.RouteRows
	// fewRows is the most rows that are quicker one by one than together.
	fewRows = 20
)

// Next returns how many of the rows that are left to walk next.
func Next(left int) int {
	if left <= fewRows {
		return 1
	}
	return min(left, Block)
}

// Walker finds the leaves of up to Block rows.
type Walker struct {
	ensemble     *Ensemble
	rows, stride int
	bins         []uint8
	ints         []int32
	// trees and bundles count those that Row has done.
	trees, bundles int
}

// Walk bins the rows of x. The result uses the bytes and integers of scratch.
func (g *Ensemble) Walk(x []float32, rows int, scratch *learn.Scratch) Walker {
	w := Walker{ensemble: g, rows: rows, stride: kernel.Pad(rows, kernel.RouteRows)}
	if rows == 1 {
		w.stride = kernel.Walks
	}
	// A tree with no split still reads column 0.
	w.bins, w.ints = scratch.Bytes(max(len(g.Columns), 1)*w.stride), scratch.Ints(Block)
	width := len(x) / rows
	for j, binner := range g.binners() {
		c, bins := &g.Columns[j], w.bins[j*w.stride:]
		if c.bin(bins[:rows], x[c.Feature:], width, binner); rows == 1 {
			// Each of the walks that go together reads its own copy.
			binary.LittleEndian.PutUint64(bins, 0x0101010101010101*uint64(bins[0]))
		}
	}
	return w
}

// Tree returns each row's leaf in tree t, counted from that tree's first leaf.
// There must be several rows. The result is valid until the next call.
func (w *Walker) Tree(t int) []int32 {
	g := w.ensemble
	if len(g.Trees[t]) <= kernel.RouteSplits {
		kernel.Route(w.ints[:w.stride], w.bins, g.Trees[t])
		return w.ints[:w.rows]
	}
	c, at := &g.crowns()[t], w.ints[:kernel.Pad(w.rows, kernel.Walks)]
	kernel.Route(w.ints[:w.stride], w.bins, c.splits)
	for i, leaf := range at {
		at[i] = c.nodes[leaf]
	}
	return w.descend(at)[:w.rows]
}

// descend replaces each node by the leaf that it leads to.
func (w *Walker) descend(at []int32) []int32 {
	nodes := w.ensemble.nodes()
	kernel.Walk(at, nodes, w.bins, w.stride)
	for i, node := range at {
		at[i] = int32(nodes[node].Leaf)
	}
	return at
}

// Row returns the only row's leaves, by the ensemble's numbers, in the next few
// trees: those from t on. There are none once all trees are done. The result is
// valid until the next call.
func (w *Walker) Row() (t int, leaves []int32) {
	g, n := w.ensemble, 0
	if bundles := g.bundles(); bundles != nil {
		var bins [kernel.BundleTrees]uint8
		for ; w.bundles < len(bundles) && n+kernel.BundleTrees <= Block; w.bundles++ {
			l := &bundles[w.bundles]
			for k, column := range l.columns {
				bins[k] = w.bins[int(column)*kernel.Walks]
			}
			kernel.RouteTrees((*[kernel.BundleTrees]int32)(w.ints[n:]), &bins, l.splitRows)
			n += l.trees
		}
	} else {
		n = min(Block, len(g.Trees)-w.trees)
		at := w.ints[:kernel.Pad(n, kernel.Walks)]
		for k := range at {
			at[k] = g.root(w.trees + min(k, n-1))
		}
		w.descend(at)
	}
	t, leaves = w.trees, w.ints[:n]
	for k, first := range g.First[t : t+n] {
		leaves[k] += first
	}
	w.trees += n
	return t, leaves
}
