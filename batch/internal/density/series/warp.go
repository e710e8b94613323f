package series

import (
	"slices"

	"github.com/ogive-project/ogive/batch/internal/density/mixture"
)

// Warp is a density on [0, 1] that is linear between knots. Applied to the
// levels of a distribution, it reshapes that distribution.
type Warp struct {
	knots          []float64
	even           bool
	heights, below []float64
	// raw holds a series' values at the knots before they are made a density.
	raw []float32
}

// NewWarp returns the warp with the given positive heights, in any unit, at
// knots that rise from 0 to 1.
func NewWarp(knots, heights []float64) *Warp {
	w := &Warp{knots: knots, heights: slices.Clone(heights), below: make([]float64, len(knots))}
	for i := 1; i < len(knots); i++ {
		w.below[i] = w.below[i-1] + (knots[i]-knots[i-1])*(heights[i-1]+heights[i])/2
	}
	total := w.below[len(knots)-1]
	for i := range knots {
		w.heights[i] /= total
		w.below[i] /= total
	}
	return w
}

// Apply returns what the reshaped distribution says where the original says p.
// Both tails keep their relative accuracy.
func (w *Warp) Apply(p mixture.Point) mixture.Point {
	cells := len(w.knots) - 1
	i := int(p.Below * float64(cells))
	if !w.even {
		i, _ = slices.BinarySearch(w.knots, p.Below)
		i--
	}
	i = min(max(i, 0), cells-1)
	past, short := p.Below-w.knots[i], p.Above-(1-w.knots[i+1])
	height := (short*w.heights[i] + past*w.heights[i+1]) / (w.knots[i+1] - w.knots[i])
	return mixture.Point{
		Below:   w.below[i] + past*(w.heights[i]+height)/2,
		Above:   (1 - w.below[i+1]) + short*(w.heights[i+1]+height)/2,
		Density: p.Density * height,
	}
}

// Share returns the probability of the i-th of n equal parts of [0, 1], under
// a warp that a Table has set. n is a power of two, up to 64.
func (w *Warp) Share(i, n int) float64 {
	step := (len(w.knots) - 1) / n
	return w.below[(i+1)*step] - w.below[i*step]
}
