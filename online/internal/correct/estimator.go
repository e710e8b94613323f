// Package correct estimates the live correction from the probability levels at
// which rows fall.
//
// It works in a closed loop. Each row's normal score z under the moved
// distribution says how far the shift and the scale in use were off. While the
// model is right z is standard normal, whatever the shape of the model, so no
// bias is learned.
//
// An [Estimator] follows what all entities share. It keeps running means of the
// implied shift and scale at several speeds, and blends them by how well each
// has predicted later rows. An [Offset] follows what one entity adds to that,
// and a [Corrector] holds both for every target of a model.
package correct

import (
	"math"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/live"
)

// Unless a comment derives them, the figures in this package were chosen on
// the streams of `ogive-bench drift`.
var (
	// levelRates and spreadRates are the weights of the newest row in each running mean.
	levelRates  = Signals{1, 0.4, 0.12, 0.03, 0.005}
	spreadRates = Signals{0.3, 0.1, 0.03, 0.008, 0.002}
	// The priors trust the slow means until rows say otherwise.
	levelPrior  = Signals{0, 0, 0, 0.1, 0.4}
	spreadPrior = Signals{0, 0, 0.1, 0.3, 0.5}
)

const (
	// blendMemory is how many rows the blends remember.
	blendMemory = 1000
	// levelRidge is the strength of levelPrior, in rows.
	levelRidge = 4
	// leastLevelRows is the least evidence behind the weights of the level, in rows.
	// One row at maxScore then brings a shift of under half the spread, and not of two.
	leastLevelRows = 100
	// spreadRidge is the strength of spreadPrior, in rows.
	spreadRidge = 2
	// blendRowsPerMessage caps the rows that one message counts for in the
	// blends. Its rows share one estimate, so they are less evidence than their number.
	blendRowsPerMessage = 25
	// calibrationRowsPerMessage does the same for the shape and the misses.
	calibrationRowsPerMessage = 100

	// recentRate is the weight of the newest row in RecentScore and RecentSize.
	recentRate = 0.1
	// maxRecentScore is 3.7 standard deviations of RecentScore on steady rows.
	maxRecentScore = 0.85
	// maxRecentSize is 4.3 standard deviations of RecentSize on steady rows.
	maxRecentSize = 0.75

	// leastShift is the noise of the shift on steady rows, in units of the
	// spread. A smaller move is not made: it would blur a density with narrow peaks.
	leastShift = 0.08
	// leastLogScale is the same for the logarithm of the scale.
	leastLogScale = 0.05

	// toleratedMisses is the share of rows that may fall outside the 90%
	// interval. It is a little over 10%, so that steady rows work off any excess.
	toleratedMisses = 0.105
	// freeMisses is the excess of misses, in rows, that widens nothing.
	freeMisses = 8
	// maxMisses bounds that excess, in rows, so that it is soon worked off.
	maxMisses = 28
	// When outcomes are delayed, a spell of misses is over before it is seen, and
	// spells come in clusters. The excess may then reach maxDelayedMisses, which
	// widens by a factor of 2.4. Past spellMisses, which steady rows seldom reach,
	// only toleratedAfterSpell is tolerated, so answers stay wide for longer.
	maxDelayedMisses    = 80
	spellMisses         = 22
	toleratedAfterSpell = 0.065
	// wideningPerMiss is what each further miss adds to the log scale, as in
	// adaptive conformal inference.
	wideningPerMiss = 0.012

	// maxScore bounds the normal score of one row.
	maxScore = 3.5
	// meanSize is E|z| for a standard normal z cut off at maxScore.
	meanSize = 0.7977676
)

// Estimator is the state behind the correction that all entities share, for
// one target. The zero value corrects nothing.
type Estimator struct {
	// Shifts holds running means of the implied shift, and Scales of the
	// implied scale less 1.
	Shifts Signals    `json:"shifts"`
	Scales Signals    `json:"scales"`
	Level  Blend      `json:"level"`
	Spread Blend      `json:"spread"`
	Shape  live.Shape `json:"shape"`
	// Misses counts the rows that have lately fallen outside the 90% interval,
	// beyond its share. They widen the distribution, which holds coverage up
	// through spells that the means are slow to follow.
	Misses float64 `json:"misses"`
	// RecentScore is a quick running mean of z, and RecentSize of |z|/meanSize − 1.
	RecentScore float64 `json:"recent_score"`
	RecentSize  float64 `json:"recent_size"`
}

// Estimate is a correction together with the signals that it was made from.
type Estimate struct {
	Margin    live.Margin `json:"margin"`
	Shifts    Signals     `json:"shifts"`
	LogScales Signals     `json:"log_scales"`
}

// Estimate returns the correction for the rows to come.
func (e *Estimator) Estimate() Estimate {
	v := Estimate{Shifts: e.Shifts}
	for i, s := range e.Scales {
		v.LogScales[i] = math.Log1p(s)
	}
	v.Margin = live.Margin{
		Shift:    shrink(e.Level.predict(v.Shifts), leastShift),
		LogScale: shrink(e.Spread.predict(v.LogScales), leastLogScale) + wideningPerMiss*max(e.Misses-freeMisses, 0),
		Shape:    significant(e.Shape),
	}.Bounded()
	return v
}

// shrink is the non-negative garrote: 0 for an x within ±least, and soon near x outside.
func shrink(x, least float64) float64 {
	if math.Abs(x) <= least {
		return 0
	}
	return x - least*least/x
}

// Tally sums the rows that were scored under one estimate.
type Tally struct {
	estimate Estimate
	scale    float64
	// delayed says that later rows had been learned when these were scored.
	delayed bool
	// seen counts them all, and missed those outside the 90% interval.
	seen, missed float64
	// rows counts those that a move can reach, and the rest are their sums.
	rows, score, size float64
}

// Tally starts a tally under v.
func (v Estimate) Tally() Tally { return Tally{estimate: v, scale: math.Exp(v.Margin.LogScale)} }

// Add learns that y came from d, which the tally's estimate has moved but not
// reshaped, and fell there at the randomised level u.
func (e *Estimator) Add(t *Tally, d dist.Movable, y, u float64) {
	z, movable := movableScore(d, y, u)
	e.calibrate(t, u)
	if movable {
		e.move(t, boundScore(d, y, z, t.estimate.Margin.Shift, t.scale))
	}
}

func (e *Estimator) calibrate(t *Tally, u float64) {
	if t.seen++; math.Abs(t.estimate.Margin.Shape.Below(u)-0.5) > 0.45 {
		t.missed++
	}
	// The shape must not learn what a move is about to mend.
	if t.seen <= calibrationRowsPerMessage && math.Abs(e.RecentScore) < maxRecentScore && e.RecentSize < maxRecentSize {
		reshape(&e.Shape, u)
	}
}

// movableScore returns y's normal score among the values that a move can reach.
// A move leaves atoms as they are, so they must not pull on it.
func movableScore(d dist.Distribution, y, u float64) (z float64, ok bool) {
	rest := 1.0
	for _, atom := range d.Masses().Atoms {
		if atom == y {
			return 0, false
		}
		mass := d.Mass(atom)
		if rest -= mass; atom < y {
			u -= mass
		}
	}
	return NormalScore(u / rest), rest > 1e-3
}

// NormalScore is the standard normal quantile at u, kept finite.
func NormalScore(u float64) float64 {
	if math.IsNaN(u) {
		return 0
	}
	return math.Sqrt2 * math.Erfinv(2*clamp(u, 1e-12, 1-1e-12)-1)
}

// boundScore bounds a normal score under the given move, so that it never asks
// for a shift far past y. Where no move reaches y, as beyond a bound, the shift
// would otherwise grow without end.
func boundScore(d dist.Movable, y, z, shift, scale float64) float64 {
	z = clamp(z, -maxScore, maxScore)
	to := shift + scale*z
	if math.Abs(to) <= maxScore {
		return z
	}
	residual := d.Residual(y)
	to = clamp(to, min(residual, 0)-maxScore, max(residual, 0)+maxScore)
	return clamp((to-shift)/scale, -maxScore, maxScore)
}

func (e *Estimator) move(t *Tally, z float64) {
	size := math.Abs(z) / meanSize
	shift := t.estimate.Margin.Shift + t.scale*z
	scale := clamp(t.scale*size, 1e-3, 1e3) - 1
	for i := range speeds {
		e.Shifts[i] += levelRates[i] * (shift - e.Shifts[i])
		e.Scales[i] += spreadRates[i] * (scale - e.Scales[i])
	}
	e.RecentScore += recentRate * (z - e.RecentScore)
	e.RecentSize += recentRate * (size - 1 - e.RecentSize)
	t.rows++
	t.score += z
	t.size += size
}

// Close ends a tally, and weighs the speeds anew.
func (e *Estimator) Close(t *Tally) {
	if t.seen > 0 {
		tolerated, most := toleratedMisses, float64(maxMisses)
		if t.delayed && e.Misses > spellMisses {
			tolerated, most = toleratedAfterSpell, maxDelayedMisses
		}
		e.Misses = clamp(e.Misses+(t.missed/t.seen-tolerated)*min(t.seen, calibrationRowsPerMessage), 0, most)
	}
	if t.rows == 0 {
		return
	}
	worth := min(t.rows, blendRowsPerMessage)
	v := &t.estimate
	// Rows under a large shift count for less, or one step would outweigh all others.
	reach := v.Shifts[0] / maxScore
	e.Level.add(v.Shifts, v.Margin.Shift+t.scale*t.score/t.rows, worth/(t.scale*t.scale+reach*reach), worth/blendMemory)
	// Until rows have shown whether one says anything of the next, imagined ones say no.
	imagined, level := max(leastLevelRows-e.Level.Gram[0][0], 0), e.Level
	for i, rate := range levelRates {
		level.Gram[i][i] += imagined * rate / (2 - rate) // the variance of that mean on steady rows
	}
	level.solve(levelPrior, levelRidge)
	e.Level.Weights = level.Weights
	e.Spread.add(v.LogScales, v.Margin.LogScale+t.size/t.rows-1, worth, worth/blendMemory)
	e.Spread.solve(spreadPrior, spreadRidge)
}

// Scale keeps the given share of the correction. What was learned about the
// speeds stays.
func (e *Estimator) Scale(share float64) {
	for i := range speeds {
		e.Shifts[i] *= share
		e.Scales[i] = math.Expm1(share * math.Log1p(e.Scales[i]))
	}
	e.scaleCalibration(share)
}

func (e *Estimator) scaleCalibration(share float64) {
	e.Shape = e.Shape.Scaled(share)
	e.Misses *= share
}
