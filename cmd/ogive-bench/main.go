// Command ogive-bench measures ogive beside its peers, and prints Markdown
// tables. Each subcommand is one file, which adds itself to root.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

var root = &cobra.Command{
	Use:               "ogive-bench",
	Short:             "Measure ogive's accuracy and speed beside its peers",
	SilenceErrors:     true,
	SilenceUsage:      true,
	CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	if err := root.ExecuteContext(ctx); err != nil {
		notef("ogive-bench: %v", err)
		os.Exit(1)
	}
}

// notef writes a line to standard error, which keeps it out of the tables.
func notef(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
