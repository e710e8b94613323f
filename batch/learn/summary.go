package learn

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/ogive-project/ogive/batch/internal/kernel"
)

// MaxEdges leaves room in a byte for the bins 1 to MaxEdges+1, and for a bin
// of missing values at either end.
const MaxEdges = 253

// Edges are the rising boundaries between bins.
type Edges []float32

// Bin returns 1 plus the number of edges below v.
func (e Edges) Bin(v float32) uint8 { return uint8(1 + kernel.Below(e, v)) }

// Summary describes the values of a column that are not missing.
type Summary struct {
	Edges            Edges
	Min, Median, Max float32
	// Mean and Deviation are taken with the outer 1% on each side moved in,
	// unless that leaves a constant. Deviation is 0 for a constant column.
	Mean, Deviation float32
	// Quantiles are at the levels of evenly spaced normal scores, from −2.4 to 2.4.
	Quantiles [17]float32
}

// summaryRows is how many rows of a long column stand for the whole.
const summaryRows = 1 << 16

func summarise(c *Column) *Summary {
	rng := rand.New(rand.NewPCG(1, 2))
	sorted := make([]float32, 0, min(c.rows, summaryRows))
	for i := range cap(sorted) {
		from, to := i*c.rows/cap(sorted), (i+1)*c.rows/cap(sorted)
		if v := c.At(int32(from + rng.IntN(to-from))); Finite(v) {
			sorted = append(sorted, v)
		}
	}
	n := len(sorted)
	if n == 0 {
		return &Summary{}
	}
	slices.Sort(sorted)
	s := &Summary{Edges: chooseEdges(sorted), Min: sorted[0], Median: sorted[n/2], Max: sorted[n-1]}
	for k := range s.Quantiles {
		s.Quantiles[k] = sorted[int(float64(n)*math.Erfc(0.3*float64(8-k)/math.Sqrt2)/2)]
	}
	low, high := sorted[n/100], sorted[n-1-n/100]
	if low == high {
		low, high = s.Min, s.Max
	}
	var sum, squares float64
	for _, v := range sorted {
		d := float64(min(max(v, low), high)) - float64(s.Median)
		sum, squares = sum+d, squares+d*d
	}
	mean := sum / float64(n)
	s.Mean, s.Deviation = s.Median+float32(mean), float32(math.Sqrt(max(0, squares/float64(n)-mean*mean)))
	return s
}

// chooseEdges parts all distinct values if it can. Otherwise it spaces the
// edges evenly on a scale that mixes rank with value, so that neither a crowd
// nor a long tail is left coarse.
func chooseEdges(sorted []float32) Edges {
	n := len(sorted)
	span := float64(sorted[n-1]) - float64(sorted[0])
	var edges Edges
	var steps []float64
	var total float64
	previous := 0
	for i := 1; i < n; i++ {
		if sorted[i] == sorted[i-1] {
			continue
		}
		edge := sorted[i-1]/2 + sorted[i]/2
		if edge >= sorted[i] {
			edge = sorted[i-1]
		}
		// One repeated value or one gap earns at most one bin.
		step := min(0.8*float64(i-previous)/float64(n)+0.2*float64(sorted[i]-sorted[i-1])/span, 1.0/MaxEdges)
		edges, steps, total, previous = append(edges, edge), append(steps, step), total+step, i
	}
	if len(edges) <= MaxEdges {
		return edges
	}
	var chosen Edges
	var position float64
	for i, step := range steps {
		if position += step; position >= total*float64(len(chosen)+1)/(MaxEdges+1) && len(chosen) < MaxEdges {
			chosen = append(chosen, edges[i])
		}
	}
	return chosen
}
