package target

import (
	"cmp"
	"math"
	"slices"

	"github.com/ogive-project/ogive/schemas"
)

const (
	// So many rows on the least or the greatest point of a lattice make it a
	// bound. Counts start at the one, and seldom end at the other, so the upper
	// bound needs more: a tail that falls by a tenth a step seldom ends on 12.
	lowerPile = 5
	upperPile = 12
)

// run is one distinct value and how often it occurs.
type run struct {
	y     float64
	count int
}

// survey is a target's values in order, with what has been found in them.
type survey struct {
	Layout
	sorted []float64
	runs   []run
	// spikes gives, for the runs that are atoms or piles, Atom.Excess.
	spikes map[int]float64
}

// Infer finds the layout of y within a hard support, which may be unbounded.
// The caller chooses its Transform among the Candidates.
func Infer(y []float64, support schemas.Interval) Layout {
	s := newSurvey(y)
	s.Lower = s.edge(0, -1, -support.Lo, lowerPile)
	s.Upper = s.edge(len(s.runs)-1, 1, support.Hi, upperPile)
	s.findAtoms()
	return s.Layout
}

// InferUniform finds the layout on whose working scale the logistic
// distribution is uniform in y: on the support, or else just past y's range.
func InferUniform(y []float64, support schemas.Interval) Layout {
	s := newSurvey(y)
	least, most := s.sorted[0], s.sorted[len(y)-1]
	lo, hi := support.Lo, support.Hi
	if math.IsInf(hi-lo, 0) {
		pad := cmp.Or(most-least, 1e-6*s.Reach) / float64(len(y))
		if lo, hi = least-pad, most+pad; least >= 0 {
			lo = max(lo, 0)
		}
		if s.Step > 0 {
			lo, hi = least, most
		}
	}
	s.Lower.Bound, s.Lower.Limit = s.outermost(-lo, -1), s.outermost(-support.Lo, -1)
	s.Upper.Bound, s.Upper.Limit = s.outermost(hi, 1), s.outermost(support.Hi, 1)
	lo, hi = -s.Lower.Bound, s.Upper.Bound
	margin := max(1e-9*(hi-lo), 1e-15*max(-lo, hi))
	s.Lower.Knee, s.Upper.Knee = -lo-margin, hi-margin
	s.Transform = newTransform(Logit, lo, hi, lo+margin, hi-margin)
	s.findAtoms()
	return s.Layout
}

func runsOf(sorted []float64) (runs []run) {
	for _, y := range sorted {
		if last := len(runs) - 1; last >= 0 && runs[last].y == y {
			runs[last].count++
		} else {
			runs = append(runs, run{y + 0, 1})
		}
	}
	return runs
}

func newSurvey(y []float64) *survey {
	s := &survey{sorted: slices.Sorted(slices.Values(y))}
	s.runs = runsOf(s.sorted)
	s.Lattice = findLattice(s.sorted, s.runs)
	s.findSpikes()
	center, spread := centerAndSpread(s.sorted, func(y float64) float64 { return y })
	s.Reach = cmp.Or(max(spread, s.Step), 1e-3*math.Abs(center), 1e-3)
	return s
}

// outermost returns the outer end of the last cell within a bound, both
// measured outward in the direction of sign.
func (s *survey) outermost(bound, sign float64) float64 {
	if s.Step == 0 || math.IsInf(bound, 0) {
		return bound
	}
	point := sign * s.Nearest(sign*bound)
	if point > bound+s.Slack {
		point -= s.Step
	}
	return point + s.Step/2
}

// edge describes the end of the range at run i, which lies in the direction of sign.
func (s *survey) edge(i int, sign, limit float64, pile int) Edge {
	end := sign * s.runs[i].y
	e := Edge{Knee: end, Bound: limit, Limit: s.outermost(limit, sign)}
	spike := s.spikes[i] > 0
	switch {
	case len(s.runs) == 1 || s.Step > 0 && s.runs[i].count >= pile:
		e.Bound, e.Piled = end, true
	case spike && s.approached(end, sign):
		e.Bound, e.Piled = end, true
	case spike:
		// The spike will be an atom, and the other rows stop short of it.
		e.Bound, e.Knee = end, sign*s.runs[i-int(sign)].y
	case sign < 0 && end <= 0:
		e.Bound = min(limit, 0)
	}
	e.Bound = s.outermost(e.Bound, sign)
	if e.Knee = min(e.Knee, e.Bound); math.IsInf(e.Bound, 0) {
		e.Knee = e.Bound
	}
	return e
}

// approached reports whether the other rows come up to an end so that the rows
// on it look like their continuation, cut off: in numbers, or without a gap if
// it has few.
func (s *survey) approached(end, sign float64) bool {
	rest := slices.DeleteFunc(slices.Clone(s.sorted), func(y float64) bool { return y == sign*end })
	n := len(rest)
	distance := func(rank int) float64 {
		if sign > 0 {
			rank = n - 1 - rank
		}
		return end - sign*rest[rank]
	}
	few := 10*n > 9*len(s.sorted)
	return distance(n/200) < (rest[n-1-n/4]-rest[n/4])/8 || few && distance(0) < distance(min(10, n-1))/2
}

// findAtoms lists the spikes that are not piles.
func (s *survey) findAtoms() {
	for i, r := range s.runs {
		if excess := s.spikes[i]; excess > 0 && !s.IsPile(r.y) {
			s.Atoms = append(s.Atoms, Atom{r.y, excess})
		}
	}
}
