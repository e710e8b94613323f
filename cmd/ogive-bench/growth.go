package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"runtime/metrics"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/schemas"
)

func init() {
	var sizes []int
	var features int
	cmd := &cobra.Command{
		Use:   "growth",
		Short: "Time cold fits of ever more simulated rows, and report their memory",
		Long: `Time cold fits of ever more simulated rows, and report their memory.

Memory is all that the Go runtime has taken from the system by the end of the
fit, the table included. That never falls, so it bounds the peak.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if features < 4 || slices.Min(append(sizes, math.MaxInt)) < schemas.MinFitRows {
				return fmt.Errorf("the simulation needs 4 features and %d rows or more", schemas.MinFitRows)
			}
			slices.Sort(sizes)
			out := newTable("Rows", "CPU s", "Over the line above", "Wall s", "Memory, MB", "Snapshot, MB", "Nats from the truth")
			test, truth := growthRows(20_000, features, 0)
			before := math.NaN()
			for _, rows := range sizes {
				notef("%d rows", rows)
				train, _ := growthRows(rows, features, 1)
				model, c, err := timeFit(cmd.Context(), schemas.Spec{Target: schemas.Names{"y"}}, train, nil, runtime.GOMAXPROCS(0))
				if err != nil {
					return err
				}
				memory := []metrics.Sample{{Name: "/memory/classes/total:bytes"}}
				metrics.Read(memory)
				snapshot, err := model.MarshalBinary()
				if err != nil {
					return err
				}
				gap := truth
				model.Each(test, time.Time{}, func(i int, p *batch.Prediction) {
					gap -= p.Margin(0).LogProb(test.Columns[0].Numbers[i]) / float64(test.Rows)
				})
				out.add(strconv.Itoa(rows), figure(c.CPU, 3), figure(c.CPU/before, 2), figure(c.Wall, 3),
					figure(float64(memory[0].Value.Uint64())/1e6, 3), figure(float64(len(snapshot))/1e6, 2), figure(gap, 2))
				before = c.CPU
			}
			return out.print(cmd.OutOrStdout())
		},
	}
	cmd.Flags().IntSliceVar(&sizes, "rows", []int{10_000, 100_000, 1_000_000}, "the numbers of rows")
	cmd.Flags().IntVar(&features, "features", 20, "the number of features")
	root.AddCommand(cmd)
}

// growthRows simulates a normal target whose mean depends on every feature and
// whose spread on one. It also returns the mean of the true log density.
func growthRows(rows, features int, seed uint64) (t *schemas.Table, logScore float64) {
	t = &schemas.Table{Rows: rows, Columns: []schemas.Column{{Name: "y", Numbers: make([]float64, rows)}}}
	for j := range features {
		t.Columns = append(t.Columns, schemas.Column{Name: fmt.Sprint("x", j), Numbers: make([]float64, rows)})
	}
	rng, x := rand.New(rand.NewPCG(seed, 0)), make([]float64, features)
	for i := range rows {
		var mean float64
		for j := range x {
			x[j] = rng.NormFloat64()
			t.Columns[j+1].Numbers[i], mean = x[j], mean+x[j]/float64(1+j)
		}
		mean += math.Sin(2*x[0]) + x[1]*math.Copysign(1, x[2])
		spread, z := 0.5*math.Exp(0.4*x[3]), rng.NormFloat64()
		t.Columns[0].Numbers[i] = mean + spread*z
		logScore -= (z*z/2 + math.Log(spread*math.Sqrt(2*math.Pi))) / float64(rows)
	}
	return t, logScore
}
