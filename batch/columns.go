package batch

import (
	"math"
	"slices"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/schemas"
)

// Columns lays a prediction out as one line of numbers.
type Columns struct {
	// Targets is the number of targets.
	Targets int
	// Margins, if there are several targets and it names them all, adds each
	// one's own columns under its name, as in "a.q0.05".
	Margins schemas.Names
	// Levels are the levels of the quantiles, and Shortfall those of the
	// shortfalls. Labels and ShortfallLabels spell them in the columns' names.
	Levels, Shortfall       []float64
	Labels, ShortfallLabels []string
	// Scored adds the columns that need the outcome. Mass adds to those the
	// probability of exactly that value.
	Scored, Mass bool
}

// Names returns the name of each column.
func (c Columns) Names() (names []string) {
	if c.Targets == 2 {
		names = append(names, "tau", "tau_lo", "tau_hi")
	}
	if c.Targets > 1 && c.Scored {
		names = append(names, "logpdf", "log_copula")
	}
	if c.Targets == 2 && c.Scored {
		names = append(names, "cond_mean")
	}
	return append(names, c.MarginNames()...)
}

// MarginNames returns the names of the columns that describe single targets.
func (c Columns) MarginNames() (names []string) {
	own := []string{"mean", "sd"}
	for _, label := range c.Labels {
		own = append(own, "q"+label)
	}
	for _, label := range c.ShortfallLabels {
		own = append(own, "es"+label)
	}
	if c.Scored {
		if own = append(own, "logpdf", "cdf", "sf"); c.Mass {
			own = append(own, "mass")
		}
	}
	if c.Targets == 1 {
		return own
	}
	for _, target := range c.Margins {
		for _, name := range own {
			names = append(names, target+"."+name)
		}
	}
	return names
}

// Append appends the line of p with outcome y. A column that needs a target
// that is NaN is NaN.
func (c Columns) Append(line []float64, p *Prediction, y []float64) []float64 {
	margins := 1
	if c.Targets > 1 {
		line, margins = c.appendJoint(line, p, y), len(c.Margins)
	}
	q := question{Query: &schemas.Query{Quantiles: c.Levels, Shortfall: c.Shortfall}}
	for k := range margins {
		outcome := math.NaN()
		if c.Scored {
			outcome = y[k]
		}
		var a schemas.Answer
		q.answerTarget(&a, p.Margin(k), outcome, nil)
		line = c.AppendAnswer(line, &a)
	}
	return line
}

// AppendAnswer appends the columns of one target from its answer, or those that
// [Columns.MarginNames] names from the answer for several.
func (c Columns) AppendAnswer(line []float64, a *schemas.Answer) []float64 {
	if a.Margins != nil {
		for _, target := range c.Margins {
			line = c.AppendAnswer(line, a.Margins[target])
		}
		return line
	}
	line = append(append(append(line, *a.Mean, *a.SD), a.Quantiles...), a.Shortfall...)
	if !c.Scored {
		return line
	}
	logPDF, cdf, sf, mass := math.NaN(), math.NaN(), math.NaN(), math.NaN()
	if a.CDF != nil {
		logPDF, cdf, sf, mass = *a.LogPDF, *a.CDF, *a.SF, 0
	}
	// An answer has to be JSON, and a line does not.
	if logPDF == -math.MaxFloat64 {
		logPDF = math.Inf(-1)
	}
	if a.Mass != nil {
		mass = *a.Mass
	}
	if line = append(line, logPDF, cdf, sf); c.Mass {
		line = append(line, mass)
	}
	return line
}

func (c Columns) appendJoint(line []float64, p *Prediction, y []float64) []float64 {
	if c.Targets == 2 {
		tau, lo, hi := p.Tau(0, 1)
		line = append(line, tau, lo, hi)
	}
	if !c.Scored {
		return line
	}
	if hasAll(y) {
		line = append(line, p.LogProb(y), p.LogCopula(y))
	} else {
		line = append(line, math.NaN(), math.NaN())
	}
	if c.Targets == 2 {
		mean := math.NaN()
		if !math.IsNaN(y[1]) {
			mean, _ = dist.Moments(p.Given(0, 1, "=", y[1]))
		}
		line = append(line, mean)
	}
	return line
}

// hasAll reports whether a row has every target.
func hasAll(y []float64) bool { return !slices.ContainsFunc(y, math.IsNaN) }

// HasMasses reports whether any target has point masses.
func (p *Prediction) HasMasses() bool {
	return slices.ContainsFunc(p.margins, func(d dist.Distribution) bool { return d.Masses().Any() })
}
