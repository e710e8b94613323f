package gp

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/copula/internal/linalg"
)

// maxBasis bounds a margin's basis functions, besides its linear ones.
const maxBasis = 80

// Basis is a margin's sparse process in its eigenfunctions, which are
// orthogonal over the rows and have standard normal coefficients.
type Basis struct {
	features Features
	// transform turns features into eigenfunctions.
	transform linalg.Matrix
	// Values holds one eigenfunction a row, at each observation.
	Values linalg.Matrix
	// Power is each eigenfunction's weighted mean square.
	Power []float64
	// Stretch is the derivative of each one's log variance with respect to the
	// logarithm of a factor on all length scales. It lets a sampler move them
	// without building the basis again.
	Stretch []float64
	// Mean is the coefficients' posterior mean, and Noise the noise, given
	// this margin's data alone.
	Mean  []float64
	Noise float64
}

var errSingular = errors.New("a margin's covariance matrix is singular")

// NewBasis returns those eigenfunctions of a kernel that the rows can measure.
func NewBasis(k Kernel, rows Rows) (*Basis, error) {
	const (
		shorter    = 0.8   // the factor on the length scales in a finite difference
		measurable = 0.004 // of the noise's variance: a weaker eigenfunction adds 0.002 nats
	)
	few, total := rows.spaced(2*searchRows), floats.Sum(rows.Weights)
	f := newFeatures(k, few, min(48+len(rows.Y)/16, maxInducing), len(rows.Y))
	rough := f
	rough.Kernel = k.stretched(shorter)
	m, ok := f.moments(rows)
	values, vectors, converged := m.gram.Eigen()
	roughMoments, roughOK := rough.moments(few)
	roughValues, _, roughConverged := roughMoments.gram.Eigen()
	if !ok || !converged || !roughOK || !roughConverged {
		return nil, errSingular
	}

	b := &Basis{features: f, Noise: k.Noise}
	variance := k.Noise * k.Noise
	for j, value := range values[:min(len(values), maxBasis+len(k.Columns))] {
		if j > 0 && value < max(measurable*variance, 1e-14*values[0]) {
			break
		}
		ratio := max(roughValues[j], 0) / float64(len(few.Y)) / (value / total)
		b.Power = append(b.Power, value/total)
		b.Stretch = append(b.Stretch, min(max(math.Log(ratio)/math.Log(shorter), -20), 1))
		b.Mean = append(b.Mean, floats.Dot(vectors.Row(j), m.cross)/(value+variance))
	}
	b.transform = vectors.RowRange(0, len(b.Mean)).Mul(m.whitener)
	b.Values = linalg.New(len(b.Mean), len(rows.Y))
	f.panels(rows.X, b.transform, func(from int, panel linalg.Matrix) {
		for j := range panel.Rows {
			copy(b.Values.Row(j)[from:], panel.Row(j))
		}
	})
	b.Noise = b.residualNoise(rows)
	return b, nil
}

// residualNoise measures the noise on all the rows, of which few chose the kernel.
func (b *Basis) residualNoise(rows Rows) float64 {
	total := floats.Sum(rows.Weights)
	misfit, freedom := 0.0, total
	for i, fitted := range b.Values.VecT(make([]float64, len(rows.Y)), b.Mean) {
		misfit += rows.Weights[i] * (rows.Y[i] - fitted) * (rows.Y[i] - fitted)
	}
	for _, power := range b.Power {
		freedom -= total * power / (total*power + b.Noise*b.Noise)
	}
	return max(math.Sqrt(misfit/max(freedom, 1)), minNoise)
}

// Leverage returns the leverage of a unit weight at each column of values, which
// are the eigenfunctions', in a fit to rows of the given total weight.
func (b *Basis) Leverage(values linalg.Matrix, total float64) []float64 {
	leverage, noise := make([]float64, values.Cols), b.features.Kernel.Noise
	for j, power := range b.Power {
		variance := 1 / (total*power + noise*noise)
		for i, v := range values.Row(j) {
			leverage[i] += v * v * variance
		}
	}
	return leverage
}

// HeldOut returns the mean and standard deviation of each row given the others,
// under this margin alone. The rows are those of the basis, and any number more
// with weight 0.
func (b *Basis) HeldOut(rows Rows) (mean, sd []float64) {
	total := floats.Sum(rows.Weights)
	mean, sd = make([]float64, len(rows.Y)), make([]float64, len(rows.Y))
	leverage := make([]float64, len(rows.Y))
	b.features.panels(rows.X, b.transform, func(from int, panel linalg.Matrix) {
		panel.VecT(mean[from:], b.Mean)
		copy(leverage[from:], b.Leverage(panel, total))
	})
	for i, y := range rows.Y {
		kept := max(1-rows.Weights[i]*leverage[i], 1e-9)
		mean[i], sd[i] = y-(y-mean[i])/kept, b.Noise*math.Sqrt(1+leverage[i]/kept)
	}
	return mean, sd
}
