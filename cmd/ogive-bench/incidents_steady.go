package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"

	"github.com/spf13/cobra"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/ogive-project/ogive/schemas"
)

func init() {
	cmd := &cobra.Command{Use: "false-alarms", Short: "Count the incidents that steady series open", Args: cobra.NoArgs}
	rows := cmd.Flags().Int("rows", 30_000, "rows of each stream")
	rate := cmd.Flags().Float64("alert-rate", schemas.DefaultAlertRate, "the tolerated rate")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		figures, err := studyFalseAlarms(cmd.Context(), *rows, *rate)
		if err != nil {
			return err
		}
		return figures.print(cmd.OutOrStdout())
	}
	root.AddCommand(cmd)
}

// steadySeries draw a value from the last one and the hour of the day.
var steadySeries = []struct {
	name  string
	hosts int
	next  func(rng *rand.Rand, last, hour float64) float64
}{
	{"Normal noise", 1, func(rng *rand.Rand, _, _ float64) float64 { return rng.NormFloat64() }},
	{"Log-normal noise", 1, func(rng *rand.Rand, _, _ float64) float64 { return math.Exp(rng.NormFloat64()) }},
	{"Autoregressive, 0.95", 1, func(rng *rand.Rand, last, _ float64) float64 { return 0.95*last + rng.NormFloat64() }},
	{"Counts with a daily rhythm", 1, func(rng *rand.Rand, _, hour float64) float64 {
		return distuv.Poisson{Lambda: 6 + 5*math.Sin(2*math.Pi*hour/24), Src: rng}.Rand()
	}},
	{"50 hosts, autoregressive, 0.7", 50, func(rng *rand.Rand, last, _ float64) float64 { return 0.7*last + rng.NormFloat64() }},
}

func studyFalseAlarms(ctx context.Context, rows int, rate float64) (*table, error) {
	const stepSeconds, firstFit = 300, 1000
	figures := newTable("Series", "Incidents", "Over the tolerated rate")
	for k, series := range steadySeries {
		rng, t, values := rand.New(rand.NewPCG(uint64(k), 1)), new(schemas.Table), make([]float64, series.hosts)
		for i := range rows {
			host, at := i%series.hosts, float64(i/series.hosts*stepSeconds)
			values[host] = series.next(rng, values[host], at/3600)
			t.Append(schemas.Row{
				schemas.NumberField("timestamp", 1.7e9+at), schemas.TextField("host", fmt.Sprint("h", host)),
				schemas.NumberField("value", values[host]+10*float64(host)),
			})
		}
		alarms, err := replayAlarms(ctx, t, schemas.Spec{AlertRate: rate, MinRows: firstFit})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", series.name, err)
		}
		figures.add(series.name, strconv.Itoa(len(alarms)), figure(float64(len(alarms))/rate/float64(rows-firstFit), 2))
	}
	return figures, nil
}
