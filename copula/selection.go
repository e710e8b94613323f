package copula

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

const (
	// strong is a log Bayes factor, in nats, that counts as strong evidence, and
	// supportive one that counts as positive (Kass and Raftery, 1995).
	strong     = 3
	supportive = 1

	// The rest were set by hand, and checked on the scenarios of docs/copula.md.

	// closeFamily is how near, in nats of CVML, another family must come by the
	// Laplace approximation to be sampled too.
	closeFamily = 1
	// closeConstant is the same for a constant, whose gap from an index is
	// approximated less well.
	closeConstant = 10
	// maxSampled bounds the families that are sampled.
	maxSampled = 3
	// briefESS is the effective sample size at which models are compared.
	briefESS = 100
	// briefError is the Monte Carlo error of such a run's CVML, in nats.
	briefError = 1.5
	// The budgets are in gradients for each unit of effective sample size. A brief
	// run has briefBudget. The served model has mostBudget up to a thousand rows,
	// and less in proportion beyond, down to leastBudget.
	briefBudget = 20
	mostBudget  = 100
	leastBudget = 11
)

// sampledModel is a model with its chains, and its scores from their draws.
type sampledModel struct {
	*sampler
	validation validation
}

// selection is the outcome of all the comparisons.
type selection struct {
	*search
	test *testResult
	// sampled has the served model first.
	sampled []sampledModel
}

// selectModel samples the best model by the Laplace approximation, and then any that
// might still beat it, all briefly. The one with the best CVML is sampled at length.
func (f *fitter) selectModel(ctx context.Context, s *search, test *testResult) (*selection, error) {
	budget := min(max(mostBudget*1000/s.rows(), leastBudget), mostBudget)
	c := &selection{search: s, test: test}
	for m := c.next(f.Calibration); m != nil; m = c.next(f.Calibration) {
		sampler, err := s.newSampler(ctx, m, f.Chains, f.random(chainStream, len(c.sampled)))
		if err != nil {
			return nil, err
		}
		added := sampledModel{sampler: sampler}
		if err := added.extend(ctx, min(briefESS, f.ESS), min(briefBudget, budget)); err != nil {
			return nil, err
		}
		if len(c.sampled) == 0 || c.beats(added.scored(), c.sampled[0].scored()) {
			c.sampled = slices.Insert(c.sampled, 0, added)
		} else {
			c.sampled = append(c.sampled, added)
		}
		f.tell(0.6 + 0.07*float64(len(c.sampled)))
	}
	// Smoothed importance weights are optimistic on a short run, so the models are
	// compared at equal effort, and all their scores move with the winner's.
	winner := &c.sampled[0]
	before := winner.validation.score
	if err := winner.extend(ctx, f.ESS, budget); err != nil {
		return nil, err
	}
	for i := range c.sampled[1:] {
		other := &c.sampled[1+i].validation
		other.score = other.moved(before, winner.validation.score)
	}
	return c, nil
}

func (m *sampledModel) extend(ctx context.Context, ess, budget int) (err error) {
	before := m.count()
	if err = m.advance(ctx, ess, budget); err != nil || m.count() == before {
		return err
	}
	m.validation, err = m.validate(ctx)
	return err
}

// scored returns the model with the scores of its draws.
func (m *sampledModel) scored() *mode {
	scored := *m.mode
	scored.score = m.validation.score
	return &scored
}

// beats reports whether a model displaces the leader. Another family must win
// by more than the Monte Carlo error of a brief run; a constant need only win.
func (c *selection) beats(m, leader *mode) bool {
	lead := c.penalized(m) - c.penalized(leader)
	return lead > briefError || lead > 0 && m.calibration() != leader.calibration()
}

// supported reports whether the data speak for an index: the Bayes factor does, or
// the permutation test does and that is not strongly against it. CVML alone would
// not do: it favours whichever direction best fits the noise about half the time.
func (c *selection) supported() bool {
	factor := c.logBayesFactor()
	return factor > supportive || factor > -strong && c.test != nil && c.test.predicts
}

// preferred returns the models, the best first, of the calibration to serve.
func (c *selection) preferred(asked Calibration) []*mode {
	if len(c.index) > 0 && (asked == Index || asked == Auto && c.supported()) {
		return c.index
	}
	return c.constant
}

// next returns the next model to sample, or nil if there is none.
func (c *selection) next(asked Calibration) *mode {
	modes := c.preferred(asked)
	if len(c.sampled) == 0 {
		return modes[0]
	}
	if c.resumed {
		return nil
	}
	done := func(m *mode) bool {
		return slices.ContainsFunc(c.sampled, func(s sampledModel) bool { return sameShape(s.mode, m) && s.calibration() == m.calibration() })
	}
	lead := c.penalized(c.sampled[0].scored())
	for _, m := range modes {
		if !done(m) && len(c.sampled) < maxSampled && c.rows() <= manyRows && c.penalized(m) > lead-closeFamily {
			return m
		}
	}
	if flat := c.constant[0]; asked == Auto && !done(flat) && c.penalized(flat) > lead-closeConstant {
		return flat
	}
	return nil
}

// sameShape reports whether two models' families differ at most in ν.
func sameShape(a, b *mode) bool {
	return a.family.Kind() == b.family.Kind() && a.family.Rotation() == b.family.Rotation()
}

// newSampler starts chains on a model. If another direction is nearly as
// probable, every second chain starts there, so that R̂ can show it.
func (s *search) newSampler(ctx context.Context, m *mode, chains int, rng *rand.Rand) (*sampler, error) {
	const (
		nearly = 1.5 // nats of evidence: the other peak has at least a fifth of the mass
		alike  = 0.9 // the cosine of 26°, within which a chain crosses by itself
	)
	peaks := []*mode{m}
	for _, other := range s.otherPeaks {
		start, ok := other.over(m.Columns)
		if !ok || len(m.Columns) < 2 || len(peaks) > 1 {
			continue
		}
		peak := s.climb(m.family, m.q, start)
		if peak.evidence > m.evidence-nearly && math.Abs(cosine(peak.Direction, m.Direction)) < alike {
			peaks = append(peaks, peak)
		}
	}
	return newSampler(ctx, s.pool, s.problem, peaks, chains, rng)
}

// reason says why a calibration is served.
func (c *selection) reason(served, asked Calibration) string {
	switch {
	case served == asked:
		return "it was asked for"
	case len(c.index) == 0 && c.x.Rows > 0 && (c.screens || c.resumed):
		return "no covariate shows an effect on tau"
	case len(c.index) == 0:
		return "no covariate varies"
	}
	facts := fmt.Sprintf("the log Bayes factor for a varying tau is %.1f", c.logBayesFactor())
	if c.test != nil {
		facts += fmt.Sprintf(", and the permutation test gives p = %.3f", c.test.EvidenceCVML)
	}
	switch {
	case served == Index:
		return "the data support a varying tau: " + facts
	case c.supported():
		return "a constant tau predicts as well by CVML, though " + facts
	}
	return "the data give too little support to a varying tau: " + facts
}
