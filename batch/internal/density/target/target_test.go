package target

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ogive-project/ogive/schemas"
)

func draw(n int, value func(z float64, i int) float64) (y []float64) {
	rng := rand.New(rand.NewPCG(1, 2))
	for i := range n {
		y = append(y, value(rng.NormFloat64(), i))
	}
	return y
}

// every gives value at every nth row, and otherwise y.
func every(n, i int, value, y float64) float64 {
	if i%n == 0 {
		return value
	}
	return y
}

func TestInfer(t *testing.T) {
	inf := math.Inf(1)
	for name, c := range map[string]struct {
		value             func(z float64, i int) float64
		step, least, most float64
		masses            []float64
	}{
		"normal":             {func(z float64, _ int) float64 { return z }, 0, -inf, inf, nil},
		"positive":           {func(z float64, _ int) float64 { return math.Exp(z) }, 0, 0, inf, nil},
		"six decimals":       {func(z float64, _ int) float64 { return math.Round(1e6*z) / 1e6 }, 0, -inf, inf, nil},
		"tenths as float32":  {func(z float64, _ int) float64 { return float64(float32(math.Round(10*z) / 10)) }, 0.1, -inf, inf, nil},
		"sums of tenths":     {func(z float64, i int) float64 { return 0.1*math.Round(10*z) + 0.1*float64(i%3) }, 0.1, -inf, inf, nil},
		"counts":             {func(z float64, _ int) float64 { return math.Floor(math.Exp(z)) }, 1, 0, inf, nil},
		"one stray fraction": {func(z float64, i int) float64 { return every(5000, i, 2.37, math.Floor(math.Exp(z))) }, 1, 0, inf, nil},
		"ratings":            {func(z float64, _ int) float64 { return min(max(math.Round(2*z)/2+4, 1), 5) }, 0.5, 1, 5, nil},
		"cap":                {func(z float64, _ int) float64 { return min(z, 1) }, 0, -inf, 1, []float64{1}},
		"time-out":           {func(z float64, i int) float64 { return every(50, i, 30, math.Exp(z/3)) }, 0, 0, 30, []float64{30}},
		"inner zero":         {func(z float64, i int) float64 { return every(4, i, 0, z) }, 0, -inf, inf, []float64{0}},
		"spike in counts":    {func(z float64, i int) float64 { return every(10, i, 7, math.Round(20*z)) }, 1, -inf, inf, []float64{7}},
		"comb":               {func(z float64, i int) float64 { return every(9, i, math.Round(80*z), 10*math.Round(8*z)) }, 1, -inf, inf, nil},
		"constant":           {func(float64, int) float64 { return 3 }, 0, 3, 3, []float64{3}},
	} {
		l := Infer(draw(3000, c.value), schemas.Everything)
		if math.Abs(l.Step-c.step) > 1e-6 || l.Least() != c.least || l.Greatest() != c.most || !slices.Equal(l.PointMasses(), c.masses) {
			t.Errorf("%s: steps of %v from %v to %v, with the masses %v", name, l.Step, l.Least(), l.Greatest(), l.PointMasses())
		}
	}
}

func TestHeapsAreAsWideAsTheirSpacing(t *testing.T) {
	y := draw(5000, func(z float64, i int) float64 { return every(9, i, math.Round(80*z), 10*math.Round(8*z)) })
	l := Infer(y, schemas.Everything)
	if heaps := l.Heaps(y); math.Abs(heaps[20]-10) > 3 || heaps[23] > 3 {
		t.Errorf("a heap is %v wide, and a value between heaps %v", heaps[20], heaps[23])
	}
	y = draw(5000, func(z float64, _ int) float64 { return math.Round(20 * z) })
	if l = Infer(y, schemas.Everything); l.Heaps(y)[0] != 0 {
		t.Errorf("plain rounding has the heaps %v", l.Heaps(y))
	}
}

func TestEveryWorkingScaleInvertsAndHasItsSlope(t *testing.T) {
	y := draw(3000, func(z float64, _ int) float64 { return 1 + math.Erf(z/math.Sqrt2) })
	l := Infer(y, schemas.Interval{Lo: math.Inf(-1), Hi: 9})
	kinds := map[Kind]bool{}
	for _, l.Transform = range l.Candidates(y, false) {
		kinds[l.Transform.Kind] = true
		for _, v := range []float64{1e-5, 0.01, 0.7, 1.99, 2.5, 8} {
			const step = 1e-9
			at, slope := l.Working(v)
			next, _ := l.Working(v + step)
			if math.Abs(l.Value(at)-v) > 1e-9 || math.Abs((next-at)/step/slope-1) > 1e-3 {
				t.Errorf("%+v takes %v to %v and back to %v, with the slope %v", l.Transform, v, at, l.Value(at), slope)
			}
		}
	}
	if len(kinds) != int(Asinh)+1 {
		t.Errorf("only the kinds %v were tried", kinds)
	}
}

func TestNoCurveClosesAnOpenTop(t *testing.T) {
	flat := func(z float64, _ int) float64 { return math.Erf(z / math.Sqrt2) }
	for name, c := range map[string]struct {
		value    func(z float64, i int) float64
		drifting bool
	}{"thinning counts": {func(z float64, _ int) float64 { return math.Round(math.Pow(1.4+z/2, 2)) }, false}, "drifting": {flat, true}} {
		y := draw(600, c.value)
		l := Infer(y, schemas.Everything)
		for _, candidate := range l.Candidates(y, c.drifting) {
			if (candidate.Kind == Logit || candidate.Kind == Mirrored) && candidate.B < 1.5*slices.Max(y) {
				t.Errorf("%s: %+v is a candidate", name, candidate)
			}
		}
	}
}

func TestLeakStaysWithinTheLimit(t *testing.T) {
	for _, limit := range []float64{3, math.Inf(1)} {
		e := Edge{Knee: 1, Bound: 2, Limit: limit}
		for _, beyond := range []float64{leak, 1e-8, 1e-20} {
			y := e.TailQuantile(beyond, 0.5)
			if got, _ := e.Tail(y, 0.5); y >= limit || math.Abs(got/beyond-1) > 1e-9 {
				t.Errorf("%v lies beyond %v, and not %v", got, y, beyond)
			}
		}
	}
}

func ExampleInfer() {
	l := Infer([]float64{4.5, 3, 3.5, 5, 4.5, 4, 2, 4, 4.5}, schemas.Interval{Lo: 1, Hi: 5})
	fmt.Printf("steps of %v from %v to %v\n", l.Step, l.Least(), l.Greatest())
	// Output: steps of 0.5 from 1 to 5
}
