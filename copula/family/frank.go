package family

import (
	"math"
	"sync"

	"github.com/ogive-project/ogive/copula/vec"
)

// frank is C = −log(D/(1 − e^−θ))/θ, where θ > 0 and
//
//	D = e^−θu (1 − e^−θv) + e^−θv (1 − e^−θ(1−v)).
//
// Neither tail is dependent. The two terms of D, both positive, are in the
// proportion of h to 1 − h.
type frank struct{ shape *curve }

var frankShape = sync.OnceValue(func() *curve { return newShape(frank{}.tau, 0) })

func (f frank) parameter(tau float64) (theta, slope float64) {
	theta, slope = fromShape(f.shape, tau)
	return max(theta, minTheta), slope
}

// tau is 1 − 4/θ + 4/θ² ∫ t/(eᵗ − 1) dt over (0, θ). That cancels for small θ,
// where a series in the Bernoulli numbers takes over.
func (frank) tau(theta float64) float64 {
	if theta < 1 {
		sum, term := 0.0, 4/theta
		for k, bernoulli := range [...]float64{
			1.0 / 6, -1.0 / 30, 1.0 / 42, -1.0 / 30, 5.0 / 66, -691.0 / 2730, 7.0 / 6, -3617.0 / 510, 43867.0 / 798,
		} {
			term *= theta * theta / float64((2*k+2)*(2*k+3))
			sum += bernoulli * term
		}
		return sum
	}
	integral, decay := math.Pi*math.Pi/6, math.Exp(-theta)
	for k, power := 1.0, decay; power > 1e-19; k, power = k+1, power*decay {
		integral -= power * (theta + 1/k) / k
	}
	return 1 - 4/theta*(1-integral/theta)
}

func (frank) tails(float64) Tails { return Tails{} }

// rise returns 1 − e^−θp.
func (frank) rise(b *block, p []float64) []float64 {
	r := b.column()
	for i, theta := range b.theta {
		r[i] = -theta * p[i]
	}
	vec.Expm1(r, r)
	for i, v := range r {
		r[i] = -v
	}
	return r
}

// decays returns e^−θu and e^−θv, scaled so that the greater is 1.
func (frank) decays(b *block) (eu, ev []float64) {
	eu, ev = b.column(), b.column()
	for i, theta := range b.theta {
		d := theta * (b.u.p[i] - b.v.p[i]) / 2
		eu[i], ev[i] = -d-math.Abs(d), d-math.Abs(d)
	}
	vec.Exp(eu, eu)
	vec.Exp(ev, ev)
	return eu, ev
}

func (f frank) logDensity(b *block, out Scores) {
	eu, ev := f.decays(b)
	below, above, perD, logC := f.rise(b, b.v.p), f.rise(b, b.v.q), b.column(), out.LogDensity
	whole := b.column() // 1 − e^−θ
	for i, theta := range b.theta {
		perD[i] = 1 / (eu[i]*below[i] + ev[i]*above[i])
		whole[i] = below[i] + above[i] - below[i]*above[i]
		logC[i] = theta * whole[i] * perD[i] * perD[i]
	}
	vec.Log(logC, logC)
	for i, theta := range b.theta {
		logC[i] -= theta * math.Abs(b.u.p[i]-b.v.p[i])
	}
	if out.DTau == nil {
		return
	}
	left := f.rise(b, b.u.p)
	for i, theta := range b.theta {
		du, dv := 2*eu[i]*below[i]*perD[i]-1, 2*ev[i]*left[i]*perD[i]-1
		out.DTau[i] = 1/theta + 1/whole[i] - 1 + b.u.p[i]*du + b.v.p[i]*dv - 2*(1-above[i])*ev[i]*perD[i]
		out.DZ1[i], out.DZ2[i] = theta*du*b.u.slope[i], theta*dv*b.v.slope[i]
	}
}

func (f frank) h(b *block) side {
	eu, ev := f.decays(b)
	s := side{p: f.rise(b, b.v.p), q: f.rise(b, b.v.q)}
	for i := range eu {
		s.p[i] *= eu[i]
		s.q[i] *= ev[i]
	}
	return proportions(s)
}

// inverseH gets 1 − v from the family's radial symmetry.
func (f frank) inverseH(b *block) side {
	whole := b.column()
	for i, theta := range b.theta {
		whole[i] = -theta
	}
	vec.Expm1(whole, whole)
	return proportions(side{
		p: f.scaledInverse(b, b.u, b.v, whole),
		q: f.scaledInverse(b, b.u.complement(), b.v.complement(), whole),
	})
}

// scaledInverse returns θv = log(1 + e^θu h (1 − e^−θ)/(1 − h + h e^−θ(1−u))),
// given whole = e^−θ − 1.
func (frank) scaledInverse(b *block, u, h side, whole []float64) []float64 {
	t := b.column()
	for i, theta := range b.theta {
		t[i] = -theta * u.q[i]
	}
	vec.Exp(t, t)
	for i := range t {
		t[i] = -whole[i] * h.p[i] / (h.q[i] + h.p[i]*t[i])
	}
	vec.Log(t, t)
	for i, theta := range b.theta {
		t[i] += theta * u.p[i]
	}
	return b.softplus(t)
}

// proportions scales p and q to sum to 1.
func proportions(s side) side {
	for i, p := range s.p {
		sum := p + s.q[i]
		s.p[i], s.q[i] = p/sum, s.q[i]/sum
	}
	return s
}
