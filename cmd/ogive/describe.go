package main

import (
	"github.com/spf13/cobra"

	"github.com/ogive-project/ogive/cmd/internal/render"
)

func describeCommand() *cobra.Command {
	var format format
	cmd := &cobra.Command{
		Use:   "describe MODEL",
		Short: "Say what a fit chose, and why",
		Example: `  ogive describe delay.ogive
  ogive export delay --out - | ogive describe - --json`,
		Args: arguments(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			model, err := loadModel(args[0])
			if err != nil {
				return err
			}
			return report(format, model.Describe(), render.Description)
		},
	}
	format.register(cmd)
	return cmd
}
