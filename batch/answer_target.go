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
	block := &q.numbers
	mean, sd := dist.Moments(d)
	a.Mean, a.SD = block.add(mean), block.add(sd)
	if !math.IsNaN(y) {
		a.LogPDF, a.CDF, a.SF = block.add(d.LogProb(y)), block.add(d.CDF(y)), block.add(d.Survival(y))
		if d.Masses().Any() {
			a.Mass = block.add(d.Mass(y))
		}
	}
	a.Quantiles = block.take(len(levels))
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

// numbers hands out the memory of a reply's numbers, which it allocates in growing blocks.
type numbers struct {
	free []float64
	size int
}

func (n *numbers) take(count int) []float64 {
	const least, most = 12, 1024 // about one answer's, and 8 kB
	if len(n.free) < count {
		n.size = min(max(4*n.size, least), most)
		n.free = make([]float64, max(n.size, count))
	}
	taken := n.free[:count:count]
	n.free = n.free[count:]
	return taken
}

func (n *numbers) add(x float64) *float64 {
	p := &n.take(1)[0]
	*p = schemas.Finite(x)
	return p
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
