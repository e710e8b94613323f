package render

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/ogive-project/ogive/schemas"
)

func copula(w io.Writer, c *schemas.CopulaDescription) {
	fmt.Fprintln(w, "\nDependence")
	if c.Summary != "" {
		fmt.Fprintf(w, "  %s\n  %s\n\n", c.Summary, c.Choice)
	}
	t := newTable(w, "  ")
	t.row("copula", family(c.Family, c.Rotation, c.Nu))
	t.fact("calibration", "%s: %s", c.Calibration, c.Reason)
	if len(c.Curve) > 0 {
		byTau := func(a, b schemas.TauPoint) int { return cmp.Compare(a.Tau, b.Tau) }
		if least, most := slices.MinFunc(c.Curve, byTau), slices.MaxFunc(c.Curve, byTau); len(c.Curve) == 1 {
			t.row("Kendall's τ", credible(least.Tau, least.Lo, least.Hi))
		} else {
			t.fact("Kendall's τ", "from %s to %s along the index", fixed(least.Tau, 3), fixed(most.Tau, 3))
		}
	}
	if s := c.Simplifying; s != nil {
		verdict := "not rejected"
		if s.Rejected {
			verdict = "rejected"
		}
		t.fact("constant copula", "%s by the permutation test (evidence %.3f by CVML, %.3f by CCVML)", verdict, s.EvidenceCVML, s.EvidenceCCVML)
	}
	t.fact("margins", "%s: %s", c.Margins, c.MarginsReason)
	t.fact("sampler", "%s, %s; effective size %.0f, R-hat %.3f", Count(c.Chains, "chain"), Count(c.Draws, "draw"), c.ESS, c.RHat)
	for _, warning := range c.Warnings {
		t.row("warning", warning)
	}
	t.end()

	if len(c.StandardBeta) > 0 {
		fmt.Fprintln(w)
		t.row("index", "β of the standardised feature", "95% credible")
		for _, l := range c.StandardBeta {
			t.row(l.Feature, fixed(l.Beta, 3), fixed(l.Lo, 3)+" to "+fixed(l.Hi, 3))
		}
		t.end()
	}
	fmt.Fprintln(w)
	t.row("candidate", "calibration", "CVML", "CCVML (higher is better)")
	for _, k := range c.Candidates[:min(len(c.Candidates), 8)] {
		calibration := k.Calibration
		if len(k.Features) > 0 {
			calibration += " of " + some(k.Features, 3, len(k.Features))
		}
		t.row(family(k.Family, k.Rotation, k.Nu), calibration, fmt.Sprintf("%.1f", k.CVML), fmt.Sprintf("%.1f", k.CCVML))
	}
	t.end()
}

func family(name string, rotation int, nu float64) string {
	if nu > 0 {
		name += fmt.Sprintf(" (ν = %s)", number(nu))
	}
	if rotation != 0 {
		name += fmt.Sprintf(" rotated %d°", rotation)
	}
	return name
}

func vine(w io.Writer, v *schemas.VineDescription) {
	fmt.Fprintf(w, "\nDependence\n  %s\n\n", v.Summary)
	pairs(w, v.Pairs)
	fmt.Fprintln(w)
	t := newTable(w, "  ")
	t.row("edge of the vine", "copula", "calibration", "CVML")
	for _, e := range v.Edges[:min(len(v.Edges), shownPairs)] {
		edge := e.Targets[0] + " and " + e.Targets[1]
		if len(e.Given) > 0 {
			edge += " given " + some(e.Given, 3, len(e.Given))
		}
		t.row(edge, family(e.Copula.Family, e.Copula.Rotation, e.Copula.Nu), e.Copula.Calibration, fmt.Sprintf("%.1f", e.Copula.CVML))
	}
	t.end()
	leftOut(w, len(v.Edges), "edge")
	for _, warning := range v.Warnings {
		fmt.Fprintln(w, "  warning:", warning)
	}
}

// shownPairs is how many pairs or edges a table lists: all those of seven targets.
const shownPairs = 21

// pairs lists the pairs of targets, the most dependent first.
func pairs(w io.Writer, all []schemas.Pair) {
	all = slices.SortedStableFunc(slices.Values(all), func(a, b schemas.Pair) int { return cmp.Compare(math.Abs(b.Tau), math.Abs(a.Tau)) })
	t := newTable(w, "  ")
	t.row("pair", "Kendall's τ", "95% interval", "both low", "both high")
	for _, p := range all[:min(len(all), shownPairs)] {
		t.row(strings.Join(p.Targets[:], " and "), fixed(p.Tau, 3), fixed(p.TauLo, 3)+" to "+fixed(p.TauHi, 3),
			fixed(p.TailDependence.Lower, 2), fixed(p.TailDependence.Upper, 2))
	}
	t.end()
	leftOut(w, len(all), "pair")
}

func leftOut(w io.Writer, total int, noun string) {
	if total > shownPairs {
		fmt.Fprintf(w, "  --json gives %s.\n", Count(total-shownPairs, "more "+noun))
	}
}

// credible spells τ with its interval.
func credible(tau, lo, hi float64) string {
	return fmt.Sprintf("%s (95%% credible: %s to %s)", fixed(tau, 3), fixed(lo, 3), fixed(hi, 3))
}
