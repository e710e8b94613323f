package online

import (
	"math"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/batch/live"
	"github.com/ogive-project/ogive/online/internal/correct"
	"github.com/ogive-project/ogive/online/internal/window"
	"github.com/ogive-project/ogive/schemas"
)

const (
	// gapRows is how many of the latest rows two models are compared on.
	gapRows = 128
	// alikeWithin is the ratio of two models' rows up to which they are taken to
	// share all their faults.
	alikeWithin = 1.25
)

// similarity, from 0 to 1, is how much the faults of one model say of the next
// one's. Those of a model of few rows say little of a model of many.
func similarity(previous, next *batch.Model) float64 {
	was, is := float64(previous.Rows()), float64(next.Rows())
	return min(alikeWithin*min(was, is)/max(was, is), 1)
}

// handOver fits the correction of the previous model to the served one.
func (l *Loop) handOver(previous *batch.Model, share float64) {
	latest, _ := l.rows(l.window.latest(gapRows))
	shared := make([][]correct.Gap, len(l.spec.Target))
	for _, row := range l.gaps(previous, latest) {
		for k, gap := range row {
			if math.Abs(gap.Centre) < live.MaxShift && hasTarget(gap.Outcome) {
				shared[k] = append(shared[k], gap)
			}
		}
	}

	// An entity with a correction of its own is compared on its own last row.
	keyOf := make(map[int64]string)
	for _, key := range l.corrector.CorrectedKeys() {
		keyOf[l.corrector.Keys.Row(key)] = key
	}
	own := make(map[string][]correct.Gap)
	if len(keyOf) > 0 {
		last, stamps := l.rows(func(s window.Stamp) bool { _, found := keyOf[s.Number]; return found })
		for i, row := range l.gaps(previous, last) {
			own[keyOf[stamps[i].Number]] = row
		}
	}
	l.corrector.Rebase(shared, own, share)
}

// gaps says, by row and target, where the served model puts t's rows against
// the previous one.
func (l *Loop) gaps(previous *batch.Model, t *schemas.Table) [][]correct.Gap {
	options, screened := batch.PredictOptions{State: l.state, Now: l.arrival(), Uncorrected: true}, batch.Screen(l.spec, t)
	old := make([][]quartiles, t.Rows)
	previous.Predict(t, options, func(i int, p *batch.Prediction) {
		for k := range p.Targets() {
			old[i] = append(old[i], quartilesOf(p, k))
		}
	})
	gaps := make([][]correct.Gap, t.Rows)
	l.served.model.Predict(t, options, func(i int, p *batch.Prediction) {
		for k := range p.Targets() {
			residual := p.Raw(k).Residual
			was, is := old[i][k], quartilesOf(p, k)
			gap := correct.Gap{
				Outcome: math.NaN(),
				Centre:  residual(was[1]) - residual(is[1]),
				Ratio:   (residual(was[2]) - residual(was[0])) / (residual(is[2]) - residual(is[0])),
			}
			if y := screened.Y[k][i]; hasTarget(y) {
				gap.Outcome = residual(y)
			}
			if !(gap.Ratio > 0 && gap.Ratio < math.Inf(1)) { // quartiles can share a point mass
				gap.Ratio = 1
			}
			gaps[i] = append(gaps[i], gap)
		}
	})
	return gaps
}

type quartiles [3]float64

func quartilesOf(p *batch.Prediction, k int) quartiles {
	d := p.Raw(k)
	return quartiles{d.Quantile(0.25), d.Quantile(0.5), d.Quantile(0.75)}
}
