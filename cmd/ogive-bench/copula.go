package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/schemas"
)

func init() {
	cmd := &cobra.Command{
		Use:   "copula DIR [SCENARIO...]",
		Short: "Measure the error of tau(x) and of the conditional mean on stored scenarios",
		Args:  cobra.MinimumNArgs(1),
		RunE:  benchStoredScenarios,
	}
	cmd.Flags().Int("replicates", 20, "files of each scenario to fit")
	study := &cobra.Command{
		Use:   "study [SCENARIO...]",
		Short: "Count the choices and tests that come out right on fresh replicates",
		RunE:  benchCopulaStudy,
	}
	study.Flags().Int("replicates", 100, "data sets to draw of each scenario")
	study.Flags().Bool("others", false, "draw other families, directions and shapes than the slides'")
	for _, c := range []*cobra.Command{cmd, study} {
		c.Flags().String("margins", schemas.Auto, "auto, gp or series")
	}
	cmd.AddCommand(study, copulaSlidesCommand(),
		&cobra.Command{Use: "speed", Short: "Time fits of the first scenario", Args: cobra.NoArgs, RunE: benchCopulaSpeed})
	root.AddCommand(cmd)
}

func replicateCount(cmd *cobra.Command) (int, error) {
	count, err := cmd.Flags().GetInt("replicates")
	if err == nil && count < 1 {
		err = fmt.Errorf("--replicates is %d, and must be at least 1", count)
	}
	return count, err
}

func marginsSpec(cmd *cobra.Command) schemas.Spec {
	return schemas.Spec{Margins: cmd.Flag("margins").Value.String()}
}

func benchStoredScenarios(cmd *cobra.Command, args []string) error {
	count, err := replicateCount(cmd)
	if err != nil {
		return err
	}
	scenarios, err := pickScenarios(args[1:], storedScenarios, storedScenarios)
	if err != nil {
		return err
	}
	out := newTable("Scenario", "τ(x): √IBias²", "√IVar", "√IMSE", "Coverage", "Conditional mean: √IMSE", "Chosen", "Warned", "CPU s")
	for _, s := range scenarios {
		sets, err := s.stored(args[0], count)
		if err != nil {
			return err
		}
		t, err := sets.try(cmd.Context(), marginsSpec(cmd))
		if err != nil {
			return err
		}
		var chosen []string
		for _, d := range t.fits {
			chosen = append(chosen, d.Margins+" "+d.Family+" "+d.Calibration)
		}
		out.add(slices.Concat([]string{s.name}, t.tauErrors(), []string{t.coverage(), t.meanErrors()[2], tally(chosen), t.count(fitWarns), t.seconds()})...)
	}
	return out.print(cmd.OutOrStdout())
}

func benchCopulaStudy(cmd *cobra.Command, names []string) error {
	count, err := replicateCount(cmd)
	if err != nil {
		return err
	}
	usual := []scenario{sc1, sc2}
	if cmd.Flag("others").Value.String() == "true" {
		usual = otherScenarios
	}
	scenarios, err := pickScenarios(names, usual, slices.Concat(storedScenarios, otherScenarios))
	if err != nil {
		return err
	}
	out := newTable("Scenario", "Fits", "True family", "Index served", "Test rejects: CVML", "CCVML", "Coverage", "√IMSE of τ(x)", "Of the best constant", "GP margins", "Warned", "CPU s")
	for _, s := range scenarios {
		t, err := s.fresh(count).try(cmd.Context(), marginsSpec(cmd))
		if err != nil {
			return err
		}
		level := slices.Repeat([]float64{floats.Sum(t.truth.tau) / float64(len(t.truth.tau))}, len(t.truth.tau))
		out.add(s.name, fmt.Sprint(count), t.count(func(d *schemas.CopulaDescription) bool { return d.Family == s.kind.String() }),
			t.count(fitVaries), t.count(fitRejects), t.count(fitRejectsByCCVML), t.coverage(),
			t.tauErrors()[2], integratedErrors([][]float64{level}, t.truth.tau)[2],
			t.count(func(d *schemas.CopulaDescription) bool { return d.Margins == schemas.GPMargins }), t.count(fitWarns), t.seconds())
	}
	return out.print(cmd.OutOrStdout())
}

func benchCopulaSpeed(cmd *cobra.Command, _ []string) error {
	out := newTable("Fit, with its tests", "Mean CPU s", "Most", "Least ESS")
	for _, c := range []struct {
		name string
		scenario
		spec schemas.Spec
	}{
		{"sc1, family and margins named", sc1, schemas.Spec{Family: "clayton", Margins: schemas.GPMargins}},
		{"sc1, family named", sc1, schemas.Spec{Family: "clayton"}},
		{"sc1, all choices", sc1, schemas.Spec{}},
		{"sim10, all choices", sim10, schemas.Spec{}},
	} {
		t, err := c.fresh(10).try(cmd.Context(), c.spec)
		if err != nil {
			return err
		}
		ess := t.fits[0].ESS
		for _, d := range t.fits {
			ess = min(ess, d.ESS)
		}
		out.add(c.name, t.seconds(), figure(floats.Max(t.cpu), 2), figure(ess, 2))
	}
	return out.print(cmd.OutOrStdout())
}
