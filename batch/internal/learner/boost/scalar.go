package boost

import (
	"math"

	"github.com/ogive-project/ogive/batch/internal/kernel"
	"github.com/ogive-project/ogive/batch/internal/learner/sample"
	"github.com/ogive-project/ogive/batch/internal/learner/tree"
	"github.com/ogive-project/ogive/batch/learn"
)

// scalar holds the residuals of one output. Under Gamma they are the ratios
// y·exp(−f), which a step multiplies, so no row needs an exponential.
type scalar struct {
	*sample.Sample
	rate, ridge float32
	residuals   []float32
	// damped are the training weights, less what Huber takes from outliers.
	damped []float32
	// logs is the weighted sum of the validation rows' f, under Gamma.
	logs float64
}

func newScalar(s *sample.Sample, params learn.Params) *scalar {
	// The ridge is in rows. One row says little of a scale.
	ridge := 2 * params.Penalty
	if s.Task.Loss == learn.Gamma {
		ridge *= 10
	}
	return &scalar{Sample: s, rate: float32(params.Rate), ridge: float32(ridge)}
}

func (s *scalar) start() []float32 {
	s.residuals, s.damped = s.Responses(1), append([]float32(nil), s.Weights[:s.Train]...)
	bias := s.Constant(s.residuals, 1)
	s.remove(make([]int32, len(s.Rows)), bias)
	return bias
}

func (s *scalar) cells(cells []kernel.Cell, rows []int32) float32 {
	var centre, squares float32
	if s.Task.Loss == learn.Gamma {
		centre = 1
	}
	var total float32
	residuals, damped := s.residuals[:len(cells)], s.damped[:len(cells)]
	for _, i := range rows {
		w := damped[i]
		pull := w * (residuals[i] - centre)
		c := &cells[i]
		c[0], c[1] = w, pull
		squares, total = squares+pull*pull, total+w
	}
	return squares / total
}

func (s *scalar) step(leaves []int32, count int, kept *tree.Leaves) {
	// Rows take turns among four tables, so that a sum seldom waits for the last.
	var tables [4][256][2]float32
	residuals, damped := s.residuals[:s.Train], s.damped[:s.Train]
	for i, leaf := range leaves[:s.Train] {
		sum := &tables[i&3][uint8(leaf)]
		sum[0], sum[1] = sum[0]+damped[i], sum[1]+damped[i]*residuals[i]
	}
	var total float32
	sums := tables[0][:count]
	for leaf := range sums {
		for k := range 2 {
			sums[leaf][k] += tables[1][leaf][k] + tables[2][leaf][k] + tables[3][leaf][k]
		}
		total += sums[leaf][0]
	}
	values, ridge := make([]float32, count), s.ridge*total/float32(s.Train)
	for leaf, sum := range sums {
		if s.Task.Loss == learn.Gamma {
			values[leaf] = s.rate * sample.Log((sum[1]+ridge)/(sum[0]+ridge))
		} else {
			values[leaf] = s.rate * sum[1] / (sum[0] + ridge)
		}
	}
	kept.Add(values, 1)
	s.remove(leaves, values)
}

// remove takes each row's leaf value out of its residual.
func (s *scalar) remove(leaves []int32, values []float32) {
	var table [256]float32
	copy(table[:], values)
	residuals := s.residuals[:len(leaves)]
	if s.Task.Loss == learn.Gamma {
		for i, leaf := range leaves[s.Train:] {
			s.logs += float64(s.Weights[s.Train+i] * table[uint8(leaf)])
		}
		for leaf, v := range values {
			table[leaf] = learn.Exp(-v)
		}
		for i, leaf := range leaves {
			residuals[i] *= table[uint8(leaf)]
		}
		return
	}
	for i, leaf := range leaves {
		residuals[i] -= table[uint8(leaf)]
	}
	if s.Task.Loss == learn.Huber {
		kernel.Damp(s.damped, s.Weights, residuals, s.Task.Delta)
	}
}

func (s *scalar) loss() float64 {
	weights, sum := s.Weights[s.Train:], s.logs
	residuals := s.residuals[s.Train:][:len(weights)]
	switch s.Task.Loss {
	case learn.Gamma:
		for i, w := range weights {
			sum += float64(w * residuals[i])
		}
	case learn.Huber:
		// The loss is r² less the square of the excess over the threshold.
		for i, w := range weights {
			r := float64(residuals[i])
			excess := math.Abs(r) - float64(s.Task.Delta)
			excess = (excess + math.Abs(excess)) / 2
			sum += float64(w) * (r*r - excess*excess)
		}
	default:
		for i, w := range weights {
			sum += float64(w * residuals[i] * residuals[i])
		}
	}
	return sum / float64(max(len(weights), 1))
}
