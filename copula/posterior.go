package copula

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/ogive-project/ogive/copula/family"
	"github.com/ogive-project/ogive/copula/internal/gp"
	"github.com/ogive-project/ogive/copula/internal/linalg"
)

// keptDraws is how many draws of the calibration a posterior keeps.
const keptDraws = 200

// Posterior is a fitted model. It is plain data, for any encoder to store;
// call Validate after decoding one. It may be shared, and is never changed.
type Posterior struct {
	Names  []string
	Scaler gp.Scaler
	Family family.Kind
	// Rotation and Nu complete the arguments of family.New.
	Rotation int
	Nu       float64
	Draws    Draws
	// Varying has draws of a varying τ if a constant one is served, in proportion
	// to the probability that τ does vary. They enter its intervals.
	Varying Draws
	// Last is the posterior's peak, for a varying τ if one was fitted. A refit starts from it.
	Last   State
	Search Search
	// Margins has one entry a target, or none if the margins were given.
	Margins []Margin
	Report  Report
}

// Margin is the posterior of one target's mean and noise.
type Margin struct {
	Units      Units
	Regression gp.Regression
	// ChosenRows and ChosenNoise tell a refit whether to choose the kernel's shape again.
	ChosenRows  int
	ChosenNoise float64
}

// Draws holds the thinned draws of the calibration function.
type Draws struct {
	Count int
	// Columns lists the covariates in the index, and Directions has an entry for
	// each of them, draw by draw. Both are empty for a constant copula.
	Columns    []int
	Directions []float64
	// Taus holds a table of τ along the index for each draw, or a single τ if
	// the copula is constant.
	Taus []float32
}

func (d *Draws) directions() linalg.Matrix { return linalg.Wrap(d.Count, len(d.Columns), d.Directions) }

// along sets dst to the draws of τ, given the standardised covariates in Columns.
func (d *Draws) along(dst, x []float64) []float64 {
	if len(d.Columns) == 0 {
		for t, tau := range d.Taus {
			dst[t] = float64(tau)
		}
		return dst
	}
	for t, index := range d.directions().Vec(dst, x) {
		dst[t] = gp.Value(gp.Locate(index), d.Taus[t*gp.Knots:(t+1)*gp.Knots])
	}
	return dst
}

func (d *Draws) valid(columns int) bool {
	knots := gp.Knots
	if len(d.Columns) == 0 {
		knots = 1
	}
	return d.Count > 0 && d.Count <= keptDraws && linalg.Within(d.Columns, columns) &&
		len(d.Directions) == d.Count*len(d.Columns) && linalg.Finite(d.Directions...) && len(d.Taus) == d.Count*knots &&
		!slices.ContainsFunc(d.Taus, func(tau float32) bool { return !(tau > -1 && tau < 1) })
}

func (s *State) valid(columns int) bool {
	return linalg.Within(s.Columns, columns) && len(s.Direction) == len(s.Columns) && (len(s.Columns) == 0 || len(s.Curve) == gp.Harmonics) &&
		linalg.Finite(slices.Concat(s.Direction, s.Curve, []float64{s.Level, s.LogAmplitude, s.LogLength})...)
}

// Validate checks that a decoded posterior is safe to evaluate and to refit from.
func (p *Posterior) Validate() error {
	columns := len(p.Names)
	switch {
	case columns > MaxColumns || len(p.Scaler) != columns || !p.Scaler.Valid():
		return errors.New("the copula's covariates are damaged")
	case !p.Draws.valid(columns) || p.Varying.Count != 0 && (p.Varying.Count > p.Draws.Count || !p.Varying.valid(columns)) || !p.Last.valid(columns):
		return errors.New("the copula's draws are damaged")
	case max(len(p.Report.Beta), len(p.Report.BetaLo), len(p.Report.BetaHi)) > columns || len(p.Report.Curve) == 0 ||
		slices.ContainsFunc(p.Report.Candidates, func(c Candidate) bool { return !linalg.Within(c.Columns, columns) }):
		return errors.New("the copula's report is damaged")
	case len(p.Margins) != 0 && len(p.Margins) != 2 || slices.ContainsFunc(p.Margins, func(m Margin) bool {
		return !m.Regression.Valid(columns) || !linalg.Finite(m.Units.Center, math.Log(m.Units.Scale))
	}):
		return errors.New("the copula's margins are damaged")
	}
	_, err := p.copula()
	return err
}

// Copula returns the family of a valid posterior.
func (p *Posterior) Copula() *family.Family {
	f, _ := p.copula()
	return f
}

// copula shares the tables of the families that a fit can choose.
func (p *Posterior) copula() (*family.Family, error) {
	if f := findVariant(p.Family, p.Rotation, p.Nu); f != nil {
		return f.Family, nil
	}
	return family.New(p.Family, p.Rotation, p.Nu)
}

// Evaluator answers for one goroutine, without allocating. Its methods take one
// finite value for each of the posterior's Names.
type Evaluator struct {
	posterior           *Posterior
	margins             []*gp.Predictor
	scaled, picked, tau []float64
}

// NewEvaluator returns scratch memory for one goroutine.
func (p *Posterior) NewEvaluator() *Evaluator {
	e := &Evaluator{
		posterior: p, scaled: make([]float64, len(p.Names)),
		picked: make([]float64, len(p.Names)), tau: make([]float64, p.Draws.Count),
	}
	for k := range p.Margins {
		e.margins = append(e.margins, p.Margins[k].Regression.NewPredictor())
	}
	return e
}

// Taus returns the draws of τ(x), in no particular order. The caller may change
// them, and they are valid until the next call.
func (e *Evaluator) Taus(x []float64) []float64 { return e.fill(e.tau, &e.posterior.Draws, x) }

func (e *Evaluator) fill(dst []float64, d *Draws, x []float64) []float64 {
	for c, column := range d.Columns {
		e.picked[c] = e.posterior.Scaler[column].Apply(x[column])
	}
	return d.along(dst, e.picked[:len(d.Columns)])
}

// Tau returns the mean of τ(x) and its central 95% interval. If a constant is
// served, the interval is averaged over a constant and a varying τ.
func (e *Evaluator) Tau(x []float64) (mean, lo, hi float64) {
	draws, varying := e.Taus(x), &e.posterior.Varying
	mean = stat.Mean(draws, nil)
	if varying.Count > 0 {
		e.fill(draws[:varying.Count], varying, x)
	}
	_, lo, hi = Summarize(draws)
	return mean, min(lo, mean), max(hi, mean)
}

// Margin returns the predictive mean and standard deviation of target k at x. If
// the margins were given, they are those of a normal score.
func (e *Evaluator) Margin(k int, x []float64) (mean, sd float64) {
	if len(e.margins) == 0 {
		return 0, 1
	}
	e.posterior.Scaler.Apply(e.scaled, x)
	mean, sd = e.margins[k].At(e.scaled)
	units := e.posterior.Margins[k].Units
	return units.Center + units.Scale*mean, units.Scale * sd
}

// Summarize returns the mean and the central 95% interval of draws, which it reorders.
func Summarize(draws []float64) (mean, lo, hi float64) {
	// The draw of rank r among n has on average r/(n+1) of the posterior below it.
	rank := max((len(draws)+1)/40, 1)
	mean = stat.Mean(draws, nil)
	floats.Scale(-1, draws)
	hi = -smallest(draws, rank)
	floats.Scale(-1, draws)
	return mean, min(smallest(draws, rank), mean), max(hi, mean)
}

// smallest returns the value of the given rank, from 1. It keeps that many of the
// least in order at the front, which for a small rank is far quicker than sorting.
func smallest(values []float64, rank int) float64 {
	slices.Sort(values[:rank])
	for i := rank; i < len(values); i++ {
		if v := values[i]; v < values[rank-1] {
			values[i] = values[rank-1]
			at := rank - 1
			for ; at > 0 && values[at-1] > v; at-- {
				values[at] = values[at-1]
			}
			values[at] = v
		}
	}
	return values[rank-1]
}
