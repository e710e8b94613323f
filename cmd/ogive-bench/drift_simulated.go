package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/spf13/cobra"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/online"
	"github.com/ogive-project/ogive/schemas"
)

func init() {
	var seeds, rows, refitRows int
	study := func(use, short string, run func(ctx context.Context) (*table, error)) *cobra.Command {
		command := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
			figures, err := run(cmd.Context())
			if err != nil {
				return err
			}
			return figures.print(cmd.OutOrStdout())
		}}
		driftCommand.AddCommand(command)
		return command
	}
	steps := study("steps", "Step a simulated stream's level or spread", func(ctx context.Context) (*table, error) { return studySteps(ctx, max(seeds, 1)) })
	steps.Flags().IntVar(&seeds, "seeds", 10, "the streams for each kind of step")
	steady := study("steady", "Count the drifts of steady rows, and what the correction costs them", func(ctx context.Context) (*table, error) {
		return studySteady(ctx, rows, refitRows)
	})
	steady.Flags().IntVar(&rows, "rows", 1_000_000, "the length of the stream")
	steady.Flags().IntVar(&refitRows, "refit-rows", 0, "the spec's refit_rows")
	study("alerts", "Count the alerts of steady rows", studyAlerts)
	study("speed", "Time the loop alone, and weigh its memory", studyLoopSpeed)
	study("memory", "Weigh waiting rows, and the peak of a refit beside its estimate", studyLoopMemory)
}

// driftStream draws rows of y = 2 sin x0 + x1 + noise. Further features have no effect.
type driftStream struct {
	rng      *rand.Rand
	features int
	// target turns the mean and a standard normal draw into y.
	target func(mean, z float64) float64
}

func newDriftStream(seed, features int) *driftStream {
	return &driftStream{rand.New(rand.NewPCG(uint64(seed), 5)), features, func(mean, z float64) float64 { return mean + z }}
}

func (s *driftStream) draw(rows int) *schemas.Table {
	t, row := new(schemas.Table), make(schemas.Row, s.features+1)
	for j := range s.features {
		row[j].Name = fmt.Sprint("x", j)
	}
	for range rows {
		for j := range s.features {
			row[j].Value = schemas.NumberValue(s.rng.NormFloat64())
		}
		row[s.features] = schemas.NumberField("y", s.target(2*math.Sin(row[0].Value.Number)+row[1].Value.Number, s.rng.NormFloat64()))
		t.Append(row)
	}
	return t
}

var driftSpec = schemas.Spec{Target: schemas.Names{"y"}}

func studySteps(ctx context.Context, seeds int) (*table, error) {
	const before, after = 2000, 600
	figures := newTable("Step", "Drifts before it", "Rows to drift, median", "Most", "Named rightly", "Drifts after it",
		"Coverage, rows 1–100", "101–200", "201–400", "201–400, least")
	for _, step := range []struct {
		name, what    string
		shift, spread float64
	}{{"3 sd in level", "level", 3, 1}, {"Twice the spread", "spread", 0, 2}} {
		var (
			early, later, named int
			delays              []float64
			coverage            [3][]float64
		)
		for seed := range seeds {
			stream := newDriftStream(seed+seeds*int(step.shift), 3)
			rows := stream.draw(before)
			stream.target = func(mean, z float64) float64 { return mean + step.shift + step.spread*z }
			rows.AppendTable(stream.draw(after))
			r, err := replayRows(ctx, driftSpec, rows, nil)
			if err != nil {
				return nil, err
			}
			caused := slices.DeleteFunc(r.drifts, func(d schemas.Drift) bool { return d.Row <= before })
			early, later, delays = early+r.Drifts-len(caused), later+len(caused), append(delays, math.Inf(1))
			if len(caused) > 0 {
				if delays[seed] = float64(caused[0].Row - before); caused[0].What == step.what {
					named++
				}
			}
			for k, span := range [][2]int{{0, 100}, {100, 200}, {200, 400}} {
				coverage[k] = append(coverage[k], stat.Mean(r.covered[before+span[0]:before+span[1]], nil))
			}
		}
		figures.add(step.name, fmt.Sprint(early), figure(median(delays), 2), figure(slices.Max(delays), 2), fmt.Sprintf("%d of %d", named, seeds), fmt.Sprint(later),
			figure(stat.Mean(coverage[0], nil), 2), figure(stat.Mean(coverage[1], nil), 2), figure(stat.Mean(coverage[2], nil), 2), figure(slices.Min(coverage[2]), 2))
	}
	return figures, nil
}

// liveModel follows a stream, and counts its events.
type liveModel struct {
	*online.Live
	drifts, alerts int
}

func newLiveModel(spec schemas.Spec) (*liveModel, error) {
	live, err := online.NewLive(spec)
	return &liveModel{Live: live}, err
}

// follow observes a message, and refits if that is due.
func (m *liveModel) follow(ctx context.Context, message online.Message) error {
	out, err := m.ObserveMessage(ctx, message)
	m.drifts += len(out.Drifts)
	for _, a := range out.Alerts {
		if a.State == schemas.AlertOpen {
			m.alerts++
		}
	}
	if out.Revert != nil {
		return fmt.Errorf("a refit of steady rows was reverted: %s", out.Revert.Reason)
	}
	return err
}

func studySteady(ctx context.Context, rows, refitRows int) (*table, error) {
	spec := driftSpec
	spec.RefitRows, spec.AlertTail = refitRows, "both"
	m, err := newLiveModel(spec)
	stream := newDriftStream(1, 2)
	var plain, corrected float64
	for i := 0; i < rows && err == nil; i++ {
		row := stream.draw(1)
		err = cmp.Or(m.follow(ctx, online.Message{Rows: row, Visit: func(_ int, p *batch.Prediction, _ bool) {
			// The loss at one random level is half the CRPS on average.
			level, y := dist.Uniform(stream.rng), row.Find("y").Numbers[0]
			corrected += dist.Pinball(level, p.Margin(0).Quantile(level), y)
			p.Correct(nil)
			plain += dist.Pinball(level, p.Margin(0).Quantile(level), y)
		}}), ctx.Err())
	}
	figures := newTable("Rows", "Refits", "Drifts", "CRPS added by the correction, %", "Alerts per 1,000 rows (1 asked for)")
	figures.add(fmt.Sprint(rows), fmt.Sprint(m.Version()), fmt.Sprint(m.drifts), figure(100*(corrected/plain-1), 2), figure(1000*float64(m.alerts)/float64(rows), 3))
	return figures, err
}

func studyAlerts(ctx context.Context) (*table, error) {
	const history, expected, size = 3000, 100, 10
	figures := newTable("Target", "Tail", "Rate asked for", "Rate seen", "Drifts")
	for k, target := range []struct {
		name, tail string
		of         func(mean, z float64) float64
	}{
		{"Normal", "both", func(mean, z float64) float64 { return mean + z }},
		{"Log-normal", "upper", func(mean, z float64) float64 { return math.Exp(mean/4 + z/2) }},
		{"Student's t, 3 degrees", "lower", func(mean, z float64) float64 {
			return mean + distuv.StudentsT{Sigma: 1, Nu: 3}.Quantile(distuv.UnitNormal.CDF(z))
		}},
		{"Counts", "upper", func(mean, z float64) float64 { return math.Floor(math.Exp(2 + mean/4 + z/3)) }},
	} {
		for _, rate := range []float64{0.01, 0.001} {
			spec, stream, rows := driftSpec, newDriftStream(k, 2), int(expected/rate)
			spec.AlertTail, spec.AlertRate, spec.Window, spec.RefitRows, stream.target = target.tail, rate, 10_000, rows/3, target.of
			m, err := newLiveModel(spec)
			if err == nil {
				err = m.follow(ctx, online.Message{Rows: stream.draw(history)})
			}
			for i := 0; i < rows && err == nil; i += size {
				err = m.follow(ctx, online.Message{Rows: stream.draw(size)})
			}
			if err != nil {
				return nil, err
			}
			figures.add(target.name, target.tail, fmt.Sprint(rate), figure(float64(m.alerts)/float64(rows), 2), fmt.Sprint(m.drifts))
		}
	}
	return figures, nil
}
