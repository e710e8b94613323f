package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func normals(rng *rand.Rand, n int) []float32 {
	x := make([]float32, n)
	for i := range x {
		x[i] = float32(2 * rng.NormFloat64())
	}
	return x
}

func integers[T int8 | uint8 | int16 | uint16 | int32](rng *rand.Rand, n, limit int) []T {
	x := make([]T, n)
	for i := range x {
		x[i] = T(rng.IntN(limit))
	}
	return x
}

func randomCells(rng *rand.Rand, n int) []Cell {
	cells := make([]Cell, n)
	for i := range cells {
		cells[i] = Cell(normals(rng, 4))
		cells[i][0] = rng.Float32()
	}
	return cells
}

// randomSlots gives each column a stretch of so many slots.
func randomSlots(rng *rand.Rand, rows, width, each int) []uint16 {
	slots := integers[uint16](rng, rows*width, each)
	for i := range slots {
		slots[i] += uint16(i % width * each)
	}
	return slots
}

func flatten(cells []Cell) (x []float32) {
	for _, c := range cells {
		x = append(x, c[:]...)
	}
	return x
}

func floats[T uint8 | int32](values []T) (x []float32) {
	for _, v := range values {
		x = append(x, float32(v))
	}
	return x
}

// cases run each kernel on random input of size n, and return all it wrote.
var cases = map[string]func(rng *rand.Rand, n int) []float32{
	"MatMul": func(rng *rand.Rand, n int) []float32 {
		k, width := rng.IntN(20), Lanes*(1+rng.IntN(5))
		a := ByRows(normals(rng, n*k), n, k)
		if n%2 == 0 {
			a = ByRows(a.Values, k, n).Transposed()
		}
		c := make([]float32, n*width)
		MatMul(c, a, normals(rng, k*width), normals(rng, width))
		return c
	},
	"Activate": func(rng *rand.Rand, n int) []float32 {
		x := normals(rng, 16*n)
		Activate(x[:8*n], x[8*n:])
		return x
	},
	"Multiply, Combine, Dot": func(rng *rand.Rand, n int) []float32 {
		x := normals(rng, 8*n)
		Multiply(x, normals(rng, 8*n))
		Combine(x, 0.3, -2, normals(rng, 8*n))
		return append(x, Dot(x, normals(rng, 8*n)))
	},
	"Adam": func(rng *rand.Rand, n int) []float32 {
		x := append(normals(rng, 8*n), make([]float32, 16*n)...)
		for range 3 {
			(&Adam{0.1, 0.01, 1e-3, 0.5, 0.9}).Step(x[:8*n], normals(rng, 8*n), x[8*n:], x[16*n:])
		}
		return x
	},
	"AddRows, ScatterRows": func(rng *rand.Rand, n int) []float32 {
		width := max(1, 8*rng.IntN(4))
		x, table, index := normals(rng, n*width), normals(rng, 5*width), integers[int32](rng, n, 5)
		AddRows(x, table, index, width)
		ScatterRows(table, x, normals(rng, n), index, width)
		return slices.Concat(x, table)
	},
	"AddCodes": func(rng *rand.Rand, n int) []float32 {
		x, codes := normals(rng, 3*n), integers[int16](rng, 1+rng.IntN(70), 1<<16)
		AddCodes(x, codes, 1e-4, integers[int32](rng, len(x), len(codes)))
		return x
	},
	"Ramp": func(rng *rand.Rand, n int) []float32 {
		x := append([]float32{float32(math.NaN()), float32(math.Inf(-1))}, normals(rng, n)...)
		Ramp(x, -1, 2, 0.5, 3)
		return x
	},
	"Rank": func(rng *rand.Rand, n int) []float32 {
		quantiles := slices.Sorted(slices.Values(append(normals(rng, 9), 0, 0, 0)))
		x := slices.Concat([]float32{float32(math.NaN()), float32(math.Inf(-1)), float32(math.Inf(1))}, quantiles, normals(rng, n))
		Rank(x, quantiles)
		return x
	},
	"Excess": func(rng *rand.Rand, n int) []float32 {
		sum, count := Excess(normals(rng, 8*n), 0.5)
		return []float32{sum, float32(count)}
	},
	"Expand, SumRows": func(rng *rand.Rand, n int) []float32 {
		width := 8 * (1 + n%3)
		codes, table, sum := integers[int8](rng, 5*width, 256), make([]float32, 5*width), normals(rng, width)
		Expand(table, codes, 0.3)
		SumRows(sum, codes, normals(rng, n), integers[int32](rng, n, 5))
		return slices.Concat(table, sum)
	},
	"Sketch": func(rng *rand.Rand, n int) []float32 {
		cells := make([]Cell, 9)
		Sketch(cells, normals(rng, 9*24), normals(rng, 9), normals(rng, 3*24), integers[int32](rng, n, 9))
		return flatten(cells)
	},
	"Histogram, Subtract": func(rng *rand.Rand, n int) []float32 {
		histogram, width := make([]Cell, 40), rng.IntN(12)
		Histogram(histogram, randomCells(rng, 9), randomSlots(rng, 9, width, 3), width, integers[int32](rng, n, 9))
		Subtract(histogram, randomCells(rng, 40))
		return flatten(histogram)
	},
	"Tally": func(rng *rand.Rand, n int) []float32 {
		var histogram [256]Cell
		Tally(&histogram, randomCells(rng, 9), integers[uint8](rng, 9, 256), integers[int32](rng, n, 9))
		return flatten(histogram[:])
	},
	"Damp": func(rng *rand.Rand, n int) []float32 {
		x := make([]float32, n)
		Damp(x, normals(rng, n), normals(rng, n), 1.5)
		return x
	},
	"BestCut": func(rng *rand.Rand, n int) []float32 {
		histogram := randomCells(rng, 8*(1+n%32))
		var total Cell
		for _, c := range histogram {
			total = total.Plus(c)
		}
		node := NewNode(total, 1, 2)
		gain, last := node.BestCut(histogram)
		return []float32{gain, float32(last)}
	},
	"Partition": func(rng *rand.Rand, n int) []float32 {
		rows := integers[int32](rng, n, 30)
		low := Partition(rows, make([]int32, n), integers[uint8](rng, 30, 4), 1)
		return append(floats(rows), float32(low))
	},
	"Route": func(rng *rand.Rand, n int) []float32 {
		splits := make([]Split, min(7*n, RouteSplits))
		for i := range splits {
			splits[i] = Split{uint16(rng.IntN(5)), uint16(rng.IntN(i + 1)), uint8(rng.IntN(256))}
		}
		leaves := integers[int32](rng, (3+n%2)*RouteRows, 9)
		Route(leaves, integers[uint8](rng, 5*len(leaves), 256), splits)
		return floats(leaves)
	},
	"RouteTrees": func(rng *rand.Rand, n int) []float32 {
		splitRows := make([]SplitRow, min(7*n, RouteSplits))
		random := func(limit int) [BundleTrees]uint8 {
			return [BundleTrees]uint8(integers[uint8](rng, BundleTrees, limit))
		}
		for i := range splitRows {
			splitRows[i] = SplitRow{random(BundleTrees), random(i + 1), random(256)}
		}
		leaves, bins := integers[int32](rng, BundleTrees, 9), random(256)
		RouteTrees((*[BundleTrees]int32)(leaves), &bins, splitRows)
		return floats(leaves)
	},
	"Ruler": func(rng *rand.Rand, n int) []float32 {
		edges, bins := slices.Sorted(slices.Values(normals(rng, min(7*n, 254)))), make([]uint8, 50)
		x := slices.Concat([]float32{float32(math.NaN()), float32(math.Inf(1)), float32(math.Inf(-1))}, edges[:n], normals(rng, 100))
		NewBinner(edges).Bins(bins, x, 1+n%2, 77)
		return floats(bins)
	},
	"Walk": func(rng *rand.Rand, n int) []float32 {
		// LinkedNode i leads to 2i+1 and 2i+2.
		nodes := slices.Repeat([]LinkedNode{{Last: 255}}, 2*n+1)
		for i := range n {
			nodes[i] = LinkedNode{Skip: uint16(i + 1), Column: uint16(rng.IntN(5)), Last: uint8(rng.IntN(256))}
		}
		at, stride := integers[int32](rng, 3*Walks, 1+n/4), Walks*(1+n%2*2)
		Walk(at, nodes, integers[uint8](rng, 5*stride, 256), stride)
		return floats(at)
	},
	"Transpose": func(rng *rand.Rand, n int) []float32 {
		columns, stride := 8*(1+n%3), n+n%5
		dst := make([]float32, columns*stride)
		Transpose(dst, stride, normals(rng, n*columns), columns)
		return dst
	},
	"Orthonormalise": func(rng *rand.Rand, n int) []float32 {
		rows := normals(rng, 48*n)
		Orthonormalise(rows, 48)
		return rows
	},
	"Extent, SumAbove": func(rng *rand.Rand, n int) []float32 {
		bins, rows := make([]Bins, 9), integers[int32](rng, n+1, 9)
		for i := range bins {
			bins[i] = Bins(integers[uint8](rng, 16, 256))
		}
		var low, high Bins
		var sums [4][16]float32
		Extent(&low, &high, bins, rows)
		SumAbove(&sums, &bins[0], bins, randomCells(rng, 9), rows)
		return slices.Concat(floats(low[:]), floats(high[:]), sums[0][:], sums[1][:], sums[2][:], sums[3][:])
	},
}

func TestOrthonormaliseMendsRowsThatNearlyAgree(t *testing.T) {
	const n, width = 20, 32
	rng := rand.New(rand.NewPCG(1, 2))
	rows, common := normals(rng, n*width), normals(rng, width)
	for row := range slices.Chunk(rows, width) {
		Combine(row, 1e-4, 1, common)
	}
	copy(rows[(n-1)*width:], common)
	copy(rows, common)
	Orthonormalise(rows, width)
	for i := range n {
		for j := range i + 1 {
			var want float64
			if i == j && i < n-1 {
				want = 1
			}
			if got := Dot(rows[i*width:][:width], rows[j*width:]); math.Abs(float64(got)-want) > 1e-5 {
				t.Errorf("the product of rows %d and %d is %v", i, j, got)
			}
		}
	}
}

// without runs f with a processor feature turned off.
func without(feature *bool, f func()) {
	defer func(was bool) { *feature = was }(*feature)
	*feature = false
	f()
}

func TestAssemblyAgreesWithPortable(t *testing.T) {
	if !vectorProduct {
		t.Skip("no assembly on this processor")
	}
	for name, run := range cases {
		for n := range 40 {
			got := run(rand.New(rand.NewPCG(1, uint64(n))), n)
			var portable []float32
			without(&vector, func() {
				without(&vectorProduct, func() { portable = run(rand.New(rand.NewPCG(1, uint64(n))), n) })
			})
			for i, want := range portable {
				// Sums of some hundred terms of size 10, in either order.
				if !(math.Abs(float64(got[i]-want)) <= 2e-4*(1+math.Abs(float64(want)))) {
					t.Fatalf("%s, size %d: entry %d is %g, want %g", name, n, i, got[i], want)
				}
			}
		}
	}
}

func TestAVX512GivesTheBitsOfAVX2(t *testing.T) {
	if !wide {
		t.Skip("no AVX-512 on this processor")
	}
	for name, run := range cases {
		for n := range 40 {
			got := run(rand.New(rand.NewPCG(2, uint64(n))), n)
			without(&wide, func() {
				if !slices.Equal(got, run(rand.New(rand.NewPCG(2, uint64(n))), n)) {
					t.Fatalf("%s, size %d: the results differ", name, n)
				}
			})
		}
	}
}

func TestSlopeIsTheDerivative(t *testing.T) {
	const h = 1.0 / 256
	for v := float32(-4); v < 4; v += 0.13 {
		x, slope := []float32{v - h, v, v + h, 7: 0}, make([]float32, 8)
		Activate(x, slope)
		if want := (x[2] - x[0]) / (2 * h); math.Abs(float64(slope[1]-want)) > 2e-3 {
			t.Errorf("slope at %g is %g, want %g", v, slope[1], want)
		}
	}
}

func BenchmarkMatMul(b *testing.B) {
	rng := rand.New(rand.NewPCG(3, 0))
	c, a, w, bias := normals(rng, 128*64), normals(rng, 128*64), normals(rng, 64*64), normals(rng, 64)
	for b.Loop() {
		MatMul(c, ByRows(a, 128, 64), w, bias)
	}
	b.ReportMetric(2*128*64*64*float64(b.N)/float64(b.Elapsed()), "GFLOP/s")
}
