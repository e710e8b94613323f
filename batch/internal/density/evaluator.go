package density

import (
	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/feature"
)

// blockRows is how many rows go through the regressions together.
const blockRows = 256

// Evaluator holds the memory with which one goroutine asks a model about one
// row after another. Once it has grown, it allocates nothing.
type Evaluator struct {
	model        *Model
	distribution *distribution
	workspace    workspace

	// These hold a block of rows: their features with the location appended,
	// and each regression's outputs.
	rows                              int
	extended, location, spread, atoms []float32
	starts                            [maxStarts][]float32
}

// NewEvaluator returns an evaluator of the model.
func (m *Model) NewEvaluator() *Evaluator {
	return &Evaluator{model: m, distribution: newDistribution(m)}
}

// At returns the distribution at a row of features. It is valid until the
// evaluator's next call.
func (e *Evaluator) At(x []float32) dist.Movable {
	e.predict(x, 1)
	return e.row(0, x)
}

// Each visits the distribution at every row of x, in order. It gives the same
// values as At, faster.
func (e *Evaluator) Each(x *feature.Matrix, visit func(i int, d dist.Movable)) {
	width := len(x.Levels)
	for from := 0; from < x.Rows; from += blockRows {
		rows := min(blockRows, x.Rows-from)
		e.predict(x.Values[from*width:][:rows*width], rows)
		for i := range rows {
			visit(from+i, e.row(i, x.Row(from+i)))
		}
	}
}

func (e *Evaluator) predict(x []float32, rows int) {
	m, w := e.model, &e.workspace
	if e.rows = rows; m.Atoms != nil {
		e.atoms = m.Atoms.Change.predict(e.atoms, x, rows, w)
	}
	for k, s := range m.Starts {
		switch s.Name {
		case network:
			e.starts[k] = s.Network.predictApart(e.starts[k], x, rows, w)
		case locationScale:
			e.location, e.extended = s.Location.predict(e.location, x, rows, w), e.extended[:0]
			for i, location := range e.location {
				e.extended = append(append(e.extended, x[i*len(m.levels):][:len(m.levels)]...), location)
			}
			e.spread = s.Spread.predict(e.spread, e.extended, rows, w)
			e.starts[k] = s.Series.predict(e.starts[k], e.extended, rows, w)
		default:
			e.starts[k] = s.Series.predict(e.starts[k], x, rows, w)
		}
	}
}

// row returns the distribution at a row of the block, whose features are x.
func (e *Evaluator) row(i int, x []float32) *distribution {
	of := func(block []float32) []float32 {
		width := len(block) / e.rows
		return block[i*width:][:width]
	}
	o := outputs{location: first(of(e.location)), spread: first(of(e.spread)), atoms: of(e.atoms)}
	for k := range e.model.Starts {
		o.starts[k] = of(e.starts[k])
	}
	e.distribution.set(&o)
	e.distribution.widen(x)
	return e.distribution
}

// first returns the output of a regression that has one, or 0 if it is absent.
func first(outputs []float32) float32 {
	if len(outputs) == 0 {
		return 0
	}
	return outputs[0]
}
