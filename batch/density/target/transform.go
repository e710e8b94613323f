package target

import (
	"math"
	"slices"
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
		return t.From.Y + (v-t.From.Value)/t.From.Slope
	case v > t.To.Value:
		return t.To.Y + (v-t.To.Value)/t.To.Slope
	case t.Kind == Log:
		return t.A + math.Exp(v)
	case t.Kind == Mirrored:
		return t.B - math.Exp(-v)
	case t.Kind == Logit:
		return t.A + (t.B-t.A)/(1+math.Exp(-v))
	default:
		e := math.Exp(v)
		return t.A + t.B*(e-1/e)/2
	}
}

func (t *Transform) valid() bool {
	sum := t.A + t.B + t.Center + t.Spread + t.From.Y + t.From.Value + t.From.Slope + t.To.Y + t.To.Value + t.To.Slope
	return t.Kind <= Asinh && sum-sum == 0 && t.Spread > 0 && t.From.Slope > 0 && t.To.Slope > 0 && t.From.Y <= t.To.Y
}

// centerAndSpread returns the median of sorted values, and a standard
// deviation that outliers do not sway. That is 0 only for a constant.
func centerAndSpread(sorted []float64, curve func(float64) float64) (center, spread float64) {
	n := len(sorted)
	for _, cut := range []int{n / 10, n / 100, 0} {
		if spread = (curve(sorted[n-1-cut]) - curve(sorted[cut])) / 2.56; spread > 0 {
			break
		}
	}
	return curve(sorted[n/2]), spread
}

// Candidates returns the transforms worth trying on a sample of the target,
// with None first. Their offsets come from the sample alone, so that a change
// of units changes nothing.
//
// A drifting target may soon leave its range, so no curve may then turn steep
// at an end that is not known to be a bound.
func (l *Layout) Candidates(sample []float64, drifting bool) []Transform {
	sorted := slices.Sorted(slices.Values(sample))
	n := len(sorted)
	median, spread := centerAndSpread(sorted, func(y float64) float64 { return y })
	plain := newTransform(None, 0, 0, 0, 0)
	plain.Center, plain.Spread = median, max(spread, l.Step)
	if plain.Spread == 0 {
		plain.Spread = l.Reach
	}
	// One value in a thousand may be wild without spoiling an offset.
	lo, hi := sorted[n/1000]-l.Step/2, sorted[n-1-n/1000]+l.Step/2
	if spread == 0 || lo == hi {
		return []Transform{plain}
	}
	below, above := max(median-lo, spread/10), max(hi-median, spread/10)
	farBelow, farAbove := lo-2*below, hi+2*above
	var curved []Transform
	for _, gap := range []float64{0.003, 0.01, 0.03, 0.1, 0.3, 1} {
		a, b := lo-gap*below, hi+gap*above
		from, to := lo-0.75*gap*below, hi+0.75*gap*above
		if drifting && gap < 0.1 && !l.Lower.firm() {
			continue
		}
		curved = append(curved, newTransform(Log, a, 0, from, farAbove))
		if drifting && !l.Upper.firm() {
			continue
		}
		curved = append(curved, newTransform(Mirrored, 0, b, farBelow, to))
		for _, ratio := range []float64{0.3, 1, 3} {
			upper := gap * ratio * above
			curved = append(curved, newTransform(Logit, a, hi+upper, from, hi+0.75*upper))
		}
	}
	for _, width := range []float64{0.1, 0.3, 1, 3} {
		curved = append(curved, newTransform(Asinh, median, width*spread, farBelow, farAbove))
	}
	candidates := []Transform{plain}
	for _, t := range curved {
		t.Center, t.Spread = centerAndSpread(sorted, func(y float64) float64 { v, _ := t.Apply(y); return v })
		if t.valid() {
			candidates = append(candidates, t)
		}
	}
	return candidates
}
