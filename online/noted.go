package online

import (
	"math"
	"slices"
	"time"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/live"
	"github.com/ogive-project/ogive/schemas"
)

// notedAnswer is what a row was answered with when its features came: for each
// target in turn, its quantiles at [schemas.ScoreLevels]. It is empty for a row
// that did not wait.
//
// An outcome may come days later, when the model, the history and the correction
// of that answer are gone. The present prediction is then moved to have the noted
// outer quantiles again. That gives the old answer exactly if only its location
// and scale have changed since.
type notedAnswer []float64

// scoreQuantiles are a target's quantiles at [schemas.ScoreLevels].
type scoreQuantiles [len(schemas.ScoreLevels)]float64

const lowest, highest = 0, len(scoreQuantiles{}) - 1

// noteAnswers returns the noted answers of t's rows, as a column for each number.
// They are NaN for a row whose time is yet to come with its outcome.
func (l *Loop) noteAnswers(t *schemas.Table, now time.Time, out *Outcome) [][]float64 {
	var q scoreQuantiles
	notes := make([][]float64, len(q)*len(l.spec.Target))
	for n := range notes {
		notes[n] = slices.Repeat([]float64{math.NaN()}, t.Rows)
	}
	times := batch.Screen(l.spec, t).Times
	l.guard(out, func() {
		l.served.model.Predict(t, batch.PredictOptions{State: l.state, Now: now}, func(i int, p *batch.Prediction) {
			for k := 0; k < p.Targets() && (times == nil || !times[i].IsZero()); k++ {
				dist.Quantiles(q[:], p.Margin(k), schemas.ScoreLevels[:])
				for j, value := range q {
					notes[k*len(q)+j][i] = schemas.Finite(value)
				}
			}
		})
	})
	return notes
}

func (n notedAnswer) has(k int) bool { return len(n) >= (k+1)*len(scoreQuantiles{}) }

func (n notedAnswer) of(k int) scoreQuantiles { return scoreQuantiles(n[k*len(scoreQuantiles{}):]) }

// correction returns the one that gives p, which is uncorrected, the noted outer
// quantiles. It has the shapes of the current one, and is that if nothing is noted.
func (n notedAnswer) correction(p *batch.Prediction, current *live.Correction) *live.Correction {
	if !n.has(0) {
		return current
	}
	noted := &live.Correction{Margins: slices.Clone(current.Margins)}
	for k := 0; k < p.Targets() && n.has(k); k++ {
		d, m := p.Raw(k), &noted.Margins[k]
		was := func(j int) float64 { return d.Residual(n.of(k)[j]) }
		is := func(j int) float64 { return d.Residual(d.Quantile(m.Shape.Level(schemas.ScoreLevels[j]))) }
		scale := (was(highest) - was(lowest)) / (is(highest) - is(lowest))
		if !(math.Abs(math.Log(scale)) < live.MaxLogScale) { // the quantiles can share a point mass
			scale = 1
		}
		if shift := was(highest) - scale*is(highest); math.Abs(shift) < live.MaxShift {
			m.Shift, m.LogScale = shift, math.Log(scale)
		}
	}
	return noted
}

// reproducedBy reports whether each noted median lies within p's outer quantiles.
// It does not if the present model has a bound that no move can pass.
func (n notedAnswer) reproducedBy(p *batch.Prediction) bool {
	for k := 0; k < p.Targets() && n.has(k); k++ {
		d, median := p.Margin(k), n.of(k)[highest/2]
		if d.CDF(median) < schemas.ScoreLevels[lowest] || d.CDF(median)-d.Mass(median) > schemas.ScoreLevels[highest] {
			return false
		}
	}
	return true
}

// carry returns the value that lies among other quantiles as y does among q.
// The map is linear on each side of the median, so a score's tail probability
// agrees with its quantiles.
func (q scoreQuantiles) carry(y float64, other scoreQuantiles) float64 {
	median, outer := highest/2, highest
	if y < q[median] {
		outer = lowest
	}
	stretch := (other[outer] - other[median]) / (q[outer] - q[median])
	if q == other || !(stretch > 0 && stretch < math.Inf(1)) {
		return y
	}
	return other[median] + stretch*(y-q[median])
}
