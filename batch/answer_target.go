package batch

import (
	"math"
	"math/rand/v2"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/schemas"
)

// answerTarget describes one target's distribution. It scores y unless that
// is NaN, and draws samples if rng is set.
func (q *question) answerTarget(a *schemas.Answer, d dist.Distribution, y float64, rng *rand.Rand) {
	levels := q.Levels()
	const scalars = 6
	block := make(numbers, 0, scalars+len(levels))
	mean, sd := dist.Moments(d)
	a.Mean, a.SD = block.add(mean), block.add(sd)
	if !math.IsNaN(y) {
		a.LogPDF, a.CDF, a.SF = block.add(d.LogProb(y)), block.add(d.CDF(y)), block.add(d.Survival(y))
		if d.Masses().Any() {
			a.Mass = block.add(d.Mass(y))
		}
	}
	a.Quantiles = block[scalars:cap(block)]
	dist.Quantiles(a.Quantiles, d, levels)
	for k, x := range a.Quantiles {
		a.Quantiles[k] = schemas.Finite(x)
	}
	for _, level := range q.Shortfall {
		a.Shortfall = append(a.Shortfall, schemas.Finite(dist.Shortfall(d, level)))
	}
	if q.Grid > 0 {
		a.Grid = gridOf(d, q.Grid)
	}
	if rng != nil {
		a.Samples = &schemas.Samples{Values: make([]float64, q.Samples)}
		dist.Sample(a.Samples.Values, d, rng)
	}
}

// numbers backs an answer's optional numbers with one allocation.
type numbers []float64

func (n *numbers) add(x float64) *float64 {
	*n = append(*n, schemas.Finite(x))
	return &(*n)[len(*n)-1]
}

func gridOf(d dist.Distribution, n int) *schemas.Grid {
	y := dist.Grid(d, n)
	g := &schemas.Grid{Y: y, PDF: make([]float64, len(y)), CDF: make([]float64, len(y))}
	if d.Masses().Any() {
		g.Mass = make([]float64, len(y))
	}
	for i := range y {
		g.PDF[i], g.CDF[i] = schemas.Finite(dist.Density(d, y[i])), d.CDF(y[i])
		if g.Mass != nil {
			g.Mass[i] = d.Mass(y[i])
		}
	}
	return g
}
