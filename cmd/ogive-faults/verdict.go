//go:build unix

package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"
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

// addOutcome adds a check that has passed unless there is an error, which then takes the figure's place.
func (v *verdict) addOutcome(err error, what, measured, bound string) {
	if err != nil {
		measured = fmt.Sprintf("%.300s", err)
	}
	v.add(err == nil, what, measured, bound)
}

// timed adds a check that something comes to hold within a limit.
func (v *verdict) timed(ctx context.Context, what string, limit time.Duration, condition func() error) {
	began := time.Now()
	err := eventually(ctx, limit, condition)
	if took := time.Since(began); err == nil && took > limit {
		err = fmt.Errorf("it took %s", seconds(took))
	}
	v.addOutcome(err, what, seconds(time.Since(began)), seconds(limit))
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
