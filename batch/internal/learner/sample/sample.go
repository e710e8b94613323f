// Package sample picks the rows of one fit, and turns its categories into numbers.
package sample

import (
	"math"
	"math/rand/v2"

	"github.com/ogive-project/ogive/batch/internal/kernel"
	"github.com/ogive-project/ogive/batch/learn"
)

// FewestMissing is how many missing values a feature needs for a fit to learn
// what they mean.
const FewestMissing = 5

// validationRows is the most validation rows that a fit follows while it runs.
const validationRows = 1 << 15

// Sample holds the rows that a fit works on: the first Train are to learn
// from, in random order, and the rest decide when to stop.
type Sample struct {
	Task  *learn.Task
	Rows  []int32
	Train int
	// Weights go with Rows, and average 1 within each part.
	Weights []float32
	// Fitted, unless nil, holds outputs that go with Rows and add to the task's offset.
	Fitted []float32
}

// Draw takes up to limit of the task's training rows.
func Draw(task *learn.Task, rng *rand.Rand, limit int) *Sample {
	s := &Sample{Task: task}
	s.add(task.Train, rng, limit)
	s.Train = len(s.Rows)
	s.add(task.Valid, rng, validationRows)
	return s
}

// add appends those of rows that have weight, or all alike if none has.
func (s *Sample) add(rows []int32, rng *rand.Rand, limit int) {
	kept := make([]int32, 0, len(rows))
	for _, row := range rows {
		if s.Task.Weight(row) > 0 {
			kept = append(kept, row)
		}
	}
	if len(kept) == 0 {
		kept = append(kept, rows...)
	}
	rng.Shuffle(len(kept), func(i, j int) { kept[i], kept[j] = kept[j], kept[i] })
	kept = kept[:min(len(kept), limit)]
	var total float64
	for _, row := range kept {
		total += float64(s.Task.Weight(row))
	}
	for _, row := range kept {
		w := 1.0
		if total > 0 {
			// The floor keeps sums of weights clear of underflow.
			w = max(float64(s.Task.Weight(row))*float64(len(kept))/total, 1e-9)
		}
		s.Weights = append(s.Weights, float32(w))
	}
	s.Rows = append(s.Rows, kept...)
}

// Responses returns what is left to learn of each row, padded with zeros to width.
func (s *Sample) Responses(width int) []float32 {
	t := s.Task
	responses := make([]float32, len(s.Rows)*width)
	for i, row := range s.Rows {
		if t.Offset == nil && s.Fitted == nil {
			copy(responses[i*width:], t.Y[int(row)*t.Outputs:][:t.Outputs])
			continue
		}
		for j := range t.Outputs {
			responses[i*width+j] = s.left(i, j)
		}
	}
	return responses
}

// left is learn.Task.Response, with what is fitted taken out too.
func (s *Sample) left(i, output int) float32 {
	response := s.Task.Response(s.Rows[i], output)
	switch {
	case s.Fitted == nil:
		return response
	case s.Task.Loss == learn.Gamma:
		return response * learn.Exp(-s.Fitted[i])
	}
	return response - s.Fitted[i*s.Task.Outputs+output]
}

// Moments returns the weighted mean and variance of each column of values,
// over their first rows.
func (s *Sample) Moments(values []float32, width, rows int) (mean, variance []float32) {
	sums, squares := make([]float64, width), make([]float64, width)
	var total float64
	for i, w := range s.Weights[:rows] {
		total += float64(w)
		for j, v := range values[i*width:][:width] {
			d := float64(v) - float64(values[j])
			sums[j] += float64(w) * d
			squares[j] += float64(w) * d * d
		}
	}
	mean, variance = make([]float32, width), make([]float32, width)
	for j := range width {
		d := sums[j] / total
		mean[j], variance[j] = float32(float64(values[j])+d), float32(max(0, squares[j]/total-d*d))
	}
	return mean, variance
}

// Count returns the numbers from 0 up to n.
func Count(n int) []int32 {
	numbers := make([]int32, n)
	for i := range numbers {
		numbers[i] = int32(i)
	}
	return numbers
}

// Log is the logarithm of a mean under the Gamma loss, finite even at zero.
func Log(mean float32) float32 { return float32(math.Log(max(float64(mean), 1e-17))) }

// Sqrt is the square root of a float32.
func Sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }

// Level returns the level that v stands for among so many, or levels itself
// for a missing or unknown one.
func Level(v float32, levels int) int {
	if v >= 0 && v < float32(levels) {
		return int(v)
	}
	return levels
}

// Constant returns the outputs that suit all training rows best, given their
// responses.
func (s *Sample) Constant(responses []float32, width int) []float32 {
	mean, _ := s.Moments(responses, width, s.Train)
	switch s.Task.Loss {
	case learn.Gamma:
		mean[0] = Log(mean[0])
	case learn.Huber:
		residuals, damped := make([]float32, s.Train), make([]float32, s.Train)
		for range 8 {
			for i := range residuals {
				residuals[i] = responses[i] - mean[0]
			}
			kernel.Damp(damped, s.Weights, residuals, s.Task.Delta)
			var sum, total float64
			for i, w := range damped {
				sum, total = sum+float64(w*residuals[i]), total+float64(w)
			}
			mean[0] += float32(sum / total)
		}
	}
	return mean
}
