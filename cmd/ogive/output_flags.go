package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/schemas"
)

// levels is a flag that lists probabilities.
type levels struct {
	values []float64
	labels []string // as typed, with a leading zero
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

// portfolioFlags ask about a weighted sum of the targets.
type portfolioFlags struct {
	weights map[string]float64
	draws   int
}

func (f *portfolioFlags) register(cmd *cobra.Command) {
	cmd.Flags().Var(funcFlag{"WEIGHTS", f.addWeights}, "portfolio", "describe this weighted sum of the targets, such as a=0.5,b=-0.5")
	cmd.Flags().IntVar(&f.draws, "draws", 0, "simulate a portfolio with `N` points, for a smaller error")
}

func (f *portfolioFlags) addWeights(text string) error {
	if f.weights == nil {
		f.weights = make(map[string]float64)
	}
	for term := range strings.SplitSeq(text, ",") {
		cut := strings.LastIndexByte(term, '=')
		weight := schemas.Parse(term[cut+1:])
		if cut < 1 || weight.Kind != schemas.Number {
			return fmt.Errorf("%q is not TARGET=WEIGHT; write weights such as a=0.5,b=-0.5", term)
		}
		name := strings.TrimSpace(term[:cut])
		if _, twice := f.weights[name]; twice {
			return fmt.Errorf("%q has two weights; keep one", name)
		}
		f.weights[name] = weight.Number
	}
	return nil
}

// portfolio returns the sum that the flags make of the given targets.
func (f *portfolioFlags) portfolio(targets schemas.Names) (p batch.Portfolio, err error) {
	q := schemas.Query{Row: schemas.Row{}, Portfolio: f.weights, Draws: f.draws}
	if err := q.Validate(len(targets)); err != nil || f.weights == nil {
		return p, err
	}
	p.Draws = f.draws
	p.Weights, err = batch.PortfolioWeights(targets, f.weights)
	return p, err
}

// answerFlags say what to give of each distribution.
type answerFlags struct {
	quantiles, shortfall levels
	portfolioFlags
	// named says that the user chose the quantiles.
	named bool
}

func (f *answerFlags) register(cmd *cobra.Command) {
	f.quantiles.parse(".05,.5,.95")
	cmd.Flags().Var(funcFlag{"LEVELS", func(text string) error {
		f.named = true
		return f.quantiles.parse(text)
	}}, "quantiles", "quantile levels (default .05,.5,.95)")
	cmd.Flags().Var(funcFlag{"LEVELS", f.shortfall.parse}, "shortfall", "give the mean beyond the quantile at these levels, such as .025")
	f.portfolioFlags.register(cmd)
}

// fill sets the options of a query that the flags stand for.
func (f *answerFlags) fill(q *schemas.Query) {
	q.Quantiles, q.Shortfall, q.Portfolio, q.Draws = f.quantiles.values, f.shortfall.values, f.weights, f.draws
}

// columns lays out the predictions of the given targets, or of their portfolio.
// Two targets get only their dependence, unless levels are asked for.
func (f *answerFlags) columns(targets schemas.Names) batch.Columns {
	c := batch.Columns{
		Targets: len(targets), Levels: f.quantiles.values, Labels: f.quantiles.labels,
		Shortfall: f.shortfall.values, ShortfallLabels: f.shortfall.labels,
	}
	if f.weights != nil {
		c.Targets = 1
	}
	if c.Targets > 2 || c.Targets == 2 && (f.named || c.Shortfall != nil) {
		c.Margins = targets
	}
	return c
}

// keepFlag is --keep: the columns of the input that are copied to the output.
type keepFlag struct{ names schemas.Names }

func (k *keepFlag) register(cmd *cobra.Command) {
	cmd.Flags().Var(funcFlag{"COLUMNS", func(text string) error {
		k.names = append(k.names, schemas.ParseNames(text)...)
		return nil
	}}, "keep", "input columns to copy to the output, or '*'")
}

func (k *keepFlag) all() bool { return len(k.names) == 1 && k.names[0] == "*" }

// required lists the columns that the input must have.
func (k *keepFlag) required() schemas.Names {
	if k.all() {
		return nil
	}
	return k.names
}

// choose returns the kept columns' places among those of the input, and their names.
func (k *keepFlag) choose(input schemas.Names) (places []int, names []string) {
	if names = k.names; k.all() {
		names = input
	}
	for _, name := range names {
		places = append(places, input.Index(name))
	}
	return places, names
}

// inputNames returns what fields of the input are called beside the output's own columns.
func inputNames(names, own []string) []string {
	names = slices.Clone(names)
	for j, name := range names {
		if slices.Contains(own, name) {
			names[j] = "input_" + name
		}
	}
	return names
}

// targetPrefixes returns what begins the names of each target's columns: nothing
// for one target, and otherwise its name and a dot.
func targetPrefixes(targets schemas.Names) (prefixes []string) {
	if len(targets) <= 1 {
		return []string{""}
	}
	for _, target := range targets {
		prefixes = append(prefixes, target+".")
	}
	return prefixes
}
