package dist_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/internal/disttest"
)

// evenDraws returns a function of n evenly spread normal scores. They come from
// a normal that is twice as wide, and have the weights that undo this.
func evenDraws(n int, f func(z float64) float64) []dist.Draw {
	draws := make([]dist.Draw, n)
	for i := range draws {
		z := 2 * distuv.UnitNormal.Quantile((float64(i)+0.5)/float64(n))
		draws[i] = dist.Draw{Y: f(z), Weight: math.Exp(-z * z * 3 / 8)}
	}
	return draws
}

func TestEmpiricalFollowsItsDraws(t *testing.T) {
	inf := math.Inf(1)
	for name, c := range map[string]struct {
		f         func(z float64) float64
		support   dist.Support
		tolerance float64 // of a quantile
		atZero    float64
	}{
		"normal":     {func(z float64) float64 { return 3 * z }, dist.Support{Lo: -inf, Hi: inf}, 0.001, 0},
		"log-normal": {math.Exp, dist.Support{Hi: inf}, 0.2, 0},
		"zeros":      {func(z float64) float64 { return max(z, 0) }, dist.Support{Hi: inf}, 0.001, 0.5},
		"few counts": {func(z float64) float64 { return math.Floor(math.Exp(z / 2)) }, dist.Support{Hi: inf, Step: 1}, 0, 0.5},
		"many counts": {
			func(z float64) float64 { return math.Round(100 * z) }, dist.Support{Lo: -inf, Hi: inf, Step: 1}, 1, distuv.UnitNormal.Prob(0) / 100,
		},
		"constant": {func(float64) float64 { return 0 }, dist.Support{Lo: -inf, Hi: inf}, 0, 1},
	} {
		t.Run(name, func(t *testing.T) {
			d := dist.NewEmpirical(evenDraws(1024, c.f), c.support)
			disttest.Check(t, d)
			for _, p := range []float64{0.001, 0.01, 0.3, 0.6, 0.99, 0.999} {
				if got, want := d.Quantile(p), c.f(distuv.UnitNormal.Quantile(p)); math.Abs(got-want) > c.tolerance {
					t.Errorf("the quantile at %v is %v, want %v", p, got, want)
				}
			}
			if got := d.Mass(0); math.Abs(got-c.atZero) > 0.05*c.atZero {
				t.Errorf("the mass at 0 is %v, want %v", got, c.atZero)
			}
			if least := d.Quantile(1e-300); least < c.support.Lo {
				t.Errorf("the least value is %v", least)
			}
		})
	}
}

func TestEmpiricalOfOneDraw(t *testing.T) {
	for _, step := range []float64{0, 1} {
		d := dist.NewEmpirical([]dist.Draw{{Y: 2, Weight: 1}}, dist.Support{Hi: 9, Step: step})
		if disttest.Check(t, d); d.Quantile(0.5) != 2 {
			t.Errorf("step %v: the median is %v", step, d.Quantile(0.5))
		}
	}
}
