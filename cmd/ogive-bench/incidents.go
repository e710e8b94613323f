package main

import (
	"context"
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ogive-project/ogive/online/backtest"
	"github.com/ogive-project/ogive/schemas"
)

func init() {
	cmd := &cobra.Command{
		Use:   "incidents FOLDER",
		Short: "Score the alerts on files of the Numenta Anomaly Benchmark",
		Long: `Backtests each FOLDER/NAME.csv.gz, which has the fields timestamp and value, with
--time timestamp --alert-tail both. FOLDER/windows.csv gives the labelled
windows as file,first_row,last_row, with rows counted from 1.`,
		Args: cobra.ExactArgs(1),
	}
	only := cmd.Flags().StringSlice("files", nil, "the names of the files to replay (default all)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		figures, err := studyIncidents(cmd.Context(), args[0], *only)
		if err != nil {
			return err
		}
		return figures.print(cmd.OutOrStdout())
	}
	root.AddCommand(cmd)
}

func studyIncidents(ctx context.Context, folder string, only []string) (*table, error) {
	windows, err := readWindows(filepath.Join(folder, "windows.csv"))
	if err != nil {
		return nil, err
	}
	paths, _ := filepath.Glob(filepath.Join(folder, "*.csv.gz")) // the pattern is well formed
	figures := newTable("File", "Windows", "Found", "False alarms", "Score")
	var total nabScore
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".csv.gz")
		if len(only) > 0 && !slices.Contains(only, name) {
			continue
		}
		t, err := readTable(path)
		if err != nil {
			return nil, err
		}
		alarms, err := replayAlarms(ctx, t, schemas.Spec{})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		var one nabScore
		one.add(alarms, windows[name], t.Rows)
		total.add(alarms, windows[name], t.Rows)
		figures.add(one.cells(name)...)
		notef("%s", strings.Join(one.cells(name), " "))
	}
	figures.add(total.cells("All")...)
	return figures, nil
}

// labelledWindow is a run of rows that holds a fault.
type labelledWindow struct{ first, last int }

func readWindows(path string) (map[string][]labelledWindow, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	reader := csv.NewReader(file)
	reader.FieldsPerRecord = 3
	lines, err := reader.ReadAll()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	windows := map[string][]labelledWindow{}
	for _, line := range lines[min(len(lines), 1):] {
		var w labelledWindow
		if _, err := fmt.Sscan(line[1]+" "+line[2], &w.first, &w.last); err != nil {
			return nil, fmt.Errorf("%s: a window of %s: %w", path, line[0], err)
		}
		windows[line[0]] = append(windows[line[0]], w)
	}
	return windows, nil
}

// replayAlarms returns the rows that open an incident, on either tail of the field
// value. The spec gives any further settings.
func replayAlarms(ctx context.Context, t *schemas.Table, spec schemas.Spec) (alarms []int, err error) {
	spec.Target, spec.Time, spec.AlertTail = schemas.Names{"value"}, "timestamp", "both"
	b, err := backtest.New(spec, backtest.Options{
		Event: func(e schemas.Event) {
			if e.Alert != nil && e.Alert.State == schemas.AlertOpen {
				alarms = append(alarms, int(e.Alert.Incident))
			}
		},
	})
	if err == nil {
		_, err = b.Add(ctx, t)
	}
	if err == nil {
		_, err = b.Report()
	}
	return alarms, err
}

// nabScore sums the benchmark's standard profile (Lavin and Ahmad, 2015).
type nabScore struct {
	windows, found, falseAlarms int
	points                      float64
}

const (
	// Alarms do not count in the first probationShare of a file, or in its first
	// probationRows if that is fewer.
	probationShare = 0.15
	probationRows  = 750
	// falseAlarmCost is in units of a missed window.
	falseAlarmCost = 0.11
)

// nabSigmoid falls from 1 to −1 as a position, in window lengths, passes a window's end.
func nabSigmoid(position float64) float64 {
	if position > 3 {
		return -1
	}
	return 2/(1+math.Exp(5*position)) - 1
}

// add scores one file. Its alarms and its windows are in order.
func (s *nabScore) add(alarms []int, windows []labelledWindow, rows int) {
	found := make([]bool, len(windows))
	for _, row := range alarms {
		if float64(row) <= min(probationShare*float64(rows), probationRows) {
			continue
		}
		k := len(windows) - 1
		for k >= 0 && windows[k].first > row {
			k--
		}
		switch {
		case k < 0:
			s.falseAlarms++
			s.points -= falseAlarmCost
		case row > windows[k].last:
			s.falseAlarms++
			s.points += falseAlarmCost * nabSigmoid(float64(row-windows[k].last)/float64(windows[k].last-windows[k].first))
		case !found[k]:
			found[k] = true
			s.found++
			s.points += nabSigmoid(-float64(windows[k].last-row+1)/float64(windows[k].last-windows[k].first+1)) / nabSigmoid(-1)
		}
	}
	s.windows += len(windows)
}

// score is 0 for no alarms at all, and 100 for one at the start of each window.
// It is NaN without windows.
func (s *nabScore) score() float64 {
	if s.windows == 0 {
		return math.NaN()
	}
	return 50 * (1 + (s.points-float64(s.windows-s.found))/float64(s.windows))
}

func (s *nabScore) cells(name string) []string {
	return []string{name, strconv.Itoa(s.windows), strconv.Itoa(s.found), strconv.Itoa(s.falseAlarms), figure(s.score(), 3)}
}
