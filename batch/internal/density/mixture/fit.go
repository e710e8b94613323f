package mixture

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"
)

// Observation is a cell with a weight.
type Observation struct {
	Cell
	Weight float64
}

// middle is a finite value that stands for the cell.
func (c Cell) middle() float64 {
	switch {
	case math.IsInf(c.Lo, 0) && math.IsInf(c.Hi, 0):
		return 0
	case math.IsInf(c.Lo, 0):
		return c.Hi
	case math.IsInf(c.Hi, 0):
		return c.Lo
	}
	return (c.Lo + c.Hi) / 2
}

// Fit returns the most probable mixture of at most the given number of
// kernels, for observations whose spread is of the order of 1. It adds kernels
// for as long as they pay for their parameters. It reorders the observations.
func Fit(observations []Observation, most int) Mixture {
	sample, rows := condense(observations)
	var best Mixture
	least := math.Inf(1)
	for _, kernels := range []int{2, 3, 5, maxKernels} {
		if kernels > most {
			break
		}
		m, loss := fitKernels(sample, rows, kernels)
		const parameterCost = 1.2 // nats; a little more than Akaike's 1
		loss += parameterCost * perKernel * float64(kernels) / rows
		if loss < least || best == nil {
			best, least = m, loss
		} else if kernels > 3 {
			break
		}
	}
	return best
}

// condense returns a few hundred observations, in rising order and with a
// total weight of 1, that stand for all; and the effective number of rows.
// Groups shrink toward the ends, so that the tails are kept row by row.
func condense(all []Observation) (sample []Observation, rows float64) {
	slices.SortFunc(all, func(a, b Observation) int { return cmp.Compare(a.middle(), b.middle()) })
	var total, squares float64
	for _, o := range all {
		total, squares = total+o.Weight, squares+o.Weight*o.Weight
	}
	for at, size := 0, 0; at < len(all); at += size {
		size = 1 + min(len(all)/250, min(at, len(all)-1-at)/12)
		o := Observation{Cell: all[at+size/2].Cell}
		for _, member := range all[at : at+size] {
			o.Weight += member.Weight / total
		}
		if last := len(sample) - 1; last >= 0 && sample[last].Cell == o.Cell {
			sample[last].Weight += o.Weight
		} else {
			sample = append(sample, o)
		}
	}
	return sample, min(total*total/squares, max(total, 1))
}

// quantile returns the middle of the cell at level p of a condensed sample.
func quantile(sample []Observation, p float64) float64 {
	for _, o := range sample {
		if p -= o.Weight; p <= 0 {
			return o.middle()
		}
	}
	return sample[len(sample)-1].middle()
}

// initial spreads the light kernels over equal shares of the sample, and lays
// the heavy one over all of it.
func initial(sample []Observation, kernels int) []float64 {
	spread := max((quantile(sample, 0.9)-quantile(sample, 0.1))/2.56, 0.1)
	free := make([]float64, 0, perKernel*kernels)
	share := 1 / float64(kernels-1)
	for k := range kernels - 1 {
		at := func(p float64) float64 { return quantile(sample, (float64(k)+p)*share) }
		width := min(max((at(0.85)-at(0.15))/1.2, spread*share/2), spread)
		free = append(free, math.Log(0.85*share), at(0.5), math.Log(width))
	}
	return append(free, math.Log(0.15), quantile(sample, 0.5), math.Log(spread))
}

// priorPrecision pulls each free number toward its initial value, with about
// the force of one row. It keeps a kernel from collapsing onto a few rows, and
// keeps a heavy tail until the data rule it out.
var priorPrecision = [perKernel]float64{0.4, 0.5, 2}

// fitKernels returns the fitted mixture and its mean loss.
func fitKernels(sample []Observation, rows float64, kernels int) (Mixture, float64) {
	start := initial(sample, kernels)
	m := make(Mixture, kernels)
	part, powers := make([]float64, len(start)), make([]float64, len(start))
	objective := func(free, gradient []float64) (loss float64) {
		setFree(m, free, powersOf(powers, free), 1)
		for i, v := range free {
			gradient[i] = priorPrecision[i%perKernel] * (v - start[i]) / rows
			loss += gradient[i] * (v - start[i]) / 2
		}
		for _, o := range sample {
			loss -= o.Weight * math.Log(m.likelihood(o.Cell, part))
			floats.AddScaled(gradient, o.Weight, part)
		}
		return loss
	}
	free, loss := minimize(objective, start, 0.02/rows)
	return setFree(m, free, powersOf(powers, free), 1), loss
}

// minimize runs BFGS until a few steps gain less than the tolerance, and
// returns the best point that it met.
func minimize(objective func(x, gradient []float64) float64, start []float64, tolerance float64) ([]float64, float64) {
	best, least := slices.Clone(start), math.Inf(1)
	gradient := make([]float64, len(start))
	problem := optimize.Problem{
		Func: func(x []float64) float64 {
			value := objective(x, gradient)
			if value < least {
				least = value
				copy(best, x)
			}
			return value
		},
		// The optimiser always asks for the value at a point before its gradient.
		Grad: func(dst, _ []float64) { copy(dst, gradient) },
	}
	settings := &optimize.Settings{FuncEvaluations: 120, Converger: &optimize.FunctionConverge{Absolute: tolerance, Iterations: 6}}
	// A failed line search ends the run early, and the best point still stands.
	_, _ = optimize.Minimize(problem, start, settings, &optimize.BFGS{})
	return best, least
}
