package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/spf13/cobra"
	"gonum.org/v1/gonum/stat"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/copula"
	"github.com/ogive-project/ogive/copula/copulatest"
	"github.com/ogive-project/ogive/copula/family"
	"github.com/ogive-project/ogive/schemas"
)

// vineTestRows is how many fresh rows score a simulated vine.
const vineTestRows = 10_000

func init() {
	cmd := &cobra.Command{Use: "vine", Short: "Score and time the vine beside pyvinecopulib's, on simulated vines", Args: cobra.NoArgs}
	rows := cmd.Flags().Int("rows", 2000, "rows in a fit")
	replicates := cmd.Flags().Uint64("replicates", 5, "vines of each kind")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		out := newTable("Targets", "τ", "Log score: truth", "ogive", "pyvinecopulib", "Gain", "Fit, CPU s", "Density, µs a row")
		for _, varying := range []bool{false, true} {
			for _, targets := range []int{5, 10} {
				row, err := compareVines(cmd.Context(), targets, varying, *rows, max(*replicates, 1))
				if err != nil {
					return err
				}
				out.add(row...)
			}
		}
		return out.print(cmd.OutOrStdout())
	}
	cmd.AddCommand(
		&cobra.Command{Use: "returns FILE...", Short: "Score both on the last 30% of files of returns, under ogive's margins", Args: cobra.MinimumNArgs(1), RunE: benchVineReturns},
		&cobra.Command{Use: "answers", Short: "Time the answers of a model of ten targets", Args: cobra.NoArgs, RunE: benchVineAnswers})
	root.AddCommand(cmd)
}

// vineResult is a mean held-out log score, and the CPU seconds of a fit and of all its densities.
type vineResult struct{ Score, Fit, Density float64 }

func (r *vineResult) add(other vineResult, share float64) {
	r.Score, r.Fit, r.Density = r.Score+share*other.Score, r.Fit+share*other.Fit, r.Density+share*other.Density
}

// writePoints writes little-endian values to a temporary file, which the caller removes.
func writePoints(points []float64) (path string, err error) {
	file, err := os.CreateTemp("", "ogive-bench")
	if err != nil {
		return "", err
	}
	return file.Name(), errors.Join(binary.Write(file, binary.LittleEndian, points), file.Close())
}

// peerVine fits pyvinecopulib to rows of levels, and scores it on others.
func peerVine(ctx context.Context, train, test []float64, targets int) (r vineResult, err error) {
	var paths []string
	for _, levels := range [][]float64{train, test} {
		path, err := writePoints(levels)
		defer os.Remove(path)
		if err != nil {
			return r, err
		}
		paths = append(paths, path)
	}
	return r, runPeer(ctx, "vine.py", &r, append(paths, fmt.Sprint(targets))...)
}

func levelsByRow(z [][]float64) (levels []float64) {
	for i := range z[0] {
		for _, column := range z {
			levels = append(levels, family.FromScore(column[i]).P)
		}
	}
	return levels
}

// compareVines gives ogive the covariates only if τ varies, since the peer cannot use them.
func compareVines(ctx context.Context, targets int, varying bool, rows int, replicates uint64) ([]string, error) {
	var (
		best       float64
		ours, peer vineResult
		gains      []float64
	)
	for seed := range replicates {
		truth := copulatest.RandomVine(targets, varying, seed)
		x, z := copulatest.DrawVine(truth, rows, 1)
		testX, testZ := copulatest.DrawVine(truth, vineTestRows, 2)
		best += copulatest.LogScore(truth, testX, testZ) / float64(replicates)
		data := copula.VineData{Cells: copulatest.Cells(z)}
		if varying {
			data.Names, data.X = copulatest.Covariates, x
		}
		own, err := ownVine(ctx, data, testX, testZ)
		if err != nil {
			return nil, err
		}
		other, err := peerVine(ctx, levelsByRow(z), levelsByRow(testZ), targets)
		if err != nil {
			return nil, err
		}
		ours.add(own, 1/float64(replicates))
		peer.add(other, 1/float64(replicates))
		gains = append(gains, own.Score-other.Score)
	}
	ratio := func(a, b float64) string { return fmt.Sprintf("%s / %s = %.2f", figure(a, 2), figure(b, 2), a/b) }
	return []string{
		fmt.Sprint(targets), map[bool]string{false: "constant", true: "varies"}[varying],
		fmt.Sprintf("%.3f", best), fmt.Sprintf("%.3f", ours.Score), fmt.Sprintf("%.3f", peer.Score),
		fmt.Sprintf("%+.3f ± %.3f", stat.Mean(gains, nil), stat.StdDev(gains, nil)/math.Sqrt(float64(replicates))),
		ratio(ours.Fit, peer.Fit), ratio(ours.Density*1e6/vineTestRows, peer.Density*1e6/vineTestRows),
	}, nil
}

func ownVine(ctx context.Context, data copula.VineData, testX []float64, testZ [][]float64) (r vineResult, err error) {
	var v *copula.Vine
	fit, err := measure(func() (err error) {
		v, err = copula.FitVine(ctx, data, copula.VineOptions{Workers: 1})
		return err
	})
	if err != nil {
		return r, err
	}
	// Like the peer's, the time starts from levels.
	levels, logs := make([][]float64, len(testZ)), make([]float64, vineTestRows)
	for k := range testZ {
		levels[k] = levelsByRow(testZ[k : k+1])
	}
	density, err := measure(func() error {
		for _, column := range levels {
			family.NormalScores(column, column)
		}
		if data.X != nil {
			r.Score = copulatest.LogScore(v, testX, levels)
			return nil
		}
		v.NewEvaluator().LogDensity(logs, levels)
		r.Score = stat.Mean(logs, nil)
		return nil
	})
	r.Fit, r.Density = fit.CPU, density.CPU
	return r, err
}

func benchVineReturns(cmd *cobra.Command, paths []string) error {
	out := newTable("File", "Targets", "Days scored", "Log score: ogive", "pyvinecopulib")
	for _, path := range paths {
		spec, rows, err := readReturns(path)
		if err != nil {
			return err
		}
		cut, targets := rows.Rows*7/10, len(spec.Target)
		m, err := batch.Fit(cmd.Context(), spec, rows.Slice(0, cut), batch.Options{})
		if err != nil {
			return err
		}
		var levels, scores []float64
		screened := m.Screen(rows)
		m.Observe(m.WithState(nil).Adopt(nil, nil), rows, time.Time{}, func(i int, p *batch.Prediction) {
			for k, y := range screened.At(i) {
				levels = append(levels, batch.RowPIT(p.Margin(k), y, int64(1+i), k))
			}
			scores = append(scores, p.LogCopula(screened.At(i)))
		})
		peer, err := peerVine(cmd.Context(), levels[:cut*targets], levels[cut*targets:], targets)
		if err != nil {
			return err
		}
		out.add(path, fmt.Sprint(targets), fmt.Sprint(rows.Rows-cut), fmt.Sprintf("%.3f", stat.Mean(scores[cut:], nil)), fmt.Sprintf("%.3f", peer.Score))
	}
	return out.print(cmd.OutOrStdout())
}

func benchVineAnswers(cmd *cobra.Command, _ []string) (failure error) {
	const targets, n = 10, 2000
	truth, _ := copulatest.Elliptical(targets, 4, 1)
	rows, names := copulatest.VineTable(truth, n, 1, copulatest.Skewed)
	var m *batch.Model
	took, err := measure(func() (err error) {
		m, err = batch.Fit(cmd.Context(), schemas.Spec{Target: names}, rows, batch.Options{})
		return err
	})
	if err != nil {
		return err
	}
	out, features := newTable("What", "Cost"), rows.Row(0, nil)[targets:]
	out.add(fmt.Sprintf("Fit of %d rows, with %d edges", n, len(m.Describe().Vine.Edges)), figure(took.CPU, 2)+" CPU s")
	equal, corner := map[string]float64{}, map[string]schemas.Interval{}
	for _, name := range names {
		equal[name], corner[name] = 1.0/targets, schemas.Interval{Lo: math.Inf(-1), Hi: 1}
	}
	for _, c := range []struct {
		name  string
		query schemas.Query
	}{
		{"Margins and pairs", schemas.Query{Row: features}},
		{"And the joint density", schemas.Query{Row: rows.Row(0, nil)}},
		{"Or a portfolio's quantile and shortfall", schemas.Query{Row: features, Portfolio: equal, Quantiles: []float64{0.01}, Shortfall: []float64{0.025}}},
		{"Or a rectangle", schemas.Query{Row: features, Rectangle: corner}},
		{"Or nine targets given one", schemas.Query{Row: features, Given: &schemas.Given{Target: names[0], Op: "<", Value: 1}}},
	} {
		seconds := perCall(200*time.Millisecond, func() {
			if _, err := m.Answer(&c.query, nil, time.Time{}); err != nil {
				failure = err
			}
		})
		out.add(c.name, figure(seconds*1e3, 2)+" ms")
	}
	return errors.Join(failure, out.print(cmd.OutOrStdout()))
}
