package learn

import "math"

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

// Params are the main hyperparameters. Zero chooses the learner's default,
// which follows the number of rows. A learner ignores those it has no use for.
type Params struct {
	// Rounds is the most trees (boost), the trees (forest) or the epochs (mlp).
	Rounds int `json:"rounds,omitempty"`
	// Rate is the learning rate (boost, mlp).
	Rate float64 `json:"rate,omitempty"`
	// Size is the most leaves in a tree (boost, forest), or the width of a
	// hidden layer (mlp).
	Size int `json:"size,omitempty"`
	// MinLeaf is the fewest rows in a leaf (boost, forest).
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
	Delta  float32
	Params Params
	Seed   uint64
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

// Score returns the weighted mean loss of a model's outputs on t.Valid, or 0
// if those rows have no weight.
func (t *Task) Score(valid []float32) float64 {
	var sum, total float64
	for i, row := range t.Valid {
		at := int(row) * t.Outputs
		var loss float32
		for j, f := range valid[i*t.Outputs : (i+1)*t.Outputs] {
			if t.Offset != nil {
				f += t.Offset[at+j]
			}
			loss += t.Cost(t.Y[at+j], f)
		}
		w := float64(t.Weight(row))
		sum += w * float64(loss)
		total += w
	}
	if total == 0 {
		return 0
	}
	return sum / total
}

// Cost returns the loss of the estimate f for the value y.
func (t *Task) Cost(y, f float32) float32 {
	r := max(y-f, f-y)
	switch {
	case t.Loss == Gamma:
		return y*float32(math.Exp(float64(-f))) + f
	case t.Loss == Huber && r > t.Delta:
		return t.Delta * (2*r - t.Delta)
	}
	return r * r
}
