package mlp

import (
	"slices"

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

// block is how many rows go through the network together while it learns.
const block = 32

// spareSize is the memory that forward needs for each row.
func (m *model) spareSize() int { return 3 * max(m.Width, kernel.Pad(len(m.Shift), kernel.Lanes)) }

// forward writes the outputs for some rows of inputs, one row every step.
func (m *model) forward(units kernel.Strided, out []float32, step int, spare []float32) {
	third := len(spare) / 3
	for l := range m.Layers {
		units = m.apply(l, units, spare[l%2*third:], spare[2*third:])
	}
	m.finish(units, out, step)
}

func (m *model) finish(last kernel.Strided, out []float32, step int) {
	for i := range last.Rows {
		for j, shift := range m.Shift {
			out[i*step+j] = shift + m.Scale*last.Values[i*last.RowStep+j]
		}
	}
}

// forwardByUnit is forward with the rows along the vectors, so that a last layer of few
// outputs wastes nothing. It gives the same bits. Units has each input of so many rows in
// turn, padded to lanes. In out, a row begins every step.
func (m *model) forwardByUnit(units []float32, rows, lanes int, out []float32, step int, spare []float32) {
	third, last := len(spare)/3, len(m.Layers)-1
	for l, weights := range m.Layers {
		from, to := m.size(l)
		turned, next := kernel.ByRows(weights, from, to).Transposed(), spare[l%2*third:][:to*lanes]
		if l == last {
			turned.Rows = len(m.Shift)
		}
		if kernel.MatMul(next, turned, units, zeros[:lanes]); l < last {
			kernel.Activate(next[:len(next)-lanes], spare[2*third:])
			copy(next[len(next)-lanes:], ones[:])
		}
		units = next
	}
	for j, shift := range m.Shift {
		for i, v := range units[j*lanes:][:rows] {
			out[i*step+j] = shift + m.Scale*v
		}
	}
}

const (
	// answerBlock is how many rows are answered together.
	answerBlock = 64
	// fewRows is the most rows that forward takes more quickly than forwardByUnit.
	fewRows = 10
)

var ones = [answerBlock]float32(slices.Repeat([]float32{1}, answerBlock))

// lanesFor returns the distance from one input to the next, for so many rows.
func lanesFor(rows int) int {
	if rows <= fewRows {
		return rows
	}
	return kernel.Pad(rows, kernel.Lanes)
}

// answer writes the outputs of some rows, one row every step. Inputs has one input of all
// the rows after another, lanesFor(rows) apart, and room for one more.
func (m *model) answer(inputs []float32, rows int, out []float32, step int, spare []float32) {
	lanes := lanesFor(rows)
	copy(inputs[len(m.Inputs)*lanes:][:lanes], ones[:])
	if spare = spare[:lanes*m.spareSize()]; rows > fewRows {
		m.forwardByUnit(inputs, rows, lanes, out, step, spare)
	} else {
		m.forward(kernel.ByRows(inputs, len(m.Inputs)+1, rows).Transposed(), out, step, spare)
	}
}

func (m *model) Predict(x []float32, rows int, out []float32, scratch *learn.Scratch) {
	for start := 0; start < rows; start += answerBlock {
		n, features := min(answerBlock, rows-start), len(x)/rows
		lanes := lanesFor(n)
		memory := scratch.Floats(lanes * (m.spareSize() + len(m.Inputs) + 1))
		inputs := memory[lanes*m.spareSize():]
		m.Inputs.Encode(inputs, lanes, x[start*features:][:n*features], n)
		m.answer(inputs, n, out[start*len(m.Shift):], len(m.Shift), memory)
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
