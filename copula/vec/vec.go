// Package vec applies elementary functions to whole slices. Processors with
// AVX2 and FMA take four values at a time, to within a few units in the last
// place; the others use package math.
//
// Every function writes len(x) values to dst, which may be x itself, and
// panics if dst is shorter. A result does not depend on its place in the slice.
package vec

// Exp sets dst[i] to eˣ.
func Exp(dst, x []float64) { exp(dst[:len(x)], x) }

// Expm1 sets dst[i] to eˣ − 1, accurately near zero.
func Expm1(dst, x []float64) { expm1(dst[:len(x)], x) }

// Log sets dst[i] to log x.
func Log(dst, x []float64) { log(dst[:len(x)], x) }

// Log1p sets dst[i] to log(1 + x), accurately near zero.
func Log1p(dst, x []float64) { log1p(dst[:len(x)], x) }

// Sqrt sets dst[i] to √x.
func Sqrt(dst, x []float64) { sqrt(dst[:len(x)], x) }

// Poly sets dst[i] to the polynomial in x with the given coefficients, highest
// power first. It panics if there are fewer than two.
func Poly(dst, x, coefficients []float64) {
	_ = coefficients[1]
	poly(dst[:len(x)], x, coefficients)
}
