package batch

import (
	"math"
	"runtime"
	"time"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/internal/parallel"
	"github.com/ogive-project/ogive/schemas"
)

// PredictionOf returns the prediction that targets are independent, with the
// given distributions. It lets any distribution be scored or laid out, and it
// cannot be corrected.
func PredictionOf(margins ...dist.Distribution) *Prediction { return &Prediction{margins: margins} }

// Portfolio is a weighted sum of the targets, which stands in for them where a
// prediction is scored or laid out. The zero Portfolio leaves them as they are.
type Portfolio struct {
	// Weights is nil, or has an entry for each target.
	Weights []float64
	MonteCarlo
}

// Of returns the prediction and the outcome of the sum. y may be nil.
func (f Portfolio) Of(p *Prediction, y []float64) (*Prediction, []float64) {
	if f.Weights == nil {
		return p, y
	}
	if y != nil {
		y = []float64{PortfolioValue(f.Weights, y)}
	}
	return PredictionOf(p.Portfolio(f.Weights, f.MonteCarlo)), y
}

// Lacks reports whether the outcome y lacks a target that the sum needs.
func (f Portfolio) Lacks(y []float64) bool { return math.IsNaN(PortfolioValue(f.Weights, y)) }

// Evaluate adds the rows of t that pass [Model.Screen] to s, on all cores, and
// returns the faults of the others. first is the number of t's first row,
// counting from 1. The model learns nothing from the rows.
func (m *Model) Evaluate(s *Scores, t *schemas.Table, first int64, now time.Time) []Rejection {
	return m.EvaluatePortfolio(s, Portfolio{}, t, first, now)
}

// EvaluatePortfolio is [Model.Evaluate] for a weighted sum of the targets.
func (m *Model) EvaluatePortfolio(s *Scores, portfolio Portfolio, t *schemas.Table, first int64, now time.Time) []Rejection {
	screened := m.Screen(t)
	if t = screened.Table; len(screened.Usable) < t.Rows {
		t = t.Take(screened.Usable)
	}
	// Blocks of a fixed size, merged in order, give one sum on any number of cores.
	blocks := make([]Scores, (t.Rows+blockRows-1)/blockRows)
	if err := parallel.New(runtime.GOMAXPROCS(0)).Each(len(blocks), func(b int) {
		rows := t.Slice(b*blockRows, min((b+1)*blockRows, t.Rows))
		keys := m.Keys(rows)
		m.Predict(rows, PredictOptions{Now: now}, func(k int, p *Prediction) {
			i, at := screened.Usable[b*blockRows+k], time.Time{}
			y := screened.At(i)
			if portfolio.Lacks(y) {
				return
			}
			if screened.Times != nil {
				at = screened.Times[i]
			}
			if p, y = portfolio.Of(p, y); len(m.KeyFields()) > 0 {
				blocks[b].AddKeyed(keys[k], at, p, y, screened.Weight(i)*screened.Count(i), first+int64(i))
			} else {
				blocks[b].Add(p, y, screened.Weight(i)*screened.Count(i), first+int64(i))
			}
		})
	}); err != nil {
		panic(err) // only a panic in a block gives an error
	}
	for b := range blocks {
		s.Merge(&blocks[b])
	}
	return screened.Rejected
}
