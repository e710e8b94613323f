package mlp

import (
	"github.com/ogive-project/ogive/batch/internal/kernel"
	"github.com/ogive-project/ogive/batch/internal/learner/input"
	"github.com/ogive-project/ogive/batch/learn"
	"github.com/ogive-project/ogive/schemas"
)

// maxWidth is the widest hidden layer.
const maxWidth = 512

// zeros is the bias of every product. The last unit of each layer is a constant
// 1 instead, so that the optimiser treats biases as it does weights.
var zeros [maxWidth]float32

// model is a network. Its outputs are Shift + Scale times those of its last layer.
type model struct {
	Inputs input.Set `json:"inputs"`
	// Width is the size of each hidden layer, a multiple of kernel.Lanes.
	Width int `json:"width"`
	// Layers holds each layer's weights, with one row for each unit before it.
	Layers []schemas.Packed[float32] `json:"layers"`
	Shift  schemas.Packed[float32]   `json:"shift"`
	Scale  float32                   `json:"scale"`
	// Penalty is that of the fit, for the next to continue with.
	Penalty float32 `json:"penalty"`
}

// size returns the numbers of rows and columns of layer l.
func (m *model) size(l int) (rows, columns int) {
	rows, columns = m.Width, m.Width
	if l == 0 {
		rows = len(m.Inputs) + 1
	}
	if l == len(m.Layers)-1 {
		columns = kernel.Pad(len(m.Shift), kernel.Lanes)
	}
	return rows, columns
}

// apply sets out to the units that follow layer l, and slope to the derivatives
// of the hidden ones.
func (m *model) apply(l int, in kernel.Strided, out, slope []float32) kernel.Strided {
	_, columns := m.size(l)
	out = out[:in.Rows*columns]
	kernel.MatMul(out, in, m.Layers[l], zeros[:columns])
	if l < len(m.Layers)-1 {
		kernel.Activate(out, slope)
		for at := columns - 1; at < len(out); at += columns {
			out[at], slope[at] = 1, 0
		}
	}
	return kernel.ByRows(out, in.Rows, columns)
}

// block is how many rows go through the network together.
const block = 32

// spareSize is the memory that forward needs for each row.
func (m *model) spareSize() int { return 3 * max(m.Width, kernel.Pad(len(m.Shift), kernel.Lanes)) }

// forward writes the outputs for some rows of inputs.
func (m *model) forward(units kernel.Strided, out, spare []float32) {
	third := len(spare) / 3
	for l := range m.Layers {
		units = m.apply(l, units, spare[l%2*third:], spare[2*third:])
	}
	m.finish(units, out)
}

func (m *model) finish(last kernel.Strided, out []float32) {
	for i := range last.Rows {
		for j, shift := range m.Shift {
			out[i*len(m.Shift)+j] = shift + m.Scale*last.Values[i*last.RowStep+j]
		}
	}
}

func (m *model) Predict(x []float32, rows int, out []float32, scratch *learn.Scratch) {
	inputs := len(m.Inputs) + 1
	for start := 0; start < rows; start += block {
		n, features := min(block, rows-start), len(x)/rows
		memory := scratch.Floats(n * (inputs + m.spareSize()))
		spare, encoded := memory[:n*m.spareSize()], memory[n*m.spareSize():]
		m.Inputs.Encode(encoded, inputs, x[start*features:][:n*features], n)
		for i := range n {
			encoded[(i+1)*inputs-1] = 1
		}
		m.forward(kernel.ByRows(encoded, n, inputs), out[start*len(m.Shift):], spare)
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
	if !m.Inputs.Valid(shape.Levels) || m.Width <= 0 || m.Width > maxWidth || m.Width%kernel.Lanes != 0 || len(m.Layers) < 2 ||
		len(m.Shift) != shape.Outputs || len(m.Shift) > maxWidth || !learn.Finite(m.Shift...) || !learn.Finite(m.Scale, m.Penalty) {
		return nil, learn.ErrDamaged
	}
	for l, weights := range m.Layers {
		if rows, columns := m.size(l); len(weights) != rows*columns || !learn.Finite(weights...) {
			return nil, learn.ErrDamaged
		}
	}
	return m, nil
}
