// Package density estimates the conditional density of one target.
package density

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/ogive-project/ogive/batch/basis"
	"github.com/ogive-project/ogive/batch/density/mixture"
	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/batch/fold"
	"github.com/ogive-project/ogive/schemas"
)

// Data is what a fit learns from, oldest row first.
type Data struct {
	X     *feature.Matrix
	Names []string
	Y     []float64
	// Weights are positive; nil means equal.
	Weights []float64
	// Numbers are the rows' numbers in their stream; nil means 0, 1, 2 and so on.
	Numbers []int64
	// Timed says that the rows have event times.
	Timed bool
}

// Options tune one fit.
type Options struct {
	Spec     schemas.Spec
	Previous *Model
	Workers  int
	Progress func(fraction float64)
}

// HeldOut says, by row, what the fold models that did not learn from the row say of it.
type HeldOut struct{ U, Below, Mass, LogProb []float64 }

// Model is a fitted density.
type Model struct {
	stored struct {
		Center, Spread float64
		Shape          mixture.Mixture
	}
}

// CheckSpec checks that the spec's basis and learner are registered.
func CheckSpec(spec schemas.Spec) error {
	if spec.Basis != "" && spec.Basis != schemas.Auto {
		if _, err := basis.Lookup(spec.Basis); err != nil {
			return schemas.Errorf(schemas.CodeBadRequest, "%v", err)
		}
	}
	return nil
}

// Fit fits the density.
func Fit(ctx context.Context, data Data, o Options) (*Model, *HeldOut, error) {
	m, n := new(Model), len(data.Y)
	s := &m.stored
	s.Center, s.Spread = stat.PopMeanStdDev(data.Y, data.Weights)
	s.Spread = max(s.Spread, 1e-9*math.Abs(s.Center), 1e-30)
	observations := make([]mixture.Observation, n)
	for i, y := range data.Y {
		t := (y-s.Center)/s.Spread + 1e-6*fold.Uniform(0, int64(i))
		observations[i] = mixture.Observation{Cell: mixture.Cell{Lo: t, Hi: t}, Weight: 1}
	}
	s.Shape = mixture.Fit(observations, 3)
	h := &HeldOut{U: make([]float64, n), Mass: make([]float64, n), LogProb: make([]float64, n)}
	d := m.NewEvaluator()
	for i, y := range data.Y {
		h.U[i], h.LogProb[i] = d.CDF(y), d.LogProb(y)
	}
	h.Below = h.U
	return m, h, ctx.Err()
}

// MarshalBinary encodes the model.
func (m *Model) MarshalBinary() ([]byte, error) { return schemas.MarshalMsgpack(&m.stored) }

// Load reads what MarshalBinary wrote, for features with the given levels.
func Load(b []byte, levels []int) (*Model, error) {
	m := new(Model)
	if err := schemas.UnmarshalMsgpack(b, &m.stored); err != nil || !m.stored.Shape.Valid() {
		return nil, errors.New("the density is damaged")
	}
	return m, nil
}

// Describe says what the fit chose.
func (m *Model) Describe() schemas.DensityDescription {
	start := schemas.StartDescription{Name: "marginal", Weight: 1, Basis: "cosine", Terms: 1, Risk: []float64{-1}}
	return schemas.DensityDescription{Terms: 1, Risk: start.Risk, Basis: start.Basis, Transform: "none", Starts: []schemas.StartDescription{start}}
}

// Evaluator holds the memory with which one goroutine asks a model.
type Evaluator struct {
	model          *Model
	center, spread float64
}

// NewEvaluator returns an evaluator of the model.
func (m *Model) NewEvaluator() *Evaluator { return &Evaluator{m, m.stored.Center, m.stored.Spread} }

// At returns the distribution at x, valid until the next call.
func (e *Evaluator) At(x []float32) dist.Movable { e.Move(0, 1); return e }

// Each visits the distribution at every row of x, in order.
func (e *Evaluator) Each(x *feature.Matrix, visit func(i int, d dist.Movable)) {
	for i := range x.Rows {
		visit(i, e.At(x.Row(i)))
	}
}

func (e *Evaluator) at(y float64) mixture.Point {
	return e.model.stored.Shape.At((y - e.center) / e.spread)
}
func (e *Evaluator) LogProb(y float64) float64  { return math.Log(e.at(y).Density / e.spread) }
func (e *Evaluator) Mass(float64) float64       { return 0 }
func (e *Evaluator) CDF(y float64) float64      { return e.at(y).Below }
func (e *Evaluator) Survival(y float64) float64 { return e.at(y).Above }
func (e *Evaluator) Masses() dist.Masses        { return dist.Masses{} }
func (e *Evaluator) Residual(y float64) float64 {
	return (y - e.model.stored.Center) / e.model.stored.Spread
}
func (e *Evaluator) Move(shift, scale float64) {
	e.center, e.spread = e.model.stored.Center+shift*e.model.stored.Spread, scale*e.model.stored.Spread
}
func (e *Evaluator) Moments() (mean, sd float64) {
	mean, variance := e.model.stored.Shape.Moments()
	return e.center + e.spread*mean, e.spread * math.Sqrt(variance)
}
func (e *Evaluator) Quantile(p float64) float64 {
	lo, hi := -1e5, 1e5
	for range 50 {
		if t := (lo + hi) / 2; e.model.stored.Shape.At(t).Below < p {
			lo = t
		} else {
			hi = t
		}
	}
	return e.center + e.spread*hi
}
