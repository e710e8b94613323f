//go:build !purego

package kernel

// On arm64 the matrix product alone is in assembly. In Go it takes three
// quarters of a fit's time, since the compiler does not vectorise.
var vectorProduct = true

//go:noescape
func matMul4x16(c, a, b, bias *float32, m, k, n, rowStep, columnStep int)

//go:noescape
func matMul1x16(c, a, b, bias *float32, k, n, columnStep int)
