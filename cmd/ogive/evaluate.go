package main

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/cmd/internal/render"
	"github.com/ogive-project/ogive/online"
	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/schemas/datafile"
)

func evaluateCommand() *cobra.Command {
	var (
		files   fileFlags
		weights portfolioFlags
		format  format
	)
	cmd := &cobra.Command{
		Use:   "evaluate MODEL FILE",
		Short: "Score a model on rows that it has not seen",
		Example: `  ogive evaluate delay.ogive december.csv --json
  ogive evaluate returns.ogive later.csv --portfolio a=0.5,b=0.5`,
		Args: arguments(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			model, err := loadModel(args[0])
			if err != nil {
				return err
			}
			targets := model.Spec().Target
			portfolio, err := weights.portfolio(targets)
			if err != nil {
				return err
			}
			r, err := files.openAbout(args[1], model, neededTargets(targets, portfolio))
			if err != nil {
				return err
			}
			defer r.Close()
			result, err := evaluate(cmd.Context(), r, model, portfolio)
			if err != nil {
				return err
			}
			if portfolio.Weights != nil {
				targets = schemas.Names{"portfolio"}
			}
			return report(format, result, func(w io.Writer, e schemas.Evaluation) { render.Evaluation(w, e, targets) })
		},
	}
	weights.register(cmd)
	files.register(cmd)
	format.register(cmd)
	return cmd
}

// neededTargets lists those that a row must have to be scored.
func neededTargets(targets schemas.Names, portfolio batch.Portfolio) schemas.Names {
	return slices.DeleteFunc(slices.Clone(targets), func(name string) bool {
		return portfolio.Weights != nil && portfolio.Weights[slices.Index(targets, name)] == 0
	})
}

// evaluate scores a file chunk by chunk, or whole if its rows must first be joined by id.
func evaluate(ctx context.Context, r *datafile.Reader, model *batch.Model, portfolio batch.Portfolio) (result schemas.Evaluation, err error) {
	var (
		scores   batch.Scores
		rejected faults
		notes    answerNotes
	)
	spec, now := model.Spec(), time.Now()
	if len(spec.ID) > 0 && r.Require(spec.ID...) == nil {
		var table *schemas.Table
		if table, err = readRows(ctx, r, spec, func(chunk *datafile.Chunk) { notes.addFeatures(model, chunk) }); err == nil {
			model.EvaluatePortfolio(&scores, portfolio, online.Join(spec, table).Table, 1, now)
		}
	} else {
		err = eachChunk(ctx, r, "scoring", func(chunk *datafile.Chunk) error {
			rejected.add(model.EvaluatePortfolio(&scores, portfolio, chunk.Table, int64(chunk.Before)+1, now), chunk.Lines)
			notes.addFeatures(model, chunk)
			return nil
		})
	}
	if result = scores.Result(); err != nil {
		return result, err
	} else if result.Rows == 0 {
		return result, rejected.noRows(r)
	}
	rejected.note(r, "left out")
	notes.print(r)
	result.Keys = scores.WorstKeys(model.KeyFields())
	return result, nil
}
