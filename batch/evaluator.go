package batch

import (
	"slices"
	"time"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/batch/internal/history/forecast"
	"github.com/ogive-project/ogive/batch/internal/shapley"
	"github.com/ogive-project/ogive/batch/live"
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
	times     schemas.TimeParser
	// names are the fields of the last row that was bound, and columns their
	// features or −1. targetFields has each target's place among them, or −1.
	// spelled says that the row came with just those names.
	names                 []string
	columns, targetFields []int
	spelled               bool
	unfamiliar            schemas.Row

	// features holds rows as the model's features encode them, and block those
	// that are ready for the estimator.
	features feature.Matrix
	block    block
	// encoder is nil without history. started is the history that it holds.
	encoder *forecast.Encoder
	started historyID
	margins []forecast.Margin
	// plan is made for the first explanation.
	plan *shapley.Plan

	correction live.Correction
	prediction Prediction
	// These belong to the block being visited. finishRow is the method finish,
	// kept so that a visit allocates nothing.
	corrected bool
	visit     func(i int, p *Prediction)
	finishRow func(i int)
}

// block is rows that are ready for the estimator.
type block struct {
	// matrix has the features and, after them, any columns that describe the history.
	matrix feature.Matrix
	// placements has an entry for each row and target, if there is history.
	placements  []forecast.Placement
	corrections []entityCorrection
}

// historyID tells one history from another, so that rows which share one read it once.
type historyID struct {
	entity  *entity
	changed uint64
	rows    int
}

// NewEvaluator returns an evaluator of the model.
func (m *Model) NewEvaluator() *Evaluator {
	targets := len(m.spec.Target)
	e := &Evaluator{model: m, estimator: m.estimator.newEvaluator(), times: schemas.TimeParser{Zone: m.zone}, prediction: newPrediction(targets)}
	if e.block.matrix.Levels = m.levels(); m.history != nil {
		e.encoder, e.margins, e.started.rows = m.history.NewEncoder(), make([]forecast.Margin, targets), -1
	}
	e.finishRow = e.finish
	return e
}

// borrow returns an evaluator that the caller puts back in m.evaluators.
func (m *Model) borrow() *Evaluator {
	if e, pooled := m.evaluators.Get().(*Evaluator); pooled {
		return e
	}
	return m.NewEvaluator()
}

// At returns the distribution of the model's one target at a row, from the model's
// own state. With history, a row without a time means its entity's next step. To
// ask about several targets, or about many rows quickly, use an [Evaluator].
func (m *Model) At(row schemas.Row) (dist.Distribution, error) {
	if len(m.spec.Target) > 1 {
		return nil, schemas.Errorf(schemas.CodeBadRequest, "the model has %d targets; use NewEvaluator().At for their joint distribution", len(m.spec.Target))
	}
	p, err := m.NewEvaluator().At(row, time.Time{})
	if err != nil {
		return nil, err
	}
	return p.Margin(0), nil
}

// At returns the prediction at a row, from the model's own state and without
// allocating. A row without a time means its entity's next step or, without
// history, now. A feature or time that cannot be read is an error.
func (e *Evaluator) At(row schemas.Row, now time.Time) (*Prediction, error) {
	v := e.model.read(nil)
	e.block.clear()
	_, err := e.encodeRow(e.bind(row), &v, now)
	if v.close(); err != nil {
		return nil, err
	}
	e.eachEncoded(true, func(int, *Prediction) {})
	return &e.prediction, nil
}

func (b *block) clear() {
	b.matrix.Rows, b.matrix.Values, b.placements, b.corrections = 0, b.matrix.Values[:0], b.placements[:0], b.corrections[:0]
}

// add makes room for one more row, with so many placements, and returns them.
func (b *block) add(placements int, c entityCorrection) ([]float32, []forecast.Placement) {
	width := len(b.matrix.Levels)
	b.matrix.Rows++
	b.matrix.Values = slices.Grow(b.matrix.Values, width)[:b.matrix.Rows*width]
	b.placements = slices.Grow(b.placements, placements)[:b.matrix.Rows*placements]
	b.corrections = append(b.corrections, c)
	return b.matrix.Row(b.matrix.Rows - 1), b.placements[len(b.placements)-placements:]
}

// eachBlock binds t, and visits its rows a block at a time.
func (e *Evaluator) eachBlock(t *schemas.Table, now time.Time, visit func(first int, rows *rows)) {
	t = e.model.Bind(t)
	for first := 0; first < t.Rows; first += blockRows {
		part := t
		if t.Rows > blockRows {
			part = t.Slice(first, min(first+blockRows, t.Rows))
		}
		visit(first, e.model.newRows(part, now))
	}
}

// encodeTable makes the block that of some rows. A state that is given takes in
// each row once it has been encoded.
func (e *Evaluator) encodeTable(r *rows, v *view, ahead int, into *State) {
	m, times := e.model, r.times
	if m.keepsRows() && slices.ContainsFunc(times, time.Time.IsZero) {
		times = slices.Clone(times)
		for i, at := range times {
			if entity, _ := v.find(r.keys[i]); at.IsZero() && m.history != nil {
				times[i] = m.nextTime(v, entity)
			} else if at.IsZero() {
				times[i] = r.now.In(m.zone)
			}
		}
	}
	m.features.Encode(&e.features, r.table, times)
	e.block.clear()
	for i := range r.table.Rows {
		var at time.Time
		if times != nil {
			at = times[i]
		}
		entity, correction := v.find(r.keys[i])
		if e.encodeFeatures(e.features.Row(i), entity, correction, at, ahead); into != nil {
			r.addTo(into, i)
		}
	}
}

// nextTime is the time of an entity's next step.
func (m *Model) nextTime(v *view, e *entity) time.Time {
	return m.history.AddSteps(e.rows(), m.latestTime(v, e.rows()), 1)
}

// encodeRow adds to the block the row that bind last returned. unfamiliar is as in encode.
func (e *Evaluator) encodeRow(row schemas.Row, v *view, now time.Time) (unfamiliar schemas.Row, err error) {
	m, key := e.model, ""
	if m.history != nil || len(v.state.entities) > 0 {
		key = m.rowKey(row)
	}
	entity, correction := v.find(key)
	if m.history != nil {
		now = time.Time{}
	}
	at, err := e.timeOf(row, now)
	if err != nil {
		return nil, err
	}
	if m.history != nil && at.IsZero() {
		at = m.nextTime(v, entity)
	}
	x, unfamiliar, err := e.encode(row, at)
	if err == nil {
		e.encodeFeatures(x, entity, correction, at, 1)
	}
	return unfamiliar, err
}

// encodeFeatures adds to the block a row of an entity, which may be nil, at a time.
func (e *Evaluator) encodeFeatures(features []float32, of *entity, c entityCorrection, at time.Time, ahead int) {
	x, placements := e.block.add(len(e.margins), c)
	if e.encoder == nil {
		copy(x, features)
		return
	}
	id := historyID{rows: e.model.history.Visible(of.rows(), at.UnixMicro(), ahead)}
	if id.rows > 0 {
		id.entity, id.changed = of, of.changed
	}
	if id != e.started {
		e.encoder.Start(of.rows(), id.rows)
		e.started = id
	}
	e.encoder.Encode(x, features, at.UnixMicro(), placements)
}

// eachEncoded visits the prediction at every row of the block.
func (e *Evaluator) eachEncoded(corrected bool, visit func(i int, p *Prediction)) {
	if e.block.matrix.Rows == 0 {
		return
	}
	e.corrected, e.visit = corrected, visit
	e.estimator.each(&e.block.matrix, &e.prediction, e.finishRow)
	e.visit = nil
}

// finish makes the estimator's answer at row i of the block the model's, and visits it.
func (e *Evaluator) finish(i int) {
	b, p, steps := &e.block, &e.prediction, 1.0
	for k := range e.margins {
		placement := &b.placements[i*len(e.margins)+k]
		p.setRaw(k, e.margins[k].Set(e.model.history, k, placement, p.Raw(k)))
		steps = placement.Steps
	}
	if e.corrected && b.corrections[i].shared != nil {
		p.Correct(b.corrections[i].at(&e.correction, steps))
	}
	e.visit(i, p)
}
