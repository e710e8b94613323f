//go:build !amd64 || purego

package kernel

// Without assembly, nothing below is ever called.
var vector, wide bool

const noAssembly = "kernel: no assembly in this build"

func matMul4x32(c, a, b, bias *float32, m, k, n, rowStep, columnStep int) { panic(noAssembly) }
func matMul1x64(c, a, b, bias *float32, k, n, columnStep int)             { panic(noAssembly) }
func activate(x, slope []float32)                                         { panic(noAssembly) }
func multiply(dst, x []float32)                                           { panic(noAssembly) }
func combine(dst, x []float32, a, b float32)                              { panic(noAssembly) }
func dot(x, y []float32) float32                                          { panic(noAssembly) }
func adamStep(a *Adam, weights, gradient, mean, square []float32)         { panic(noAssembly) }
func addRows(dst, table []float32, index []int32, width int)              { panic(noAssembly) }
func scatterRows(table, src, weights []float32, index []int32, width int) { panic(noAssembly) }
func sketch(cells []Cell, src, weights, directions []float32, rows []int32, width int) {
	panic(noAssembly)
}
func fillHistogram(histogram, cells []Cell, slots []uint16, rows []int32, width int) {
	panic(noAssembly)
}
func subtract(whole, part []Cell)                               { panic(noAssembly) }
func bestCut(n *Node, histogram []Cell) uint32                  { panic(noAssembly) }
func partition(rows, spare []int32, bins []uint8, last int) int { panic(noAssembly) }
func route(leaves []int32, bins []uint8, splits []Split)        { panic(noAssembly) }
func extent(low, high *Bins, bins []Bins, rows []int32)         { panic(noAssembly) }
func sumAbove(sums *[4][16]float32, last *Bins, bins []Bins, cells []Cell, rows []int32) {
	panic(noAssembly)
}
func tally(histogram *[256]Cell, cells []Cell, bins []uint8, rows []int32)   { panic(noAssembly) }
func damp(dst, weights, residuals []float32, delta float32)                  { panic(noAssembly) }
func walk(at []int32, nodes []LinkedNode, bins []uint8, stride, advance int) { panic(noAssembly) }
func transpose4(dst, src *float32, stride, columns int)                      { panic(noAssembly) }
func expand(dst []float32, codes []int8, unit float32)                       { panic(noAssembly) }
func sumRows(dst []float32, codes []int8, units []float32, index []int32)    { panic(noAssembly) }
func routeTrees(leaves *[BundleTrees]int32, bins *[BundleTrees]uint8, splitRows []SplitRow) {
	panic(noAssembly)
}
func binnerBins(r *Binner, bins []uint8, x *float32, step, missing int)  { panic(noAssembly) }
func excess(x []float32, level float32) (sum float32, count int)         { panic(noAssembly) }
func activateWide(x, slope []float32)                                    { panic(noAssembly) }
func ramp(x []float32, low, high, centre, scale float32)                 { panic(noAssembly) }
func routeWide(leaves []int32, bins []uint8, splits []Split)             { panic(noAssembly) }
func addRows16(dst, table []float32, index []int32)                      { panic(noAssembly) }
func addCodes(dst []float32, codes []int16, unit float32, index []int32) { panic(noAssembly) }
func rank(x, quantiles []float32)                                        { panic(noAssembly) }
func rejectRows(rows, unit []float32)                                    { panic(noAssembly) }
