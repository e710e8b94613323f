package tree

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/ogive-project/ogive/batch/kernel"
	"github.com/ogive-project/ogive/batch/learn"
)

// MaxLeaves is the most leaves in a tree.
const MaxLeaves = 1 << 15

// Grove holds the shapes of some trees. Their leaves are numbered in one run.
type Grove struct {
	Columns []Column
	Trees   [][]kernel.Split
	// First[t] is the number of tree t's first leaf; the last entry counts all.
	First []int32

	forks []kernel.Fork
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
	// Split i turns the fork of its parent into two new ones; places[leaf] is
	// the fork that the leaf has for now.
	root := len(g.forks)
	g.forks = append(g.forks, kernel.Fork{Last: math.MaxUint8})
	places := make([]int, len(splits)+1)
	for i, split := range splits {
		place := places[split.Parent]
		g.forks[root+place] = kernel.Fork{Skip: uint16(2*i + 1 - place), Column: split.Column, Last: split.Last}
		g.forks = append(g.forks, kernel.Fork{Leaf: split.Parent, Last: math.MaxUint8}, kernel.Fork{Leaf: uint16(i + 1), Last: math.MaxUint8})
		places[split.Parent], places[i+1] = 2*i+1, 2*i+2
	}
}

// root returns the first fork of tree t. Each tree has twice its leaves, less 1.
func (g *Grove) root(t int) int32 { return 2*g.First[t] - int32(t) }

// Leaves counts the leaves of all the trees.
func (g *Grove) Leaves() int { return int(g.First[len(g.Trees)]) }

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
	g.forks = make([]kernel.Fork, 0, len(b)*2/3)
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
