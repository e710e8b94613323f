package learn

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestABinCountsTheEdgesBelow(t *testing.T) {
	for n := range 20 {
		edges := make(Edges, n)
		for i := range edges {
			edges[i] = float32(i)
		}
		for v := float32(-1); v <= float32(n); v += 0.5 {
			if below, _ := slices.BinarySearch(edges, v); int(edges.Bin(v)) != below+1 {
				t.Fatalf("among %d edges, %g is in bin %d", n, v, edges.Bin(v))
			}
		}
	}
}

func TestBinsPartFewValuesAndShareOutMany(t *testing.T) {
	if bins := NewColumn([]float32{3, 1, float32(math.NaN()), 1, 1e9}).Bins(); !slices.Equal(bins, []uint8{2, 1, 0, 1, 3}) {
		t.Errorf("the bins are %v", bins)
	}
	// Half of the values are zero, and the rest have a long tail.
	rng, values := rand.New(rand.NewPCG(1, 2)), make([]float32, 20_000)
	for i := range len(values) / 2 {
		values[i] = float32(math.Exp(2 * rng.NormFloat64()))
	}
	var counts [256]int
	for _, bin := range NewColumn(values).Bins() {
		counts[bin]++
	}
	if fullest := slices.Max(counts[2:]); fullest > 100 {
		t.Errorf("a bin holds %d of the 10,000 values that are not zero", fullest)
	}
}
