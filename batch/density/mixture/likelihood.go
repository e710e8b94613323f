package mixture

import "math"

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

// appendFree appends the kernels that free sets, with weights that total share.
func appendFree[T float32 | float64](dst Mixture, free []T, share float64) Mixture {
	first := len(dst)
	var total float64
	for ; len(free) > 0; free = free[perKernel:] {
		weight := math.Exp(Bounded(float64(free[0]), logLimit))
		total += weight
		dst = append(dst, Kernel{weight, Bounded(float64(free[1]), 1e6), math.Exp(-Bounded(float64(free[2]), logLimit)), Light})
	}
	dst[len(dst)-1].Kind = Heavy
	for i := range dst[first:] {
		dst[first+i].Weight *= share / total
	}
	return dst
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

// loss returns minus the log likelihood of a cell, and writes its gradient by
// the free numbers that set m.
func (m Mixture) loss(c Cell, gradient []float64) float64 {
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
	return -math.Log(total)
}
