package mlp

import (
	"slices"

	"github.com/ogive-project/ogive/batch/internal/learner/sample"
	"github.com/ogive-project/ogive/batch/learn"
)

// builtIn is the task's own loss, as a learn.Objective. Its derivatives are in
// units of scale, so that they are of the order of 1.
type builtIn struct {
	task     *learn.Task
	constant []float32
	scale    float32
}

// objective returns what a fit minimises, and the typical size of an output's
// distance from its start.
func objective(s *sample.Sample) (learn.Objective, float32) {
	t := s.Task
	if t.Objective != nil {
		return t.Objective, 1
	}
	responses := s.Responses(t.Outputs)
	b := &builtIn{task: t, constant: s.Constant(responses, t.Outputs), scale: 1}
	if t.Loss != learn.Gamma {
		// The mean distance, unlike the deviation, is not set by a few outliers.
		distances := make([]float64, t.Outputs)
		for i, v := range responses[:s.Train*t.Outputs] {
			d := v - b.constant[i%t.Outputs]
			if d = max(d, -d); t.Loss == learn.Huber {
				d = min(d, 100*t.Delta)
			}
			distances[i%t.Outputs] += float64(s.Weights[i/t.Outputs] * d)
		}
		b.scale = max(float32(1.25*slices.Max(distances)/float64(s.Train)), 1e-30)
	}
	return b, b.scale
}

func (b *builtIn) Start(bias []float32) { copy(bias, b.constant) }

func (b *builtIn) Eval(rows []int32, out, gradient []float32) (sum float64) {
	t := b.task
	for i, row := range rows {
		var loss float32
		for j := range t.Outputs {
			y, f := t.Y[int(row)*t.Outputs+j], out[i*t.Outputs+j]+t.Base(row, j)
			loss += t.Cost(y, f)
			if gradient != nil {
				gradient[i*t.Outputs+j] = -t.Pull(y, f) / b.scale
			}
		}
		sum += float64(t.Weight(row)) * float64(loss)
	}
	return sum
}
