package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/schemas"
)

// funcFlag is a flag that calls set with each value it is given.
type funcFlag struct {
	kind string
	set  func(string) error
}

func (f funcFlag) Set(text string) error { return f.set(text) }
func (f funcFlag) Type() string          { return f.kind }
func (f funcFlag) String() string        { return "" }

// completeWith offers a flag's usual values to the shell.
func completeWith(cmd *cobra.Command, flag string, choices ...string) {
	cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

// levels is the --quantiles flag.
type levels struct {
	values []float64
	labels []string // as typed, with a leading zero
}

func (l *levels) register(cmd *cobra.Command) {
	l.parse(".05,.5,.95")
	cmd.Flags().Var(funcFlag{"LEVELS", l.parse}, "quantiles", "quantile levels (default .05,.5,.95)")
}

func (l *levels) parse(text string) error {
	*l = levels{}
	for _, label := range schemas.ParseNames(text) {
		p, err := strconv.ParseFloat(label, 64)
		if err != nil {
			return fmt.Errorf("%q is not a number; write levels such as .05,.5,.95", label)
		}
		if strings.HasPrefix(label, ".") {
			label = "0" + label
		}
		l.values, l.labels = append(l.values, p), append(l.labels, label)
	}
	if len(l.values) == 0 {
		return errors.New("name at least one level, such as .5")
	}
	return schemas.CheckLevels(l.values)
}

// columns lays out the predictions of a model with that many targets.
func (l *levels) columns(targets int, scored bool) batch.Columns {
	return batch.Columns{Targets: targets, Levels: l.values, Labels: l.labels, Scored: scored}
}
