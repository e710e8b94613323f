// Package mlp is a small multilayer perceptron, for smooth effects and
// interactions. Importing it registers the learner "mlp".
//
// It is the one built-in learner that takes a learn.Objective, and that
// continues from learn.Task.Warm.
package mlp

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/ogive-project/ogive/batch/kernel"
	"github.com/ogive-project/ogive/batch/learn"
	"github.com/ogive-project/ogive/batch/learn/internal/input"
	"github.com/ogive-project/ogive/batch/learn/internal/sample"
	"github.com/ogive-project/ogive/schemas"
)

// Name is the learner's registered name.
const Name = "mlp"

func init() { learn.Register(Name, learner{}) }

type learner struct{}

const (
	// maxValues bounds a fit's memory: rows times inputs, roughly.
	maxValues = 1 << 23
	maxInputs = 191
	// checks is how often in a fit the validation rows are scored.
	checks = 20
)

// batchRows returns the size of a batch for so many rows.
func batchRows(rows int) int {
	return min(rows, kernel.Pad(int(min(max(sample.K("batch", 2)*math.Sqrt(float64(rows)), 32), 512)), block))
}

// withDefaults fills in the parameters for so many rows.
func withDefaults(p learn.Params, rows int, warm bool) learn.Params {
	steps, rate, width := sample.K("steps", 800)*max(1, math.Sqrt(float64(rows)/16000)), sample.K("lr", 0.01), int(sample.K("width", 48))
	if warm {
		steps, rate = steps/4, rate/3
	}
	return learn.Params{
		Rounds:  cmp.Or(p.Rounds, int(math.Ceil(steps*float64(batchRows(rows))/float64(rows)))),
		Rate:    cmp.Or(p.Rate, rate),
		Size:    min(kernel.Pad(cmp.Or(p.Size, width), kernel.Lanes), maxWidth),
		Penalty: cmp.Or(p.Penalty, 1),
	}
}

func (learner) Fit(ctx context.Context, task learn.Task) (*learn.Result, error) {
	if task.Outputs > maxWidth {
		return nil, fmt.Errorf("the mlp learner takes at most %d outputs, not %d", maxWidth, task.Outputs)
	}
	rng := task.Rand()
	s := sample.Draw(&task, rng, maxValues/min(len(task.Columns())+task.Outputs, maxInputs))
	design := input.Choose(s, min(max(s.Train/8, 15), maxInputs))
	warm, _ := task.Warm.(*model)
	if warm != nil && (len(warm.Shift) != task.Outputs || task.Params.Size != 0 && kernel.Pad(task.Params.Size, kernel.Lanes) != warm.Width) {
		warm = nil
	}
	params := withDefaults(task.Params, s.Train, warm != nil)
	loss, scale := objective(s)
	m := &model{Inputs: design.Set, Width: params.Size, Shift: make([]float32, task.Outputs), Scale: scale}
	if warm != nil {
		m.inherit(warm)
		params.Size = m.Width
	} else {
		loss.Start(m.Shift)
		m.randomise(rng)
	}

	t := newTrainer(m, s, design.Matrix(len(m.Inputs)+1), loss, params, rng)
	best, watch, stop := m.clone(), sample.NewWatch(&task), learn.RoundLimit
	watch.Add(t.validate())
	for check := 1; check <= checks; check++ {
		for t.steps < t.allSteps*check/checks {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			t.step()
		}
		if (watch.Add(t.validate()) || len(task.Valid) == 0) && t.average.finite() {
			best = t.average.clone()
		}
		if len(task.Valid) > 0 && watch.Gain(int(sample.K("mpatience", 5))) < sample.K("mgain", 1e-3) {
			stop = learn.Converged
			break
		}
	}
	rounds := params.Rounds
	if len(task.Valid) > 0 {
		rounds = (rounds*watch.Round + checks - 1) / checks
	}
	return task.Result(best, params, rounds, stop, t.importance(best)), nil
}

// randomise draws the hidden layers. The last is zero, so the outputs start at Shift.
func (m *model) randomise(rng *rand.Rand) {
	m.Layers = make([]schemas.Packed[float32], int(sample.K("depth", 2))+1)
	for l := range m.Layers {
		rows, columns := m.size(l)
		m.Layers[l] = make([]float32, rows*columns)
		if l == len(m.Layers)-1 {
			break
		}
		for i := range m.Layers[l] {
			spread := sample.K("init", 1) / math.Sqrt(float64(rows))
			if l == 0 {
				spread = sample.K("init0", 1) / math.Sqrt(float64(rows))
			}
			if i >= (rows-1)*columns {
				spread = sample.K("initb", 0.5)
			}
			m.Layers[l][i] = float32(spread * rng.NormFloat64())
		}
	}
}

// inherit takes over the weights of old. An input that old has too keeps its
// scaling, and a new one starts without effect.
func (m *model) inherit(old *model) {
	inputs := m.Inputs
	*m = *old.clone()
	first := make([]float32, len(inputs)*m.Width, (len(inputs)+1)*m.Width)
	for k, in := range inputs {
		at := slices.IndexFunc(old.Inputs, func(o input.Input) bool {
			return o.Feature == in.Feature && o.Kind == in.Kind && (in.Kind != input.Level || o.Centre == in.Centre)
		})
		if at < 0 {
			continue
		}
		copy(first[k*m.Width:][:m.Width], old.Layers[0][at*m.Width:])
		if in.Kind == input.Ramp {
			inputs[k].Centre, inputs[k].Scale = old.Inputs[at].Centre, old.Inputs[at].Scale
		}
	}
	m.Inputs, m.Layers[0] = inputs, append(first, old.Layers[0][len(old.Inputs)*m.Width:]...)
}

// clone returns a model with weights of its own.
func (m *model) clone() *model {
	c := *m
	c.Layers = slices.Clone(m.Layers)
	for l, weights := range m.Layers {
		c.Layers[l] = slices.Clone(weights)
	}
	return &c
}

func (m *model) finite() bool {
	return !slices.ContainsFunc(m.Layers, func(weights schemas.Packed[float32]) bool { return !learn.Finite(weights...) })
}
