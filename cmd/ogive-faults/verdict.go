//go:build unix

package main

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

// verdict collects measured figures beside their bounds.
type verdict struct {
	lines  []string
	failed []string
}

func (v *verdict) add(ok bool, what, measured, bound string) {
	outcome := "ok"
	if !ok {
		outcome, v.failed = "FAILED", append(v.failed, what)
	}
	v.lines = append(v.lines, strings.Join([]string{what, measured, bound, outcome}, "\t"))
}

// print writes the table, and returns an error that names the failures.
func (v *verdict) print(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "Check\tMeasured\tBound\t\n%s\n", strings.Join(v.lines, "\n"))
	if err := table.Flush(); err != nil || v.failed == nil {
		return err
	}
	return fmt.Errorf("out of bounds: %s", strings.Join(v.failed, "; "))
}
