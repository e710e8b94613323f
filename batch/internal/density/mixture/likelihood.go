package mixture

import (
	"math"
	"slices"

	"github.com/ogive-project/ogive/copula/vec"
)

const (
	maxKernels = 8
	// A kernel is set by three free numbers: its log weight, its centre and
	// its log width. The last kernel of such a mixture is the heavy one.
	perKernel = 3
	// The log weights and log widths stay within ±logLimit.
	logLimit = 12
	// leastLikelihood keeps the loss of a wild value finite.
	leastLikelihood = 1e-200
)

// Cell is an observation: an interval in which a value fell, or a value seen
// exactly if Lo equals Hi. An end may be infinite.
type Cell struct{ Lo, Hi float64 }

// Moved returns the cell of (T − shift)/scale.
func (c Cell) Moved(shift, scale float64) Cell {
	return Cell{(c.Lo - shift) / scale, (c.Hi - shift) / scale}
}

// powersEach is how many powers a kernel has: its weight before scaling, and its rate.
const powersEach = 2

// powersOf returns the powers that free numbers set, in dst's memory if that suffices.
func powersOf[T float32 | float64](dst []float64, free []T) []float64 {
	dst = slices.Grow(dst[:0], len(free))[:len(free)/perKernel*powersEach]
	for powers := dst; len(free) >= perKernel && len(powers) >= powersEach; free, powers = free[perKernel:], powers[powersEach:] {
		powers[0], powers[1] = Bounded(float64(free[0]), logLimit), -Bounded(float64(free[2]), logLimit)
	}
	vec.Exp(dst, dst)
	return dst
}

// setFree sets the kernels from free numbers and their powers, with weights that total share.
func setFree[T float32 | float64](m Mixture, free []T, powers []float64, share float64) Mixture {
	var total float64
	for i := range m {
		total += powers[powersEach*i]
	}
	share /= total
	for i := range m {
		k := &m[i]
		k.Weight, k.Center, k.Rate, k.Kind = share*powers[powersEach*i], Bounded(float64(free[perKernel*i+1]), 1e6), powers[powersEach*i+1], Light
	}
	m[len(m)-1].Kind = Heavy
	return m
}

// Bounded keeps v within ±limit, and takes NaN for 0.
func Bounded(v, limit float64) float64 {
	switch {
	case v > -limit && v < limit:
		return v
	case v != v:
		return 0
	}
	return math.Copysign(limit, v)
}

// likelihood returns the kernel's density or mass on a cell, and the
// derivatives of that by its centre and by its log width.
func (k *Kernel) likelihood(c Cell) (value, byCenter, byWidth float64) {
	lo, hi := (c.Lo-k.Center)*k.Rate, (c.Hi-k.Center)*k.Rate
	// The density in the middle gives so narrow a cell's mass to a thousandth or two.
	const narrow = 0.15
	if width := hi - lo; width < narrow {
		if lo += width / 2; c.Lo == c.Hi {
			width = k.Rate
		}
		var pull float64 // −d log f / dz
		if k.Kind == Heavy {
			r := 1 / math.Sqrt(4+lo*lo)
			value, pull = width*heavyDensity(r), 5*lo*r*r
		} else if math.Abs(lo) < lightReach {
			r := 1 / math.Sqrt(32+lo*lo)
			value, pull = width*lightDensity(r), 33*lo*r*r
		}
		return value, value * pull * k.Rate, value * (pull*lo - 1)
	}
	lo, hi = max(lo, -heavyReach), min(hi, heavyReach)
	below, atLo := k.Kind.tail(lo)
	above, atHi := k.Kind.tail(hi)
	value = math.Abs(below - above)
	if lo < 0 && hi > 0 {
		value = 1 - below - above
	}
	return value, (atLo - atHi) * k.Rate, lo*atLo - hi*atHi
}

// likelihood returns that of a cell, and writes the gradient of minus its
// logarithm by the free numbers that set m.
func (m Mixture) likelihood(c Cell, gradient []float64) float64 {
	total := leastLikelihood
	for i := range m {
		k, g := &m[i], gradient[perKernel*i:][:perKernel]
		g[0], g[1], g[2] = k.likelihood(c)
		total += k.Weight * g[0]
	}
	inverse := 1 / total
	for i := range m {
		g, share := gradient[perKernel*i:][:perKernel], m[i].Weight*inverse
		g[0], g[1], g[2] = m[i].Weight-share*g[0], -share*g[1], -share*g[2]
	}
	return total
}
