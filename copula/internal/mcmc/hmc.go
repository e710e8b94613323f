// Package mcmc explores a differentiable log density and judges the draws:
// a quasi-Newton climb to a mode, Hamiltonian Monte Carlo with a dense metric,
// effective sample size, split R̂, and Pareto-smoothed importance weights.
package mcmc

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/copula/internal/linalg"
)

// Target returns a log density at q, up to a constant, and sets grad to its
// gradient. It may return NaN or −∞ where the density is not defined.
type Target func(q, grad []float64) float64

const (
	// A trajectory lasts a uniform time between these, in posterior standard
	// deviations. At π/2 a Gaussian's draws would be independent; the jitter
	// prevents resonance, and the longer ones serve the slow directions.
	shortest = 1.2
	longest  = 2.6
	// maxLeaps bounds a transition's cost when the step has to be small.
	maxLeaps = 32
	// acceptance is the rate that tuning aims at, which is also Stan's default.
	acceptance = 0.8
)

// Chain is one Hamiltonian Monte Carlo chain.
type Chain struct {
	target   Target
	rng      *rand.Rand
	whitener linalg.Matrix
	step     float64
	// tuned counts the tuning transitions under the present metric.
	tuned int
	// Gradients counts the gradients that transitions have cost.
	Gradients int

	now, next       point
	momentum, force []float64
}

type point struct {
	q, grad []float64
	logp    float64
}

// NewChain starts a chain at q, under the identity metric.
func NewChain(target Target, q []float64, rng *rand.Rand) *Chain {
	n := len(q)
	c := &Chain{
		target: target, rng: rng, whitener: linalg.New(n, n), step: 0.25,
		now:      point{q: slices.Clone(q), grad: make([]float64, n)},
		next:     point{q: make([]float64, n), grad: make([]float64, n)},
		momentum: make([]float64, n), force: make([]float64, n),
	}
	for i := range n {
		c.whitener.Row(i)[i] = 1
	}
	c.now.logp = target(c.now.q, c.now.grad)
	return c
}

// SetMetric takes the whitener of the target's approximate precision matrix.
func (c *Chain) SetMetric(whitener linalg.Matrix) { c.whitener, c.tuned = whitener, 0 }

// Position returns the chain's state, which is valid until the next transition.
func (c *Chain) Position() []float64 { return c.now.q }

// Scatter moves the chain by a draw from the metric's Gaussian times scale,
// unless the density is undefined there. It sets chains apart before warm-up.
func (c *Chain) Scatter(scale float64) {
	c.refresh()
	floats.Scale(scale, c.momentum)
	copy(c.next.q, c.now.q)
	c.whitener.AddVecT(c.next.q, c.momentum)
	if c.next.logp = c.target(c.next.q, c.next.grad); c.next.logp > math.Inf(-1) {
		c.now, c.next = c.next, c.now
	}
}

// Tune makes a transition and adapts the step size, by stochastic
// approximation with a falling gain. Its states are not draws.
func (c *Chain) Tune() {
	gain := 3 / float64(c.tuned+4)
	c.step = min(c.step*math.Exp(gain*(c.Step()-acceptance)), 1)
	c.tuned++
}

// Review shortens the step if a long run had a mean acceptance far below the
// aim: the chain has reached a stiffer region than it was tuned in.
func (c *Chain) Review(accepted float64) {
	if accepted < acceptance-0.15 {
		c.step *= 0.65
	}
}

// Step makes a transition that leaves the target invariant, and returns its
// probability of acceptance.
func (c *Chain) Step() float64 {
	// An occasional short step frees a chain from a corner too stiff for the usual one.
	step := c.step * (1.2 - 0.95*math.Pow(c.rng.Float64(), 2))
	duration := shortest + (longest-shortest)*c.rng.Float64()
	c.refresh()
	before := c.now.logp - floats.Dot(c.momentum, c.momentum)/2
	c.leapfrog(step, int(min(math.Ceil(duration/step), maxLeaps)))
	after := c.next.logp - floats.Dot(c.momentum, c.momentum)/2

	probability := math.Exp(min(after-before, 0))
	if math.IsNaN(probability) {
		return 0
	}
	if c.rng.Float64() < probability {
		c.now, c.next = c.next, c.now
	}
	return probability
}

func (c *Chain) refresh() {
	for i := range c.momentum {
		c.momentum[i] = c.rng.NormFloat64()
	}
}

// leapfrog integrates from now to next, with the momentum in whitened coordinates.
func (c *Chain) leapfrog(step float64, leaps int) {
	copy(c.next.q, c.now.q)
	floats.AddScaled(c.momentum, step/2, c.whitener.Vec(c.force, c.now.grad))
	for leap := 1; leap <= leaps; leap++ {
		c.Gradients++
		floats.AddScaled(c.next.q, step, c.whitener.VecT(c.force, c.momentum))
		if c.next.logp = c.target(c.next.q, c.next.grad); !(c.next.logp > math.Inf(-1)) {
			return
		}
		kick := step
		if leap == leaps {
			kick /= 2
		}
		floats.AddScaled(c.momentum, kick, c.whitener.Vec(c.force, c.next.grad))
	}
}
