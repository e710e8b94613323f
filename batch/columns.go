package batch

import (
	"math"
	"slices"

	"github.com/ogive-project/ogive/batch/dist"
)

// Columns lays a prediction out as one line of numbers.
type Columns struct {
	// Targets is 1 or 2.
	Targets int
	// Levels are the quantile levels of a one-target line. Labels spells
	// each of them in its column's name.
	Levels []float64
	Labels []string
	// Scored adds the columns that need the outcome.
	Scored bool
}

// Names returns the name of each column.
func (c Columns) Names() []string {
	names, scores := []string{"tau", "tau_lo", "tau_hi"}, []string{"logpdf", "log_copula", "cond_mean"}
	if c.Targets == 1 {
		names, scores = []string{"mean", "sd"}, []string{"logpdf", "cdf", "sf"}
		for _, label := range c.Labels {
			names = append(names, "q"+label)
		}
	}
	if c.Scored {
		return append(names, scores...)
	}
	return names
}

// Append appends the line of p with outcome y. A column that needs a target
// that is NaN is NaN.
func (c Columns) Append(line []float64, p *Prediction, y []float64) []float64 {
	if p.Joint != nil {
		return c.appendPair(line, p, y)
	}
	d := p.Margin(0)
	mean, sd := dist.Moments(d)
	line = append(line, mean, sd)
	start := len(line)
	line = slices.Grow(line, len(c.Levels))[:start+len(c.Levels)]
	dist.Quantiles(line[start:], d, c.Levels)
	switch {
	case !c.Scored:
		return line
	case math.IsNaN(y[0]):
		return append(line, y[0], y[0], y[0])
	}
	return append(line, d.LogProb(y[0]), d.CDF(y[0]), d.Survival(y[0]))
}

func (c Columns) appendPair(line []float64, p *Prediction, y []float64) []float64 {
	tau, lo, hi := p.Joint.Tau()
	if line = append(line, tau, lo, hi); !c.Scored {
		return line
	}
	logPDF, logCopula, mean := math.NaN(), math.NaN(), math.NaN()
	if !math.IsNaN(y[0] + y[1]) {
		logPDF, logCopula = p.Joint.LogProb(y[0], y[1]), p.Joint.LogCopula(y[0], y[1])
	}
	if !math.IsNaN(y[1]) {
		mean, _ = dist.Moments(p.Joint.Given(1, "=", y[1]))
	}
	return append(line, logPDF, logCopula, mean)
}
