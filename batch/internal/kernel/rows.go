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
	case wide && width == 16:
		addRows16(dst, table, index)
	case vector:
		addRows(dst, table, index, width)
	default:
		for i, at := range index {
			Combine(dst[i*width:][:width], 1, 1, table[int(at)*width:])
		}
	}
}

// AddCodes adds unit times codes[index[i]] to dst[i], for each i. It never fuses
// the product and the sum.
func AddCodes(dst []float32, codes []int16, unit float32, index []int32) {
	var table [64]float32
	if dst = dst[:len(index)]; len(codes) <= len(table) && wide {
		whole := len(index) &^ 15
		addCodes(dst, codes, unit, index[:whole])
		dst, index = dst[whole:], index[whole:]
	}
	if len(codes) > min(len(table), len(index)) {
		for i, at := range index {
			dst[i] += float32(unit * float32(codes[at]))
		}
		return
	}
	for at, code := range codes {
		table[at] = unit * float32(code)
	}
	AddRows(dst, table[:], index, 1)
}

// Expand sets dst to unit times codes. The length is a multiple of 8.
func Expand(dst []float32, codes []int8, unit float32) {
	codes = codes[:len(dst)]
	if vector {
		expand(dst, codes, unit)
		return
	}
	for i, code := range codes {
		dst[i] = unit * float32(code)
	}
}

// SumRows adds units[k] times row index[k] of codes to dst, for each k in turn.
// It gives the bits that Expand and AddRows would. The width is a multiple of 8.
func SumRows(dst []float32, codes []int8, units []float32, index []int32) {
	units = units[:len(index)]
	if vector {
		sumRows(dst, codes, units, index)
		return
	}
	for k, at := range index {
		for j, code := range codes[int(at)*len(dst):][:len(dst)] {
			// The conversion forbids a fused multiply-add.
			dst[j] += float32(units[k] * float32(code))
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
