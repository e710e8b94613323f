package joint

import (
	"iter"
	"math"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/batch/internal/density"
	"github.com/ogive-project/ogive/copula"
)

// Evaluator holds the memory with which one goroutine asks a model about one
// row after another.
type Evaluator struct {
	joint   Joint
	margins []dist.Movable

	// These serve series margins: their evaluators, and their own features.
	series  []*density.Evaluator
	columns [][]int
	own     []feature.Matrix
	// These serve Gaussian margins.
	posterior *copula.Evaluator
	gaussians [2]rounded
}

// NewEvaluator returns an evaluator of the model.
func (m *Model) NewEvaluator() *Evaluator {
	e := &Evaluator{joint: newJoint(&m.record), margins: make([]dist.Movable, len(m.Targets)), own: make([]feature.Matrix, len(m.series))}
	for k, margin := range m.series {
		e.series, e.columns = append(e.series, margin.NewEvaluator()), append(e.columns, m.columns(k))
	}
	if len(m.series) == 0 {
		e.posterior = m.posterior().NewEvaluator()
	}
	return e
}

// Each visits every row of x in order, with the model's own margins there and the
// joint distribution, whose Margins the visitor sets. Both stay valid until the
// evaluator moves on, as long as x does. A single row allocates nothing.
func (e *Evaluator) Each(x *feature.Matrix, visit func(i int, margins []dist.Movable, j *Joint)) {
	if x.Rows > 1 && len(e.series) > 0 {
		e.eachInBlocks(x, visit)
		return
	}
	for i := range x.Rows {
		e.joint.moveTo(x.Row(i))
		for k, margin := range e.series {
			e.margins[k] = margin.At(take(&e.own[k], x, nil, e.columns[k]).Row(i))
		}
		if e.posterior != nil {
			e.setGaussians(x.Row(i), x.Levels)
		}
		visit(i, e.margins, &e.joint)
	}
}

func (e *Evaluator) setGaussians(row []float32, levels []int) {
	r, covariates := e.joint.record, e.joint.encoded()
	for k := range e.gaussians {
		mean, sd := e.posterior.Margin(k, covariates)
		d := &e.gaussians[k]
		*d, e.margins[k] = rounded{newNormal(mean, math.Hypot(sd, r.unknownSpread(k, row, levels))), r.Lattices[k]}, d
		if d.Step == 0 {
			e.margins[k] = &d.normal
		}
	}
}

// eachInBlocks runs the series margins in step, each over whole blocks of rows.
func (e *Evaluator) eachInBlocks(x *feature.Matrix, visit func(i int, margins []dist.Movable, j *Joint)) {
	next := make([]func() (dist.Movable, bool), len(e.series))
	for k, margin := range e.series {
		var stop func()
		next[k], stop = iter.Pull(func(yield func(dist.Movable) bool) {
			wanted := true
			margin.Each(take(&e.own[k], x, nil, e.columns[k]), func(_ int, d dist.Movable) { wanted = wanted && yield(d) })
		})
		defer stop()
	}
	for i := range x.Rows {
		for k := range next {
			e.margins[k], _ = next[k]()
		}
		e.joint.moveTo(x.Row(i))
		visit(i, e.margins, &e.joint)
	}
}
