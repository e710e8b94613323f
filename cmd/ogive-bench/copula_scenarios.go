package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/copula/family"
	"github.com/ogive-project/ogive/schemas"
)

// scenarioNoise is the standard deviation of each target about its mean.
const scenarioNoise = 0.2

// surface is a function of features that are uniform on [0, 1].
type surface func(x []float64) float64

// scenario is a law of two targets with Gaussian margins.
type scenario struct {
	name           string
	rows, features int
	kind           family.Kind
	rotation       int
	tau            surface
	means          [2]surface
}

// along returns shape(βᵀx), with β scaled to norm 1.
func along(shape func(float64) float64, beta ...float64) surface {
	return func(x []float64) float64 { return shape(floats.Dot(beta, x[:len(beta)]) / floats.Norm(beta, 2)) }
}

func sineWave(level, height, frequency float64) func(float64) float64 {
	return func(t float64) float64 { return level + height*math.Sin(frequency*t) }
}

func flatSurface(value float64) surface { return func([]float64) float64 { return value } }

var (
	slideMeans = [2]surface{
		func(x []float64) float64 { return 0.6*math.Sin(5*x[0]) - 0.9*math.Sin(2*x[1]) },
		func(x []float64) float64 { return 0.6 * math.Sin(3*x[0]+5*x[1]) },
	}
	productMeans = [2]surface{
		func(x []float64) float64 { return math.Sin(3*x[0]) + x[1]*x[2] },
		func(x []float64) float64 { return math.Exp(x[2] - x[0]) },
	}
	slideTau = along(sineWave(0.7, 0.15, 15), 1, 3)
	tenBeta  = []float64{1, 10, -3, 6, 1, -6, 3, 7, -1, -5}

	sc1   = scenario{"sc1", 400, 2, family.Clayton, 0, slideTau, slideMeans}
	sc2   = scenario{"sc2", 400, 2, family.Clayton, 0, flatSurface(0.5), slideMeans}
	sim10 = scenario{"sim10", 400, 10, family.Clayton, 0, along(sineWave(0.7, 0.2, 5), tenBeta...),
		[2]surface{along(math.Cos, tenBeta...), along(math.Sin, tenBeta...)}}

	// storedScenarios have files of replicates.
	storedScenarios = []scenario{sc1, sc2, {"sc1_n4000", 4000, 2, family.Clayton, 0, slideTau, slideMeans}, sim10}

	// otherScenarios vary the family, the direction, the dimension and the shape.
	otherScenarios = []scenario{
		{"gumbel-wave", 400, 2, family.Gumbel, 0, along(sineWave(0.6, 0.2, 12), 3, -2), slideMeans},
		{"frank-signs", 400, 3, family.Frank, 0, along(sineWave(0, 0.6, 5), 1, -1, 2), productMeans},
		{"gumbel180-signs", 400, 3, family.Gumbel, 180, along(func(t float64) float64 { return 0.7 * math.Tanh(4*t) }, 1, -1), slideMeans},
		{"gaussian-step", 400, 5, family.Gaussian, 0, along(func(t float64) float64 { return 0.45 + math.Copysign(0.25, t-0.6) }, 0, 0, 1), slideMeans},
		{"clayton-2-of-5", 400, 5, family.Clayton, 0, along(sineWave(0.7, 0.15, 15), 0, 0, 2, -1), slideMeans},
		{"joe-slope", 400, 2, family.Joe, 0, along(func(t float64) float64 { return 0.3 + 0.25*t }, 1), slideMeans},
		{"t-dip", 800, 8, family.Student, 0,
			along(func(t float64) float64 { return -0.1 - 0.6*math.Exp(-8*(t-0.4)*(t-0.4)) }, 4, -1, 0, 2, -5, 3, 3), productMeans},
		{"gaussian-flat", 400, 10, family.Gaussian, 0, flatSurface(0.4), productMeans},
	}
)

// pickScenarios returns the named ones, or the usual ones if there are no names.
func pickScenarios(names []string, usual, all []scenario) (picked []scenario, err error) {
	if len(names) == 0 {
		return usual, nil
	}
	for _, name := range names {
		at := slices.IndexFunc(all, func(s scenario) bool { return s.name == name })
		if at < 0 {
			return nil, fmt.Errorf("unknown scenario %q", name)
		}
		picked = append(picked, all[at])
	}
	return picked, nil
}

func (s scenario) copula() *family.Family {
	const nu = 4
	f, err := family.New(s.kind, s.rotation, nu)
	if err != nil {
		panic(err) // the scenarios are constants
	}
	return f
}

// draw returns n rows of x1, x2 and so on, y1 and y2.
func (s scenario) draw(n int, seed uint64) *schemas.Table {
	rng, f := rand.New(rand.NewPCG(seed, uint64(s.features))), s.copula()
	rows, x := new(schemas.Table), make([]float64, s.features)
	for range n {
		var row schemas.Row
		for j := range x {
			x[j] = rng.Float64()
			row = append(row, schemas.Field{Name: fmt.Sprint("x", j+1), Value: schemas.NumberValue(x[j])})
		}
		u, v := f.Sample(rng, s.tau(x))
		for k, p := range []family.Prob{u, v} {
			row = append(row, schemas.Field{Name: fmt.Sprint("y", k+1), Value: schemas.NumberValue(s.means[k](x) + scenarioNoise*p.Score())})
		}
		rows.Append(row)
	}
	return rows
}

// scenarioTruth is what a fit should find at each row of a grid.
type scenarioTruth struct {
	grid *schemas.Table
	tau  []float64
	// given holds givenLevels values of y2 for each row, and mean is E[y1 | y2, x] at them.
	given, mean []float64
}

// givenLevels is at how many evenly spaced quantiles of y2 the conditional mean is judged.
const givenLevels = 5

// truth takes a grid whose first columns are the features.
func (s scenario) truth(grid *schemas.Table) *scenarioTruth {
	const nodes = 200
	t, f := &scenarioTruth{grid: grid}, s.copula()
	x, u := make([]float64, s.features), make([]family.Prob, nodes)
	for i := range grid.Rows {
		for j, field := range grid.Row(i, nil)[:len(x)] {
			x[j] = field.Value.Number
		}
		t.tau = append(t.tau, s.tau(x))
		for level := range givenLevels {
			v := family.At((float64(level) + 0.5) / givenLevels)
			for node := range u {
				u[node] = family.At((float64(node) + 0.5) / nodes)
			}
			f.InvH2(u, t.tau[i:], u, slices.Repeat([]family.Prob{v}, nodes))
			mean := s.means[0](x)
			for _, p := range u {
				mean += scenarioNoise * p.Score() / nodes
			}
			t.given, t.mean = append(t.given, s.means[1](x)+scenarioNoise*v.Score()), append(t.mean, mean)
		}
	}
	return t
}
