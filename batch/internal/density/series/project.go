package series

import "math"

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
// max(f − c, 0) and the length on which it is positive. The order of the sums
// sets the last digits of stored models' answers.
func above(f []float32, c float32) (area, width float32) {
	var even, odd float32
	var count uint32
	last := len(f) - 1
	for i := 1; i < last; i += 2 {
		a, b := f[i]-c, f[i+1]-c
		even, odd, count = even+positive(a), odd+positive(b), count+isPositive(a)+isPositive(b)
	}
	first, end := f[0]-c, f[last]-c
	return even + odd + (positive(first)-positive(end))/2, float32(count) + (float32(isPositive(first))-float32(isPositive(end)))/2
}

// positive is max(v, 0), and isPositive is 1 or 0, both without a branch.
func positive(v float32) float32 { return math.Float32frombits(math.Float32bits(v) & -isPositive(v)) }

func isPositive(v float32) uint32 { return ^math.Float32bits(v) >> 31 }
