package density

import (
	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/feature"
)

// blockRows is how many rows go through the regressions together. It is the
// most that the trees route at once.
const blockRows = 256

// Evaluator holds the memory with which one goroutine asks a model about one
// row after another. Once it has grown, it allocates nothing.
type Evaluator struct {
	// known asks the model itself, and fresh its model of new groups, if it has one.
	known, fresh *block
	// blocks holds, for each loaded row, the one of those two that has it.
	blocks []*block
}

// NewEvaluator returns an evaluator of the model.
func (m *Model) NewEvaluator() *Evaluator {
	e := &Evaluator{known: &block{model: m, distribution: newDistribution(m)}, fresh: new(block)}
	if g := m.Groups; g != nil {
		e.fresh = &block{model: g.model, distribution: newDistribution(g.model)}
	}
	return e
}

// At returns the distribution at a row of features. It is valid until the
// evaluator's next call.
func (e *Evaluator) At(x []float32) dist.Movable {
	e.load(x, 1)
	return e.blocks[0].next(x)
}

// Each visits the distribution at every row of x, in order. It gives the same
// values as At, faster.
func (e *Evaluator) Each(x *feature.Matrix, visit func(i int, d dist.Movable)) {
	width := len(x.Levels)
	for from := 0; from < x.Rows; from += blockRows {
		rows := min(blockRows, x.Rows-from)
		e.load(x.Values[from*width:][:rows*width], rows)
		for i, b := range e.blocks {
			visit(from+i, b.next(x.Row(from+i)))
		}
	}
}

// load shares out the rows of x between the two models, and runs their regressions.
func (e *Evaluator) load(x []float32, rows int) {
	m, both := e.known.model, [...]*block{e.known, e.fresh}
	for _, b := range both {
		b.readable, b.loaded, b.answered = b.readable[:0], 0, 0
	}
	e.blocks = e.blocks[:0]
	for i := range rows {
		b, row := e.known, x[i*len(m.levels):][:len(m.levels)]
		if m.Groups.isNew(row, m.levels) {
			b = e.fresh
		}
		b.readable, b.loaded, e.blocks = b.model.appendReadable(b.readable, row), b.loaded+1, append(e.blocks, b)
	}
	for _, b := range both {
		if b.loaded > 0 {
			b.predictions.predict(b.model, b.readable, b.loaded)
		}
	}
}

// block holds some rows on their way through one model.
type block struct {
	model        *Model
	distribution *distribution

	// readable holds the loaded rows, as the learners read them.
	readable         []float32
	loaded, answered int
	predictions      predictions

	// These serve one novel row: the rows that stand in for it, and their outputs.
	rows, direction []float32
	spare           predictions
}

// next returns the distribution at the next loaded row, whose features are x.
func (b *block) next(x []float32) *distribution {
	m, d, i := b.model, b.distribution, b.answered
	b.answered++
	readable, n := b.readable[i*len(x):][:len(x)], m.noveltyOf(x)
	switch {
	case n.blank && n.unknown > leastInfluence:
		d.set(b.predictions.at(i), readable)
		d.addMarginal(1, 1)
	case n.unknown > leastInfluence || n.beyond > leastInfluence:
		b.answerNovel(x, readable, b.predictions.at(i), n)
	default:
		d.set(b.predictions.at(i), readable)
		if m.Absence != nil && len(m.Absence.Variances) > 0 {
			d.widenByVariances(readable)
		}
	}
	return d
}

// outputs holds what a model's regressions say at one x.
type outputs struct {
	location, spread float32
	atoms            []float32
	starts           [maxStarts][]float32
	// tabulated says that a series comes as its values at the knots, and not as coefficients.
	tabulated bool
}

// predictions holds each regression's outputs for some rows.
type predictions struct {
	rows int
	// extended holds the rows' features with the location appended.
	extended, location, spread, atoms []float32
	starts                            [maxStarts][]float32
	coefficients                      []float32
	workspace                         workspace
	row                               outputs
}

func (p *predictions) predict(m *Model, x []float32, rows int) {
	w := &p.workspace
	if p.rows = rows; m.Atoms != nil {
		p.atoms = m.Atoms.Change.predict(p.atoms, x, rows, w)
	}
	for k, s := range m.Starts {
		switch s.Name {
		case network:
			p.starts[k] = s.Network.predictApart(p.starts[k], x, rows, w)
		case locationScale:
			p.location, p.extended = s.Location.predict(p.location, x, rows, w), p.extended[:0]
			for i, location := range p.location {
				p.extended = append(append(p.extended, x[i*len(m.levels):][:len(m.levels)]...), location)
			}
			p.spread = s.Spread.predict(p.spread, p.extended, rows, w)
			p.predictSeries(k, s, p.extended)
		default:
			p.predictSeries(k, s, x)
		}
	}
}

// predictSeries tabulates the k-th start's series, which is quicker for all the rows together.
func (p *predictions) predictSeries(k int, s *start, x []float32) {
	if s.Series != nil {
		p.coefficients, p.starts[k] = s.Series.predict(p.coefficients, x, p.rows, &p.workspace), resized(p.starts[k], p.rows*s.table.Width())
		s.table.Evaluate(p.starts[k], p.coefficients, s.Series.outputs)
	}
}

// at returns the outputs of row i. They are valid until the next call.
func (p *predictions) at(i int) *outputs {
	of := func(values []float32) []float32 {
		width := len(values) / p.rows
		return values[i*width:][:width]
	}
	o := &p.row
	o.location, o.spread, o.atoms, o.tabulated = first(of(p.location)), first(of(p.spread)), of(p.atoms), true
	for k, values := range &p.starts {
		o.starts[k] = of(values)
	}
	return o
}

// first returns the output of a regression that has one, or 0 if it is absent.
func first(outputs []float32) float32 {
	if len(outputs) == 0 {
		return 0
	}
	return outputs[0]
}
