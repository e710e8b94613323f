package copula

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/copula/family"
)

// A refit keeps the family, the calibration and the covariates while they pass
// quick checks. It searches afresh at the latest after maxResumed refits, or when
// the rows have grown by the factor maxGrowth. Searching is then about an eighth of
// a stream's fits, and the standard errors behind a choice are never 22% stale.
const (
	maxResumed = 8
	maxGrowth  = 1.5
)

// Search records the last full search for a model. A refit from a posterior
// whose Search is zero makes a full search.
type Search struct {
	// Rows is how many rows it had, and Resumed counts the refits since.
	Rows, Resumed int
	// Discount is how many neighbouring rows it counted as one.
	Discount float64
}

// Stands reports whether a refit to so many rows may do without a full search.
func (s Search) Stands(rows int) bool {
	return float64(rows) < maxGrowth*float64(s.Rows) && s.Resumed < maxResumed && s.Discount >= 1
}

// resume climbs from where the previous posterior ended, and reports whether the
// same model should be served again. It should not if the Bayes factor now speaks
// for the other calibration, another family is strongly better, or some covariate
// explains what is left.
func (s *search) resume(ctx context.Context, previous *Posterior, asked Calibration) (bool, error) {
	was, f := previous.Report.Calibration, findVariant(previous.Family, previous.Rotation, previous.Nu)
	offered := slices.ContainsFunc(s.families, func(g *variant) bool { return g.Kind() == previous.Family })
	if f == nil || !offered || asked != Auto && asked != was {
		return false, nil
	}
	level, err := s.firstLevel()
	if err != nil {
		return false, err
	}
	if s.constant, err = s.climbAll(ctx, nil, attempt{f, State{Level: level}}); err != nil || len(s.constant) == 0 {
		return false, err
	}
	if s.index = nil; asked != Constant && len(s.previous.Columns) > 0 {
		if s.index, err = s.climbAll(ctx, s.constant[0].q, attempt{f, s.previous}); err != nil {
			return false, err
		}
	}
	modes := &s.constant
	if was == Index {
		modes = &s.index
	}
	if len(*modes) == 0 || asked == Auto && s.logBayesFactor() > supportive != (was == Index) {
		return false, nil
	}
	served := (*modes)[0]
	others := s.screenFamilies(served, s.families)
	if len(others) > 0 && s.penalized(others[0]) > s.penalized(served)+strong {
		return false, nil
	}
	if asked != Constant {
		if axes := s.scanner(served).Axes(); len(axes) > 0 && s.worth(axes[0]) > strong {
			return false, nil
		}
	}
	// The others are listed among the candidates, but must not weigh in the Bayes factor.
	for _, m := range others {
		m.evidence = math.Inf(-1)
	}
	*modes, s.resumed = append(*modes, others...), true
	return true, nil
}

// screenFamilies estimates how a model would do in each of the other families,
// and returns the best first. It holds the margins and the shape of τ(x), and takes
// one Newton step in the level, which costs a tenth of a climb.
func (s *search) screenFamilies(base *mode, families []*variant) []*mode {
	lo, hi := base.tauRange()
	families = distinctOver(append([]*variant{base.family}, families...), lo, hi)
	var (
		m      = newModel(s.problem, base.family, base.Columns)
		height = make([]float64, len(families))
		slope  = make([]float64, len(families))
		bend   = slices.Repeat([]float64{s.levelPrior.Precision()}, len(families))
	)
	m.set(base.q)
	s.panels(func(from, to int) {
		m.residuals(from, to)
		tau, weights, scores := m.calibration.evaluate(from, to), s.weights[from:to], m.panelScores(to-from)
		for k, f := range families {
			f.Score(scores, tau, m.z[0], m.z[1])
			byLevel := toLevelScores(scores.DTau, tau)
			height[k] += floats.Dot(weights, scores.LogDensity)
			slope[k] += floats.Dot(weights, byLevel)
			bend[k] += floats.Dot(weights, floats.MulTo(byLevel, byLevel, byLevel))
		}
	})
	reach := func(k int) float64 { return height[k] + slope[k]*slope[k]/bend[k]/2 }
	var modes []*mode
	for k, f := range families {
		if gain := reach(k) - reach(0); k > 0 && !math.IsNaN(gain) {
			other := *base
			other.family, other.evidence, other.score = f, base.evidence+gain, score{base.cvml + gain, base.ccvml + gain}
			other.Level += slope[k] / bend[k]
			modes = append(modes, &other)
		}
	}
	slices.SortStableFunc(modes, s.byScore)
	return modes
}

// panelScores returns the model's memory for the scores of so many rows.
func (m *model) panelScores(n int) family.Scores {
	s := m.scores
	return family.Scores{LogDensity: s.LogDensity[:n], DTau: s.DTau[:n], DZ1: s.DZ1[:n], DZ2: s.DZ2[:n]}
}

// toLevelScores turns derivatives in τ into those in η = atanh τ, in place.
func toLevelScores(byTau, tau []float64) []float64 {
	for i := range byTau {
		t := tau[min(i, len(tau)-1)]
		byTau[i] *= 1 - t*t
	}
	return byTau
}
