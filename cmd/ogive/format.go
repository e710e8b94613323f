package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ogive-project/ogive/cmd/internal/terminal"
)

// format is the --json flag of a command that reports.
type format struct{ json bool }

func (f *format) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.json, "json", false, "print JSON")
}

// report prints a result: as JSON if that was asked for, and otherwise through text.
func report[T any](f format, result T, text func(io.Writer, T)) error {
	if !f.json {
		var b strings.Builder
		text(&b, result)
		_, err := io.WriteString(terminal.Plain(os.Stdout), b.String())
		return err
	}
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}

// sentence is the text of a result that one line sums up.
func sentence[T any](format string, args ...any) func(io.Writer, T) {
	return func(w io.Writer, _ T) { fmt.Fprintf(w, format+"\n", args...) }
}
