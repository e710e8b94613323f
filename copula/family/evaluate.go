package family

import (
	"math"
	"math/rand/v2"

	"github.com/ogive-project/ogive/copula/vec"
)

// each cuts n points into blocks, sets each one's parameters and reflections,
// and visits it with the range of points that it stands for.
func (f *Family) each(n int, tau []float64, visit func(b *block, from, to int)) {
	b := blocks.Get().(*block)
	defer blocks.Put(b)
	for from := 0; from < n; from += blockSize {
		b.n, b.used = min(blockSize, n-from), 0
		b.theta = b.column()
		switch {
		case len(tau) > 1:
			f.setParameters(b, tau[from:from+b.n])
		case from == 0: // later blocks find them in place
			f.setParameters(b, tau)
		}
		visit(b, from, from+b.n)
	}
}

// setParameters repeats the last τ to the end of the block.
func (f *Family) setParameters(b *block, tau []float64) {
	var (
		theta, slope float64
		flip         reflection
	)
	last := math.NaN()
	for i := range b.theta {
		if t := tau[min(i, len(tau)-1)]; t != last {
			theta, slope = f.kernel.parameter(strength(t))
			flip, last = f.reflectionAt(t), t
		}
		b.theta[i], b.slopes[i], b.flipU[i], b.flipV[i] = theta, slope, flip.u, flip.v
	}
}

// load reflects the points into the block, in the form that the kernel reads.
func (f *Family) load(b *block, u, v []Prob) {
	b.u, b.v = b.reflected(u, b.flipU[:]), b.reflected(v, b.flipV[:])
	if f.kind.elliptical() {
		b.u.z, b.v.z = b.scores(b.u), b.scores(b.v)
	}
}

func (b *block) reflected(points []Prob, flips []uint8) side {
	p, q, flips := b.column()[:len(points)], b.column()[:len(points)], flips[:len(points)]
	for i, point := range points {
		point = reflect(point, flips[i])
		// Far out, the greater of the two must be the lesser's exact complement.
		if point.P*point.Q < 1e-12 {
			point.P, point.Q = fromTail(point.tail(), point.P-point.Q)
		}
		p[i], q[i] = point.P, point.Q
	}
	return side{p: p, q: q}
}

// LogDensity sets dst[i] to log c(u[i], v[i]).
func (f *Family) LogDensity(dst, tau []float64, u, v []Prob) {
	f.each(len(u), tau, func(b *block, from, to int) {
		f.load(b, u[from:to], v[from:to])
		f.kernel.logDensity(b, Scores{LogDensity: dst[from:to]})
	})
}

// Density sets dst[i] to c(u[i], v[i]).
func (f *Family) Density(dst, tau []float64, u, v []Prob) {
	f.LogDensity(dst, tau, u, v)
	vec.Exp(dst, dst[:len(u)])
}

// Scores receives log c and its derivatives in τ and in the two normal scores.
// If DTau is nil no derivative is computed; otherwise all three are.
type Scores struct{ LogDensity, DTau, DZ1, DZ2 []float64 }

// Score evaluates log c(Φ(z1[i]), Φ(z2[i])).
func (f *Family) Score(out Scores, tau, z1, z2 []float64) {
	f.each(len(z1), tau, func(b *block, from, to int) {
		f.loadScores(b, z1[from:to], z2[from:to])
		if out.DTau == nil {
			f.kernel.logDensity(b, Scores{LogDensity: out.LogDensity[from:to]})
			return
		}
		part := Scores{out.LogDensity[from:to], out.DTau[from:to], out.DZ1[from:to], out.DZ2[from:to]}
		f.kernel.logDensity(b, part)
		for i, slope := range b.slopes[:b.n] {
			u, v := sign(b.flipU[i]), sign(b.flipV[i])
			part.DTau[i] *= slope * u * v
			part.DZ1[i] *= u
			part.DZ2[i] *= v
		}
	})
}

func (f *Family) loadScores(b *block, z1, z2 []float64) {
	x, y := b.column(), b.column()
	for i := range x {
		x[i], y[i] = sign(b.flipU[i])*bounded(z1[i]), sign(b.flipV[i])*bounded(z2[i])
	}
	b.u, b.v = side{z: x}, side{z: y}
	if !f.kind.elliptical() {
		b.u, b.v = b.fromScores(x), b.fromScores(y)
	}
}

func bounded(z float64) float64 {
	if math.Abs(z) > maxScore {
		return math.Copysign(maxScore, z)
	}
	return z
}

// H1 sets dst[i] to P(V ≤ v[i] | U = u[i]). dst may be u or v, here and in the
// other h-functions.
func (f *Family) H1(dst []Prob, tau []float64, u, v []Prob) {
	f.conditional(kernel.h, dst, tau, u, v)
}

// InvH1 sets dst[i] to the v at which H1(u[i], v) is p[i].
func (f *Family) InvH1(dst []Prob, tau []float64, u, p []Prob) {
	f.conditional(kernel.inverseH, dst, tau, u, p)
}

// H2 sets dst[i] to P(U ≤ u[i] | V = v[i]).
func (f *Family) H2(dst []Prob, tau []float64, u, v []Prob) { f.Transposed().H1(dst, tau, v, u) }

// InvH2 sets dst[i] to the u at which H2(u, v[i]) is p[i].
func (f *Family) InvH2(dst []Prob, tau []float64, p, v []Prob) { f.Transposed().InvH1(dst, tau, v, p) }

func (f *Family) conditional(formula func(kernel, *block) side, dst []Prob, tau []float64, u, v []Prob) {
	f.each(len(u), tau, func(b *block, from, to int) {
		f.load(b, u[from:to], v[from:to])
		s := formula(f.kernel, b)
		if f.kind.elliptical() {
			s = b.fromScores(s.z)
		}
		p, q, dst := s.p[:b.n], s.q[:b.n], dst[from:][:b.n]
		for i, flip := range b.flipV[:len(p)] {
			dst[i] = reflect(Prob{p[i], q[i]}, flip)
		}
	})
}

// H1Score is H1 with normal scores in place of probabilities, in and out. It
// spares the elliptical families both conversions. dst may be z1 or z2.
func (f *Family) H1Score(dst, tau, z1, z2 []float64) { f.conditionalScore(kernel.h, dst, tau, z1, z2) }

// InvH1Score is InvH1 in the same way.
func (f *Family) InvH1Score(dst, tau, z1, z []float64) {
	f.conditionalScore(kernel.inverseH, dst, tau, z1, z)
}

func (f *Family) conditionalScore(formula func(kernel, *block) side, dst, tau, z1, z2 []float64) {
	f.each(len(z1), tau, func(b *block, from, to int) {
		f.loadScores(b, z1[from:to], z2[from:to])
		f.storeScores(b, dst[from:to], formula(f.kernel, b), &b.flipV)
	})
}

// storeScores sets dst to the normal scores of a kernel's result, reflected back.
func (f *Family) storeScores(b *block, dst []float64, s side, flips *[blockSize]uint8) {
	if !f.kind.elliptical() {
		s.z = b.scores(s.withinReach())
	}
	for i, z := range s.z[:len(dst)] {
		dst[i] = sign(flips[i]) * z
	}
}

// DensityAndH is all that an edge of a vine computes: the log density of Score, H1Score,
// and the same for the first variable given the second. It converts the points only
// once. h1 and h2 may each be nil.
func (f *Family) DensityAndH(logDensity, h1, h2, tau, z1, z2 []float64) {
	f.each(len(z1), tau, func(b *block, from, to int) {
		f.loadScores(b, z1[from:to], z2[from:to])
		loaded := b.used
		f.kernel.logDensity(b, Scores{LogDensity: logDensity[from:to]})
		if b.used = loaded; h1 != nil {
			f.storeScores(b, h1[from:to], f.kernel.h(b), &b.flipV)
		}
		if b.used = loaded; h2 != nil {
			b.u, b.v = b.v, b.u // every kernel is exchangeable
			f.storeScores(b, h2[from:to], f.kernel.h(b), &b.flipU)
		}
	})
}

// Sample draws one point.
func (f *Family) Sample(rng *rand.Rand, tau float64) (u, v Prob) {
	first, second := []Prob{Uniform(rng)}, []Prob{Uniform(rng)}
	f.InvH1(second, []float64{tau}, first, second)
	return first[0], second[0]
}

// Uniform draws a probability strictly between 0 and 1.
func Uniform(rng *rand.Rand) Prob { return At((float64(rng.Uint64()>>12) + 0.5) / (1 << 52)) }
