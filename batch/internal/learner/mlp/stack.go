package mlp

import (
	"slices"

	"github.com/ogive-project/ogive/batch/internal/learner/input"
	"github.com/ogive-project/ogive/batch/learn"
)

// A Stack runs several networks of one shape on the same rows. The networks of
// a density's folds have nearly the same inputs, so it encodes each input once.
type Stack struct {
	networks []*model
	inputs   input.Set
	// places gives, for each network, where its inputs are among the stack's.
	places [][]int
	// These are the most that any of the networks needs for a row.
	spareSize, ownInputs int
}

// NewStack stacks models of this learner. It reports false if one is of another.
func NewStack(models []learn.Model) (*Stack, bool) {
	s := new(Stack)
	for _, member := range models {
		m, ok := member.(*model)
		if !ok {
			return nil, false
		}
		places := make([]int, len(m.Inputs))
		for k, in := range m.Inputs {
			if places[k] = slices.IndexFunc(s.inputs, in.Equal); places[k] < 0 {
				places[k], s.inputs = len(s.inputs), append(s.inputs, in)
			}
		}
		s.networks, s.places = append(s.networks, m), append(s.places, places)
		s.spareSize, s.ownInputs = max(s.spareSize, m.spareSize()), max(s.ownInputs, len(m.Inputs)+1)
	}
	return s, true
}

// Predict is as in learn.Model, but a row of out has the outputs of one network after another.
func (s *Stack) Predict(x []float32, rows int, out []float32, scratch *learn.Scratch) {
	features, step := len(x)/rows, len(out)/rows
	for start := 0; start < rows; start += answerBlock {
		n := min(answerBlock, rows-start)
		lanes := lanesFor(n)
		memory := scratch.Floats(lanes * (s.spareSize + len(s.inputs) + s.ownInputs))
		shared, own := memory[lanes*s.spareSize:], memory[lanes*(s.spareSize+len(s.inputs)):]
		s.inputs.Encode(shared, lanes, x[start*features:][:n*features], n)
		for k, m := range s.networks {
			for j, place := range s.places[k] {
				copy(own[j*lanes:], shared[place*lanes:][:lanes])
			}
			m.answer(own, n, out[start*step+k*len(m.Shift):], step, memory)
		}
	}
}
