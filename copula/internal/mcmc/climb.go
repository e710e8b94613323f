package mcmc

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/copula/internal/linalg"
)

// Ascent configures a climb by limited-memory BFGS.
type Ascent struct {
	// Whitener is that of the target's approximate precision. Empty means the identity.
	Whitener linalg.Matrix
	// Reach bounds a step's largest change to any coordinate.
	Reach float64
	// Steps bounds the iterations, and a gain below Tolerance ends them.
	Steps     int
	Tolerance float64
}

// secant is one remembered step, and the fall of the gradient over it.
type secant struct {
	step, fall []float64
	curvature  float64
}

// Climb moves q uphill and returns the log density there. It never moves to a
// point where the target is undefined.
func (a Ascent) Climb(target Target, q []float64) float64 {
	const memory = 10 // steps, the usual number for L-BFGS
	grad, trial, trialGrad := make([]float64, len(q)), make([]float64, len(q)), make([]float64, len(q))
	logp := target(q, grad)
	var history []secant
	for range a.Steps {
		step := a.direction(history, grad)
		floats.Scale(min(1, a.Reach/floats.Norm(step, math.Inf(1))), step)
		reached, ok := backtrack(target, logp, floats.Dot(step, grad), q, step, trial, trialGrad)
		if !ok {
			break
		}
		fall := floats.SubTo(make([]float64, len(q)), grad, trialGrad)
		if curvature := floats.Dot(step, fall); curvature > 0 {
			history = append(history[max(0, len(history)-memory+1):], secant{step, fall, curvature})
		}
		copy(q, trial)
		copy(grad, trialGrad)
		gain := reached - logp
		logp = reached
		if gain < a.Tolerance {
			break
		}
	}
	return logp
}

// backtrack shortens step until q+step gains a share of what slope promises.
func backtrack(target Target, logp, slope float64, q, step, trial, grad []float64) (float64, bool) {
	const shrink = 0.3 // so that twelve tries shorten a step a millionfold
	for try := 0; try < 12 && slope > 0; try++ {
		if reached := target(floats.AddTo(trial, q, step), grad); reached >= logp+1e-3*slope {
			return reached, true
		}
		floats.Scale(shrink, step)
		slope *= shrink
	}
	return logp, false
}

// direction applies the inverse of the remembered curvature to grad.
func (a Ascent) direction(history []secant, grad []float64) []float64 {
	d := slices.Clone(grad)
	shares := make([]float64, len(history))
	for i, s := range slices.Backward(history) {
		shares[i] = floats.Dot(s.step, d) / s.curvature
		floats.AddScaled(d, -shares[i], s.fall)
	}
	d = a.precondition(d)
	if len(history) > 0 {
		last := history[len(history)-1]
		floats.Scale(last.curvature/floats.Dot(last.fall, a.precondition(last.fall)), d)
	}
	for i, s := range history {
		floats.AddScaled(d, shares[i]-floats.Dot(s.fall, d)/s.curvature, s.step)
	}
	return d
}

func (a Ascent) precondition(v []float64) []float64 {
	if a.Whitener.Rows == 0 {
		return v
	}
	return a.Whitener.Solve(v)
}
