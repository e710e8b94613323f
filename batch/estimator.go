package batch

import (
	"context"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/batch/internal/density"
	"github.com/ogive-project/ogive/batch/internal/joint"
	"github.com/ogive-project/ogive/schemas"
)

// estimator is a fitted distribution of the targets, given encoded features.
// It is immutable, and safe for concurrent use.
type estimator interface {
	newEvaluator() estimatorEvaluator
	// describe fills in the estimator's part of a description.
	describe(d *schemas.Description)
	MarshalBinary() ([]byte, error)
}

// estimatorEvaluator is one goroutine's memory for asking an estimator.
type estimatorEvaluator interface {
	// each sets p to the distribution at every row of x in turn, and calls visit.
	each(x *feature.Matrix, p *Prediction, visit func(i int))
}

// trainingSet is what an estimator learns from, oldest row first.
type trainingSet struct {
	x        *feature.Matrix
	features *feature.Set
	// y has a column for each target.
	y [][]float64
	// weights and numbers are nil or by row, as in [Options].
	weights []float64
	numbers []int64
	// timed says that the rows are sorted by event time.
	timed bool
	// counts is nil, or says how many observations each row stands for.
	counts []float64
	// uses says which columns of x each part of a model of several targets
	// reads. If it is nil, all read all.
	uses *columnUses
}

// columnUses lists columns of a feature matrix.
type columnUses = joint.Uses

// fitEstimator fits the estimator that suits the spec's targets. It starts from
// previous unless that is nil.
func fitEstimator(ctx context.Context, spec schemas.Spec, s trainingSet, previous estimator, o Options) (estimator, error) {
	if len(spec.Target) == 1 {
		from, _ := previous.(densityEstimator)
		m, _, err := density.Fit(ctx,
			density.Data{X: s.x, Names: s.features.Names(), Y: s.y[0], Weights: s.weights, Counts: s.counts, Numbers: s.numbers, Timed: s.timed},
			density.Options{Spec: spec, Previous: from.Model, Workers: o.Workers, Progress: o.Progress})
		return densityEstimator{m}, err
	}
	from, _ := previous.(jointEstimator)
	m, err := joint.Fit(ctx,
		joint.Data{
			X: s.x, Set: s.features, Targets: spec.Target, Y: s.y, Uses: s.uses,
			Weights: s.weights, Counts: s.counts, Numbers: s.numbers, Timed: s.timed,
		},
		joint.Options{Spec: spec, Previous: from.Model, Workers: o.Workers, Progress: o.Progress})
	return jointEstimator{m}, err
}

// loadEstimator reads what an estimator's MarshalBinary wrote, for features with
// the given numbers of levels.
func loadEstimator(b []byte, targets int, levels []int) (estimator, error) {
	if targets == 1 {
		m, err := density.Load(b, levels)
		return densityEstimator{m}, err
	}
	m, err := joint.Load(b, targets, levels)
	return jointEstimator{m}, err
}

type densityEstimator struct{ *density.Model }

func (m densityEstimator) newEvaluator() estimatorEvaluator {
	return densityEvaluator{m.NewEvaluator()}
}

func (m densityEstimator) describe(d *schemas.Description) {
	d.Density = new(m.Describe())
	d.Terms, d.Risk = d.Density.Terms, d.Density.Risk
}

type densityEvaluator struct{ *density.Evaluator }

func (e densityEvaluator) each(x *feature.Matrix, p *Prediction, visit func(i int)) {
	e.Each(x, func(i int, d dist.Movable) {
		p.setRaw(0, d)
		visit(i)
	})
}

type jointEstimator struct{ *joint.Model }

func (m jointEstimator) newEvaluator() estimatorEvaluator { return jointEvaluator{m.NewEvaluator()} }

func (m jointEstimator) describe(d *schemas.Description) {
	m.Describe(d)
	d.Terms, d.Risk = 1, []float64{-1} // a Gaussian margin is a start with only the constant term
	if first := d.Margins[0].Density; first != nil {
		d.Terms, d.Risk = first.Terms, first.Risk
	}
}

type jointEvaluator struct{ *joint.Evaluator }

func (e jointEvaluator) each(x *feature.Matrix, p *Prediction, visit func(i int)) {
	e.Each(x, func(i int, margins []dist.Movable, j *joint.Joint) {
		p.joint, j.Margins = j, p.margins
		for k, d := range margins {
			p.setRaw(k, d)
		}
		visit(i)
	})
}
