package copula

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/ogive-project/ogive/copula/family"
	"github.com/ogive-project/ogive/copula/internal/linalg"
	"github.com/ogive-project/ogive/copula/internal/mcmc"
	"github.com/ogive-project/ogive/copula/vec"
)

// score is a model's two cross-validated criteria.
type score struct{ cvml, ccvml float64 }

// moved returns the score changed by as much as from differs from to.
func (s score) moved(from, to score) score {
	return score{s.cvml + to.cvml - from.cvml, s.ccvml + to.ccvml - from.ccvml}
}

// mode is a peak of one model's posterior, scored by the Laplace approximation.
// That costs a hundredth of sampling, so every model is scored this way first.
type mode struct {
	family *variant
	State
	q []float64
	score
	// evidence is the log marginal likelihood, up to a constant of the problem.
	// It is −∞ if the model could not be fitted.
	evidence float64
	// wald is each entry of the direction over its standard error, squared.
	wald []float64
	// whitener is that of the posterior's precision at q.
	whitener linalg.Matrix
}

// climb finds the peak nearest to a state, with the margins of the parameters from.
func (p *problem) climb(f *variant, from []float64, start State) *mode {
	const (
		rounds  = 5   // of a fresh metric and a climb under it; most peaks take two
		settled = 0.5 // nats left to gain, below the Laplace approximation's own error
	)
	m := newModel(p, f, start.Columns)
	m.penalizesLeverage = len(m.margins) > 0
	q := m.encode(from, start)
	grad := make([]float64, len(q))
	failed := &mode{family: f, State: start, q: q, score: score{math.Inf(-1), math.Inf(-1)}, evidence: math.Inf(-1)}
	height := m.logDensity(q, grad)
	for round := 1; linalg.Finite(height); round++ {
		whole, prior := m.information(q)
		whitener, logDet, ok := whole.Whitener()
		if !ok {
			break
		}
		// Near the peak, half the squared whitened gradient is the height left to gain.
		fit, _ := m.posterior(q, grad)
		whitener.Vec(grad, append([]float64(nil), grad...))
		if round > 1 && floats.Dot(grad, grad)/2 < settled || round == rounds {
			peak := &mode{family: f, State: m.calibration.decode(q[m.calibrationAt:], start.Columns), q: q, whitener: whitener}
			peak.evidence = height - fit.leverage - logDet/2 + m.calibration.logDirectionDensity()
			peak.estimateScores(m, fit, whitener.T().Gram(), prior)
			return peak
		}
		height = mcmc.Ascent{Whitener: whitener, Reach: math.Inf(1), Steps: 8 * round, Tolerance: 0.01}.Climb(m.logDensity, q)
	}
	return failed
}

// leveragePenalty returns Σ leverage·log(1 − τ²) over a panel, and adds its derivatives to byTau.
//
// The higher τ is, the more tightly the rows pin the margins' means, and the
// less posterior mass lies under a peak of a given height. This is that loss, to
// first order. Without it a climb runs off to a spike, where the margins bend to
// make a few rows agree and τ goes to 1 there.
func (m *model) leveragePenalty(from, to int, byTau []float64) float64 {
	tau, leverage, logs := m.calibration.evaluate(from, to), m.leverage[from:to], m.scores.LogDensity[:to-from]
	for i, h := range leverage {
		t := tau[min(i, len(tau)-1)]
		logs[i] = 1 - t*t
		byTau[i] -= 2 * h * t / logs[i]
	}
	vec.Log(logs, logs)
	return floats.Dot(leverage, logs)
}

// estimateScores estimates the criteria. To first order, leaving each row out in turn
// costs the log likelihood one nat for each effective parameter.
func (peak *mode) estimateScores(m *model, fit likelihood, covariance, prior linalg.Matrix) {
	peak.cvml = fit.joint - (float64(covariance.Rows) - floats.Dot(covariance.Data, prior.Data))
	margins, weight := fit.margins, floats.Sum(m.weights)
	for _, g := range m.margins {
		margins -= 2 * weight * covariance.Row(g.at)[g.at]
		for j, power := range g.basis.Power {
			at := g.at + 1 + hyperparameters + j
			margins -= weight * power * g.scale[j] * g.scale[j] * math.Exp(-2*g.logNoise) * covariance.Row(at)[at]
		}
	}
	peak.ccvml = peak.cvml - margins/2
	for at := len(peak.q) - len(peak.Columns); at < len(peak.q); at++ {
		peak.wald = append(peak.wald, peak.q[at]*peak.q[at]/covariance.Row(at)[at])
	}
}

// approximateDraws returns draws from the Gaussian at the peak. They form a Latin
// hypercube, so a constant's are just its quantiles.
func (peak *mode) approximateDraws(count int, rng *rand.Rand) [][]float64 {
	white := linalg.New(count, len(peak.q))
	for j := range peak.q {
		for t, rank := range rng.Perm(count) {
			white.Row(t)[j] = family.At((float64(rank) + 0.5) / float64(count)).Score()
		}
	}
	draws := make([][]float64, count)
	for t := range draws {
		draws[t] = slices.Clone(peak.q)
		peak.whitener.AddVecT(draws[t], white.Row(t))
	}
	return draws
}

// firstLevel returns the η of a Gaussian copula on the margins fitted by themselves.
func (p *problem) firstLevel() (float64, error) {
	z := p.y
	for k, basis := range p.bases {
		z[k] = p.values[k].VecT(make([]float64, p.rows()), basis.Mean)
		floats.SubTo(z[k], p.y[k], z[k])
	}
	rho := stat.Correlation(z[0], z[1], p.weights)
	if math.IsNaN(rho) {
		rho = 0
	}
	return math.Atanh(math.Asin(min(max(rho, -0.9999), 0.9999)) * 2 / math.Pi), checkDependence(z, p.weights)
}
