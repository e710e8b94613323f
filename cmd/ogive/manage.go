package main

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ogive-project/ogive/cmd/internal/output"
	"github.com/ogive-project/ogive/cmd/internal/render"
	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/client"
)

func listCommand() *cobra.Command {
	var (
		server serverFlags
		format format
	)
	cmd := &cobra.Command{
		Use:               "list",
		Short:             "List the live models",
		Example:           "  ogive list",
		Args:              arguments(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return server.with(func(c *client.Client) error {
				models, err := c.List(cmd.Context())
				if err != nil {
					return err
				}
				if len(models) == 0 && !format.json {
					status.Notef(`there are no models; declare one with "ogive create NAME --target FIELD"`)
				}
				return report(format, schemas.Listing{Models: models}, render.Listing)
			})
		},
	}
	format.register(cmd)
	server.register(cmd)
	return cmd
}

func infoCommand() *cobra.Command {
	var format format
	cmd := &cobra.Command{
		Use:     "info NAME",
		Short:   "Show a live model's rows, spec, scores and versions",
		Example: "  ogive info delay --json",
		Args:    arguments(1, 1),
	}
	format.register(cmd)
	return onModel(cmd, func(ctx context.Context, c *client.Client, name string, _ []string) error {
		info, err := c.Info(ctx, name)
		if err != nil {
			return err
		}
		return report(format, info, render.Info)
	})
}

func updateCommand() *cobra.Command {
	var (
		specs               specFlags
		format              format
		wait, dryRun, force bool
	)
	cmd := &cobra.Command{
		Use:   "update NAME",
		Short: "Change a live model's spec, and keep its rows",
		Long: `Change a live model's spec, and keep its rows. Settings that you do not name stay
as they are, and an empty value restores a default. --spec replaces them all.`,
		Example: `  ogive update delay --window 50000 --ignore dest --wait
  ogive update delay --ignore ''`,
		Args: arguments(1, 1),
	}
	cmd.Flags().BoolVar(&wait, "wait", false, "return once a model of the new spec is served")
	cmd.Flags().BoolVar(&force, "force", false, "accept a target, time or weight that no row of the window has")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "say what would change, and change nothing")
	format.register(cmd)
	specs.register(cmd)
	return onModel(cmd, func(ctx context.Context, c *client.Client, name string, _ []string) error {
		if specs.file == "" && len(specs.edits) == 0 {
			return errors.New(`name a setting to change, as in --window 50000; "ogive update --help" lists them`)
		}
		info, err := c.Info(ctx, name)
		if err != nil {
			return err
		}
		spec, err := specs.over(info.Spec)
		if err != nil {
			return err
		}
		changes := strings.Join(render.Changes(info.Spec, spec), ", ")
		if changes == "" {
			changes = "nothing"
		}
		if dryRun {
			info.Spec = spec.WithLiveDefaults()
			info.Dropped = max(info.Rows.Window-info.Spec.Window, 0)
			return report(format, info, sentence[*schemas.Info]("%s: would change %s%s", name, changes, dropping(info.Dropped)))
		}
		update := c.Update
		if force {
			update = c.ForceUpdate
		}
		if info, err = update(ctx, name, spec); err != nil {
			return err
		}
		if dropped := info.Dropped; wait {
			if info, err = refitAndWait(ctx, c, name); err != nil {
				return err
			}
			info.Dropped = dropped
		}
		return report(format, info, sentence[*schemas.Info]("%s: changed %s%s", name, changes, dropping(info.Dropped)))
	})
}

// dropping is the clause that says how many rows an update takes out of the window.
func dropping(rows int) string {
	if rows == 0 {
		return ""
	}
	return ", which drops " + render.Count(rows, "row")
}

func refitCommand() *cobra.Command {
	var (
		format format
		wait   bool
	)
	cmd := &cobra.Command{
		Use:     "refit NAME",
		Short:   "Refit a live model now",
		Example: "  ogive refit delay --wait",
		Args:    arguments(1, 1),
	}
	cmd.Flags().BoolVar(&wait, "wait", false, "return once the served model covers every row stored so far")
	format.register(cmd)
	return onModel(cmd, func(ctx context.Context, c *client.Client, name string, _ []string) error {
		if !wait {
			info, err := c.Refit(ctx, name)
			if err != nil {
				return err
			}
			return report(format, info, sentence[*schemas.Info]("%s: a refit is queued", name))
		}
		info, err := refitAndWait(ctx, c, name)
		if err != nil {
			return err
		}
		return report(format, info, sentence[*schemas.Info]("%s: %s", name, render.State(info)))
	})
}

func refitAndWait(ctx context.Context, c *client.Client, name string) (*schemas.Info, error) {
	defer status.Progress("fitting", nil)()
	return c.RefitAndWait(ctx, name, nil)
}

func rollbackCommand() *cobra.Command {
	var (
		format  format
		to      uint64
		release bool
	)
	cmd := &cobra.Command{
		Use:   "rollback NAME",
		Short: "Serve an earlier version again, and hold it",
		Long: `Serve an earlier version's model again, under a new version number. Rows are still
taken, but there is no refit until --release. "ogive info" lists the versions.`,
		Example: `  ogive rollback delay --to 7
  ogive rollback delay --release`,
		Args: arguments(1, 1),
	}
	cmd.Flags().Uint64Var(&to, "to", 0, "the `VERSION` to restore (default: the previous one)")
	cmd.Flags().BoolVar(&release, "release", false, "end the hold, so that refits resume")
	format.register(cmd)
	return onModel(cmd, func(ctx context.Context, c *client.Client, name string, _ []string) error {
		if release && to > 0 {
			return errors.New("--release ends a hold and --to begins one; give one of them")
		}
		if release {
			info, err := c.Release(ctx, name)
			if err != nil {
				return err
			}
			return report(format, info, sentence[*schemas.Info]("%s: released; refits resume", name))
		}
		info, err := c.Rollback(ctx, name, to)
		if err != nil {
			return err
		}
		return report(format, info, sentence[*schemas.Info]("%s: restored version %d as %s", name, info.Versions[0].Restores, render.State(info)))
	})
}

func exportCommand() *cobra.Command {
	var (
		out     string
		version uint64
	)
	cmd := &cobra.Command{
		Use:     "export NAME --out MODEL",
		Short:   "Save the served model as a file, like one that fit writes",
		Example: "  ogive export delay --out delay.ogive",
		Args:    arguments(1, 1),
	}
	cmd.Flags().StringVarP(&out, "out", "o", "", "the `MODEL` file to write")
	cmd.Flags().Uint64Var(&version, "version", 0, "an earlier `VERSION` that is still kept")
	return onModel(cmd, func(ctx context.Context, c *client.Client, name string, _ []string) error {
		if err := checkModelOut(out); err != nil {
			return err
		}
		snapshot, err := c.Export(ctx, name, version)
		if err != nil {
			return err
		}
		if err := output.Write(out, os.Stdout, nil, func(w io.Writer) error {
			_, err := w.Write(snapshot.Data)
			return err
		}); err != nil {
			return err
		}
		status.Notef("wrote version %d of %s to %s", snapshot.Version, name, outputName(out))
		return nil
	})
}

func deleteCommand() *cobra.Command {
	var (
		format format
		dryRun bool
	)
	cmd := &cobra.Command{
		Use:     "delete NAME",
		Short:   "Delete a live model, with its rows and versions",
		Example: "  ogive delete delay --dry-run",
		Args:    arguments(1, 1),
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "say what would be lost, and delete nothing")
	format.register(cmd)
	return onModel(cmd, func(ctx context.Context, c *client.Client, name string, _ []string) error {
		info, err := c.Info(ctx, name)
		if err != nil {
			return err
		}
		verb := "would delete"
		if !dryRun {
			if verb, err = "deleted", c.Delete(ctx, name); err != nil {
				return err
			}
		}
		return report(format, info, sentence[*schemas.Info]("%s %s, with %s and %s", verb, name, render.Count(info.Rows.Window, "row"), render.Count(len(info.Versions), "version")))
	})
}
