package main

import (
	"context"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"gonum.org/v1/gonum/stat"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/schemas"
)

func init() {
	cmd := &cobra.Command{
		Use:   "forecast FOLDER",
		Short: "Score forecasts on tasks of the GIFT-Eval benchmark",
		Long: `Fits each FOLDER/NAME.csv.gz, which has the fields series, time and y, with only
--time, --by and --horizon, and forecasts its last windows with no refit between them.
FOLDER/tasks.csv has the columns name, horizon and windows, and the published losses
seasonal_naive, flair and chronos_2. With --python, mlforecast does the same work.`,
		Args: cobra.ExactArgs(1),
	}
	var study forecastStudy
	cmd.Flags().StringSliceVar(&study.only, "tasks", nil, "the names of the tasks to run (default all)")
	cmd.Flags().BoolVar(&study.inner, "inner", false, "leave out the benchmark's windows, and score as many before them")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		study.folder, study.peer = args[0], cmd.Flags().Changed("python")
		figures, err := study.run(cmd.Context())
		if err != nil {
			return err
		}
		return figures.print(cmd.OutOrStdout())
	}
	root.AddCommand(cmd)
}

type forecastStudy struct {
	folder      string
	only        []string
	inner, peer bool
}

var deciles = []float64{0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9}

func (s *forecastStudy) run(ctx context.Context) (*table, error) {
	tasks, err := readTable(filepath.Join(s.folder, "tasks.csv"))
	if err != nil {
		return nil, err
	}
	figures := newTable("Task", "Loss", "Over seasonal naive", "Over FLAIR", "Over Chronos-2", "80% covers", "First step", "Last step",
		"Fit, CPU s", "Forecast, µs a step", "mlforecast's loss", "CPU over mlforecast's")
	var columns [7][]float64
	for i := range tasks.Rows {
		task := tasks.Row(i, nil)
		name := task.Get("name").String()
		if len(s.only) > 0 && !slices.Contains(s.only, name) {
			continue
		}
		r, err := s.runTask(ctx, name, int(task.Get("horizon").Number), int(task.Get("windows").Number))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		loss := r.pinball / r.size
		line := [len(columns)]float64{
			loss / task.Get("seasonal_naive").Number, loss / task.Get("flair").Number, loss / task.Get("chronos_2").Number,
			r.all.share(), r.first.share(), r.last.share(), (r.fit.CPU + r.forecast.CPU) / r.peer.CPU,
		}
		for j, v := range line {
			columns[j] = append(columns[j], v)
		}
		figures.add(name, figure(loss, 4), figure(line[0], 3), figure(line[1], 3), figure(line[2], 3), figure(line[3], 2), figure(line[4], 2), figure(line[5], 2),
			figure(r.fit.CPU, 2), figure(1e6*r.forecast.CPU/r.all.count, 2), figure(r.peer.Loss, 4), figure(line[6], 2))
	}
	mean := func(j int) string { return figure(stat.Mean(columns[j], nil), 3) }
	ratio := func(j int) string { return figure(geometricMean(columns[j]), 3) }
	figures.add("Mean", "", ratio(0), ratio(1), ratio(2), mean(3), mean(4), mean(5), "", "", "", ratio(6))
	return figures, nil
}

// forecastResult totals what came of one task.
type forecastResult struct {
	pinball, size    float64
	all, first, last covered
	fit, forecast    cost
	peer             struct{ CPU, Loss float64 }
}

// covered counts the values inside the central 80% interval.
type covered struct{ inside, count float64 }

func (c *covered) add(inside bool) {
	if c.count++; inside {
		c.inside++
	}
}

func (c *covered) share() float64 { return c.inside / c.count }

func (s *forecastStudy) runTask(ctx context.Context, name string, horizon, windows int) (*forecastResult, error) {
	path := filepath.Join(s.folder, name+".csv.gz")
	rows, err := readTable(path)
	if err != nil {
		return nil, err
	}
	// left[i] counts the rows of its series that follow row i, up to the last window's end.
	keys, left, counts := batch.RowKeys(rows, schemas.Names{"series"}, nil), make([]int, rows.Rows), make(map[string]int)
	for i, key := range slices.Backward(keys) {
		if left[i], counts[key] = counts[key], counts[key]+1; s.inner {
			left[i] -= horizon * windows
		}
	}
	between := func(least, most int) *schemas.Table {
		var chosen []int
		for i, n := range left {
			if n >= least && n < most {
				chosen = append(chosen, i)
			}
		}
		return rows.Take(chosen)
	}
	r, train := new(forecastResult), between(horizon*windows, math.MaxInt)
	var model *batch.Model
	if r.fit, err = measure(func() (err error) {
		model, err = batch.Fit(ctx, schemas.Spec{Target: schemas.Names{"y"}, Time: "time", By: schemas.Names{"series"}, Horizon: &horizon}, train, batch.Options{})
		return err
	}); err != nil {
		return nil, err
	}
	state := model.Adopt(nil, nil)
	for w := windows; w > 0; w-- {
		window := between(horizon*(w-1), horizon*w)
		if err := r.score(model, state, window); err != nil {
			return nil, err
		}
		model.Update(state, window)
	}
	if r.peer.CPU, r.peer.Loss = math.NaN(), math.NaN(); s.peer && !s.inner {
		err = runPeer(ctx, "forecast.py", &r.peer, path, strconv.Itoa(horizon), strconv.Itoa(windows))
	}
	return r, err
}

// score forecasts one window of every series, whose rows lie together.
func (r *forecastResult) score(model *batch.Model, state *batch.State, window *schemas.Table) error {
	horizon, y := model.Horizon(), window.Column("y").Numbers
	start := processCPU()
	for first := 0; first < window.Rows; first += horizon {
		q := &schemas.Query{Row: schemas.Row{{Name: "series", Value: window.Column("series").Value(first)}}, Quantiles: deciles}
		f, err := model.Forecast(q, state, time.Time{})
		if err != nil {
			return err
		}
		for step, a := range f.Answers {
			v := y[first+step]
			if math.IsNaN(v) {
				continue
			}
			for k, level := range deciles {
				r.pinball += 2 * dist.Pinball(level, a.Quantiles[k], v) / float64(len(deciles))
			}
			r.size += math.Abs(v)
		}
	}
	r.forecast.CPU += (processCPU() - start).Seconds()
	// The window's rows have the forecasts' distributions. Randomised levels are fair to counts.
	model.Predict(window, batch.PredictOptions{State: state}, func(i int, p *batch.Prediction) {
		if math.IsNaN(y[i]) {
			return
		}
		inside := batch.Covers(0.8, batch.RowPIT(p.Margin(0), y[i], int64(r.all.count), 0))
		if r.all.add(inside); i%horizon == 0 {
			r.first.add(inside)
		}
		if i%horizon == horizon-1 {
			r.last.add(inside)
		}
	})
	return nil
}
