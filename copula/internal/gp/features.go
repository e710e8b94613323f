package gp

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/copula/internal/linalg"
)

// Features defines the functions that a margin's mean is a combination of: the
// covariances with the inducing points, a constant, and the linear part.
//
// If the first term is a ridge g(wᵀx), they go on with g′(wᵀx)·x, its derivative
// in w. Through these a linear model can turn the ridge by a small angle.
type Features struct {
	Kernel   Kernel
	Inducing linalg.Matrix
	// Ridge holds the weights of the inducing points in g, if there is one.
	Ridge []float64
}

func (f *Features) width() int {
	width := f.Inducing.Rows + f.Kernel.plainWidth()
	if len(f.Ridge) > 0 {
		width += len(f.Kernel.Terms[0].Columns)
	}
	return width
}

func (f *Features) newSites() *sites { return newSites(f.Kernel, f.Inducing) }

// at sets dst to the features of x, given f.newSites().
func (f *Features) at(s *sites, dst, x []float64) {
	s.covariances(dst, x)
	s.plain(dst[s.count:], x)
	if len(f.Ridge) == 0 {
		return
	}
	if len(s.Terms) > 1 {
		s.term(s.part, 0, x)
	}
	slope, ridge := 0.0, &s.Terms[0]
	for j, z := range s.projected[0].Row(0) {
		slope += f.Ridge[j] * s.part[j] * (z - s.point[0])
	}
	// The prior lets each rate change by as much as a typical one.
	slope *= math.Sqrt(floats.Dot(ridge.Rates, ridge.Rates) / float64(len(ridge.Rates)))
	for c, column := range ridge.Columns {
		dst[len(dst)-len(ridge.Columns)+c] = slope * x[column]
	}
}

// panels visits transform times the features of x, one column a row of x, a
// few hundred rows at a time. The visitor may change the panel.
func (f *Features) panels(x, transform linalg.Matrix, visit func(from int, panel linalg.Matrix)) {
	const size = 256
	s, row := f.newSites(), make([]float64, f.width())
	raw, out := linalg.New(len(row), size), linalg.New(transform.Rows, size)
	for from := 0; from < x.Rows; from += size {
		n := min(size, x.Rows-from)
		for i := range n {
			f.at(s, row, x.Row(from+i))
			for j, v := range row {
				raw.Data[j*size+i] = v
			}
		}
		transform.MulInto(out, raw.ColRange(0, n))
		visit(from, out.ColRange(0, n))
	}
}

// moments holds weighted sums over rows of the whitened features V, whose
// coefficients are standard normal.
type moments struct {
	// whitener turns features into V.
	whitener linalg.Matrix
	gram     linalg.Matrix // V W Vᵀ
	cross    []float64     // V W y
}

func (f *Features) moments(rows Rows) (moments, bool) {
	width := f.width()
	whitener, _, ok := f.newSites().priorPrecision(f.Inducing, width).Whitener()
	m := moments{whitener, linalg.New(width, width), make([]float64, width)}
	if !ok {
		return m, false
	}
	roots := make([]float64, len(rows.Y))
	for i, w := range rows.Weights {
		roots[i] = math.Sqrt(w)
	}
	y := floats.MulTo(make([]float64, len(roots)), roots, rows.Y)
	f.panels(rows.X, whitener, func(from int, panel linalg.Matrix) {
		for j := range width {
			floats.Mul(panel.Row(j), roots[from:from+panel.Cols])
		}
		panel.AddGram(m.gram)
		panel.AddVec(m.cross, y[from:])
	})
	return m, true
}

// regress returns the posterior mean of the features' coefficients, and the
// log evidence, which is −∞ if they cannot be computed.
func (f *Features) regress(rows Rows) (mean []float64, evidence float64) {
	m, ok := f.moments(rows)
	variance := f.Kernel.Noise * f.Kernel.Noise
	floats.Scale(1/variance, m.gram.Data)
	m.gram.AddDiagonal(1)
	whitener, logDet, solvable := m.gram.Whitener()
	if !ok || !solvable {
		return make([]float64, f.width()), math.Inf(-1)
	}
	white := whitener.Solve(m.cross)
	floats.Scale(1/variance, white)
	misfit := -floats.Dot(white, m.cross)
	for i, y := range rows.Y {
		misfit += rows.Weights[i] * y * y
	}
	evidence = -(floats.Sum(rows.Weights)*math.Log(variance) + logDet + misfit/variance) / 2
	return m.whitener.VecT(make([]float64, len(white)), white), evidence
}

// newFeatures picks at most limit inducing points among the rows, enough to
// stand for the kernel in a fit to total rows.
func newFeatures(k Kernel, rows Rows, limit, total int) Features {
	// Strong dependence measures the difference of two means far better than either.
	const unexplained = 0.02
	f := Features{Kernel: k, Inducing: k.induce(rows.X, limit, unexplained*k.Noise*k.Noise/float64(total))}
	if len(k.Terms) > 0 && k.Terms[0].Ridge {
		mean, _ := f.regress(rows)
		f.Ridge = mean[:f.Inducing.Rows]
	}
	return f
}

// valid reports whether decoded features are safe to evaluate.
func (f *Features) valid(columns int) bool {
	k := f.Kernel
	invalid := func(t Term) bool {
		return len(t.Columns) == 0 || !linalg.Within(t.Columns, columns) || len(t.Rates) != len(t.Columns) ||
			!linalg.Finite(t.Rates...) || !linalg.Finite(math.Log(t.Amplitude))
	}
	return f.Inducing.Is(f.Inducing.Rows, columns) && f.Inducing.Rows <= maxInducing && len(k.Terms) <= maxTerms &&
		linalg.Within(k.Columns, columns) && !slices.ContainsFunc(k.Terms, invalid) &&
		linalg.Finite(k.Linear, math.Log(k.Noise)) && linalg.Finite(f.Ridge...) &&
		(len(f.Ridge) == 0 || len(f.Ridge) == f.Inducing.Rows && len(k.Terms) > 0)
}
