package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/schemas"
)

// tailLaw makes y from a smooth mean, a spread and a uniform draw.
type tailLaw struct {
	name string
	draw func(mean, spread, u float64) float64
}

var tailLaws = []tailLaw{
	{"normal", func(mean, spread, u float64) float64 { return mean + spread*distuv.UnitNormal.Quantile(u) }},
	{"uniform", func(mean, spread, u float64) float64 { return mean + spread*(4*u-2) }},
	{"exponential", func(mean, spread, u float64) float64 { return mean - spread*math.Log(u) }},
	{"lognormal", func(mean, spread, u float64) float64 { return math.Exp(mean + spread*distuv.UnitNormal.Quantile(u)) }},
	{"Pareto, α = 1.5", func(mean, _, u float64) float64 { return math.Exp(mean) * math.Pow(u, -1/1.5) }},
	{"Student, ν = 2", func(mean, spread, u float64) float64 { return mean + spread*(2*u-1)/math.Sqrt(2*u*(1-u)) }},
	{"Cauchy", func(mean, spread, u float64) float64 { return mean + spread*math.Tan(math.Pi*(u-0.5)) }},
}

func init() {
	var train, fresh, fits int
	cmd := &cobra.Command{
		Use:   "tails",
		Short: "Count how often fresh simulated rows fall in a model's far tails",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if min(train, fresh, fits) < 1 {
				return errors.New("--train, --fresh and --fits must be positive")
			}
			out := newTable("Noise", "sf < 0.001, per 1,000", "cdf < 0.001, per 1,000", "sf < 0.0001, per 10,000")
			for _, law := range tailLaws {
				notef("%s", law.name)
				var rates [3][]float64
				for seed := range uint64(fits) {
					found, err := law.rates(cmd.Context(), train, fresh, rand.New(rand.NewPCG(1+seed, 2)))
					if err != nil {
						return err
					}
					for k, rate := range found {
						rates[k] = append(rates[k], rate)
					}
				}
				cells := []string{law.name}
				for _, r := range rates {
					cells = append(cells, fmt.Sprintf("%.2f (%.2f–%.2f)", stat.Mean(r, nil), slices.Min(r), slices.Max(r)))
				}
				out.add(cells...)
			}
			return out.print(cmd.OutOrStdout())
		},
	}
	cmd.Flags().IntVar(&train, "train", 10_000, "the rows of each fit")
	cmd.Flags().IntVar(&fresh, "fresh", 1_000_000, "the rows to score with each fit")
	cmd.Flags().IntVar(&fits, "fits", 5, "the fits, over which the mean and the range are taken")
	root.AddCommand(cmd)
}

// rates fits a model, and returns how often fresh rows fall in each of three tails,
// over how often they should.
func (l tailLaw) rates(ctx context.Context, train, fresh int, rng *rand.Rand) (rates [3]float64, err error) {
	model, err := batch.Fit(ctx, schemas.Spec{Target: schemas.Names{"y"}}, l.rows(train, rng), batch.Options{})
	if err != nil {
		return rates, err
	}
	var upper, lower, far float64
	test := l.rows(fresh, rng)
	model.Each(test, time.Time{}, func(i int, p *batch.Prediction) {
		switch sf := p.Margin(0).Survival(test.Columns[0].Numbers[i]); {
		case sf < 1e-4:
			far, upper = far+1, upper+1
		case sf < 1e-3:
			upper++
		case sf > 1-1e-3:
			lower++
		}
	})
	n := float64(fresh)
	return [3]float64{1e3 * upper / n, 1e3 * lower / n, 1e4 * far / n}, nil
}

// rows simulates y and five features, of which three matter.
func (l tailLaw) rows(n int, rng *rand.Rand) *schemas.Table {
	t := &schemas.Table{Rows: n}
	for _, name := range []string{"y", "a", "b", "c", "d", "e"} {
		numbers := make([]float64, n)
		for i := range numbers {
			numbers[i] = rng.Float64()
		}
		t.Columns = append(t.Columns, schemas.Column{Name: name, Numbers: numbers})
	}
	y, a, b, c := t.Columns[0].Numbers, t.Columns[1].Numbers, t.Columns[2].Numbers, t.Columns[3].Numbers
	for i, u := range y {
		y[i] = l.draw(math.Sin(5*a[i])+a[i]*b[i], 0.3+0.6*c[i], u)
	}
	return t
}
