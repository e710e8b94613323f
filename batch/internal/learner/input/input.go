// Package input turns features into the bounded numbers, never missing, that
// linear models and networks take.
package input

import (
	"slices"

	"github.com/ogive-project/ogive/batch/internal/kernel"
	"github.com/ogive-project/ogive/batch/internal/learner/sample"
	"github.com/ogive-project/ogive/batch/learn"
	"github.com/ogive-project/ogive/schemas"
)

// Kind says how an Input reads its feature v.
type Kind uint8

// The kinds of Input. Their values are stored.
const (
	// Ramp is v, held between Low and High, less Centre, times Scale. It is 0
	// where v is missing.
	Ramp Kind = iota
	// Rank is the normal score of v among the quantiles in Table.
	Rank
	// Missing is 1 where v is missing.
	Missing
	// Level is 1 where v is the level Centre.
	Level
	// Effect is Table[v], or the last entry for a missing or unknown level.
	Effect
)

// Input is one number made from one feature.
type Input struct {
	_msgpack struct{} `msgpack:",as_array"` //lint:ignore U1000 It sets the encoding.

	Feature                  int
	Kind                     Kind
	Low, High, Centre, Scale float32
	Table                    schemas.Packed[float32]
}

// encode replaces some values of the input's feature by the input.
func (in *Input) encode(x []float32) {
	switch in.Kind {
	case Ramp:
		kernel.Ramp(x, in.Low, in.High, in.Centre, in.Scale)
		return
	case Rank:
		kernel.Rank(x, in.Table)
		return
	}
	for i, v := range x {
		switch {
		case in.Kind == Effect:
			x[i] = in.Table[sample.Level(v, len(in.Table)-1)]
		case in.Kind == Missing && v != v, in.Kind == Level && v == in.Centre:
			x[i] = 1
		default:
			x[i] = 0
		}
	}
}

// Equal reports whether two inputs are the same.
func (in *Input) Equal(o Input) bool {
	return in.Feature == o.Feature && in.Kind == o.Kind && in.Low == o.Low && in.High == o.High &&
		in.Centre == o.Centre && in.Scale == o.Scale && slices.Equal(in.Table, o.Table)
}

// Set is a list of inputs.
type Set []Input

// Encode writes the inputs of some rows of features, and returns them as a matrix
// with a row for each of those. One input of all the rows follows another, stride apart.
func (set Set) Encode(dst []float32, stride int, x []float32, rows int) kernel.Strided {
	features := len(x) / rows
	for k := range set {
		in, values := &set[k], dst[k*stride:][:rows]
		for i, at := 0, in.Feature; i < len(values); i, at = i+1, at+features {
			values[i] = x[at]
		}
		in.encode(values)
	}
	return kernel.Strided{Values: dst, Rows: rows, Columns: len(set), RowStep: 1, ColumnStep: stride}
}

// Valid reports whether a stored set is safe on features with the given levels.
func (set Set) Valid(levels []int) bool {
	for _, in := range set {
		if in.Feature < 0 || in.Feature >= len(levels) || in.Kind > Effect ||
			!learn.Finite(in.Low, in.High, in.Centre, in.Scale) || !learn.Finite(in.Table...) ||
			in.Kind == Effect && len(in.Table) != levels[in.Feature]+1 ||
			in.Kind == Rank && len(in.Table) != len(learn.Summary{}.Quantiles) {
			return false
		}
	}
	return true
}
