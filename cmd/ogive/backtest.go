package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/cmd/internal/output"
	"github.com/ogive-project/ogive/cmd/internal/render"
	"github.com/ogive-project/ogive/online/backtest"
	"github.com/ogive-project/ogive/schemas"
)

func backtestCommand() *cobra.Command {
	var (
		specs  specFlags
		files  fileFlags
		levels levels
		format format
		out    string
		events bool
	)
	cmd := &cobra.Command{
		Use:   "backtest FILE --target FIELD",
		Short: "Replay a file as if it were a stream, scoring each row before learning it",
		Example: `  ogive backtest flights.csv --target arr_delay --time scheduled
  ogive backtest latency.csv --target ms --alert-tail upper --events --out scored.csv`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			spec, err := specs.over(schemas.Spec{})
			if err != nil {
				return err
			}
			var options backtest.Options
			options.Event = func(e schemas.Event) {
				if events || e.Kind == schemas.EventFailed {
					status.Notef("%s: %s", e.Kind, e.Message)
				}
			}
			var result schemas.Backtest
			run := func() (err error) {
				result, err = replay(cmd.Context(), &files, args[0], spec, options)
				return err
			}
			if out == "" {
				err = run()
			} else {
				err = output.Write(out, os.Stdout, []string{args[0], specs.file}, func(w io.Writer) error {
					options.Visit = scoredLines(w, levels.columns(len(spec.Target), true))
					return run()
				})
			}
			if err != nil || out == "-" {
				return err
			}
			return report(format, result, render.Backtest)
		},
	}
	cmd.Flags().StringVarP(&out, "out", "o", "", "a `CSV` file for the prediction of every scored row")
	levels.register(cmd)
	cmd.Flags().BoolVar(&events, "events", false, "print each refit, drift and alert on standard error")
	format.register(cmd)
	specs.register(cmd)
	files.register(cmd)
	return cmd
}

// scoredLines returns a visitor that writes a line of CSV for each row, below a header.
func scoredLines(w io.Writer, columns batch.Columns) func(int64, *batch.Prediction, [2]float64) error {
	line := output.AppendLine(nil, append([]string{"row"}, columns.Names()...), nil)
	var numbers []float64
	return func(row int64, p *batch.Prediction, y [2]float64) error {
		numbers = columns.Append(append(numbers[:0], float64(row)), p, y[:])
		line = output.AppendLine(line, nil, numbers)
		_, err := w.Write(line)
		line = line[:0]
		return err
	}
}

// replay reads the whole file first, so that a fault in it does not end a long run.
func replay(ctx context.Context, files *fileFlags, path string, spec schemas.Spec, options backtest.Options) (result schemas.Backtest, err error) {
	b, err := backtest.New(spec, options)
	if err != nil {
		return result, err
	}
	table, name, err := files.readUsable(ctx, path, spec)
	if err != nil {
		return result, err
	}
	var done atomic.Int64
	defer status.Progress("replaying", func() float64 { return float64(done.Load()) / float64(table.Rows) })()
	for from := 0; from < table.Rows; from += blockRows {
		if _, err := b.Add(ctx, table.Slice(from, min(from+blockRows, table.Rows))); err != nil {
			return result, err
		}
		done.Add(blockRows)
	}
	if result, err = b.Report(); err != nil {
		return result, fmt.Errorf("%s: %w", name, err)
	}
	return result, nil
}
