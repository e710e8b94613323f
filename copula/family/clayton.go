package family

import (
	"math"

	"github.com/ogive-project/ogive/copula/vec"
)

// clayton is C = S^(−1/θ), where S = u^−θ + v^−θ − 1 and θ > 0. Its lower tail
// is dependent. The formulas take x = −log u and y = −log v.
type clayton struct{}

func (clayton) parameter(tau float64) (theta, slope float64) {
	r := 1 / (1 - tau)
	return max(2*tau*r, minTheta), 2 * r * r
}

func (clayton) tau(theta float64) float64 { return theta / (theta + 2) }

func (clayton) tails(theta float64) Tails { return Tails{{math.Exp2(-1 / theta), 0}, {0, 0}} }

func (clayton) logDensity(b *block, out Scores) {
	x, y := b.negLog(b.u), b.negLog(b.v)
	logS, logScale := b.excess(x, y), b.apply(vec.Log1p, b.theta)
	for i, theta := range b.theta {
		logS[i] += theta * max(x[i], y[i])
		out.LogDensity[i] = logScale[i] + (1+theta)*(x[i]+y[i]) - (2+1/theta)*logS[i]
	}
	if out.DTau == nil {
		return
	}
	wx, wy := b.column(), b.column() // u^−θ/S and v^−θ/S
	for i, theta := range b.theta {
		wx[i], wy[i] = theta*x[i]-logS[i], theta*y[i]-logS[i]
	}
	vec.Exp(wx, wx)
	vec.Exp(wy, wy)
	for i, theta := range b.theta {
		r := 1 / theta
		out.DTau[i] = 1/(1+theta) + x[i] + y[i] + logS[i]*r*r - (2+r)*(x[i]*wx[i]+y[i]*wy[i])
		out.DZ1[i] = ((2*theta+1)*wx[i] - 1 - theta) * b.u.slope[i] / b.u.p[i]
		out.DZ2[i] = ((2*theta+1)*wy[i] - 1 - theta) * b.v.slope[i] / b.v.p[i]
	}
}

// h is (S u^θ)^(−1−1/θ).
func (clayton) h(b *block) side {
	x, y := b.negLog(b.u), b.negLog(b.v)
	logH := b.excess(x, y)
	for i, theta := range b.theta {
		logH[i] = -(1 + 1/theta) * (logH[i] + theta*max(y[i]-x[i], 0))
	}
	return b.fromLog(logH)
}

// inverseH solves v^−θ − 1 = u^−θ (h^(−θ/(1+θ)) − 1).
func (clayton) inverseH(b *block) side {
	x, g := b.negLog(b.u), b.negLog(b.v)
	for i, theta := range b.theta {
		g[i] *= theta / (1 + theta)
	}
	g = b.inverseSoftplus(g)
	for i, theta := range b.theta {
		g[i] += theta * x[i]
	}
	logV := b.softplus(g)
	for i, theta := range b.theta {
		logV[i] /= -theta
	}
	return b.fromLog(logV)
}
