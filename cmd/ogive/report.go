package main

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/cmd/internal/output"
	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/web"
)

func reportCommand() *cobra.Command {
	var (
		files   fileFlags
		options web.ReportOptions
		out     string
	)
	cmd := &cobra.Command{
		Use:     "report MODEL [FILE] --out PAGE.html",
		Short:   "Write a page of plots that needs no server",
		Long:    "Write a page of plots that needs no server and no network.\nA FILE of held-out rows adds their predicted bands, calibration and scores.",
		Example: `  ogive report delay.ogive december.csv --out delay.html`,
		Args:    arguments(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if out == "" {
				return errors.New("name the page to write, as in --out report.html")
			}
			model, err := loadModel(args[0])
			if err != nil {
				return err
			}
			if len(args) == 2 {
				if err := readHeldOut(cmd.Context(), &files, args[1], model, &options); err != nil {
					return err
				}
			}
			options.File, options.Now = args[0], time.Now()
			defer status.Progress("drawing", nil)()
			if err := output.Write(out, os.Stdout, args, func(w io.Writer) error { return web.Report(w, model, options) }); err != nil {
				return err
			}
			status.Notef("wrote %s", outputName(out))
			return nil
		},
	}
	cmd.Flags().StringVarP(&out, "out", "o", "", "the `PAGE` to write")
	cmd.Flags().StringVar(&options.Title, "title", "", "the page's `TITLE` (default: the target's name)")
	files.register(cmd)
	return cmd
}

// readHeldOut gives a report the rows that evaluate would score, and the warnings that it would print.
func readHeldOut(ctx context.Context, files *fileFlags, path string, model *batch.Model, options *web.ReportOptions) error {
	status.Keep(&options.Notes)
	defer status.Keep(nil)
	r, err := files.openAbout(path, model, model.Spec().Target)
	if err != nil {
		return err
	}
	defer r.Close()
	options.Rows = new(schemas.Table)
	return eachHeldOut(ctx, r, model, func(t *schemas.Table, _ int64) ([]batch.Rejection, bool) {
		options.Rows.AppendTable(t)
		screened := model.Screen(t)
		return screened.Rejected, len(screened.Usable) > 0
	})
}
