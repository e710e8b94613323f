package copula

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/copula/family"
	"github.com/ogive-project/ogive/copula/internal/linalg"
	"github.com/ogive-project/ogive/copula/internal/mcmc"
	"github.com/ogive-project/ogive/copula/vec"
)

// validation is the leave-one-out performance of a sampled model.
type validation struct {
	score
	// joint holds log p(y₁, y₂ | the other rows) for each row.
	joint []float64
	// unreliable counts the rows whose importance weights have too long a tail to trust.
	unreliable int
}

// validate estimates
//
//	CVML  = Σ log p(y₁ᵢ, y₂ᵢ | D₋ᵢ)
//	CCVML = ½ Σ [log p(y₁ᵢ | y₂ᵢ, D₋ᵢ) + log p(y₂ᵢ | y₁ᵢ, D₋ᵢ)]
//
// from the draws. Weighting each by the inverse of a row's likelihood removes
// that row from the posterior. Those weights have long tails, so they are smoothed.
func (s *sampler) validate(ctx context.Context) (validation, error) {
	p, most := s.problem, 600
	if p.rows() > manyRows {
		most = 100 // no one row matters much
	}
	draws := s.thinned(most)
	joint, margins, shapes := make([]float64, p.rows()), make([]float64, p.rows()), make([]float64, p.rows())
	err := s.each(ctx, len(s.chains), func(c int) error {
		var smoother mcmc.Smoother
		weights, scratch := make([]float64, len(draws)), make([]float64, len(draws))
		terms := newTerms(panelRows, len(draws))
		p.panels(func(from, to int) {
			if from/panelRows%len(s.chains) != c || ctx.Err() != nil {
				return
			}
			s.chains[c].model.fillTerms(terms, draws, from, to)
			for i := from; i < to; i++ {
				both := terms.joint.Row(i - from)
				shapes[i] = smoother.Smooth(floats.ScaleTo(weights, -p.weights[i]*p.discount, both))
				joint[i] = logMean(both, weights, scratch)
				for _, margin := range terms.margins {
					margins[i] += logMean(margin.Row(i-from), weights, scratch)
				}
			}
		})
		return ctx.Err()
	})
	cvml := floats.Dot(p.weights, joint)
	const longTail = 0.7 // the Pareto shape beyond which Vehtari and others distrust the weights
	unreliable := floats.Count(func(shape float64) bool { return shape > longTail }, shapes)
	return validation{score{cvml, cvml - floats.Dot(p.weights, margins)/2}, joint, unreliable}, err
}

// terms holds the log densities of some rows, one column a draw.
type terms struct {
	joint   linalg.Matrix
	margins [2]linalg.Matrix
}

func newTerms(rows, draws int) terms {
	return terms{linalg.New(rows, draws), [2]linalg.Matrix{linalg.New(rows, draws), linalg.New(rows, draws)}}
}

func (m *model) fillTerms(dst terms, draws [][]float64, from, to int) {
	logCopula := m.scores.LogDensity[:to-from]
	for t, q := range draws {
		m.set(q)
		m.residuals(from, to)
		m.family.Score(family.Scores{LogDensity: logCopula}, m.calibration.evaluate(from, to), m.z[0], m.z[1])
		for i, c := range logCopula {
			first, second, at := m.logMargin(0, m.z[0][i]), m.logMargin(1, m.z[1][i]), i*len(draws)+t
			dst.joint.Data[at], dst.margins[0].Data[at], dst.margins[1].Data[at] = first+second+c, first, second
		}
	}
}

// logMean returns the logarithm of the weighted mean of exp(logs).
func logMean(logs, weights, scratch []float64) float64 {
	top := relative(scratch, logs)
	// The sum underflows only if the draws differ by hundreds of nats. It is then
	// the least of them that the weights favour.
	return max(top+math.Log(floats.Dot(scratch, weights)), floats.Min(logs))
}

// relative sets dst to exp(logs) over the greatest of them, and returns its logarithm.
func relative(dst, logs []float64) float64 {
	top := floats.Max(logs)
	for t, v := range logs {
		dst[t] = v - top
	}
	vec.Exp(dst, dst)
	return top
}
