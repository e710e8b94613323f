package boost

import (
	"math/rand/v2"
	"slices"

	"github.com/ogive-project/ogive/batch/internal/kernel"
	"github.com/ogive-project/ogive/batch/internal/learner/sample"
	"github.com/ogive-project/ogive/batch/internal/learner/tree"
	"github.com/ogive-project/ogive/batch/learn"
)

// vector holds the residuals of several outputs, under squared loss. It learns
// from each tree which outputs carry signal: the next tree is shaped for those,
// and the leaves of the others shrink.
type vector struct {
	*sample.Sample
	rng         *rand.Rand
	rate, ridge float32
	width       int
	residuals   []float32
	steps       int

	// noise is each output's residual variance, and explained the running mean
	// of what a leaf explains of it. They are equal where there is no signal.
	noise, explained []float32
	// directions are the three on which the split search sees the residuals.
	directions []float32
	sums       []float32
}

func newVector(s *sample.Sample, params learn.Params, rng *rand.Rand) *vector {
	width := tree.Width(s.Task.Outputs)
	return &vector{
		Sample: s, rng: rng, rate: float32(params.Rate), ridge: float32(20 * params.Penalty), width: width,
		explained: make([]float32, width), directions: make([]float32, 3*width), sums: make([]float32, params.Size*width),
	}
}

func (v *vector) start() []float32 {
	v.residuals = v.Responses(v.width)
	bias := v.Constant(v.residuals, v.width)
	for at := 0; at < len(v.residuals); at += v.width {
		kernel.Combine(v.residuals[at:at+v.width], 1, -1, bias)
	}
	for k := range min(3, v.Task.Outputs) {
		v.directions[k*v.width+k] = 1
	}
	return bias[:v.Task.Outputs]
}

func (v *vector) cells(cells []kernel.Cell, rows []int32) float32 {
	if v.steps%(2*subsetTrees) == 0 {
		_, v.noise = v.Moments(v.residuals, v.width, min(v.Train, 2048))
	}
	kernel.Sketch(cells, v.residuals, v.Weights, v.directions, rows)
	var squares, total float32
	for _, i := range rows[:min(len(rows), 512)] {
		c := &cells[i]
		squares, total = squares+c[1]*c[1]+c[2]*c[2]+c[3]*c[3], total+c[0]
	}
	// Chance finds about twice as much in three responses as in one.
	return squares / total * 2 / 3
}

func (v *vector) step(leaves []int32, count int, kept *tree.Leaves) {
	sums := v.sums[:count*v.width]
	clear(sums)
	kernel.ScatterRows(sums, v.residuals, v.Weights, leaves[:v.Train], v.width)
	var weights [256]float32
	for i, leaf := range leaves[:v.Train] {
		weights[uint8(leaf)] += v.Weights[i]
	}
	shrink := v.shrinkage(sums, weights[:count])
	for at := 0; at < len(sums); at += v.width {
		kernel.Multiply(sums[at:at+v.width], shrink)
	}
	v.drawDirections(sums, weights[:count])
	for leaf, w := range weights[:count] {
		values := sums[leaf*v.width:][:v.width]
		kernel.Combine(values, v.rate/(w+v.ridge), 0, values)
	}
	kept.Add(sums, v.Task.Outputs)
	kernel.Combine(sums, -1, 0, sums)
	kernel.AddRows(v.residuals, sums, leaves, v.width)
	v.steps++
}

// shrinkage returns each output's James-Stein factor, relative to the greatest.
func (v *vector) shrinkage(sums, weights []float32) []float32 {
	shrink := make([]float32, v.width)
	for leaf, w := range weights {
		scale := 1 / ((w + 1e-6) * float32(max(len(weights)-1, 1)))
		for j, sum := range sums[leaf*v.width:][:v.width] {
			shrink[j] += sum * sum * scale
		}
	}
	rate := max(1/float32(v.steps+1), 0.2)
	for j, explained := range shrink {
		v.explained[j] += rate * (explained - v.explained[j])
		shrink[j] = max(1-v.noise[j]/(v.explained[j]+1e-30), 1e-3)
	}
	kernel.Combine(shrink, 1/slices.Max(shrink), 0, shrink)
	return shrink
}

// drawDirections draws the next directions from the span of this tree's leaves, and one
// at random, which favours the early outputs. It makes them orthonormal.
func (v *vector) drawDirections(sums, weights []float32) {
	for k := range 3 {
		direction := v.directions[k*v.width:][:v.width]
		clear(direction)
		if k < 2 {
			for leaf, w := range weights {
				kernel.Combine(direction, 1, float32(v.rng.NormFloat64())/sample.Sqrt(w+v.ridge), sums[leaf*v.width:])
			}
		} else {
			u := v.rng.Float64()
			direction[int(u*u*float64(v.Task.Outputs))] = 1
		}
	}
	kernel.Orthonormalise(v.directions, v.width)
}

func (v *vector) loss() float64 {
	var sum float64
	for i := v.Train; i < len(v.Rows); i++ {
		r := v.residuals[i*v.width:][:v.width]
		sum += float64(v.Weights[i] * kernel.Dot(r, r))
	}
	return sum / float64(max(len(v.Rows)-v.Train, 1))
}
