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

// Question is a query, and what is needed to word its answer.
type Question struct {
	*schemas.Query
	// Targets names the model's targets, in order.
	Targets []string
	// ListGrid prints the grid's numbers as well as its plot.
	ListGrid bool
}

// Answer summarises the reply to a query of one row.
func (q Question) Answer(w io.Writer, reply *schemas.Reply) {
	a := reply.Answer
	where := ""
	if reply.Version > 0 {
		where = fmt.Sprintf("  (%s, version %d)", reply.Model, reply.Version)
	}
	if a.Margins == nil {
		q.distribution(w, q.Targets[0], q.Targets[0]+q.conditions()+where, a)
		q.portfolio(w, "", a)
		return
	}
	fmt.Fprintf(w, "%s%s%s\n", list(q.Targets), q.conditions(), where)
	q.dependence(w, a)
	when := ""
	if q.Given != nil {
		when = fmt.Sprintf(" when %s %s %v", q.Given.Target, q.Given.Op, q.Given.Value)
	}
	for k, name := range q.Targets {
		title, margin := name, a.Margins[name]
		if q.Given != nil && k != schemas.Names(q.Targets).Index(q.Given.Target) {
			title, margin = name+when, cmp.Or(a.Conditional.Margins[name], a.Conditional)
		}
		fmt.Fprintln(w)
		q.distribution(w, name, title, margin)
	}
	if q.portfolio(w, "", a); a.Conditional != nil {
		q.portfolio(w, when, a.Conditional)
	}
	if a.Samples != nil {
		fmt.Fprintln(w, "\nSamples")
		t := newTable(w, "  ")
		t.row(q.Targets...)
		for _, draw := range a.Samples.Rows {
			cells := make([]string, len(draw))
			for k, y := range draw {
				cells[k] = within(y, *a.Margins[q.Targets[k]].SD)
			}
			t.row(cells...)
		}
		t.end()
	}
}

func (q Question) portfolio(w io.Writer, when string, a *schemas.Answer) {
	if a.Portfolio == nil {
		return
	}
	var terms []string
	for _, name := range slices.Sorted(maps.Keys(q.Portfolio)) {
		terms = append(terms, fmt.Sprintf("%v × %s", q.Portfolio[name], name))
	}
	fmt.Fprintln(w)
	q.distribution(w, "portfolio", "portfolio of "+some(terms, 6, len(terms))+when, a.Portfolio)
}

// conditions lists the row's features.
func (q Question) conditions() string {
	var given []string
	for _, f := range q.Row {
		if !schemas.Names(q.Targets).Has(f.Name) {
			given = append(given, f.Name+"="+f.Value.String())
		}
	}
	if len(given) == 0 {
		return ""
	}
	return " given " + some(given, 6, len(given))
}

func (q Question) dependence(w io.Writer, a *schemas.Answer) {
	t := newTable(w, "  ")
	if a.Tau != nil {
		t.row("Kendall's τ", credible(*a.Tau, *a.TauLo, *a.TauHi))
	} else {
		pairs(w, a.Pairs)
	}
	if tails := a.TailDependence; tails != nil && max(tails.Lower, tails.Upper, tails.LowerUpper, tails.UpperLower) >= 0.005 {
		t.fact("tail dependence", "both low %.2f, both high %.2f, low and high %.2f, high and low %.2f", tails.Lower, tails.Upper, tails.LowerUpper, tails.UpperLower)
	}
	if a.Probability != nil {
		probability := number(*a.Probability)
		if a.Error != nil && a.Error.Probability != nil {
			probability += plusOrMinus([]float64{*a.Error.Probability}, 0)
		}
		t.fact("P("+q.rectangle()+")", "%s (%s if they were independent)", probability, number(*a.ProbabilityIndependent))
	}
	if a.LogPDF != nil {
		t.fact("joint log density", "%s, of which the copula gives %s", number(*a.LogPDF), number(*a.LogCopula))
	}
	t.end()
}

func (q Question) rectangle() string {
	var sides []string
	for _, target := range q.Targets {
		for name, side := range q.Rectangle {
			switch {
			case schemas.Names(q.Targets).Index(name) != slices.Index(q.Targets, target):
			case math.IsInf(side.Hi, 1):
				sides = append(sides, fmt.Sprintf("%s > %v", target, side.Lo))
			case math.IsInf(side.Lo, -1):
				sides = append(sides, fmt.Sprintf("%s ≤ %v", target, side.Hi))
			default:
				sides = append(sides, fmt.Sprintf("%v < %s ≤ %v", side.Lo, target, side.Hi))
			}
		}
	}
	return strings.Join(sides, ", ")
}

func (q Question) distribution(w io.Writer, target, title string, a *schemas.Answer) {
	value := func(y float64) string { return within(y, *a.SD) }
	fmt.Fprintln(w, title)
	t := newTable(w, "  ")
	t.fact("mean", "%s (sd %s)", value(*a.Mean), number(*a.SD))
	simulation := cmp.Or(a.Error, new(schemas.SimulationError))
	for k, p := range q.Levels() {
		t.row(level(p)+" quantile", value(a.Quantiles[k])+plusOrMinus(simulation.Quantiles, k))
	}
	for k, p := range q.Shortfall {
		t.row(level(p)+" shortfall", value(a.Shortfall[k])+plusOrMinus(simulation.Shortfall, k))
	}
	seen := math.NaN()
	if v := q.Row.Get(target); a.CDF != nil && v.Kind == schemas.Number {
		seen = v.Number
		t.row(fmt.Sprintf("P(%s ≤ %v)", target, v), number(*a.CDF))
		t.row(fmt.Sprintf("P(%s > %v)", target, v), number(*a.SF))
		if a.Mass != nil && *a.Mass > 0 {
			t.row(fmt.Sprintf("P(%s = %v)", target, v), number(*a.Mass))
		} else {
			t.row("log density", number(*a.LogPDF))
		}
	}
	if a.Samples != nil {
		draws := make([]string, len(a.Samples.Values))
		for i, y := range a.Samples.Values {
			draws[i] = value(y)
		}
		t.row("samples", strings.Join(draws, " "))
	}
	t.end()
	// Beyond two targets, plots of them all would push the figures off the screen.
	if len(q.Targets) <= 2 || !schemas.Names(q.Targets).Has(target) {
		plot(w, a.Grid, seen)
	}
	if a.Explanation != nil {
		explanation(w, a.Explanation, *a.SD)
	}
	if q.ListGrid && a.Grid != nil {
		fmt.Fprintln(w)
		t.row(target, "pdf", "cdf")
		for i, y := range a.Grid.Y {
			t.row(value(y), number(a.Grid.PDF[i]), number(a.Grid.CDF[i]))
		}
		t.end()
	}
}

// plusOrMinus spells the k-th error of a simulation, if there is one.
func plusOrMinus(errors []float64, k int) string {
	if k >= len(errors) {
		return ""
	}
	return fmt.Sprintf(" ± %.2g", errors[k])
}

func explanation(w io.Writer, e *schemas.Explanation, sd float64) {
	fmt.Fprintf(w, "\n  A typical row has a median of %s. From there:\n", within(e.Base, sd))
	t := newTable(w, "  ")
	t.row("field", "moves it by", "widens it by")
	// Three digits of the deviation are as fine as a shift is worth showing.
	decimals := min(max(2-int(math.Floor(math.Log10(cmp.Or(sd, 1)))), 0), 12)
	for _, effect := range e.Brief().Effects {
		label, shift := effect.Field, fixed(effect.Shift, decimals)
		if effect.Value.Kind != schemas.Missing {
			label += "=" + effect.Value.String()
		}
		if shift[0] != '-' {
			shift = "+" + shift
		}
		t.row(label, shift, "×"+fixed(effect.Spread, 2))
	}
	t.end()
}
