// Package forest is a forest of extremely randomised trees (Geurts, Ernst and
// Wehenkel, 2006), which averages a row's near neighbours. Importing it
// registers the learner "forest".
//
// A few pilot trees choose the size of the leaves. Given learn.Task.Codes, a
// leaf keeps a few of its rows' codes in place of a mean of every output, and
// a refit grows only a third of the trees anew.
package forest

import (
	"cmp"
	"context"

	"github.com/ogive-project/ogive/batch/internal/kernel"
	"github.com/ogive-project/ogive/batch/internal/learner/sample"
	"github.com/ogive-project/ogive/batch/internal/learner/tree"
	"github.com/ogive-project/ogive/batch/learn"
)

// Name is the learner's registered name.
const Name = "forest"

func init() { learn.Register(Name, Learner{}) }

// Learner is the learner that is registered under Name.
type Learner struct{}

// The sizes of this learner were chosen on inner splits of the benchmark sets of
// docs/density.md, and on simulated data.
const (
	// maxResponses, in rows times outputs, bounds a fit's responses to 16 MB.
	maxResponses = 1 << 22
	// maxRows is about as many as allLeaves can make use of.
	maxRows = 1 << 16
	// A density averages the forests of its folds, so each needs few trees.
	fewestTrees = 12
	mostTrees   = 32
	// allLeaves keeps a model near half a megabyte. allMeans does the same, in
	// leaves times outputs, where the leaves hold means.
	allLeaves = 64_000
	allMeans  = 600_000
)

// leafMaker turns grown trees into a model.
type leafMaker interface {
	// add takes the rows of each leaf of the next tree.
	add(leaves [][]int32)
	model(columns []tree.Column, trees [][]kernel.Split) learn.Model
}

// withDefaults fills in the parameters. A tree has about rows/MinLeaf leaves, so
// where small leaves pay there is room for fewer trees.
func (g *grower) withDefaults(p learn.Params) learn.Params {
	leaves := allLeaves
	if g.Task.Codes == nil {
		leaves = min(allLeaves/2, allMeans/g.Task.Outputs)
	}
	fewest := cmp.Or(p.Rounds, fewestTrees)
	trees := func(minLeaf int) int {
		return cmp.Or(p.Rounds, max(min(leaves*minLeaf/g.Train, mostTrees), fewest))
	}
	if p.MinLeaf == 0 {
		p.MinLeaf = g.chooseLeaf(1+g.Train*fewest/leaves, trees)
	}
	p.Rounds = trees(p.MinLeaf)
	return p
}

// Fit implements learn.Learner.
func (l Learner) Fit(ctx context.Context, task learn.Task) (*learn.Result, error) {
	if task.Objective != nil {
		return nil, learn.ErrLoss
	}
	rng := task.Rand()
	s := sample.Draw(&task, rng, min(maxRows, maxResponses/tree.Width(task.Outputs)))
	g := newGrower(s, rng)
	params := g.withDefaults(task.Params)
	var maker leafMaker = newMeans(s, g.responses, params.Rounds)
	if task.Codes != nil {
		maker = newDraws(s, rng)
	}

	var trees [][]kernel.Split
	growTo := func(count int) (learn.Model, error) {
		for len(trees) < count {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			g.drawDirections()
			grown := g.grow(params.MinLeaf)
			trees = append(trees, grown.splits)
			maker.add(grown.leaves)
		}
		return maker.model(g.table.Columns, trees), nil
	}
	if kept, count := newest(&task, params.Rounds*2/3); count > 0 {
		fresh, err := growTo(params.Rounds - count)
		if err != nil {
			return nil, err
		}
		// The kept trees outnumber the fresh ones, so they score better unless they are out of date.
		if task.Score(task.Apply(kept, task.Valid)) < task.Score(task.Apply(fresh, task.Valid)) {
			share := float32(count) / float32(params.Rounds)
			return task.Result(l.Merge([]learn.Model{kept, fresh}, []float32{share, 1 - share}), params, params.Rounds, learn.RoundLimit), nil
		}
	}
	m, err := growTo(params.Rounds)
	if err != nil {
		return nil, err
	}
	return task.Result(m, params, params.Rounds, learn.RoundLimit), nil
}

// newest returns the average of the last trees of the task's warm model, at
// most so many, and their number. Only trees that hold codes are kept.
func newest(task *learn.Task, most int) (_ *model, count int) {
	warm, _ := task.Warm.(*model)
	if warm == nil || len(warm.codeTrees) != 1 || warm.codeTrees[0].outputs != task.Outputs || len(warm.codeTrees[0].Codebook) != len(task.Codebook) {
		return nil, 0
	}
	u := warm.codeTrees[0]
	columns, ok := u.ensemble.ColumnsFor(task)
	if !ok {
		return nil, 0
	}
	from := max(len(u.Counts)-most, 0)
	return averageOfCodeTrees(task, columns, u.ensemble.Trees[from:], u.Counts[from:], u.Codes[u.starts[from]:]), len(u.Counts) - from
}
