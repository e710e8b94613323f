package family

import (
	"math"
	"sync"

	"github.com/ogive-project/ogive/copula/vec"
)

// joe is C = 1 − S^(1/θ), where S = e^−θx + e^−θy − e^−θ(x+y), x = −log(1 − u),
// y = −log(1 − v) and θ ≥ 1. Its upper tail is dependent.
type joe struct{ shape *curve }

var joeShape = sync.OnceValue(func() *curve { return newShape(joe{}.tau, 1) })

func (j joe) parameter(tau float64) (theta, slope float64) {
	above, slope := fromShape(j.shape, tau)
	return 1 + above, slope
}

// tau is 1 − a Σ 1/((k + 1)(k + a)) over k ≥ 1, where a = 2/θ. The sum is a
// divided difference of the digamma function, whose usual form is 0/0 at
// θ = 2. Its far terms come from that function's asymptotic series.
func (joe) tau(theta float64) float64 {
	const terms = 80
	a := 2 / theta
	x, y := terms+1+a, terms+2.0
	xy := x * y
	sum := 1 / y
	if a != 1 {
		sum = math.Log1p((a-1)/y) / (a - 1)
	}
	sum += 1/(2*xy) + (x+y)/(12*xy*xy)*(1-(x*x+y*y)/(10*xy*xy))
	for k := float64(terms); k >= 1; k-- {
		sum += 1 / ((k + 1) * (k + a))
	}
	return max(1-a*sum, 0)
}

func (joe) tails(theta float64) Tails { return gumbel{}.tails(theta) }

func (joe) logDensity(b *block, out Scores) {
	x, y := b.negLog(b.u.complement()), b.negLog(b.v.complement())
	logS := b.excess(x, y)
	for i, theta := range b.theta {
		logS[i] -= theta * min(x[i], y[i])
	}
	factor := b.apply(vec.Exp, logS)
	for i, theta := range b.theta {
		factor[i] += theta - 1
	}
	logFactor := b.apply(vec.Log, factor)
	for i, theta := range b.theta {
		out.LogDensity[i] = (1/theta-2)*logS[i] - (theta-1)*(x[i]+y[i]) + logFactor[i]
	}
	if out.DTau == nil {
		return
	}
	wx, wy := b.column(), b.column() // ∂ log S / ∂(θx) and ∂ log S / ∂(θy)
	for i, theta := range b.theta {
		wx[i], wy[i] = -theta*y[i]-logS[i], -theta*x[i]-logS[i]
	}
	vec.Expm1(wx, wx)
	vec.Expm1(wy, wy)
	for i, theta := range b.theta {
		r, s := 1/theta, 1/factor[i]
		k := r - 1 - (theta-1)*s // ∂ log c / ∂ log S
		out.DTau[i] = s - logS[i]*r*r - x[i] - y[i] + k*(x[i]*wx[i]+y[i]*wy[i])
		out.DZ1[i] = (k*theta*wx[i] - (theta - 1)) * b.u.slope[i] / b.u.q[i]
		out.DZ2[i] = (k*theta*wy[i] - (theta - 1)) * b.v.slope[i] / b.v.q[i]
	}
}

// h is (S e^θx)^(1/θ − 1) (1 − e^−θy).
func (joe) h(b *block) side {
	x, y, power := b.negLog(b.u.complement()), b.negLog(b.v.complement()), b.column()
	for i, theta := range b.theta {
		power[i] = -theta * y[i]
	}
	logH, last := b.excess(x, y), b.negLog(b.fromLog(power).complement())
	for i, theta := range b.theta {
		logH[i] = (1/theta-1)*(logH[i]+theta*max(x[i]-y[i], 0)) - last[i]
	}
	return b.fromLog(logH)
}

// inverseH solves for s = logit e^−θy in
// −θ log h = (θ − 1) softplus(s + θx) + softplus(s).
func (j joe) inverseH(b *block) side {
	shift, w := b.negLog(b.u.complement()), b.negLog(b.v)
	for i, theta := range b.theta {
		shift[i] *= theta
		w[i] *= theta
	}
	s := j.upperBound(b, shift, w)
	b.descend(s, 1, func(step []float64) {
		for i := range s {
			step[i] = s[i] + shift[i]
		}
		first, second, slope := b.softplus(step), b.softplus(s), b.column()
		for i := range s {
			step[i], slope[i] = step[i]-first[i], s[i]-second[i]
		}
		vec.Exp(step, step)
		vec.Exp(slope, slope)
		for i, theta := range b.theta {
			// The curvature falls no faster than e^−d over a step of d, so
			// Newton's step can be lengthened by this much and not overshoot.
			a, c := step[i], slope[i]
			perSlope := 1 / ((theta-1)*a + c)
			d := ((theta-1)*first[i] + second[i] - w[i]) * perSlope
			step[i] = d + ((theta-1)*a*(1-a)+c*(1-c))*perSlope*d*d/(2+d)
		}
	})
	for i := range s {
		s[i] = -s[i]
	}
	logQ := b.softplus(s)
	for i, theta := range b.theta {
		logQ[i] /= -theta
	}
	return b.fromLog(logQ).complement()
}

// upperBound is the least s at which one of the two terms alone reaches w.
func (joe) upperBound(b *block, shift, w []float64) []float64 {
	first := b.column()
	for i, theta := range b.theta {
		first[i] = w[i] / (theta - 1)
	}
	first, s := b.inverseSoftplus(first), b.inverseSoftplus(w)
	for i := range s {
		s[i] = min(s[i], first[i]-shift[i])
	}
	return s
}
