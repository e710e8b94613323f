package main

import (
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

var eventKinds = []string{schemas.EventUpdated, schemas.EventFailed, schemas.EventRejected, schemas.EventDrift, schemas.EventAlert}

// watcher is the watch command.
type watcher struct {
	kinds  []string
	count  int
	replay bool
}

func watchCommand() *cobra.Command {
	var (
		server serverFlags
		w      watcher
	)
	cmd := &cobra.Command{
		Use:   "watch [NAME]",
		Short: "Print events as JSON lines",
		Long:  "Print the events of one model, or of all, as JSON lines, until interrupted.",
		Example: `  ogive watch
  ogive watch latency --kind alert,drift --replay`,
		Args:              arguments(0, 1),
		ValidArgsFunction: server.completeModel,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			return stopped(ctx, server.with(func(c *client.Client) error { return w.print(ctx, c, append(args, "")[0]) }))
		},
	}
	cmd.Flags().Var(funcFlag{"KINDS", w.addKinds}, "kind", "only these of updated, failed, rejected, drift, alert")
	completeWith(cmd, "kind", eventKinds...)
	cmd.Flags().BoolVar(&w.replay, "replay", false, "begin with the events that are kept")
	cmd.Flags().IntVar(&w.count, "count", 0, "exit after `N` events")
	cmd.Flags().Bool("json", true, "")
	cmd.Flags().MarkHidden("json")
	server.register(cmd)
	return cmd
}

func (w *watcher) addKinds(text string) error {
	for _, kind := range schemas.ParseNames(text) {
		if err := schemas.CheckChoice("the kind", kind, eventKinds...); err != nil {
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
	events, err := c.Watch(ctx, name, options)
	if err != nil {
		return err
	}
	defer events.Close()
	if name != "" {
		noteIfUnknown(ctx, c, name)
	}
	if terminal.Is(os.Stderr) && w.count == 0 {
		status.Notef("watching; press Ctrl-C to stop")
	}
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	for printed := 0; w.count <= 0 || printed < w.count; {
		event, err := events.Next(ctx)
		if err != nil {
			return err
		}
		if len(w.kinds) > 0 && !slices.Contains(w.kinds, event.Kind) {
			continue
		}
		if err := encoder.Encode(event); err != nil {
			return err
		}
		printed++
	}
	return nil
}

// noteIfUnknown does not fail, since a watch may begin before its model does.
func noteIfUnknown(ctx context.Context, c *client.Client, name string) {
	brief, cancel := context.WithTimeout(ctx, hintTimeout)
	defer cancel()
	if _, err := c.Info(brief, name); errors.Is(err, schemas.ErrUnknownModel) {
		status.Notef("watching, although %v", explainUnknown(ctx, c, name, err))
	}
}
