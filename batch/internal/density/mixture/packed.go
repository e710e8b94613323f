package mixture

import (
	"math"

	"github.com/ogive-project/ogive/batch/internal/kernel"
)

// lanes is how many kernels are evaluated at once.
const lanes = 4

// group holds kernels of one kind, field by field. A spare lane is all zeros.
type group struct{ weight, center, rate [lanes]float64 }

// Packed is a mixture laid out for speed. The zero value is ready for Set.
type Packed struct {
	groups [Logistic + 1][]group
}

// Pack returns m, packed.
func Pack(m Mixture) *Packed {
	p := new(Packed)
	p.Set(m)
	return p
}

// Set makes p the mixture m, in the memory that p already has if that suffices.
func (p *Packed) Set(m Mixture) {
	var counts [len(p.groups)]uint
	for kind, groups := range &p.groups {
		if most := (len(m) + lanes - 1) / lanes; cap(groups) < most {
			p.groups[kind] = make([]group, most)
		}
	}
	for i := range m {
		k := &m[i]
		n := counts[k.Kind]
		g := &p.groups[k.Kind][:n/lanes+1][n/lanes]
		if counts[k.Kind]++; n%lanes == 0 {
			*g = group{}
		}
		g.weight[n%lanes], g.center[n%lanes], g.rate[n%lanes] = k.Weight, k.Center, k.Rate
	}
	for kind, n := range &counts {
		p.groups[kind] = p.groups[kind][:(n+lanes-1)/lanes]
	}
}

// At evaluates the mixture at t, which may be infinite.
func (p *Packed) At(t float64) Point {
	if !kernel.AVX2() || len(p.groups[Logistic]) > 0 {
		return p.atPortable(t)
	}
	below, above, density := sumAVX2(p.groups[Light], p.groups[Heavy], t)
	return Point{below, above, density}
}

func (p *Packed) atPortable(t float64) Point {
	// Index 0 gathers the kernels centred below t, and 1 those above. Indexing
	// by the sign avoids a branch that cannot be predicted.
	var weights, tails [2]float64
	var density float64
	for kind, groups := range p.groups {
		for i := range groups {
			g := &groups[i]
			for lane, weight := range g.weight {
				if weight == 0 {
					continue
				}
				z := (t - g.center[lane]) * g.rate[lane]
				beyond, f := Kind(kind).tail(z)
				side := math.Float64bits(z) >> 63
				weights[side] += weight
				tails[side] += weight * beyond
				density += weight * g.rate[lane] * f
			}
		}
	}
	return Point{weights[0] - tails[0] + tails[1], weights[1] - tails[1] + tails[0], density}
}

// Quantile returns the value below which a level lies, to about six digits.
func (p *Packed) Quantile(level float64) float64 {
	lo, hi := -16.0, 16.0
	for range 26 {
		if middle := (lo + hi) / 2; p.At(math.Sinh(middle)).Below < level {
			lo = middle
		} else {
			hi = middle
		}
	}
	return math.Sinh(hi)
}
