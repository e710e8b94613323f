package forecast

import (
	"math"
	"math/bits"
	"slices"

	"github.com/ogive-project/ogive/batch/internal/history/anchor"
	"github.com/ogive-project/ogive/schemas"
)

const (
	// regressionExamples is how many examples are enough for the anchor.
	regressionExamples = 20_000
	// The rows are cut into so many blocks of time for each fold.
	blocksToFold = 3
)

// fitRegressions fits each target's anchor and scale. Memoryless targets then share
// one scale's coefficients: each alone has too few shocks to find them, and their
// differences would make the ratio of two scales wander.
func (f *fitter) fitRegressions(all []example) error {
	m := f.model
	var pooled []anchor.Example
	var memoryless []*Target
	for k := range m.Targets {
		t := &m.Targets[k]
		examples, err := f.summarize(k, all)
		if err != nil {
			return err
		}
		regression, heldOut := anchor.Fit(examples, len(m.Seasons))
		if t.Regression = *regression; k == 0 {
			m.Errors = stepErrors(examples, heldOut, m.Horizon)
		}
		if t.isSmallCount(examples) {
			t.Frame = Plain
		} else if regression.Memoryless && len(m.Targets) > 1 {
			memoryless, pooled = append(memoryless, t), append(pooled, schemas.Take(examples, evenly(len(examples), 2*regressionExamples/len(m.Targets)))...)
		}
	}
	if len(memoryless) > 1 {
		shared, _ := anchor.FitVolatility(pooled, len(m.Seasons))
		for _, t := range memoryless {
			t.Regression = *shared
		}
	}
	return nil
}

// summarize returns what the history says of a target, at enough of the examples.
func (f *fitter) summarize(k int, all []example) ([]anchor.Example, error) {
	m, t := f.model, &f.model.Targets[k]
	var chosen []example
	for _, i := range evenly(len(all), regressionExamples) {
		if e := all[i]; e.visible > 0 && !math.IsNaN(f.Y[k][e.row]) {
			chosen = append(chosen, e)
		}
	}
	examples := make([]anchor.Example, len(chosen))
	err := f.eachByHistory(m, chosen, func(e *Encoder, i int, fresh bool) {
		row, example := chosen[i].row, &examples[i]
		if fresh {
			e.startTarget(k, f.series[f.Entity[row]], int(chosen[i].visible), int(chosen[i].reach))
		}
		factor := m.factor(k, f.Times[row])
		if e.windows[k].Len() == 0 || factor < closedFactor {
			return
		}
		e.windows[k].Summarize(&example.Summary, e.lead(f.Times[row]), t.Unit)
		example.Y, example.Weight, example.Fold = f.Y[k][row]/factor, 1, i*blocksToFold*anchor.Folds/len(chosen)%anchor.Folds
		if f.Weights != nil {
			example.Weight = f.Weights[row]
		}
	})
	return slices.DeleteFunc(examples, func(e anchor.Example) bool { return e.Weight == 0 }), err
}

func (t *Target) isSmallCount(examples []anchor.Example) bool {
	small := 0
	for i := 0; t.Support.Step > 0 && i < len(examples); i++ {
		if _, scale := t.Regression.At(&examples[i].Summary); scale < t.Support.Step {
			small++
		}
	}
	return float64(small) > smallCountShare*float64(len(examples))
}

// smallCountShare is the share of examples whose scale is under one step of the
// lattice, above which a target is taken as a small count.
const smallCountShare = 0.75

// stepErrors returns the anchors' mean errors within the horizon. Steps after
// the fourth are taken together, two groups to each doubling. Errors are summed
// relative to their entity's spread, since in a panel of mixed sizes the sampled
// steps of the largest entity would otherwise decide.
func stepErrors(examples []anchor.Example, anchors []float64, horizon int) (errors []schemas.StepError) {
	type sums struct{ steps, model, naive, weight float64 }
	var groups [64]sums
	var spread, total float64
	for i := range examples {
		e := &examples[i]
		steps := uint(e.Steps + 0.5)
		if steps > uint(horizon) || e.Values <= shortSteps && e.Values < 2*horizon {
			continue
		}
		relative := func(forecast float64) float64 { return e.Weight * min(math.Abs(e.Y-forecast)/e.Spread(), maxError) }
		shift := max(bits.Len(steps-1)-2, 0)
		g := &groups[2*shift+int((steps-1)>>shift)]
		*g = sums{g.steps + e.Weight*e.Steps, g.model + relative(anchors[i]), g.naive + relative(e.Naive), g.weight + e.Weight}
		spread, total = spread+e.Weight*e.Spread(), total+e.Weight
	}
	for _, g := range groups {
		if unit := spread / total / g.weight; g.weight > 0 {
			errors = append(errors, schemas.StepError{Step: int(g.steps/g.weight + 0.5), Model: g.model * unit, SeasonalNaive: g.naive * unit})
		}
	}
	return errors
}
