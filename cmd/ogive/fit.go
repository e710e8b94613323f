package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/cmd/internal/output"
	"github.com/ogive-project/ogive/cmd/internal/render"
	"github.com/ogive-project/ogive/online"
	"github.com/ogive-project/ogive/schemas"
)

func fitCommand() *cobra.Command {
	var (
		specs  specFlags
		files  fileFlags
		format format
		out    string
	)
	cmd := &cobra.Command{
		Use:   "fit FILE --target FIELD --out MODEL",
		Short: "Fit a model to a file, with no server",
		Long:  "Fit a model to a CSV, TSV, JSON, JSON Lines or Parquet file, plain or gzipped.\nA FILE of - is standard input.",
		Example: `  ogive fit flights.csv --target arr_delay --time scheduled --out delay.ogive
  ogive fit weather.csv --target temp,humid --time time --out weather.ogive`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			spec, err := specs.over(schemas.Spec{})
			if err != nil {
				return err
			}
			if err := checkModelOut(out); err != nil {
				return err
			}
			if format.json && out == "-" {
				return errors.New("--json and --out - would both write to standard output; name a file for the model")
			}
			start := time.Now()
			var model *batch.Model
			if err := output.Write(out, os.Stdout, []string{args[0], specs.file}, func(w io.Writer) error {
				if model, err = fitFile(cmd.Context(), &files, args[0], spec); err != nil {
					return err
				}
				snapshot, err := model.MarshalBinary()
				if err == nil {
					_, err = w.Write(snapshot)
				}
				return err
			}); err != nil {
				return err
			}
			d := model.Describe()
			for _, skipped := range d.Skipped {
				status.Notef("left out the column %q: %s", skipped.Name, skipped.Reason)
			}
			status.Notef("fitted %s and %s in %.1fs; wrote %s", render.Count(d.Rows, "row"), render.Count(len(d.Features), "feature"), time.Since(start).Seconds(), outputName(out))
			if format.json {
				return report(format, d, render.Description)
			}
			return nil
		},
	}
	cmd.Flags().StringVarP(&out, "out", "o", "", "the `MODEL` file to write")
	cmd.Flags().BoolVar(&format.json, "json", false, "print the model's description as JSON")
	specs.register(cmd)
	files.register(cmd)
	return cmd
}

func fitFile(ctx context.Context, files *fileFlags, path string, spec schemas.Spec) (*batch.Model, error) {
	table, name, err := files.readUsable(ctx, path, spec)
	if err != nil {
		return nil, err
	}
	var done atomic.Uint64
	defer status.Progress("fitting", func() float64 { return math.Float64frombits(done.Load()) })()
	model, err := online.Fit(ctx, spec, table, batch.Options{Progress: func(fraction float64) { done.Store(math.Float64bits(fraction)) }})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return model, nil
}
