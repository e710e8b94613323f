package console

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/ogive-project/ogive/schemas"
)

// lawOn is the law with a cdf on a grid. Its mass is what the cdf gains just below each point.
func lawOn(ys []float64, cdf func(float64) float64) Law {
	g := &schemas.Grid{Y: ys}
	for _, y := range ys {
		mass := cdf(y) - cdf(y-1e-9)
		if mass < 1e-8 {
			mass = 0
		}
		g.CDF, g.Mass = append(g.CDF, cdf(y)), append(g.Mass, mass)
	}
	return lawOf(&schemas.Answer{Grid: g})
}

func span(n int, lo, hi float64) []float64 { return floats.Span(make([]float64, n), lo, hi) }

func TestZerosGetAStemAndTheRestACurve(t *testing.T) {
	for _, c := range []struct {
		name  string
		zeros float64
		ys    []float64
		rest  func(float64) float64
	}{
		{"a density without bound at zero", 0.84, span(gridPoints, 0, 6), distuv.Gamma{Alpha: 0.5, Beta: 1}.CDF},
		{"a heavy tail", 0.97, span(gridPoints, 0, 25), distuv.LogNormal{Sigma: 1}.CDF},
		{"a long lattice", 0.56, span(400, 0, 399), func(y float64) float64 { return 1 - math.Exp(-math.Floor(y)/50) }},
	} {
		law := lawOn(c.ys, func(y float64) float64 {
			if y < 0 {
				return 0
			}
			return c.zeros + (1-c.zeros)*c.rest(y)
		})
		if len(law.Stems) != 1 || law.Stems[0].Y != 0 || math.Abs(law.Stems[0].Mass-c.zeros) > 1e-5 || law.Curve == nil {
			t.Errorf("%s: got the stems %v and the curve %v", c.name, law.Stems, law.Curve)
			continue
		}
		// The view hides up to 2% of the rest, and the trapezoids are rough beside a steep peak.
		if area := integrate.Trapezoidal(law.Curve.Y, law.Curve.PDF) / (1 - c.zeros); math.Abs(area-1) > 0.08 {
			t.Errorf("%s: the curve holds %.3f of what is not zero", c.name, area)
		}
	}
}

func TestAShortLatticeIsAllStems(t *testing.T) {
	d := distuv.Poisson{Lambda: 3}
	law := lawOn(span(11, 0, 10), d.CDF)
	if law.Curve != nil || len(law.Stems) != 10 || math.Abs(law.Stems[3].Mass-d.Prob(3)) > 1e-5 {
		t.Errorf("got the stems %v and the curve %v", law.Stems, law.Curve)
	}
	if law := lawOn([]float64{7}, func(y float64) float64 { return math.Floor(y / 7) }); law.Curve != nil || len(law.Stems) != 1 {
		t.Errorf("a constant has the stems %v and the curve %v", law.Stems, law.Curve)
	}
}

func TestOnlyCombsAreSmoothed(t *testing.T) {
	for _, depth := range []float64{0, 0.9} {
		// This is nearly the cdf of a normal density under teeth of that depth, 0.3 apart.
		const frequency = 2 * math.Pi / 0.3
		curve := lawOn(span(gridPoints, -3.3, 3.3), func(y float64) float64 {
			return distuv.UnitNormal.CDF(y) + depth*distuv.UnitNormal.Prob(y)*math.Sin(frequency*y)/frequency
		}).Curve
		if curve.Smoothed != (depth > 0) {
			t.Errorf("with teeth of depth %v, smoothed is %v", depth, curve.Smoothed)
		}
		for i, y := range curve.Y {
			// The kernel widens the curve by 2%, which lowers its peak by 0.008.
			if want := distuv.UnitNormal.Prob(y); math.Abs(curve.PDF[i]-want) > 0.01 {
				t.Fatalf("with teeth of depth %v, the curve at %.2f is %.3f, want %.3f", depth, y, curve.PDF[i], want)
			}
		}
	}
}
