package main

import (
	"context"
	"fmt"
	"hash/fnv"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"gonum.org/v1/gonum/stat"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/schemas"
)

var pairsCommand = &cobra.Command{
	Use:   "pairs DIR [SET...]",
	Short: "Cross-validate the joint log score of real pairs, against a constant copula's",
	Args:  cobra.MinimumNArgs(1),
}

func init() {
	margins := pairsCommand.PersistentFlags().String("margins", schemas.Auto, "auto, gp or series")
	pairsCommand.RunE = func(cmd *cobra.Command, args []string) error {
		return benchPairs(cmd.Context(), cmd.OutOrStdout(), args[0], args[1:], *margins)
	}
	pairsCommand.AddCommand(pairTiesCommand(margins), pairSpeedCommand(margins))
	root.AddCommand(pairsCommand)
}

// pairSet is a file of real data. No features means all other columns.
type pairSet struct {
	name, targets, features, ignore string
	// serial rows are held out in blocks.
	serial bool
}

var pairSets = []pairSet{
	{name: "red_wine", targets: "fixed_acidity density", ignore: "quality"},
	{name: "uranium", targets: "Co Sc", features: "Ti"},
	{name: "life_expectancy_gdp", targets: "lifeMale lifeFemale", features: "log10GDP"},
	{name: "eustock_returns", targets: "DAX CAC", features: "DAX_lag1 CAC_lag1 DAX_vol20 CAC_vol20", serial: true},
}

const pairFolds = 5

func benchPairs(ctx context.Context, w io.Writer, folder string, only []string, margins string) error {
	out := newTable("Set", "Rows", "Joint log score", "Over a constant copula", "Over independence", "Chosen, by fold", "CPU s a fit")
	for _, set := range pairSets {
		if len(only) > 0 && !slices.Contains(only, set.name) {
			continue
		}
		rows, err := readTable(filepath.Join(folder, set.name+".csv"))
		if err != nil {
			return err
		}
		spec := schemas.Spec{Target: strings.Fields(set.targets), Features: strings.Fields(set.features), Ignore: strings.Fields(set.ignore), Margins: margins}
		var chosen, constant pairScores
		for fold := range pairFolds {
			train, test := set.split(rows, fold)
			if err := chosen.add(ctx, spec, train, test); err != nil {
				return err
			}
			fixed := spec
			fixed.Calibration = "constant"
			if err := constant.add(ctx, fixed, train, test); err != nil {
				return err
			}
		}
		gains := slices.Clone(chosen.joint)
		for i, score := range constant.joint {
			gains[i] -= score
		}
		out.add(set.name, fmt.Sprint(rows.Rows), withError(chosen.joint), withError(gains), withError(chosen.copula),
			tally(chosen.choices), figure(chosen.cpu/pairFolds, 2))
	}
	return out.print(w)
}

// split holds out one fold. Copies of a row stay together.
func (s pairSet) split(rows *schemas.Table, fold int) (train, test *schemas.Table) {
	var parts [2][]int
	for i := range rows.Rows {
		hash := fnv.New32a()
		fmt.Fprint(hash, rows.Row(i, nil))
		own := int(hash.Sum32() % pairFolds)
		if s.serial {
			own = i * pairFolds / rows.Rows
		}
		if own == fold {
			parts[1] = append(parts[1], i)
		} else {
			parts[0] = append(parts[0], i)
		}
	}
	return rows.Take(parts[0]), rows.Take(parts[1])
}

// pairScores collects, over several fits, what they chose and cost, and their
// answers at each held-out row.
type pairScores struct {
	joint, copula, tau, lo, hi []float64
	choices                    []string
	cpu                        float64
}

func (s *pairScores) add(ctx context.Context, spec schemas.Spec, train, test *schemas.Table) error {
	var m *batch.Model
	took, err := measure(func() (err error) {
		m, err = batch.Fit(ctx, spec, train, batch.Options{})
		return err
	})
	if err != nil {
		return err
	}
	d := m.Describe().Copula
	s.choices, s.cpu = append(s.choices, d.Margins+" "+d.Family+" "+d.Calibration), s.cpu+took.CPU
	outcomes := batch.Screen(spec, test)
	m.Each(test, time.Time{}, func(i int, p *batch.Prediction) {
		y := outcomes.At(i)
		tau, lo, hi := p.Tau(0, 1)
		s.tau, s.lo, s.hi = append(s.tau, tau), append(s.lo, lo), append(s.hi, hi)
		s.joint, s.copula = append(s.joint, p.LogProb(y)), append(s.copula, p.LogCopula(y))
	})
	return nil
}

// withError writes a mean and its standard error.
func withError(values []float64) string {
	mean, sd := stat.MeanStdDev(values, nil)
	return fmt.Sprintf("%.3f ± %.3f", mean, sd/math.Sqrt(float64(len(values))))
}

// tally writes each distinct word with its count.
func tally(words []string) string {
	counts := map[string]int{}
	for _, word := range words {
		counts[word]++
	}
	var parts []string
	for _, word := range slices.Compact(slices.Sorted(slices.Values(words))) {
		parts = append(parts, fmt.Sprintf("%d × %s", counts[word], word))
	}
	return strings.Join(parts, ", ")
}
