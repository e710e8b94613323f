package copula

import (
	"context"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/copula/internal/gp"
	"github.com/ogive-project/ogive/copula/internal/linalg"
	"github.com/ogive-project/ogive/copula/internal/mcmc"
)

const (
	// probes is at how many rows τ(x) is watched for convergence.
	probes = 24
	// settledRHat is the R̂ above which sampling goes on. It is about what chains
	// that have mixed show at an effective sample size of 200.
	settledRHat = 1.02
	// poorRHat is the R̂ above which a fit warns, by the usual convention.
	poorRHat = 1.05
)

// chain is one Markov chain on the joint posterior, with its draws.
type chain struct {
	*mcmc.Chain
	model *model
	// draws holds the parameters, and traces τ at each probe.
	draws  [][]float64
	traces [][]float64
}

// sampler runs several chains on one model.
type sampler struct {
	pool
	*mode
	problem *problem
	chains  []*chain
	// ess and rhat are the worst over the probes.
	ess, rhat float64
}

// newSampler starts a chain at each of the peaks in turn, and warms them up. The
// peaks belong to one model, and the first is the highest.
func newSampler(ctx context.Context, workers pool, p *problem, peaks []*mode, chains int, rng *rand.Rand) (*sampler, error) {
	s := &sampler{pool: workers, mode: peaks[0], problem: p, rhat: math.Inf(1)}
	for i := range chains {
		m := newModel(p, s.family, s.Columns)
		own := rand.New(rand.NewPCG(rng.Uint64(), rng.Uint64()))
		s.chains = append(s.chains, &chain{
			Chain: mcmc.NewChain(m.logDensity, peaks[i%len(peaks)].q, own), model: m, traces: make([][]float64, min(probes, p.rows())),
		})
	}
	return s, s.each(ctx, chains, func(i int) error { return s.chains[i].warmUp(ctx) })
}

// warmUp tunes the step size, under a metric that is the information averaged
// over the states of the stage before.
func (c *chain) warmUp(ctx context.Context) error {
	stages, every := []int{12, 20, 24}, 4
	if c.model.rows() > manyRows {
		stages, every = []int{12, 18}, 12 // the posterior is nearly Gaussian
	}
	sum, _ := c.model.information(c.Position())
	count := 1.0
	for stage, length := range stages {
		floats.Scale(1/count, sum.Data)
		if whitener, _, ok := sum.Whitener(); ok {
			c.SetMetric(whitener)
		}
		if stage == 0 {
			c.Scatter(1)
		}
		clear(sum.Data)
		count = 0
		for i := 1; i <= length; i++ {
			if err := ctx.Err(); err != nil {
				return err
			}
			if c.Tune(); i%every == 0 && stage < len(stages)-1 {
				information, _ := c.model.information(c.Position())
				floats.Add(sum.Data, information.Data)
				count++
			}
		}
	}
	c.Gradients = 0
	return nil
}

func (c *chain) draw(ctx context.Context, count int) error {
	m := c.model
	rows := linalg.Spaced(m.rows(), len(c.traces))
	accepted := 0.0
	for range count {
		if err := ctx.Err(); err != nil {
			return err
		}
		accepted += c.Step()
		q := append([]float64(nil), c.Position()...)
		c.draws = append(c.draws, q)
		m.calibration.set(q[m.calibrationAt:])
		for j, row := range rows {
			c.traces[j] = append(c.traces[j], m.calibration.evaluate(row, row+1)[0])
		}
	}
	c.Review(accepted / float64(count))
	return nil
}

// advance draws until the chains agree and have the given effective size. It gives
// up once they have cost budget gradients for each unit of that size.
func (s *sampler) advance(ctx context.Context, ess, budget int) error {
	const least = 20 // draws in a batch, so that each half-chain has ten
	for s.ess < float64(ess) || s.rhat > settledRHat {
		have, spent := len(s.chains[0].draws), 0
		for _, c := range s.chains {
			spent += c.Gradients
		}
		count := max(ess/len(s.chains)/2, least)
		if have > 0 {
			affordable := (budget*ess - spent) * have / spent
			if affordable < least/2 {
				break
			}
			wanted := int(float64(have) * (1.05*float64(ess)/s.ess - 1))
			count = min(max(min(wanted, max(have/2, count)), least), affordable)
		}
		if err := s.each(ctx, len(s.chains), func(i int) error { return s.chains[i].draw(ctx, count) }); err != nil {
			return err
		}
		s.diagnose()
	}
	return nil
}

func (s *sampler) diagnose() {
	s.ess, s.rhat = math.Inf(1), 0
	traces := make([][]float64, len(s.chains))
	for j := range s.chains[0].traces {
		for i, c := range s.chains {
			traces[i] = c.traces[j]
		}
		ess, rhat := mcmc.Diagnose(traces)
		s.ess, s.rhat = min(s.ess, ess), max(s.rhat, rhat)
	}
}

func (s *sampler) count() int { return len(s.chains) * len(s.chains[0].draws) }

// thinned returns at most so many draws, evenly spaced over all the chains.
func (s *sampler) thinned(most int) [][]float64 {
	var all [][]float64
	for _, c := range s.chains {
		all = append(all, c.draws...)
	}
	return linalg.Pick(all, linalg.Spaced(len(all), most))
}

// regression summarises the draws of margin k.
func (s *sampler) regression(k int, draws [][]float64) (gp.Regression, error) {
	m := s.chains[0].model
	g := m.margins[k]
	coefficients, noises := linalg.New(len(draws), len(g.coefficients)), make([]float64, len(draws))
	for t, q := range draws {
		m.set(q)
		copy(coefficients.Row(t), g.coefficients)
		noises[t] = math.Exp(g.logNoise)
	}
	return g.basis.Regression(coefficients, noises)
}
