package series

import (
	"math"

	"github.com/ogive-project/ogive/batch/internal/density/mixture"
	"github.com/ogive-project/ogive/batch/internal/kernel"
)

// lookupParts is into how many equal parts [0, 1] is divided to find a level's
// cell. It is a power of two, so that few parts have a knot inside them.
const lookupParts = 1024

// Knots divide [0, 1] into cells.
type Knots struct {
	// firstCells holds the cell in which each of the lookup's parts begins.
	firstCells [lookupParts + 1]uint16
	// bounds has, for each cell, the level at which it begins, the probability beyond
	// its end, a spare number, and the greatest level in it.
	bounds            [][4]float32
	at, inverseWidths []float64
}

// NewKnots takes levels that rise from 0 to 1.
func NewKnots(levels []float64) *Knots {
	k := &Knots{at: levels}
	for i, level := range levels[1:] {
		k.inverseWidths = append(k.inverseWidths, 1/(level-levels[i]))
		k.bounds = append(k.bounds, [4]float32{float32(levels[i]), float32(1 - level), 0, float32(level)})
	}
	k.bounds[len(k.bounds)-1][3] = float32(math.Inf(1))
	cell := 0
	for part := range k.firstCells {
		for cell < len(levels)-2 && levels[cell+1] <= float64(part)/lookupParts {
			cell++
		}
		k.firstCells[part] = uint16(cell)
	}
	return k
}

// Warp is a density on [0, 1] that is linear between knots. Applied to the
// levels of a distribution, it reshapes that distribution.
type Warp struct {
	knots *Knots
	// values go by knot, in a unit that scale turns into 1.
	values       []knotValue
	total, scale float64
	// raw holds a series' values at the knots before they are made a density.
	raw []float32
}

// knotValue is a warp's height at a knot, and its integral up to there.
type knotValue struct{ height, below float64 }

// NewWarp returns the warp with the given positive heights, in any unit, at the knots.
func (k *Knots) NewWarp(heights []float64) *Warp {
	w := &Warp{knots: k, values: []knotValue{{height: heights[0]}}}
	for i := 1; i < len(k.at); i++ {
		w.total += (k.at[i] - k.at[i-1]) * (heights[i-1] + heights[i]) / 2
		w.values = append(w.values, knotValue{heights[i], w.total})
	}
	w.scale = 1 / w.total
	return w
}

// Apply returns what the reshaped distribution says where the original says p.
// Both tails keep their relative accuracy.
func (w *Warp) Apply(p mixture.Point) mixture.Point {
	k := w.knots
	i := int(k.firstCells[min(uint(int(p.Below*lookupParts)), lookupParts)])
	for p.Below > k.at[i+1] && i+1 < len(k.inverseWidths) {
		i++
	}
	past, short, from, to := p.Below-k.at[i], p.Above-(1-k.at[i+1]), w.values[i], w.values[i+1]
	height := (short*from.height + past*to.height) * k.inverseWidths[i]
	return mixture.Point{
		Below:   w.scale * (from.below + past*(from.height+height)/2),
		Above:   w.scale * (w.total - to.below + short*(to.height+height)/2),
		Density: w.scale * p.Density * height,
	}
}

// ApplyToGrid is Apply for the first so many entries of g, in place.
func (w *Warp) ApplyToGrid(g *mixture.Grid, count int) {
	if kernel.AVX2() {
		applyAVX2(g, count, &w.knots.firstCells[0], &w.knots.bounds[0], &w.values[0], w.total, float32(w.scale))
		return
	}
	for i := range count {
		g.Set(i, w.Apply(g.Point(i)))
	}
}

// Shares fills dst with the probabilities of equal parts of [0, 1], under a warp
// that a Table has set. Their number is a power of two, up to 64.
func (w *Warp) Shares(dst []float64) {
	step, reached := (len(w.values)-1)/len(dst), 0.0
	for i := range dst {
		below := w.scale * w.values[(i+1)*step].below
		dst[i], reached = below-reached, below
	}
}
