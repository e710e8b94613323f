package main

import (
	"errors"
	"strconv"

	"github.com/spf13/cobra"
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

// seedFlag is a flag that sets the seed of a query.
func seedFlag(seed **int64) funcFlag {
	return funcFlag{"N", func(text string) error {
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return errors.New("write a whole number")
		}
		*seed = &n
		return nil
	}}
}
