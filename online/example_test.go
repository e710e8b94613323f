package online_test

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"time"

	"github.com/ogive-project/ogive/online"
	"github.com/ogive-project/ogive/schemas"
)

// A live model learns from each row, refits by itself, and follows a change.
func ExampleLive() {
	model, err := online.NewLive(schemas.Spec{Target: schemas.Names{"latency"}, MinRows: 1000})
	if err != nil {
		log.Fatal(err)
	}
	rng := rand.New(rand.NewPCG(1, 1))
	for i := range 1300 {
		latency := 20 + rng.NormFloat64()
		if i >= 1100 {
			latency += 10
		}
		outcome, err := model.Observe(context.Background(), schemas.Row{schemas.NumberField("latency", latency)})
		if err != nil {
			log.Fatal(err)
		}
		for _, drift := range outcome.Drifts {
			fmt.Println("drift in", drift.What)
		}
	}
	reply, err := model.Answer(&schemas.Query{Row: schemas.Row{}, Quantiles: []float64{0.5}}, time.Now())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("the median is %.0f\n", reply.Answer.Quantiles[0])
	// Output:
	// drift in level
	// the median is 30
}
