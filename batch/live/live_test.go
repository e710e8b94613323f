package live_test

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/internal/disttest"
	"github.com/ogive-project/ogive/batch/live"
)

// shapeOf returns the shape that is proportional to the heights at its knots.
func shapeOf(heights ...float64) (s live.Shape) {
	total := 0.0
	for k, h := range heights {
		total += live.KnotArea(k) * h
	}
	for k, h := range heights {
		s[k] = h/total - 1
	}
	return s
}

var leaning = shapeOf(0.3, 0.5, 0.6, 0.8, 0.9, 1, 1.1, 1.3, 1.5, 2, 2.5)

func TestCorrectedIsADistribution(t *testing.T) {
	for _, limit := range []float64{0, 1} {
		for _, m := range []live.Margin{{}, {Shift: -2, LogScale: 0.7}, {Shift: 0.5, LogScale: -0.3, Shape: leaning}} {
			disttest.Check(t, new(live.Corrected).Apply(&dist.Normal{Cap: limit}, m))
		}
	}
}

func TestMomentsAgreeWithQuantiles(t *testing.T) {
	d := new(live.Corrected).Apply(new(dist.Normal), live.Margin{Shift: 3, LogScale: 1, Shape: leaning})
	values := make([]float64, 20_000)
	for i := range values {
		values[i] = d.Quantile((float64(i) + 0.5) / float64(len(values)))
	}
	wantMean, wantSD := stat.PopMeanStdDev(values, nil)
	// Two nodes between knots leave about a thousandth of the sd.
	if mean, sd := dist.Moments(d); math.Abs(mean-wantMean) > 0.003*sd || math.Abs(sd-wantSD) > 0.003*sd {
		t.Errorf("mean %v and sd %v, want %v and %v", mean, sd, wantMean, wantSD)
	}
}

func TestTheFarTailKeepsItsAccuracy(t *testing.T) {
	raw := new(dist.Normal)
	d := new(live.Corrected).Apply(raw, live.Margin{Shape: leaning})
	if got, want := d.Survival(12), raw.Survival(12)*leaning.Density(1); !(math.Abs(got/want-1) < 1e-9) {
		t.Errorf("Survival(12) = %v, want %v", got, want)
	}
}

func TestLevelInvertsBelow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := shapeOf(rapid.SliceOfN(rapid.Float64Range(0.01, 20), live.Knots, live.Knots).Draw(t, "heights")...)
		p := rapid.Float64Range(1e-12, 1-1e-9).Draw(t, "p")
		u := s.Level(p)
		if below, above := s.Below(u), s.Above(1-u); math.Abs(below-p) > 1e-9*p || math.Abs(below+above-1) > 1e-9 {
			t.Fatalf("Level(%v) = %v, with %v below it and %v above", p, u, below, above)
		}
	})
}

func TestValidateRefusesWhatIsNoCorrection(t *testing.T) {
	for name, m := range map[string]live.Margin{
		"no shift":        {Shift: math.NaN()},
		"a wild scale":    {LogScale: 100},
		"too much mass":   {Shape: live.Shape{5: 0.5}},
		"a negative part": {Shape: shapeOf(-1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1)},
	} {
		if (&live.Correction{Margins: []live.Margin{m}}).Validate() == nil {
			t.Errorf("%s was accepted", name)
		}
	}
	if err := (&live.Correction{Margins: []live.Margin{{Shift: 2, Shape: leaning}}}).Validate(); err != nil {
		t.Error(err)
	}
}

// A correction moves and stretches a target's distribution.
func ExampleCorrection() {
	c := &live.Correction{Margins: []live.Margin{{Shift: 2, LogScale: math.Log(3)}}}
	d := new(live.Corrected).Apply(new(dist.Normal), c.Target(0))
	fmt.Printf("the median is %.1f, and the 97.5%% quantile %.1f\n", d.Quantile(0.5), d.Quantile(0.975))
	// Output: the median is 2.0, and the 97.5% quantile 7.9
}
