package copula

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/ogive-project/ogive/copula/family"
)

// drawProcess sets q to a draw from a process's prior.
func drawProcess(p *process, q []float64, rng *rand.Rand) {
	logAmplitude := p.amplitude.Mean + p.amplitude.SD*rng.NormFloat64()
	shape := 1 / (p.length.SD * p.length.SD)
	logLength := p.length.Mean - math.Log(distuv.Gamma{Alpha: shape, Beta: shape, Src: rng}.Rand())
	coefficients := make([]float64, len(p.precision))
	p.spectrum(coefficients, make([]float64, len(coefficients)), logLength)
	for j, logVariance := range coefficients {
		coefficients[j] = math.Exp(logAmplitude+logVariance/2) * rng.NormFloat64()
	}
	p.encode(q, logAmplitude, logLength, coefficients)
}

// simulate draws all the parameters from their priors, and then the targets.
func simulate(m *model, rng *rand.Rand) []float64 {
	q := make([]float64, m.size())
	for _, g := range m.margins {
		q[g.at] = marginNoisePrior.SD * rng.NormFloat64()
		drawProcess(g.process, q[g.at+1:], rng)
	}
	own := q[m.calibrationAt:]
	own[0] = levelPrior.SD * rng.NormFloat64()
	drawProcess(m.calibration.curve, own[1:], rng)
	own[directionAt], own[directionAt+1] = math.Sincos(2 * math.Pi * rng.Float64())

	m.set(q)
	for k, g := range m.margins {
		m.values[k].VecT(m.y[k], g.coefficients)
	}
	for i, tau := range m.calibration.evaluate(0, m.rows()) {
		u, v := m.family.Sample(rng, tau)
		m.y[0][i] += math.Exp(m.margins[0].logNoise) * u.Score()
		m.y[1][i] += math.Exp(m.margins[1].logNoise) * v.Score()
	}
	return q
}

var watchedNames = []string{
	"tau at a row", "level", "amplitude", "length scale", "direction",
	"noise", "margin's amplitude", "margin's length scale", "margin's mean", "log likelihood",
}

func watched(m *model, q []float64) []float64 {
	fit, _ := m.posterior(q, make([]float64, len(q)))
	own, g := q[m.calibrationAt:], m.margins[0]
	return []float64{
		m.calibration.tau[0], own[0], own[1], own[2], math.Abs(own[directionAt] / own[directionAt+1]),
		q[g.at], q[g.at+1], q[g.at+2], m.z[1][0] * math.Exp(m.margins[1].logNoise), fit.joint,
	}
}

// calibrationPValues runs simulation-based calibration. If the parameters come
// from the prior and the sampler is right, the rank of each true value among the
// draws is uniform. The likelihood is raised to the given power.
func calibrationPValues(t *testing.T, replicates int, power float64) (pValues []float64) {
	const rows, bins, perBin = 30, 5, 4
	p := mustPose(t, law{family.Gumbel, 0, 2, wave}.draw(t, rows, 3))
	f, columns, rng := variantOf(family.Gumbel), []int{0, 1}, rand.New(rand.NewPCG(3, 3))
	m, counts := newModel(p, f, columns), make([][bins]float64, len(watchedNames))
	for range replicates {
		// The truth is itself a draw from the posterior, and so a fair start.
		q := simulate(m, rng)
		fitted := p.discounted(1 / power)
		own := newModel(fitted, f, columns)
		start := &mode{family: f, State: m.calibration.decode(q[m.calibrationAt:], columns), q: slices.Clone(q)}
		own.calibration.encode(start.q[m.calibrationAt:], start.State)
		for k, g := range own.margins {
			g.encode(start.q[g.at+1:], q[g.at+1], q[g.at+2], m.margins[k].coefficients)
		}
		s, err := newSampler(t.Context(), 1, fitted, []*mode{start}, 2, rng)
		if err == nil {
			err = s.advance(t.Context(), 100, 10)
		}
		if err != nil {
			t.Fatal(err)
		}
		truth, ranks := watched(m, q), make([]int, len(watchedNames))
		for _, draw := range s.thinned(bins*perBin - 1) {
			for j, v := range watched(own, draw) {
				if j == len(truth)-1 {
					v /= power
				}
				if v < truth[j] {
					ranks[j]++
				}
			}
		}
		for j, rank := range ranks {
			counts[j][rank/perBin]++
		}
	}
	expected := slices.Repeat([]float64{float64(replicates) / bins}, bins)
	for _, count := range counts {
		pValues = append(pValues, distuv.ChiSquared{K: bins - 1}.Survival(stat.ChiSquare(count[:], expected)))
	}
	return pValues
}

func TestSamplerIsCalibrated(t *testing.T) {
	const alarm = 0.001 // for each of ten quantities
	pValues := calibrationPValues(t, 200, 1)
	t.Logf("p-values: %.3f", pValues)
	for j, p := range pValues {
		if p < alarm {
			t.Errorf("the ranks of the %s are not uniform: p = %.2g", watchedNames[j], p)
		}
	}
	if p := slices.Min(calibrationPValues(t, 30, 2)); p > alarm {
		t.Errorf("a sampler that counts each row twice passed, with p = %.2g", p)
	}
}

func sampleFrom(t *testing.T, p *problem, peak *mode, ess int) *sampler {
	s, err := newSampler(t.Context(), 1, p, []*mode{p.climb(peak.family, peak.q, peak.State)}, 2, rand.New(rand.NewPCG(4, 4)))
	if err == nil {
		err = s.advance(t.Context(), ess, 20)
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// predictive returns log p(y₁, y₂), log p(y₁) and log p(y₂) of a row, as plain means over the draws.
func predictive(s *sampler, row int) (joint, first, second float64) {
	draws := s.thinned(s.count())
	terms := newTerms(1, len(draws))
	s.chains[0].model.fillTerms(terms, draws, row, row+1)
	mean := func(logs []float64) float64 { return floats.LogSumExp(logs) - math.Log(float64(len(draws))) }
	return mean(terms.joint.Data), mean(terms.margins[0].Data), mean(terms.margins[1].Data)
}

func TestCVMLAgreesWithRefits(t *testing.T) {
	const (
		rows     = 80
		wholeESS = 300
		refitESS = 150
	)
	p := mustPose(t, law{family.Frank, 0, 2, wave}.draw(t, rows, 4))
	peak := p.climb(variantOf(family.Frank), nil, State{Level: 0.6, Columns: []int{0, 1}, Direction: []float64{2, -1}, LogAmplitude: -1})
	whole := sampleFrom(t, p, peak, wholeESS)
	estimate, err := whole.validate(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var exact score
	var inSample float64
	for i := range rows {
		without := *p
		without.weights = slices.Clone(p.weights)
		without.weights[i] = 0
		joint, first, second := predictive(sampleFrom(t, &without, peak, refitESS), i)
		exact.cvml += joint
		exact.ccvml += joint - (first+second)/2
		joint, _, _ = predictive(whole, i)
		inSample += joint
	}
	t.Logf("refits %.1f, importance weights %.1f, Laplace %.1f, in sample %.1f", exact, estimate.score, peak.score, inSample)
	// The in-sample score's optimism is, to first order, the sum over the rows of the
	// posterior variance of a row's log density: about 20 nats here. So the Monte
	// Carlo variance of either estimate is that over its effective sample size, and
	// their difference has a standard error of 0.45. Smoothing also caps the importance
	// weights of the largest 3/√n of n draws, an eighth of them. Allowing it to leave
	// in a twentieth of the optimism gives a tolerance near 2.4.
	optimism := inSample - exact.cvml
	tolerance := 3*math.Sqrt(optimism/wholeESS+optimism/refitESS) + optimism/20
	if math.Abs(estimate.cvml-exact.cvml) > tolerance || math.Abs(estimate.ccvml-exact.ccvml) > tolerance {
		t.Errorf("CVML and CCVML are %.1f, and by refits %.1f", estimate.score, exact)
	}
	// The Laplace approximation only screens models. With so few rows it is too kind.
	if slack := optimism / 2; math.Abs(peak.cvml-exact.cvml) > slack || math.Abs(peak.ccvml-exact.ccvml) > slack {
		t.Errorf("the Laplace approximation gives %.1f, and refits %.1f", peak.score, exact)
	}
	if inSample < exact.cvml+8 {
		t.Errorf("the in-sample score %.1f is too near %.1f for this test to tell them apart", inSample, exact.cvml)
	}
}
