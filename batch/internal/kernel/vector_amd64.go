//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

var (
	// vector says whether to run the assembly, and wide whether its AVX-512 part.
	vector = cpu.X86.HasAVX2 && cpu.X86.HasFMA
	wide   = vector && cpu.X86.HasAVX512F && cpu.X86.HasAVX512BW && cpu.X86.HasAVX512DQ && cpu.X86.HasBMI2
	// vectorProduct says the same of the matrix product.
	vectorProduct = vector
)

//go:noescape
func matMul4x32(c, a, b, bias *float32, m, k, n, rowStep, columnStep int)

//go:noescape
func matMul4x16(c, a, b, bias *float32, m, k, n, rowStep, columnStep int)

//go:noescape
func matMul1x16(c, a, b, bias *float32, k, n, columnStep int)

//go:noescape
func matMul1x64(c, a, b, bias *float32, k, n, columnStep int)

//go:noescape
func activate(x, slope []float32)

//go:noescape
func multiply(dst, x []float32)

//go:noescape
func combine(dst, x []float32, a, b float32)

//go:noescape
func dot(x, y []float32) float32

//go:noescape
func adamStep(a *Adam, weights, gradient, mean, square []float32)

//go:noescape
func addRows(dst, table []float32, index []int32, width int)

//go:noescape
func scatterRows(table, src, weights []float32, index []int32, width int)

//go:noescape
func sketch(cells []Cell, src, weights, directions []float32, rows []int32, width int)

//go:noescape
func fillHistogram(histogram, cells []Cell, slots []uint16, rows []int32, width int)

//go:noescape
func subtract(whole, part []Cell)

//go:noescape
func bestCut(n *Node, histogram []Cell) uint32

//go:noescape
func partition(rows, spare []int32, bins []uint8, last int) int

//go:noescape
func route(leaves []int32, bins []uint8, splits []Split)

//go:noescape
func extent(low, high *Bins, bins []Bins, rows []int32)

//go:noescape
func sumAbove(sums *[4][16]float32, last *Bins, bins []Bins, cells []Cell, rows []int32)

//go:noescape
func tally(histogram *[256]Cell, cells []Cell, bins []uint8, rows []int32)

//go:noescape
func damp(dst, weights, residuals []float32, delta float32)

//go:noescape
func walk(at []int32, nodes []LinkedNode, bins []uint8, stride, advance int)

//go:noescape
func transpose4(dst, src *float32, stride, columns int)

//go:noescape
func expand(dst []float32, codes []int8, unit float32)

//go:noescape
func sumRows(dst []float32, codes []int8, units []float32, index []int32)

//go:noescape
func routeTrees(leaves *[BundleTrees]int32, bins *[BundleTrees]uint8, splitRows []SplitRow)

//go:noescape
func binnerBins(r *Binner, bins []uint8, x *float32, step, missing int)

//go:noescape
func excess(x []float32, level float32) (sum float32, count int)

//go:noescape
func activateWide(x, slope []float32)

//go:noescape
func ramp(x []float32, low, high, centre, scale float32)

//go:noescape
func routeWide(leaves []int32, bins []uint8, splits []Split)

//go:noescape
func addRows16(dst, table []float32, index []int32)

//go:noescape
func addCodes(dst []float32, codes []int16, unit float32, index []int32)

//go:noescape
func rank(x, quantiles []float32)

//go:noescape
func rejectRows(rows, unit []float32)
