package copula

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

const (
	// strong is a difference, in nats, that counts as strong evidence.
	strong = 3
	// supportive is the log Bayes factor above which an index is considered.
	supportive = 1
	// closeFamily and closeConstant are the leads, in nats of CVML, that the
	// Laplace approximation cannot be trusted with.
	closeFamily, closeConstant = 1, 10
	// maxFamilies bounds the families that are sampled.
	maxFamilies = 3
)

// finalist is a model that was sampled.
type finalist struct {
	*sampler
	validation validation
}

// contest is the outcome of all the comparisons.
type contest struct {
	*search
	test *verdict
	// finalists has the served model first.
	finalists []finalist
}

// contest samples the best model by the Laplace approximation, and then any that
// might still beat it, all briefly. The one with the best CVML is sampled at length.
func (f *fitter) contest(ctx context.Context, s *search, test *verdict) (*contest, error) {
	const brief, briefPatience, patience, leastPatience = 100, 20, 100, 11
	affordable := min(max(patience*1000/s.rows(), leastPatience), patience)
	c := &contest{search: s, test: test}
	for m := c.challenger(f.Calibration); m != nil; m = c.challenger(f.Calibration) {
		sampler, err := s.newSampler(ctx, m, f.Chains, f.random(chainStream, len(c.finalists)))
		if err != nil {
			return nil, err
		}
		entrant := finalist{sampler: sampler}
		if err := entrant.extend(ctx, min(brief, f.ESS), min(briefPatience, affordable)); err != nil {
			return nil, err
		}
		if len(c.finalists) == 0 || c.beats(entrant.judged(), c.finalists[0].judged()) {
			c.finalists = slices.Insert(c.finalists, 0, entrant)
		} else {
			c.finalists = append(c.finalists, entrant)
		}
		f.tell(0.6 + 0.07*float64(len(c.finalists)))
	}
	// Smoothed importance weights flatter a short run, so the models are compared
	// at equal effort, and all their scores move with the winner's.
	winner := &c.finalists[0]
	before := winner.validation.score
	if err := winner.extend(ctx, f.ESS, affordable); err != nil {
		return nil, err
	}
	for i := range c.finalists[1:] {
		other := &c.finalists[1+i].validation
		other.score = other.moved(before, winner.validation.score)
	}
	return c, nil
}

func (f *finalist) extend(ctx context.Context, ess, patience int) (err error) {
	before := f.count()
	if err = f.advance(ctx, ess, patience); err != nil || f.count() == before {
		return err
	}
	f.validation, err = f.validate(ctx)
	return err
}

// judged returns the model with its sampled scores.
func (f *finalist) judged() *mode {
	m := *f.mode
	m.score = f.validation.score
	return &m
}

// beats reports whether a challenger displaces the leader. Another family must win
// by more than the Monte Carlo error of a brief run; a constant need only win.
func (c *contest) beats(challenger, leader *mode) bool {
	const noise = 1.5 // nats
	lead := c.merit(challenger) - c.merit(leader)
	return lead > noise || lead > 0 && challenger.calibration() != leader.calibration()
}

// supported reports whether the data speak for an index: the Bayes factor does, or
// the permutation test does and that is not strongly against it. CVML alone would
// not do: it favours whichever direction best fits the noise about half the time.
func (c *contest) supported() bool {
	factor := c.logBayesFactor()
	return factor > supportive || factor > -strong && c.test != nil && c.test.predicts
}

// challenger returns the next model to sample, or nil if there is none.
func (c *contest) challenger(asked Calibration) *mode {
	modes := c.constant
	if len(c.index) > 0 && (asked == Index || c.supported()) {
		modes = c.index
	}
	if len(c.finalists) == 0 {
		return modes[0]
	}
	sampled := func(m *mode) bool {
		return slices.ContainsFunc(c.finalists, func(f finalist) bool { return sameShape(f.mode, m) && f.calibration() == m.calibration() })
	}
	lead := c.merit(c.finalists[0].judged())
	for _, m := range modes {
		if !sampled(m) && len(c.finalists) < maxFamilies && c.rows() <= manyRows && c.merit(m) > lead-closeFamily {
			return m
		}
	}
	if flat := c.constant[0]; asked == Auto && !sampled(flat) && c.merit(flat) > lead-closeConstant {
		return flat
	}
	return nil
}

// sameShape reports whether two models' families differ at most in ν.
func sameShape(a, b *mode) bool {
	return a.family.Kind() == b.family.Kind() && a.family.Rotation() == b.family.Rotation()
}

// newSampler starts chains on a model. If a rival direction is nearly as
// probable, every second chain starts there, so that R̂ can show it.
func (s *search) newSampler(ctx context.Context, m *mode, chains int, rng *rand.Rand) (*sampler, error) {
	const nearly, alike = 1.5, 0.9
	peaks := []*mode{m}
	for _, rival := range s.rivals {
		start, ok := rival.over(m.Columns)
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

// reason says why the served calibration is served.
func (c *contest) reason(asked Calibration) string {
	served := c.finalists[0].calibration()
	switch {
	case served == asked:
		return "it was asked for"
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
