// Package mlp is a small multilayer perceptron, for smooth effects and
// interactions. Importing it registers the learner "mlp".
//
// It is the one built-in learner that takes a learn.Objective.
package mlp

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/ogive-project/ogive/batch/internal/kernel"
	"github.com/ogive-project/ogive/batch/internal/learner/input"
	"github.com/ogive-project/ogive/batch/internal/learner/sample"
	"github.com/ogive-project/ogive/batch/learn"
	"github.com/ogive-project/ogive/schemas"
)

// Name is the learner's registered name.
const Name = "mlp"

func init() { learn.Register(Name, Learner{}) }

// Learner is the learner that is registered under Name.
type Learner struct{}

// The sizes and rates of this learner were chosen on inner splits of the benchmark
// sets of docs/density.md, and on simulated data.
const (
	// maxValues, in rows times inputs, bounds a fit's inputs to about 64 MB.
	maxValues = 1 << 24
	// maxInputs and a constant fill whole vectors. The optimiser's cost grows as its square.
	maxInputs = 191
	// Many narrow layers fit better than a few wide ones of the same cost.
	hiddenLayers = 4
	// A hidden layer has narrowUnits, or wideUnits above wideRows rows.
	narrowUnits = 32
	wideUnits   = 48
	wideRows    = 30_000
	// A cold fit takes baseSteps up to baseRows rows, and more by the root of the rows beyond.
	baseSteps = 1200
	baseRows  = 16_000
	coldRate  = 0.016
	// A warm fit divides the steps and the rate by these.
	warmStepDivisor = 6
	warmRateDivisor = 5
	// sparsePenalty multiplies groupPenalty in the second try, which a network gets
	// if it stalls, or has fewer than safeRowsPerInput rows for each input.
	sparsePenalty    = 7
	safeRowsPerInput = 40
)

// batchRows returns the size of a batch for so many rows.
func batchRows(rows int) int {
	return min(rows, kernel.Pad(int(min(1.2*math.Sqrt(float64(rows)), 512)), block))
}

// withDefaults fills in the parameters for so many rows, and any warm model.
func withDefaults(p learn.Params, rows int, warm *model) learn.Params {
	steps, rate := baseSteps*max(1, math.Sqrt(float64(rows)/baseRows)), coldRate
	width, penalty := narrowUnits, 1.0
	if rows > wideRows {
		width = wideUnits
	}
	// Few rows are soon learned by heart.
	steps = min(steps, 100+8*float64(rows))
	if warm != nil {
		steps, rate, width, penalty = steps/warmStepDivisor, rate/warmRateDivisor, warm.Width, float64(warm.Penalty)
	}
	return learn.Params{
		Rounds:  cmp.Or(p.Rounds, int(math.Ceil(steps*float64(batchRows(rows))/float64(rows)))),
		Rate:    cmp.Or(p.Rate, rate),
		Size:    min(kernel.Pad(cmp.Or(p.Size, width), kernel.Lanes), maxWidth),
		Penalty: cmp.Or(p.Penalty, penalty),
	}
}

// Fit implements learn.Learner.
func (Learner) Fit(ctx context.Context, task learn.Task) (*learn.Result, error) {
	if task.Outputs > maxWidth {
		return nil, fmt.Errorf("the mlp learner takes at most %d outputs, not %d", maxWidth, task.Outputs)
	}
	rng := task.Rand()
	s := sample.Draw(&task, rng, maxValues/(min(input.Expect(&task), maxInputs)+task.Outputs))
	design := input.Choose(s, min(max(s.Train/4, 15), maxInputs))
	loss, scale := objective(s)
	start := &model{Inputs: design.Set, Shift: make([]float32, task.Outputs), Scale: scale}
	loss.Start(start.Shift)
	warm := start.continued(&task)
	params := withDefaults(task.Params, s.Train, warm)
	schedule := coldSchedule
	if warm != nil {
		start, schedule = warm, warmSchedule
	} else {
		start.randomise(params.Size, rng)
	}

	inputs := design.Matrix(len(start.Inputs) + 1)
	t := newTrainer(start, s, inputs, design.Scores, loss, params, rng)
	if err := t.run(ctx, schedule); err != nil {
		return nil, err
	}
	// A network that stalls, or has few rows for each input, may have fitted
	// noise. A sparse one then gets a try.
	suspect := t.stop == learn.Converged || len(task.Valid) > 0 && s.Train < safeRowsPerInput*len(start.Inputs)
	if suspect && warm == nil && task.Params.Penalty == 0 {
		params.Penalty = sparsePenalty
		sparse := newTrainer(start, s, inputs, design.Scores, loss, params, rng)
		if err := sparse.run(ctx, schedule); err != nil {
			return nil, err
		}
		if sparse.losses.Least() < t.losses.Least() {
			t = sparse
		}
	}
	return task.Result(t.best, t.params, (t.bestSteps*len(t.rows)+s.Train-1)/s.Train, t.stop), nil
}

// randomise draws the hidden layers. The last is zero, so the outputs start at Shift.
func (m *model) randomise(width int, rng *rand.Rand) {
	m.Width = width
	m.Layers = make([]schemas.Packed[float32], hiddenLayers+1)
	for l := range m.Layers {
		rows, columns := m.size(l)
		m.Layers[l] = make([]float32, rows*columns)
		if l == len(m.Layers)-1 {
			break
		}
		for i := range m.Layers[l] {
			spread := 1.4 / math.Sqrt(float64(rows))
			if isBias := i >= (rows-1)*columns; isBias {
				spread = 0.8
			}
			m.Layers[l][i] = float32(spread * rng.NormFloat64())
		}
	}
}

// clone returns a model with weights of its own.
func (m *model) clone() *model {
	c := *m
	c.Layers = slices.Clone(m.Layers)
	for l, weights := range m.Layers {
		c.Layers[l] = slices.Clone(weights)
	}
	return &c
}

func (m *model) finite() bool {
	return !slices.ContainsFunc(m.Layers, func(weights schemas.Packed[float32]) bool { return !learn.Finite(weights...) })
}
