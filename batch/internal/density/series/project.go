package series

import "github.com/ogive-project/ogive/batch/internal/kernel"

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
	area, count := kernel.Excess(f[:last], c)
	width = float32(count)
	// The two ends count half each.
	if f[0] > c {
		area, width = area-(f[0]-c)/2, width-0.5
	}
	if f[last] > c {
		area, width = area+(f[last]-c)/2, width+0.5
	}
	return area, width
}
