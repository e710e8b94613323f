//go:build !purego

package linalg

import "golang.org/x/sys/cpu"

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasFMA

// addVecFast does AddVec for whole groups of four rows, and returns how many rows it did.
func (m Matrix) addVecFast(dst, x []float64) int {
	rows := m.fastRows()
	for i := 0; i < rows; i += 4 {
		dot4(&dst[i], &m.Data[i*m.Stride], m.Stride, &x[0], m.Cols)
	}
	return rows
}

// addVecTFast is the same for AddVecT.
func (m Matrix) addVecTFast(dst, x []float64) int {
	rows := m.fastRows()
	for i := 0; i < rows; i += 4 {
		axpy4(&dst[0], &m.Data[i*m.Stride], m.Stride, &x[i], m.Cols)
	}
	return rows
}

func (m Matrix) fastRows() int {
	if !hasAVX2 || m.Cols == 0 || m.Rows == 0 {
		return 0
	}
	_ = m.Data[(m.Rows-1)*m.Stride+m.Cols-1] // the assembly checks no bounds
	return m.Rows &^ 3
}

// dot4 adds to dst[k] the product of x with row k of a, for k below 4.
//
//go:noescape
func dot4(dst, a *float64, stride int, x *float64, n int)

// axpy4 adds to dst the first four rows of a, row k times x[k].
//
//go:noescape
func axpy4(dst, a *float64, stride int, x *float64, n int)
