package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/cmd/internal/output"
	"github.com/ogive-project/ogive/cmd/internal/render"
	"github.com/ogive-project/ogive/cmd/internal/terminal"
	"github.com/ogive-project/ogive/online"
	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/client"
)

// forecaster is the forecast command.
type forecaster struct {
	source  modelFlags
	files   fileFlags
	answers answerFlags
	// query holds what the forecasts of all keys share.
	query                        schemas.Query
	futurePath, historyPath, out string

	description *schemas.Description
	ask         func(*schemas.Query) (*schemas.Reply, error)
	// past returns the latest values of an entity's first target. It may be nil.
	past   func(schemas.Row) []float64
	future *futureRows
}

func forecastCommand() *cobra.Command {
	f := new(forecaster)
	cmd := &cobra.Command{
		Use:   "forecast NAME [field=value ...]",
		Short: "Forecast each entity's next steps",
		Long: `Write CSV with a line for each step after the latest row of every entity, or of those
that match the fields. A field that is not part of the key holds at every step.`,
		Example: `  ogive forecast demand store=market --horizon 14
  ogive forecast --model demand.ogive --future promotions.csv --sum --quantiles .5,.95`,
		ValidArgsFunction: f.source.complete,
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("horizon") && f.query.Horizon < 1 {
				return errors.New("--horizon must be at least 1")
			}
			return f.source.run(cmd, args, f.fromFile, f.fromService)
		},
	}
	flags := cmd.Flags()
	f.source.register(cmd, &f.query)
	flags.IntVar(&f.query.Horizon, "horizon", 0, "forecast `N` steps (default: as many as the model learned)")
	f.answers.register(cmd)
	flags.StringVar(&f.futurePath, "future", "", "a `FILE` of features that are known ahead, each row with its time")
	flags.StringVar(&f.historyPath, "history", "", "a `FILE` of rows that a model file has not seen yet; there is no refit")
	flags.BoolVar(&f.query.Sum, "sum", false, "write one line a key, for the total over the horizon")
	flags.IntVar(&f.query.Paths, "paths", 0, "add `N` columns of joint draws")
	flags.Var(seedFlag(&f.query.Seed), "seed", "seed of the paths")
	flags.StringVarP(&f.out, "out", "o", "", "the `CSV` file to write (default: standard output)")
	f.files.register(cmd)
	f.source.server.register(cmd)
	return cmd
}

// fromService asks the service about one entity. For several it asks an export,
// which holds every entity as of one moment and costs the service less.
func (f *forecaster) fromService(ctx context.Context, c *client.Client, name string, row schemas.Row) (err error) {
	if f.historyPath != "" {
		return fmt.Errorf(`--history is for a model file; give a live model its rows with "ogive import %s %s"`, name, f.historyPath)
	}
	if f.description, err = c.Describe(ctx, name); err != nil {
		return err
	}
	if slices.ContainsFunc(f.keyFields(), func(field string) bool { return row.Get(field).Kind == schemas.Missing }) {
		export, err := c.Export(ctx, name, 0)
		if err != nil {
			return err
		}
		model, err := batch.Load(export.Data)
		if err != nil {
			return err
		}
		return f.fromFile(ctx, model, row)
	}
	f.ask = func(q *schemas.Query) (*schemas.Reply, error) { return c.Query(ctx, name, q) }
	return f.write(ctx, []schemas.Row{row})
}

func (f *forecaster) fromFile(ctx context.Context, model *batch.Model, row schemas.Row) error {
	f.description = new(model.Describe())
	state, now := model.State(), time.Now()
	if f.historyPath != "" && f.description.History != nil {
		rows, _, err := f.files.readUsable(ctx, f.historyPath, historySpec(model))
		if err != nil {
			return err
		}
		screened := model.Screen(online.Join(model.Spec(), rows).Table)
		state = model.Adopt(nil, screened.Table.Take(screened.Usable))
	}
	f.ask = func(q *schemas.Query) (*schemas.Reply, error) { return model.Answer(q, state, now) }
	f.past = func(row schemas.Row) []float64 {
		if past := model.Past(state, keyOf(model, row), render.FanPast); len(past.Y) > 0 {
			return past.Y[0]
		}
		return nil
	}
	entities, err := matchingEntities(model, state.Keys(), row)
	if err != nil && f.description.History != nil {
		return err
	}
	return f.write(ctx, entities)
}

func (f *forecaster) keyFields() schemas.Names {
	if f.description.Key == nil {
		return nil
	}
	return f.description.Key.Fields
}

// write writes the forecast of each entity, given as the row to ask about.
func (f *forecaster) write(ctx context.Context, entities []schemas.Row) (err error) {
	d := f.description
	if d.History == nil {
		return errors.New(`the model uses no history, so it has no forecast; fit it with --time and a --horizon of 1 or more, or ask about a row with "ogive query"`)
	}
	if f.answers.fill(&f.query); f.query.Horizon == 0 {
		f.query.Horizon = d.History.Horizon
	}
	if f.futurePath != "" {
		if f.future, err = readFuture(ctx, &f.files, f.futurePath, d, f.keyFields()); err != nil {
			return err
		}
	}
	f.answers.named = true // a forecast always describes each target
	lines := forecastLines{columns: f.answers.columns(d.Targets), keyFields: f.keyFields(), query: &f.query, daily: isDaily(d.History.Step)}
	// The first is asked alone, so that a mistake shows before any output.
	first, err := f.forecast(entities[0])
	if err != nil {
		return err
	}
	noteUnknown(entities[0], first, d)
	if err := output.Write(f.out, os.Stdout, []string{f.source.file, f.futurePath, f.historyPath}, func(w io.Writer) error {
		if _, err := w.Write(lines.append(lines.header(d.Spec.TimeFields()), entities[0], first.Forecast)); err != nil {
			return err
		}
		return output.InOrder(ctx, w, func(_ context.Context, add func(output.Block) error) (err error) {
			for i := 1; i < len(entities) && err == nil; i++ {
				err = add(func() ([]byte, error) {
					reply, err := f.forecast(entities[i])
					if err != nil {
						return nil, err
					}
					return lines.append(nil, entities[i], reply.Forecast), nil
				})
			}
			return err
		})
	}); err != nil || f.out != "" || !terminal.Is(os.Stdout) {
		return err
	}
	return f.chart(entities)
}

func (f *forecaster) forecast(row schemas.Row) (*schemas.Reply, error) {
	q := f.query
	q.Row, q.Future = row, f.future.of(row)
	return f.ask(&q)
}

// chart draws the first entity's forecast below the CSV.
func (f *forecaster) chart(entities []schemas.Row) error {
	f.query.Quantiles, f.query.Shortfall, f.query.Sum, f.query.Paths = render.FanLevels, nil, false, 0
	reply, err := f.forecast(entities[0])
	if err != nil {
		return err
	}
	var past []float64
	if f.past != nil && f.query.Portfolio == nil {
		past = f.past(entities[0])
	}
	fmt.Println()
	render.Question{Query: &schemas.Query{Row: entities[0]}, Targets: f.description.Targets}.Fan(os.Stdout, past, reply.Forecast)
	if len(entities) > 1 {
		status.Notef("the chart shows the first of %s; name one as %s=VALUE", render.Count(len(entities), "key"), f.keyFields()[0])
	}
	return nil
}

// historySpec reads the rows of --history, which need no weight and no feature.
func historySpec(model *batch.Model) schemas.Spec {
	spec := model.Spec()
	spec.By, spec.Weight, spec.Count, spec.Features, spec.Ignore, spec.Categorical = model.KeyFields(), "", "", nil, nil, nil
	return spec
}

// matchingEntities returns, for each known key that agrees with row, a row of
// that key and of row's other fields. A key that row gives whole need not be known.
func matchingEntities(model *batch.Model, keys []string, row schemas.Row) (entities []schemas.Row, err error) {
	fields := model.KeyFields()
	absent := slices.DeleteFunc(slices.Clone(fields), func(field string) bool { return row.Get(field).Kind != schemas.Missing })
	if len(absent) == 0 {
		return []schemas.Row{row}, nil
	}
	for _, text := range keys {
		key, entity := batch.KeyOf(fields, text), slices.Clone(row)
		for _, field := range absent {
			entity = append(entity, schemas.TextField(field, key[field]))
		}
		if len(absent) == len(fields) || keyOf(model, entity) == text {
			entities = append(entities, entity)
		}
	}
	if len(entities) == 0 {
		return nil, fmt.Errorf("none of the model's %s matches; leave the fields out to forecast them all", render.Count(len(keys), "key"))
	}
	return entities, nil
}

func keyOf(model *batch.Model, row schemas.Row) string {
	return model.Keys(model.Bind(schemas.TableOf(row)))[0]
}
