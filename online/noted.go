package online

import (
	"math"
	"slices"
	"time"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/batch/live"
	"github.com/ogive-project/ogive/schemas"
)

// A row's outcome may come days after its features, when the model, the history
// and the correction that answered it are gone. So a waiting row notes two
// quantiles of each target, and the prediction at its outcome is moved to have
// those again. That gives the answer that clients had, exactly so if only its
// location and scale have changed since.
var notedLevels = [2]float64{0.05, 0.95}

// noteAnswers returns, for each target in turn, the quantiles of t's rows at the
// noted levels. They are NaN for a row whose time is yet to come with its outcome.
func (l *Loop) noteAnswers(t *schemas.Table, now time.Time, out *Outcome) [][]float64 {
	notes := make([][]float64, len(notedLevels)*len(l.spec.Target))
	for n := range notes {
		notes[n] = slices.Repeat([]float64{math.NaN()}, t.Rows)
	}
	times := batch.Screen(l.spec, t).Times
	l.guard(out, func() {
		l.served.model.Predict(t, batch.PredictOptions{State: l.state, Now: now}, func(i int, p *batch.Prediction) {
			for n := 0; n < len(notes) && (times == nil || !times[i].IsZero()); n++ {
				notes[n][i] = p.Margin(n / len(notedLevels)).Quantile(notedLevels[n%len(notedLevels)])
			}
		})
	})
	return notes
}

// asNoted returns the correction that gives p, which is uncorrected, the noted
// quantiles. It has the shapes of the current one.
func asNoted(p *batch.Prediction, current *live.Correction, notes []float64) *live.Correction {
	noted := &live.Correction{Margins: slices.Clone(current.Margins)}
	for k := range min(len(noted.Margins), len(notes)/len(notedLevels)) {
		d, m := p.Raw(k), &noted.Margins[k]
		var was, is [len(notedLevels)]float64
		for j, level := range notedLevels {
			was[j], is[j] = d.Residual(notes[k*len(notedLevels)+j]), d.Residual(d.Quantile(m.Shape.Level(level)))
		}
		scale := (was[1] - was[0]) / (is[1] - is[0])
		if !(math.Abs(math.Log(scale)) < live.MaxLogScale) { // the quantiles can share a point mass
			scale = 1
		}
		if shift := was[1] - scale*is[1]; math.Abs(shift) < live.MaxShift {
			m.Shift, m.LogScale = shift, math.Log(scale)
		}
	}
	return noted
}
