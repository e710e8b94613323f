package main

import (
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/cmd/internal/render"
	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/schemas/datafile"
)

func evaluateCommand() *cobra.Command {
	var (
		files  fileFlags
		format format
	)
	cmd := &cobra.Command{
		Use:     "evaluate MODEL FILE",
		Short:   "Score a model on rows that it has not seen",
		Example: `  ogive evaluate delay.ogive december.csv --json`,
		Args:    arguments(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			model, err := loadModel(args[0])
			if err != nil {
				return err
			}
			targets := model.Spec().Target
			r, err := files.openAbout(args[1], model, targets)
			if err != nil {
				return err
			}
			defer r.Close()
			var scores batch.Scores
			var rejected, unreadable faults
			now := time.Now()
			if err := eachChunk(cmd.Context(), r, "scoring", func(chunk *datafile.Chunk) error {
				rejected.add(model.Evaluate(&scores, chunk.Table, int64(chunk.Before), now), chunk.Lines)
				unreadable.add(takenAsMissing(model, chunk.Table), chunk.Lines)
				return nil
			}); err != nil {
				return err
			}
			result := scores.Result()
			if result.Rows == 0 {
				return rejected.noRows(r)
			}
			rejected.note(r, "left out")
			unreadable.note(r, usedMissing)
			return report(format, result, func(w io.Writer, e schemas.Evaluation) { render.Evaluation(w, e, targets) })
		},
	}
	files.register(cmd)
	format.register(cmd)
	return cmd
}
