package linalg

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack"
	"gonum.org/v1/gonum/lapack/lapack64"
)

// Whitener returns the lower triangular W with W·m·Wᵀ = I, so that m⁻¹ = WᵀW,
// and log det m. It reports false if m is not positive definite.
//
// Row i of the Cholesky factor is W·m[i] over the rows before it, which makes
// the whole factorisation two fast products a row.
func (m Matrix) Whitener() (w Matrix, logDet float64, ok bool) {
	w = New(m.Rows, m.Rows)
	scratch := make([]float64, m.Rows)
	for i := range m.Rows {
		done := w.RowRange(0, i).ColRange(0, i)
		factor := done.Vec(scratch, m.Row(i))
		pivot := m.Row(i)[i] - floats.Dot(factor, factor)
		if !(pivot > 0) || math.IsInf(pivot, 1) {
			return Matrix{}, 0, false
		}
		row := w.Row(i)[:i+1]
		done.VecT(row, factor)
		row[i] = -1
		floats.Scale(-1/math.Sqrt(pivot), row)
		logDet += math.Log(pivot)
	}
	return w, logDet, true
}

// Solve returns a⁻¹·b, where m is the whitener of a.
func (m Matrix) Solve(b []float64) []float64 {
	return m.VecT(make([]float64, m.Rows), m.Vec(make([]float64, m.Rows), b))
}

// Eigen returns the eigenvalues of a symmetric matrix, falling, and its
// eigenvectors as rows. It reports false if they do not converge.
func (m Matrix) Eigen() (values []float64, vectors Matrix, ok bool) {
	n := m.Rows
	columns := m.T()
	values = make([]float64, n)
	work := make([]float64, 64*n)
	a := blas64.Symmetric{N: n, Stride: n, Data: columns.Data, Uplo: blas.Upper}
	ok = lapack64.Syev(lapack.EVCompute, a, values, work, len(work))
	order := Spaced(n, n)
	slices.Reverse(order)
	slices.Reverse(values)
	return values, columns.T().PickRows(order), ok
}

// Inverse returns m⁻¹ and log det m. It reports false if m is not positive definite.
func (m Matrix) Inverse() (inverse Matrix, logDet float64, ok bool) {
	w, logDet, ok := m.Whitener()
	return w.T().Gram(), logDet, ok
}
