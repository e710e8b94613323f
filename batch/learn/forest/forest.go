// Package forest is a forest of extremely randomised trees (Geurts, Ernst and
// Wehenkel, 2006), which averages a row's near neighbours. Importing it
// registers the learner "forest".
//
// A few trial trees choose the size of the leaves. Given learn.Task.Codes, a
// leaf keeps a few of its rows' codes in place of a mean of every output.
package forest

import (
	"cmp"
	"context"

	"github.com/ogive-project/ogive/batch/kernel"
	"github.com/ogive-project/ogive/batch/learn"
	"github.com/ogive-project/ogive/batch/learn/internal/sample"
	"github.com/ogive-project/ogive/batch/learn/internal/tree"
)

// Name is the learner's registered name.
const Name = "forest"

func init() { learn.Register(Name, Learner{}) }

// Learner is the learner that is registered under Name.
type Learner struct{}

const (
	// maxResponses bounds a fit's memory: rows times outputs.
	maxResponses = 1 << 22
	maxRows      = 1 << 16
	// allLeaves bounds a model's size and allMeans, where leaves hold means, its outputs times leaves.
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
	leaves := int(sample.K("leaves", allLeaves))
	if g.Task.Codes == nil {
		leaves = min(int(sample.K("mleaves", allLeaves/2)), allMeans/g.Task.Outputs)
	}
	fewest := cmp.Or(p.Rounds, int(sample.K("fewest", 12)))
	trees := func(minLeaf int) int {
		return cmp.Or(p.Rounds, max(min(leaves*minLeaf/g.Train, int(sample.K("trees", 32))), fewest))
	}
	if p.MinLeaf == 0 {
		p.MinLeaf = g.chooseLeaf(1+g.Train*fewest/leaves, trees)
	}
	p.Rounds = trees(p.MinLeaf)
	return p
}

// Fit implements learn.Learner.
func (Learner) Fit(ctx context.Context, task learn.Task) (*learn.Result, error) {
	if task.Objective != nil {
		return nil, learn.ErrLoss
	}
	rng := task.Rand()
	s := sample.Draw(&task, rng, min(maxRows, maxResponses/tree.Width(task.Outputs)))
	g := newGrower(s, rng)
	params := g.withDefaults(task.Params)
	var maker leafMaker = newMeans(s, g.responses, params.Rounds)
	if task.Codes != nil {
		maker = newDraws(s, rng, params.Rounds)
	}

	var trees [][]kernel.Split
	for range params.Rounds {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		g.aim()
		grown := g.grow(params.MinLeaf)
		trees = append(trees, grown.splits)
		maker.add(grown.leaves)
	}
	return task.Result(maker.model(g.table.Columns, trees), params, len(trees), learn.RoundLimit), nil
}
