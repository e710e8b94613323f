package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/copula/family"
	"github.com/ogive-project/ogive/schemas"
)

func copulaSlidesCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "slides", Short: "Regenerate the tables and the example of Craiu and Levi's slides", Args: cobra.NoArgs}
	cmd.Flags().Int("replicates", 50, "data sets to draw of each scenario")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		count, err := replicateCount(cmd)
		if err != nil {
			return err
		}
		tables, err := slideTables(cmd.Context(), count)
		for _, t := range tables {
			if err := t.print(cmd.OutOrStdout()); err != nil {
				return err
			}
		}
		return err
	}
	return cmd
}

// slideModels are those that the slides compare. The first two are the true family's.
var slideModels = []schemas.Spec{
	{Margins: schemas.GPMargins, Family: "clayton", Calibration: "constant"},
	{Margins: schemas.GPMargins, Family: "clayton", Calibration: "index"},
	{Margins: schemas.GPMargins, Family: "frank", Calibration: "index"},
	{Margins: schemas.GPMargins, Family: "gaussian", Calibration: "index"},
}

func tryAll(ctx context.Context, sets replicates, specs []schemas.Spec) (trials []*copulaTrial, err error) {
	trials = make([]*copulaTrial, len(specs))
	for i, spec := range specs {
		if trials[i], err = sets.try(ctx, spec); err != nil {
			return nil, err
		}
	}
	return trials, nil
}

func slideTables(ctx context.Context, count int) ([]*table, error) {
	errs := newTable("sc1", "τ(x): √IBias²", "√IVar", "√IMSE", "Conditional mean: √IBias²", "√IVar", "√IMSE")
	selection := newTable("sc2: constant Clayton beats", "By CVML", "By CCVML")
	decisions := newTable("Right decisions", "Permuted CVML", "Permuted CCVML", "CVML", "CCVML")

	varying, err := tryAll(ctx, sc1.fresh(count), slideModels)
	if err != nil {
		return nil, err
	}
	flat, err := tryAll(ctx, sc2.fresh(count), slideModels)
	if err != nil {
		return nil, err
	}
	wide, err := tryAll(ctx, sim10.fresh(count), slideModels[:2])
	if err != nil {
		return nil, err
	}
	for i, spec := range slideModels {
		name := spec.Family + " " + spec.Calibration
		errs.add(slices.Concat([]string{name}, varying[i].tauErrors(), varying[i].meanErrors())...)
		if i > 0 {
			selection.add(append([]string{name}, criteriaWins(flat[0], flat[i])...)...)
		}
	}
	for i, trials := range [][]*copulaTrial{varying, flat, wide} {
		s, right, wrong := []scenario{sc1, sc2, sim10}[i], trials[1], trials[0]
		varies := s.name != sc2.name
		if !varies {
			right, wrong = wrong, right
		}
		row := []string{s.name}
		for _, rejects := range []func(*schemas.CopulaDescription) bool{fitRejects, fitRejectsByCCVML} {
			row = append(row, shareOfFits(count, func(r int) bool { return rejects(trials[1].fits[r]) == varies }))
		}
		decisions.add(append(row, criteriaWins(right, wrong)...)...)
	}
	omitted, err := omittedCovariate(ctx, count)
	if err != nil {
		return nil, err
	}
	return []*table{errs, selection, decisions, omitted}, nil
}

func shareOfFits(count int, holds func(r int) bool) string {
	hits := 0
	for r := range count {
		if holds(r) {
			hits++
		}
	}
	return fmt.Sprintf("%.0f%%", 100*float64(hits)/float64(count))
}

// criteriaWins returns how often a's fit beats b's, by CVML and by CCVML.
func criteriaWins(a, b *copulaTrial) []string {
	return []string{
		shareOfFits(len(a.fits), func(r int) bool { return a.fits[r].CVML > b.fits[r].CVML }),
		shareOfFits(len(a.fits), func(r int) bool { return a.fits[r].CCVML > b.fits[r].CCVML }),
	}
}

// omittedCovariate shows a constant copula looking varying once x2 is left out:
// what x2 did to the means becomes noise that the targets share, by an amount
// that depends on x1.
func omittedCovariate(ctx context.Context, count int) (*table, error) {
	s := scenario{"omitted", 400, 2, family.Clayton, 0, flatSurface(0.71), slideMeans}
	trials, err := tryAll(ctx, s.fresh(count), []schemas.Spec{{Margins: schemas.GPMargins}, {Margins: schemas.GPMargins, Ignore: []string{"x2"}}})
	if err != nil {
		return nil, err
	}
	out := newTable("True τ = 0.71", "Index served", "Test rejects", "Mean least τ(x)", "Mean greatest τ(x)")
	for i, t := range trials {
		var least, greatest float64
		for _, tau := range t.tau {
			least, greatest = least+floats.Min(tau)/float64(count), greatest+floats.Max(tau)/float64(count)
		}
		out.add([]string{"x1 and x2", "x1 alone"}[i],
			shareOfFits(count, func(r int) bool { return fitVaries(t.fits[r]) }),
			shareOfFits(count, func(r int) bool { return fitRejects(t.fits[r]) }),
			fmt.Sprintf("%.2f", least), fmt.Sprintf("%.2f", greatest))
	}
	return out, nil
}
