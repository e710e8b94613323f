// Package linalg has the dense products that a sampler's inner loop is made of.
// They run on the calling goroutine, with AVX2 where there is one, and accept
// empty matrices.
package linalg

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Matrix is a row-major view of memory. Its products are fastest when rows are long.
type Matrix struct {
	Rows, Cols, Stride int
	Data               []float64
}

// New returns a matrix of zeros.
func New(rows, cols int) Matrix { return Wrap(rows, cols, make([]float64, rows*cols)) }

// Wrap returns data as a matrix.
func Wrap(rows, cols int, data []float64) Matrix {
	return Matrix{Rows: rows, Cols: cols, Stride: cols, Data: data[:rows*cols]}
}

// Row returns row i, sharing the matrix's memory.
func (m Matrix) Row(i int) []float64 { return m.Data[i*m.Stride : i*m.Stride+m.Cols] }

// RowRange returns a view of rows lo to hi.
func (m Matrix) RowRange(lo, hi int) Matrix {
	if lo == hi {
		return Matrix{Cols: m.Cols}
	}
	return Matrix{Rows: hi - lo, Cols: m.Cols, Stride: m.Stride, Data: m.Data[lo*m.Stride:]}
}

// ColRange returns a view of columns lo to hi.
func (m Matrix) ColRange(lo, hi int) Matrix {
	if m.Rows == 0 {
		return Matrix{Cols: hi - lo}
	}
	return Matrix{Rows: m.Rows, Cols: hi - lo, Stride: m.Stride, Data: m.Data[lo:]}
}

// PickRows returns a copy of the listed rows.
func (m Matrix) PickRows(rows []int) Matrix {
	out := New(len(rows), m.Cols)
	for i, row := range rows {
		copy(out.Row(i), m.Row(row))
	}
	return out
}

// PickCols returns a copy of the listed columns.
func (m Matrix) PickCols(cols []int) Matrix {
	out := Wrap(m.Rows, len(cols), make([]float64, m.Rows*len(cols)))
	for i := range m.Rows {
		copy(out.Row(i), Pick(m.Row(i), cols))
	}
	return out
}

// Pick returns the listed entries of x.
func Pick[T any](x []T, at []int) []T {
	out := make([]T, len(at))
	for i, j := range at {
		out[i] = x[j]
	}
	return out
}

// Spaced returns min(n, most) evenly spaced indices below n.
func Spaced(n, most int) []int {
	at := make([]int, min(n, most))
	for i := range at {
		at[i] = i * n / len(at)
	}
	return at
}

// T returns a transposed copy.
func (m Matrix) T() Matrix {
	out := New(m.Cols, m.Rows)
	for i := range m.Rows {
		for j, v := range m.Row(i) {
			out.Data[j*m.Rows+i] = v
		}
	}
	return out
}

// AddVec adds m·x to dst.
func (m Matrix) AddVec(dst, x []float64) {
	x, dst = x[:m.Cols], dst[:m.Rows]
	for i := m.addVecFast(dst, x); i < m.Rows; i++ {
		dst[i] += floats.Dot(m.Row(i), x)
	}
}

// AddVecT adds mᵀ·x to dst.
func (m Matrix) AddVecT(dst, x []float64) {
	x, dst = x[:m.Rows], dst[:m.Cols]
	for i := m.addVecTFast(dst, x); i < m.Rows; i++ {
		floats.AddScaled(dst, x[i], m.Row(i))
	}
}

// Vec sets dst to m·x and returns it.
func (m Matrix) Vec(dst, x []float64) []float64 {
	clear(dst[:m.Rows])
	m.AddVec(dst, x)
	return dst[:m.Rows]
}

// VecT sets dst to mᵀ·x and returns it.
func (m Matrix) VecT(dst, x []float64) []float64 {
	clear(dst[:m.Cols])
	m.AddVecT(dst, x)
	return dst[:m.Cols]
}

// panel is how many columns a product takes at a time, to stay in cache.
const panel = 256

// Mul returns m·b.
func (m Matrix) Mul(b Matrix) Matrix {
	out := New(m.Rows, b.Cols)
	m.MulInto(out, b)
	return out
}

// MulInto sets out to m·b.
func (m Matrix) MulInto(out, b Matrix) {
	for lo := 0; lo < b.Cols; lo += panel {
		hi := min(lo+panel, b.Cols)
		part := b.ColRange(lo, hi)
		for i := range m.Rows {
			part.VecT(out.Row(i)[lo:hi], m.Row(i))
		}
	}
}

// MulT returns m·bᵀ.
func (m Matrix) MulT(b Matrix) Matrix {
	out := New(m.Rows, b.Rows)
	for i := range m.Rows {
		b.AddVec(out.Row(i), m.Row(i))
	}
	return out
}

// AddGram adds m·mᵀ to the symmetric matrix sum.
func (m Matrix) AddGram(sum Matrix) {
	for lo := 0; lo < m.Cols; lo += panel {
		part := m.ColRange(lo, min(lo+panel, m.Cols))
		for i := range m.Rows {
			// Rounding up keeps to the fast path; the surplus is overwritten below.
			part.RowRange(0, min(m.Rows, (i+4)&^3)).AddVec(sum.Row(i), part.Row(i))
		}
	}
	sum.Mirror()
}

// Mirror copies the lower triangle of a square matrix to the upper.
func (m Matrix) Mirror() {
	for i := range m.Rows {
		for j, v := range m.Row(i)[:i] {
			m.Row(j)[i] = v
		}
	}
}

// Gram returns m·mᵀ.
func (m Matrix) Gram() Matrix {
	sum := New(m.Rows, m.Rows)
	m.AddGram(sum)
	return sum
}

// Quadratic returns xᵀ·m·x.
func (m Matrix) Quadratic(x []float64) float64 {
	sum := 0.0
	for i, v := range x {
		sum += v * floats.Dot(m.Row(i), x)
	}
	return sum
}

// Identity returns the identity matrix.
func Identity(n int) Matrix {
	m := New(n, n)
	m.AddDiagonal(1)
	return m
}

// AddDiagonal adds v to each entry of the diagonal.
func (m Matrix) AddDiagonal(v float64) {
	for i := range m.Rows {
		m.Row(i)[i] += v
	}
}

// Stack returns a copy of the rows of a and then b.
func Stack(a, b Matrix) Matrix {
	out := New(a.Rows+b.Rows, a.Cols)
	for i := range a.Rows {
		copy(out.Row(i), a.Row(i))
	}
	for i := range b.Rows {
		copy(out.Row(a.Rows+i), b.Row(i))
	}
	return out
}

// Is reports whether a decoded matrix is whole, finite and of the given size.
func (m Matrix) Is(rows, cols int) bool {
	const most = 1 << 15 // so that the product cannot overflow
	return m.Rows == rows && m.Cols == cols && m.Stride == cols && min(rows, cols) >= 0 && max(rows, cols) < most &&
		len(m.Data) == rows*cols && Finite(m.Data...)
}

// Finite reports whether no value is infinite or NaN.
func Finite(values ...float64) bool {
	return !slices.ContainsFunc(values, func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) })
}

// Corner returns a view of the square block of the given size that begins at (at, at).
func (m Matrix) Corner(at, size int) Matrix { return m.RowRange(at, at+size).ColRange(at, at+size) }

// Within reports whether at could list distinct entries of a slice of length n.
func Within(at []int, n int) bool {
	return len(at) <= n && !slices.ContainsFunc(at, func(j int) bool { return j < 0 || j >= n })
}
