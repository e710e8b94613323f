package family

import (
	"math"

	"github.com/ogive-project/ogive/copula/vec"
)

// correlation is the parameter of the elliptical families: ρ = sin(πτ/2).
type correlation struct{}

func (correlation) parameter(tau float64) (rho, slope float64) {
	sin, cos := math.Sincos(math.Pi / 2 * tau)
	return sin, math.Pi / 2 * cos
}

func (correlation) tau(rho float64) float64 { return math.Asin(rho) * 2 / math.Pi }

// unexplained returns 1 − ρ².
func unexplained(rho float64) float64 { return (1 - rho) * (1 + rho) }

// gaussian is the copula of the bivariate normal distribution.
type gaussian struct{ correlation }

func (gaussian) tails(float64) Tails { return Tails{} }

func (gaussian) logDensity(b *block, out Scores) {
	variance := b.column()
	for i, rho := range b.theta {
		variance[i] = unexplained(rho)
	}
	logVariance := b.apply(vec.Log, variance)
	for i, rho := range b.theta {
		x, y, precision := b.u.z[i], b.v.z[i], 1/variance[i]
		e := (y - rho*x) * precision
		out.LogDensity[i] = (y*y - e*(y-rho*x) - logVariance[i]) / 2
		if out.DTau != nil {
			out.DTau[i], out.DZ1[i], out.DZ2[i] = rho*precision+e*(x-rho*e), rho*e, y-e
		}
	}
}

// spread returns √(1 − ρ²).
func (gaussian) spread(b *block) []float64 {
	s := b.column()
	for i, rho := range b.theta {
		s[i] = unexplained(rho)
	}
	vec.Sqrt(s, s)
	return s
}

func (g gaussian) h(b *block) side {
	z := g.spread(b)
	for i, rho := range b.theta {
		z[i] = (b.v.z[i] - rho*b.u.z[i]) / z[i]
	}
	return side{z: z}
}

func (g gaussian) inverseH(b *block) side {
	z := g.spread(b)
	for i, rho := range b.theta {
		z[i] = rho*b.u.z[i] + b.v.z[i]*z[i]
	}
	return side{z: z}
}
