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

	"github.com/ogive-project/ogive/batch/internal/kernel"
	"github.com/ogive-project/ogive/batch/internal/learner/sample"
	"github.com/ogive-project/ogive/batch/internal/learner/tree"
	"github.com/ogive-project/ogive/batch/learn"
)

// Name is the learner's registered name.
const Name = "boost"

func init() { learn.Register(Name, Learner{}) }

// Learner is the learner that is registered under Name.
type Learner struct{}

// Decode implements learn.Learner.
func (Learner) Decode(b []byte, shape learn.Shape) (learn.Model, error) {
	return tree.DecodeSum(b, shape)
}

// Merge implements learn.Merger.
func (Learner) Merge(models []learn.Model, weights []float32) learn.Model {
	return tree.MergeSums(models, weights)
}

// The sizes and rates of this learner were chosen on inner splits of the benchmark
// sets of docs/density.md, and on simulated data.
const (
	// maxResiduals, in rows times outputs, bounds a fit's residuals to 32 MB.
	maxResiduals = 1 << 23
	// shapeShare of the rows decide the shape of one tree, but at most shapeRows.
	shapeShare = 0.6
	shapeRows  = 1 << 16
	// subsetTrees is how many trees share one choice of columns and coarse bins.
	subsetTrees = 8
	// A fit stops when trees whose rates total patienceRate have won less than
	// minGain nats a row; see sample.EarlyStop.
	patienceRate = 3
	minGain      = 5e-4
)

// withDefaults fills in the parameters for so many rows.
func withDefaults(p learn.Params, rows, outputs int) learn.Params {
	rounds, rate, leaves := 400, 0.12, 64
	if outputs > 1 {
		// Each leaf is larger, to store and to add up.
		rounds, rate, leaves = 150, 0.2, 32
	}
	root := int(math.Sqrt(float64(rows)))
	return learn.Params{
		Rounds:  cmp.Or(p.Rounds, rounds),
		Rate:    cmp.Or(p.Rate, rate),
		Size:    min(max(cmp.Or(p.Size, min(max(root*2/5, 8), leaves)), 2), kernel.RouteSplits+1),
		MinLeaf: cmp.Or(p.MinLeaf, min(max(root/20, 2), 20)),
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
	// step fits and removes the values of so many leaves, given each row's leaf,
	// and adds them to kept.
	step(leaves []int32, count int, kept *tree.Leaves)
	// loss returns the mean loss of the validation rows.
	loss() float64
}

// Fit implements learn.Learner.
func (Learner) Fit(ctx context.Context, task learn.Task) (*learn.Result, error) {
	if task.Objective != nil {
		return nil, learn.ErrLoss
	}
	rng := task.Rand()
	s := sample.Draw(&task, rng, maxResiduals/tree.Width(task.Outputs))
	params := withDefaults(task.Params, s.Train, task.Outputs)
	head, patience, least := continued(s, params), int(math.Ceil(patienceRate/params.Rate)), minGain
	if head != nil {
		patience, least = (patience+1)/2, 4*minGain
	}
	table := tree.NewTable(s)
	var left residuals = newScalar(s, params)
	if task.Outputs > 1 {
		left = newVector(s, params, rng)
	}
	bias := left.start()

	g, losses, stop := newGrower(table, s.Train, params, rng), sample.NewEarlyStop(&task), learn.RoundLimit
	losses.Add(left.loss())
	var trees [][]kernel.Split
	var values tree.Leaves
	all, rows, leaves := sample.Count(s.Train), make([]int32, 0, s.Train), make([]int32, table.Stride)
	for len(trees) < params.Rounds && len(table.Columns) > 0 && stop != learn.Converged {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		rows = drawRows(rows[:0], all, rng)
		splits := g.grow(rows, left.cells(g.cells, rows))
		kernel.Route(leaves, table.Bins, splits)
		trees = append(trees, splits)
		left.step(leaves[:len(s.Rows)], len(splits)+1, &values)
		if losses.Add(left.loss()); len(task.Valid) > 0 && losses.Gain(patience) < least {
			stop = learn.Converged
		}
	}
	if len(task.Valid) > 0 {
		trees = trees[:losses.Round]
	}
	model := tree.NewSum(bias, table.Columns, trees, values)
	if head != nil {
		model = tree.MergeSums([]learn.Model{head, model}, []float32{1, 1})
	}
	return task.Result(model, params, model.Trees(), stop), nil
}

// continued returns the trees to keep of the task's warm model, if any, and
// takes their outputs out of the sample's responses. Keeping no more than a
// cold fit could grow stops a line of refits from growing without end.
func continued(s *sample.Sample, params learn.Params) *tree.Sum {
	task := s.Task
	warm, _ := task.Warm.(*tree.Sum)
	if warm == nil {
		return nil
	}
	head := warm.Head(params.Rounds, task)
	if head == nil || !sample.WorthContinuing(task, task.Apply(head, task.Valid), s.Constant(s.Responses(task.Outputs), task.Outputs)) {
		return nil
	}
	s.Fitted = task.Apply(head, s.Rows)
	return head
}

// drawRows appends about shapeShare of all, and at most about shapeRows. The rows are
// shuffled already, so it takes them in runs.
func drawRows(rows, all []int32, rng *rand.Rand) []int32 {
	share, run := uint8(256*min(shapeShare, shapeRows/float64(len(all)))), min(1+len(all)/256, 64)
	for len(rows) == 0 {
		var random uint64
		for k := 0; k*run < len(all); k++ {
			if random >>= 8; k%8 == 0 {
				random = rng.Uint64()
			}
			if uint8(random) <= share {
				rows = append(rows, all[k*run:min((k+1)*run, len(all))]...)
			}
		}
	}
	return rows
}
