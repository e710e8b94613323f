package main

import (
	"context"
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"gonum.org/v1/gonum/stat"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/online/backtest"
	"github.com/ogive-project/ogive/schemas"
)

// riskPeer is the peer of peers.csv: GJR-GARCH with filtered historical simulation.
const riskPeer = "gjr_garch_fhs"

// riskLevels are those of the value at risk. The shortfall is at the second.
var riskLevels = [2]float64{0.01, 0.025}

func init() {
	root.AddCommand(&cobra.Command{
		Use:   "risk FOLDER [SET...]",
		Short: "Backtest one model of each file of returns, and score every portfolio beside GJR-GARCH",
		Long: "FOLDER has SET.csv, with a date and then a column of returns for each asset, and peers.csv, with the columns\n" +
			"dataset, portfolio, peer, days, pinball_01, pinball_025 and fz0_025. A portfolio is an asset, equal or first_less_second.",
		Args: cobra.MinimumNArgs(1),
		RunE: benchRisk,
	})
}

// readReturns returns a file's rows, and the spec that models all its assets.
func readReturns(path string) (schemas.Spec, *schemas.Table, error) {
	rows, err := readTable(path)
	if err != nil {
		return schemas.Spec{}, nil, err
	}
	spec := schemas.Spec{Time: rows.Columns[0].Name}
	for _, c := range rows.Columns[1:] {
		spec.Target = append(spec.Target, c.Name)
	}
	return spec, rows, nil
}

// riskScore gathers one portfolio's losses over the last days of a file.
type riskScore struct {
	set, name string
	weights   []float64
	days      int
	// The losses are the pinball loss at each level, and then FZ0.
	own, peer [3]float64
	pits      []float64
}

func (s *riskScore) add(row int64, p *batch.Prediction, outcome []float64) {
	d, y, q := p.Portfolio(s.weights, batch.MonteCarlo{}), batch.PortfolioValue(s.weights, outcome), 0.0
	for l, level := range riskLevels {
		q = d.Quantile(level)
		s.own[l] += dist.Pinball(level, q, y) / float64(s.days)
	}
	// FZ0 scores a quantile and its shortfall together (Patton, Ziegel and Chen, 2019).
	shortfall := dist.Shortfall(d, riskLevels[1])
	s.own[2] += (-max(q-y, 0)/(riskLevels[1]*shortfall) + q/shortfall + math.Log(-shortfall) - 1) / float64(s.days)
	s.pits = append(s.pits, batch.RowPIT(d, y, row, 0))
}

func portfolioOf(name string, assets schemas.Names) ([]float64, error) {
	switch name {
	case "equal":
		return slices.Repeat([]float64{1 / float64(len(assets))}, len(assets)), nil
	case "first_less_second":
		return append([]float64{1, -1}, make([]float64, len(assets)-2)...), nil
	}
	return batch.PortfolioWeights(assets, map[string]float64{name: 1})
}

// readRiskPeers returns the peer's losses for each portfolio of the given sets, or of all.
func readRiskPeers(folder string, sets []string) (scores []*riskScore, err error) {
	peers, err := readTable(filepath.Join(folder, "peers.csv"))
	if err != nil {
		return nil, err
	}
	for i := range peers.Rows {
		row := peers.Row(i, nil)
		s := &riskScore{set: row.Get("dataset").String(), name: row.Get("portfolio").String(), days: int(row.Get("days").Number)}
		for l, name := range []string{"pinball_01", "pinball_025", "fz0_025"} {
			s.peer[l] = row.Get(name).Number
		}
		if row.Get("peer").String() == riskPeer && (len(sets) == 0 || slices.Contains(sets, s.set)) {
			scores = append(scores, s)
		}
	}
	return scores, nil
}

// backtestRisk replays one file, and asks every portfolio of it on each of its days.
func backtestRisk(ctx context.Context, path string, scores []*riskScore) error {
	spec, rows, err := readReturns(path)
	if err != nil {
		return err
	}
	for _, s := range scores {
		if s.weights, err = portfolioOf(s.name, spec.Target); err != nil {
			return err
		}
	}
	b, err := backtest.New(spec, backtest.Options{Predicted: func(row int64, p *batch.Prediction, y []float64) error {
		for _, s := range scores {
			if row > int64(rows.Rows-s.days) {
				s.add(row, p, y)
			}
		}
		return nil
	}})
	if err == nil {
		_, err = b.Add(ctx, rows)
	}
	return err
}

func benchRisk(cmd *cobra.Command, args []string) error {
	scores, err := readRiskPeers(args[0], args[1:])
	if err != nil {
		return err
	}
	for left := scores; len(left) > 0; {
		set := left[0].set
		own := slices.DeleteFunc(slices.Clone(left), func(s *riskScore) bool { return s.set != set })
		left = slices.DeleteFunc(slices.Clone(left), func(s *riskScore) bool { return s.set == set })
		took, err := measure(func() error { return backtestRisk(cmd.Context(), filepath.Join(args[0], set+".csv"), own) })
		if err != nil {
			return err
		}
		notef("%s: %.0f CPU s", set, took.CPU)
	}
	out := newTable("Set", "Portfolio", "Pinball at 1%, over the peer's", "At 2.5%", "FZ0, less the peer's", "Exceptions at 1%", "Christoffersen's p")
	var columns [4][]float64
	for _, s := range scores {
		test := backtest.CheckQuantile(riskLevels[0], s.pits)
		if test.Rows != s.days {
			return fmt.Errorf("%s was scored on %d days, and its peer on %d", s.set, test.Rows, s.days)
		}
		line := [4]float64{s.own[0] / s.peer[0], s.own[1] / s.peer[1], s.own[2] - s.peer[2], float64(test.Exceptions) / float64(s.days)}
		for c, v := range line {
			columns[c] = append(columns[c], v)
		}
		out.add(riskLine(s.set, s.name, line, fmt.Sprintf("%.3f", test.ChristoffersenP))...)
	}
	means := [4]float64{geometricMean(columns[0]), geometricMean(columns[1]), stat.Mean(columns[2], nil), stat.Mean(columns[3], nil)}
	out.add(riskLine("All", "", means, "")...)
	return out.print(cmd.OutOrStdout())
}

func riskLine(set, name string, v [4]float64, p string) []string {
	return []string{set, name, fmt.Sprintf("%.3f", v[0]), fmt.Sprintf("%.3f", v[1]), fmt.Sprintf("%+.3f", v[2]), fmt.Sprintf("%.2f%%", 100*v[3]), p}
}
