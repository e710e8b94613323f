// Package series is the arithmetic of an orthogonal series on [0, 1]: the
// responses whose conditional means are its coefficients, its held-out risk,
// and the density that a set of coefficients gives.
//
// The constant term is always 1, so coefficients and responses leave it out.
package series

import (
	"math"
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/batch/basis"
	"github.com/ogive-project/ogive/batch/internal/kernel"
)

// Responses gives the values of a basis at observations. It is safe for
// concurrent use.
type Responses struct {
	basis basis.Basis
	terms int
	// integrals holds ∫ φ_j from 0 to each of the pieces' ends.
	integrals []float64
}

const pieces = 1024

// NewResponses returns the responses of the first terms of a basis.
func NewResponses(b basis.Basis, terms int) *Responses {
	r := &Responses{b, terms, make([]float64, (pieces+2)*terms)}
	phi := make([]float64, terms)
	for i := range pieces {
		b((float64(i)+0.5)/pieces, phi)
		floats.AddScaledTo(r.integrals[(i+1)*terms:][:terms], r.integrals[i*terms:][:terms], 1.0/pieces, phi)
	}
	return r
}

// Fill writes each function's mean from lo to hi. For a level known only to
// lie in that range, this is the response of a uniform draw there without the
// draw's noise. phi is scratch, with one entry a term.
func (r *Responses) Fill(dst []float32, lo, hi float64, phi []float64) {
	if hi-lo < 2.0/pieces {
		r.basis(min(max((lo+hi)/2, 0), 1), phi)
	} else {
		clear(phi)
		r.addIntegral(phi, hi, 1/(hi-lo))
		r.addIntegral(phi, lo, -1/(hi-lo))
	}
	for j := range dst {
		dst[j] = float32(phi[j+1])
	}
}

func (r *Responses) addIntegral(dst []float64, u, factor float64) {
	at := min(max(u, 0), 1) * pieces
	i := int(at)
	floats.AddScaled(dst, factor*(float64(i+1)-at), r.integrals[i*r.terms:][:r.terms])
	floats.AddScaled(dst, factor*(at-float64(i)), r.integrals[(i+1)*r.terms:][:r.terms])
}

// Risk accumulates the empirical risk ∫ f² − 2 f(u) of a series at every
// cutoff. By orthonormality, term j adds β_j² − 2 β_j φ_j(u) to it.
type Risk struct {
	byTerm []float64
	weight float64
}

// Add counts one held-out row.
func (r *Risk) Add(coefficients, responses []float32, weight float64) {
	if r.byTerm == nil {
		r.byTerm = make([]float64, len(coefficients))
	}
	r.weight += weight
	for j, beta := range coefficients {
		r.byTerm[j] += weight * float64(beta*(beta-2*responses[j]))
	}
}

// ByCutoff returns the mean risk from cutoff 1, which is the constant alone.
func (r *Risk) ByCutoff() []float64 {
	risk := []float64{-1}
	for j, sum := range r.byTerm {
		risk = append(risk, risk[j]+sum/max(r.weight, 1e-300))
	}
	return risk
}

// Table holds a basis at evenly spaced knots, at least four to a term.
type Table struct {
	knots *Knots
	// values has a padded row for each function after the constant, and ones is the constant's.
	values, ones []float32
}

// NewTable tabulates the first terms of a basis.
func NewTable(b basis.Basis, terms int) *Table {
	cells := max(64, 4<<bits.Len(uint(terms-1)))
	width := kernel.Pad(cells+1, kernel.Lanes)
	t := &Table{NewKnots(floats.Span(make([]float64, cells+1), 0, 1)), make([]float32, (terms-1)*width), slices.Repeat([]float32{1}, width)}
	phi := make([]float64, terms)
	for i, u := range t.knots.at {
		// A knot on a jump takes the mean of its two sides.
		for _, side := range [2]float64{max(u-1e-9, 0), min(u+1e-9, 1)} {
			b(side, phi)
			for j, v := range phi[1:] {
				t.values[j*width+i] += float32(v / 2)
			}
		}
	}
	return t
}

// NewWarp returns the memory for the table's densities.
func (t *Table) NewWarp() *Warp {
	return &Warp{knots: t.knots, values: make([]knotValue, len(t.knots.at)), raw: make([]float32, len(t.ones))}
}

// Width is how many values Evaluate writes for one series.
func (t *Table) Width() int { return len(t.ones) }

// Evaluate writes the values at the knots of one series after another. A series' coefficients
// begin every step, and it reads as many of them as the table has functions.
func (t *Table) Evaluate(dst, coefficients []float32, step int) {
	functions := len(t.values) / t.Width()
	kernel.MatMul(dst, kernel.Strided{Values: coefficients, Rows: len(dst) / t.Width(), Columns: functions, RowStep: step, ColumnStep: 1}, t.values, t.ones)
}

// Set is Evaluate and Project for one series.
func (t *Table) Set(w *Warp, coefficients []float32, floor float64) {
	t.Evaluate(w.raw, coefficients, 0)
	t.Project(w, w.raw, floor)
}

// Project makes w the density nearest to a series with the given values at the knots,
// mixed with the uniform one in the share floor.
func (t *Table) Project(w *Warp, series []float32, floor float64) {
	copy(w.raw, series)
	raw := w.raw[:len(t.knots.at)]
	level, ok := waterLevel(raw)
	if !ok {
		copy(raw, t.ones)
	}
	kernel.Ramp(w.raw, level, math.MaxFloat32, level, float32(1-floor))
	values, halfWidth, last := w.values[:len(raw)], 0.5/float64(len(raw)-1), floor+float64(raw[0])
	sum := -2 * last * halfWidth
	for i, v := range raw {
		height := floor + float64(v)
		sum += (last + height) * halfWidth
		values[i], last = knotValue{height, sum}, height
	}
	w.total, w.scale = sum, 1/sum
}
