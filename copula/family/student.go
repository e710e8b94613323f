package family

import (
	"math"

	"github.com/ogive-project/ogive/copula/vec"
)

// student is the copula of the bivariate t distribution. Its formulas take t
// variates divided by the root of their degrees of freedom.
type student struct {
	correlation
	// margin has ν degrees of freedom. One variable given the other has ν + 1.
	margin, given *tDistribution
}

func newStudent(nu float64) student {
	return student{margin: newT(nu), given: newT(nu + 1)}
}

func (s student) tails(rho float64) Tails {
	lambda := func(r float64) float64 { return 2 * tTail(s.given.nu, math.Log(2/(1+r))) }
	same, opposite := lambda(rho), lambda(-rho)
	return Tails{{same, opposite}, {opposite, same}}
}

func (s student) logDensity(b *block, out Scores) {
	nu := s.margin.nu
	x, logX := s.margin.quantiles(b, b.u.z)
	y, logY := s.margin.quantiles(b, b.v.z)
	variance, form := b.column(), b.column()
	for i, rho := range b.theta {
		d := y[i] - rho*x[i]
		variance[i] = unexplained(rho)
		form[i] = x[i]*x[i] + d*d/variance[i]
	}
	logVariance, logForm := b.apply(vec.Log, variance), b.apply(vec.Log1p, form)
	constant := s.given.logPeak - s.margin.logPeak
	for i := range form {
		out.LogDensity[i] = constant + ((nu+1)*(logX[i]+logY[i])-(nu+2)*logForm[i]-logVariance[i])/2
	}
	if out.DTau == nil {
		return
	}
	dx, dy := s.margin.slopes(b, b.u.z, logX), s.margin.slopes(b, b.v.z, logY)
	for i, rho := range b.theta {
		e, g := (y[i]-rho*x[i])/variance[i], (nu+2)/(1+form[i])
		out.DTau[i] = rho/variance[i] + g*e*(x[i]-rho*e)
		out.DZ1[i] = ((nu+1)*x[i]/(1+x[i]*x[i]) - g*(x[i]-rho*e)) * dx[i]
		out.DZ2[i] = ((nu+1)*y[i]/(1+y[i]*y[i]) - g*e) * dy[i]
	}
}

// spread returns the scale of the second variate, given that the first is x.
func (student) spread(b *block, x []float64) []float64 {
	s := b.column()
	for i, rho := range b.theta {
		s[i] = unexplained(rho) * (1 + x[i]*x[i])
	}
	vec.Sqrt(s, s)
	return s
}

func (s student) h(b *block) side {
	x, _ := s.margin.quantiles(b, b.u.z)
	y, _ := s.margin.quantiles(b, b.v.z)
	spread := s.spread(b, x)
	for i, rho := range b.theta {
		y[i] = (y[i] - rho*x[i]) / spread[i]
	}
	return s.given.scores(b, y)
}

func (s student) inverseH(b *block) side {
	x, _ := s.margin.quantiles(b, b.u.z)
	y, _ := s.given.quantiles(b, b.v.z)
	spread := s.spread(b, x)
	for i, rho := range b.theta {
		y[i] = rho*x[i] + y[i]*spread[i]
	}
	return s.margin.scores(b, y)
}
