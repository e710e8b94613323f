package batch

import (
	"time"

	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/schemas"
)

// blockRows is how many rows are evaluated together. The learners are quicker
// on blocks, and a block of this size stays in the cache.
const blockRows = 256

// Evaluator holds the memory with which one goroutine asks a model about one
// row after another.
type Evaluator struct {
	model     *Model
	estimator estimatorEvaluator

	matrix     feature.Matrix
	times      schemas.TimeParser
	prediction Prediction
}

// NewEvaluator returns an evaluator of the model.
func (m *Model) NewEvaluator() *Evaluator {
	return &Evaluator{model: m, estimator: m.estimator.newEvaluator(), times: schemas.TimeParser{Zone: m.zone}, prediction: newPrediction(len(m.spec.Target))}
}

// borrow returns an evaluator that the caller puts back in m.evaluators.
func (m *Model) borrow() *Evaluator {
	if e, pooled := m.evaluators.Get().(*Evaluator); pooled {
		return e
	}
	return m.NewEvaluator()
}

// Each is [Evaluator.Each] with borrowed memory, so that a caller holds none
// while it is idle.
func (m *Model) Each(t *schemas.Table, now time.Time, visit func(i int, p *Prediction)) {
	e := m.borrow()
	defer m.evaluators.Put(e)
	for from := 0; from < t.Rows; from += blockRows {
		e.Each(t.Slice(from, min(from+blockRows, t.Rows)), now, func(i int, p *Prediction) { visit(from+i, p) })
	}
}

// At returns the prediction at a row, without allocating. A row without a
// time means now. A feature or time that cannot be read is an error.
func (e *Evaluator) At(row schemas.Row, now time.Time) (*Prediction, error) {
	e.model.features.Resize(&e.matrix, 1)
	if err := e.encode(e.matrix.Row(0), row, now); err != nil {
		return nil, err
	}
	e.estimator.each(&e.matrix, &e.prediction, func(int) {})
	return &e.prediction, nil
}

// Each visits the prediction at every row of t, in order. It gives the same
// values as At, faster, but takes a value that cannot be read as missing.
func (e *Evaluator) Each(t *schemas.Table, now time.Time, visit func(i int, p *Prediction)) {
	var times []time.Time
	if name := e.model.spec.Time; name != "" {
		times = parseTimes(findOrBlank(t, name), e.model.zone, now)
	}
	e.model.features.Encode(&e.matrix, t, times)
	e.eachEncoded(visit)
}

func (e *Evaluator) eachEncoded(visit func(i int, p *Prediction)) {
	e.estimator.each(&e.matrix, &e.prediction, func(i int) { visit(i, &e.prediction) })
}
