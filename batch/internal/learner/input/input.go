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

// encode writes the input for so many values of its feature. Those of x are
// step apart, and those of dst stride.
func (in *Input) encode(dst []float32, stride int, x []float32, step, rows int) {
	if in.Kind == Ramp {
		low, high, centre, scale := in.Low, in.High, in.Centre, in.Scale
		for i := range rows {
			v := x[i*step]
			if v != v {
				v = centre
			}
			dst[i*stride] = (min(max(v, low), high) - centre) * scale
		}
		return
	}
	for i := range rows {
		var value float32
		switch v := x[i*step]; {
		case in.Kind == Effect:
			value = in.Table[sample.Level(v, len(in.Table)-1)]
		case in.Kind == Rank && v == v:
			value = rank(in.Table, v)
		case in.Kind == Missing && v != v, in.Kind == Level && v == in.Centre:
			value = 1
		}
		dst[i*stride] = value
	}
}

func rank(quantiles []float32, v float32) float32 {
	last := len(quantiles) - 1
	below := kernel.Below(quantiles, v)
	position := float32(min(below, last))
	if below > 0 && below <= last && quantiles[below-1] < quantiles[below] {
		position -= (quantiles[below] - v) / (quantiles[below] - quantiles[below-1])
	}
	return 4 * (position/float32(last) - 0.5)
}

// Equal reports whether two inputs are the same.
func (in *Input) Equal(o Input) bool {
	return in.Feature == o.Feature && in.Kind == o.Kind && in.Low == o.Low && in.High == o.High &&
		in.Centre == o.Centre && in.Scale == o.Scale && slices.Equal(in.Table, o.Table)
}

// Set is a list of inputs.
type Set []Input

// Encode writes the inputs of some rows of features, at the given distance
// from one row to the next.
func (set Set) Encode(dst []float32, stride int, x []float32, rows int) {
	features := len(x) / rows
	for k := range set {
		set[k].encode(dst[k:], stride, x[set[k].Feature:], features, rows)
	}
}

// EncodeByInput is Encode, but writes one input of all the rows after another.
func (set Set) EncodeByInput(dst, x []float32, rows int) {
	features := len(x) / rows
	for k := range set {
		set[k].encode(dst[k*rows:], 1, x[set[k].Feature:], features, rows)
	}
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
