package gp

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/copula/internal/linalg"
	"github.com/ogive-project/ogive/copula/vec"
)

// A process on a standardised index is funnelled through its first Harmonics
// cosine coefficients. These inducing variables are independent, and the
// amplitude and length scale change only their variances. The function is
// tabulated at Knots points and interpolated, so a row costs the same however
// many harmonics there are.
const (
	Harmonics = 32
	Knots     = 96

	// The table spans ±reach standard deviations, and the function is constant beyond.
	reach   = 4.5
	spacing = 2 * reach / (Knots - 2)
	// The cosines span ±edge. An index is bent smoothly into that range, so
	// that the function levels off where rows are scarce.
	edge = 2.8
)

func frequency(j int) float64 { return math.Pi * float64(j+1) / (2 * edge) }

func knot(k int) float64 { return (float64(k)-0.5)*spacing - reach }

// normalShares is how a standard normal index spreads over the knots.
var normalShares = func() []float64 {
	shares := make([]float64, Knots)
	for k := range shares {
		shares[k] = math.Exp(-knot(k) * knot(k) / 2)
	}
	floats.Scale(1/floats.Sum(shares), shares)
	return shares
}()

// Cosines holds each harmonic at the knots, less its mean under a standard
// normal index. CosinePower holds their variances. Neither may be changed.
var Cosines, CosinePower = func() (linalg.Matrix, []float64) {
	cosines, power := linalg.New(Harmonics, Knots), make([]float64, Harmonics)
	for j := range Harmonics {
		row := cosines.Row(j)
		for k := range row {
			bent := knot(k) / math.Pow(1+math.Pow(knot(k)/edge, 6), 1.0/6)
			row[k] = math.Cos(frequency(j) * (bent + edge))
		}
		floats.AddConst(-floats.Dot(row, normalShares), row)
		for k, v := range row {
			power[j] += normalShares[k] * v * v
		}
	}
	return cosines, power
}()

// Spectrum sets the log variance of each harmonic, and its derivative in the log
// length scale, under a Matérn kernel of smoothness 7/2 and unit variance.
//
// Under a squared exponential kernel, a slight ripple needs a short length scale
// for the whole curve. The posterior then has a smooth peak and a rough one, and
// chains cross between them too slowly.
func Spectrum(logVariance, slope []float64, logLength float64) {
	const nu, atZero = 3.5, 2.418972627 // 2√π Γ(ν+½)/(Γ(ν) √(2ν))
	length, peak := math.Exp(logLength), logLength+math.Log(atZero/edge)
	for j := range logVariance {
		w := length * frequency(j)
		logVariance[j] = w * w / (2 * nu)
		slope[j] = 1 - (2*nu+1)*logVariance[j]/(1+logVariance[j])
	}
	vec.Log1p(logVariance, logVariance)
	floats.Scale(-(nu + 0.5), logVariance)
	floats.AddConst(peak, logVariance)
}

// Place is where an index falls in a table: among three knots from First on.
// Interpolation is by a quadratic B-spline, which has a continuous slope and
// stays within the range of the table.
type Place struct {
	First int
	// offset runs from 0 to 1 across the cell, at the given rate in the index.
	offset, rate float64
}

// Locate returns the place of an index.
func Locate(index float64) Place {
	at := (index + reach) * (1 / spacing)
	switch {
	case at >= Knots-2:
		return Place{First: Knots - 3, offset: 1}
	case at > 0:
		first := int(at)
		return Place{first, at - float64(first), 1 / spacing}
	}
	return Place{}
}

// Weights returns the shares of the three knots.
func (p Place) Weights() (a, b, c float64) {
	a, c = 0.5*(1-p.offset)*(1-p.offset), 0.5*p.offset*p.offset
	return a, 1 - a - c, c
}

// Value interpolates a table.
func Value[T float32 | float64](p Place, table []T) float64 {
	a, b, c := p.Weights()
	t := table[p.First : p.First+3]
	return a*float64(t[0]) + b*float64(t[1]) + c*float64(t[2])
}

// Slope returns the derivative of Value in the index.
func (p Place) Slope(table []float64) float64 {
	t := table[p.First : p.First+3]
	return p.rate * ((1-p.offset)*(t[1]-t[0]) + p.offset*(t[2]-t[1]))
}

// Spread adds v times the derivative of Value in each knot to table.
func (p Place) Spread(table []float64, v float64) {
	a, b, c := p.Weights()
	t := table[p.First : p.First+3]
	t[0] += a * v
	t[1] += b * v
	t[2] += c * v
}

// Correlations returns those of standardised covariates, one a row of x. They
// are shrunk a little, so that duplicated covariates leave them invertible.
func Correlations(x linalg.Matrix) linalg.Matrix {
	const shrinkage = 0.003 // toward the identity
	c := x.Gram()
	floats.Scale((1-shrinkage)/float64(x.Cols), c.Data)
	c.AddDiagonal(shrinkage)
	return c
}

// Standardize sets dst to the multiple of direction whose index has variance
// 1, and returns the factor.
func Standardize(dst, direction []float64, correlations linalg.Matrix) float64 {
	factor := 1 / math.Sqrt(correlations.Quadratic(direction))
	floats.ScaleTo(dst, factor, direction)
	return factor
}
