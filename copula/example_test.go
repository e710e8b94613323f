package copula_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"github.com/ogive-project/ogive/copula"
	"github.com/ogive-project/ogive/copula/family"
)

// Two services slow down together, and more so under load.
func Example() {
	gumbel, err := family.New(family.Gumbel, 0, 0)
	if err != nil {
		log.Fatal(err)
	}
	rng := rand.New(rand.NewPCG(1, 2))
	data := copula.Data{Names: []string{"load"}}
	for range 1000 {
		load := rng.Float64()
		u, v := gumbel.Sample(rng, 0.1+0.8*load)
		data.X = append(data.X, load)
		data.Y[0] = append(data.Y[0], 20+10*load*load+2*u.Score())
		data.Y[1] = append(data.Y[1], 50+5*math.Sin(3*load)+3*v.Score())
	}

	posterior, err := copula.Fit(context.Background(), data, copula.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(posterior.Family, posterior.Report.Calibration, posterior.Report.Simplifying.Rejected)
	e := posterior.NewEvaluator()
	for _, load := range []float64{0.25, 0.75} {
		tau, _, _ := copula.Summarize(e.Taus([]float64{load}))
		fmt.Printf("at load %.2f, tau is %.1f\n", load, tau)
	}
	// Output:
	// gumbel index true
	// at load 0.25, tau is 0.3
	// at load 0.75, tau is 0.7
}
