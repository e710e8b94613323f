package boost_test

import (
	"context"
	"fmt"
	"log"

	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/batch/internal/learner/boost"
	"github.com/ogive-project/ogive/batch/learn"
)

// A step is what trees learn best.
func Example() {
	x, y, rows := make([]float32, 100), make([]float32, 100), make([]int32, 100)
	for i := range x {
		x[i] = float32(i) / 100
		y[i], rows[i] = float32(5+10*(i/50)), int32(i)
	}
	data := learn.Prepare(&feature.Matrix{Rows: len(x), Levels: []int{0}, Values: x})
	result, err := boost.Learner{}.Fit(context.Background(), learn.Task{Data: data, Y: y, Outputs: 1, Train: rows})
	if err != nil {
		log.Fatal(err)
	}
	out := make([]float32, 2)
	result.Model.Predict([]float32{0.2, 0.8}, 2, out, new(learn.Scratch))
	fmt.Printf("%.0f\n", out)
	// Output: [5 15]
}
