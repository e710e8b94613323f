package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/cmd/internal/render"
	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/schemas/datafile"
	"github.com/ogive-project/ogive/stream/client"
)

// sampleRows is about how many of a file's rows show how its fields are typed.
const sampleRows = 20_000

// created is the result of create. Fields and Skipped come with --from.
type created struct {
	*schemas.Info
	Fields  []schemas.FieldDescription `json:"fields,omitempty"`
	Skipped []schemas.SkippedField     `json:"skipped,omitempty"`
}

func createCommand() *cobra.Command {
	var (
		specs  specFlags
		files  fileFlags
		format format
		from   string
	)
	cmd := &cobra.Command{
		Use:   "create NAME --target FIELD",
		Short: "Declare a live model",
		Long:  "Declare a live model. Repeating the same declaration succeeds; use update to change one.",
		Example: `  ogive create delay --target arr_delay --time scheduled --from flights.csv
  ogive create latency --target ms --window-age 7d --time at --alert-tail upper`,
		Args: arguments(1, 1),
	}
	cmd.Flags().StringVar(&from, "from", "", "check the flags against this `FILE` and show its field types; it is not imported")
	format.register(cmd)
	specs.register(cmd)
	files.register(cmd)
	return onModel(cmd, func(ctx context.Context, c *client.Client, name string, _ []string) error {
		spec, err := specs.over(schemas.Spec{})
		if err != nil {
			return err
		}
		var result created
		if from != "" {
			if err := result.inferFields(&files, from, spec); err != nil {
				return err
			}
		}
		if result.Info, err = c.Create(ctx, name, spec); err != nil {
			return err
		}
		return report(format, result, func(w io.Writer, result created) {
			fmt.Fprintf(w, "%s is declared; %s\n", name, render.State(result.Info))
			if from != "" {
				fmt.Fprintln(w)
				render.Fields(w, result.Fields, result.Skipped)
				fmt.Fprintf(w, "\nAdd the file's rows with: ogive import %s %s --wait\n", name, from)
			}
		})
	})
}

// errEnough ends the reading of a file early.
var errEnough = errors.New("enough rows")

// inferFields types the fields of a file's first rows, as a fit would.
func (c *created) inferFields(files *fileFlags, path string, spec schemas.Spec) error {
	r, err := files.openFor(path, spec)
	if err != nil {
		return err
	}
	defer r.Close()
	table := new(schemas.Table)
	var rejected faults
	var times []time.Time
	if err := r.Each(func(chunk *datafile.Chunk) error {
		screened := batch.Screen(spec, chunk.Table)
		rejected.add(screened.Rejected, chunk.Lines)
		table.AppendTable(chunk.Table.Take(screened.Usable))
		if table.Rows >= sampleRows {
			return errEnough
		}
		return nil
	}); err != nil && err != errEnough {
		return err
	}
	if table.Rows == 0 {
		return rejected.noRows(r)
	}
	rejected.note(r, "an import would reject")
	if spec.Time != "" {
		times = batch.Screen(spec, table).Times
		slices.SortFunc(times, time.Time.Compare)
	}
	set, err := feature.Infer(spec, table, times)
	if err != nil {
		return err
	}
	c.Fields, c.Skipped = set.Describe(), set.Skipped
	return nil
}
