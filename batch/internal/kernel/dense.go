package kernel

import (
	"math"
	"slices"
)

// Lanes is the number that the width of every dense matrix is a multiple of.
const Lanes = 16

// Strided is a matrix whose entry (i, j) is Values[i*RowStep+j*ColumnStep].
type Strided struct {
	Values              []float32
	Rows, Columns       int
	RowStep, ColumnStep int
}

// ByRows views values as a matrix stored row by row.
func ByRows(values []float32, rows, columns int) Strided {
	return Strided{values, rows, columns, columns, 1}
}

// Transposed swaps rows and columns, sharing the values.
func (a Strided) Transposed() Strided {
	return Strided{a.Values, a.Columns, a.Rows, a.ColumnStep, a.RowStep}
}

// Padded returns a copy of a matrix with so many columns, its rows padded with
// zeros to a multiple of Lanes.
func Padded(values []float32, columns int) []float32 {
	width := Pad(columns, Lanes)
	padded := make([]float32, len(values)/columns*width)
	for i := range len(values) / columns {
		copy(padded[i*width:], values[i*columns:][:columns])
	}
	return padded
}

// MatMul sets c to a·b, with bias added to each row. The matrices b and c are
// stored row by row, and are as wide as bias is long: a multiple of Lanes. A
// row of c does not depend on how many others there are, to the last bit.
func MatMul(c []float32, a Strided, b, bias []float32) {
	n := len(bias)
	if a.Rows == 0 || a.Columns == 0 || !vectorProduct {
		matMulPortable(c, a, b, bias)
		return
	}
	_, _ = c[a.Rows*n-1], b[a.Columns*n-1]
	_ = a.Values[(a.Rows-1)*a.RowStep+(a.Columns-1)*a.ColumnStep]
	whole := a.Rows &^ 3
	for j := 0; j < n && whole > 0; j += Lanes {
		if wide && j+2*Lanes <= n {
			matMul4x32(&c[j], &a.Values[0], &b[j], &bias[j], whole, a.Columns, n, a.RowStep, a.ColumnStep)
			j += Lanes
		} else {
			matMul4x16(&c[j], &a.Values[0], &b[j], &bias[j : j+Lanes][0], whole, a.Columns, n, a.RowStep, a.ColumnStep)
		}
	}
	for i := whole; i < a.Rows; i++ {
		j := 0
		for ; vector && j+4*Lanes <= n; j += 4 * Lanes {
			matMul1x64(&c[i*n+j], &a.Values[i*a.RowStep], &b[j], &bias[j], a.Columns, n, a.ColumnStep)
		}
		for ; j < n; j += Lanes {
			matMul1x16(&c[i*n+j], &a.Values[i*a.RowStep], &b[j], &bias[j : j+Lanes][0], a.Columns, n, a.ColumnStep)
		}
	}
}

// matMulPortable adds four rows of b at a time to two rows of c. That is as many
// as fit the registers of amd64, and twice as fast as one row and eight sums.
func matMulPortable(c []float32, a Strided, b, bias []float32) {
	n := len(bias)
	for i := range a.Rows {
		copy(c[i*n:], bias)
	}
	paired, whole := a.Rows&^1, a.Columns&^3
	for i := 0; i < paired; i += 2 {
		for k := 0; k < whole; k += 4 {
			addProducts(c[i*n:][:2*n], b[k*n:][:4*n], a.Values[i*a.RowStep+k*a.ColumnStep:], a.RowStep, a.ColumnStep)
		}
	}
	for i := range a.Rows {
		if i == paired {
			whole = 0
		}
		for k, row := whole, c[i*n:][:n]; k < a.Columns; k++ {
			u := a.Values[i*a.RowStep+k*a.ColumnStep]
			for j, w := range b[k*n:][:len(row)] {
				row[j] += u * w
			}
		}
	}
}

// addProducts adds to the two rows of c the product of the first 2 × 4 entries
// of a with the four rows of b.
func addProducts(c, b, a []float32, rowStep, columnStep int) {
	n := len(c) / 2
	upper, lower, b0, b1, b2, b3 := c[:n], c[n:][:n], b[:n], b[n:][:n], b[2*n:][:n], b[3*n:][:n]
	u0, u1, u2, u3 := a[0], a[columnStep], a[2*columnStep], a[3*columnStep]
	v0, v1, v2, v3 := a[rowStep], a[rowStep+columnStep], a[rowStep+2*columnStep], a[rowStep+3*columnStep]
	for j := range upper {
		p, q, r, s := b0[j], b1[j], b2[j], b3[j]
		upper[j] = upper[j] + u0*p + u1*q + u2*r + u3*s
		lower[j] = lower[j] + v0*p + v1*q + v2*r + v3*s
	}
}

// Transpose writes the columns of src, whose number is a multiple of 8, to the
// rows of dst, which are stride apart.
func Transpose(dst []float32, stride int, src []float32, columns int) {
	rows, done := len(src)/columns, 0
	if vector && rows >= 4 {
		_ = dst[(columns-1)*stride+rows-1]
		for ; done+4 <= rows; done += 4 {
			transpose4(&dst[done], &src[done*columns], stride, columns)
		}
	}
	for i := done; i < rows; i++ {
		for j, v := range src[i*columns:][:columns] {
			dst[j*stride+i] = v
		}
	}
}

// Activate replaces each x by x·s(t), and writes the derivative to slope. The
// gate s(t) = 1/2 + 3t/4 − t³/4 rises smoothly from 0 to 1 as t = 0.4x, held
// within ±1, does from −1 to 1. The result is close to GELU, and needs no
// exponential. The length is a multiple of 8, as in the functions below.
func Activate(x, slope []float32) {
	slope = slope[:len(x)]
	if wide && len(x)%16 == 0 {
		activateWide(x, slope)
		return
	}
	if vector {
		activate(x, slope)
		return
	}
	for i, v := range x {
		// Without its sign a float32 sorts as its bits do, and integers compare quickly.
		const sign = 1 << 31
		const one = 0x3f800000
		bits := math.Float32bits(0.4 * v)
		t := math.Float32frombits(bits&sign | min(bits&^sign, one))
		gate := 0.5 + t*(0.75-0.25*t*t)
		x[i], slope[i] = v*gate, gate+t*(0.75-0.75*t*t)
	}
}

// Ramp replaces each x, held between low and high, by (x − centre)·scale. A NaN counts
// as the centre. X may have any length.
func Ramp(x []float32, low, high, centre, scale float32) {
	if whole := len(x) &^ 7; vector && whole > 0 {
		ramp(x[:whole], low, high, centre, scale)
		x = x[whole:]
	}
	for i, v := range x {
		if v != v {
			v = centre
		}
		x[i] = (min(max(v, low), high) - centre) * scale
	}
}

// Multiply multiplies dst by x, entry by entry.
func Multiply(dst, x []float32) {
	x = x[:len(dst)]
	if vector {
		multiply(dst, x)
		return
	}
	for i, v := range x {
		dst[i] *= v
	}
}

// Combine sets dst to a·dst + b·x.
func Combine(dst []float32, a, b float32, x []float32) {
	x = x[:len(dst)]
	if vector {
		combine(dst, x, a, b)
		return
	}
	for i, v := range x {
		dst[i] = a*dst[i] + b*v
	}
}

// Dot returns the inner product of x and y.
func Dot(x, y []float32) float32 {
	y = y[:len(x)]
	if vector {
		return dot(x, y)
	}
	var s0, s1, s2, s3 float32
	for i := 0; i+4 <= len(x); i += 4 {
		p, q := (*[4]float32)(x[i:]), (*[4]float32)(y[i:])
		s0, s1, s2, s3 = s0+p[0]*q[0], s1+p[1]*q[1], s2+p[2]*q[2], s3+p[3]*q[3]
	}
	return (s0 + s1) + (s2 + s3)
}

// Excess sums by how much the entries of x exceed a level, and counts those that
// do. The sum is NaN if an entry is.
func Excess(x []float32, level float32) (sum float32, count int) {
	if vector {
		return excess(x, level)
	}
	for _, v := range x {
		sum, count = sum+max(v-level, 0), count+int(math.Float32bits(level-v)>>31)
	}
	return sum, count
}

// Orthonormalise applies Gram-Schmidt to the rows of a matrix. A row that
// depends on the earlier ones becomes zero.
func Orthonormalise(rows []float32, width int) {
	// The second sweep mends the rounding of a first that cancelled much.
	for range 2 {
		var memory [256]float32
		sizes := memory[:0]
		for row := range slices.Chunk(rows, width) {
			sizes = append(sizes, Dot(row, row))
		}
		for i, size := range sizes {
			row := rows[i*width:][:width]
			if left := Dot(row, row); left > 1e-12*size {
				Combine(row, float32(1/math.Sqrt(float64(left))), 0, row)
				reject(rows[(i+1)*width:], row)
			} else {
				clear(row)
			}
		}
	}
}

// reject takes from each row its part along a unit vector. No row waits for another.
func reject(rows, unit []float32) {
	if vector {
		rejectRows(rows, unit)
		return
	}
	for row := range slices.Chunk(rows, len(unit)) {
		Combine(row, 1, -Dot(row, unit), unit)
	}
}

// Damp sets dst to the weights with which least squares fits the Huber loss:
// each weight times min(1, delta/|residual|). Dst may have any length.
func Damp(dst, weights, residuals []float32, delta float32) {
	weights, residuals, delta = weights[:len(dst)], residuals[:len(dst)], max(delta, 1e-20)
	done := 0
	if vector {
		done = len(dst) &^ 7
		damp(dst[:done], weights, residuals, delta)
	}
	for i := done; i < len(dst); i++ {
		dst[i] = weights[i] * (delta / max(delta, residuals[i], -residuals[i]))
	}
}

// Adam holds the settings of one step of the Adam optimiser.
type Adam struct {
	// MeanRate and SquareRate are the weights of the new gradient in the
	// running means of the gradient and of its square.
	MeanRate, SquareRate float32
	// Epsilon is added to the squared gradient. It must be positive.
	Epsilon float32
	Rate    float32
	// Keep multiplies the weights before the step: 1 less the weight decay.
	Keep float32
}

// Step updates the running means and then the weights.
func (a *Adam) Step(weights, gradient, mean, square []float32) {
	n := len(weights)
	gradient, mean, square = gradient[:n], mean[:n], square[:n]
	if vector {
		adamStep(a, weights, gradient, mean, square)
		return
	}
	for i, g := range gradient {
		mean[i] += a.MeanRate * (g + a.Epsilon - mean[i])
		square[i] += a.SquareRate * (g*g + a.Epsilon - square[i])
		weights[i] = a.Keep*weights[i] - a.Rate*mean[i]/float32(math.Sqrt(float64(square[i])))
	}
}
