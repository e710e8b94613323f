package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/spf13/cobra"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/batch/learn"
	"github.com/ogive-project/ogive/schemas"
)

func init() {
	var data dataSets
	var learners []string
	cmd := &cobra.Command{
		Use:   "learners FOLDER",
		Short: "Compare each regression learner with a library of its kind",
		Long: `Compare each regression learner with a library of its kind, by the root mean
squared error of the estimated mean and by CPU time. Ogive's figures are for the
average of five fold models, as a density uses them.` + dataSetsHelp,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			data.folder = args[0]
			if err := data.list(); err != nil {
				return err
			}
			out := newTable("Learner", "Error over the peer's, geometric mean", "Best", "Worst", "Sets won", "CPU over the peer's, median")
			for _, name := range learners {
				var misses, times []float64
				for _, set := range data.sets {
					miss, cpu, err := data.compareLearner(cmd.Context(), name, set)
					if err != nil {
						return fmt.Errorf("%s on %s: %w", name, set, err)
					}
					notef("%s on %s: error %.3f, CPU %.2f", name, set, miss, cpu)
					misses, times = append(misses, miss), append(times, cpu)
				}
				at := func(i int) string { return fmt.Sprintf("%s (%s)", figure(misses[i], 3), data.sets[i]) }
				won := floats.Count(func(miss float64) bool { return miss < 1 }, misses)
				out.add(name, figure(geometricMean(misses), 3), at(floats.MinIdx(misses)), at(floats.MaxIdx(misses)),
					fmt.Sprintf("%d of %d", won, len(misses)), figure(median(times), 2))
			}
			return out.print(cmd.OutOrStdout())
		},
	}
	cmd.Flags().StringSliceVar(&data.sets, "sets", nil, "the sets to run (default all)")
	cmd.Flags().StringSliceVar(&learners, "learners", []string{"boost", "forest", "lasso", "mlp"}, "the learners to run")
	root.AddCommand(cmd)
}

// compareLearner returns a learner's test error and CPU time over its peer's.
func (d *dataSets) compareLearner(ctx context.Context, name, set string) (miss, cpu float64, err error) {
	var spec schemas.Spec
	train, test, err := d.read(set, &spec)
	if err != nil {
		return 0, 0, err
	}
	var estimates []float64
	c, err := measure(func() error {
		estimates, err = regress(ctx, name, spec, train, test)
		return err
	})
	if err != nil {
		return 0, 0, err
	}
	var peer struct {
		CPU       float64
		Estimates []float64
	}
	if err := runPeer(ctx, "learners.py", &peer, d.peerArguments(name, set)...); err != nil {
		return 0, 0, err
	}
	y := test.Columns[0].Numbers
	return floats.Distance(estimates, y, 2) / floats.Distance(peer.Estimates, y, 2), c.CPU / peer.CPU, nil
}

// regress estimates the mean at each test row, by the average of fold models.
func regress(ctx context.Context, name string, spec schemas.Spec, train, test *schemas.Table) ([]float64, error) {
	learner, err := learn.Lookup(name)
	if err != nil {
		return nil, err
	}
	features, err := feature.Infer(spec, train, nil)
	if err != nil {
		return nil, err
	}
	var x, asked feature.Matrix
	features.Encode(&x, train, nil)
	features.Encode(&asked, test, nil)
	task := learn.Task{Data: learn.Prepare(&x), Outputs: 1}
	centre, scale := stat.MeanStdDev(train.Columns[0].Numbers, nil)
	for _, y := range train.Columns[0].Numbers {
		task.Y = append(task.Y, float32((y-centre)/math.Max(scale, 1e-300)))
	}
	var blend learn.Blend
	places := rand.New(rand.NewPCG(1, 2)).Perm(train.Rows)
	for k := range schemas.DefaultFolds {
		task.Train, task.Valid, task.Seed = nil, nil, uint64(k)
		for row, place := range places {
			if place%schemas.DefaultFolds == k {
				task.Valid = append(task.Valid, int32(row))
			} else {
				task.Train = append(task.Train, int32(row))
			}
		}
		result, err := learner.Fit(ctx, task)
		if err != nil {
			return nil, err
		}
		blend = append(blend, learn.Member{Learner: name, Model: result.Model, Weight: 1.0 / schemas.DefaultFolds})
	}
	out, estimates := make([]float32, test.Rows), make([]float64, test.Rows)
	blend.Merged().Predict(asked.Values, test.Rows, out, new(learn.Scratch))
	for i, z := range out {
		estimates[i] = centre + scale*float64(z)
	}
	return estimates, nil
}
