package series

import (
	"math"

	"github.com/ogive-project/ogive/batch/internal/kernel"
)

// waterLevel is the P-algorithm: it returns the c for which max(f − c, 0)
// integrates to 1, given f at evenly spaced knots. That function is the density
// nearest to f, so its integrated squared error is no more than f's. It
// reports false if f is too wild to be a series' values.
//
// The integral is convex and falling in c, so Newton's steps rise to the root.
func waterLevel(f []float32) (c float32, ok bool) {
	const tolerance = 1e-3 // of the integral; the density is normalised afterwards
	const steps = 20       // a bound only: about four are enough
	cells := float32(len(f) - 1)
	for range steps {
		area, width := above(f, c)
		if !(area > 0 && area < 1e6*cells) {
			return 0, false
		}
		excess := area - cells
		if c += excess / width; excess < tolerance*cells {
			break
		}
	}
	return c, true
}

// above returns, in cells and by the trapezoid rule, the integral of
// max(f − c, 0) and the length on which it is positive.
func above(f []float32, c float32) (area, width float32) {
	last := len(f) - 1
	area, width = kernel.Excess(f[:last], c)
	first, end := f[0]-c, f[last]-c
	return area + (positive(end)-positive(first))/2, width + (float32(isPositive(end))-float32(isPositive(first)))/2
}

// positive is max(v, 0), and isPositive is 1 or 0, both without a branch.
func positive(v float32) float32 { return math.Float32frombits(math.Float32bits(v) & -isPositive(v)) }

func isPositive(v float32) uint32 { return ^math.Float32bits(v) >> 31 }
