package density

import (
	"github.com/ogive-project/ogive/batch/learn"
	"github.com/ogive-project/ogive/batch/learn/boost"
	"github.com/ogive-project/ogive/batch/learn/forest"
	"github.com/ogive-project/ogive/batch/learn/lasso"
	"github.com/ogive-project/ogive/batch/learn/mlp"
	"github.com/ogive-project/ogive/schemas"
)

// role is the part that a regression plays in a density.
type role struct {
	name       string
	seed       uint64
	candidates []candidate
	// A candidate stays only if it gains leastGain nats on the held-out rows,
	// and a multiple of leastRowGain more for each of them.
	leastGain, leastRowGain float64
	// tapered gives each octave of the outputs weights of its own. plain keeps
	// a candidate whatever it gains, with weights that total 1.
	tapered, plain bool
	// work is the role's usual share of a fit's time.
	work float64
}

var (
	lassoCandidate  = candidate{Learner: lasso.Name}
	boostCandidate  = candidate{Learner: boost.Name}
	forestCandidate = candidate{Learner: forest.Name}
	mlpCandidate    = candidate{Learner: mlp.Name}

	// Every tree costs time in every answer, so these have few and learn fast.
	deepBoost    = candidate{Learner: boost.Name, Params: learn.Params{Rounds: 200, Rate: 0.15}}
	shallowBoost = candidate{Learner: boost.Name, Params: learn.Params{Rounds: 200, Rate: 0.25, Size: 6}, Settings: "6 leaves"}
	briefBoost   = candidate{Learner: boost.Name, Params: learn.Params{Rounds: 50, Rate: 0.2, Size: 12}}

	locationRole  = role{name: "loc", seed: 1, candidates: pick("loc", mlpCandidate, deepBoost, shallowBoost, forestCandidate, lassoCandidate), leastGain: K("lg", 0.3), leastRowGain: K("lrg", 0.002), work: 0.35}
	spreadRole    = role{name: "spread", seed: 2, candidates: pick("spread", briefBoost, lassoCandidate), leastGain: 4, leastRowGain: 0.001, work: 0.05}
	residualRole  = role{name: "resid", seed: 3, candidates: pick("resid", briefBoost), leastGain: 3, leastRowGain: K("rrg", 0.003), tapered: true, work: 0.05}
	neighbourRole = role{name: "marg", seed: 4, candidates: pick("marg", forestCandidate), leastGain: 2, tapered: true, work: 0.15}
	marginalRole  = role{name: "marg", seed: 4, candidates: []candidate{mlpCandidate, forestCandidate, boostCandidate}, leastGain: 2, leastRowGain: 0.002, tapered: true, work: 0.9}
	uniformRole   = role{name: "unif", seed: 5, candidates: marginalRole.candidates, leastGain: 1, leastRowGain: 0.002, plain: true, work: 0.9}
	networkRole   = role{name: "net", seed: 6, candidates: []candidate{mlpCandidate}, work: 0.35}
	atomsRole     = role{name: "atoms", seed: 7, candidates: []candidate{briefBoost, lassoCandidate}, leastGain: 2, leastRowGain: 0.001, work: 0.03}
)

// toll returns the nats that a learner must gain on so many rows. It follows
// the cost of the learner's answers.
func (r role) toll(learner string, rows float64) float64 {
	cost := 1.0
	switch learner {
	case boost.Name:
		cost = 2
	case forest.Name:
		cost = K("ftoll", 5)
	}
	return r.leastGain + cost*r.leastRowGain*rows
}

// restrict leaves a role the one learner that the spec names, if it names one.
// Without features every learner gives the mean, so one is enough then too.
func (f *fitter) restrict(r role) role {
	switch {
	case f.spec.Learner != schemas.Auto:
		r.candidates = []candidate{{Learner: f.spec.Learner}}
	case len(f.X.Levels) == 0:
		r.candidates = []candidate{boostCandidate}
	}
	return r
}
