package target

import (
	"math"

	"github.com/ogive-project/ogive/copula/vec"
)

// Kind is the curve of a transform.
type Kind uint8

// The curves, in terms of a transform's A and B.
const (
	None     Kind = iota // y
	Log                  // log(y − A)
	Mirrored             // −log(B − y)
	Logit                // log(y − A) − log(B − y)
	Asinh                // asinh((y − A)/B)
)

// String names the kind as a description does.
func (k Kind) String() string { return [...]string{"none", "log", "log", "logit", "asinh"}[k] }

// Transform is a rising map of the whole line onto the working scale. It
// follows its curve between two values, and the curve's tangents beyond. So no
// value is impossible, and heavy tails under a logarithm still have moments.
type Transform struct {
	Kind Kind    `json:"kind"`
	A    float64 `json:"a"`
	B    float64 `json:"b"`
	// Center and Spread standardise the curve's values.
	Center float64 `json:"center"`
	Spread float64 `json:"spread"`
	// From and To are where the tangents touch.
	From Tangent `json:"from"`
	To   Tangent `json:"to"`
}

// Tangent is a point of a curve, with the slope there.
type Tangent struct {
	Y     float64 `json:"y"`
	Value float64 `json:"value"`
	Slope float64 `json:"slope"`
}

func newTransform(kind Kind, a, b, from, to float64) Transform {
	t := Transform{Kind: kind, A: a, B: b, Spread: 1}
	t.From, t.To = t.curve(from), t.curve(to)
	return t
}

// Offsets counts the numbers that were chosen for the curve.
func (t *Transform) Offsets() int {
	return [...]int{None: 0, Log: 1, Mirrored: 1, Logit: 2, Asinh: 1}[t.Kind]
}

func (t *Transform) curve(y float64) Tangent {
	switch t.Kind {
	case Log:
		return Tangent{y, math.Log(y - t.A), 1 / (y - t.A)}
	case Mirrored:
		return Tangent{y, -math.Log(t.B - y), 1 / (t.B - y)}
	case Logit:
		return Tangent{y, math.Log((y - t.A) / (t.B - y)), 1/(y-t.A) + 1/(t.B-y)}
	case Asinh:
		return Tangent{y, math.Asinh((y - t.A) / t.B), 1 / math.Hypot(y-t.A, t.B)}
	}
	return Tangent{y, y, 1}
}

// Covers reports whether y is on the curve, and not on a tangent.
func (t *Transform) Covers(y float64) bool { return t.Kind == None || y >= t.From.Y && y <= t.To.Y }

// Apply returns y on the working scale, and the slope there.
func (t *Transform) Apply(y float64) (value, slope float64) {
	var at Tangent
	switch {
	case t.Kind == None:
		return (y - t.Center) / t.Spread, 1 / t.Spread
	case y < t.From.Y:
		at = t.From
	case y > t.To.Y:
		at = t.To
	default:
		at = t.curve(y)
	}
	return (at.Value + at.Slope*(y-at.Y) - t.Center) / t.Spread, at.Slope / t.Spread
}

// Invert undoes Apply.
func (t *Transform) Invert(value float64) float64 {
	switch v := t.Center + t.Spread*value; {
	case t.Kind == None:
		return v
	case v < t.From.Value:
		return t.From.at(v)
	case v > t.To.Value:
		return t.To.at(v)
	default:
		one := [...]float64{math.Exp(v)}
		t.undoCurve(one[:])
		return one[0]
	}
}

// at returns the y at which the tangent has a value.
func (t *Tangent) at(value float64) float64 { return t.Y + (value-t.Value)/t.Slope }

// invertAll replaces each of some rising values v by Invert(offset + scale·v), for a positive scale.
func (t *Transform) invertAll(values []float64, offset, scale float64) {
	offset, scale = t.Center+t.Spread*offset, t.Spread*scale
	for i, value := range values {
		values[i] = offset + scale*value
	}
	if t.Kind == None {
		return
	}
	for ; len(values) > 0 && values[0] < t.From.Value; values = values[1:] {
		values[0] = t.From.at(values[0])
	}
	for last := len(values) - 1; last >= 0 && values[last] > t.To.Value; last-- {
		values[last], values = t.To.at(values[last]), values[:last]
	}
	vec.Exp(values, values)
	t.undoCurve(values)
}

// undoCurve replaces the exponential of each of the curve's values by the y there.
func (t *Transform) undoCurve(powers []float64) {
	a, b := t.A, t.B
	switch t.Kind {
	case Log:
		for i, power := range powers {
			powers[i] = a + power
		}
	case Mirrored:
		for i, power := range powers {
			powers[i] = b - 1/power
		}
	case Logit:
		for i, power := range powers {
			powers[i] = a + (b-a)*power/(1+power)
		}
	default:
		for i, power := range powers {
			powers[i] = a + b*(power-1/power)/2
		}
	}
}

func (t *Transform) valid() bool {
	sum := t.A + t.B + t.Center + t.Spread + t.From.Y + t.From.Value + t.From.Slope + t.To.Y + t.To.Value + t.To.Slope
	return t.Kind <= Asinh && sum-sum == 0 && t.Spread > 0 && t.From.Slope > 0 && t.To.Slope > 0 && t.From.Y <= t.To.Y
}
