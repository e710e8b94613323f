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
	// and leastRowGain more for each of them.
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
	shallowBoost    = candidate{Learner: boost.Name, Params: learn.Params{Size: 5}, Settings: "5 leaves"}

	locationRole = role{name: "loc", seed: 1, candidates: pick("loc", mlpCandidate, boostCandidate, shallowBoost, forestCandidate, lassoCandidate), leastGain: K("lg", 0.3), leastRowGain: K("lrg", 0.002), work: 0.35}
	spreadRole   = role{name: "spread", seed: 2, candidates: pick("spread", shallowBoost, lassoCandidate), leastGain: 2, leastRowGain: 0.001, work: 0.05}
	residualRole = role{name: "resid", seed: 3, candidates: pick("resid", boostCandidate), leastGain: 3, leastRowGain: 0.002, tapered: true, work: 0.1}
	marginalRole = role{name: "marg", seed: 4, candidates: pick("marg", forestCandidate, boostCandidate), leastGain: 2, leastRowGain: 0.004, tapered: true, work: 0.25}
	uniformRole  = role{name: "unif", seed: 5, candidates: []candidate{forestCandidate, boostCandidate, mlpCandidate}, leastGain: 1, leastRowGain: 0.002, plain: true, work: 0.9}
	networkRole  = role{name: "net", seed: 6, candidates: []candidate{mlpCandidate}, work: 0.2}
	atomsRole    = role{name: "atoms", seed: 7, candidates: []candidate{boostCandidate, lassoCandidate}, leastGain: 2, leastRowGain: 0.001, work: 0.03}
)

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
