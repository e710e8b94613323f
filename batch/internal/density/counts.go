package density

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/schemas"
)

// expanded returns the table of single observations that d's counts stand for,
// and the place there of one observation of each of d's rows. A fit to it is
// therefore the fit to the raw observations. It adds at most scoredRows rows;
// beyond that, each carries the weight of several observations.
func (d Data) expanded(seed uint64) (e Data, places []int32) {
	share := min(1, scoredRows/floats.Sum(d.Counts))
	repeats := func(row int32) float64 { return max(math.Round(share*d.Counts[row]), 1) }
	var sources []int32
	for row := range int32(len(d.Y)) {
		for range int(repeats(row)) {
			sources = append(sources, row)
		}
	}
	e = Data{Names: d.Names, Timed: d.Timed}
	if d.Timed {
		e.Numbers = schemas.Take(d.numbers(), sources)
	} else {
		// Side by side, a row's observations would pass for serially dependent.
		rand.New(rand.NewPCG(seed, 3)).Shuffle(len(sources), func(i, j int) { sources[i], sources[j] = sources[j], sources[i] })
	}
	e.X, e.Y, places = rowsOf(d.X, sources), schemas.Take(d.Y, sources), make([]int32, len(d.Y))
	for i, row := range sources {
		weight := d.Counts[row] / repeats(row)
		if d.Weights != nil {
			weight *= d.Weights[row]
		}
		e.Weights, places[row] = append(e.Weights, weight), int32(i)
	}
	return e, places
}

// numbers returns the rows' numbers, which by default are their positions.
func (d Data) numbers() []int64 {
	if d.Numbers != nil {
		return d.Numbers
	}
	numbers := make([]int64, len(d.Y))
	for i := range numbers {
		numbers[i] = int64(i)
	}
	return numbers
}

// rowsOf returns a copy of some rows of x.
func rowsOf(x *feature.Matrix, rows []int32) *feature.Matrix {
	part := &feature.Matrix{Rows: len(rows), Levels: x.Levels, Values: make([]float32, 0, len(rows)*len(x.Levels))}
	for _, row := range rows {
		part.Values = append(part.Values, x.Row(int(row))...)
	}
	return part
}
