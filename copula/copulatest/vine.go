package copulatest

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/mat"

	"github.com/ogive-project/ogive/copula"
	"github.com/ogive-project/ogive/copula/family"
	"github.com/ogive-project/ogive/copula/internal/gp"
	"github.com/ogive-project/ogive/schemas"
)

// Covariates names those of every vine here. They are standard normal.
var Covariates = []string{"x1", "x2", "x3"}

// structure returns a random regular vine with independent edges. Each target in
// turn joins a random chain of the nodes before it.
func structure(targets int, rng *rand.Rand) *copula.Vine {
	v := &copula.Vine{Targets: targets, Covariates: len(Covariates)}
	pairOf, earlier := map[uint32][2]int{}, uint32(0)
	for _, a := range rng.Perm(targets) {
		for rest := earlier; rest != 0; {
			b := pairOf[rest][rng.IntN(2)]
			pairOf[rest|1<<a] = [2]int{min(a, b), max(a, b)}
			v.Edges = append(v.Edges, copula.Edge{Pair: pairOf[rest|1<<a], Given: rest &^ (1 << b), Rows: 1e9})
			rest &^= 1 << b
		}
		pairOf[1<<a], earlier = [2]int{a, a}, earlier|1<<a
	}
	slices.SortStableFunc(v.Edges, func(a, b copula.Edge) int { return cmp.Compare(a.Tree(), b.Tree()) })
	return v
}

// certain returns a posterior with a single draw of a constant τ.
func certain(kind family.Kind, rotation int, nu, tau float64) *copula.Posterior {
	return &copula.Posterior{
		Names: Covariates, Scaler: slices.Repeat(gp.Scaler{{Lo: -9, Hi: 9, Scale: 1}}, len(Covariates)), Family: kind, Rotation: rotation, Nu: nu,
		Draws: copula.Draws{Count: 1, Taus: []float32{float32(tau)}}, Report: copula.Report{Curve: []copula.CurvePoint{{Tau: tau}}},
	}
}

// RandomVine returns a vine with a random structure, families and signs. In the
// first tree |τ| is from 0.2 to 0.7. It halves with each tree, and from the third
// on half the edges are independent. If varying is set, every second τ of the first
// tree rises or falls by up to 0.25 along a direction of the first two covariates.
func RandomVine(targets int, varying bool, seed uint64) *copula.Vine {
	rng := rand.New(rand.NewPCG(seed, 2))
	v := structure(targets, rng)
	for i := range v.Edges {
		e, kind := &v.Edges[i], family.Kinds[rng.IntN(len(family.Kinds))]
		tau, rotation, nu := (0.2+0.5*rng.Float64())/math.Pow(2, float64(e.Tree()-1)), 0, 0.0
		if rng.IntN(4) == 0 {
			tau = -tau
		}
		if kind.Rotates() {
			rotation = 180 * rng.IntN(2)
		} else if kind == family.Student {
			nu = 3 + 7*rng.Float64()
		}
		if e.Tree() < 3 || rng.IntN(2) == 0 {
			e.Posterior = certain(kind, rotation, nu, tau)
		}
		if sin, cos := math.Sincos(2 * math.Pi * rng.Float64()); varying && e.Tree() == 1 && i%2 == 0 {
			d := copula.Draws{Count: 1, Columns: []int{0, 1}, Directions: []float64{sin, cos}}
			for k := range gp.Knots {
				d.Taus = append(d.Taus, float32(0.9*tau+0.25*math.Tanh(9*(float64(k)/gp.Knots-0.5))))
			}
			e.Posterior.Draws = d
		}
	}
	return v
}

// Elliptical returns a random correlation matrix with two factors, and a vine with
// a random structure that is exactly its t copula, or its Gaussian one if nu is 0.
func Elliptical(targets int, nu float64, seed uint64) (*copula.Vine, *mat.SymDense) {
	rng, correlations := rand.New(rand.NewPCG(seed, 3)), mat.NewSymDense(targets, nil)
	loadings := mat.NewDense(targets, 2, nil)
	for k := range targets {
		loadings.SetRow(k, []float64{0.3 + 0.5*rng.Float64(), rng.Float64() - 0.5})
	}
	correlations.SymOuterK(1, loadings)
	for k := range targets {
		correlations.SetSym(k, k, 1)
	}
	v := structure(targets, rng)
	for i := range v.Edges {
		e := &v.Edges[i]
		among := slices.Clone(e.Pair[:])
		for k := range targets {
			if e.Given>>k&1 == 1 {
				among = append(among, k)
			}
		}
		var block mat.SymDense
		var precision mat.Dense
		block.SubsetSym(correlations, among)
		if err := precision.Inverse(&block); err != nil {
			panic(err) // each target has a variance of its own
		}
		tau := math.Asin(-precision.At(0, 1)/math.Sqrt(precision.At(0, 0)*precision.At(1, 1))) * 2 / math.Pi
		if e.Posterior = certain(family.Gaussian, 0, 0, tau); nu > 0 {
			e.Posterior = certain(family.Student, 0, nu+float64(e.Tree()-1), tau)
		}
	}
	return v, correlations
}

// DrawVine returns n rows of covariates, and a column of normal scores for each target.
func DrawVine(v *copula.Vine, n int, seed uint64) (x []float64, z [][]float64) {
	rng, e := rand.New(rand.NewPCG(seed, 4)), v.NewEvaluator()
	normals := func(n int) []float64 {
		values := make([]float64, n)
		for i := range values {
			values[i] = rng.NormFloat64()
		}
		return values
	}
	x = normals(n * v.Width())
	for range v.Targets {
		z = append(z, normals(n))
	}
	for i := range n {
		e.At(x[i*v.Width():])
		e.Correlate(point(z, i), nil)
	}
	return x, z
}

func point(z [][]float64, i int) [][]float64 {
	one := make([][]float64, len(z))
	for k := range z {
		one[k] = z[k][i : i+1]
	}
	return one
}

// Cells returns the levels of columns of normal scores.
func Cells(z [][]float64) [][]family.Interval {
	cells := make([][]family.Interval, len(z))
	for k, column := range z {
		for _, score := range column {
			level := family.FromScore(score)
			cells[k] = append(cells[k], family.Interval{Lo: level, Hi: level})
		}
	}
	return cells
}

// LogScore returns a vine's mean log density over some rows.
func LogScore(v *copula.Vine, x []float64, z [][]float64) (mean float64) {
	e, n := v.NewEvaluator(), len(z[0])
	var one [1]float64
	for i := range n {
		e.At(x[i*len(x)/n:])
		e.LogDensity(one[:], point(z, i))
		mean += one[0] / float64(n)
	}
	return mean
}

// VineTable returns n rows of the targets y1, y2 and so on, followed by the
// covariates, and the targets' names. Each margin's signal is a sine of one covariate.
func VineTable(v *copula.Vine, n int, seed uint64, margin Margin) (rows *schemas.Table, targets []string) {
	x, z := DrawVine(v, n, seed)
	for k := range z {
		targets = append(targets, "y"+strconv.Itoa(k+1))
	}
	rows = new(schemas.Table)
	for i := range n {
		var row schemas.Row
		own := x[i*len(Covariates):][:len(Covariates)]
		for k, name := range targets {
			row = append(row, schemas.NumberField(name, margin(math.Sin(own[k%len(own)])/2, family.FromScore(z[k][i]))))
		}
		for j, name := range Covariates {
			row = append(row, schemas.NumberField(name, own[j]))
		}
		rows.Append(row)
	}
	return rows, targets
}
