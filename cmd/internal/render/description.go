package render

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ogive-project/ogive/schemas"
)

// Description says what a fit chose, and why.
func Description(w io.Writer, d schemas.Description) {
	fmt.Fprintf(w, "%s given %s, fitted to %s", list(d.Targets), Count(len(d.Features), "feature"), Count(d.Rows, "row"))
	if d.Span != nil {
		fmt.Fprintf(w, " from %.10s to %.10s", d.Span.First, d.Span.Last)
	}
	fmt.Fprint(w, "\n\n")
	Fields(w, d.Fields, d.Skipped)
	entities(w, d.Key, d.History)
	if d.Density != nil {
		density(w, d.Targets[0], learned(d.History, 0), d.Density)
	}
	if d.Copula != nil {
		copula(w, d.Copula)
	}
	if d.Vine != nil {
		vine(w, d.Vine)
	}
	for k, margin := range d.Margins {
		if margin.Density != nil {
			density(w, margin.Target, learned(d.History, k), margin.Density)
		} else if len(margin.Importance) > 0 {
			fmt.Fprintf(w, "\nGaussian margin of %s\n", margin.Target)
			importance(w, margin.Importance)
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

func entities(w io.Writer, key *schemas.KeyDescription, h *schemas.HistoryDescription) {
	if key == nil && h == nil {
		return
	}
	fmt.Fprintln(w, "\nEntities and time")
	t := newTable(w, "  ")
	if key != nil {
		origin := "named by --by"
		if key.Inferred {
			origin = "inferred; --by overrides it"
		}
		t.fact("key", "%s, with %s (%s)", strings.Join(key.Fields, ", "), Count(key.Entities, "value"), origin)
	}
	if h == nil {
		t.end()
		return
	}
	t.row("step", cmp.Or(string(h.Step), "none, since the times are irregular"))
	if len(h.Seasons) > 0 {
		t.fact("seasons", "%s steps", list(strings.Fields(strings.Trim(fmt.Sprint(h.Seasons), "[]"))))
	}
	t.fact("horizon", "%s, from each entity's last %s", Count(h.Horizon, "step"), whole(h.Length))
	if h.Dates > 0 {
		t.fact("recurring dates", "%s that differ from their neighbours", Count(h.Dates, "day"))
	}
	if len(h.Fields) > 0 {
		t.row("also the past of", some(h.Fields, 5, len(h.Fields)))
	}
	for k, e := range h.Errors {
		if k == 0 || k == len(h.Errors)-1 {
			t.fact(fmt.Sprint("error at step ", e.Step), "%s, where the seasonal naive has %s", number(e.Model), number(e.SeasonalNaive))
		}
	}
	t.end()
}

// learned returns what target k's density describes, if that is not its value.
func learned(h *schemas.HistoryDescription, k int) string {
	if h == nil || k >= len(h.Learns) || h.Learns[k] == "value" {
		return ""
	}
	return h.Learns[k]
}

func density(w io.Writer, target, learned string, d *schemas.DensityDescription) {
	t := newTable(w, "  ")
	if learned != "" {
		fmt.Fprintf(w, "\nDensity of the %s of a simple forecast of %s\n", learned, target)
	} else {
		fmt.Fprintf(w, "\nDensity of %s\n", target)
		if t.row("values", values(d)); d.Transform != "" && d.Transform != "none" {
			t.fact("scale", "%s", d.Transform)
		}
	}
	folds := fmt.Sprintf("%d folds", d.Folds)
	if d.Block > 1 {
		folds += fmt.Sprintf(" in blocks of %s, since neighbouring rows are alike", Count(d.Block, "row"))
	}
	if g := d.Groups; g != nil {
		t.fact("groups", "%s, told apart by %s; a new one gets the spread between them", whole(g.Count), list(g.Fields))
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
	importance(w, d.Importance)
}

func importance(w io.Writer, all []schemas.FeatureImportance) {
	t := newTable(w, "  ")
	movers := slices.DeleteFunc(slices.Clone(all), func(f schemas.FeatureImportance) bool { return f.Location+f.Spread+f.Shape < 0.001 })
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
