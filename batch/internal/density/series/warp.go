package series

import "github.com/ogive-project/ogive/batch/internal/density/mixture"

// lookupParts is into how many equal parts [0, 1] is divided to find a level's
// cell. It is a power of two, so that few parts have a knot inside them.
const lookupParts = 1024

// Knots divide [0, 1] into cells.
type Knots struct {
	at, inverseWidths []float64
	// cells holds the cell in which each of the lookup's parts begins.
	cells [lookupParts + 1]uint16
}

// NewKnots takes levels that rise from 0 to 1.
func NewKnots(levels []float64) *Knots {
	k := &Knots{at: levels}
	for i, level := range levels[1:] {
		k.inverseWidths = append(k.inverseWidths, 1/(level-levels[i]))
	}
	cell := 0
	for part := range k.cells {
		for cell < len(levels)-2 && levels[cell+1] <= float64(part)/lookupParts {
			cell++
		}
		k.cells[part] = uint16(cell)
	}
	return k
}

// Warp is a density on [0, 1] that is linear between knots. Applied to the
// levels of a distribution, it reshapes that distribution.
type Warp struct {
	knots *Knots
	// heights and their integral below go by knot, in a unit that scale turns into 1.
	heights, below []float64
	total, scale   float64
	// raw holds a series' values at the knots before they are made a density.
	raw []float32
}

// NewWarp returns the warp with the given positive heights, in any unit, at the knots.
func (k *Knots) NewWarp(heights []float64) *Warp {
	w := &Warp{knots: k, heights: append([]float64(nil), heights...), below: make([]float64, len(k.at))}
	for i := 1; i < len(k.at); i++ {
		w.total += (k.at[i] - k.at[i-1]) * (heights[i-1] + heights[i]) / 2
		w.below[i] = w.total
	}
	w.scale = 1 / w.total
	return w
}

// Apply returns what the reshaped distribution says where the original says p.
// Both tails keep their relative accuracy.
func (w *Warp) Apply(p mixture.Point) mixture.Point {
	k := w.knots
	i := int(k.cells[min(uint(int(p.Below*lookupParts)), lookupParts)])
	for p.Below > k.at[i+1] && i+1 < len(k.inverseWidths) {
		i++
	}
	past, short, from, to := p.Below-k.at[i], p.Above-(1-k.at[i+1]), w.heights[i], w.heights[i+1]
	height := (short*from + past*to) * k.inverseWidths[i]
	return mixture.Point{
		Below:   w.scale * (w.below[i] + past*(from+height)/2),
		Above:   w.scale * (w.total - w.below[i+1] + short*(to+height)/2),
		Density: w.scale * p.Density * height,
	}
}

// ApplyToGrid is Apply for each entry of g, in place.
func (w *Warp) ApplyToGrid(g *mixture.Grid) {
	for i := range mixture.GridSize {
		g.Set(i, w.Apply(g.Point(i)))
	}
}

// Shares fills dst with the probabilities of equal parts of [0, 1], under a warp
// that a Table has set. Their number is a power of two, up to 64.
func (w *Warp) Shares(dst []float64) {
	step := (len(w.below) - 1) / len(dst)
	for i := range dst {
		dst[i] = w.scale * (w.below[(i+1)*step] - w.below[i*step])
	}
}
