package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"
)

const benchRows = 8192

func everyRow() []int32 {
	rows := make([]int32, benchRows)
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}

func perRow(b *testing.B, work func()) {
	for b.Loop() {
		work()
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/benchRows, "ns/row")
}

func BenchmarkHistogram(b *testing.B) {
	const width = 10
	rng := rand.New(rand.NewPCG(3, 0))
	histogram, cells, slots, rows := make([]Cell, 64*width), randomCells(rng, benchRows), randomSlots(rng, benchRows, width, 64), everyRow()
	perRow(b, func() { Histogram(histogram, cells, slots, width, rows) })
}

func BenchmarkPartition(b *testing.B) {
	bins, all := integers[uint8](rand.New(rand.NewPCG(3, 0)), benchRows, 256), everyRow()
	rows, spare := slices.Clone(all), slices.Clone(all)
	perRow(b, func() {
		copy(rows, all)
		Partition(rows, spare, bins, 128)
	})
}

func BenchmarkScatterRows(b *testing.B) {
	const width = 32
	rng := rand.New(rand.NewPCG(3, 0))
	table, src, weights, index := make([]float32, 32*width), normals(rng, benchRows*width), normals(rng, benchRows), integers[int32](rng, benchRows, 32)
	perRow(b, func() { ScatterRows(table, src, weights, index, width) })
}
