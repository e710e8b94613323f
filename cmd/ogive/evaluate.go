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

func evaluate(ctx context.Context, r *datafile.Reader, model *batch.Model, portfolio batch.Portfolio) (schemas.Evaluation, error) {
	var scores batch.Scores
	now := time.Now()
	if err := eachHeldOut(ctx, r, model, func(t *schemas.Table, first int64) ([]batch.Rejection, bool) {
		return model.EvaluatePortfolio(&scores, portfolio, t, first, now), scores.Result().Rows > 0
	}); err != nil {
		return schemas.Evaluation{}, err
	}
	result := scores.Result()
	result.Keys = scores.WorstKeys(model.KeyFields())
	return result, nil
}

// eachHeldOut visits the rows of a file that a model is to be scored on, and tells the
// user of their faults. They come chunk by chunk, or whole if they must first be joined
// by id. first is the number of t's first row, from 1. visit returns the rows that it
// left out, and whether it could use any.
func eachHeldOut(ctx context.Context, r *datafile.Reader, model *batch.Model, visit func(t *schemas.Table, first int64) ([]batch.Rejection, bool)) (err error) {
	var (
		rejected faults
		notes    answerNotes
		used     bool
	)
	if spec := model.Spec(); len(spec.ID) > 0 && r.Require(spec.ID...) == nil {
		var table *schemas.Table
		if table, err = readRows(ctx, r, spec, func(chunk *datafile.Chunk) { notes.addFeatures(model, chunk) }); err == nil {
			_, used = visit(online.Join(spec, table).Table, 1)
		}
	} else {
		err = eachChunk(ctx, r, "scoring", func(chunk *datafile.Chunk) error {
			leftOut, usable := visit(chunk.Table, int64(chunk.Before)+1)
			rejected.add(leftOut, chunk.Lines)
			notes.addFeatures(model, chunk)
			used = used || usable
			return nil
		})
	}
	if err != nil {
		return err
	} else if !used {
		return rejected.noRows(r)
	}
	rejected.note(r, "left out")
	notes.print(r)
	return nil
}
