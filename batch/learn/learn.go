// Package learn defines the regression learners behind a density: what they
// are asked (Task), what they return (Model), and how they are found by name.
//
// Package batch registers the built-in learners: boost, forest, lasso and mlp.
// Call Register to add another.
package learn

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
)

// A Learner fits models and reads them back. It is used by many goroutines at
// once. The same task must give the same model.
type Learner interface {
	// Fit runs on the calling goroutine, and stops soon after ctx ends.
	Fit(ctx context.Context, task Task) (*Result, error)
	// Decode reads what a model's MarshalBinary wrote. The bytes are not
	// trusted: a model that could misbehave on the given shape is an error.
	Decode(b []byte, shape Shape) (Model, error)
}

// ErrLoss is what Fit returns for a Loss or an Objective that the learner does not know.
var ErrLoss = errors.New("the learner does not know this loss")

// A Model maps features to outputs. It is immutable.
type Model interface {
	// Predict reads rows of features from x and overwrites out with their
	// outputs, both row by row. A row's outputs do not depend on the other
	// rows. It takes its memory from scratch, and so does not allocate.
	Predict(x []float32, rows int, out []float32, scratch *Scratch)
	MarshalBinary() ([]byte, error)
}

// A Merger is a Learner that can turn a weighted sum of its models into one
// model that is cheaper to store or to evaluate.
type Merger interface {
	Merge(models []Model, weights []float32) Model
}

// Shape gives a model's inputs and outputs.
type Shape struct {
	// Levels is as in feature.Matrix.
	Levels  []int
	Outputs int
}

// Stop says why a fit ended.
type Stop string

// The reasons for a fit to end.
const (
	// Converged means that more rounds did not lower the validation loss.
	Converged Stop = "converged"
	// RoundLimit means that the fit used all the rounds it was allowed.
	RoundLimit Stop = "round limit"
)

// Result is a fitted model with what was learned about it.
type Result struct {
	Model Model
	// Valid holds the model's outputs on Task.Valid, in that order.
	Valid []float32
	// Loss is Task.Score of Valid.
	Loss float64
	// Rounds counts the trees, epochs or penalties behind the model.
	Rounds int
	Stop   Stop
	// Params are those of the task, with the learner's choices filled in. To
	// pass them on to a like task spares it the choosing.
	Params Params
	// Importance has one share for each column of the data: how far the outputs
	// move with it. The shares total 1, or 0 if the model uses no feature.
	Importance []float64
}

var registry = struct {
	sync.RWMutex
	learners map[string]Learner
}{learners: map[string]Learner{}}

// Register makes a learner available under a name, to specs and to stored
// models. Call it from an init function. It panics if the name is taken.
func Register(name string, learner Learner) {
	registry.Lock()
	defer registry.Unlock()
	if _, taken := registry.learners[name]; taken || name == "" || name == "auto" {
		panic(fmt.Sprintf("learn: the name %q is taken", name))
	}
	registry.learners[name] = learner
}

// Lookup returns the learner registered under name.
func Lookup(name string) (Learner, error) {
	registry.RLock()
	defer registry.RUnlock()
	learner, ok := registry.learners[name]
	if !ok {
		return nil, fmt.Errorf("unknown learner %q: use one of %q, or add yours with learn.Register",
			name, slices.Sorted(maps.Keys(registry.learners)))
	}
	return learner, nil
}
