package density

import (
	"fmt"
	"slices"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/ogive-project/ogive/batch/internal/learner/mlp"
	"github.com/ogive-project/ogive/batch/learn"
	"github.com/ogive-project/ogive/schemas"
)

// regression is a blend of learners, each the average of its fold models.
// Without members it predicts zero.
type regression struct {
	Members []*member `json:"members"`
	outputs int
}

// candidate is a learner with its settings.
type candidate struct {
	Learner string       `json:"learner"`
	Params  learn.Params `json:"params"`
	// Settings says in words how Params differ from the usual.
	Settings string `json:"settings"`
}

type member struct {
	candidate
	// Weights has an entry for each output, and Share sums them up.
	Weights schemas.Packed[float32] `json:"weights"`
	Share   float64                 `json:"share"`
	Folds   foldModels              `json:"folds"`
	Rounds  int                     `json:"rounds"`
	Stop    learn.Stop              `json:"stop"`
	// Idle is how many of the last fold models take no part in answers.
	Idle int `json:"idle,omitempty"`
	// Either stack holds the other fold models, if they are networks, or average does.
	stack   *mlp.Stack
	average learn.Blend
}

// foldModels are stored one by one, so that a refit can continue each of them.
// Once read, they stay encoded until their shape is known.
type foldModels struct {
	models  []learn.Model
	encoded [][]byte
}

// EncodeMsgpack implements [msgpack.CustomEncoder].
func (f *foldModels) EncodeMsgpack(e *msgpack.Encoder) (err error) {
	encoded := make([][]byte, len(f.models))
	for k, model := range f.models {
		if encoded[k], err = model.MarshalBinary(); err != nil {
			return err
		}
	}
	return e.Encode(encoded)
}

// DecodeMsgpack implements [msgpack.CustomDecoder].
func (f *foldModels) DecodeMsgpack(d *msgpack.Decoder) error { return d.Decode(&f.encoded) }

// prepare checks a regression, which may be nil, and averages its fold models.
func (r *regression) prepare(levels []int, outputs int) error {
	if r == nil {
		return nil
	}
	r.outputs = outputs
	for _, m := range r.Members {
		if m == nil || len(m.Weights) != outputs || !learn.Finite(m.Weights...) {
			return errDamaged
		}
		if err := m.prepare(learn.Shape{Levels: levels, Outputs: outputs}); err != nil {
			return err
		}
	}
	return nil
}

func (m *member) prepare(shape learn.Shape) error {
	learner, err := learn.Lookup(m.Learner)
	if err != nil {
		return err
	}
	folds := len(m.Folds.models) + len(m.Folds.encoded)
	if m.Idle < 0 || m.Idle >= folds || folds > schemas.MaxFolds {
		return errDamaged
	}
	for _, b := range m.Folds.encoded {
		model, err := learner.Decode(b, shape)
		if err != nil {
			return fmt.Errorf("the %s model: %w", m.Learner, err)
		}
		m.Folds.models = append(m.Folds.models, model)
	}
	m.Folds.encoded = nil
	m.answerWith(m.answering())
	m.average = m.average.Merged()
	return nil
}

func (m *member) answering() int { return len(m.Folds.models) - m.Idle }

// answerWith makes the first so many fold models those that answer.
func (m *member) answerWith(folds int) {
	m.Idle, m.average = len(m.Folds.models)-folds, nil
	if m.stack, _ = mlp.NewStack(m.Folds.models[:folds]); m.stack != nil {
		return
	}
	for _, model := range m.Folds.models[:folds] {
		m.average = append(m.average, learn.Member{Learner: m.Learner, Model: model, Weight: 1 / float32(folds)})
	}
}

// workspace is the memory for one goroutine's predictions.
type workspace struct {
	scratch     learn.Scratch
	part, folds []float32
}

// predict returns the outputs for rows of x, in out's memory if that suffices.
func (r *regression) predict(out, x []float32, rows int, w *workspace) []float32 {
	if r == nil {
		return out
	}
	out, w.part = resized(out, rows*r.outputs), resized(w.part, rows*r.outputs)
	clear(out)
	for _, m := range r.Members {
		m.predict(x, rows, w)
		for at := 0; at < len(out); at += r.outputs {
			m.addTo(out[at:], w.part[at:])
		}
	}
	return out
}

// predict writes the average of the fold models' outputs to w.part.
func (m *member) predict(x []float32, rows int, w *workspace) {
	if m.stack == nil {
		m.average.Predict(x, rows, w.part, &w.scratch)
		return
	}
	folds := m.answering()
	w.folds = resized(w.folds, folds*len(w.part))
	m.stack.Predict(x, rows, w.folds, &w.scratch)
	clear(w.part)
	share, outputs := 1/float32(folds), len(m.Weights)
	for at := 0; at < len(w.part); at += outputs {
		for k := range folds {
			for j, v := range w.folds[at*folds+k*outputs:][:outputs] {
				w.part[at+j] += share * v
			}
		}
	}
}

// addTo adds one row of the member's outputs, weighted, to sum.
func (m *member) addTo(sum, outputs []float32) {
	for j, weight := range m.Weights {
		sum[j] += weight * outputs[j]
	}
}

// predictApart is predict without the averaging, for a regression of one
// network: a row holds each fold's outputs in turn.
func (r *regression) predictApart(out, x []float32, rows int, w *workspace) []float32 {
	m := r.Members[0]
	out = resized(out, rows*m.answering()*r.outputs)
	m.stack.Predict(x, rows, out, &w.scratch)
	return out
}

func resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
