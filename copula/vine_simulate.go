package copula

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/ogive-project/ogive/copula/family"
)

const (
	// Replicates is how many independently shifted sets of points a simulation has.
	// The spread of their answers measures its error.
	Replicates = 8
	// confidence is Student's 99.5% quantile for Replicates − 1 degrees of freedom.
	confidence = 3.5
	// leastPoints is the fewest points in a replicate.
	leastPoints = 8
	// tiedPoints and absentPoints are the points that average a row's density over
	// the cells of its point masses, and over targets that it lacks. They leave
	// errors of about 0.02 nats in the tests.
	tiedPoints   = 64
	absentPoints = 256
	// narrowCell is the width, in normal scores, below which a cell is taken as a
	// point. It is a seventh of the conditional spread at a correlation of 0.99.
	narrowCell = 0.02
	// tailStretch widens the normal that is drawn along the direction of a weighted
	// sum. It puts 12% of the points, and not 1%, beyond each 1% quantile, and at
	// worst doubles a variance.
	tailStretch = 2
	// sideStretch, over the root of the number of targets, widens the other normals
	// by that share, since a heavy tail is also reached through them. It cuts the error
	// of a 1% quantile by a third under the t copula of the tests.
	sideStretch = 0.4
)

// SimulationError bounds, with 99% confidence, the error of the mean of the replicates' answers.
func SimulationError(answers *[Replicates]float64) float64 {
	return confidence * stat.StdDev(answers[:], nil) / math.Sqrt(Replicates)
}

// DrawsFor returns how many points a simulation uses, if it is asked for so many.
func DrawsFor(asked int) int { return Replicates * max((asked+Replicates-1)/Replicates, leastPoints) }

// Anywhere is the cell of a target of which nothing is known.
var Anywhere = family.Interval{Lo: family.At(0), Hi: family.At(1)}

func anywhere(cell family.Interval) bool { return cell.Lo.P == 0 && cell.Hi.Q == 0 }

func narrow(cell family.Interval) bool {
	return cell.Lo == cell.Hi || !(cell.Hi.Score()-cell.Lo.Score() > narrowCell)
}

// strides holds the fractional parts of the golden ratio and of the roots of the
// other primes, in units of 2⁻⁶⁴. Their multiples are Richtmyer's quasi-random points.
var strides = func() (strides []uint64) {
	strides = append(strides, 0x9e3779b97f4a7c15)
	for n := 2; len(strides) < MaxTargets; n++ {
		prime := n != 5
		for f := 2; f*f <= n; f++ {
			prime = prime && n%f != 0
		}
		if _, fraction := math.Modf(math.Sqrt(float64(n))); prime {
			strides = append(strides, uint64(fraction*(1<<63))<<1)
		}
	}
	return strides
}()

// pointSet is one replicate. Its first coordinate is evenly spaced, and the others
// are Richtmyer's, shifted at random and folded so that an integrand is periodic.
type pointSet struct {
	count  int
	offset float64
	shifts [MaxTargets]uint64
}

// newPointSet returns a replicate. The first coordinates of all the replicates of a
// seed are evenly spaced together.
func newPointSet(count, replicate int, seed uint64) (set pointSet) {
	var rng rand.PCG
	rng.Seed(seed*0x9e3779b97f4a7c15, uint64(1+replicate)*0xd1342543de82ef95)
	set.count, set.offset = count, (float64(replicate)+0.5)/Replicates
	for c := range set.shifts {
		set.shifts[c] = rng.Uint64()
	}
	return set
}

// fill sets dst to the normal scores of one coordinate, from a point on.
func (set *pointSet) fill(dst []float64, coordinate, from int) {
	for i := range dst {
		if coordinate == 0 {
			dst[i] = (float64(from+i) + set.offset) / float64(set.count)
			continue
		}
		at := uint64(from+i)*strides[coordinate-1] + set.shifts[coordinate]
		dst[i] = (float64((at^-(at>>63))>>11) + 0.5) / (1 << 52)
	}
	family.NormalScores(dst, dst)
}

// walker is the memory with which points go through the targets in order.
type walker struct {
	// normals holds the independent normal values that each target starts from.
	normals [MaxTargets][]float64
	// lo and hi are the scores of a cell's conditional bounds.
	lo, hi, logs, scratch []float64
	cells                 [MaxTargets]family.Interval
}

// walk takes a panel of points through the steps, by Genz's method of sequential
// conditioning. A target is drawn from its conditional distribution within its
// cell, and the point's log weight gains the conditional density of the cell. The
// mean of the weights is the copula's mean density over all the cells.
//
// If levels is not nil, walk sets it to the conditional levels of each cell's bounds.
func (e *VineEvaluator) walk(steps []step, cells, levels []family.Interval) (logs []float64) {
	logs = e.column(&e.logs)
	clear(logs)
	for _, s := range steps {
		cell, z := cells[s.target], e.column(&e.normals[s.target])
		switch {
		case anywhere(cell):
			e.descend(s, z)
		case narrow(cell):
			before := append(e.lo[:0], logs...)
			conditional := e.ascend(s, repeat(z, cell.At(family.At(0.5)).Score()), logs, levels != nil)
			if e.lo = before; levels != nil {
				level := meanLevel(conditional, before)
				levels[s.target] = family.Interval{Lo: level, Hi: level}
			}
		default:
			lo, hi := e.bound(s, cell.Lo, &e.lo), e.bound(s, cell.Hi, &e.hi)
			if levels != nil {
				levels[s.target] = family.Interval{Lo: meanLevel(lo, logs), Hi: meanLevel(hi, logs)}
			}
			for i := range z {
				within := family.Interval{Lo: family.FromScore(lo[i]), Hi: family.FromScore(hi[i])}
				logs[i] += math.Log(max(within.Length(), 1e-300) / cell.Length())
				z[i] = within.At(family.FromScore(z[i])).Score()
			}
			e.descend(s, z)
		}
	}
	return logs
}

func repeat(dst []float64, v float64) []float64 {
	for i := range dst {
		dst[i] = v
	}
	return dst
}

// bound returns, for each point, the score of a level of a target given the earlier ones.
func (e *VineEvaluator) bound(s step, level family.Prob, memory *[]float64) []float64 {
	z := e.column(memory)
	if level.P == 0 || level.Q == 0 {
		return repeat(z, math.Copysign(math.Inf(1), level.P-level.Q))
	}
	repeat(z, level.Score())
	for _, b := range s.partners {
		if c, _, ba := e.copula(s.target, b); ba != nil {
			ba.H1Score(z, c.tau, e.values[e.input(b, s.target)], z)
		}
	}
	return z
}

// meanLevel returns the mean of the levels that have the scores z, given their log weights.
func meanLevel(z, logs []float64) (mean family.Prob) {
	top, total := floats.Max(logs), 0.0
	for i, score := range z {
		weight, level := math.Exp(logs[i]-top), family.FromScore(score)
		total, mean.P, mean.Q = total+weight, mean.P+weight*level.P, mean.Q+weight*level.Q
	}
	return family.Prob{P: mean.P / total, Q: mean.Q / total}
}

// eachPanel sets the normal values of the steps' targets to one panel of a
// replicate after another. A target in a narrow cell uses up no coordinate.
func (e *VineEvaluator) eachPanel(steps []step, cells []family.Interval, set *pointSet, visit func()) {
	for from := 0; from < set.count; from += panelRows {
		e.points = min(panelRows, set.count-from)
		coordinate := 0
		for _, s := range steps {
			if !narrow(cells[s.target]) {
				set.fill(e.column(&e.normals[s.target]), coordinate, from)
				coordinate++
			}
		}
		visit()
	}
}

// Row returns the log of the copula's mean density over the cells of one row. A
// cell is a single point for a continuous value, the levels that a point mass
// covers, or [Anywhere] for a target that is absent.
//
// If levels is not nil, Row sets it to each cell's levels given the cells before
// it, in an order that depends only on which targets are absent. Uniform draws from
// those are independent and uniform if the vine is right.
func (e *VineEvaluator) Row(levels, cells []family.Interval) (logDensity float64) {
	copy(levels, cells)
	steps, points := e.planRow(cells), 1
	for _, s := range steps[:max(len(steps)-1, 0)] {
		if cell := cells[s.target]; anywhere(cell) {
			points = absentPoints
		} else if !narrow(cell) {
			points = max(points, tiedPoints)
		}
	}
	set := newPointSet(points, 0, 0)
	set.offset = 0.5
	e.eachPanel(steps, cells, &set, func() { logDensity = floats.LogSumExp(e.walk(steps, cells, levels)) - math.Log(float64(points)) })
	return logDensity
}

func (e *VineEvaluator) planRow(cells []family.Interval) []step {
	for k, cell := range cells {
		if e.priority[k] = 1; anywhere(cell) {
			e.priority[k] = 0
		}
	}
	return e.plan()
}

// First returns the target that comes first in the order of Row, of those that are present.
func (e *VineEvaluator) First(cells []family.Interval) int {
	for _, s := range e.planRow(cells) {
		if !anywhere(cells[s.target]) {
			return s.target
		}
	}
	return 0
}

// Rectangle returns the probability that every target lies in its side, and a bound
// on its error, from about so many points.
func (e *VineEvaluator) Rectangle(sides []family.Interval, draws int, seed uint64) (p, bound float64) {
	logVolume := 0.0
	for k, side := range sides {
		if !(side.Length() > 0) {
			return 0, 0
		}
		logVolume += math.Log(side.Length())
		e.priority[k] = -math.Log(side.Length()) + side.Lo.P + side.Hi.Q // the narrowest first
	}
	var estimates [Replicates]float64
	steps := e.plan()
	for r := range estimates {
		set := newPointSet(DrawsFor(draws)/Replicates, r, seed)
		e.eachPanel(steps, sides, &set, func() {
			estimates[r] += math.Exp(floats.LogSumExp(e.walk(steps, sides, nil))+logVolume) / float64(set.count)
		})
	}
	return min(stat.Mean(estimates[:], nil), 1), SimulationError(&estimates)
}

// Condition says that one target's level lies in a cell.
type Condition struct {
	Target int
	Cell   family.Interval
}

// condition returns the steps and the cells with which to draw the targets of a
// positive priority, which is at most 1, under a condition that may be nil.
func (e *VineEvaluator) condition(given *Condition) ([]step, []family.Interval) {
	cells := e.cells[:e.targets]
	for k := range cells {
		cells[k] = Anywhere
	}
	if given != nil {
		cells[given.Target], e.priority[given.Target] = given.Cell, 2
	}
	return e.plan(), cells
}

// Correlate turns independent standard normal values into points of the copula, in
// place, under a condition that may be nil.
func (e *VineEvaluator) Correlate(z [][]float64, given *Condition) {
	e.prioritize(1)
	steps, cells := e.condition(given)
	for from := 0; from < len(z[0]); from += panelRows {
		e.points = min(panelRows, len(z[0])-from)
		for k, column := range z {
			copy(e.column(&e.normals[k]), column[from:])
		}
		e.walk(steps, cells, nil)
		for k, column := range z {
			copy(column[from:], e.values[e.slot(k, k)])
		}
	}
}

// Simulation asks for quasi-random points that describe a sum of rising functions
// of the targets, tails included.
type Simulation struct {
	// Slopes has the rough slope of the sum in each target's normal score. Targets
	// with a slope of 0 are not drawn. Nil asks for all, with equal weights.
	Slopes []float64
	// Given may be nil.
	Given *Condition
	// Draws is about how many points there are.
	Draws int
	Seed  uint64
}

// Simulate visits the points, one panel of a replicate at a time. It turns them so
// that the evenly spaced coordinate runs along the sum's steepest direction, and
// stretches that into the tails, which the points' relative weights undo.
//
// With two targets the points run through the posterior draws of τ.
func (e *VineEvaluator) Simulate(s Simulation, visit func(replicate int, z [][]float64, weights []float64)) {
	e.prioritize(1)
	for k, slope := range s.Slopes {
		if slope == 0 {
			e.priority[k] = 0
		}
	}
	steps, cells := e.condition(s.Given)
	first, mirror := e.mirror(steps, cells, s.Slopes)
	z, weights, along := make([][]float64, e.targets), make([]float64, panelRows), make([]float64, panelRows)
	var taus []float64
	if only := &e.copulas[0]; e.targets == 2 && only.Evaluator != nil {
		defer func(mean []float64) { only.tau = mean }(only.tau)
		taus, only.tau = slices.Clone(only.Taus(only.x)), make([]float64, panelRows)
	}
	for r := range Replicates {
		set, rng := newPointSet(DrawsFor(s.Draws)/Replicates, r, s.Seed), rand.New(rand.NewPCG(s.Seed, uint64(r)))
		e.eachPanel(steps, cells, &set, func() {
			for i := 0; taus != nil && i < e.points; i++ {
				e.copulas[0].tau[i] = taus[rng.IntN(len(taus))]
			}
			weights := repeat(weights[:e.points], 1)
			if mirror != nil {
				for _, step := range steps {
					if k := step.target; k == first {
						stretch(e.normals[k], weights, tailStretch)
					} else if !narrow(cells[k]) {
						stretch(e.normals[k], weights, 1+sideStretch/math.Sqrt(float64(len(steps))))
					}
				}
				e.reflect(mirror, along[:e.points])
			}
			e.walk(steps, cells, nil)
			for _, step := range steps {
				z[step.target] = e.values[e.slot(step.target, step.target)]
			}
			visit(r, z, weights)
		})
	}
}

// stretch widens standard normal values, and multiplies the weights by what undoes this.
func stretch(z, weights []float64, by float64) {
	for i, v := range z {
		z[i], weights[i] = by*v, weights[i]*math.Exp((1-by*by)*v*v/2)
	}
}

// mirror returns the target that has the first coordinate, and the unit normal of
// the Householder reflection that takes it to the steepest direction of a sum. The
// normal is nil if the sum has no such direction.
func (e *VineEvaluator) mirror(steps []step, cells []family.Interval, slopes []float64) (first int, normal []float64) {
	if slopes == nil {
		return 0, nil
	}
	factor, steepest := e.linearized(steps), make([]float64, e.targets)
	for k, slope := range slopes {
		if slope != 0 {
			floats.AddScaled(steepest, slope, factor[k])
		}
	}
	for _, s := range slices.Backward(steps) {
		// Within a cell, a normal value moves its target by less than the cell's spread.
		if cell := cells[s.target]; narrow(cell) {
			steepest[s.target] = 0
		} else {
			steepest[s.target] *= cell.At(family.FromScore(0.5)).Score() - cell.At(family.FromScore(-0.5)).Score()
			first = s.target
		}
	}
	length := floats.Norm(steepest, 2)
	if !(length > 0) || math.IsInf(length, 0) {
		return 0, nil
	}
	steepest[first] += math.Copysign(length, steepest[first])
	floats.Scale(1/floats.Norm(steepest, 2), steepest)
	return first, steepest
}

// reflect mirrors the panel's normal values in a plane.
func (e *VineEvaluator) reflect(normal, along []float64) {
	clear(along)
	for k, n := range normal {
		if n != 0 {
			floats.AddScaled(along, n, e.normals[k])
		}
	}
	for k, n := range normal {
		if n != 0 {
			floats.AddScaled(e.normals[k], -2*n, along)
		}
	}
}
