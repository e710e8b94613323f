package family

import (
	"math"

	"github.com/ogive-project/ogive/copula/vec"
)

// gumbel is C = exp(−A), where A = (x^θ + y^θ)^(1/θ), x = −log u, y = −log v
// and θ ≥ 1. Its upper tail is dependent. The formulas take r = log(A/x).
type gumbel struct{}

func (gumbel) parameter(tau float64) (theta, slope float64) {
	theta = 1 / (1 - tau)
	return theta, theta * theta
}

func (gumbel) tau(theta float64) float64 { return (theta - 1) / theta }

func (gumbel) tails(theta float64) Tails { return Tails{{0, 0}, {0, 2 - math.Exp2(1/theta)}} }

// ratios returns d = log(y/x) and r.
func (gumbel) ratios(b *block, x, y []float64) (d, r []float64) {
	d, r = b.column(), b.column()
	for i := range d {
		d[i] = y[i] / x[i]
	}
	vec.Log(d, d)
	for i, theta := range b.theta {
		r[i] = theta * d[i]
	}
	r = b.softplus(r)
	for i, theta := range b.theta {
		r[i] /= theta
	}
	return d, r
}

func (g gumbel) logDensity(b *block, out Scores) {
	x, y := b.negLog(b.u), b.negLog(b.v)
	d, r := g.ratios(b, x, y)
	a, factor := b.apply(vec.Exp, r), b.column()
	for i, theta := range b.theta {
		a[i] *= x[i]
		factor[i] = (theta - 1) / a[i]
	}
	vec.Log1p(factor, factor)
	for i, theta := range b.theta {
		out.LogDensity[i] = x[i] + y[i] - a[i] + (theta-1)*(d[i]-2*r[i]) + factor[i]
	}
	if out.DTau == nil {
		return
	}
	wx, wy := b.column(), b.column() // (x/A)^θ and (y/A)^θ
	for i, theta := range b.theta {
		wx[i], wy[i] = -theta*r[i], theta*(d[i]-r[i])
	}
	vec.Exp(wx, wx)
	vec.Exp(wy, wy)
	for i, theta := range b.theta {
		s := 1 / (a[i] + (theta - 1))
		k := -a[i] - (theta-1)*(2+s) // ∂ log c / ∂ log A
		out.DTau[i] = k*(wy[i]*d[i]-r[i])/theta + d[i] - 2*r[i] + s
		out.DZ1[i] = -(x[i] + (theta - 1) + k*wx[i]) * b.u.slope[i] / (x[i] * b.u.p[i])
		out.DZ2[i] = -(y[i] + (theta - 1) + k*wy[i]) * b.v.slope[i] / (y[i] * b.v.p[i])
	}
}

// h has −log h = x (eʳ − 1) + (θ − 1) r.
func (g gumbel) h(b *block) side {
	x := b.negLog(b.u)
	_, r := g.ratios(b, x, b.negLog(b.v))
	logH := b.apply(vec.Expm1, r)
	for i, theta := range b.theta {
		logH[i] = -x[i]*logH[i] - (theta-1)*r[i]
	}
	return b.fromLog(logH)
}

// inverseH solves for r, starting from the lesser of two upper bounds.
func (gumbel) inverseH(b *block) side {
	x, w, r := b.negLog(b.u), b.negLog(b.v), b.column()
	for i := range r {
		r[i] = w[i] / x[i]
	}
	vec.Log1p(r, r)
	for i, theta := range b.theta {
		r[i] = min(r[i], w[i]/(x[i]+(theta-1)))
	}
	b.descend(r, 0, func(step []float64) {
		vec.Expm1(step, r)
		for i, theta := range b.theta {
			grown := x[i] * step[i]
			step[i] = (grown + (theta-1)*r[i] - w[i]) / (grown + x[i] + (theta - 1))
		}
	})
	for i, theta := range b.theta {
		r[i] *= theta
	}
	logV := b.inverseSoftplus(r)
	for i, theta := range b.theta {
		logV[i] /= theta
	}
	vec.Exp(logV, logV)
	for i := range logV {
		logV[i] *= -x[i]
	}
	return b.fromLog(logV)
}
