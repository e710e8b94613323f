package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/cmd/internal/dataset"
	"github.com/ogive-project/ogive/online/backtest"
	"github.com/ogive-project/ogive/schemas"
)

var driftCommand = &cobra.Command{Use: "drift", Short: "Measure the live loop: backtests, steps, steady rows and speed"}

func init() {
	var (
		sets  []string
		delay int
		most  int
		peer  bool
	)
	backtests := &cobra.Command{
		Use:   "backtests DIR",
		Short: "Backtest DIR/NAME.train.csv followed by NAME.test.csv, and the flights",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			figures := newTable("Set", "90% coverage", "Worst 1,000 rows", "CRPS", "Frozen", "Blind", "Refits", "Drifts", "Reverts", "CPU s", "Over one cold fit",
				"Test CRPS", "Test coverage", "LightGBM frozen", "LightGBM refitted")
			for _, name := range sets {
				set, err := readDriftSet(args[0], name)
				if err != nil {
					return err
				}
				if set.spec.Delay = delay; most > 0 {
					set.lines = set.lines[:min(most, len(set.lines))]
				}
				cells, err := set.study(cmd.Context(), peer)
				if err != nil {
					return fmt.Errorf("%s: %w", name, err)
				}
				figures.add(append([]string{name}, cells...)...)
			}
			return figures.print(cmd.OutOrStdout())
		},
	}
	backtests.Flags().StringSliceVar(&sets, "sets", []string{"bike", "elec", "pm25", "flights"}, "the sets to replay")
	backtests.Flags().IntVar(&delay, "delay", 0, "the rows by which outcomes arrive late")
	backtests.Flags().IntVar(&most, "rows", 0, "replay only so many of the first rows (default all)")
	backtests.Flags().BoolVar(&peer, "peer", false, "also fit LightGBM quantiles, once and at each of ogive's refits")
	driftCommand.AddCommand(backtests)
	root.AddCommand(driftCommand)
}

// driftSet is the lines of a CSV file in time order. Its test rows, if it has
// any, follow the first train rows.
type driftSet struct {
	spec   schemas.Spec
	header string
	lines  []string
	train  int
}

func readDriftSet(dir, name string) (*driftSet, error) {
	set := &driftSet{spec: schemas.Spec{Target: schemas.Names{"y"}}}
	add := func(csv []byte) {
		lines := strings.Split(strings.TrimSpace(string(csv)), "\n")
		set.train, set.header, set.lines = len(set.lines), lines[0], append(set.lines, lines[1:]...)
	}
	if name == "flights" {
		add(dataset.Flights)
		set.spec, set.train = schemas.Spec{Target: schemas.Names{"arr_delay"}, Time: "scheduled", TimeZone: "America/New_York"}, len(set.lines)
		return set, nil
	}
	for _, part := range []string{".train.csv", ".test.csv"} {
		csv, err := os.ReadFile(filepath.Join(dir, name+part))
		if err != nil {
			return nil, err
		}
		add(csv)
	}
	return set, nil
}

// write saves the rows after the first from, up to row to.
func (s *driftSet) write(path string, from, to int) error {
	return os.WriteFile(path, []byte(s.header+"\n"+strings.Join(s.lines[from:to], "\n")+"\n"), 0o600)
}

func (s *driftSet) study(ctx context.Context, peer bool) ([]string, error) {
	folder, err := os.MkdirTemp("", "ogive-bench")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	path := filepath.Join(folder, "all.csv")
	if err := s.write(path, 0, len(s.lines)); err != nil {
		return nil, err
	}
	rows, err := readTable(path)
	if err != nil {
		return nil, err
	}
	var test batch.Scores
	r, err := replayRows(ctx, s.spec, rows, func(row int64, p *batch.Prediction, y [2]float64) {
		if row > int64(s.train) {
			test.Add(p, y[:], 1, row)
		}
	})
	if err != nil {
		return nil, err
	}
	_, fit, err := timeFit(ctx, s.spec, rows, nil, runtime.GOMAXPROCS(0))
	if err != nil {
		return nil, err
	}
	testCRPS, testCoverage, frozen, refitted := math.NaN(), math.NaN(), math.NaN(), math.NaN()
	if scores := test.Result(); scores.Rows > 0 {
		testCRPS, testCoverage = scores.CRPS, scores.Coverage["0.9"]
		if peer {
			y := rows.Find("y").Numbers
			if frozen, err = s.peerCRPS(ctx, folder, y, []int{s.train - s.spec.Delay}); err == nil {
				refitted, err = s.peerCRPS(ctx, folder, y, r.cuts)
			}
		}
	}
	return []string{
		figure(r.Coverage["0.9"], 3), figure(r.worstCoverage(2000, 1000), 3), figure(r.CRPS, 4), figure(r.Frozen.CRPS, 3), figure(r.Baseline.CRPS, 3),
		fmt.Sprint(r.Refits), fmt.Sprint(r.Drifts), fmt.Sprint(r.Reverts), figure(r.cost.CPU, 2), figure(r.cost.CPU/fit.CPU, 2),
		figure(testCRPS, 4), figure(testCoverage, 3), figure(frozen, 4), figure(refitted, 4),
	}, err
}

// peerCRPS scores LightGBM on the test rows, fitted anew to all the rows up to
// each cut.
func (s *driftSet) peerCRPS(ctx context.Context, folder string, y []float64, cuts []int) (float64, error) {
	train, test, total := filepath.Join(folder, "train.csv"), filepath.Join(folder, "test.csv"), 0.0
	for k, cut := range cuts {
		from, to := max(cut+s.spec.Delay, s.train), len(y)
		if k+1 < len(cuts) {
			to = min(cuts[k+1]+s.spec.Delay, to)
		}
		if from >= to {
			continue
		}
		if err := cmp.Or(s.write(train, 0, cut), s.write(test, from, to)); err != nil {
			return 0, err
		}
		var answers struct{ Quantiles [][]float64 }
		if err := runPeer(ctx, "density.py", &answers, "lgbm_quantile", train, test); err != nil {
			return 0, err
		}
		for i, quantiles := range answers.Quantiles {
			levels := float64(len(quantiles))
			for l, q := range quantiles {
				total += 2 * dist.Pinball((float64(l)+0.5)/levels, q, y[from+i]) / levels
			}
		}
	}
	return total / float64(len(y)-s.train), nil
}

// replayed is what a backtest showed.
type replayed struct {
	schemas.Backtest
	cost cost
	// covered is, by input row from 0, 1 inside the 90% interval, 0 outside it,
	// and NaN if the row was not scored.
	covered []float64
	// cuts holds the rows accepted at each refit.
	cuts   []int
	drifts []schemas.Drift
}

// replayRows backtests rows. visit may be nil.
func replayRows(ctx context.Context, spec schemas.Spec, rows *schemas.Table, visit func(row int64, p *batch.Prediction, y [2]float64)) (*replayed, error) {
	r := &replayed{covered: slices.Repeat([]float64{math.NaN()}, rows.Rows)}
	b, err := backtest.New(spec, backtest.Options{
		Visit: func(row int64, p *batch.Prediction, y [2]float64) error {
			if r.covered[row-1] = 0; batch.Covers(0.9, batch.RowPIT(p.Margin(0), y[0], row, 0)) {
				r.covered[row-1] = 1
			}
			if visit != nil {
				visit(row, p, y)
			}
			return nil
		},
		Event: func(e schemas.Event) {
			if e.Reason == schemas.ReasonRefit {
				r.cuts = append(r.cuts, int(e.Fitted))
			} else if e.Drift != nil {
				r.drifts = append(r.drifts, *e.Drift)
			}
		},
	})
	if err != nil {
		return nil, err
	}
	r.cost, err = measure(func() (err error) {
		if _, err = b.Add(ctx, rows); err == nil {
			r.Backtest, err = b.Report()
		}
		return err
	})
	return r, err
}

// worstCoverage is the least over every run of scored rows after the first skip rows.
func (r *replayed) worstCoverage(skip, run int) float64 {
	covered, least := measured(r.covered[min(skip, len(r.covered)):]), 1.0
	if len(covered) < run {
		return math.NaN()
	}
	for from := 0; from+run <= len(covered); from++ {
		least = min(least, floats.Sum(covered[from:from+run])/float64(run))
	}
	return least
}
