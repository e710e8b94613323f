// Package correct estimates the live correction of one target from the
// probability levels at which its rows fall.
//
// It works in a closed loop. Each row's normal score z under the moved
// distribution says how far the shift and the scale in use were off. Running
// means of the values so implied are kept at several speeds, and blended by
// how well each has predicted later rows. While the model is right z is
// standard normal, whatever the shape of the model, so no bias is learned.
package correct

import (
	"math"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/live"
)

var (
	levelRates  = Signals{1, 0.4, 0.12, 0.03, 0.005}
	spreadRates = Signals{0.3, 0.1, 0.03, 0.008, 0.002}
	// The priors trust the slow means until rows say otherwise.
	levelPrior  = Signals{0, 0, 0, 0.1, 0.4}
	spreadPrior = Signals{0, 0, 0.1, 0.3, 0.5}
)

const (
	// blendMemory is how many rows the blends remember.
	blendMemory = 1000
	// levelRidge and spreadRidge are the strengths of the priors.
	levelRidge, spreadRidge = 4, 2
	// messageWorth caps the rows that one message counts for in the blends.
	// Its rows share one view, so they are less evidence than their number.
	// calibrationWorth does the same for the shape and the debt.
	messageWorth, calibrationWorth = 25, 100
	// A lean or an excess past these bounds is over 3.5 times its usual size.
	leanRate, maxLean, maxExcess = 0.1, 0.85, 0.75
	// Smaller moves are within the noise of steady rows, and are not made: they
	// would blur a density with narrow peaks.
	leastShift, leastLogScale = 0.08, 0.05
	// Each row of debt past freeDebt widens the distribution until it is repaid.
	// That holds coverage up through spells that the means are slow to follow.
	missShare, freeDebt, maxDebt, widening = 0.105, 8, 28, 0.012
	// maxScore bounds the pull of one row.
	maxScore = 3.5
	// meanSize is E|z| for a standard normal z cut off at maxScore.
	meanSize = 0.7977676
)

// Estimator is the state behind one target's correction. The zero value
// corrects nothing. Its fields are exported to be stored.
type Estimator struct {
	// Shifts holds running means of the implied shift, and Scales of the
	// implied scale less 1.
	Shifts, Scales Signals
	Level, Spread  Blend
	Shape          live.Shape
	// Debt counts the rows that have lately fallen outside the 90% interval,
	// beyond its share.
	Debt float64
	// Lean and Excess are quick running means of z, and of its relative size less 1.
	Lean, Excess float64
}

// View is a correction together with the signals that it was made from.
type View struct {
	Margin            live.Margin
	Shifts, LogScales Signals
}

// View returns the correction for the rows to come.
func (e *Estimator) View() View {
	v := View{Shifts: e.Shifts}
	for i, s := range e.Scales {
		v.LogScales[i] = math.Log1p(s)
	}
	v.Margin = live.Margin{
		Shift:    clamp(beyond(e.Level.predict(v.Shifts), leastShift), -live.MaxShift, live.MaxShift),
		LogScale: clamp(beyond(e.Spread.predict(v.LogScales), leastLogScale)+widening*max(e.Debt-freeDebt, 0), -live.MaxLogScale, live.MaxLogScale),
		Shape:    significant(e.Shape),
	}
	return v
}

// beyond is 0 for an x within ±least, and soon nears x outside.
func beyond(x, least float64) float64 {
	if math.Abs(x) <= least {
		return 0
	}
	return x - least*least/x
}

// Lesson gathers the rows that were scored under one view.
type Lesson struct {
	view  View
	scale float64
	// seen counts them all, and missed those outside the 90% interval.
	seen, missed float64
	// rows counts those that a move can reach, and the rest are their sums.
	rows, score, size float64
}

// Lesson starts a lesson under v.
func (v View) Lesson() Lesson { return Lesson{view: v, scale: math.Exp(v.Margin.LogScale)} }

// Add learns that y came from d, which the lesson's view has moved but not
// reshaped, and fell there at the randomised level u.
func (e *Estimator) Add(l *Lesson, d dist.Movable, y, u float64) {
	if l.seen++; math.Abs(l.view.Margin.Shape.Below(u)-0.5) > 0.45 {
		l.missed++
	}
	// The shape must not learn what a move is about to mend.
	if l.seen <= calibrationWorth && math.Abs(e.Lean) < maxLean && e.Excess < maxExcess {
		reshape(&e.Shape, u)
	}
	if u, ok := withoutAtoms(d, y, u); ok {
		e.move(l, l.pull(d, y, NormalScore(u)))
	}
}

// withoutAtoms returns y's level among the values that a move can reach. A
// move leaves atoms as they are, so they must not pull on it.
func withoutAtoms(d dist.Distribution, y, u float64) (level float64, ok bool) {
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
	return u / rest, rest > 1e-3
}

// NormalScore is the standard normal quantile at u, kept finite.
func NormalScore(u float64) float64 {
	if math.IsNaN(u) {
		return 0
	}
	return math.Sqrt2 * math.Erfinv(2*clamp(u, 1e-12, 1-1e-12)-1)
}

// pull bounds a normal score, so that it never asks for a shift far past y.
// Where no move reaches y, as beyond a bound, the shift would grow without end.
func (l *Lesson) pull(d dist.Movable, y, z float64) float64 {
	z = clamp(z, -maxScore, maxScore)
	from := l.view.Margin.Shift
	to := from + l.scale*z
	if math.Abs(to) <= maxScore {
		return z
	}
	residual := d.Residual(y)
	to = clamp(to, min(residual, 0)-maxScore, max(residual, 0)+maxScore)
	return clamp((to-from)/l.scale, -maxScore, maxScore)
}

func (e *Estimator) move(l *Lesson, z float64) {
	size := math.Abs(z) / meanSize
	shift := l.view.Margin.Shift + l.scale*z
	scale := clamp(l.scale*size, 1e-3, 1e3) - 1
	for i := range speeds {
		e.Shifts[i] += levelRates[i] * (shift - e.Shifts[i])
		e.Scales[i] += spreadRates[i] * (scale - e.Scales[i])
	}
	e.Lean += leanRate * (z - e.Lean)
	e.Excess += leanRate * (size - 1 - e.Excess)
	l.rows++
	l.score += z
	l.size += size
}

// Close ends a lesson, and weighs the speeds anew.
func (e *Estimator) Close(l *Lesson) {
	if l.seen > 0 {
		e.Debt = clamp(e.Debt+(l.missed/l.seen-missShare)*min(l.seen, calibrationWorth), 0, maxDebt)
	}
	if l.rows == 0 {
		return
	}
	worth := min(l.rows, messageWorth)
	m := l.view.Margin
	// Rows under a large shift count for less, or one step would outweigh all others.
	reach := l.view.Shifts[0] / maxScore
	e.Level.add(l.view.Shifts, m.Shift+l.scale*l.score/l.rows, worth/(l.scale*l.scale+reach*reach), worth/blendMemory)
	e.Level.solve(levelPrior, levelRidge)
	e.Spread.add(l.view.LogScales, m.LogScale+l.size/l.rows-1, worth, worth/blendMemory)
	e.Spread.solve(spreadPrior, spreadRidge)
}

// Fade keeps the given share of the correction. What was learned about the
// speeds stays.
func (e *Estimator) Fade(strength float64) {
	for i := range speeds {
		e.Shifts[i] *= strength
		e.Scales[i] = math.Expm1(strength * math.Log1p(e.Scales[i]))
	}
	e.fadeCalibration(strength)
}

func (e *Estimator) fadeCalibration(share float64) {
	e.Shape = e.Shape.Faded(share)
	e.Debt *= share
}
