package family

import (
	"math"

	"gonum.org/v1/gonum/mathext"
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
	s := sign(uint8(math.Float64bits(direction) >> 63))
	return 0.5 + s/2 - s*tail, 0.5 - s/2 + s*tail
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
