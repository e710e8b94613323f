package family

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/mathext"

	"github.com/ogive-project/ogive/copula/vec"
)

// millsRatio is the Chebyshev interpolant, as a polynomial in t = (a−4)/(a+4)
// on [−1, 0.8], of (a+4) Φ(−a) exp(a²/2).
var millsRatio = []float64{
	2.386296254308122e-09, 1.2268115820777048e-08, 7.0915695809548985e-09, -7.687896543783033e-08,
	-1.4391878999717405e-07, 2.6708792902794457e-07, 1.0118369282959596e-06, -6.2879293917492e-07,
	-5.915143719307014e-06, 7.170016788493931e-07, 3.5143070610036805e-05, -1.9084994082861896e-06,
	-0.00023109461237956543, 0.00013334437269790314, 0.0016308184188869967, -0.0034796923748307684,
	-0.007540188964169725, 0.06039657489137145, -0.18652185795973522, 0.38713740074220504,
	-0.6078966419718914, 0.7552851304157515,
}

// fromScores returns Φ(z), with its complement and its slope.
func (b *block) fromScores(z []float64) side {
	p, q, slope := b.column()[:len(z)], b.column()[:len(z)], b.column()[:len(z)]
	for i, v := range z {
		a := math.Abs(bounded(v))
		r := 1 / (a + 4)
		p[i], q[i], slope[i] = (a-4)*r, r, a*a/-2
	}
	vec.Poly(p, p, millsRatio)
	vec.Exp(slope, slope)
	for i, v := range z {
		e := slope[i]
		p[i], q[i] = fromTail(p[i]*q[i]*e, v)
		slope[i] = e * (1 / (math.Sqrt2 * math.SqrtPi))
	}
	return side{p, q, z, slope}
}

// centralReach is the greatest (p − q)² that centralRatio covers.
const centralReach = 0.64

// centralRatio is the Chebyshev interpolant of Φ⁻¹(p)/(p − q), as a polynomial
// in (p − q)² − centralReach/2.
var centralRatio = []float64{
	253.54006098865813, 180.32576281897406, -20.77525492363669, -14.393982566312859, 28.25883246959345,
	20.30612065552656, 9.061139326655523, 6.623077968316741, 5.376045610815454, 3.957524063590503,
	2.901140409305305, 2.1660554647399586, 1.632675873790358, 1.2427588744297713, 0.9583096211853811,
	0.7511787641801222, 0.6014336982370121, 0.49548568075517657, 0.42507112375943007, 0.38792822373938357,
	0.39358369424456807, 0.49883447024423516, 1.3820929743149968,
}

// tailRatio is |Φ⁻¹(p)|/w as a function of w = √(−2 log 4pq).
var tailRatio = sync.OnceValue(func() *curve {
	return newCurve(func(t float64) float64 {
		w := unsqueeze(t)
		return -mathext.NormalQuantile(math.Exp(-w*w/2)/(2+2*math.Sqrt(-math.Expm1(-w*w/2)))) / w
	})
})

// NormalScores sets dst[i] to Φ⁻¹(p[i]). dst may be p.
func NormalScores(dst, p []float64) {
	b := blocks.Get().(*block)
	defer blocks.Put(b)
	for from := 0; from < len(p); from += blockSize {
		b.n, b.used = min(blockSize, len(p)-from), 0
		s := side{p: b.column(), q: b.column()}
		for i := range s.p {
			s.p[i], s.q[i] = p[from+i], 1-p[from+i]
		}
		copy(dst[from:], b.scores(s.withinReach()))
	}
}

// withinReach moves the probabilities that are nearer than minTail to 0 or 1, in place.
func (s side) withinReach() side {
	for i, p := range s.p {
		if !(p*s.q[i] >= minTail) {
			s.p[i], s.q[i] = fromTail(minTail, p-s.q[i])
		}
	}
	return s
}

// scores returns Φ⁻¹(p). It takes every point as central, and then mends those
// in the tails, which it lists without a branch.
func (b *block) scores(s side) []float64 {
	var outer [blockSize]uint8
	z, q, n := b.column()[:len(s.p)], s.q[:len(s.p)], 0
	for i, p := range s.p {
		square := (p - q[i]) * (p - q[i])
		z[i], outer[n] = square-centralReach/2, uint8(i)
		n += int(math.Float64bits(centralReach-square) >> 63)
	}
	vec.Poly(z, z, centralRatio)
	for i, p := range s.p {
		z[i] *= p - q[i]
	}
	w := b.column()[:n]
	for k, i := range outer[:n] {
		w[k] = 4 * s.p[i] * q[i]
	}
	vec.Log(w, w)
	for k := range w {
		w[k] *= -2
	}
	vec.Sqrt(w, w)
	ratio := b.lookUp(tailRatio(), w)
	for k, i := range outer[:n] {
		z[i] = math.Copysign(w[k]*ratio[k], s.p[i]-q[i])
	}
	return z
}
