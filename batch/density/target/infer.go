package target

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/ogive-project/ogive/schemas"
)

const (
	maxAtoms = 32
	// A spike has this many times the rows of its neighbours.
	spikeRatio = 6
	// So many rows on the least or the greatest point of a lattice make it a
	// bound. Counts start at the one, and seldom end at the other.
	lowerPile, upperPile = 5, 12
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

func newSurvey(y []float64) *survey {
	s := &survey{sorted: slices.Sorted(slices.Values(y))}
	for _, v := range s.sorted {
		if last := len(s.runs) - 1; last >= 0 && s.runs[last].y == v {
			s.runs[last].count++
		} else {
			s.runs = append(s.runs, run{v + 0, 1})
		}
	}
	s.Lattice = findLattice(s.sorted, s.runs)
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
	spike := s.excess(i) > 0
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

// approached reports whether the other rows come up to an end in such numbers
// that the rows on it look like their continuation, cut off.
func (s *survey) approached(end, sign float64) bool {
	rest := slices.DeleteFunc(slices.Clone(s.sorted), func(y float64) bool { return y == sign*end })
	n := len(rest)
	nearest := rest[n/200]
	if sign > 0 {
		nearest = rest[n-1-n/200]
	}
	return end-sign*nearest < (rest[n-1-n/4]-rest[n/4])/8
}

// excess returns the share of run i's rows that its neighbours do not account
// for, or 0 if it is no spike.
func (s *survey) excess(i int) float64 {
	n, r := len(s.sorted), s.runs[i]
	least := max(5, n/100)
	if i == 0 || i == len(s.runs)-1 {
		least = max(3, n/2000)
	}
	if r.count < least {
		return 0
	}
	if s.Step > 0 {
		const fewestSteps = 8 // the series resolves fewer by itself
		from := sort.SearchFloat64s(s.sorted, r.y-1.5*s.Step)
		around := float64(sort.SearchFloat64s(s.sorted, r.y+1.5*s.Step)-from-r.count) / 2
		if float64(r.count) < spikeRatio*(around+1) || s.sorted[n-1]-s.sorted[0] < fewestSteps*s.Step {
			return 0
		}
		return 1 - around/float64(r.count)
	}
	var counts []int
	for _, other := range s.runs[max(i-5, 0):min(i+6, len(s.runs))] {
		counts = append(counts, other.count)
	}
	slices.Sort(counts)
	if around := counts[len(counts)/2]; around == 1 || r.count >= spikeRatio*around || len(s.runs) <= maxAtoms || r.count >= n/25 {
		return 1
	}
	return 0
}

// findAtoms lists the largest spikes that are not piles.
func (s *survey) findAtoms() {
	var spikes []int
	for i, r := range s.runs {
		if s.excess(i) > 0 && !s.IsPile(r.y) {
			spikes = append(spikes, i)
		}
	}
	slices.SortStableFunc(spikes, func(a, b int) int { return s.runs[b].count - s.runs[a].count })
	spikes = spikes[:min(len(spikes), maxAtoms)]
	slices.Sort(spikes)
	for _, i := range spikes {
		s.Atoms = append(s.Atoms, Atom{s.runs[i].y, s.excess(i)})
	}
}
