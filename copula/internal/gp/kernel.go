// Package gp holds the two kinds of sparse Gaussian process in a conditional
// copula. A margin's mean is a function of all the covariates, funnelled
// through inducing points. The calibration is a function of one index, which
// makes it cheap to tabulate. Both end as a short list of basis functions with
// independent Gaussian coefficients.
//
// Covariates and targets are standardised throughout.
package gp

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/copula/internal/linalg"
	"github.com/ogive-project/ogive/copula/vec"
)

// Kernel is the covariance of a margin: a constant, a linear part, a sum of
// squared exponential terms, and noise.
type Kernel struct {
	Terms []Term
	// Columns lists the covariates that the margin may use. Linear is the prior
	// standard deviation of their slopes, or 0 for no linear part.
	Columns []int
	Linear  float64
	Noise   float64
}

// Term is Amplitude² exp(−½‖p(x) − p(x′)‖²). The projection p multiplies each
// of Columns by its rate, the inverse of a length scale. A ridge then adds the
// products up, which makes it a function of a single index.
type Term struct {
	Amplitude float64
	Columns   []int
	Rates     []float64
	Ridge     bool
}

// axes returns the dimension of the projection.
func (t *Term) axes() int {
	if t.Ridge {
		return 1
	}
	return len(t.Columns)
}

// project sets p to the projection of x.
func (t *Term) project(p, x []float64) []float64 {
	p = p[:t.axes()]
	clear(p)
	for c, column := range t.Columns {
		p[min(c, len(p)-1)] += t.Rates[c] * x[column]
	}
	return p
}

func (k Kernel) clone() Kernel {
	k.Terms = slices.Clone(k.Terms)
	for t := range k.Terms {
		k.Terms[t].Rates = slices.Clone(k.Terms[t].Rates)
	}
	return k
}

// stretched returns the kernel with every length scale multiplied by factor.
func (k Kernel) stretched(factor float64) Kernel {
	k = k.clone()
	for _, t := range k.Terms {
		floats.Scale(1/factor, t.Rates)
	}
	return k
}

// variance is that of the terms at any point.
func (k Kernel) variance() (sum float64) {
	for _, t := range k.Terms {
		sum += t.Amplitude * t.Amplitude
	}
	return sum
}

// sites evaluates a kernel between any point and some fixed ones, for one goroutine.
type sites struct {
	Kernel
	count int
	// projected holds the fixed points under each term, one row an axis.
	projected []linalg.Matrix
	// point is the projection that the last call of term made.
	point, part []float64
}

func newSites(k Kernel, z linalg.Matrix) *sites {
	s := &sites{Kernel: k, count: z.Rows, point: make([]float64, z.Cols), part: make([]float64, z.Rows)}
	for _, t := range k.Terms {
		p := linalg.New(z.Rows, t.axes())
		for j := range z.Rows {
			t.project(p.Row(j), z.Row(j))
		}
		s.projected = append(s.projected, p.T())
	}
	return s
}

// term sets dst to term t between x and each site.
func (s *sites) term(dst []float64, t int, x []float64) {
	dst = dst[:s.count]
	peak := 2 * math.Log(s.Terms[t].Amplitude)
	for j := range dst {
		dst[j] = peak
	}
	for axis, p := range s.Terms[t].project(s.point, x) {
		for j, z := range s.projected[t].Row(axis)[:len(dst)] {
			dst[j] -= 0.5 * (p - z) * (p - z)
		}
	}
	for j, v := range dst {
		if v < negligible {
			dst[j] = negligible
		}
	}
	vec.Exp(dst, dst)
}

// negligible is a log covariance too small to matter. Smaller ones would lead
// to subnormal products, which are very slow.
const negligible = -80

// covariances sets dst to the sum of the terms between x and each site.
func (s *sites) covariances(dst, x []float64) {
	dst = dst[:s.count]
	clear(dst)
	for t := range s.Terms {
		s.term(s.part, t, x)
		floats.Add(dst, s.part)
	}
}

// jitter, as a share of the variance, keeps the inducing covariance invertible.
const jitter = 1e-9

// induce picks at most limit rows of x as inducing points, each time the one
// that the others explain least: a pivoted Cholesky factorisation. It stops
// when the mean unexplained variance is below enough.
func (k Kernel) induce(x linalg.Matrix, limit int, enough float64) linalg.Matrix {
	s, variance := newSites(k, x), k.variance()
	left := slices.Repeat([]float64{variance}, x.Rows)
	factor := linalg.New(limit, x.Rows)
	var picked []int
	var weights []float64
	for m := 0; m < limit && floats.Sum(left) > float64(x.Rows)*max(enough, 10*jitter*variance); m++ {
		i := floats.MaxIdx(left)
		weights = weights[:0]
		for j := range m {
			weights = append(weights, -factor.Row(j)[i])
		}
		row := factor.Row(m)
		s.covariances(row, x.Row(i))
		factor.RowRange(0, m).AddVecT(row, weights)
		floats.Scale(1/math.Sqrt(left[i]), row)
		for j, v := range row {
			left[j] -= v * v
		}
		picked = append(picked, i)
	}
	return x.PickRows(picked)
}

// plainWidth returns how many values plain sets.
func (k Kernel) plainWidth() int {
	if k.Linear > 0 {
		return 1 + len(k.Columns)
	}
	return 1
}

// plain sets the constant and linear features, whose coefficients are standard normal.
func (k Kernel) plain(dst, x []float64) {
	dst[0] = 1
	for c, column := range k.Columns[:k.plainWidth()-1] {
		dst[1+c] = k.Linear * x[column]
	}
}
