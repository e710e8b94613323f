package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/schemas"
)

// leastCoverage is the least that a subgroup's 90% intervals may cover.
const leastCoverage = 0.8

func init() {
	var seeds int
	var runs []int
	cmd := &cobra.Command{
		Use:   "coverage",
		Short: "Check 90% intervals, subgroup by subgroup, on simulated tables with awkward traits",
		Long: `Check 90% intervals, subgroup by subgroup, on simulated tables with awkward traits.

The 16 kinds of table cross eight traits so that any three of them occur in every
combination. The command fails if a subgroup is covered less than 80% of the time.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if seeds < 1 {
				return errors.New("--seeds must be positive")
			}
			return sweepCoverage(cmd.Context(), cmd.OutOrStdout(), runs, seeds)
		},
	}
	cmd.Flags().IntVar(&seeds, "seeds", 20, "the tables of each kind, over which coverage is averaged")
	cmd.Flags().IntSliceVar(&runs, "kinds", nil, "the kinds of table to run, from 0 to 15 (default all)")
	root.AddCommand(cmd)
}

// crossedTraits returns the traits of one run of a 2⁸⁻⁴ fractional factorial
// design. Each trait is the parity of an odd number of the run's four bits.
func crossedTraits(run int) (t traits) {
	for i, mask := range []int{1, 2, 4, 8, 7, 11, 13, 14} {
		t |= traits(bits.OnesCount(uint(run&mask))%2) << i
	}
	return t
}

func sweepCoverage(ctx context.Context, w io.Writer, runs []int, seeds int) error {
	out := newTable(append([]string{"Traits"}, subgroupNames[:]...)...)
	var failures []string
	for run := range 16 {
		if len(runs) > 0 && !slices.Contains(runs, run) {
			continue
		}
		t := crossedTraits(run)
		notef("%d: %s", run, t)
		var sums, counts [subgroups]float64
		for seed := range uint64(seeds) {
			covered, err := newPopulation(t, rand.New(rand.NewPCG(seed, uint64(run)))).coverage(ctx)
			if err != nil {
				return fmt.Errorf("%s, seed %d: %w", t, seed, err)
			}
			for g, share := range covered {
				if !math.IsNaN(share) {
					sums[g], counts[g] = sums[g]+share, counts[g]+1
				}
			}
		}
		cells := []string{t.String()}
		for g, name := range subgroupNames {
			share := sums[g] / counts[g]
			if cells = append(cells, figure(100*share, 2)); share < leastCoverage {
				failures = append(failures, fmt.Sprintf("%s (%s)", name, t))
			}
		}
		out.add(cells...)
	}
	if err := out.print(w); err != nil || failures == nil {
		return err
	}
	return fmt.Errorf("covered less than 80%% of the time: %s", strings.Join(failures, "; "))
}

// coverage fits a table of the population, and returns the share of each
// subgroup's fresh rows that lie in the 90% interval, or NaN if it has none.
// A row on a point mass counts by the part of that mass which lies in it.
func (p *population) coverage(ctx context.Context) (covered [subgroups]float64, err error) {
	const freshRows = 150
	model, err := batch.Fit(ctx, schemas.Spec{Target: schemas.Names{"y"}}, p.trainingTable(), batch.Options{})
	if err != nil {
		return covered, err
	}
	for g := range subgroups {
		if covered[g] = math.NaN(); !p.has(g) {
			continue
		}
		fresh, y := new(schemas.Table), make([]float64, freshRows)
		for i := range y {
			o := p.draw(g)
			y[i] = o.y
			fresh.Append(p.row(o, 1))
		}
		covered[g] = 0
		model.Each(fresh, time.Time{}, func(i int, prediction *batch.Prediction) {
			if u := dist.PIT(prediction.Margin(0), y[i], p.rng.Float64()); u > 0.05 && u < 0.95 {
				covered[g] += 1.0 / freshRows
			}
		})
	}
	return covered, nil
}
