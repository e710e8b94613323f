package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/cmd/internal/render"
	"github.com/ogive-project/ogive/cmd/internal/resume"
	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/schemas/datafile"
	"github.com/ogive-project/ogive/stream/client"
)

// stallNotice is how long an import stands still before the user is told why.
const stallNotice = 5 * time.Second

// imported is the result of import. Rows is the sum of Skipped, Accepted and Rejected.
type imported struct {
	Model string `json:"model"`
	Rows  int64  `json:"rows"`
	// Skipped counts the rows that the model already had, and the Unmatched ones, which
	// fail a condition of its spec.
	Skipped   int64  `json:"skipped"`
	Unmatched int64  `json:"unmatched,omitempty"`
	Accepted  int64  `json:"accepted"`
	Rejected  int64  `json:"rejected"`
	Causes    faults `json:"causes,omitempty"`
	// Version comes with --wait.
	Version uint64 `json:"version,omitempty"`
}

// importer is the import command. It reads a file twice: once to check all of it and to
// find what is new, and once to publish that.
type importer struct {
	files               fileFlags
	format              format
	wait, again, dryRun bool

	client  *client.Client
	model   string
	spec    schemas.Spec
	path    string
	options datafile.Options
}

func importCommand() *cobra.Command {
	im := new(importer)
	cmd := &cobra.Command{
		Use:   "import NAME FILE",
		Short: "Publish a file's rows to a live model",
		Long: `Publish a file's rows to a live model, in acknowledged batches. No row is counted
twice: a file that was imported before, or in part, or that has grown since, adds
only the rows that the model lacks. Imported rows raise no alerts.`,
		Example: `  ogive import delay flights.csv --wait
  zcat log.jsonl.gz | ogive import latency -`,
		Args: arguments(2, 2),
	}
	cmd.Flags().BoolVar(&im.wait, "wait", false, "then refit, and return once the served model covers every row")
	cmd.Flags().BoolVar(&im.again, "again", false, "publish every row, even those that the model already has")
	cmd.Flags().BoolVar(&im.dryRun, "dry-run", false, "check the file and count its new rows, but publish nothing")
	im.format.register(cmd)
	im.files.register(cmd)
	return onModel(cmd, im.run)
}

func (im *importer) run(ctx context.Context, c *client.Client, name string, args []string) error {
	im.client, im.model, im.path = c, name, args[0]
	if err := im.learnFields(ctx); err != nil {
		return err
	}
	spooled, err := datafile.Spool(im.path)
	if err != nil {
		return err
	}
	if spooled != nil {
		defer spooled.Close()
		im.options.Name, im.path = datafile.NameOf(im.path), spooled.Path()
	}
	plan, err := im.plan(ctx)
	if err != nil {
		return err
	}
	result, err := im.publish(ctx, plan)
	if err != nil {
		return err
	}
	summary := result.summary(im.dryRun)
	if im.wait && !im.dryRun {
		info, err := refitAndWait(ctx, c, name)
		if err != nil {
			return fmt.Errorf("%s, but no model covers them: %w", summary, err)
		}
		result.Version, summary = info.Version, summary+"; "+render.State(info)
	}
	return report(im.format, result, func(w io.Writer, _ imported) { fmt.Fprintf(w, "%s: %s\n", name, summary) })
}

// learnFields sets the spec, and options by which columns take the names that the model knows.
func (im *importer) learnFields(ctx context.Context) error {
	info, err := im.client.Info(ctx, im.model)
	if err != nil {
		return err
	}
	var fields []schemas.FieldDescription
	if info.Version > 0 {
		d, err := im.client.Describe(ctx, im.model)
		if err != nil {
			return err
		}
		fields = d.Fields
	}
	im.spec = info.Spec
	im.options, _ = im.files.optionsKnowing(im.spec, fields)
	return nil
}

func (im *importer) plan(ctx context.Context) (plan resume.Plan, err error) {
	required := im.spec.ID // with which a file may bring any part of its rows
	if len(required) == 0 {
		required = schemas.Spec{Target: im.spec.Target, Time: im.spec.Time, Weight: im.spec.Weight, Count: im.spec.Count, Where: im.spec.Where}.Required()
	}
	r, err := openToLearn(im.path, im.options, im.spec, required)
	if err != nil {
		return plan, err
	}
	defer r.Close()
	sources, err := im.client.Sources(ctx, im.model)
	if err != nil {
		return plan, err
	}
	if plan, err = digest(ctx, r, sources); err != nil {
		return plan, err
	}
	if plan.Known < plan.Rows && len(sources) > 0 && r.Revised() {
		plan = plan.With(im.planByFirstRules(ctx, sources))
	}
	expected := schemas.Names(slices.Compact(slices.Sorted(slices.Values(im.options.Expect))))
	absent := slices.DeleteFunc(slices.Clone(expected), func(name string) bool { return im.spec.Ignore.Has(name) || r.Has(name) })
	if len(im.spec.ID) == 0 {
		noteAbsent(r, absent, im.spec, "missing", expected.Has)
	}
	switch {
	case im.again:
		return plan.Again(sources), nil
	case plan.Resembles > 0 && len(im.spec.ID) == 0: // rows with an id replace their earlier selves
		return plan, fmt.Errorf("%s begins like a file of %s that %s already has, but is not that file with rows added, so some rows would count twice; "+
			"import a file of the new rows alone, or all of this one with --again", r.Name(), render.Count(plan.Resembles, "row"), im.model)
	}
	return plan, nil
}

func digest(ctx context.Context, r *datafile.Reader, sources map[string]int64) (resume.Plan, error) {
	planner := resume.NewPlanner(sources)
	err := eachChunk(ctx, r, "checking", func(chunk *datafile.Chunk) error {
		planner.Add(chunk.Table)
		return nil
	})
	return planner.Plan(r.Unfinished()), err
}

// planByFirstRules finds the file among the imports whose digests were taken under the
// first rules for reading it. A file that those rules refuse cannot be one of them.
func (im *importer) planByFirstRules(ctx context.Context, sources map[string]int64) resume.Plan {
	options := im.options
	options.Note, options.FirstRules = nil, true
	r, err := datafile.Open(im.path, options)
	if err != nil {
		return resume.Plan{}
	}
	defer r.Close()
	plan, _ := digest(ctx, r, sources) // the rows before a refusal may still be known
	return plan
}

func (im *importer) publish(ctx context.Context, plan resume.Plan) (imported, error) {
	result := imported{Model: im.model, Rows: plan.Rows, Skipped: plan.Known}
	if plan.Known == plan.Rows {
		return result, nil
	}
	options := im.options
	options.Note = nil // the first reading has told the user
	r, err := datafile.Open(im.path, options)
	if err != nil {
		return result, err
	}
	defer r.Close()
	next := plan.Known
	stalled := time.AfterFunc(math.MaxInt64, func() {
		status.Notef("waiting for %s to take more rows: its stream is full, or the server is away", im.model)
	})
	defer stalled.Stop()
	err = eachChunk(ctx, r, "importing", func(chunk *datafile.Chunk) error {
		from, to := int(next)-chunk.Before, min(int(plan.Rows)-chunk.Before, chunk.Table.Rows)
		if from >= to {
			return nil
		}
		table := chunk.Table.Slice(from, to)
		screened := batch.Screen(im.spec, table)
		result.Causes.add(screened.Rejected, chunk.Lines[from:to])
		result.Unmatched += int64(len(screened.Skipped))
		if !im.dryRun {
			stalled.Reset(stallNotice)
			if err := im.client.Import(ctx, im.model, plan.Source, next, table); err != nil {
				return err
			}
		}
		if next += int64(table.Rows); next == plan.Rows {
			return errEnough // rows written since the first reading wait for the next import
		}
		return nil
	})
	if err == nil {
		err = fmt.Errorf("%s shrank while it was read", r.Name())
	}
	if !errors.Is(err, errEnough) {
		return result, fmt.Errorf("stopped after %s of %d (run the same command to go on): %w", render.Count(next, "row"), plan.Rows, err)
	}
	result.Rejected = int64(result.Causes.rows())
	result.Skipped += result.Unmatched
	result.Accepted = plan.Rows - result.Skipped - result.Rejected
	result.Causes.note(r, "rejected")
	return result, nil
}

func (r imported) summary(dryRun bool) string {
	text := "imported " + render.Count(r.Accepted, "row")
	if dryRun {
		text = "would import " + render.Count(r.Accepted, "row")
	}
	if r.Rejected > 0 {
		text += fmt.Sprintf(", %d rejected", r.Rejected)
	}
	if known := r.Skipped - r.Unmatched; known > 0 {
		text += fmt.Sprintf(" (skipped %s that it already has)", render.Count(known, "row"))
	}
	if r.Unmatched > 0 {
		text += fmt.Sprintf(" (skipped %s that its --where does not match)", render.Count(r.Unmatched, "row"))
	}
	return text
}
