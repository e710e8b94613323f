package copula

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

const (
	// An index is considered if its log Bayes factor is above strong, or above
	// −strong when the permutation test also speaks for it.
	strong = 3
	// closeFamily and closeConstant are the leads, in nats of CVML, that the
	// Laplace approximation cannot be trusted with.
	closeFamily, closeConstant = 4, 12
	maxFamilies                = 3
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

// contest samples the models in contention, briefly if there are several, and
// then the one with the best CVML at length.
func (f *fitter) contest(ctx context.Context, s *search, test *verdict) (*contest, error) {
	const brief, briefPatience, patience = 100, 4, 15
	c := &contest{search: s, test: test}
	contenders := c.contenders(f.Calibration)
	for i, m := range contenders {
		sampler, err := s.newSampler(ctx, m, f.Chains, f.random(chainStream, i))
		if err != nil {
			return nil, err
		}
		c.finalists = append(c.finalists, finalist{sampler: sampler})
		if len(contenders) > 1 {
			if err := c.finalists[i].extend(ctx, min(brief, f.ESS), briefPatience); err != nil {
				return nil, err
			}
		}
		f.tell(0.55 + 0.25*float64(i+1)/float64(len(contenders)))
	}
	// The leader's score moves as it is sampled further, and it may lose the lead.
	for done := map[*sampler]bool{}; ; {
		slices.SortStableFunc(c.finalists, func(a, b finalist) int { return s.byMerit(a.judged(), b.judged()) })
		leader := &c.finalists[0]
		if done[leader.sampler] {
			return c, nil
		}
		done[leader.sampler] = true
		if err := leader.extend(ctx, f.ESS, max(patience*manyRows/max(s.rows(), manyRows), 3)); err != nil {
			return nil, err
		}
	}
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

// supported reports whether the data speak for an index. CVML alone would not
// do: it favours whichever direction best fits the noise about half the time.
func (c *contest) supported() bool {
	factor := c.logBayesFactor()
	return factor > strong || factor > -strong && c.test != nil && c.test.predicts
}

// contenders returns the models to sample.
func (c *contest) contenders(asked Calibration) []*mode {
	modes := c.constant
	if len(c.index) > 0 && (asked == Index || c.supported()) {
		modes = c.index
	}
	best := modes[0]
	picked := []*mode{best}
	for _, m := range modes[1:] {
		known := slices.ContainsFunc(picked, func(p *mode) bool { return sameShape(p, m) })
		if !known && len(picked) < maxFamilies && c.rows() <= manyRows && c.merit(m) > c.merit(best)-closeFamily {
			picked = append(picked, m)
		}
	}
	if flat := c.constant[0]; asked == Auto && best.calibration() == Index && flat.cvml > best.cvml-closeConstant {
		picked = append(picked, flat)
	}
	return picked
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
