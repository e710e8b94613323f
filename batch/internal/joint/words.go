package joint

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ogive-project/ogive/copula"
	"github.com/ogive-project/ogive/copula/family"
	"github.com/ogive-project/ogive/schemas"
)

const (
	// mentionedTail is the least tail dependence that a summary speaks of.
	mentionedTail = 0.05
	// mentionedLoading is the least entry of a standardised direction that it names:
	// a tenth of the index's variance.
	mentionedLoading = 0.32
)

// summarize says when two targets move together, given some others.
func summarize(d *schemas.CopulaDescription, names [2]string, given []string, tails family.Tails) string {
	subject := names[0] + " and " + names[1]
	if len(given) > 0 {
		subject = fmt.Sprintf("Given %s, %s", list(given), subject)
	}
	byTau := func(a, b schemas.TauPoint) int { return cmp.Compare(a.Tau, b.Tau) }
	least, most := slices.MinFunc(d.Curve, byTau), slices.MaxFunc(d.Curve, byTau)
	var text string
	switch {
	case len(d.StandardBeta) == 0 && most.Lo <= 0 && most.Hi >= 0:
		return fmt.Sprintf("%s show no clear dependence (τ = %s).", subject, tauText(most.Tau))
	case len(d.StandardBeta) == 0:
		text = fmt.Sprintf("%s %s (τ = %s), about equally whatever the features.", subject, movement(most.Tau), tauText(most.Tau))
	case least.Hi < 0 && most.Lo > 0:
		text = fmt.Sprintf("%s move together when %s (τ up to %s), and in opposite directions when %s (τ down to %s).",
			subject, circumstance(d, most), tauText(most.Tau), circumstance(d, least), tauText(least.Tau))
	default:
		if -least.Tau > most.Tau {
			least, most = most, least
		}
		text = fmt.Sprintf("%s %s, most closely when %s (τ = %s) and least when %s (τ = %s).",
			subject, movement(most.Tau), circumstance(d, most), tauText(most.Tau), circumstance(d, least), tauText(least.Tau))
	}
	return text + extremes(names, tails)
}

func movement(tau float64) string {
	if tau < 0 {
		return "move in opposite directions"
	}
	return "move together"
}

// tauText writes two decimals, and never a negative zero.
func tauText(tau float64) string { return fmt.Sprintf("%.2f", math.Round(100*tau)/100+0) }

// circumstance says what the features are like at a point of the curve.
func circumstance(d *schemas.CopulaDescription, at schemas.TauPoint) string {
	var heavy []schemas.Loading
	for _, l := range d.StandardBeta {
		if len(heavy) == 0 || math.Abs(l.Beta) >= mentionedLoading && len(heavy) < 3 {
			heavy = append(heavy, l)
		}
	}
	first, last := d.Curve[0].Index, d.Curve[len(d.Curve)-1].Index
	along := 2*(at.Index-first)/(last-first) - 1
	var parts []string
	for _, l := range heavy {
		if !(math.Abs(along) > 1.0/3) {
			parts = append(parts, l.Feature)
		} else {
			parts = append(parts, state(l.Feature, along*l.Beta > 0))
		}
	}
	switch {
	case math.Abs(along) > 1.0/3:
		return list(parts)
	case len(parts) == 1:
		return fmt.Sprintf("%s is near %.3g", parts[0], at.Index/d.Beta[parts[0]])
	}
	return fmt.Sprintf("the index of %s is near %.3g", list(parts), at.Index)
}

// state says that a column of the design is high or low.
func state(column string, high bool) string {
	name, level, isLevel := strings.Cut(column, "=")
	present, isAbsence := strings.CutSuffix(column, " is missing")
	switch {
	case isAbsence && high:
		return column
	case isAbsence:
		return present + " is present"
	case isLevel && high:
		return name + " is " + level
	case isLevel:
		return name + " is not " + level
	case high:
		return column + " is high"
	}
	return column + " is low"
}

// extremes says which extremes come together, after a space.
func extremes(names [2]string, t family.Tails) string {
	var corners []string
	for corner, words := range [4]string{
		"both are low", names[0] + " is low and " + names[1] + " high", names[0] + " is high and " + names[1] + " low", "both are high",
	} {
		if t[corner/2][corner%2] >= mentionedTail {
			corners = append(corners, "when "+words)
		}
	}
	if len(corners) == 0 {
		return " Their extremes seldom come together."
	}
	return " Their extremes tend to come together " + list(corners) + "."
}

func list(items []string) string {
	if len(items) == 1 {
		return items[0]
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}

// explainChoice says why the served candidate won.
func explainChoice(d *schemas.CopulaDescription) string {
	if len(d.Candidates) == 0 {
		return "No copula was fitted, since " + d.Reason + "."
	}
	served := d.Candidates[0]
	text := fmt.Sprintf("A %s τ is served, since %s.", map[bool]string{true: "constant", false: "varying"}[d.Calibration == string(copula.Constant)], d.Reason)
	others := slices.DeleteFunc(slices.Clone(d.Candidates[1:]), func(c schemas.CopulaCandidate) bool { return c.Calibration != served.Calibration })
	if len(others) == 0 {
		return fmt.Sprintf("%s No other family came near %s.", text, candidateName(served, served))
	}
	score := func(c schemas.CopulaCandidate) float64 { return c.CVML - c.Penalty }
	next := slices.MaxFunc(others, func(a, b schemas.CopulaCandidate) int { return cmp.Compare(score(a), score(b)) })
	if lead := score(served) - score(next); lead > 0 {
		return fmt.Sprintf("%s Of those, %s predicts held-out rows best: %.1f nats better than %s, after penalties for complexity.",
			text, candidateName(served, next), lead, candidateName(next, served))
	}
	return fmt.Sprintf("%s Of those, %s scores %.1f nats more than %s, which is too little to displace it.",
		text, candidateName(next, served), score(next)-score(served), candidateName(served, next))
}

// candidateName names a candidate by what sets it apart from another.
func candidateName(c, other schemas.CopulaCandidate) string {
	name := "the " + c.Family + " copula"
	if c.Rotation != 0 {
		name += fmt.Sprintf(" rotated by %d°", c.Rotation)
	}
	if !slices.Equal(c.Features, other.Features) && len(c.Features) > 0 {
		name += " along " + list(c.Features)
	}
	return name
}

// summarizeVine says which targets move together most, and what changes that.
func summarizeVine(d *schemas.VineDescription) string {
	if len(d.Edges) == 0 {
		return "The targets show no clear dependence."
	}
	byStrength := func(a, b schemas.Pair) int { return cmp.Compare(math.Abs(a.Tau), math.Abs(b.Tau)) }
	most, least := slices.MaxFunc(d.Pairs, byStrength), slices.MinFunc(d.Pairs, byStrength)
	text := fmt.Sprintf("%s %s most closely (τ = %s), and %s least (τ = %s).",
		list(most.Targets[:]), movement(most.Tau), tauText(most.Tau), list(least.Targets[:]), tauText(least.Tau))
	var drivers []string
	varying := 0
	for _, e := range d.Edges {
		if loadings := e.Copula.StandardBeta; len(loadings) > 0 {
			if varying++; !slices.Contains(drivers, loadings[0].Feature) && len(drivers) < 3 {
				drivers = append(drivers, loadings[0].Feature)
			}
		}
	}
	if varying == 0 {
		return text + " The dependence does not change with the features."
	}
	return fmt.Sprintf("%s In %d of the %d pair copulas τ varies, mostly with %s.", text, varying, len(d.Edges), list(drivers))
}
