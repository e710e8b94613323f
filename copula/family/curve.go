package family

import "math"

const (
	// curvePieces and curveNodes give a table of 2.3 kB, which stays in the cache.
	curvePieces = 32
	curveNodes  = 9
)

// curve stands in for a smooth but costly function on [0, 1], to about 13
// digits. Each piece is the polynomial through it at Chebyshev nodes.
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
		// From Newton's form to plain powers.
		for node := curveNodes - 2; node >= 0; node-- {
			for k := node; k < curveNodes-1; k++ {
				piece[k] -= chebyshev[node] * piece[k+1]
			}
		}
	}
	return c
}

// locate returns the piece that holds t, and t's place in it.
func (c *curve) locate(t float64) (piece *[curveNodes]float64, s float64) {
	p := min(max(int(t*curvePieces), 0), curvePieces-1)
	return &c[p], t*curvePieces - float64(p)
}

// value groups its terms so that few of them wait for each other.
func (c *curve) value(t float64) float64 {
	a, s := c.locate(t)
	s2 := s * s
	s4 := s2 * s2
	return a[0] + (a[1]*s + s2*(a[2]+a[3]*s) + s4*(a[4]+a[5]*s+s2*(a[6]+a[7]*s)+s4*a[8]))
}

func (c *curve) slope(t float64) (slope float64) {
	a, s := c.locate(t)
	for k := curveNodes - 1; k > 0; k-- {
		slope = slope*s + float64(k)*a[k]
	}
	return slope * curvePieces
}

// tableReach is where tables over a normal score end: beyond maxScore, and short of underflow.
const tableReach = 37

// squeeze maps [0, tableReach] to [0, 1], giving most room to small values.
func squeeze(w float64) float64 { return w / (w + 4) * ((tableReach + 4.0) / tableReach) }

func unsqueeze(t float64) float64 { return 4 * t / ((tableReach+4.0)/tableReach - t) }

// lookUp returns the values of a curve over squeeze(|w|). In two loops, the
// processor overlaps the points.
func (b *block) lookUp(c *curve, w []float64) []float64 {
	y := b.column()[:len(w)]
	for i, v := range w {
		y[i] = squeeze(math.Abs(v))
	}
	for i, t := range y {
		y[i] = c.value(t)
	}
	return y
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
	g, dg := shape.value(tau), shape.slope(tau)
	r := 1 / (1 - tau)
	return g * tau * r, (dg*tau + g*r) * r
}

// minTheta stands for independence in the Clayton and Frank families, whose
// formulas divide by θ. It balances the error in log c, which is of order θ,
// against rounding in its derivative, of order 1e-16/θ.
const minTheta = 1e-10
