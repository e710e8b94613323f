package family

import (
	"math"

	"gonum.org/v1/gonum/mathext"

	"github.com/ogive-project/ogive/copula/vec"
)

// tDistribution is the law of x = t/√ν, for a Student t variate.
//
// Its distribution function is too slow to compute for every point. But the
// variate w = √(ν log(1 + x²)) is close to the normal score z of x, in the
// centre and in the tails alike, so their ratio is easy to tabulate.
type tDistribution struct {
	nu float64
	// logPeak is the log density at 0.
	logPeak float64
	// toScore is z/w as a function of w, and fromScore is w/z as one of z.
	toScore, fromScore *curve
}

func newT(nu float64) *tDistribution {
	d := &tDistribution{nu: nu, logPeak: -mathext.Lbeta(nu/2, 0.5)}
	d.toScore = newCurve(func(t float64) float64 {
		w := unsqueeze(t)
		if w < 1 { // near the centre, a tail probability would lose digits
			return math.Sqrt2 * math.Erfinv(mathext.RegIncBeta(0.5, nu/2, -math.Expm1(-w*w/nu))) / w
		}
		return -mathext.NormalQuantile(tTail(nu, w*w/nu)) / w
	})
	d.fromScore = newCurve(func(t float64) float64 {
		z := unsqueeze(t)
		return solve(func(w float64) float64 { return w * d.toScore.value(squeeze(w)) }, z, z, 1.2*z) / z
	})
	return d
}

// tTail returns P(X > x) for x ≥ 0, given log(1 + x²).
func tTail(nu, logX float64) float64 { return mathext.RegIncBeta(nu/2, 0.5, math.Exp(-logX)) / 2 }

// quantiles returns the x that have the given normal scores, and log(1 + x²).
func (d *tDistribution) quantiles(b *block, z []float64) (x, logX []float64) {
	logX = b.lookUp(d.fromScore, z)
	perNu := 1 / d.nu
	for i, v := range z {
		w := v * logX[i]
		logX[i] = w * w * perNu
	}
	x = b.apply(vec.Expm1, logX)
	vec.Sqrt(x, x)
	for i, v := range z {
		x[i] = math.Copysign(x[i], v)
	}
	return x, logX
}

// slopes returns dx/dz: the normal density at z over the density at x.
func (d *tDistribution) slopes(b *block, z, logX []float64) []float64 {
	slope := b.column()
	constant := math.Log(2*math.Pi)/2 + d.logPeak
	for i, v := range z {
		slope[i] = ((d.nu+1)*logX[i]-v*v)/2 - constant
	}
	vec.Exp(slope, slope)
	return slope
}

// scores returns the normal scores of x.
func (d *tDistribution) scores(b *block, x []float64) side {
	w := b.column()
	for i, v := range x {
		w[i] = v * v
	}
	vec.Log1p(w, w)
	for i, v := range w {
		w[i] = min(d.nu*v, tableReach*tableReach)
	}
	vec.Sqrt(w, w)
	z := b.lookUp(d.toScore, w)
	for i, v := range x {
		z[i] *= math.Copysign(w[i], v)
	}
	return side{z: z}
}
