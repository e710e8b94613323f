package tree

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/ogive-project/ogive/batch/internal/kernel"
	"github.com/ogive-project/ogive/batch/learn"
)

// MaxLeaves is the most leaves in a tree.
const MaxLeaves = 1 << 15

// Ensemble holds the shapes of some trees. Their leaves are numbered in one run.
type Ensemble struct {
	Columns []Column
	Trees   [][]kernel.Split
	// First[t] is the number of tree t's first leaf; the last entry counts all.
	First []int32

	// These are the trees and columns in forms that are quick to use. Each is made
	// when first needed, after which the ensemble must not change.
	nodes   func() []kernel.LinkedNode
	crowns  func() []crown
	bundles func() []bundle
	binners func() []*kernel.Binner
}

// NewEnsemble returns an ensemble with no trees.
func NewEnsemble() *Ensemble {
	g := &Ensemble{First: []int32{0}}
	g.nodes, g.bundles, g.binners = sync.OnceValue(g.makeLinks), sync.OnceValue(g.makeBundles), sync.OnceValue(g.makeBinners)
	g.crowns = sync.OnceValue(g.makeCrowns)
	return g
}

// Add appends trees that split on the given columns, and keeps only the
// columns that are in use and new to the ensemble.
func (g *Ensemble) Add(columns []Column, trees [][]kernel.Split) {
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
		g.append(splits)
	}
}

func (g *Ensemble) append(splits []kernel.Split) {
	g.Trees, g.First = append(g.Trees, splits), append(g.First, int32(g.Leaves()+len(splits)+1))
}

// ColumnsFor returns the ensemble's columns for a later task, whose categories may
// have gained levels. Those count as missing. It reports false if the task lacks
// a column's feature.
func (g *Ensemble) ColumnsFor(task *learn.Task) ([]Column, bool) {
	columns, features := slices.Clone(g.Columns), task.Columns()
	for j, c := range columns {
		if !slices.Contains(features, c.Feature) {
			return nil, false
		}
		gained := task.Data.Levels()[c.Feature] - len(c.Levels)
		if gained < 0 || gained > 0 && len(c.Levels) == 0 {
			return nil, false
		}
		columns[j].Levels = slices.Concat(c.Levels, slices.Repeat([]uint8{c.Missing}, gained))
	}
	return columns, true
}

// Leaves counts the leaves of all the trees.
func (g *Ensemble) Leaves() int { return int(g.First[len(g.Trees)]) }

// Stored is an ensemble as a snapshot holds it.
type Stored struct {
	Columns []Column `json:"columns"`
	// Trees is a run of varints: for each tree its number of splits, and for
	// each split how far back its parent is, and its column; then the byte Last.
	Trees []byte `json:"trees"`
}

// Store encodes the ensemble.
func (g *Ensemble) Store() Stored {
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

// Load decodes an ensemble over features with the given levels.
func (s Stored) Load(levels []int) (*Ensemble, error) {
	g := NewEnsemble()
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
	for len(b) > 0 && ok {
		splits := make([]kernel.Split, below(min(MaxLeaves, len(b))))
		for i := range splits {
			parent, column := i-below(i+1), below(len(s.Columns))
			if !ok || len(b) == 0 {
				return nil, learn.ErrDamaged
			}
			splits[i], b = kernel.Split{Column: uint16(column), Parent: uint16(parent), Last: b[0]}, b[1:]
		}
		g.append(splits)
	}
	if !ok {
		return nil, learn.ErrDamaged
	}
	return g, nil
}
