package dist

import (
	"math"
	"math/bits"
	"slices"
)

const (
	// scoreLevels is the number of midpoint levels that integrate a score over p.
	// It is the rule by which quantile regressions are usually scored, and is
	// within 0.1% of a normal's mean CRPS.
	scoreLevels = 100
	// Quantiles are interpolated over at most longestRun levels, and only where the
	// slopes at both ends explain the rise between them to within smoothRun of it.
	// The cubic is far better than that check: on the tests' laws it changes a CRPS
	// by under 0.02%.
	longestRun = 13
	smoothRun  = 0.02
)

// Losses returns the continuous ranked probability score, in y's units, and the
// CDE loss ∫f² − 2f(y). They share their quantiles: ∫f² is the mean of f over them.
func Losses(d Distribution, y float64) (crps, cde float64) {
	s := lossSums{d: d, masses: d.Masses(), y: y}
	first, last := s.at(0), s.at(scoreLevels-1)
	s.add(first)
	s.addBetween(first, last)
	s.add(last)
	return s.means(scoreLevels)
}

// SampledLosses estimates [Losses] from every tenth of its levels. The row's
// number picks the first, so that the mean over many rows has no bias.
func SampledLosses(d Distribution, y float64, row int64) (crps, cde float64) {
	const stride = 10
	s := lossSums{d: d, y: y}
	// Multiples of the golden ratio spread evenly over any cycle in the rows.
	first, _ := bits.Mul64(uint64(row)*0x9e3779b97f4a7c15, stride)
	for k := int(first); k < scoreLevels; k += stride {
		s.add(s.at(k))
	}
	return s.means(scoreLevels / stride)
}

// lossSums adds up the pinball losses of an outcome, and the densities, at some levels.
type lossSums struct {
	d                  Distribution
	masses             Masses
	y                  float64
	pinball, densities float64
}

// scorePoint is the quantile at the k-th level, and the density there.
type scorePoint struct {
	k          int
	q, density float64
}

func scoreLevel(k int) float64 { return (float64(k) + 0.5) / scoreLevels }

func (s *lossSums) at(k int) scorePoint {
	q := s.d.Quantile(scoreLevel(k))
	return scorePoint{k, q, math.Exp(s.d.LogProb(q))}
}

func (s *lossSums) add(p scorePoint) {
	s.pinball += Pinball(scoreLevel(p.k), p.q, s.y)
	s.densities += p.density
}

// addBetween adds the levels strictly between two points. Where the quantile
// function is flat or smooth it interpolates them, by the cubic that matches the ends.
func (s *lossSums) addBetween(a, b scorePoint) {
	run, rise := b.k-a.k, b.q-a.q
	width := float64(run) / scoreLevels
	// These are the slopes at the ends, as multiples of the mean slope.
	from, to := width/(a.density*rise), width/(b.density*rise)
	switch {
	case run < 2:
	case rise == 0:
		for k := a.k + 1; k < b.k; k++ {
			s.add(scorePoint{k, a.q, a.density})
		}
	case run <= longestRun && math.Abs((from+to)/2-1) < smoothRun && s.masses.Step < smoothRun*rise &&
		!slices.ContainsFunc(s.masses.Atoms, func(atom float64) bool { return a.q <= atom && atom <= b.q }):
		second, third := 3-2*from-to, from+to-2
		for k := a.k + 1; k < b.k; k++ {
			x := float64(k-a.k) / float64(run)
			s.add(scorePoint{k, a.q + rise*x*(from+x*(second+x*third)), width / (rise * (from + x*(2*second+3*x*third)))})
		}
	default:
		middle := s.at(a.k + run/2)
		s.addBetween(a, middle)
		s.add(middle)
		s.addBetween(middle, b)
	}
}

func (s *lossSums) means(levels float64) (crps, cde float64) {
	return 2 * s.pinball / levels, s.densities/levels - 2*math.Exp(s.d.LogProb(s.y))
}
