// Package copulatest draws rows of targets whose dependence is known, for
// tests and benchmarks.
package copulatest

import (
	"math"
	"math/rand/v2"
	"strconv"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/ogive-project/ogive/copula/family"
	"github.com/ogive-project/ogive/schemas"
)

// Margin turns a smooth function of the features, between −1 and 1, and a draw
// from the copula into a target's value.
type Margin func(signal float64, u family.Prob) float64

// Normal adds Gaussian noise with a standard deviation of 0.3.
func Normal(signal float64, u family.Prob) float64 { return signal + 0.3*u.Score() }

// Skewed is log-normal.
func Skewed(signal float64, u family.Prob) float64 { return math.Exp(signal + 0.8*u.Score()) }

// ZeroInflated is 0 in about half the rows.
func ZeroInflated(signal float64, u family.Prob) float64 { return max(signal/2+u.Score(), 0) }

// Count is Poisson, with a mean near 3.
func Count(signal float64, u family.Prob) (k float64) {
	for law := (distuv.Poisson{Lambda: 3 * math.Exp(signal/2)}); law.CDF(k) < u.P; {
		k++
	}
	return k
}

// Rounded is Normal, rounded to one of so many steps a unit.
func Rounded(steps float64) Margin {
	return func(signal float64, u family.Prob) float64 { return math.Round(Normal(signal, u)*steps) / steps }
}

// Law describes rows with targets y1 and y2, and features x1, x2 and so on that
// are uniform on [0, 1].
type Law struct {
	Family family.Kind
	// Features is at least 2.
	Features int
	// Tau is Kendall's τ, as a function of (2·x1 + x2)/3.
	Tau     func(index float64) float64
	Margins [2]Margin
}

// Draw returns n rows, and τ at each.
func (l Law) Draw(n int, seed uint64) (rows *schemas.Table, tau []float64) {
	copula, err := family.New(l.Family, 0, 4)
	if err != nil {
		panic(err)
	}
	rng := rand.New(rand.NewPCG(seed, 1))
	rows, tau = new(schemas.Table), make([]float64, n)
	x, row := make([]float64, l.Features), schemas.Row{{Name: "y1"}, {Name: "y2"}}
	for j := range x {
		row = append(row, schemas.Field{Name: "x" + strconv.Itoa(j+1)})
	}
	for i := range tau {
		for j := range x {
			x[j] = rng.Float64()
			row[2+j].Value = schemas.NumberValue(x[j])
		}
		tau[i] = l.Tau((2*x[0] + x[1]) / 3)
		u, v := copula.Sample(rng, tau[i])
		row[0].Value = schemas.NumberValue(l.Margins[0](math.Sin(4*x[0]-2*x[1]), u))
		row[1].Value = schemas.NumberValue(l.Margins[1](math.Cos(3*x[1]+x[len(x)-1]), v))
		rows.Append(row)
	}
	return rows, tau
}
