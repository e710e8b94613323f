package target

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/ogive-project/ogive/batch/internal/density/mixture"
)

// noise is a bell with moderate tails, whose mean absolute value is about 1.
var noise = mixture.Pack(mixture.Mixture{{Weight: 0.8, Rate: 0.85, Kind: mixture.Light}, {Weight: 0.2, Rate: 0.85, Kind: mixture.Heavy}})

// Score returns the mean log density of y under a simple model on the
// transform's scale: a trend along y, which is in the order of held-out guesses
// at it, and symmetric noise.
// The noise's size is partly common and partly local, so that a transform gains
// both by evening it out and by making it symmetric. Values lie step apart.
func (t *Transform) Score(y []float64, step float64) float64 {
	const groupRows = 80 // give the local size of the noise to about 8%
	const mostGroups = 16
	n := len(y)
	residuals, slopes := make([]float64, n), make([]float64, n)
	for i, v := range y {
		residuals[i], slopes[i] = t.Apply(v)
	}
	// A guess stands for the value of its rank, which suits every scale alike.
	ranked := slices.Sorted(slices.Values(residuals))
	for i := range n / 50 {
		ranked[i], ranked[n-1-i] = ranked[n/50], ranked[n-1-n/50]
	}
	groups := min(max(n/groupRows, 1), mostGroups)
	sizes := make([]float64, groups)
	for g := range groups {
		sizes[g] = detrend(residuals[g*n/groups:(g+1)*n/groups], ranked[g*n/groups:(g+1)*n/groups])
	}
	common := stat.Mean(sizes, nil)
	// A little density everywhere, on any scale, keeps outliers from deciding.
	const stray = 3e-4
	middle, reach := t.Invert(0), t.Invert(0.5)-t.Invert(-0.5)
	var sum float64
	for g, local := range sizes {
		rate := 1 / (0.5*local + 0.5*common)
		for i := g * n / groups; i < (g+1)*n/groups; i++ {
			density := noise.At(residuals[i]*rate).Density * rate * slopes[i]
			if step > 0 {
				lo, _ := t.Apply(y[i] - step/2)
				hi, _ := t.Apply(y[i] + step/2)
				at, _ := t.Apply(y[i])
				density = noise.At((residuals[i]+lo-at)*rate).Between(noise.At((residuals[i]+hi-at)*rate)) / step
			}
			sum += math.Log(density + stray/(math.Abs(y[i]-middle)+reach))
		}
	}
	return sum / float64(n)
}

// detrend removes a robust straight line in x from values, and returns the
// size of what is left.
func detrend(values, x []float64) (size float64) {
	weights := make([]float64, len(values))
	for i, v := range values {
		weights[i] = 1 / (1 + v*v/25)
	}
	for range 3 {
		intercept, slope := stat.Mean(values, weights), 0.0
		if x[len(x)-1]-x[0] > 1e-6 {
			intercept, slope = stat.LinearRegression(x, values, weights, false)
		}
		size = 0
		for i := range values {
			values[i] -= intercept + slope*x[i]
			size += weights[i] * math.Abs(values[i])
		}
		size = max(size/floats.Sum(weights), 1e-6)
		for i, v := range values {
			weights[i] = 1 / max(1, v*v/(9*size*size))
		}
	}
	return size
}
