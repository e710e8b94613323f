// Command ogive estimates the whole distribution of a target given its features,
// from files or from a NATS stream. Run "ogive help" for its commands.
package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ogive-project/ogive/cmd/internal/terminal"
)

// status is standard error.
var status = terminal.NewStatus(os.Stderr)

// interruptGrace is how long a command has to tidy up after a signal. One that is
// blocked on a pipe would never notice.
const interruptGrace = 3 * time.Second

// drains annotates the commands that take as long as they need to stop.
const drains = "drains"

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	interrupted := func() {
		status.Notef("ogive: interrupted")
		os.Exit(130)
	}
	root := rootCommand()
	root.PersistentPreRun = func(cmd *cobra.Command, _ []string) {
		if _, ok := cmd.Annotations[drains]; ok {
			signal.Ignore(syscall.SIGPIPE) // a server outlives the reader of its output
		} else {
			context.AfterFunc(ctx, func() { time.AfterFunc(interruptGrace, interrupted) })
		}
	}
	switch err := root.ExecuteContext(ctx); {
	case err == nil:
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		interrupted()
	default:
		status.Notef("ogive: %s", strings.TrimSpace(err.Error()))
		os.Exit(1)
	}
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "ogive",
		Short: "Estimate the whole distribution of y given x, from files or from a stream",
		Example: `  ogive demo
  ogive dataset flights > flights.csv
  ogive fit flights.csv --target arr_delay --time scheduled --out delay.ogive
  ogive query --model delay.ogive carrier=UA distance=1400 dep_delay=25`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	cobra.EnableCommandSorting = false
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Try it:", []*cobra.Command{demoCommand(), datasetCommand()}},
		{"With files:", []*cobra.Command{fitCommand(), describeCommand(), predictCommand(), forecastCommand(), evaluateCommand(), backtestCommand(), reportCommand()}},
		{"With a stream:", []*cobra.Command{
			serveCommand(), createCommand(), importCommand(), queryCommand(), watchCommand(), listCommand(), infoCommand(),
			updateCommand(), refitCommand(), rollbackCommand(), exportCommand(), deleteCommand(),
		}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range group.commands {
			cmd.GroupID, cmd.Flags().SortFlags = group.title, false
			cmd.SetUsageFunc(usage)
			root.AddCommand(cmd)
		}
	}
	// Flags may be spelled as the fields of a JSON spec are.
	root.SetGlobalNormalizationFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.ReplaceAll(name, "_", "-"))
	})
	root.SetFlagErrorFunc(explainFlag)
	return root
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
