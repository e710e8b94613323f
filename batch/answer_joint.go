package batch

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/internal/joint"
	"github.com/ogive-project/ogive/copula"
	"github.com/ogive-project/ogive/schemas"
)

// jointQuestion is the part of a question that names targets.
type jointQuestion struct {
	given   *joint.Condition
	lo, hi  []float64 // the rectangle
	weights []float64 // the portfolio
	mc      joint.MonteCarlo
}

// findTarget returns the index of the target that an option names.
func findTarget(targets schemas.Names, option, name string) (int, error) {
	k := targets.Index(name)
	if k < 0 {
		names := strings.Join(targets[:len(targets)-1], ", ") + " and " + targets[len(targets)-1]
		return 0, schemas.Errorf(schemas.CodeBadRequest, "%s names %.80q, but the targets are %s", option, name, strings.TrimPrefix(names, " and "))
	}
	return k, nil
}

// findTargets resolves the targets that the query's options name.
func (q *question) findTargets() (err error) {
	targets := q.model.spec.Target
	if q.mc.Draws = q.Draws; q.Seed != nil {
		q.mc.Seed = q.random(0).Uint64()
	}
	if q.JointGrid > 0 && len(targets) > 2 {
		return schemas.Errorf(schemas.CodeBadRequest, "joint_grid needs a model with two targets, and this one has %d; ask for samples", len(targets))
	}
	if q.Given != nil {
		q.given = &joint.Condition{Op: q.Given.Op, Value: q.Given.Value}
		if q.given.Target, err = findTarget(targets, "given", q.Given.Target); err != nil {
			return err
		}
	}
	if q.Rectangle != nil {
		q.lo, q.hi = slices.Repeat([]float64{math.Inf(-1)}, len(targets)), slices.Repeat([]float64{math.Inf(1)}, len(targets))
	}
	for name, side := range q.Rectangle {
		k, err := findTarget(targets, "rectangle", name)
		if err != nil {
			return err
		}
		q.lo[k], q.hi[k] = max(q.lo[k], side.Lo), min(q.hi[k], side.Hi)
	}
	if q.Portfolio != nil {
		q.weights, err = PortfolioWeights(targets, q.Portfolio)
	}
	return err
}

// answerPrediction fills in the whole answer at one row, for any number of targets.
// It scores the targets of y that are not NaN, and draws samples if rng is set.
func (q *question) answerPrediction(a *schemas.Answer, p *Prediction, y []float64, rng *rand.Rand) {
	if p.Targets() == 1 {
		q.answerTarget(a, p.Margin(0), y[0], rng)
	} else {
		q.answerJoint(a, p, y, rng)
	}
	if q.weights != nil {
		a.Portfolio = q.answerSum(p.Portfolio(q.weights, MonteCarlo(q.mc)), PortfolioValue(q.weights, y), rng)
	}
}

func (q *question) answerJoint(a *schemas.Answer, p *Prediction, y []float64, rng *rand.Rand) {
	j, names, block := p.together(), q.model.spec.Target, &q.numbers
	a.Margins = make(map[string]*schemas.Answer, len(names))
	for k, name := range names {
		a.Margins[name] = new(schemas.Answer)
		q.answerTarget(a.Margins[name], p.Margin(k), y[k], nil)
		for other := k + 1; other < len(names); other++ {
			pair := j.Pair(k, other)
			pair.Targets = [2]string{name, names[other]}
			a.Pairs = append(a.Pairs, pair)
		}
	}
	if len(names) == 2 {
		pair := &a.Pairs[0]
		a.Tau, a.TauLo, a.TauHi, a.TailDependence, a.Pairs = &pair.Tau, &pair.TauLo, &pair.TauHi, &pair.TailDependence, nil
	}
	if len(slices.DeleteFunc(slices.Clone(y), math.IsNaN)) > 1 {
		logCopula := p.LogCopula(y)
		a.LogPDF, a.LogCopula = block.add(p.logMargins(y)+logCopula), block.add(logCopula)
	}
	if q.Rectangle != nil {
		together, bound, apart := j.Rectangle(q.lo, q.hi, q.mc)
		if a.Probability, a.ProbabilityIndependent = block.add(together), block.add(apart); bound > 0 {
			a.Error = &schemas.SimulationError{Draws: q.mc.Points(), Probability: block.add(bound)}
		}
	}
	if q.JointGrid > 0 {
		a.JointGrid = jointGridOf(p, q.JointGrid)
	}
	a.Samples = q.sampleRows(j, nil, rng)
	if q.given != nil {
		a.Conditional = q.answerGiven(p, y, rng)
	}
}

// sampleRows returns joint draws, or nil if rng is.
func (q *question) sampleRows(j *joint.Joint, given *joint.Condition, rng *rand.Rand) *schemas.Samples {
	if rng == nil {
		return nil
	}
	rows := slices.Collect(slices.Chunk(make([]float64, q.Samples*len(j.Margins)), len(j.Margins)))
	j.Sample(rows, given, rng)
	return &schemas.Samples{Rows: rows}
}

// answerGiven describes the other targets, and any portfolio, under the query's condition.
func (q *question) answerGiven(p *Prediction, y []float64, rng *rand.Rand) (a *schemas.Answer) {
	j := p.together()
	if other := 1 - q.given.Target; p.Targets() == 2 {
		a = q.answerSum(j.Sum(p.only(other), q.given, q.mc), y[other], rng)
	} else {
		a = &schemas.Answer{Margins: make(map[string]*schemas.Answer), Samples: q.sampleRows(j, q.given, rng)}
		for k, name := range q.model.spec.Target {
			if k != q.given.Target {
				a.Margins[name] = q.answerSum(j.Sum(p.only(k), q.given, q.mc), y[k], nil)
			}
		}
	}
	if q.weights != nil {
		a.Portfolio = q.answerSum(j.Sum(q.weights, q.given, q.mc), PortfolioValue(q.weights, y), rng)
	}
	return a
}

// answerSum is answerTarget for a distribution that may have been simulated, whose error it then states.
func (q *question) answerSum(d dist.Distribution, y float64, rng *rand.Rand) *schemas.Answer {
	a := new(schemas.Answer)
	q.answerTarget(a, d, y, rng)
	if simulated, ok := d.(*joint.Simulated); ok {
		a.Error = q.errorOf(a, simulated, y)
	}
	return a
}

// errorOf bounds the errors of a simulated answer: by the spread among the
// replicates, plus what all of them share. That is the interpolation of the margins
// and of the sum, and the integration of moments and shortfalls.
func (q *question) errorOf(a *schemas.Answer, d *joint.Simulated, y float64) *schemas.SimulationError {
	const integration = 0.005 // of a figure's distance from the median, as package dist has it
	plain, median := question{Query: &schemas.Query{Quantiles: q.Quantiles, Shortfall: q.Shortfall}}, d.Quantile(0.5)
	var replicates [copula.Replicates]schemas.Answer
	for r, replicate := range d.Replicates() {
		plain.answerTarget(&replicates[r], replicate, y, nil)
	}
	bound := func(shared float64, figure func(*schemas.Answer) float64) float64 {
		var figures [copula.Replicates]float64
		for r := range figures {
			figures[r] = figure(&replicates[r])
		}
		return schemas.Finite(copula.SimulationError(&figures) + math.Abs(shared))
	}
	interpolation := 2 * dist.InterpolationError(q.mc.Points())
	e := &schemas.SimulationError{
		Draws: q.mc.Points(),
		Mean:  new(bound((interpolation+integration)**a.SD, func(a *schemas.Answer) float64 { return *a.Mean })),
		SD:    new(bound((interpolation+2*integration)**a.SD, func(a *schemas.Answer) float64 { return *a.SD })),
	}
	for l, v := range a.Quantiles {
		e.Quantiles = append(e.Quantiles, bound(interpolation*(v-median), func(a *schemas.Answer) float64 { return a.Quantiles[l] }))
	}
	for l, v := range a.Shortfall {
		e.Shortfall = append(e.Shortfall, bound((interpolation+integration)*(v-median), func(a *schemas.Answer) float64 { return a.Shortfall[l] }))
	}
	if a.CDF != nil {
		e.CDF = new(bound(d.CDF(y+interpolation*(y-median))-*a.CDF, func(a *schemas.Answer) float64 { return *a.CDF }))
	}
	return e
}

func jointGridOf(p *Prediction, n int) *schemas.JointGrid {
	g := &schemas.JointGrid{Y1: dist.Grid(p.Margin(0), n), Y2: dist.Grid(p.Margin(1), n)}
	g.PDF = make([][]float64, len(g.Y1))
	for i, y1 := range g.Y1 {
		g.PDF[i] = make([]float64, len(g.Y2))
		for j, y2 := range g.Y2 {
			g.PDF[i][j] = schemas.Finite(math.Exp(p.LogProb([]float64{y1, y2})))
		}
	}
	return g
}
