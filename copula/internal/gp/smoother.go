package gp

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/copula/internal/linalg"
)

// scale is a length scale, with the prior precisions of the harmonics that matter at it.
type scale struct {
	length    float64
	precision []float64
}

// scales are those that a scan tries, the shortest first.
var scales = []scale{newScale(0.3, 20), newScale(0.7, 12), newScale(1.6, 4)}

func newScale(length float64, harmonics int) scale {
	const amplitude = 0.4 // in standard deviations of the response
	s := scale{length, make([]float64, harmonics)}
	Spectrum(s.precision, make([]float64, harmonics), math.Log(length))
	for j, logVariance := range s.precision {
		s.precision[j] = math.Exp(-logVariance) / (amplitude * amplitude)
	}
	return s
}

// smoother regresses a response with unit noise on an index, at each scale,
// from the response's sums at the knots.
type smoother struct {
	whiteners []linalg.Matrix
	// penalties holds the complexity terms of the log evidence.
	penalties []float64
	// projection is the last sums' product with each harmonic.
	projection, white []float64
}

// newSmoother takes the total weight at each knot.
func newSmoother(count []float64) smoother {
	most := len(scales[0].precision)
	s := smoother{projection: make([]float64, most), white: make([]float64, most)}
	// The response is centred, so the harmonics must be too.
	cosines, total := Cosines.RowRange(0, most), floats.Sum(count)
	sums := cosines.Vec(make([]float64, most), count)
	gram, weighted := linalg.New(most, most), make([]float64, Knots)
	for j := range most {
		cosines.Vec(gram.Row(j), floats.MulTo(weighted, cosines.Row(j), count))
		floats.AddScaled(gram.Row(j), -sums[j]/total, sums)
	}
	for _, scale := range scales {
		n := len(scale.precision)
		precision, determinant := linalg.New(n, n), 1.0
		for j, p := range scale.precision {
			copy(precision.Row(j), gram.Row(j))
			precision.Row(j)[j] += p
			determinant *= p
		}
		whitener, logDet, _ := precision.Whitener() // the prior makes it positive definite
		s.whiteners, s.penalties = append(s.whiteners, whitener), append(s.penalties, logDet-math.Log(determinant))
	}
	return s
}

// best returns the greatest log Bayes factor against a flat response, and its scale.
func (s smoother) best(sums []float64) (evidence float64, at int) {
	Cosines.RowRange(0, len(s.projection)).Vec(s.projection, sums)
	evidence = math.Inf(-1)
	for k, whitener := range s.whiteners {
		white := whitener.Vec(s.white, s.projection)
		if e := (floats.Dot(white, white) - s.penalties[k]) / 2; e > evidence {
			evidence, at = e, k
		}
	}
	return evidence, at
}
