package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/cmd/internal/output"
	"github.com/ogive-project/ogive/cmd/internal/render"
	"github.com/ogive-project/ogive/online/backtest"
	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/schemas/datafile"
)

// backtester is the backtest command.
type backtester struct {
	specs   specFlags
	files   fileFlags
	answers answerFlags
	keep    keepFlag
	format  format
	options backtest.Options
	out     string
	events  bool
}

func backtestCommand() *cobra.Command {
	b := new(backtester)
	cmd := &cobra.Command{
		Use:   "backtest FILE --target FIELD",
		Short: "Replay a file as if it were a stream, scoring each row before learning it",
		Long: `Replay a file as if it were a stream, scoring each row before learning it. With --time,
rows are replayed in order of time, and rows of one time never see each other's outcomes.`,
		Example: `  ogive backtest flights.csv --target arr_delay --time scheduled
  ogive backtest demand.csv --target units --time day --ahead 7 --keep day,store --out scored.csv
  ogive backtest latency.csv --target ms --alert-tail upper --events`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return b.run(cmd.Context(), args[0]) },
	}
	cmd.Flags().StringVarP(&b.out, "out", "o", "", "a `CSV` file for the prediction of every scored row")
	cmd.Flags().IntVar(&b.options.Ahead, "ahead", 1, "ask about each row `N` steps before it arrives")
	b.answers.register(cmd)
	b.keep.register(cmd)
	cmd.Flags().BoolVar(&b.events, "events", false, "print each refit, drift and alert on standard error")
	b.format.register(cmd)
	b.specs.register(cmd)
	b.files.register(cmd)
	return cmd
}

func (b *backtester) run(ctx context.Context, path string) error {
	spec, err := b.specs.over(schemas.Spec{})
	if err != nil {
		return err
	}
	if b.options.Ahead < 1 {
		return fmt.Errorf("--ahead is %d, and must be at least 1", b.options.Ahead)
	}
	if b.options.Portfolio, err = b.answers.portfolio(spec.Target); err != nil {
		return err
	}
	b.options.Levels = b.answers.quantiles.values
	b.options.Event = func(e schemas.Event) {
		if b.events || e.Kind == schemas.EventFailed {
			status.Notef("%s: %s", e.Kind, e.Message)
		}
	}
	var result schemas.Backtest
	if b.out == "" {
		result, err = b.replay(ctx, path, spec, nil)
	} else {
		err = output.Write(b.out, os.Stdout, []string{path, b.specs.file}, func(w io.Writer) (err error) {
			result, err = b.replay(ctx, path, spec, w)
			return err
		})
	}
	if err != nil || b.out == "-" {
		return err
	}
	return report(b.format, result, render.Backtest)
}

// replay reads the whole file first, so that a fault in it does not end a long run.
// It writes a line for each scored row to w, unless that is nil.
func (b *backtester) replay(ctx context.Context, path string, spec schemas.Spec, w io.Writer) (result schemas.Backtest, err error) {
	var done atomic.Uint64
	b.options.Progress = func(fraction float64) { done.Store(math.Float64bits(fraction)) }
	lines := &scoredLines{w: w, columns: b.answers.columns(spec.Target), alerts: spec.WithLiveDefaults().AlertTail != "", held: map[int64][]float64{}}
	if w != nil {
		lines.columns.Scored, b.options.Predicted, b.options.Observed = true, lines.predicted, lines.observed
	}
	replay, err := backtest.New(spec, b.options)
	if err != nil {
		return result, err
	}
	r, err := b.files.openFor(path, spec)
	if err != nil {
		return result, err
	}
	defer r.Close()
	if err := r.Require(b.keep.required()...); err != nil {
		return result, err
	}
	var places []int
	places, lines.keptNames = b.keep.choose(r.Names())
	table, err := readRows(ctx, r, spec, func(chunk *datafile.Chunk) {
		for i := range chunk.Table.Rows {
			for _, j := range places {
				lines.kept = append(lines.kept, chunk.Text(i, j))
			}
		}
	})
	if err != nil {
		return result, err
	}
	defer status.Progress("replaying", func() float64 { return math.Float64frombits(done.Load()) })()
	if _, err := replay.Add(ctx, table); err != nil {
		return result, err
	}
	if result, err = replay.Report(); err != nil {
		return result, fmt.Errorf("%s: %w", r.Name(), err)
	}
	return result, nil
}

// scoredLines writes a line of CSV for each scored row, below a header.
type scoredLines struct {
	w       io.Writer
	columns batch.Columns
	alerts  bool
	// kept holds the texts of the columns keptNames, for one input row after another.
	keptNames, kept []string
	// held has the numbers of the rows that wait to hear whether they opened an incident.
	held map[int64][]float64
	// started says that the header is written.
	started bool
}

func (s *scoredLines) predicted(row int64, p *batch.Prediction, y []float64) (err error) {
	if !s.started {
		s.started, s.columns.Mass = true, p.HasMasses()
		_, err = s.w.Write(output.AppendLine(nil, s.header(), nil))
	}
	s.held[row] = s.columns.Append([]float64{float64(row)}, p, y)
	return err
}

func (s *scoredLines) header() []string {
	own := append([]string{"row"}, s.columns.Names()...)
	if s.alerts {
		own = append(own, "alert")
	}
	return slices.Concat(inputNames(s.keptNames, own), own)
}

func (s *scoredLines) observed(row int64, alert bool) error {
	numbers, width := s.held[row], int64(len(s.keptNames))
	delete(s.held, row)
	switch {
	case s.alerts && alert:
		numbers = append(numbers, 1)
	case s.alerts:
		numbers = append(numbers, 0)
	}
	_, err := s.w.Write(output.AppendLine(nil, s.kept[(row-1)*width:row*width], numbers))
	return err
}
