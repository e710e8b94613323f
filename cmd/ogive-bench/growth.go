package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/copula/copulatest"
	"github.com/ogive-project/ogive/schemas"
)

func init() {
	cmd := &cobra.Command{
		Use:   "growth",
		Short: "Measure fits and answers with ten times the rows, entities, steps or pairs of targets",
		Long: `Measure fits and answers with ten times the rows, entities, steps or pairs of targets.

A fit's memory is the most that it has in use beside its table, and that of answers is
all that they allocate. Each cell has both figures and their ratio.`,
		Args: cobra.NoArgs,
	}
	only := cmd.Flags().StringSlice("only", nil, "which of rows, entities, steps and targets to vary (default all)")
	rows := cmd.Flags().Int("rows", 10_000, "the smaller number of rows; that of entities is a hundredth of it")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *rows < 1000 {
			return fmt.Errorf("--rows is %d, and must be at least 1000", *rows)
		}
		out := newTable("What grows", "Fit, CPU s", "Fit, MB", "Answers, CPU ms", "Answers, MB")
		for _, c := range []struct {
			name     string
			sizes    [2]int
			workload func(size int) workload
		}{
			{"rows", [2]int{*rows, 10 * *rows}, rowsWorkload},
			{"entities", [2]int{*rows / 100, *rows / 10}, func(entities int) workload { return panelWorkload(entities, 300, 24) }},
			{"steps", [2]int{48, 480}, func(steps int) workload { return panelWorkload(10, 30*steps, steps) }},
			{"targets", [2]int{5, 15}, targetsWorkload}, // 10 and 105 pairs
		} {
			if len(*only) > 0 && !slices.Contains(*only, c.name) {
				continue
			}
			var costs [2][4]float64
			for k, size := range c.sizes {
				notef("%d %s", size, c.name)
				var err error
				if costs[k], err = c.workload(size).measure(cmd.Context()); err != nil {
					return err
				}
			}
			cells := []string{fmt.Sprintf("%d to %d %s", c.sizes[0], c.sizes[1], c.name)}
			for j, small := range costs[0] {
				cells = append(cells, fmt.Sprintf("%s, %s (%.1f×)", figure(small, 2), figure(costs[1][j], 2), costs[1][j]/small))
			}
			out.add(cells...)
		}
		return out.print(cmd.OutOrStdout())
	}
	root.AddCommand(cmd)
}

// workload is a fit, and the queries that its model then answers.
type workload struct {
	spec    schemas.Spec
	rows    *schemas.Table
	queries []schemas.Query
}

// measure returns the CPU seconds and megabytes of the fit, and the CPU milliseconds
// and megabytes of all the answers.
func (w workload) measure(ctx context.Context) (costs [4]float64, err error) {
	model, fit, err := timeFit(ctx, w.spec, w.rows, nil, runtime.GOMAXPROCS(0))
	if err != nil {
		return costs, err
	}
	// Watching the heap takes time, so it has a fit of its own.
	peak := peakHeap(func() { _, err = batch.Fit(ctx, w.spec, w.rows, batch.Options{}) })
	answer := func() {
		for k := 0; k < len(w.queries) && err == nil; k++ {
			_, err = model.Answer(&w.queries[k], nil, time.Time{})
		}
	}
	seconds := perCall(time.Second/2, answer)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	answer()
	runtime.ReadMemStats(&after)
	return [4]float64{fit.CPU, peak / 1e6, 1e3 * seconds, float64(after.TotalAlloc-before.TotalAlloc) / 1e6}, err
}

// rowsWorkload fits rows of 20 features, and asks about a tenth as many.
func rowsWorkload(rows int) workload {
	w := workload{spec: schemas.Spec{Target: schemas.Names{"y"}}, rows: growthRows(rows, 20, 1)}
	asked := growthRows(rows/10, 20, 2)
	for i := range asked.Rows {
		if i%100 == 0 {
			w.queries = append(w.queries, schemas.Query{})
		}
		q := &w.queries[len(w.queries)-1]
		q.Rows = append(q.Rows, asked.Row(i, nil)[1:])
	}
	return w
}

// panelWorkload fits hourly series with a daily season, and forecasts each of them.
func panelWorkload(entities, hours, horizon int) workload {
	rng, y, noise := rand.New(rand.NewPCG(1, 0)), make([]float64, entities*hours), make([]float64, entities)
	for i := range y {
		host, hour := i%entities, i/entities
		noise[host] = 0.7*noise[host] + rng.NormFloat64()
		y[i] = float64(1+host%10) * (20 + 5*math.Sin(2*math.Pi*float64(hour+host)/24) + noise[host])
	}
	w := workload{
		spec: schemas.Spec{Target: schemas.Names{"y"}, Time: "at", By: schemas.Names{"host"}, Horizon: &horizon},
		rows: hourly(&schemas.Table{Rows: len(y), Columns: []schemas.Column{{Name: "y", Numbers: y}}}, entities, 0),
	}
	for host := range entities {
		w.queries = append(w.queries, schemas.Query{Row: schemas.Row{schemas.TextField("host", "h"+strconv.Itoa(host))}, Horizon: horizon})
	}
	return w
}

// targetsWorkload fits a vine, and asks for the margins, pairs and joint density at some
// rows, and for the quantiles of a portfolio at each.
func targetsWorkload(targets int) workload {
	const rows, asked = 2000, 20
	truth, _ := copulatest.Elliptical(targets, 4, 1)
	var w workload
	w.rows, w.spec.Target = copulatest.VineTable(truth, rows, 1, copulatest.Skewed)
	equal := make(map[string]float64)
	for _, name := range w.spec.Target {
		equal[name] = 1
	}
	for i := range asked {
		w.queries = append(w.queries, schemas.Query{Row: w.rows.Row(i, nil), Portfolio: equal})
	}
	return w
}

// growthRows simulates a normal target whose mean depends on every feature and
// whose spread on one. There must be at least four features.
func growthRows(rows, features int, seed uint64) *schemas.Table {
	t := &schemas.Table{Rows: rows, Columns: []schemas.Column{{Name: "y", Numbers: make([]float64, rows)}}}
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
		t.Columns[0].Numbers[i] = mean + 0.5*math.Exp(0.4*x[3])*rng.NormFloat64()
	}
	return t
}
