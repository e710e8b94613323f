package density

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/batch/internal/density/target"
	"github.com/ogive-project/ogive/batch/internal/fold"
	"github.com/ogive-project/ogive/batch/internal/learner/boost"
	"github.com/ogive-project/ogive/batch/learn"
	"github.com/ogive-project/ogive/schemas"
)

const (
	// pilotRows is the most rows that the pilot looks at, which keeps it to a few
	// percent of a fit's time. It takes them in runs of pilotRun neighbours, several times
	// the longest lag that fold.Serial tests.
	pilotRows = 6000
	pilotRun  = 125
	// pilotHeldOut rows tell two transforms apart to about 0.01 nats.
	pilotHeldOut = 1000
	pilotFolds   = 3
	// pilotBlocks gives each of the pilot's folds ten blocks of neighbours.
	pilotBlocks = 30
	// huberQuartiles is where Huber's loss turns linear, in upper quartiles of the
	// residuals' sizes. That is 2.5 standard deviations of a normal.
	huberQuartiles = 2.2
	// Each offset of a transform must gain offsetCost nats a row, which is about
	// the noise of the comparison, and offsetNats in all, as in Schwarz's criterion.
	offsetCost = 0.008
	offsetNats = 3
)

var pilotRole = role{
	candidates: []candidate{{Learner: boost.Name, Params: learn.Params{Rate: 0.25, Rounds: 60}}, lassoCandidate},
	work:       0.01,
}

// pilotFit is what a quick regression on one scale says of held-out rows.
type pilotFit struct {
	transform target.Transform
	// rows are in the order of the table, and the other slices go with them.
	// The residuals and their sizes are drawn in to within ±1.
	rows                      []int32
	guesses, residuals, sizes []float64
	// typical is the upper quartile of the residuals' true sizes.
	typical float64
}

// serial reports whether neighbours' residuals are alike.
func (p *pilotFit) serial() bool { return fold.Serial(p.residuals) || fold.Serial(p.sizes) }

// pilot makes the choices that precede a cold fit, from quick regressions on
// some of the rows: the transform, whether neighbours must share a fold, and
// whether the rows come in groups.
func (f *fitter) pilot() error {
	l, lineage := &f.model.Layout, &f.model.Lineage
	rows := slices.DeleteFunc(f.smoothRows(f.distinct), func(row int32) bool { return l.Step == 0 && l.IsPile(f.Y[row]) })
	if len(rows) < 2*pilotFolds {
		rows = f.distinct
	}
	y, p := schemas.Take(f.Y, rows), f.pilotPlan(rows)
	candidates := l.Candidates(y, false)
	best, err := f.fitPilot(candidates[0], p, nil)
	if err != nil {
		return err
	}
	if f.spec.Start != uniform {
		if f.Timed || f.groups == nil && best.serial() {
			candidates = l.Candidates(y, true)
		}
		if best, err = f.chooseTransform(candidates, best, p); err != nil {
			return err
		}
		l.Transform = best.transform
	}
	serial := f.Timed || best.serial()
	if f.groups == nil && f.spec.Start != uniform {
		if f.found, err = f.findGroups(rows); err != nil {
			return err
		}
	}
	if f.found != nil {
		// In a file that is sorted by group, neighbours are alike for that reason alone.
		numbers := f.groupsOf(f.found.Key)
		best.residuals, best.sizes = withinGroups(best.residuals, best.rows, numbers), withinGroups(best.sizes, best.rows, numbers)
		if serial = f.Timed || best.serial(); serial && f.blocksHold(numbers) {
			f.found = nil
		}
	}
	lineage.Delta, lineage.Scheme = float32(huberQuartiles*best.typical), f.scheme(serial)
	return nil
}

// pilotPlan holds out blocks of neighbours, so that the regressions cannot
// hide serial dependence by learning it.
func (f *fitter) pilotPlan(rows []int32) *plan {
	scheme := fold.Scheme{Folds: pilotFolds, Block: 1, Seed: f.spec.Seed}
	if ranks, count := f.groupRanks(rows); count > 0 {
		return pilotSplits(scheme, rows, ranks)
	}
	if len(rows) > pilotRows {
		const runs = pilotRows / pilotRun
		var chosen []int32
		for run := range runs {
			chosen = append(chosen, rows[run*len(rows)/runs:][:pilotRun]...)
		}
		rows = chosen
	}
	positions := make([]int64, len(f.Y))
	for i, row := range rows {
		positions[row] = int64(i)
	}
	scheme.Block = int64(max(len(rows)/pilotBlocks, 1))
	return pilotSplits(scheme, rows, positions)
}

// pilotSplits returns the plan of as many of the scheme's folds as hold out enough rows.
func pilotSplits(scheme fold.Scheme, rows []int32, numbers []int64) *plan {
	folds := min(1+pilotFolds*pilotHeldOut/len(rows), pilotFolds)
	return newPlan(scheme.Splits(rows, numbers)[:folds], len(numbers))
}

// fitPilot regresses the transformed targets on the given columns, or on all if that is nil.
func (f *fitter) fitPilot(transform target.Transform, p *plan, columns []int) (*pilotFit, error) {
	y := make([]float32, len(f.Y))
	for _, row := range slices.Concat(p.splits[0].Train, p.splits[0].Valid) {
		t, _ := transform.Apply(f.Y[row])
		y[row] = float32(min(max(t, -1e6), 1e6))
	}
	task := learn.Task{Data: f.features, Features: columns, Y: y, Outputs: 1, Weights: f.rowWeights, Loss: learn.Huber, Delta: 2}
	c := f.newBlendFit(pilotRole, task, p, nil)
	if err := c.run(len(p.splits)); err != nil {
		return nil, err
	}
	t, held := &pilotFit{transform: transform, rows: slices.Sorted(slices.Values(p.rows))}, c.heldOut()
	residuals, sizes := make([]float64, len(t.rows)), make([]float64, len(t.rows))
	for i, row := range t.rows {
		t.guesses = append(t.guesses, float64(held.at(row, own)[0]))
		residuals[i] = float64(y[row]) - t.guesses[i]
		sizes[i] = math.Abs(residuals[i])
	}
	t.typical = max(slices.Sorted(slices.Values(sizes))[len(sizes)*3/4], 0.05)
	for i, r := range residuals {
		residuals[i], sizes[i] = math.Tanh(r/t.typical), math.Tanh(sizes[i]/t.typical)
	}
	t.residuals, t.sizes = residuals, sizes
	return t, nil
}

// chooseTransform returns a pilot fit on the best scale. The plain fit ranks the
// rows well enough to find the likeliest curve, but only a fit on that curve's
// own scale compares fairly with it.
func (f *fitter) chooseTransform(candidates []target.Transform, plain *pilotFit, p *plan) (*pilotFit, error) {
	scores, err := f.scoreTransforms(candidates, plain)
	if err != nil {
		return nil, err
	}
	leader := floats.MaxIdx(scores)
	if leader == 0 {
		return plain, nil
	}
	curved, err := f.fitPilot(candidates[leader], p, nil)
	if err != nil {
		return nil, err
	}
	again, err := f.scoreTransforms(candidates, curved)
	if err != nil {
		return nil, err
	}
	winner := floats.MaxIdx(again)
	if winner == 0 || again[winner] < scores[0] {
		return plain, nil
	}
	// The scales are standardised alike, so the fit's findings carry over.
	curved.transform = candidates[winner]
	return curved, nil
}

// scoreTransforms returns each transform's mean log score on the pilot's rows,
// less a cost on each offset that it has.
func (f *fitter) scoreTransforms(candidates []target.Transform, t *pilotFit) ([]float64, error) {
	order := sortedBy(len(t.rows), func(i int) float64 { return t.guesses[i] })
	y := schemas.Take(f.Y, schemas.Take(t.rows, order))
	scores, cost := make([]float64, len(candidates)), offsetCost+offsetNats/float64(len(y))
	return scores, f.pool.Each(len(candidates), func(k int) {
		scores[k] = candidates[k].Score(y, f.model.Layout.Step) - cost*float64(candidates[k].Offsets())
	})
}
