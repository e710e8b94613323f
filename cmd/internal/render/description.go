package render

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/ogive-project/ogive/schemas"
)

// Description says what a fit chose, and why.
func Description(w io.Writer, d schemas.Description) {
	fmt.Fprintf(w, "%s given %s, fitted to %s", strings.Join(d.Targets, " and "), Count(len(d.Features), "feature"), Count(d.Rows, "row"))
	if d.Span != nil {
		fmt.Fprintf(w, " from %.10s to %.10s", d.Span.First, d.Span.Last)
	}
	fmt.Fprint(w, "\n\n")
	Fields(w, d.Fields, d.Skipped)
	if d.Density != nil {
		density(w, d.Targets[0], d.Density)
	}
	if d.Copula != nil {
		copula(w, d.Copula)
	}
	for _, margin := range d.Margins {
		if margin.Density != nil {
			density(w, margin.Target, margin.Density)
		}
	}
}

// Fields shows how each field is typed, or why it is left out.
func Fields(w io.Writer, fields []schemas.FieldDescription, skipped []schemas.SkippedField) {
	fmt.Fprintln(w, "Fields")
	t := newTable(w, "  ")
	for _, f := range fields {
		switch {
		case f.Calendar:
			t.row(f.Name, "calendar", "from the time")
		case f.Range != nil:
			value := func(x float64) string { return within(x, f.Range.Hi-f.Range.Lo) }
			t.row(f.Name, f.Type, fmt.Sprintf("mostly %s to %s, median %s", value(f.Range.Lo), value(f.Range.Hi), value(f.Range.Median)))
		default:
			t.row(f.Name, f.Type, some(f.Levels, 5, f.LevelCount))
		}
	}
	for _, f := range skipped {
		t.row(f.Name, "left out", f.Reason)
	}
	if len(fields)+len(skipped) == 0 {
		t.row("none, so every row gets the same answer")
	}
	t.end()
}

func density(w io.Writer, target string, d *schemas.DensityDescription) {
	fmt.Fprintf(w, "\nDensity of %s\n", target)
	t := newTable(w, "  ")
	t.row("values", values(d))
	if d.Transform != "" && d.Transform != "none" {
		t.fact("scale", "%s", d.Transform)
	}
	folds := fmt.Sprintf("%d folds", d.Folds)
	if d.Block > 1 {
		folds += fmt.Sprintf(" in blocks of %s, since neighbouring rows are alike", Count(d.Block, "row"))
	}
	t.fact("held-out NLL", "%s, over %s", number(d.HeldOutNLL), folds)
	for _, start := range d.Starts {
		t.fact("start", "%s, weight %.2f by held-out score", start.Name, start.Weight)
		t.row("  series", series(start))
		var roles []string
		blends := map[string][]string{}
		for _, l := range start.Learners {
			if blends[l.Role] == nil {
				roles = append(roles, l.Role)
			}
			blends[l.Role] = append(blends[l.Role], fmt.Sprintf("%s %.2f (%s)", l.Learner, l.Weight, Count(l.Rounds, "round")))
		}
		for _, role := range roles {
			t.row("  "+role, strings.Join(blends[role], ", "))
		}
	}
	t.end()
	movers := slices.DeleteFunc(slices.Clone(d.Importance), func(f schemas.FeatureImportance) bool { return f.Location+f.Spread+f.Shape < 0.001 })
	if len(movers) > 0 {
		fmt.Fprintln(w)
		t.row("what moves it", "location", "spread", "shape")
		for _, f := range movers[:min(len(movers), 10)] {
			t.row(f.Feature, percent(f.Location), percent(f.Spread), percent(f.Shape))
		}
		t.end()
	}
}

func values(d *schemas.DensityDescription) string {
	text := "continuous"
	if d.Step > 0 {
		text = "in steps of " + number(d.Step)
	}
	if d.Lower != nil {
		text += ", from " + number(*d.Lower)
	}
	if d.Upper != nil {
		text += ", up to " + number(*d.Upper)
	}
	var atoms []string
	for _, atom := range d.Atoms {
		atoms = append(atoms, schemas.NumberValue(atom).String())
	}
	if atoms != nil {
		text += ", with mass at " + some(atoms, 5, len(atoms))
	}
	return text
}

func series(s schemas.StartDescription) string {
	if s.Terms <= 1 || s.Terms > len(s.Risk) {
		return "1 term: no more lowered the held-out risk"
	}
	return fmt.Sprintf("%d %s terms of %d tried: the held-out risk falls from %s to %s",
		s.Terms, s.Basis, len(s.Risk), number(s.Risk[0]), number(s.Risk[s.Terms-1]))
}

func copula(w io.Writer, c *schemas.CopulaDescription) {
	fmt.Fprintln(w, "\nDependence")
	t := newTable(w, "  ")
	t.row("copula", family(c.Family, c.Rotation, c.Nu))
	t.fact("calibration", "%s: %s", c.Calibration, c.Reason)
	if len(c.Curve) > 0 {
		byTau := func(a, b schemas.TauPoint) int { return cmp.Compare(a.Tau, b.Tau) }
		if least, most := slices.MinFunc(c.Curve, byTau), slices.MaxFunc(c.Curve, byTau); len(c.Curve) == 1 {
			t.fact("Kendall's τ", "%.3f (95%% credible: %.3f to %.3f)", least.Tau, least.Lo, least.Hi)
		} else {
			t.fact("Kendall's τ", "from %.3f to %.3f along the index", least.Tau, most.Tau)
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

	if len(c.Beta) > 0 {
		fmt.Fprintln(w)
		t.row("index", "β", "95% credible")
		for _, name := range slices.SortedFunc(maps.Keys(c.Beta), func(a, b string) int {
			return cmp.Or(cmp.Compare(math.Abs(c.Beta[b]), math.Abs(c.Beta[a])), cmp.Compare(a, b))
		}) {
			t.row(name, number(c.Beta[name]), number(c.BetaLo[name])+" to "+number(c.BetaHi[name]))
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
