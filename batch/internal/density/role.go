package density

import (
	"github.com/ogive-project/ogive/batch/internal/learner/boost"
	"github.com/ogive-project/ogive/batch/internal/learner/forest"
	"github.com/ogive-project/ogive/batch/internal/learner/lasso"
	"github.com/ogive-project/ogive/batch/internal/learner/mlp"
	"github.com/ogive-project/ogive/batch/learn"
	"github.com/ogive-project/ogive/schemas"
)

// role is the part that a regression plays in a density.
type role struct {
	seed       uint64
	candidates []candidate
	// A candidate stays only if it gains leastGain nats on the held-out rows,
	// and a multiple of leastRowGain more for each of them.
	leastGain, leastRowGain float64
	// allowance, in nats, keeps a candidate that few rows cannot rule out. Trees get
	// none, since they would multiply the memory of a small model.
	allowance float64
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

	// These were chosen on inner splits of the benchmark sets of docs/density.md.
	// Every tree costs time in every answer, so these have few and learn fast.
	deepBoost    = candidate{Learner: boost.Name, Params: learn.Params{Rounds: 200, Rate: 0.15}}
	shallowBoost = candidate{Learner: boost.Name, Params: learn.Params{Rounds: 200, Rate: 0.25, Size: 6}, Settings: "6 leaves"}
	briefBoost   = candidate{Learner: boost.Name, Params: learn.Params{Rounds: 50, Rate: 0.2, Size: 12}}

	everyShape = []candidate{mlpCandidate, forestCandidate, boostCandidate}
)

// The slowest candidates come first, so that the cores finish together. The gains
// and allowances trade accuracy against the time of an answer: at 0.002 nats a row,
// a learner must lower the error by 0.2% to stay.
var (
	locationRole = role{
		candidates:   []candidate{mlpCandidate, deepBoost, shallowBoost, forestCandidate, lassoCandidate},
		seed:         1,
		leastGain:    0.3,
		leastRowGain: 0.002,
		allowance:    3.3,
		work:         0.35,
	}
	spreadRole = role{
		candidates:   []candidate{briefBoost, lassoCandidate},
		seed:         2,
		leastRowGain: 0.001,
		work:         0.05,
	}
	networkRole = role{
		candidates: []candidate{mlpCandidate},
		seed:       3,
		work:       0.35,
	}
	atomsRole = role{
		candidates:   []candidate{briefBoost, lassoCandidate},
		seed:         4,
		leastGain:    2,
		leastRowGain: 0.001,
		work:         0.03,
	}

	// These fit a start's series. Beside other starts, the marginal one has the
	// part that they lack: it looks at a row's near neighbours.
	residualRole = role{
		candidates:   []candidate{briefBoost},
		seed:         5,
		leastGain:    3,
		leastRowGain: 0.003,
		tapered:      true,
		work:         0.05,
	}
	neighbourRole = role{
		candidates: []candidate{forestCandidate},
		seed:       6,
		leastGain:  2,
		tapered:    true,
		work:       0.12,
	}
	marginalRole = role{
		candidates:   everyShape,
		seed:         7,
		leastGain:    2,
		leastRowGain: 0.002,
		tapered:      true,
		work:         0.9,
	}
	uniformRole = role{
		candidates:   everyShape,
		seed:         8,
		leastGain:    1,
		leastRowGain: 0.002,
		plain:        true,
		work:         0.9,
	}
)

// These are the times of a boosted model's and a forest's answers, over an MLP's.
const (
	boostCost  = 2
	forestCost = 5
)

// cost returns the nats that a learner must gain on so many rows. It follows
// the cost of the learner's answers.
func (r role) cost(learner string, rows float64) float64 {
	switch learner {
	case boost.Name:
		return r.leastGain + boostCost*r.leastRowGain*rows
	case forest.Name:
		return r.leastGain + forestCost*r.leastRowGain*rows
	}
	return r.leastGain + r.leastRowGain*rows - r.allowance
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
