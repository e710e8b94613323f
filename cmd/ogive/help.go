package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ogive-project/ogive/schemas"
)

const sectionKey = "section"

// section returns a function that files the flags added since under a heading of the help.
func section(cmd *cobra.Command, title string) (end func()) {
	earlier := map[string]bool{}
	cmd.Flags().VisitAll(func(f *pflag.Flag) { earlier[f.Name] = true })
	return func() {
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if !earlier[f.Name] {
				cmd.Flags().SetAnnotation(f.Name, sectionKey, []string{title})
			}
		})
	}
}

// usage prints a command's usage line, examples, and flags by section.
func usage(cmd *cobra.Command) error {
	w := cmd.OutOrStderr()
	fmt.Fprintf(w, "Usage:\n  %s\n\nExamples:\n%s\n", cmd.UseLine(), cmd.Example)
	for _, title := range []string{"", "Model", "Data file", "Connection"} {
		flags := pflag.NewFlagSet(title, pflag.ContinueOnError)
		flags.SortFlags = false
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if strings.Join(f.Annotations[sectionKey], "") == title && f.Name != "help" {
				flags.AddFlag(f)
			}
		})
		if title == "" {
			title = "Flags"
		}
		if flags.HasFlags() {
			fmt.Fprintf(w, "\n%s:\n%s", title, flags.FlagUsages())
		}
	}
	return nil
}

func explainFlag(cmd *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() == "" {
		var names []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
		if match, ok := schemas.Nearest(unknown.GetSpecifiedName(), names); ok {
			return fmt.Errorf("%w; did you mean --%s?", err, match)
		}
	}
	return fmt.Errorf("%w; see %q", err, cmd.CommandPath()+" --help")
}

// arguments accepts from least to most arguments, and otherwise shows the usage line.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("%s is missing; usage: ogive %s", strings.Fields(cmd.Use)[1+len(args)], cmd.Use)
		case len(args) > most:
			return fmt.Errorf("%q is one argument too many; usage: ogive %s", args[most], cmd.Use)
		}
		return nil
	}
}
