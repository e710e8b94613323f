package batch

import (
	"math"
	"math/rand/v2"
	"strings"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/schemas"
)

// jointQuestion is the part of a question that needs several targets.
type jointQuestion struct {
	given  int        // the target that Given names
	lo, hi [2]float64 // the rectangle
}

// findTarget returns the index of the target that an option names.
func findTarget(targets schemas.Names, option, name string) (int, error) {
	k := targets.Index(name)
	if k < 0 {
		return 0, schemas.Errorf(schemas.CodeBadRequest, "%s names %.80q, but the targets are %s", option, name, strings.Join(targets, " and "))
	}
	return k, nil
}

// findTargets resolves the targets that the query's options name.
func (q *question) findTargets() (err error) {
	targets := q.model.spec.Target
	if q.Given != nil {
		if q.given, err = findTarget(targets, "given", q.Given.Target); err != nil {
			return err
		}
	}
	q.lo, q.hi = [2]float64{math.Inf(-1), math.Inf(-1)}, [2]float64{math.Inf(1), math.Inf(1)}
	for name, side := range q.Rectangle {
		k, err := findTarget(targets, "rectangle", name)
		if err != nil {
			return err
		}
		q.lo[k], q.hi[k] = max(q.lo[k], side.Lo), min(q.hi[k], side.Hi)
	}
	return nil
}

func (q *question) answerJoint(a *schemas.Answer, p *Prediction, y []float64, rng *rand.Rand) {
	joint := p.Joint
	block := make(numbers, 0, 7)
	tau, lo, hi := joint.Tau()
	a.Tau, a.TauLo, a.TauHi = block.add(tau), block.add(lo), block.add(hi)
	a.TailDependence, a.Note = new(joint.Tails()), q.model.estimator.(pairEstimator).Note()
	a.Margins = make(map[string]*schemas.Answer, 2)
	for k, name := range q.model.spec.Target {
		a.Margins[name] = new(schemas.Answer)
		q.answerTarget(a.Margins[name], p.Margin(k), y[k], nil)
	}
	if !math.IsNaN(y[0] + y[1]) {
		a.LogPDF, a.LogCopula = block.add(joint.LogProb(y[0], y[1])), block.add(joint.LogCopula(y[0], y[1]))
	}
	if q.Rectangle != nil {
		together, apart := joint.Rectangle(q.lo, q.hi)
		a.Probability, a.ProbabilityIndependent = block.add(together), block.add(apart)
	}
	if q.JointGrid > 0 {
		a.JointGrid = jointGridOf(p, q.JointGrid)
	}
	if rng != nil {
		a.Samples = &schemas.Samples{Rows: make([][]float64, q.Samples)}
		for i := range a.Samples.Rows {
			a.Samples.Rows[i] = make([]float64, 2)
			p.Sample(a.Samples.Rows[i], rng)
		}
	}
	if q.Given != nil {
		a.Conditional = new(schemas.Answer)
		q.answerTarget(a.Conditional, joint.Given(q.given, q.Given.Op, q.Given.Value), y[1-q.given], rng)
	}
}

func jointGridOf(p *Prediction, n int) *schemas.JointGrid {
	g := &schemas.JointGrid{Y1: dist.Grid(p.Margin(0), n), Y2: dist.Grid(p.Margin(1), n)}
	g.PDF = make([][]float64, len(g.Y1))
	for i, y1 := range g.Y1 {
		g.PDF[i] = make([]float64, len(g.Y2))
		for j, y2 := range g.Y2 {
			g.PDF[i][j] = schemas.Finite(math.Exp(p.Joint.LogProb(y1, y2)))
		}
	}
	return g
}
