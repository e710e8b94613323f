package main

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/copula/copulatest"
	"github.com/ogive-project/ogive/copula/family"
	"github.com/ogive-project/ogive/schemas"
)

func pairLaw(kind family.Kind, features int, margin copulatest.Margin) copulatest.Law {
	tau := func(index float64) float64 { return 0.55 + 0.25*math.Sin(6*(index-0.5)) }
	return copulatest.Law{Family: kind, Features: features, Tau: tau, Margins: [2]copulatest.Margin{margin, margin}}
}

func pairTiesCommand(margins *string) *cobra.Command {
	cmd := &cobra.Command{Use: "ties [TARGETS...]", Short: "Measure the error of tau(x) when the targets have ties"}
	n := cmd.Flags().Int("rows", 1000, "rows in a fit")
	replicates := cmd.Flags().Uint64("replicates", 4, "fits of each kind of target")
	name := cmd.Flags().String("family", "clayton", "the true family, which the fits are not told")
	cmd.RunE = func(cmd *cobra.Command, only []string) error {
		kind, err := family.ParseKind(*name)
		if err != nil {
			return err
		}
		out := newTable("Targets", "Root mean square error of τ(x)", "Bias", "95% intervals cover", "Chosen", "CPU s a fit")
		for _, targets := range []struct {
			name   string
			margin copulatest.Margin
		}{
			{"normal", copulatest.Normal}, {"rounded to sd/3", copulatest.Rounded(10)}, {"rounded to 0.8 sd", copulatest.Rounded(4)},
			{"log-normal", copulatest.Skewed}, {"counts", copulatest.Count}, {"half zeros", copulatest.ZeroInflated},
		} {
			if len(only) > 0 && !slices.Contains(only, targets.name) {
				continue
			}
			law := pairLaw(kind, 2, targets.margin)
			test, tau := law.Draw(500, 0)
			var scores pairScores
			for r := range *replicates {
				train, _ := law.Draw(*n, 1+r)
				if err := scores.add(cmd.Context(), schemas.Spec{Target: schemas.Names{"y1", "y2"}, Margins: *margins}, train, test); err != nil {
					return err
				}
			}
			truth, covered := slices.Repeat(tau, int(*replicates)), 0
			for i, tau := range truth {
				if scores.lo[i] <= tau && tau <= scores.hi[i] {
					covered++
				}
			}
			misses := floats.SubTo(scores.tau, scores.tau, truth)
			out.add(targets.name, fmt.Sprintf("%.3f", math.Sqrt(stat.MomentAbout(2, misses, 0, nil))), fmt.Sprintf("%+.3f", stat.Mean(misses, nil)),
				fmt.Sprintf("%d%%", 100*covered/len(truth)), tally(scores.choices), figure(scores.cpu/float64(*replicates), 2))
		}
		return out.print(cmd.OutOrStdout())
	}
	return cmd
}

func pairSpeedCommand(margins *string) *cobra.Command {
	cmd := &cobra.Command{Use: "speed", Short: "Time a pair's fit, refit and answers", Args: cobra.NoArgs}
	n := cmd.Flags().Int("rows", 50_000, "rows in a fit")
	features := cmd.Flags().Int("features", 10, "features, at least 2")
	skewed := cmd.Flags().Bool("skewed", false, "draw log-normal targets, not normal ones")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		law := pairLaw(family.Clayton, max(*features, 2), copulatest.Normal)
		if *skewed {
			law.Margins = [2]copulatest.Margin{copulatest.Skewed, copulatest.Skewed}
		}
		rows, _ := law.Draw(*n+*n/10, 1)
		out := newTable("What", "Cost")
		var m *batch.Model
		for k, name := range []string{"Fit", "Refit after a tenth of new rows"} {
			from, numbers := k*(*n/10), make([]int64, *n)
			for i := range numbers {
				numbers[i] = int64(from + i)
			}
			took, err := measure(func() (err error) {
				spec := schemas.Spec{Target: schemas.Names{"y1", "y2"}, Margins: *margins}
				m, err = batch.Fit(cmd.Context(), spec, rows.Slice(from, from+*n), batch.Options{Previous: m, Numbers: numbers})
				return err
			})
			if err != nil {
				return err
			}
			d := m.Describe().Copula
			out.add(fmt.Sprintf("%s (%s %s %s)", name, d.Margins, d.Family, d.Calibration), figure(took.CPU, 2)+" CPU s")
		}
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		out.add("Memory taken from the system", fmt.Sprint(memory.Sys/1e6, " MB"))
		if err := timePairAnswers(out, m, rows); err != nil {
			return err
		}
		return out.print(cmd.OutOrStdout())
	}
	return cmd
}

// timePairAnswers asks about one row after another. Each time includes finding
// both margins and τ at the row.
func timePairAnswers(out *table, m *batch.Model, rows *schemas.Table) (failure error) {
	e, row, i := m.NewEvaluator(), schemas.Row(nil), 0
	for _, question := range []struct {
		name string
		ask  func(p *batch.Prediction, y [2]float64)
	}{
		{"τ and its interval", func(p *batch.Prediction, _ [2]float64) { p.Tau(0, 1) }},
		{"Joint density", func(p *batch.Prediction, y [2]float64) { p.LogProb(y[:]) }},
		{"Rectangle", func(p *batch.Prediction, y [2]float64) {
			p.Rectangle(y[:], []float64{math.Inf(1), math.Inf(1)}, batch.MonteCarlo{})
		}},
		{"Conditional mean", func(p *batch.Prediction, y [2]float64) { dist.Moments(p.Given(0, 1, "=", y[1])) }},
		{"Conditional quantile, given a tail", func(p *batch.Prediction, y [2]float64) { p.Given(0, 1, ">", y[1]).Quantile(0.95) }},
	} {
		seconds := perCall(100*time.Millisecond, func() {
			row, i = rows.Row(i%rows.Rows, row[:0]), i+1
			if p, err := e.At(row, time.Time{}); err != nil {
				failure = err
			} else {
				question.ask(p, [2]float64{row[0].Value.Number, row[1].Value.Number})
			}
		})
		out.add(question.name+", margins included", figure(seconds*1e6, 2)+" µs")
	}
	return failure
}
