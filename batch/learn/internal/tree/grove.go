package tree

import (
	"encoding/binary"
	"slices"

	"github.com/ogive-project/ogive/batch/kernel"
	"github.com/ogive-project/ogive/batch/learn"
)

// Block is the most rows that Grove.Walk takes at once.
const Block = 2 * kernel.RouteRows

// MaxLeaves is the most leaves in a tree.
const MaxLeaves = 1 << 15

// Grove holds the shapes of some trees. Their leaves are numbered in one run.
type Grove struct {
	Columns []Column
	Trees   [][]kernel.Split
	// First[t] is the number of tree t's first leaf; the last entry counts all.
	First []int32

	nodes []node
	roots []int32
}

// node is a split, ready to walk. A child is the index of a node, or the
// complement of a leaf's number.
type node struct {
	children [2]int32
	column   uint16
	last     uint8
}

// NewGrove returns a grove with no trees.
func NewGrove() *Grove { return &Grove{First: []int32{0}} }

// Add appends trees that split on the given columns, and keeps only the
// columns that are in use and new to the grove.
func (g *Grove) Add(columns []Column, trees [][]kernel.Split) {
	renumbered := slices.Repeat([]int{-1}, len(columns))
	for _, splits := range trees {
		splits = slices.Clone(splits)
		for i, split := range splits {
			at := &renumbered[split.Column]
			if *at < 0 {
				if *at = slices.IndexFunc(g.Columns, columns[split.Column].equal); *at < 0 {
					*at, g.Columns = len(g.Columns), append(g.Columns, columns[split.Column])
				}
			}
			splits[i].Column = uint16(*at)
		}
		g.link(splits)
	}
}

func (g *Grove) link(splits []kernel.Split) {
	first := g.First[len(g.Trees)]
	g.Trees, g.First = append(g.Trees, splits), append(g.First, first+int32(len(splits))+1)
	g.nodes = append(g.nodes, make([]node, len(splits))...)
	// Going backwards, below[leaf] is what the later splits have made of the leaf.
	below := make([]int32, len(splits)+1)
	for leaf := range below {
		below[leaf] = ^(first + int32(leaf))
	}
	for i, split := range slices.Backward(splits) {
		at := len(g.nodes) - len(splits) + i
		g.nodes[at] = node{[2]int32{below[split.Parent], below[i+1]}, split.Column, split.Last}
		below[split.Parent] = int32(at)
	}
	g.roots = append(g.roots, below[0])
}

// Leaves counts the leaves of all the trees.
func (g *Grove) Leaves() int { return int(g.First[len(g.Trees)]) }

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
		w.stride = 1
	}
	w.bins, w.ints = scratch.Bytes(len(g.Columns)*w.stride), scratch.Ints(3*Block)
	width := len(x) / rows
	for j := range g.Columns {
		c, bins := &g.Columns[j], w.bins[j*w.stride:][:rows]
		for i := range bins {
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
	leaves := w.ints[:w.rows]
	for i := range leaves {
		leaves[i] = g.roots[t]
	}
	w.descend(leaves, 1, g.First[t])
	return leaves
}

// Row returns the only row's leaf in up to Block trees, starting with tree t.
// The result is valid until the next call.
func (w *Walker) Row(t int) []int32 {
	leaves := w.ints[:copy(w.ints[:Block], w.grove.roots[t:])]
	w.descend(leaves, 0, 0)
	return leaves
}

// descend replaces each node in at by the leaf under it, less first, for the
// row that is step times its position. All walks take each step together, and
// leave the list without a branch, so the processor overlaps them.
func (w *Walker) descend(at []int32, step int, first int32) {
	nodes, bins, stride := w.grove.nodes, w.bins, w.stride
	active, next := w.ints[Block:][:len(at)], w.ints[2*Block:][:len(at)]
	n := 0
	for i, root := range at {
		active[n] = int32(i)
		n += int(uint32(^root) >> 31)
	}
	for n > 0 {
		walks := active[:n]
		n = 0
		for _, i := range walks {
			nd := &nodes[at[i]]
			child := nd.children[(uint32(nd.last)-uint32(bins[int(nd.column)*stride+int(i)*step]))>>31]
			at[i], next[n] = child, i
			n += int(uint32(^child) >> 31)
		}
		active, next = next, active
	}
	for i, leaf := range at {
		at[i] = ^leaf - first
	}
}

// Stored is a grove as a snapshot holds it.
type Stored struct {
	Columns []Column `json:"columns"`
	// Trees is a run of varints: for each tree its number of splits, and for
	// each split how far back its parent is, and its column; then the byte Last.
	Trees []byte `json:"trees"`
}

// Store encodes the grove.
func (g *Grove) Store() Stored {
	var b []byte
	for _, splits := range g.Trees {
		b = binary.AppendUvarint(b, uint64(len(splits)))
		for i, split := range splits {
			b = binary.AppendUvarint(b, uint64(i-int(split.Parent)))
			b = append(binary.AppendUvarint(b, uint64(split.Column)), split.Last)
		}
	}
	return Stored{g.Columns, b}
}

// Load decodes a grove over features with the given levels.
func (s Stored) Load(levels []int) (*Grove, error) {
	g := NewGrove()
	g.Columns = s.Columns
	if len(s.Columns) > maxColumns {
		return nil, learn.ErrDamaged
	}
	for _, c := range s.Columns {
		if c.Feature < 0 || c.Feature >= len(levels) || len(c.Levels) != levels[c.Feature] || len(c.Edges) > learn.MaxEdges {
			return nil, learn.ErrDamaged
		}
	}
	b, ok := s.Trees, true
	below := func(limit int) int {
		v, n := binary.Uvarint(b)
		if ok = ok && n > 0 && v < uint64(limit); !ok {
			return 0
		}
		b = b[n:]
		return int(v)
	}
	g.nodes = make([]node, 0, len(b)/3)
	for len(b) > 0 && ok {
		splits := make([]kernel.Split, below(min(MaxLeaves, len(b))))
		for i := range splits {
			parent, column := i-below(i+1), below(len(s.Columns))
			if !ok || len(b) == 0 {
				return nil, learn.ErrDamaged
			}
			splits[i], b = kernel.Split{Column: uint16(column), Parent: uint16(parent), Last: b[0]}, b[1:]
		}
		g.link(splits)
	}
	if !ok {
		return nil, learn.ErrDamaged
	}
	return g, nil
}
