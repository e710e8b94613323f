package tree

import (
	"cmp"
	"math"
	"slices"

	"github.com/ogive-project/ogive/batch/internal/kernel"
)

// makeBinners returns a binner for each column of numbers.
func (g *Ensemble) makeBinners() []*kernel.Binner {
	binners := make([]*kernel.Binner, len(g.Columns))
	for j, c := range g.Columns {
		if len(c.Levels) == 0 {
			binners[j] = kernel.NewBinner(c.Edges)
		}
	}
	return binners
}

// makeLinks links the trees for kernel.Walk, which suits large ones.
func (g *Ensemble) makeLinks() []kernel.LinkedNode {
	nodes := make([]kernel.LinkedNode, 0, g.root(len(g.Trees)))
	// places[leaf] is the node that a leaf has for now, counted from the root.
	var places []int
	for _, splits := range g.Trees {
		root := len(nodes)
		nodes, places = append(nodes, kernel.LinkedNode{Last: math.MaxUint8}), append(places[:0], 0)
		for i, split := range splits {
			place := places[split.Parent]
			nodes[root+place] = kernel.LinkedNode{Skip: uint16(2*i + 1 - place), Column: split.Column, Last: split.Last}
			nodes = append(nodes, kernel.LinkedNode{Leaf: split.Parent, Last: math.MaxUint8}, kernel.LinkedNode{Leaf: uint16(i + 1), Last: math.MaxUint8})
			places[split.Parent] = 2*i + 1
			places = append(places, 2*i+2)
		}
	}
	return nodes
}

// root returns the first node of tree t. Each tree has twice its leaves, less 1.
func (g *Ensemble) root(t int) int32 { return 2*g.First[t] - int32(t) }

// crownSplits is how many of a large tree's splits are routed. That saves a third of a
// forest's walks, and twice as many splits gain little more. Without vectors it gains nothing.
const crownSplits = 127

// crown holds the first splits of a large tree, for kernel.Route, and for each of their
// leaves the node from which kernel.Walk goes on.
type crown struct {
	splits []kernel.Split
	nodes  []int32
}

// makeCrowns takes, one after another, the split that has the most leaves under it.
func (g *Ensemble) makeCrowns() []crown {
	crowns, nodes := make([]crown, len(g.Trees)), g.nodes()
	// A node's children come after it.
	sizes := make([]int32, len(nodes))
	for at, n := range slices.Backward(nodes) {
		if n.Skip > 0 {
			sizes[at] = 1 + sizes[at+int(n.Skip)] + sizes[at+int(n.Skip)+1]
		}
	}
	for t, splits := range g.Trees {
		c := &crowns[t]
		c.nodes = []int32{g.root(t)}
		for len(splits) > kernel.RouteSplits && len(c.splits) < crownSplits && kernel.AVX2() {
			at := slices.MaxFunc(c.nodes, func(a, b int32) int { return cmp.Compare(sizes[a], sizes[b]) })
			leaf, n := slices.Index(c.nodes, at), nodes[at]
			c.nodes[leaf] = at + int32(n.Skip)
			c.splits, c.nodes = append(c.splits, kernel.Split{Column: n.Column, Parent: uint16(leaf), Last: n.Last}), append(c.nodes, at+int32(n.Skip)+1)
		}
	}
	return crowns
}

// bundle holds a run of small trees for kernel.RouteTrees.
type bundle struct {
	trees int
	// columns lists the ensemble's columns that the splits name.
	columns   []uint16
	splitRows []kernel.SplitRow
}

// makeBundles returns nil if a tree is too large for a bundle.
func (g *Ensemble) makeBundles() []bundle {
	bundles := []bundle{{}}
	for _, splits := range g.Trees {
		if !bundles[len(bundles)-1].add(splits) {
			if bundles = append(bundles, bundle{}); !bundles[len(bundles)-1].add(splits) {
				return nil
			}
		}
	}
	return bundles
}

// add adds a tree if there is room for it.
func (l *bundle) add(splits []kernel.Split) bool {
	if l.trees == kernel.BundleTrees || len(splits) > kernel.RouteSplits {
		return false
	}
	columns := l.columns
	var places [kernel.RouteSplits]uint8
	for i, split := range splits {
		place := slices.Index(columns, split.Column)
		if place < 0 {
			place, columns = len(columns), append(columns, split.Column)
		}
		places[i] = uint8(place)
	}
	if len(columns) > kernel.BundleTrees {
		return false
	}
	for i, split := range splits {
		if i == len(l.splitRows) {
			l.splitRows = append(l.splitRows, ended)
		}
		r := &l.splitRows[i]
		r.Column[l.trees], r.Parent[l.trees], r.Last[l.trees] = places[i], uint8(split.Parent), split.Last
	}
	l.trees, l.columns = l.trees+1, columns
	return true
}

// ended is a row of splits for trees that have all ended.
var ended = kernel.SplitRow{Last: [kernel.BundleTrees]uint8(slices.Repeat([]uint8{math.MaxUint8}, kernel.BundleTrees))}
