package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ogive-project/ogive/cmd/internal/terminal"
	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/client"
)

// watcher is the watch command.
type watcher struct {
	kinds          []string
	count          int
	replay, scores bool
}

func watchCommand() *cobra.Command {
	var (
		server serverFlags
		w      watcher
	)
	cmd := &cobra.Command{
		Use:   "watch [NAME]",
		Short: "Print events or scores as JSON lines",
		Long: `Print the events of one model, or of all, as JSON lines, until interrupted.
With --scores it prints a line for each live row of the models that publish scores.`,
		Example: `  ogive watch
  ogive watch latency --kind alert,drift --replay
  ogive watch latency --scores`,
		Args:              arguments(0, 1),
		ValidArgsFunction: server.completeModel,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			return stopped(ctx, server.with(func(c *client.Client) error { return w.print(ctx, c, append(args, "")[0]) }))
		},
	}
	cmd.Flags().Var(funcFlag{"KINDS", w.addKinds}, "kind", "only these of updated, failed, rejected, drift, alert")
	completeWith(cmd, "kind", schemas.EventKinds...)
	cmd.Flags().BoolVar(&w.replay, "replay", false, "begin with the events or scores that are kept")
	cmd.Flags().BoolVar(&w.scores, "scores", false, "print the rows' scores instead of events")
	cmd.MarkFlagsMutuallyExclusive("scores", "kind")
	cmd.Flags().IntVar(&w.count, "count", 0, "exit after `N` lines")
	cmd.Flags().Bool("json", true, "")
	cmd.Flags().MarkHidden("json")
	server.register(cmd)
	return cmd
}

func (w *watcher) addKinds(text string) error {
	for _, kind := range schemas.ParseNames(text) {
		if err := schemas.CheckEventKind(kind); err != nil {
			return err
		}
		w.kinds = append(w.kinds, kind)
	}
	return nil
}

func (w *watcher) print(ctx context.Context, c *client.Client, name string) error {
	var options client.WatchOptions
	if w.replay {
		options.Last = math.MaxInt32
	}
	if w.scores {
		scores, err := c.WatchScores(ctx, name, options)
		if err != nil {
			return err
		}
		defer scores.Close()
		w.noteStart(ctx, c, name)
		return printLines(w.count, func() ([]scoreLine, error) { return nextScores(ctx, scores) })
	}
	events, err := c.Watch(ctx, name, options)
	if err != nil {
		return err
	}
	defer events.Close()
	w.noteStart(ctx, c, name)
	return printLines(w.count, func() ([]schemas.Event, error) {
		event, err := events.Next(ctx)
		if len(w.kinds) > 0 && !slices.Contains(w.kinds, event.Kind) {
			return nil, err
		}
		return []schemas.Event{event}, err
	})
}

// scoreLine is a score with what its message says of it, so that a line stands alone.
type scoreLine struct {
	Model   string `json:"model"`
	Epoch   string `json:"epoch"`
	Version uint64 `json:"version"`
	schemas.Score
}

func nextScores(ctx context.Context, from *client.ScoreWatcher) (lines []scoreLine, err error) {
	message, err := from.Next(ctx)
	for _, score := range message.Scores {
		lines = append(lines, scoreLine{message.Model, message.Epoch, message.Version, score})
	}
	return lines, err
}

// printLines prints what next gives, up to count lines, or with 0 until it fails.
func printLines[Line any](count int, next func() ([]Line, error)) error {
	out := bufio.NewWriter(os.Stdout)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	if count <= 0 {
		count = math.MaxInt
	}
	for count > 0 {
		lines, err := next()
		if err != nil {
			return err
		}
		for _, line := range lines[:min(len(lines), count)] {
			err = cmp.Or(err, encoder.Encode(line))
		}
		if err = cmp.Or(err, out.Flush()); err != nil {
			return err
		}
		count -= len(lines)
	}
	return nil
}

// noteStart says why nothing may come. It does not fail, since a watch may begin
// before its model does.
func (w *watcher) noteStart(ctx context.Context, c *client.Client, name string) {
	if name != "" {
		brief, cancel := context.WithTimeout(ctx, hintTimeout)
		defer cancel()
		switch info, err := c.Info(brief, name); {
		case errors.Is(err, schemas.ErrUnknownModel):
			status.Notef("watching, although %v", explainUnknown(ctx, c, name, err))
		case err == nil && w.scores && !info.Spec.Scores:
			status.Notef("watching, although %s publishes no scores; turn them on with `ogive update %[1]s --scores`", name)
		}
	}
	if terminal.Is(os.Stderr) && w.count == 0 {
		status.Notef("watching; press Ctrl-C to stop")
	}
}
