package forecast

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/batch/internal/history"
	"github.com/ogive-project/ogive/batch/internal/history/anchor"
)

var missing = float32(math.NaN())

// Encoder describes entities' histories to an estimator. It holds one
// goroutine's memory, and allocates nothing once that has grown.
type Encoder struct {
	model *Model
	// training says that the rows are those that the model was fitted to.
	training bool
	grid     history.Grid
	// known says that there is a history. origin is the time of its latest row,
	// and gap the usual time between irregular rows.
	known  bool
	origin int64
	gap    float64
	// gaps is the share of the latest steps that had no row.
	gaps       float32
	windows    []anchor.Window
	values     [][]float64
	fields     []fieldPast
	surprises  [][]float64
	comovement []float32
	summary    anchor.Summary
}

// NewEncoder returns an encoder of the model.
func (m *Model) NewEncoder() *Encoder {
	n := len(m.Targets)
	return &Encoder{model: m, windows: make([]anchor.Window, n), values: make([][]float64, n), surprises: make([][]float64, n), fields: make([]fieldPast, len(m.Fields))}
}

// Start makes the first so many rows of s the history of the rows that follow.
// It copies what it needs of them.
func (e *Encoder) Start(s *history.Series, rows int) {
	e.startTargets(s, rows, e.model.Reach)
	e.startOthers()
}

// gapSteps is over how many of the latest steps the share of gaps is taken.
const gapSteps = 32

// startTargets reads the targets' history, over at most reach steps.
func (e *Encoder) startTargets(s *history.Series, rows, reach int) {
	e.startTarget(0, s, rows, reach)
	for k := 1; k < len(e.windows); k++ {
		e.setWindow(k, reach)
	}
}

// startTarget is startTargets for target k alone.
func (e *Encoder) startTarget(k int, s *history.Series, rows, reach int) {
	m := e.model
	e.grid.Set(m.clock, s, rows, reach, m.cycles)
	if e.known, e.gaps = rows > 0, 0; e.known {
		e.origin, e.gap = e.grid.Origin(), m.gapOf(s, rows)
	}
	e.setWindow(k, reach)
}

func (e *Encoder) setWindow(k, reach int) {
	m := e.model
	e.values[k] = e.grid.Values(e.values[k], k, reach, m.withoutDates(k))
	latest := e.values[k][:min(len(e.values[k]), gapSteps)]
	for _, v := range latest {
		if math.IsNaN(v) {
			e.gaps += 1 / float32(len(latest)*len(m.Targets))
		}
	}
	e.windows[k].Set(e.grid.Fill(e.values[k]), m.Seasons)
}

func (e *Encoder) startOthers() {
	for j := range e.fields {
		e.fields[j].set(&e.grid, len(e.windows)+j, &e.model.features.Fields[e.model.Fields[j].column])
	}
	if len(e.windows) > 1 {
		e.measureComovement()
	}
}

// closedFactor is the effect of a date below which its value says too little of
// an ordinary day to be scaled back up.
const closedFactor = 0.4

// withoutDates returns the function that takes the effects of recurring dates
// out of a target's values, latest first, or nil if it has none.
func (m *Model) withoutDates(k int) func(at int64, v float64) float64 {
	dates := m.Targets[k].Dates
	if dates == nil {
		return nil
	}
	wall := m.clock.Backward()
	return func(at int64, v float64) float64 {
		if factor := dates.Factor(wall.Date(at)); factor >= closedFactor {
			return v / factor
		}
		return math.NaN()
	}
}

// factor is the effect of recurring dates on a target at a time.
func (m *Model) factor(k int, at int64) float64 {
	if dates := m.Targets[k].Dates; dates != nil {
		return dates.Factor(m.clock.Date(at))
	}
	return 1
}

// lead is how far a time lies after the history.
func (e *Encoder) lead(at int64) history.Lead {
	if !e.known {
		return history.Lead{Steps: 1, Phase: 1}
	}
	return e.model.clock.Lead(e.origin, at, e.gap)
}

// Encode fills x, a row of the model's [Columns], for a row with the given
// features at a time after the history. It sets each target's placement.
func (e *Encoder) Encode(x, features []float32, at int64, placements []Placement) {
	m, lead := e.model, e.lead(at)
	x = append(x[:0], features...)
	if !e.known && m.Targets[0].Frame != Plain {
		// An entity's own effect, as learned beside its history, says nothing without it.
		for _, j := range m.keyColumns {
			x[j] = missing
		}
	}
	if x = append(x, float32(math.Log2(min(lead.Steps, 2*m.Targets[0].Regression.Farthest()))), e.gaps); !e.known {
		x[len(x)-2], x[len(x)-1] = missing, missing
	}
	for j := range e.fields {
		x = e.fields[j].appendFeatures(x, m.Fields[j], features[m.Fields[j].column], lead.Phase, m.Targets[0].Frame == Scaled)
	}
	var volatility float32
	for k := range m.Targets {
		first := len(x)
		x = e.appendTarget(x, k, at, lead, &placements[k])
		volatility += x[first] / float32(len(m.Targets))
	}
	if len(m.Targets) > 1 {
		x = append(append(x, volatility), e.comovement...)
	}
	// A tree would split on the sign of a rounding error, which differs between processors.
	const negligible = 1e-9
	for j := len(features); j < len(x); j++ {
		if x[j]*x[j] < negligible*negligible {
			x[j] = 0
		}
	}
	for _, j := range m.columns.hidden {
		x[j] = missing
	}
}

// appendTarget appends one target's columns, of which the first is its
// volatility, and places it.
func (e *Encoder) appendTarget(x []float32, k int, at int64, lead history.Lead, p *Placement) []float32 {
	t, w, factor := &e.model.Targets[k], &e.windows[k], e.model.factor(k, at)
	*p = Placement{Offset: t.Center * factor, Scale: t.Unit, Steps: lead.Steps}
	if w.Len() == 0 {
		for range anchor.CountFeatures(len(e.model.Seasons)) + 2 {
			x = append(x, missing)
		}
	} else {
		w.Summarize(&e.summary, lead, t.Unit)
		center, scale := t.Regression.At(&e.summary)
		p.Crossed = t.Support.crossed(w.Range())
		// Errors grow with the size of a date's effect, and so does the doubt about it.
		p.Offset, p.Scale = t.Support.clamp(center*factor, p.Crossed), math.Hypot(scale*max(factor, closedFactor), t.Support.Step/4)
		origin, unit := center, p.Scale
		switch t.Frame {
		case Shifted:
			unit = t.Unit
		case Plain:
			origin, unit = t.Center, t.Unit
		}
		level, spread := e.model.placeFeatures(t, p)
		x = append(w.AppendFeatures(x, &e.summary, origin, unit), float32(level), float32(spread))
		if t.Frame == Shifted {
			p.Scale = t.Unit * t.Regression.Beyond(lead.Steps)
		}
		if !e.training {
			p.Scale *= t.optimism(lead.Steps)
		}
	}
	if t.Dates != nil {
		x = append(x, float32(factor-1))
	}
	return x
}

// persistentOptimism is the share by which held-out errors understate far ones, where
// errors persist from step to step: examples in neighbouring folds then share them.
// It lifts the least coverage of 80% intervals on the benchmark's tasks by two points.
const persistentOptimism = 0.06

// optimism is how many times larger the errors are at new rows, so many steps ahead,
// than at those from which the estimator learned them.
func (t *Target) optimism(steps float64) float64 {
	optimism := t.Regression.Optimism * (1 + persistentOptimism*t.Dependence.persistence()*(1-1/steps))
	if t.Dates != nil {
		optimism *= t.Dates.Optimism
	}
	return optimism
}

// placeFeatures returns the columns for the anchor and the scale. A pure series
// is told only how far the anchor is from a bound, since its level and its unit
// would just mark the entity and the time.
func (m *Model) placeFeatures(t *Target, p *Placement) (level, spread float64) {
	if t.Frame == Scaled && !m.Covariates {
		return t.Support.nearness(p), t.Support.Step / p.Scale
	}
	return (p.Offset - t.Center) / t.Unit, math.Log2(p.Scale / t.Unit)
}

// comovementSteps is how many steps the running correlations read. The slower
// rate has 2% of its weight beyond them.
const comovementSteps = 256

// comovementWeights holds the root of each age's weight, at each rate.
var comovementWeights = func() (weights [len(comovementRates)][comovementSteps]float64) {
	for r, rate := range comovementRates {
		for age := range weights[r] {
			weights[r][age] = math.Sqrt(rate * math.Pow(1-rate, float64(age)))
		}
	}
	return weights
}()

// measureComovement finds the running correlations of the targets' standardised
// one-step errors.
func (e *Encoder) measureComovement() {
	const (
		prior  = 0.001 // the weight of an uncorrelated past, as a share of a full memory
		fewest = 10    // steps
	)
	for k := range e.surprises {
		if e.surprises[k] == nil {
			e.surprises[k] = make([]float64, 2*comovementSteps)
		}
		e.windows[k].Surprises(e.surprises[k][:comovementSteps])
	}
	e.comovement = e.comovement[:0]
	for r := range comovementRates {
		for k, memory := range e.surprises {
			own := floats.MulTo(memory[comovementSteps:], memory[:comovementSteps], comovementWeights[r][:])
			floats.Scale(1/math.Sqrt(floats.Dot(own, own)+prior), own)
			for j, other := range e.surprises[:k] {
				e.comovement = append(e.comovement, float32(floats.Dot(own, other[comovementSteps:])))
				if min(e.windows[j].Len(), e.windows[k].Len()) < fewest {
					e.comovement[len(e.comovement)-1] = missing
				}
			}
		}
	}
}
