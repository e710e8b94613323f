package render

import (
	"fmt"
	"io"
	"math"
	"strconv"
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
		return
	}
	fmt.Fprintf(w, "%s%s%s\n", strings.Join(q.Targets, " and "), q.conditions(), where)
	q.dependence(w, a)
	for _, name := range q.Targets {
		fmt.Fprintln(w)
		if q.Given != nil && !strings.EqualFold(name, q.Given.Target) {
			q.distribution(w, name, fmt.Sprintf("%s when %s %s %v", name, q.Given.Target, q.Given.Op, q.Given.Value), a.Conditional)
		} else {
			q.distribution(w, name, name, a.Margins[name])
		}
	}
	if a.Samples != nil {
		fmt.Fprintln(w, "\nSamples")
		t := newTable(w, "  ")
		t.row(q.Targets[0], q.Targets[1])
		for _, pair := range a.Samples.Pairs {
			t.row(within(pair[0], *a.Margins[q.Targets[0]].SD), within(pair[1], *a.Margins[q.Targets[1]].SD))
		}
		t.end()
	}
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
	t.fact("Kendall's τ", "%.3f (95%% credible: %.3f to %.3f)", *a.Tau, *a.TauLo, *a.TauHi)
	if tails := a.TailDependence; tails != nil && max(tails.Lower, tails.Upper, tails.LowerUpper, tails.UpperLower) >= 0.005 {
		t.fact("tail dependence", "both low %.2f, both high %.2f, low and high %.2f, high and low %.2f", tails.Lower, tails.Upper, tails.LowerUpper, tails.UpperLower)
	}
	if a.Probability != nil {
		t.fact("P("+q.rectangle()+")", "%s (%s if they were independent)", number(*a.Probability), number(*a.ProbabilityIndependent))
	}
	if a.LogPDF != nil {
		t.fact("joint log density", "%s, of which the copula gives %s", number(*a.LogPDF), number(*a.LogCopula))
	}
	if a.Note != "" {
		t.row("note", a.Note)
	}
	t.end()
}

func (q Question) rectangle() string {
	var sides []string
	for _, target := range q.Targets {
		for name, side := range q.Rectangle {
			switch {
			case !strings.EqualFold(name, target):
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
	for k, level := range q.Levels() {
		t.row(strconv.FormatFloat(100*level, 'g', 12, 64)+"% quantile", value(a.Quantiles[k]))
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
	plot(w, a.Grid, seen)
	if q.ListGrid {
		fmt.Fprintln(w)
		t.row(target, "pdf", "cdf")
		for i, y := range a.Grid.Y {
			t.row(value(y), number(a.Grid.PDF[i]), number(a.Grid.CDF[i]))
		}
		t.end()
	}
}
