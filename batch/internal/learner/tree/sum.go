package tree

import (
	"math"
	"slices"

	"github.com/ogive-project/ogive/batch/internal/kernel"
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

// Leaves holds the values of some trees' leaves, as whole multiples of a unit
// for each tree: Fine for one output, and Coarse, Width to a leaf, for several.
type Leaves struct {
	Units  schemas.Packed[float32] `json:"units"`
	Fine   schemas.Packed[int16]   `json:"fine"`
	Coarse schemas.Packed[int8]    `json:"coarse"`
}

// Add appends a tree's values, and moves them to the nearest that l can hold.
func (l *Leaves) Add(values []float32, outputs int) {
	var unit float32
	if outputs == 1 {
		l.Fine, unit = appendRounded(l.Fine, values, math.MaxInt16)
	} else {
		l.Coarse, unit = appendRounded(l.Coarse, values, math.MaxInt8)
	}
	l.Units = append(l.Units, unit)
}

func appendRounded[T int8 | int16](codes []T, values []float32, greatest float32) (_ []T, unit float32) {
	// Without its sign, a float32 sorts as its bits do.
	largest := math.Float32bits(1e-30)
	for _, v := range values {
		largest = max(largest, math.Float32bits(v)&math.MaxInt32)
	}
	unit = math.Float32frombits(largest) / greatest
	inverse := 1 / unit
	for i, v := range values {
		code := T(math.RoundToEven(float64(v * inverse)))
		codes, values[i] = append(codes, code), unit*float32(code)
	}
	return codes, unit
}

// Sum is a learn.Model that adds a bias and one leaf of each tree.
type Sum struct {
	ensemble *Ensemble
	bias     []float32
	leaves   Leaves
}

// NewSum returns the sum of the trees, which split on the given columns. It
// takes as many of the leaves as those need.
func NewSum(bias []float32, columns []Column, trees [][]kernel.Split, l Leaves) *Sum {
	s := &Sum{ensemble: NewEnsemble(), bias: bias}
	s.ensemble.Add(columns, trees)
	codes := s.ensemble.Leaves() * Width(len(bias))
	s.leaves = Leaves{l.Units[:len(trees)], slices.Clone(l.Fine[:min(codes, len(l.Fine))]), slices.Clone(l.Coarse[:min(codes, len(l.Coarse))])}
	return s
}

// Head returns the sum of at most so many of the first trees, or nil if s does
// not suit the task.
func (s *Sum) Head(trees int, task *learn.Task) *Sum {
	columns, ok := s.ensemble.ColumnsFor(task)
	if !ok || len(s.bias) != task.Outputs {
		return nil
	}
	return NewSum(s.bias, columns, s.ensemble.Trees[:min(trees, len(s.ensemble.Trees))], s.leaves)
}

// Trees counts the trees.
func (s *Sum) Trees() int { return len(s.ensemble.Trees) }

// MergeSums returns the weighted sum of models, which are all of type *Sum.
func MergeSums(models []learn.Model, weights []float32) *Sum {
	merged := &Sum{ensemble: NewEnsemble(), bias: make([]float32, len(models[0].(*Sum).bias))}
	l := &merged.leaves
	for i, model := range models {
		s := model.(*Sum)
		merged.ensemble.Add(s.ensemble.Columns, s.ensemble.Trees)
		for j, b := range s.bias {
			merged.bias[j] += weights[i] * b
		}
		for _, unit := range s.leaves.Units {
			l.Units = append(l.Units, weights[i]*unit)
		}
		l.Fine, l.Coarse = append(l.Fine, s.leaves.Fine...), append(l.Coarse, s.leaves.Coarse...)
	}
	return merged
}

// Predict implements learn.Model.
func (s *Sum) Predict(x []float32, rows int, out []float32, scratch *learn.Scratch) {
	outputs, width := len(s.bias), Width(len(s.bias))
	for start, n := 0, 0; start < rows; start += n {
		features := len(x) / rows
		n = Next(rows - start)
		walker := s.ensemble.Walk(x[start*features:][:n*features], n, scratch)
		memory := scratch.Floats((n + expandedLeaves) * width)
		sums, table := memory[:n*width], memory[n*width:]
		clear(sums)
		if n == 1 {
			for t, leaves := walker.Row(); len(leaves) > 0; t, leaves = walker.Row() {
				s.addTrees(sums, t, leaves)
			}
		} else {
			for t := range s.ensemble.Trees {
				s.addTree(sums, t, walker.Tree(t), table)
			}
		}
		for i := range n {
			for j, b := range s.bias {
				out[(start+i)*outputs+j] = b + sums[i*width+j]
			}
		}
	}
}

// addTrees adds one row's leaves in the trees from t on.
func (s *Sum) addTrees(sums []float32, t int, leaves []int32) {
	if len(sums) > 1 {
		kernel.SumRows(sums, s.leaves.Coarse, s.leaves.Units[t:], leaves)
		return
	}
	sum, fine, units := sums[0], s.leaves.Fine, s.leaves.Units[t:][:len(leaves)]
	for k, leaf := range leaves {
		// The conversion forbids a fused multiply-add, which would round unlike addTree.
		sum += float32(units[k] * float32(fine[leaf]))
	}
	sums[0] = sum
}

// expandedLeaves is the most leaves of a tree whose values addTree lays out first.
const expandedLeaves = 64

// addTree adds each row's leaf in tree t. Table has room for expandedLeaves.
func (s *Sum) addTree(sums []float32, t int, leaves []int32, table []float32) {
	width, units := Width(len(s.bias)), s.leaves.Units[t:]
	from, to := int(s.ensemble.First[t])*width, int(s.ensemble.First[t+1])*width
	switch {
	case width == 1:
		kernel.AddCodes(sums, s.leaves.Fine[from:to], units[0], leaves)
	case to-from > len(table):
		for i := range leaves {
			kernel.SumRows(sums[i*width:][:width], s.leaves.Coarse[from:], units, leaves[i:i+1])
		}
	default:
		kernel.Expand(table[:to-from], s.leaves.Coarse[from:], units[0])
		kernel.AddRows(sums, table, leaves, width)
	}
}

type storedSum struct {
	Ensemble Stored                  `json:"grove"`
	Bias     schemas.Packed[float32] `json:"bias"`
	Leaves   Leaves                  `json:"leaves"`
}

// MarshalBinary implements learn.Model.
func (s *Sum) MarshalBinary() ([]byte, error) {
	return schemas.MarshalMsgpack(storedSum{s.ensemble.Store(), s.bias, s.leaves})
}

// DecodeSum reverses MarshalBinary.
func DecodeSum(b []byte, shape learn.Shape) (learn.Model, error) {
	var stored storedSum
	if err := schemas.UnmarshalMsgpack(b, &stored); err != nil {
		return nil, err
	}
	ensemble, err := stored.Ensemble.Load(shape.Levels)
	if err != nil {
		return nil, err
	}
	l, fine, coarse := stored.Leaves, 0, ensemble.Leaves()*Width(shape.Outputs)
	if shape.Outputs == 1 {
		fine, coarse = coarse, 0
	}
	if len(stored.Bias) != shape.Outputs || len(l.Units) != len(ensemble.Trees) || len(l.Fine) != fine || len(l.Coarse) != coarse ||
		!learn.Finite(stored.Bias...) || !learn.Finite(l.Units...) {
		return nil, learn.ErrDamaged
	}
	return &Sum{ensemble, stored.Bias, l}, nil
}
