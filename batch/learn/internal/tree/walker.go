package tree

import (
	"encoding/binary"

	"github.com/ogive-project/ogive/batch/kernel"
	"github.com/ogive-project/ogive/batch/learn"
)

// Block is the most rows that Grove.Walk takes at once.
const Block = 2 * kernel.RouteRows

// Walker finds the leaves of up to Block rows.
type Walker struct {
	grove        *Grove
	rows, stride int
	bins         []uint8
	ints         []int32
}

// Walk bins the rows of x. The result uses the bytes and integers of scratch.
func (g *Grove) Walk(x []float32, rows int, scratch *learn.Scratch) Walker {
	w := Walker{grove: g, rows: rows, stride: kernel.Pad(rows, kernel.RouteRows)}
	if rows == 1 {
		w.stride = kernel.Walks
	}
	// A tree with no split still reads column 0.
	w.bins, w.ints = scratch.Bytes(max(len(g.Columns), 1)*w.stride), scratch.Ints(Block)
	width := len(x) / rows
	for j := range g.Columns {
		c, bins := &g.Columns[j], w.bins[j*w.stride:]
		if rows == 1 {
			// Each of the walks that go together reads its own copy.
			binary.LittleEndian.PutUint64(bins, 0x0101010101010101*uint64(c.Bin(x[c.Feature])))
			continue
		}
		for i := range rows {
			bins[i] = c.Bin(x[i*width+c.Feature])
		}
	}
	return w
}

// Tree returns each row's leaf in tree t, counted from that tree's first leaf.
// There must be several rows. The result is valid until the next call.
func (w *Walker) Tree(t int) []int32 {
	g := w.grove
	if len(g.Trees[t]) <= kernel.RouteSplits {
		kernel.Route(w.ints[:w.stride], w.bins, g.Trees[t])
		return w.ints[:w.rows]
	}
	at, root := w.ints[:kernel.Pad(w.rows, kernel.Walks)], g.root(t)
	for i := range at {
		at[i] = root
	}
	kernel.Walk(at, g.forks, w.bins, w.stride)
	for i, fork := range at {
		at[i] = int32(g.forks[fork].Leaf)
	}
	return at[:w.rows]
}

// Row returns the only row's leaf in up to Block trees, starting with tree t,
// by the grove's numbers. The result is valid until the next call.
func (w *Walker) Row(t int) []int32 {
	g := w.grove
	trees := min(Block, len(g.Trees)-t)
	at := w.ints[:kernel.Pad(trees, kernel.Walks)]
	for k := range at {
		at[k] = g.root(t + min(k, trees-1))
	}
	kernel.Walk(at, g.forks, w.bins, w.stride)
	for k, first := range g.First[t : t+trees] {
		at[k] = first + int32(g.forks[at[k]].Leaf)
	}
	return at[:trees]
}
