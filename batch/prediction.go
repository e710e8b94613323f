package batch

import (
	"math"
	"time"

	"github.com/ogive-project/ogive/batch/density"
	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/batch/live"
	"github.com/ogive-project/ogive/batch/pair"
	"github.com/ogive-project/ogive/schemas"
)

// Prediction is the targets' distribution at one row. It belongs to its
// [Evaluator], and is valid until that moves on to another row.
type Prediction struct {
	// Joint is nil unless there are two targets.
	Joint *pair.Joint

	raw       [2]dist.Movable
	margins   [2]dist.Distribution
	corrected [2]live.Corrected
}

// Targets is 1 or 2.
func (p *Prediction) Targets() int {
	if p.Joint == nil {
		return 1
	}
	return 2
}

// Margin is the distribution of target k, with any correction.
func (p *Prediction) Margin(k int) dist.Distribution { return p.margins[k] }

// Raw is the model's own distribution of target k. Correct moves it.
func (p *Prediction) Raw(k int) dist.Movable { return p.raw[k] }

// Correct applies c as it stands at the given time, in place of any earlier
// correction. A nil c removes that.
func (p *Prediction) Correct(c *live.Correction, now time.Time) {
	for k := range p.Targets() {
		p.margins[k] = p.corrected[k].Apply(p.raw[k], c.Margin(k, now))
		if p.Joint != nil {
			p.Joint.SetMargin(k, p.margins[k])
		}
	}
}

// LogProb is the joint log density of the targets. With one, y[1] is unused.
func (p *Prediction) LogProb(y [2]float64) float64 {
	if p.Joint != nil {
		return p.Joint.LogProb(y[0], y[1])
	}
	return p.margins[0].LogProb(y[0])
}

func (p *Prediction) ofDensity(d dist.Movable) *Prediction {
	p.raw[0], p.margins[0] = d, d
	return p
}

func (p *Prediction) ofPair(joint *pair.Joint) *Prediction {
	p.Joint = joint
	for k := range p.raw {
		p.raw[k] = joint.Margin(k)
		p.margins[k] = p.raw[k]
	}
	return p
}

// blockRows is how many rows are evaluated together. The learners are quicker
// on blocks, and a block of this size stays in the cache.
const blockRows = 256

// Evaluator holds the memory with which one goroutine asks a model about one
// row after another.
type Evaluator struct {
	model   *Model
	density *density.Evaluator
	pair    *pair.Evaluator

	x          []float32
	matrix     feature.Matrix
	times      schemas.TimeParser
	prediction Prediction
}

// NewEvaluator returns an evaluator of the model.
func (m *Model) NewEvaluator() *Evaluator {
	e := &Evaluator{model: m, x: make([]float32, len(m.features.Fields)), times: schemas.TimeParser{Zone: m.zone}}
	if m.pair != nil {
		e.pair = m.pair.NewEvaluator()
	} else {
		e.density = m.density.NewEvaluator()
	}
	return e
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
	if err := e.encode(e.x, row, now); err != nil {
		return nil, err
	}
	if e.pair != nil {
		return e.prediction.ofPair(e.pair.At(e.x)), nil
	}
	return e.prediction.ofDensity(e.density.At(e.x)), nil
}

func (e *Evaluator) encode(x []float32, row schemas.Row, now time.Time) error {
	at, err := e.timeOf(row, now)
	if err != nil {
		return err
	}
	features := e.model.features
	features.Blank(x, at)
	for _, field := range row {
		// A target "y" must not fill a feature "Y".
		if e.model.hasRole(field.Name) {
			continue
		}
		if j := features.Index(field.Name); j >= 0 {
			var ok bool
			if x[j], ok = features.Fields[j].Encode(field.Value); !ok {
				return unreadableField(field, features.Fields[j].Wanted())
			}
		}
	}
	return nil
}

func (e *Evaluator) timeOf(row schemas.Row, now time.Time) (time.Time, error) {
	name := e.model.spec.Time
	if name == "" {
		return time.Time{}, nil
	}
	v := row.Get(name)
	if v.Kind == schemas.Missing {
		return now.In(e.model.zone), nil
	}
	at, ok := e.times.Parse(v)
	if !ok {
		return at, unreadableField(schemas.Field{Name: name, Value: v}, wantedTime)
	}
	return at, nil
}

// targetsOf returns a row's targets, with NaN for one that it lacks.
func (m *Model) targetsOf(row schemas.Row) (y [2]float64, err error) {
	for k, name := range m.spec.Target {
		switch v := row.Get(name); v.Kind {
		case schemas.Number:
			y[k] = v.Number
		case schemas.Missing:
			y[k] = math.NaN()
		default:
			return y, unreadableField(schemas.Field{Name: name, Value: v}, "a number")
		}
	}
	return y, nil
}

func unreadableField(f schemas.Field, wanted string) error {
	return schemas.Errorf(schemas.CodeBadRequest, "field %q: %s", f.Name, f.Value.WhyNot(wanted))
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
	if e.pair != nil {
		e.pair.Each(&e.matrix, func(i int, joint *pair.Joint) { visit(i, e.prediction.ofPair(joint)) })
		return
	}
	e.density.Each(&e.matrix, func(i int, d dist.Movable) { visit(i, e.prediction.ofDensity(d)) })
}
