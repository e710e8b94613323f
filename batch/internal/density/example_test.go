package density_test

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/batch/internal/density"
	"github.com/ogive-project/ogive/schemas"
)

func Example() {
	// y is normal, with mean 10·x and standard deviation 1 + 2·x.
	rng := rand.New(rand.NewPCG(1, 2))
	data := density.Data{X: &feature.Matrix{Rows: 4000, Levels: []int{0}}, Names: []string{"x"}}
	for range data.X.Rows {
		x := rng.Float64()
		data.X.Values = append(data.X.Values, float32(x))
		data.Y = append(data.Y, 10*x+(1+2*x)*rng.NormFloat64())
	}
	model, _, err := density.Fit(context.Background(), data, density.Options{Spec: schemas.Spec{Learner: "lasso"}})
	if err != nil {
		log.Fatal(err)
	}
	d := model.NewEvaluator().At([]float32{0.5})
	mean, sd := dist.Moments(d)
	fmt.Printf("mean %.0f, sd %.0f, P(y > 5) = %.1f\n", mean, sd, d.Survival(5))
	// Output: mean 5, sd 2, P(y > 5) = 0.5
}
