package pair

import (
	"iter"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/batch/internal/density"
	"github.com/ogive-project/ogive/copula"
)

// Evaluator holds the memory with which one goroutine asks a model about one
// row after another.
type Evaluator struct {
	model      *Model
	posterior  *copula.Evaluator
	series     []*density.Evaluator
	covariates []float64
	gaussians  [2]rounded
	joint      Joint
}

// NewEvaluator returns an evaluator of the model.
func (m *Model) NewEvaluator() *Evaluator {
	e := &Evaluator{model: m, posterior: m.Posterior.NewEvaluator(), covariates: make([]float64, len(m.Design))}
	for _, margin := range m.series {
		e.series = append(e.series, margin.NewEvaluator())
	}
	e.joint.copula.views = views(m.family)
	return e
}

// At returns the joint distribution at a row of features, without allocating.
// It is valid until the evaluator's next call.
func (e *Evaluator) At(x []float32) *Joint {
	e.model.Design.encode(e.covariates, x)
	if len(e.series) > 0 {
		return e.join(e.series[0].At(x), e.series[1].At(x))
	}
	return e.join(e.gaussian(0), e.gaussian(1))
}

func (e *Evaluator) gaussian(k int) dist.Movable {
	d := &e.gaussians[k]
	if *d = (rounded{newNormal(e.posterior.Margin(k, e.covariates)), e.model.Lattices[k]}); d.Step > 0 {
		return d
	}
	return &d.normal
}

// Each visits the joint distribution at every row of x, in order. It gives the
// same values as At, faster.
func (e *Evaluator) Each(x *feature.Matrix, visit func(i int, j *Joint)) {
	if len(e.series) == 0 {
		for i := range x.Rows {
			visit(i, e.At(x.Row(i)))
		}
		return
	}
	next, stop := iter.Pull(func(yield func(dist.Movable) bool) {
		wanted := true
		e.series[1].Each(x, func(_ int, d dist.Movable) { wanted = wanted && yield(d) })
	})
	defer stop()
	e.series[0].Each(x, func(i int, first dist.Movable) {
		second, _ := next()
		e.model.Design.encode(e.covariates, x.Row(i))
		visit(i, e.join(first, second))
	})
}

func (e *Evaluator) join(first, second dist.Movable) *Joint {
	j := &e.joint
	fresh := j.raw[0] == nil
	j.raw, j.margins = [2]dist.Movable{first, second}, [2]dist.Distribution{first, second}
	if fresh || e.model.Posterior.Report.Calibration != copula.Constant {
		draws := e.posterior.Taus(e.covariates)
		mean, lo, hi := copula.Summarize(draws)
		j.mean = mean
		j.lo, j.hi = e.model.widen(mean, lo, hi)
		j.copula.match(draws, mean)
	}
	return j
}
