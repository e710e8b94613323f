package kernel

// The functions in this file work on matrices stored row by row, whose width
// is 1 or a multiple of 8.

// AddRows adds row index[i] of table to row i of dst, for each i.
func AddRows(dst, table []float32, index []int32, width int) {
	dst = dst[:len(index)*width]
	switch {
	case width == 1:
		for i, at := range index {
			dst[i] += table[at]
		}
	case vector:
		addRows(dst, table, index, width, width)
	default:
		for i, at := range index {
			Combine(dst[i*width:][:width], 1, 1, table[int(at)*width:])
		}
	}
}

// SumRows adds the rows of table that index lists to dst, in that order.
func SumRows(dst, table []float32, index []int32) {
	switch width := len(dst); {
	case width == 1:
		sum := dst[0]
		for _, at := range index {
			sum += table[at]
		}
		dst[0] = sum
	case vector:
		addRows(dst, table, index, width, 0)
	default:
		for _, at := range index {
			Combine(dst, 1, 1, table[int(at)*width:])
		}
	}
}

// ScatterRows adds weights[i] times row i of src to row index[i] of table.
func ScatterRows(table, src, weights []float32, index []int32, width int) {
	src, weights = src[:len(index)*width], weights[:len(index)]
	switch {
	case width == 1:
		for i, at := range index {
			table[at] += weights[i] * src[i]
		}
	case vector:
		scatterRows(table, src, weights, index, width)
	default:
		for i, at := range index {
			Combine(table[int(at)*width:][:width], 1, weights[i], src[i*width:])
		}
	}
}

// Sketch sets cells[i], for each i in rows, to weights[i] times (1, p, q, r):
// the inner products of row i of src with the three rows of directions. The
// width is a multiple of 8.
func Sketch(cells []Cell, src, weights, directions []float32, rows []int32) {
	width := len(directions) / 3
	src, weights = src[:len(cells)*width], weights[:len(cells)]
	if vector {
		sketch(cells, src, weights, directions, rows, width)
		return
	}
	for _, i := range rows {
		row, w := src[int(i)*width:][:width], weights[i]
		cells[i] = Cell{w, w * Dot(row, directions), w * Dot(row, directions[width:]), w * Dot(row, directions[2*width:])}
	}
}
