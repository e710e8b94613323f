package copula

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/copula/family"
	"github.com/ogive-project/ogive/copula/internal/gp"
	"github.com/ogive-project/ogive/copula/internal/mcmc"
)

// The priors of a margin, on logarithms, about the values that suit it best by itself.
var (
	marginAmplitudePrior = mcmc.Normal{SD: 0.5}
	marginLengthPrior    = mcmc.InverseGamma{SD: 0.25}
	marginNoisePrior     = mcmc.Normal{SD: 1}
)

// margin is y = f(x) + σz. Its parameters, from at on, are log σ and f's process.
type margin struct {
	*process
	basis *gp.Basis
	at    int
	// logNoise is log σ, and pull the likelihood's gradient in the coefficients.
	logNoise float64
	pull     []float64
}

func newMargin(basis *gp.Basis, at int, weight float64) *margin {
	// Given the other target, the noise is smaller than the margin's own. This factor
	// on the precision is 1/(1 − ρ²) at τ = 0.5, and only scales the coordinates.
	const sharpening = 2
	precision := floats.ScaleTo(make([]float64, len(basis.Power)), sharpening*weight/(basis.Noise*basis.Noise), basis.Power)
	spectrum := func(logVariance, slope []float64, logLength float64) {
		floats.ScaleTo(logVariance, logLength, basis.Stretch)
		copy(slope, basis.Stretch)
	}
	p := process{amplitude: marginAmplitudePrior, length: marginLengthPrior, spectrum: spectrum, precision: precision}
	return &margin{process: p.allocate(), basis: basis, at: at, pull: make([]float64, len(precision))}
}

// model is the joint posterior of both margins and the calibration, for one
// goroutine. Its parameters are each margin's and then the calibration's.
type model struct {
	*problem
	family      *variant
	margins     []*margin
	calibration *calibration
	// calibrationAt is where the calibration's parameters begin.
	calibrationAt int

	// penalizesLeverage adds the leveragePenalty to the log posterior, for a climb.
	penalizesLeverage bool

	// z and scores describe the panel last evaluated.
	z      [2][]float64
	scores family.Scores
}

func newModel(p *problem, f *variant, columns []int) *model {
	m := &model{problem: p, family: f, calibration: newCalibration(p, columns)}
	for k, basis := range p.bases {
		m.margins = append(m.margins, newMargin(basis, m.calibrationAt, floats.Sum(p.weights)))
		m.calibrationAt += 1 + m.margins[k].size()
	}
	s := &m.scores
	for _, column := range []*[]float64{&m.z[0], &m.z[1], &s.LogDensity, &s.DTau, &s.DZ1, &s.DZ2} {
		*column = make([]float64, panelRows)
	}
	return m
}

func (m *model) size() int { return m.calibrationAt + m.calibration.size() }

// encode returns the parameters that have the given calibration, and the margins
// of other parameters for the same problem. If those are nil, each margin is as
// it was fitted by itself.
func (m *model) encode(other []float64, s State) []float64 {
	q := make([]float64, m.size())
	if copy(q[:m.calibrationAt], other) == 0 {
		for _, g := range m.margins {
			g.encode(q[g.at+1:], 0, 0, g.basis.Mean)
		}
	}
	m.calibration.encode(q[m.calibrationAt:], s)
	return q
}

func (m *model) set(q []float64) {
	for _, g := range m.margins {
		g.logNoise = math.Log(g.basis.Noise) + q[g.at]
		g.set(q[g.at+1:])
		clear(g.pull)
	}
	m.calibration.set(q[m.calibrationAt:])
}

// residuals sets z to the normal scores of a panel.
func (m *model) residuals(from, to int) {
	for k, y := range m.y {
		m.z[k] = append(m.z[k][:0], y[from:to]...)
	}
	for k, g := range m.margins {
		z, perNoise := m.values[k].ColRange(from, to).VecT(m.z[k], g.coefficients), math.Exp(-g.logNoise)
		for i, y := range m.y[k][from:to] {
			z[i] = (y - z[i]) * perNoise
		}
	}
}

// logMargin returns the log density of a margin at score z, which is 0 if the
// margins are given.
func (m *model) logMargin(k int, z float64) float64 {
	const logRoot2Pi = 0.9189385332046727
	if len(m.margins) == 0 {
		return 0
	}
	return -z*z/2 - m.margins[k].logNoise - logRoot2Pi
}

// evaluate returns the log copula density of a panel, and its derivatives.
func (m *model) evaluate(from, to int) family.Scores {
	m.residuals(from, to)
	s := m.panelScores(to - from)
	m.family.Score(s, m.calibration.evaluate(from, to), m.z[0], m.z[1])
	return s
}

// likelihood holds the weighted log likelihood, the margins' part of it, and any
// penalty for leverage.
type likelihood struct{ joint, margins, leverage float64 }

// logDensity is the log posterior, as an mcmc.Target.
func (m *model) logDensity(q, grad []float64) float64 {
	fit, prior := m.posterior(q, grad)
	return fit.joint + prior + fit.leverage
}

// posterior returns the two parts of the log posterior, and sets grad to its gradient.
func (m *model) posterior(q, grad []float64) (fit likelihood, prior float64) {
	m.set(q)
	clear(grad)
	m.panels(func(from, to int) {
		s, weights := m.evaluate(from, to), m.weights[from:to]
		fit.joint += floats.Dot(weights, s.LogDensity)
		floats.Mul(s.DTau, weights)
		if m.penalizesLeverage {
			fit.leverage += m.leveragePenalty(from, to, s.DTau)
		}
		m.calibration.accumulate(from, to, s.DTau)
		for k, g := range m.margins {
			byMean, perNoise := [2][]float64{s.DZ1, s.DZ2}[k], math.Exp(-g.logNoise)
			var total, squares, byNoise float64
			for i, z := range m.z[k] {
				outward := weights[i] * (z - byMean[i])
				total, squares, byNoise = total+weights[i], squares+weights[i]*z*z, byNoise+outward*z
				byMean[i] = outward * perNoise
			}
			fit.margins += total*m.logMargin(k, 0) - squares/2
			grad[g.at] += byNoise - total
			m.values[k].ColRange(from, to).AddVec(g.pull, byMean)
		}
	})
	fit.joint += fit.margins
	for _, g := range m.margins {
		prior += marginNoisePrior.Add(q[g.at], &grad[g.at]) + g.logPrior(q[g.at+1:], grad[g.at+1:], g.pull)
	}
	return fit, prior + m.calibration.logPrior(q[m.calibrationAt:], grad[m.calibrationAt:])
}

// tauScores returns the derivative of each row's log likelihood in η at q.
func (m *model) tauScores(q []float64) []float64 {
	m.set(q)
	scores := make([]float64, 0, m.rows())
	m.panels(func(from, to int) {
		scores = append(scores, toLevelScores(m.evaluate(from, to).DTau, m.calibration.evaluate(from, to))...)
	})
	return scores
}
