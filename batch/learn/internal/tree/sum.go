package tree

import (
	"math"

	"github.com/ogive-project/ogive/batch/kernel"
	"github.com/ogive-project/ogive/batch/learn"
	"github.com/ogive-project/ogive/schemas"
)

// Width returns the length in memory of a leaf with so many outputs.
func Width(outputs int) int {
	if outputs == 1 {
		return 1
	}
	return kernel.Pad(outputs, 8)
}

// Leaves holds one tree's leaf values, as whole multiples of Unit: of 16 bits
// for one output, and of 8 bits for several. Each leaf has Width of them.
type Leaves struct {
	Unit  float32
	Codes []int16
}

// Round moves values to the nearest that Leaves can hold, and returns those.
func Round(values []float32, outputs int) Leaves {
	var largest float32
	for _, v := range values {
		if size := float32(math.Abs(float64(v))); size > largest {
			largest = size
		}
	}
	l := Leaves{Unit: max(largest, 1e-30) / math.MaxInt8, Codes: make([]int16, len(values))}
	if outputs == 1 {
		l.Unit = max(largest, 1e-30) / math.MaxInt16
	}
	inverse := 1 / l.Unit
	for i, v := range values {
		l.Codes[i] = int16(math.RoundToEven(float64(v * inverse)))
		values[i] = l.Unit * float32(l.Codes[i])
	}
	return l
}

// Sum is a learn.Model that adds a bias and one leaf of each tree.
type Sum struct {
	Grove  *Grove
	bias   []float32
	leaves []Leaves
	values []float32
}

// NewSum returns the sum of the trees, which split on the given columns.
func NewSum(bias []float32, columns []Column, trees [][]kernel.Split, leaves []Leaves) *Sum {
	s := &Sum{Grove: NewGrove(), bias: bias, leaves: leaves}
	s.Grove.Add(columns, trees)
	return s.expand()
}

func (s *Sum) expand() *Sum {
	s.values = make([]float32, 0, s.Grove.Leaves()*Width(len(s.bias)))
	for _, l := range s.leaves {
		for _, code := range l.Codes {
			s.values = append(s.values, l.Unit*float32(code))
		}
	}
	return s
}

// MergeSums returns the weighted sum of models, which are all of type *Sum.
func MergeSums(models []learn.Model, weights []float32) learn.Model {
	merged := &Sum{Grove: NewGrove(), bias: make([]float32, len(models[0].(*Sum).bias))}
	for i, model := range models {
		s := model.(*Sum)
		merged.Grove.Add(s.Grove.Columns, s.Grove.Trees)
		for j, b := range s.bias {
			merged.bias[j] += weights[i] * b
		}
		for _, l := range s.leaves {
			merged.leaves = append(merged.leaves, Leaves{weights[i] * l.Unit, l.Codes})
		}
	}
	return merged.expand()
}

// Predict implements learn.Model.
func (s *Sum) Predict(x []float32, rows int, out []float32, scratch *learn.Scratch) {
	outputs, width := len(s.bias), Width(len(s.bias))
	for start := 0; start < rows; start += Block {
		n, features := min(Block, rows-start), len(x)/rows
		walker := s.Grove.Walk(x[start*features:][:n*features], n, scratch)
		sums := scratch.Floats(n * width)
		clear(sums)
		if n == 1 {
			for t := 0; t < len(s.leaves); t += Block {
				kernel.SumRows(sums, s.values, walker.Row(t))
			}
		} else {
			for t := range s.leaves {
				kernel.AddRows(sums, s.values[int(s.Grove.First[t])*width:], walker.Tree(t), width)
			}
		}
		for i := range n {
			for j, b := range s.bias {
				out[(start+i)*outputs+j] = b + sums[i*width+j]
			}
		}
	}
}

// storedSum keeps the low bytes of the codes, and for one output the high too.
type storedSum struct {
	Grove Stored                  `json:"grove"`
	Bias  schemas.Packed[float32] `json:"bias"`
	Units schemas.Packed[float32] `json:"units"`
	Low   schemas.Packed[int8]    `json:"low"`
	High  schemas.Packed[int8]    `json:"high"`
}

// MarshalBinary implements learn.Model.
func (s *Sum) MarshalBinary() ([]byte, error) {
	stored := storedSum{Grove: s.Grove.Store(), Bias: s.bias}
	outputs, width := len(s.bias), Width(len(s.bias))
	for _, l := range s.leaves {
		stored.Units = append(stored.Units, l.Unit)
		for at := 0; at < len(l.Codes); at += width {
			for _, code := range l.Codes[at : at+outputs] {
				stored.Low = append(stored.Low, int8(code))
			}
			if outputs == 1 {
				stored.High = append(stored.High, int8(l.Codes[at]>>8))
			}
		}
	}
	return schemas.MarshalMsgpack(stored)
}

// DecodeSum reverses MarshalBinary.
func DecodeSum(b []byte, shape learn.Shape) (learn.Model, error) {
	var stored storedSum
	if err := schemas.UnmarshalMsgpack(b, &stored); err != nil {
		return nil, err
	}
	grove, err := stored.Grove.Load(shape.Levels)
	if err != nil {
		return nil, err
	}
	outputs, width := shape.Outputs, Width(shape.Outputs)
	if len(stored.Bias) != outputs || len(stored.Units) != len(grove.Trees) || len(stored.Low) != grove.Leaves()*outputs ||
		outputs == 1 && len(stored.High) != len(stored.Low) || !learn.Finite(stored.Bias...) {
		return nil, learn.ErrDamaged
	}
	codes := make([]int16, grove.Leaves()*width)
	for leaf := range grove.Leaves() {
		for j, low := range stored.Low[leaf*outputs:][:outputs] {
			codes[leaf*width+j] = int16(low)
		}
		if outputs == 1 {
			codes[leaf] = int16(stored.High[leaf])<<8 | codes[leaf]&0xff
		}
	}
	s := &Sum{Grove: grove, bias: stored.Bias}
	for t, unit := range stored.Units {
		s.leaves = append(s.leaves, Leaves{unit, codes[int(grove.First[t])*width : int(grove.First[t+1])*width]})
	}
	if !learn.Finite(s.expand().values...) {
		return nil, learn.ErrDamaged
	}
	return s, nil
}
