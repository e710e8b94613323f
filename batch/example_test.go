package batch_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"time"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/schemas"
)

// Fit a table, and ask for a 90% interval and a tail probability.
func Example() {
	rng, table := rand.New(rand.NewPCG(1, 2)), new(schemas.Table)
	for range 1000 {
		load := rng.Float64()
		table.Append(schemas.Row{
			schemas.NumberField("load", load),
			schemas.NumberField("latency", 20+40*load+6*rng.NormFloat64()),
		})
	}
	model, err := batch.Fit(context.Background(), schemas.Spec{Target: schemas.Names{"latency"}}, table, batch.Options{})
	if err != nil {
		log.Fatal(err)
	}

	query := &schemas.Query{Row: schemas.Row{schemas.NumberField("load", 0.5), schemas.NumberField("latency", 90)}}
	reply, err := model.Answer(query, nil, time.Now())
	if err != nil {
		log.Fatal(err)
	}
	q := reply.Answer.Quantiles
	fmt.Println("about", 10*math.Round(q[0]/10), "to", 10*math.Round(q[2]/10))
	fmt.Println("90 is a surprise:", *reply.Answer.SF < 0.001)
	// Output:
	// about 30 to 50
	// 90 is a surprise: true
}
