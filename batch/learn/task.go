package learn

import (
	"math"
	"math/rand/v2"
)

// Loss is what a fit minimises. Below, f is the model's output plus the offset.
type Loss uint8

const (
	// Squared is (y − f)², summed over the outputs; f estimates the mean.
	Squared Loss = iota
	// Gamma is y·exp(−f) + f, for one output with y ≥ 0; exp(f) estimates the
	// mean. It suits scales, with y an absolute or squared residual.
	Gamma
	// Huber is Squared while |y − f| ≤ Task.Delta and linear beyond, for one
	// output; f lies between the median and the mean.
	Huber
)

// An Objective is a loss of the caller's own. Only the mlp learner accepts one.
type Objective interface {
	// Start writes the outputs that suit a row of which nothing is known.
	Start(bias []float32)
	// Eval returns the sum of weight times loss over rows, given their outputs.
	// Unless gradient is nil, it writes there each row's unweighted derivatives.
	Eval(rows []int32, out, gradient []float32) float64
}

// Params are the main hyperparameters. Zero chooses the learner's default,
// which follows the number of rows. A learner ignores those it has no use for.
type Params struct {
	// Rounds is the most trees (boost), the trees (forest) or the epochs (mlp).
	Rounds int `json:"rounds,omitempty"`
	// Rate is the learning rate (boost, mlp).
	Rate float64 `json:"rate,omitempty"`
	// Size is the most leaves in a tree (boost), or the width of a hidden layer (mlp).
	Size int `json:"size,omitempty"`
	// MinLeaf is the fewest rows in a leaf (boost), or half the fewest in a
	// node that is split (forest).
	MinLeaf int `json:"min_leaf,omitempty"`
	// Penalty multiplies the learner's default regularisation (boost, mlp).
	Penalty float64 `json:"penalty,omitempty"`
}

// Task is one weighted regression. Y, Weights and Offset cover every row of
// Data, so that the folds share them. A learner changes nothing in a task.
type Task struct {
	Data *Data
	// Features lists the columns that the model may use; nil means all.
	Features []int
	// Y holds Outputs finite values for each row.
	Y       []float32
	Outputs int
	// Codes and Codebook, unless nil, say that Y takes at most 256 values: row
	// i of Y is row Codes[i] of Codebook. A forest then keeps codes in its
	// leaves, which is far smaller. They go with Squared loss and no Offset.
	Codes    []uint8
	Codebook []float32
	// Weights are non-negative, in any unit; nil means equal.
	Weights []float32
	// Offset, unless nil, is laid out like Y. The model learns what to add to
	// it, and does not include it in its outputs.
	Offset []float32
	// Train lists the rows to learn from, at least one. Valid lists the rows
	// that decide when to stop; without any, a fit uses all its rounds.
	Train, Valid []int32

	Loss Loss
	// Delta is Huber's threshold, in the units of Y.
	Delta float32
	// Objective, unless nil, takes the place of Y, Offset and Loss.
	Objective Objective
	Params    Params
	Seed      uint64
	// Warm is an earlier model of the same learner on the same features, which
	// the learner may continue from. It must never have seen the rows in Valid.
	// One that does not suit the task is ignored.
	Warm Model
}

// Shape returns the shape of the task's models.
func (t *Task) Shape() Shape {
	return Shape{Levels: t.Data.Levels(), Outputs: t.Outputs}
}

// Weight returns the weight of a row.
func (t *Task) Weight(row int32) float32 {
	if t.Weights == nil {
		return 1
	}
	return t.Weights[row]
}

// Base returns the offset of one output of a row.
func (t *Task) Base(row int32, output int) float32 {
	if t.Offset == nil {
		return 0
	}
	return t.Offset[int(row)*t.Outputs+output]
}

// Response returns what is left of one output of a row after its offset: the
// difference or, under Gamma, the ratio.
func (t *Task) Response(row int32, output int) float32 {
	y := t.Y[int(row)*t.Outputs+output]
	if t.Loss == Gamma && t.Offset != nil {
		return y * Exp(-t.Base(row, output))
	}
	return y - t.Base(row, output)
}

// Columns lists the features that the model may use.
func (t *Task) Columns() []int {
	if t.Features != nil {
		return t.Features
	}
	all := make([]int, len(t.Data.Levels()))
	for j := range all {
		all[j] = j
	}
	return all
}

// Rand returns a new source of the task's random numbers.
func (t *Task) Rand() *rand.Rand { return rand.New(rand.NewPCG(t.Seed, 0x6f67697665)) }

// Score returns the weighted mean loss of a model's outputs on t.Valid, or 0
// if those rows have no weight.
func (t *Task) Score(valid []float32) float64 {
	var sum, total float64
	for i, row := range t.Valid {
		w := float64(t.Weight(row))
		total += w
		if t.Objective != nil {
			continue
		}
		var loss float32
		for j, f := range valid[i*t.Outputs : (i+1)*t.Outputs] {
			loss += t.Cost(t.Y[int(row)*t.Outputs+j], f+t.Base(row, j))
		}
		sum += w * float64(loss)
	}
	if total == 0 {
		return 0
	}
	if t.Objective != nil {
		sum = t.Objective.Eval(t.Valid, valid, nil)
	}
	return sum / total
}

// Cost returns the loss of the estimate f for the value y.
func (t *Task) Cost(y, f float32) float32 {
	r := max(y-f, f-y)
	switch {
	case t.Loss == Gamma:
		return y*Exp(-f) + f
	case t.Loss == Huber && r > t.Delta:
		return t.Delta * (2*r - t.Delta)
	}
	return r * r
}

// Pull returns the step from the estimate f that the value y asks for: the
// loss's downward slope over its expected curvature. Under Gamma it is bounded,
// as one ratio can be huge.
func (t *Task) Pull(y, f float32) float32 {
	switch t.Loss {
	case Gamma:
		return min(y*Exp(-f)-1, 30)
	case Huber:
		return min(max(y-f, -t.Delta), t.Delta)
	}
	return y - f
}

// Exp is the exponential, held between e⁻⁴⁰ and e⁴⁰ so that products stay finite.
func Exp(x float32) float32 { return float32(math.Exp(float64(min(max(x, -40), 40)))) }
