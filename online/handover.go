package online

import (
	"math"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/batch/live"
	"github.com/ogive-project/ogive/online/internal/correct"
)

// handOver fits what has been learned about the served model to the next one.
func (l *Loop) handOver(next *batch.Model) {
	c := &l.s.Corrector
	// The faults of a model of few rows say little of a model of many.
	was, is := float64(l.served.Rows()), float64(next.Rows())
	kinship := min(1.25*min(was, is)/max(was, is), 1)
	for k, gaps := range l.gaps(next) {
		before := c.Estimators[k].View()
		c.Estimators[k].Rebase(gaps, kinship)
		after := c.Estimators[k].View()
		for i := range c.Past {
			c.Past[i].Views[k].Follow(before, after)
		}
		l.s.Alerts[k].Fade(kinship)
	}
}

// gapRows is how many of the latest rows two models are compared on.
const gapRows = 128

// gaps says, by target, where the next model puts the latest rows.
func (l *Loop) gaps(next *batch.Model) (gaps [2][]correct.Gap) {
	rows, now := l.Latest(gapRows), l.s.arrival()
	screened := batch.Screen(l.s.Spec, rows)
	old := make([][2]quartiles, rows.Rows)
	l.served.Each(rows, now, func(i int, p *batch.Prediction) {
		for k := range p.Targets() {
			old[i][k] = quartilesOf(p, k)
		}
	})
	next.Each(rows, now, func(i int, p *batch.Prediction) {
		for k := range p.Targets() {
			residual := p.Raw(k).Residual
			was, is := old[i][k], quartilesOf(p, k)
			gap := correct.Gap{
				Outcome: residual(screened.Y[k][i]),
				Centre:  residual(was[1]) - residual(is[1]),
				Ratio:   (residual(was[2]) - residual(was[0])) / (residual(is[2]) - residual(is[0])),
			}
			if !(gap.Ratio > 0 && gap.Ratio < math.Inf(1)) { // quartiles can share a point mass
				gap.Ratio = 1
			}
			if math.Abs(gap.Centre) < live.MaxShift && !math.IsNaN(gap.Outcome) {
				gaps[k] = append(gaps[k], gap)
			}
		}
	})
	return gaps
}

type quartiles [3]float64

func quartilesOf(p *batch.Prediction, k int) quartiles {
	d := p.Raw(k)
	return quartiles{d.Quantile(0.25), d.Quantile(0.5), d.Quantile(0.75)}
}
