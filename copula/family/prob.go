package family

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/mathext"

	"github.com/ogive-project/ogive/copula/vec"
)

// Prob is a probability P with its complement Q. Each keeps its own relative
// accuracy, so the upper tail is as sharp as the lower.
type Prob struct{ P, Q float64 }

// Probabilities nearer than minTail to 0 or 1 are moved out to it, and normal
// scores are held within maxScore to match. This keeps the square of a Student
// t quantile finite.
const (
	minTail  = 1e-280
	maxScore = 35.78
)

// At returns p with its complement.
func At(p float64) Prob { return Prob{p, 1 - p} }

// FromScore returns Φ(z).
func FromScore(z float64) Prob {
	tail := At(math.Erfc(math.Abs(z)/math.Sqrt2) / 2)
	if z > 0 {
		return tail.Complement()
	}
	return tail
}

// Complement returns 1 − p.
func (p Prob) Complement() Prob { return Prob{p.Q, p.P} }

// Score returns the normal score Φ⁻¹(p), which is finite even at 0 and 1.
func (p Prob) Score() float64 {
	return math.Copysign(mathext.NormalQuantile(p.tail()), p.P-p.Q)
}

// tail returns the lesser of P and Q, but at least minTail.
func (p Prob) tail() float64 {
	if t := min(p.P, p.Q); !(t < minTail) {
		return t
	}
	return minTail
}

// fromTail returns the P and Q that have the given lower tail, or upper tail if
// direction is positive. Arithmetic avoids a branch that would be a coin toss.
func fromTail(tail, direction float64) (p, q float64) {
	up := math.Copysign(0.5, direction)
	tail = math.Copysign(tail, direction)
	return 0.5 + up - tail, 0.5 - up + tail
}

// Interval is the part of [0, 1] from Lo to Hi.
type Interval struct{ Lo, Hi Prob }

// Length returns Hi − Lo, which is negative if they are out of order.
func (in Interval) Length() float64 {
	if in.Hi.P < in.Lo.Q {
		return in.Hi.P - in.Lo.P
	}
	return in.Lo.Q - in.Hi.Q
}

// At returns the point that lies the given share of the way from Lo to Hi.
func (in Interval) At(share Prob) Prob {
	return Prob{in.Lo.P*share.Q + in.Hi.P*share.P, in.Lo.Q*share.Q + in.Hi.Q*share.P}
}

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
	s := side{z: z, p: b.column(), q: b.column(), slope: b.column()}
	for i, v := range z {
		a := min(math.Abs(v), maxScore)
		s.q[i] = 1 / (a + 4)
		s.p[i] = (a - 4) * s.q[i]
		s.slope[i] = -a * a / 2
	}
	vec.Poly(s.p, s.p, millsRatio)
	vec.Exp(s.slope, s.slope)
	for i, v := range z {
		s.p[i], s.q[i] = fromTail(s.p[i]*s.q[i]*s.slope[i], v)
		s.slope[i] *= 1 / (math.Sqrt2 * math.SqrtPi)
	}
	return s
}

// scoreRatio is Φ⁻¹(p)/((p − q)(w + 4)) as a function of w = √(−2 log 4pq). In
// that form one table serves the centre and both tails, with no branch.
var scoreRatio = sync.OnceValue(func() *curve {
	return newCurve(func(t float64) float64 {
		w := unsqueeze(t)
		gap := math.Sqrt(-math.Expm1(-w * w / 2))
		if w < 1 {
			return math.Sqrt2 * math.Erfinv(gap) / (gap * (w + 4))
		}
		return -mathext.NormalQuantile(math.Exp(-w*w/2)/(2+2*gap)) / (gap * (w + 4))
	})
})

// scores returns Φ⁻¹(p).
func (b *block) scores(s side) []float64 {
	w := b.column()
	for i, p := range s.p {
		w[i] = 4 * p * s.q[i]
	}
	vec.Log(w, w)
	for i := range w {
		w[i] = 2 * math.Abs(w[i])
	}
	vec.Sqrt(w, w)
	z := b.lookUp(scoreRatio(), w)
	for i, p := range s.p {
		z[i] *= (p - s.q[i]) * (w[i] + 4)
	}
	return z
}
