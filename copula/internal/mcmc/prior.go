package mcmc

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// Normal is a Gaussian prior on one parameter.
type Normal struct{ Mean, SD float64 }

// Add returns the log density at v, less its peak, and adds its slope to grad.
func (n Normal) Add(v float64, grad *float64) float64 {
	z := (v - n.Mean) / n.SD
	*grad -= z / n.SD
	return -z * z / 2
}

// AddNorm is Add for the logarithm of a vector's norm.
func (n Normal) AddNorm(v, grad []float64) float64 {
	square, slope := floats.Dot(v, v), 0.0
	logp := n.Add(math.Log(square)/2, &slope)
	floats.AddScaled(grad, slope/square, v)
	return logp
}

// Precision returns the inverse of the variance.
func (n Normal) Precision() float64 { return 1 / (n.SD * n.SD) }

// InverseGamma is a prior on the logarithm of a length scale. It agrees with the
// Normal at its peak, but falls far more steeply below and more gently above.
type InverseGamma Normal

// Add returns the log density at v, less its peak, and adds its slope to grad.
func (g InverseGamma) Add(v float64, grad *float64) float64 {
	shape, excess := Normal(g).Precision(), math.Expm1(g.Mean-v)
	*grad += shape * excess
	return -shape * (excess + v - g.Mean)
}
