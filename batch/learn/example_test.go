package learn_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"log"

	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/batch/learn"
)

// average is a learner that ignores the features. Its model is a constant.
type average struct{}

type constant []float32

func init() { learn.Register("average", average{}) }

func (average) Fit(_ context.Context, task learn.Task) (*learn.Result, error) {
	if task.Objective != nil || task.Loss != learn.Squared {
		return nil, learn.ErrLoss
	}
	means, total := make(constant, task.Outputs), float32(0)
	for _, row := range task.Train {
		if total += task.Weight(row); total > 0 {
			for j := range means {
				means[j] += task.Weight(row) / total * (task.Response(row, j) - means[j])
			}
		}
	}
	return task.Result(means, task.Params, 1, learn.Converged), nil
}

func (average) Decode(b []byte, shape learn.Shape) (learn.Model, error) {
	means := make([]float32, shape.Outputs)
	if n, err := binary.Decode(b, binary.LittleEndian, means); err != nil || n != len(b) || !learn.Finite(means...) {
		return nil, learn.ErrDamaged
	}
	return constant(means), nil
}

func (c constant) MarshalBinary() ([]byte, error) {
	return binary.Append(nil, binary.LittleEndian, []float32(c))
}

func (c constant) Predict(_ []float32, rows int, out []float32, _ *learn.Scratch) {
	for i := range rows {
		copy(out[i*len(c):], c)
	}
}

// A registered learner is found by its name, as a spec's Learner is.
func ExampleRegister() {
	learner, err := learn.Lookup("average")
	if err != nil {
		log.Fatal(err)
	}
	result, err := learner.Fit(context.Background(), learn.Task{
		Data: learn.Prepare(&feature.Matrix{Rows: 3}),
		Y:    []float32{1, 2, 4}, Outputs: 1,
		Train: []int32{0, 1}, Valid: []int32{2},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Valid, result.Loss)
	// Output: [1.5] 6.25
}
