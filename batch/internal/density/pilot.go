package density

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/batch/internal/density/target"
	"github.com/ogive-project/ogive/batch/internal/fold"
	"github.com/ogive-project/ogive/batch/internal/learner/boost"
	"github.com/ogive-project/ogive/batch/learn"
)

const (
	// The pilot looks at up to pilotRows rows, in runs of pilotRun neighbours,
	// and holds out a third of them or pilotHeldOut, whichever is more.
	pilotRows, pilotRun, pilotHeldOut = 6000, 125, 1000
	pilotFolds, pilotBlocks           = 3, 30
)

var pilotRole = role{
	candidates: []candidate{{Learner: boost.Name, Params: learn.Params{Rate: 0.25, Rounds: 60}}, lassoCandidate},
	work:       0.01,
}

// trial is what a quick regression on one scale says of held-out rows.
type trial struct {
	transform target.Transform
	// rows are in the order of the table, and guesses go with them.
	rows    []int32
	guesses []float64
	// typical is the upper quartile of the residuals' sizes, and serial says
	// that neighbours' residuals are alike.
	typical float64
	serial  bool
}

// pilot makes the choices that precede a cold fit, from quick regressions on
// some of the rows: the transform, and whether neighbours must share a fold.
func (f *fitter) pilot() error {
	l, lineage := &f.model.Layout, &f.model.Lineage
	rows := slices.DeleteFunc(f.smoothRows(f.distinct), func(row int32) bool { return l.Step == 0 && l.IsPile(f.Y[row]) })
	if len(rows) < 2*pilotFolds {
		rows = f.distinct
	}
	y, p := take(f.Y, rows), f.pilotPlan(rows)
	candidates := l.Candidates(y, false)
	best, err := f.try(candidates[0], p)
	if err != nil {
		return err
	}
	if f.spec.Start != uniform {
		if f.Timed || best.serial {
			candidates = l.Candidates(y, true)
		}
		if best, err = f.chooseTransform(candidates, best, p); err != nil {
			return err
		}
		l.Transform = best.transform
	}
	// Huber's loss turns linear at about 2.5 standard deviations of a normal.
	lineage.Delta, lineage.Scheme = float32(2.2*best.typical), f.scheme(f.Timed || best.serial)
	return nil
}

// pilotPlan holds out blocks of neighbours, so that the regressions cannot
// hide serial dependence by learning it.
func (f *fitter) pilotPlan(rows []int32) *plan {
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
	scheme := fold.Scheme{Folds: pilotFolds, Block: int64(max(len(rows)/pilotBlocks, 1)), Seed: f.spec.Seed}
	folds := min(1+pilotFolds*pilotHeldOut/len(rows), pilotFolds)
	return newPlan(scheme.Splits(rows, positions)[:folds], len(f.Y))
}

func (f *fitter) try(transform target.Transform, p *plan) (*trial, error) {
	y := make([]float32, len(f.Y))
	for _, row := range slices.Concat(p.splits[0].Train, p.splits[0].Valid) {
		t, _ := transform.Apply(f.Y[row])
		y[row] = float32(min(max(t, -1e6), 1e6))
	}
	task := learn.Task{Data: f.features, Y: y, Outputs: 1, Weights: f.rowWeights, Loss: learn.Huber, Delta: 2}
	c := f.newContest(pilotRole, task, p, nil)
	if err := c.run(len(p.splits)); err != nil {
		return nil, err
	}
	t, held := &trial{transform: transform, rows: slices.Sorted(slices.Values(p.rows))}, c.heldOut()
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
	t.serial = fold.Serial(residuals) || fold.Serial(sizes)
	return t, nil
}

// chooseTransform returns a trial on the best scale. The first trial ranks the
// rows well enough to find the likeliest curve, but only a trial on that curve's
// own scale does it justice.
func (f *fitter) chooseTransform(candidates []target.Transform, plain *trial, p *plan) (*trial, error) {
	scores, err := f.scoreTransforms(candidates, plain)
	if err != nil {
		return nil, err
	}
	leader := floats.MaxIdx(scores)
	if leader == 0 {
		return plain, nil
	}
	curved, err := f.try(candidates[leader], p)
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
	// The scales are standardised alike, so the trial's findings carry over.
	curved.transform = candidates[winner]
	return curved, nil
}

// scoreTransforms returns each transform's mean log score on the trial's rows,
// less a toll on each offset that it has.
func (f *fitter) scoreTransforms(candidates []target.Transform, t *trial) ([]float64, error) {
	order := make([]int32, len(t.rows))
	for i := range order {
		order[i] = int32(i)
	}
	slices.SortStableFunc(order, func(a, b int32) int { return cmp.Compare(t.guesses[a], t.guesses[b]) })
	y := take(f.Y, take(t.rows, order))
	scores, toll := make([]float64, len(candidates)), 0.008+3/float64(len(y))
	return scores, f.pool.Each(len(candidates), func(k int) {
		scores[k] = candidates[k].Score(y, f.model.Layout.Step) - toll*float64(candidates[k].Offsets())
	})
}
