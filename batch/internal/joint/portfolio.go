package joint

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/copula"
	"github.com/ogive-project/ogive/copula/family"
)

// defaultDraws keeps a portfolio of ten targets well within 5 ms, and the standard
// error of its 1% quantile near 2% under a t law with 4 degrees of freedom.
const defaultDraws = 1024

// MonteCarlo steers an answer that is simulated. The zero value is the default.
type MonteCarlo struct {
	Draws int
	Seed  uint64
}

// Points is how many points a simulation uses.
func (mc MonteCarlo) Points() int { return copula.DrawsFor(cmp.Or(mc.Draws, defaultDraws)) }

// Simulated is the distribution of a sum, as some draws describe it. It is immutable.
type Simulated struct {
	*dist.Empirical
	// draws holds one replicate after another.
	draws   []dist.Draw
	support dist.Support
}

// Replicates returns the distribution that each independent part of the draws describes.
func (s *Simulated) Replicates() (replicates [copula.Replicates]dist.Distribution) {
	size := len(s.draws) / len(replicates)
	for r := range replicates {
		replicates[r] = dist.NewEmpirical(slices.Clone(s.draws[r*size:][:size]), s.support)
	}
	return replicates
}

// Sum returns the distribution of the sum of the targets, each times its weight,
// under a condition that may be nil. It is a [*Simulated] unless it is exact.
func (j *Joint) Sum(weights []float64, given *Condition, mc MonteCarlo) dist.Distribution {
	weights, shift := slices.Clone(weights), 0.0
	if given != nil && given.Op == "=" {
		shift, weights[given.Target] = weights[given.Target]*given.Value, 0
	}
	weighted := func(w float64) bool { return w != 0 }
	k, cell := max(slices.IndexFunc(weights, weighted), 0), j.onLevels(given)
	switch terms := floats.Count(weighted, weights); {
	case terms == 0 || terms == 1 && given == nil:
		return Scaled(j.Margins[k], weights[k], shift)
	case terms == 1 && k != given.Target && j.direct(given.Target, k) != nil:
		return Scaled(newConditional(&j.pair, cell.Cell, j.Margins[k]), weights[k], shift)
	case terms == 1 && k != given.Target && len(weights) == 2:
		return Scaled(j.Margins[k], weights[k], shift) // they are independent
	}
	return j.simulate(weights, shift, cell, mc)
}

func (j *Joint) simulate(weights []float64, shift float64, given *copula.Condition, mc MonteCarlo) *Simulated {
	// The slope of a term is measured over the scores that decide a 2% tail.
	const slopeReach = 2
	s := &Simulated{draws: make([]dist.Draw, 0, mc.Points()), support: dist.Support{Lo: shift, Hi: shift, Origin: shift, Step: math.Inf(1)}}
	tables, slopes := make([]*dist.Empirical, len(weights)), make([]float64, len(weights))
	for k, w := range weights {
		if w == 0 {
			continue
		}
		tables[k] = dist.Tabulate(j.Margins[k], mc.Points())
		// A slope of 0 would leave the target out.
		slopes[k] = cmp.Or(w*(tables[k].AtScore(slopeReach)-tables[k].AtScore(-slopeReach)), math.SmallestNonzeroFloat64)
		s.support = addTerm(s.support, tables[k], w)
	}
	j.copula().Simulate(copula.Simulation{Slopes: slopes, Given: given, Draws: mc.Points(), Seed: mc.Seed}, func(_ int, z [][]float64, shares []float64) {
		for i, share := range shares {
			sum := shift
			for k, table := range tables {
				if table != nil {
					sum += weights[k] * table.AtScore(z[k][i])
				}
			}
			s.draws = append(s.draws, dist.Draw{Y: sum, Weight: share})
		}
	})
	s.Empirical = dist.NewEmpirical(slices.Clone(s.draws), s.support)
	return s
}

// addTerm returns the support of a sum with one more term. A sum of no terms has an infinite step.
func addTerm(s dist.Support, term *dist.Empirical, weight float64) dist.Support {
	least, most, masses := weight*term.AtScore(math.Inf(-1)), weight*term.AtScore(math.Inf(1)), term.Masses()
	return dist.Support{
		Lo: s.Lo + min(least, most), Hi: s.Hi + max(least, most),
		Origin: s.Origin + weight*masses.Origin, Step: commonStep(s.Step, math.Abs(weight)*masses.Step),
	}
}

// commonStep returns the greatest step of which two are multiples, or 0 if there is
// none, by Euclid's algorithm. A lattice far finer than both is no better than none.
func commonStep(a, b float64) float64 {
	const (
		finest   = 0.01 // of the lesser step, which admits weights in whole percent
		rounding = 1e-9 // of the greater step
	)
	if math.IsInf(a, 1) || min(a, b) == 0 {
		return min(a, b)
	}
	least, slack := (finest-rounding)*min(a, b), rounding*max(a, b)
	for b > slack {
		a, b = b, math.Abs(math.Remainder(a, b))
	}
	if a < least {
		return 0
	}
	return a
}

// scaled is the distribution of shift + weight·Y, for a weight other than 0.
type scaled struct {
	of            dist.Distribution
	weight, shift float64
	masses        dist.Masses
}

// Scaled returns the distribution of shift + weight·Y, where Y has the distribution d.
func Scaled(d dist.Distribution, weight, shift float64) dist.Distribution {
	if weight == 0 {
		return dist.NewEmpirical([]dist.Draw{{Y: shift, Weight: 1}}, dist.Support{Lo: shift, Hi: shift})
	}
	if weight == 1 && shift == 0 {
		return d
	}
	s, own := &scaled{of: d, weight: weight, shift: shift}, d.Masses()
	s.masses = dist.Masses{Origin: s.to(own.Origin), Step: math.Abs(weight) * own.Step}
	for _, atom := range own.Atoms {
		s.masses.Atoms = append(s.masses.Atoms, s.to(atom))
	}
	slices.Sort(s.masses.Atoms)
	return s
}

func (s *scaled) to(y float64) float64 { return s.shift + s.weight*y }

// from undoes to, and lands exactly on a point mass that rounding would miss.
func (s *scaled) from(v float64) float64 {
	own, y := s.of.Masses(), (v-s.shift)/s.weight
	if at := slices.IndexFunc(own.Atoms, func(atom float64) bool { return s.to(atom) == v }); at >= 0 {
		return own.Atoms[at]
	}
	if point := own.Origin + own.Step*math.Round((y-own.Origin)/own.Step); math.Abs(y-point) < 1e-9*own.Step {
		return point
	}
	return y
}

// level returns the probability up to and including v, with its complement.
func (s *scaled) level(v float64) family.Prob {
	cell := cellOf(s.of, s.from(v))
	if s.weight < 0 {
		return cell.Lo.Complement()
	}
	return cell.Hi
}

func (s *scaled) Masses() dist.Masses        { return s.masses }
func (s *scaled) Mass(v float64) float64     { return s.of.Mass(s.from(v)) }
func (s *scaled) CDF(v float64) float64      { return s.level(v).P }
func (s *scaled) Survival(v float64) float64 { return s.level(v).Q }

func (s *scaled) LogProb(v float64) float64 {
	y := s.from(v)
	if s.masses.Step == 0 && s.of.Mass(y) > 0 {
		return s.of.LogProb(y) // an atom's mass has no unit
	}
	return s.of.LogProb(y) - math.Log(math.Abs(s.weight))
}

func (s *scaled) Quantile(p float64) float64 {
	if s.weight < 0 {
		return s.to(quantileOf(s.of, family.At(p).Complement()))
	}
	return s.to(s.of.Quantile(p))
}
