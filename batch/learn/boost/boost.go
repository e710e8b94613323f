// Package boost is histogram gradient boosting with vector leaves, so that all
// outputs share one ensemble. Importing it registers the learner "boost".
//
// Each tree takes its shape from a sample of the rows, coarse bins and three
// projections of the residuals, and its leaf values from all rows and outputs.
package boost

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"

	"github.com/ogive-project/ogive/batch/kernel"
	"github.com/ogive-project/ogive/batch/learn"
	"github.com/ogive-project/ogive/batch/learn/internal/sample"
	"github.com/ogive-project/ogive/batch/learn/internal/tree"
)

// Name is the learner's registered name.
const Name = "boost"

func init() { learn.Register(Name, learner{}) }

type learner struct{}

func (learner) Decode(b []byte, shape learn.Shape) (learn.Model, error) {
	return tree.DecodeSum(b, shape)
}

func (learner) Merge(models []learn.Model, weights []float32) learn.Model {
	return tree.MergeSums(models, weights)
}

const (
	// maxResiduals bounds a fit's memory: rows times outputs.
	maxResiduals = 1 << 23
	// shapeRows is the most rows that decide the shape of one tree.
	shapeRows = 1 << 16
	// viewTrees is how many trees share one choice of columns and coarse bins.
	viewTrees = 8
	// minGain is the least that a spell of patience must win; see sample.Watch.
	minGain = 5e-4
)

// withDefaults fills in the parameters for so many rows.
func withDefaults(p learn.Params, rows int) learn.Params {
	root := math.Sqrt(float64(rows))
	return learn.Params{
		Rounds:  cmp.Or(p.Rounds, int(sample.K("rounds", 500))),
		Rate:    cmp.Or(p.Rate, sample.K("rate", 0.1)),
		Size:    min(max(cmp.Or(p.Size, int(min(max(root/sample.K("size", 2.5), sample.K("minsize", 8)), 64))), 2), kernel.RouteSplits+1),
		MinLeaf: cmp.Or(p.MinLeaf, int(min(max(root/sample.K("minleaf", 20), 2), 20))),
		Penalty: cmp.Or(p.Penalty, 1),
	}
}

// residuals is what is left to learn, under one loss.
type residuals interface {
	// start fits and removes the constant, and returns it.
	start() []float32
	// cells describes rows to the split search, and returns the variance of a
	// response of unit weight.
	cells(cells []kernel.Cell, rows []int32) float32
	// step fits and removes the values of so many leaves, given each row's leaf.
	step(leaves []int32, count int) tree.Leaves
	// loss returns the mean loss of the validation rows.
	loss() float64
}

func (learner) Fit(ctx context.Context, task learn.Task) (*learn.Result, error) {
	if task.Objective != nil {
		return nil, sample.ErrObjective
	}
	rng := task.Rand()
	s := sample.Draw(&task, rng, maxResiduals/tree.Width(task.Outputs))
	params := withDefaults(task.Params, s.Train)
	table := tree.NewTable(s)
	var left residuals = newScalar(s, params)
	if task.Outputs > 1 {
		left = newVector(s, params, rng)
	}
	bias := left.start()

	g := newGrower(table, s.Train, params, rng)
	watch, patience := sample.NewWatch(&task), int(math.Ceil(sample.K("patience", 3)/params.Rate))
	watch.Add(left.loss())
	var trees [][]kernel.Split
	var values []tree.Leaves
	var gains [][]float32
	rows, leaves := make([]int32, 0, s.Train), make([]int32, table.Stride)
	stop := learn.RoundLimit
	for len(trees) < params.Rounds && len(table.Columns) > 0 {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		rows = drawRows(rows[:0], s.Train, rng)
		splits, gain := g.grow(rows, left.cells(g.cells, rows))
		kernel.Route(leaves, table.Bins, splits)
		trees, gains = append(trees, splits), append(gains, gain)
		values = append(values, left.step(leaves[:len(s.Rows)], len(splits)+1))
		if watch.Add(left.loss()); len(task.Valid) > 0 && watch.Gain(patience) < minGain {
			stop = learn.Converged
			break
		}
	}
	if len(task.Valid) > 0 {
		trees, values = trees[:watch.Round], values[:watch.Round]
	}
	importance := make([]float64, len(task.Data.Levels()))
	for t, splits := range trees {
		for i, split := range splits {
			importance[table.Columns[split.Column].Feature] += float64(gains[t][i])
		}
	}
	return task.Result(tree.NewSum(bias, table.Columns, trees, values), params, len(trees), stop, importance), nil
}

// drawRows appends about half of the numbers below n, and at most about
// shapeRows. The rows are shuffled already, so it takes them in runs.
func drawRows(rows []int32, n int, rng *rand.Rand) []int32 {
	share, run := min(sample.K("share", 0.6), shapeRows/float64(n)), min(1+n/400, 64)
	for len(rows) == 0 {
		for start := 0; start < n; start += run {
			if rng.Float64() < share {
				for i := start; i < min(start+run, n); i++ {
					rows = append(rows, int32(i))
				}
			}
		}
	}
	return rows
}
