package family

import (
	"math"
	"slices"
	"sync"
)

// CDF returns C(u, v).
func (f *Family) CDF(tau float64, u, v Prob) float64 {
	return f.Rectangle(tau, Interval{At(0), u}, Interval{At(0), v})
}

// Rectangle returns the probability that U lies in u and V in v.
//
// It integrates the h-function along the shorter side. Sums and differences of
// closed forms of C would be quicker, but cancel to nothing in a far corner;
// here every term is positive, so a tiny probability keeps its digits.
func (f *Family) Rectangle(tau float64, u, v Interval) float64 {
	switch {
	case u.Length() > v.Length():
		return f.Transposed().Rectangle(tau, v, u)
	case !(u.Length() > 0):
		return 0
	case v.Lo.P == 0 && v.Hi.Q == 0:
		return u.Length()
	}
	// Under strong dependence the integrand has steps where a diagonal of the
	// square enters or leaves v, so the pieces end there.
	cuts := [...]Prob{v.Lo, v.Hi, v.Lo.Complement(), v.Hi.Complement()}
	slices.SortFunc(cuts[:], func(a, b Prob) int { return int(math.Copysign(1, Interval{b, a}.Length())) })
	sum, rest := 0.0, u
	for _, cut := range cuts {
		if piece := (Interval{rest.Lo, cut}); piece.Length() > 0 && (Interval{cut, rest.Hi}).Length() > 0 {
			sum += f.integrate(tau, piece, v)
			rest.Lo = cut
		}
	}
	return min(sum+f.integrate(tau, rest, v), u.Length())
}

// Band sets dst[i] to the probability that V lies in v, given U = u[i].
func (f *Family) Band(dst, tau []float64, u []Prob, v Interval) {
	var lo, hi [blockSize]Prob
	for from := 0; from < len(u); from += blockSize {
		to, taus := min(from+blockSize, len(u)), tau
		if len(tau) > 1 {
			taus = tau[from:to]
		}
		f.edge(lo[:to-from], taus, u[from:to], v.Lo)
		f.edge(hi[:to-from], taus, u[from:to], v.Hi)
		for i := range to - from {
			dst[from+i] = max(Interval{lo[i], hi[i]}.Length(), 0)
		}
	}
}

// edge is H1 at a single v, exact at 0 and 1.
func (f *Family) edge(dst []Prob, tau []float64, u []Prob, v Prob) {
	for i := range dst {
		dst[i] = v
	}
	if v.P > 0 && v.Q > 0 {
		f.H1(dst, tau, u, dst)
	}
}

// integrate applies the tanh-sinh rule, halving its step until two estimates
// agree. Its nodes crowd towards the ends, where the integrand's steps lie.
func (f *Family) integrate(tau float64, u, v Interval) float64 {
	const agreement = 1e-11
	var (
		points [blockSize]Prob
		values [blockSize]float64
	)
	mean := 0.0
	for depth, level := range tanhSinh() {
		previous := mean
		mean /= 2
		for nodes := range slices.Chunk(level, blockSize) {
			for i, n := range nodes {
				points[i] = u.At(n.share)
			}
			f.Band(values[:], []float64{tau}, points[:len(nodes)], v)
			for i, n := range nodes {
				mean += n.weight * values[i]
			}
		}
		if depth > 0 && math.Abs(mean-previous) <= agreement*mean {
			break
		}
	}
	return mean * u.Length()
}

type node struct {
	share  Prob
	weight float64
}

// tanhSinh lists, for steps from 1/4 to 1/128, the nodes on [0, 1] that the
// coarser steps lack.
var tanhSinh = sync.OnceValue(func() [][]node {
	const reach = 3.5 // the outermost nodes lie 3e-23 from the ends
	var levels [][]node
	for step := 0.25; step >= 1.0/128; step /= 2 {
		first, stride := step-reach, 2*step
		if levels == nil {
			first, stride = -reach, step
		}
		var level []node
		for t := first; t <= reach; t += stride {
			odds := math.Exp(math.Pi * math.Sinh(t))
			share := Prob{odds / (1 + odds), 1 / (1 + odds)}
			level = append(level, node{share, step * math.Pi * math.Cosh(t) * share.P * share.Q})
		}
		levels = append(levels, level)
	}
	return levels
})
