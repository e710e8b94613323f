package mlp

import (
	"slices"

	"github.com/ogive-project/ogive/batch/internal/kernel"
	"github.com/ogive-project/ogive/batch/internal/learner/input"
	"github.com/ogive-project/ogive/batch/internal/learner/sample"
	"github.com/ogive-project/ogive/batch/learn"
)

// continued returns the task's warm model, moved to the inputs of m, which has
// no layers yet. It returns nil if there is none of the right size, or if that
// does clearly worse than m's constant, as after a change of units.
func (m *model) continued(task *learn.Task) *model {
	old, _ := task.Warm.(*model)
	if old == nil || len(old.Shift) != task.Outputs || task.Params.Size != 0 && kernel.Pad(task.Params.Size, kernel.Lanes) != old.Width {
		return nil
	}
	warm := old.withInputs(m.Inputs)
	if !sample.WorthContinuing(task, task.Apply(warm, task.Valid), m.Shift) {
		return nil
	}
	return warm
}

// withInputs returns the same function of the features, as far as the given
// inputs allow. A new input starts without effect.
func (m *model) withInputs(inputs input.Set) *model {
	c := m.clone()
	c.Inputs, c.Layers[0] = inputs, make([]float32, (len(inputs)+1)*m.Width)
	row := func(of *model, k int) []float32 { return of.Layers[0][k*m.Width:][:m.Width] }
	bias := row(c, len(inputs))
	copy(bias, row(m, len(m.Inputs)))
	for k, in := range inputs {
		at := slices.IndexFunc(m.Inputs, func(old input.Input) bool {
			return old.Feature == in.Feature && old.Kind == in.Kind && (in.Kind != input.Level || old.Centre == in.Centre)
		})
		if at < 0 {
			continue
		}
		copy(row(c, k), row(m, at))
		if old := m.Inputs[at]; in.Kind == input.Ramp {
			kernel.Combine(bias, 1, (in.Centre-old.Centre)*old.Scale, row(m, at))
			kernel.Combine(row(c, k), 0, old.Scale/in.Scale, row(m, at))
		}
	}
	return c
}
