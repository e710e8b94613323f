package family

import "math"

const (
	curvePieces = 32
	curveNodes  = 9
)

// curve stands in for a smooth but costly function on [0, 1], to about 13
// digits. Each piece interpolates it at Chebyshev nodes, in Newton's form.
type curve [curvePieces][curveNodes]float64

var chebyshev = func() (nodes [curveNodes]float64) {
	for k := range nodes {
		nodes[k] = (1 - math.Cos(math.Pi*(float64(k)+0.5)/curveNodes)) / 2
	}
	return nodes
}()

func newCurve(f func(t float64) float64) *curve {
	c := new(curve)
	for p := range c {
		piece := &c[p]
		for k, s := range chebyshev {
			piece[k] = f((float64(p) + s) / curvePieces)
		}
		for order := 1; order < curveNodes; order++ {
			for k := curveNodes - 1; k >= order; k-- {
				piece[k] = (piece[k] - piece[k-1]) / (chebyshev[k] - chebyshev[k-order])
			}
		}
	}
	return c
}

// at returns the function and its derivative.
func (c *curve) at(t float64) (value, slope float64) {
	p := min(max(int(t*curvePieces), 0), curvePieces-1)
	piece, s := &c[p], t*curvePieces-float64(p)
	value = piece[curveNodes-1]
	for k := curveNodes - 2; k >= 0; k-- {
		d := s - chebyshev[k]
		value, slope = value*d+piece[k], slope*d+value
	}
	return value, slope * curvePieces
}

// solve returns the x in [lo, hi] at which a rising f reaches y.
func solve(f func(float64) float64, y, lo, hi float64) float64 {
	for {
		mid := (lo + hi) / 2
		if mid <= lo || mid >= hi {
			return mid
		}
		if f(mid) < y {
			lo = mid
		} else {
			hi = mid
		}
	}
}

// newShape tabulates the inverse of an Archimedean family's τ(θ), as the g in
// θ = independence + g(τ) τ/(1 − τ). For every family g lies between 1 and 9.
func newShape(tauOf func(theta float64) float64, independence float64) *curve {
	return newCurve(func(tau float64) float64 {
		return solve(func(g float64) float64 { return tauOf(independence + g*tau/(1-tau)) }, tau, 1, 9)
	})
}

// fromShape returns g(τ) τ/(1 − τ) and its derivative.
func fromShape(shape *curve, tau float64) (value, slope float64) {
	g, dg := shape.at(tau)
	r := 1 / (1 - tau)
	return g * tau * r, (dg*tau + g*r) * r
}

// minTheta stands for independence in the Clayton and Frank families, whose
// formulas divide by θ. It balances the error in log c, which is of order θ,
// against rounding in its derivative, of order 1e-16/θ.
const minTheta = 1e-10
