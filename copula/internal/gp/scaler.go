package gp

import (
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/ogive-project/ogive/copula/internal/linalg"
)

// Scaler standardises covariates, one Range each.
type Scaler []Range

// Range holds one covariate between Lo and Hi, then shifts and scales it. The
// bounds lie well outside the bulk of the rows; they keep one wild value from
// squeezing all the others together.
type Range struct{ Lo, Hi, Center, Scale float64 }

// NewScaler gives each column of x mean 0 and, unless it is constant, variance 1.
func NewScaler(x linalg.Matrix) Scaler {
	s := make(Scaler, x.Cols)
	values := make([]float64, x.Rows)
	for j := range s {
		for i := range values {
			values[i] = x.Row(i)[j]
		}
		slices.Sort(values)
		last := len(values) - 1
		r := Range{Lo: values[0], Hi: values[last], Center: values[0], Scale: 1}
		trim := 1 + last/100
		if lo, hi := values[trim], values[last-trim]; lo < hi {
			r.Lo, r.Hi = lo-2*(hi-lo), hi+2*(hi-lo)
		}
		if r.Varies() {
			for i, v := range values {
				values[i] = (r.hold(v) - r.Lo) / (r.Hi - r.Lo) // squares of any units stay finite
			}
			mean, sd := stat.PopMeanStdDev(values, nil)
			r.Center, r.Scale = r.Lo+mean*(r.Hi-r.Lo), sd*(r.Hi-r.Lo)
		}
		s[j] = r
	}
	return s
}

// Varies reports whether the covariate took more than one value.
func (r Range) Varies() bool { return r.Lo < r.Hi }

func (r Range) hold(v float64) float64 { return min(max(v, r.Lo), r.Hi) }

// Apply returns the standardised v.
func (r Range) Apply(v float64) float64 { return (r.hold(v) - r.Center) / r.Scale }

// Apply sets dst to the standardised x.
func (s Scaler) Apply(dst, x []float64) {
	for j, r := range s {
		dst[j] = r.Apply(x[j])
	}
}

// Valid reports whether the scaler gives finite values.
func (s Scaler) Valid() bool {
	return !slices.ContainsFunc(s, func(r Range) bool {
		return !linalg.Finite((r.Lo-r.Center)/r.Scale, (r.Hi-r.Center)/r.Scale, r.Scale)
	})
}
