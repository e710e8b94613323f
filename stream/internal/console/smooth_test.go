package console

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/ogive-project/ogive/schemas"
)

// toothed is the standard normal density under teeth of the given depth, 0.3 apart.
func toothed(y, depth float64) float64 {
	return distuv.UnitNormal.Prob(y) * (1 + depth*math.Cos(2*math.Pi*y/0.3))
}

func toothedLaw(depth float64) Law {
	g := &schemas.Grid{Y: floats.Span(make([]float64, gridPoints), -3.5, 3.5)}
	total, step := 0.0, g.Y[1]-g.Y[0]
	for _, y := range g.Y {
		total += step * toothed(y-step/2, depth)
		g.PDF, g.CDF = append(g.PDF, toothed(y, depth)), append(g.CDF, total)
	}
	return lawOf(&schemas.Answer{Grid: g, Quantiles: []float64{-1.645, -0.674, 0, 0.674, 1.645}})
}

func TestOnlyCombsAreSmoothed(t *testing.T) {
	if toothedLaw(0).Smooth != nil {
		t.Error("a normal density was smoothed")
	}
	law := toothedLaw(0.9)
	for i, y := range law.Grid.Y {
		// The kernel widens the curve by 2%, which lowers its peak by 0.008.
		if want := distuv.UnitNormal.Prob(y); math.Abs(law.Smooth[i]-want) > 0.01 {
			t.Fatalf("at %.2f the comb is smoothed to %.3f, want %.3f", y, law.Smooth[i], want)
		}
	}
}

func TestJointLosesItsTeethAndKeepsItsCopula(t *testing.T) {
	const rho = 0.6
	copula := func(a, b float64) float64 {
		return math.Exp(-(rho*rho*(a*a+b*b)-2*rho*a*b)/(2*(1-rho*rho))) / math.Sqrt(1-rho*rho)
	}
	ys := floats.Span(make([]float64, jointPoints), -3.5, 3.5)
	j := &schemas.JointGrid{Y1: ys, Y2: ys, PDF: make([][]float64, len(ys))}
	for i, a := range ys {
		for _, b := range ys {
			j.PDF[i] = append(j.PDF[i], toothed(a, 0.9)*toothed(b, 0)*copula(a, b))
		}
	}
	smoothJoint(j, []Law{toothedLaw(0.9), toothedLaw(0)})
	for i, a := range ys {
		for k, b := range ys {
			// The peak is 0.2, and the teeth were up to 0.18 off.
			if want := toothed(a, 0) * toothed(b, 0) * copula(a, b); math.Abs(j.PDF[i][k]-want) > 0.006 {
				t.Fatalf("at (%.2f, %.2f) the density is %.3f, want %.3f", a, b, j.PDF[i][k], want)
			}
		}
	}
}
