package tree

import (
	"math"
	"slices"

	"github.com/ogive-project/ogive/batch/internal/kernel"
)

// makeRulers returns a ruler for each column of numbers.
func (g *Grove) makeRulers() []*kernel.Ruler {
	rulers := make([]*kernel.Ruler, len(g.Columns))
	for j, c := range g.Columns {
		if len(c.Levels) == 0 {
			rulers[j] = kernel.NewRuler(c.Edges)
		}
	}
	return rulers
}

// makeForks links the trees for kernel.Walk, which suits large ones.
func (g *Grove) makeForks() []kernel.Fork {
	forks := make([]kernel.Fork, 0, g.root(len(g.Trees)))
	// places[leaf] is the fork that a leaf has for now, counted from the root.
	var places []int
	for _, splits := range g.Trees {
		root := len(forks)
		forks, places = append(forks, kernel.Fork{Last: math.MaxUint8}), append(places[:0], 0)
		for i, split := range splits {
			place := places[split.Parent]
			forks[root+place] = kernel.Fork{Skip: uint16(2*i + 1 - place), Column: split.Column, Last: split.Last}
			forks = append(forks, kernel.Fork{Leaf: split.Parent, Last: math.MaxUint8}, kernel.Fork{Leaf: uint16(i + 1), Last: math.MaxUint8})
			places[split.Parent] = 2*i + 1
			places = append(places, 2*i+2)
		}
	}
	return forks
}

// root returns the first fork of tree t. Each tree has twice its leaves, less 1.
func (g *Grove) root(t int) int32 { return 2*g.First[t] - int32(t) }

// ladder holds a run of small trees for kernel.RouteTrees.
type ladder struct {
	trees int
	// columns lists the grove's columns that the rungs name.
	columns []uint16
	rungs   []kernel.Rung
}

// makeLadders returns nil if a tree is too large for a ladder.
func (g *Grove) makeLadders() []ladder {
	ladders := []ladder{{}}
	for _, splits := range g.Trees {
		if !ladders[len(ladders)-1].add(splits) {
			if ladders = append(ladders, ladder{}); !ladders[len(ladders)-1].add(splits) {
				return nil
			}
		}
	}
	return ladders
}

// add adds a tree if there is room for it.
func (l *ladder) add(splits []kernel.Split) bool {
	if l.trees == kernel.Abreast || len(splits) > kernel.RouteSplits {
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
	if len(columns) > kernel.Abreast {
		return false
	}
	for i, split := range splits {
		if i == len(l.rungs) {
			l.rungs = append(l.rungs, ended)
		}
		r := &l.rungs[i]
		r.Column[l.trees], r.Parent[l.trees], r.Last[l.trees] = places[i], uint8(split.Parent), split.Last
	}
	l.trees, l.columns = l.trees+1, columns
	return true
}

// ended is a rung on which no tree splits.
var ended = kernel.Rung{Last: [kernel.Abreast]uint8(slices.Repeat([]uint8{math.MaxUint8}, kernel.Abreast))}
