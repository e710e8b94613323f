package main

import (
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ogive-project/ogive/cmd/internal/dataset"
	"github.com/ogive-project/ogive/schemas"
)

func datasetCommand() *cobra.Command {
	var names []string
	long := "Print an example data set as CSV.\n\n"
	for _, d := range dataset.All {
		names, long = append(names, d.Name), long+fmt.Sprintf("  %-8s %s\n", d.Name, d.About)
	}
	return &cobra.Command{
		Use:       "dataset NAME",
		Short:     "Print an example data set as CSV",
		Long:      long + "\nThe flights and the weather are from " + dataset.Credit + ".",
		Example:   "  ogive dataset flights > flights.csv",
		Args:      arguments(1, 1),
		ValidArgs: names,
		RunE: func(_ *cobra.Command, args []string) error {
			i := slices.Index(names, args[0])
			if i < 0 {
				return fmt.Errorf("there is no data set %q; %s", args[0], schemas.Hint(args[0], names, "data sets"))
			}
			_, err := os.Stdout.Write(dataset.All[i].CSV())
			return err
		},
	}
}
