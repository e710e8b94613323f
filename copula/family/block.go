package family

import (
	"math"
	"sync"

	"github.com/ogive-project/ogive/copula/vec"
)

// blockSize is how many points go through a kernel at once: few enough that
// all their intermediate columns stay in the first-level cache.
const blockSize = 64

// side is a column of probabilities. Elliptical kernels read the normal scores
// z. The others read p and q = 1 − p, and for derivatives slope = dp/dz.
type side struct{ p, q, z, slope []float64 }

func (s side) complement() side { return side{p: s.q, q: s.p} }

// block holds some points, already reflected, and scratch memory for a kernel.
type block struct {
	n, used      int
	theta        []float64
	slopes       [blockSize]float64 // dθ/dτ
	u, v         side
	flipU, flipV [blockSize]uint8
	memory       [48 * blockSize]float64
}

var blocks = sync.Pool{New: func() any { return new(block) }}

// column returns n values of scratch memory, valid until the next block starts.
func (b *block) column() []float64 {
	b.used += b.n
	return b.memory[b.used-b.n : b.used : b.used]
}

// apply returns f(x) in a new column.
func (b *block) apply(f func(dst, x []float64), x []float64) []float64 {
	dst := b.column()
	f(dst, x)
	return dst
}

// negLog returns −log p. The term in q restores what p loses to rounding
// near 1, and is negligible elsewhere.
func (b *block) negLog(s side) []float64 {
	x := b.apply(vec.Log, s.p)
	for i, p := range s.p {
		x[i] = s.q[i] - (1 - p) - x[i]
	}
	return x
}

// fromLog returns the probabilities whose logarithms are given.
func (b *block) fromLog(logP []float64) side {
	s := side{p: b.apply(vec.Exp, logP), q: b.apply(vec.Expm1, logP)}
	for i, q := range s.q {
		s.q[i] = math.Abs(q)
	}
	return s
}

// softplus returns log(1 + eˣ).
func (b *block) softplus(x []float64) []float64 {
	y := b.column()
	for i, v := range x {
		y[i] = -math.Abs(v)
	}
	vec.Exp(y, y)
	vec.Log1p(y, y)
	for i, v := range x {
		y[i] += (v + math.Abs(v)) / 2
	}
	return y
}

// inverseSoftplus returns log(eʸ − 1).
func (b *block) inverseSoftplus(y []float64) []float64 {
	x := b.column()
	for i, v := range y {
		x[i] = -v
	}
	vec.Expm1(x, x)
	for i, v := range x {
		x[i] = math.Abs(v)
	}
	vec.Log(x, x)
	for i, v := range y {
		x[i] += v
	}
	return x
}

// excess returns log(e^θx + e^θy − 1) − θ max(x, y), for x, y ≥ 0.
func (b *block) excess(x, y []float64) []float64 {
	gap, least := b.column(), b.column()
	for i, theta := range b.theta {
		gap[i], least[i] = -theta*math.Abs(x[i]-y[i]), -theta*min(x[i], y[i])
	}
	vec.Exp(gap, gap)
	vec.Expm1(least, least)
	for i, v := range least {
		gap[i] *= -v
	}
	vec.Log1p(gap, gap)
	return gap
}

// descend runs Newton's method on rising convex functions, from starts x above
// their roots, so that every true step is downwards. A point stops once its
// step is lost in rounding against floor + |x|. steps fills in f(x)/f′(x).
func (b *block) descend(x []float64, floor float64, steps func(dst []float64)) {
	const maxSteps = 64
	step := b.column()
	for range maxSteps {
		mark := b.used
		steps(step)
		b.used = mark
		moved := false
		for i, s := range step {
			if s > 1e-14*(floor+math.Abs(x[i])) {
				x[i] -= s
				moved = true
			}
		}
		if !moved {
			return
		}
	}
}
