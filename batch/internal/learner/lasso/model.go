package lasso

import (
	"slices"

	"github.com/ogive-project/ogive/batch/internal/kernel"
	"github.com/ogive-project/ogive/batch/internal/learner/input"
	"github.com/ogive-project/ogive/batch/learn"
	"github.com/ogive-project/ogive/schemas"
)

// model is linear in its inputs.
type model struct {
	Inputs input.Set               `json:"inputs"`
	Bias   schemas.Packed[float32] `json:"bias"`
	// Slopes holds a row for each input, with an entry for each output.
	Slopes schemas.Packed[float32] `json:"slopes"`

	// These are the same, padded for kernel.MatMul.
	bias, slopes []float32
}

func (m *model) prepare() *model {
	m.bias, m.slopes = kernel.Padded(m.Bias, len(m.Bias)), kernel.Padded(m.Slopes, len(m.Bias))
	return m
}

// newModel takes coefficients laid out as fit.best, and keeps the inputs in use.
func newModel(inputs input.Set, coefficients []float32, stride int) *model {
	column := func(k int) (c []float32) {
		for at := k; at < len(coefficients); at += stride {
			c = append(c, coefficients[at])
		}
		return c
	}
	m := &model{Bias: column(len(inputs))}
	for k, in := range inputs {
		if slopes := column(k); slices.Min(slopes) != 0 || slices.Max(slopes) != 0 {
			m.Inputs, m.Slopes = append(m.Inputs, in), append(m.Slopes, slopes...)
		}
	}
	return m.prepare()
}

// Merge sums the slopes of equal inputs. Folds share all but the effects of categories.
func (Learner) Merge(models []learn.Model, weights []float32) learn.Model {
	outputs := len(models[0].(*model).Bias)
	merged := &model{Bias: make([]float32, outputs)}
	for i, member := range models {
		m := member.(*model)
		addScaled(merged.Bias, weights[i], m.Bias)
		for k, in := range m.Inputs {
			at := slices.IndexFunc(merged.Inputs, in.Equal)
			if at < 0 {
				at = len(merged.Inputs)
				merged.Inputs, merged.Slopes = append(merged.Inputs, in), append(merged.Slopes, make([]float32, outputs)...)
			}
			addScaled(merged.Slopes[at*outputs:][:outputs], weights[i], m.Slopes[k*outputs:])
		}
	}
	return merged.prepare()
}

func addScaled(dst []float32, scale float32, x []float32) {
	for j, v := range x[:len(dst)] {
		dst[j] += scale * v
	}
}

func (m *model) Predict(x []float32, rows int, out []float32, scratch *learn.Scratch) {
	const block = 64
	size, outputs, width := len(m.Inputs), len(m.Bias), len(m.bias)
	for start := 0; start < rows; start += block {
		n, features := min(block, rows-start), len(x)/rows
		memory := scratch.Floats(n * (width + size))
		sums, inputs := memory[:n*width], memory[n*width:]
		kernel.MatMul(sums, m.Inputs.Encode(inputs, n, x[start*features:][:n*features], n), m.slopes, m.bias)
		for i := range n {
			copy(out[(start+i)*outputs:][:outputs], sums[i*width:])
		}
	}
}

func (m *model) MarshalBinary() ([]byte, error) {
	type plain model // without this method, which the encoder would call
	return schemas.MarshalMsgpack((*plain)(m))
}

// Decode implements learn.Learner.
func (Learner) Decode(b []byte, shape learn.Shape) (learn.Model, error) {
	m := new(model)
	if err := schemas.UnmarshalMsgpack(b, m); err != nil {
		return nil, err
	}
	if !m.Inputs.Valid(shape.Levels) || len(m.Bias) != shape.Outputs || len(m.Slopes) != len(m.Inputs)*shape.Outputs ||
		!learn.Finite(m.Bias...) || !learn.Finite(m.Slopes...) {
		return nil, learn.ErrDamaged
	}
	return m.prepare(), nil
}
