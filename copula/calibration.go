package copula

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/copula/family"
	"github.com/ogive-project/ogive/copula/internal/gp"
	"github.com/ogive-project/ogive/copula/internal/linalg"
	"github.com/ogive-project/ogive/copula/internal/mcmc"
	"github.com/ogive-project/ogive/copula/vec"
)

// The priors of the calibration. The index has variance 1, so they hold in any units.
var (
	// levelPrior puts 95% of a constant τ within ±0.96.
	levelPrior = mcmc.Normal{Mean: 0, SD: 1}
	// amplitudePrior is for the log standard deviation of η about its level. It
	// puts 95% of that between 0.05 and 1.2.
	amplitudePrior = mcmc.Normal{Mean: math.Log(0.25), SD: 0.8}
	// lengthPrior is for the log length scale, in standard deviations of the index.
	lengthPrior = mcmc.InverseGamma{Mean: math.Log(0.9), SD: 0.7}
)

// State is one value of the calibration's parameters.
type State struct {
	// Level is the mean of η. A constant copula has nothing else.
	Level float64
	// Columns lists the covariates in the index, and Direction has an entry for each.
	Columns   []int
	Direction []float64
	// Curve holds the coefficients of η's harmonics.
	Curve                   []float64
	LogAmplitude, LogLength float64
}

func (s State) calibration() Calibration {
	if len(s.Columns) == 0 {
		return Constant
	}
	return Index
}

// over returns the state with its direction cut down or widened to the columns.
// It reports false if nothing is left of the direction.
func (s State) over(columns []int) (State, bool) {
	direction := make([]float64, len(columns))
	for c, column := range columns {
		if at := slices.Index(s.Columns, column); at >= 0 {
			direction[c] = s.Direction[at]
		}
	}
	s.Columns, s.Direction = columns, direction
	return s, floats.Norm(direction, 2) > 0
}

// calibration is τ(x) = tanh η(βᵀx). Its parameters are η's level and, if it has
// columns, η's process and a direction.
//
// Only the direction's angle matters. Its norm has a prior of its own, about 1,
// which makes the angle uniform and leaves the sampler unconstrained.
type calibration struct {
	x            linalg.Matrix
	correlations linalg.Matrix
	curve        *process
	level, norm  mcmc.Normal

	// These follow from the parameters last set: τ and dτ/dη at the knots, or
	// just once for a constant, and the direction scaled by factor to give an
	// index of variance 1.
	table, link []float64
	beta        []float64
	factor      float64

	// These describe the panel last evaluated.
	index, tau []float64
	places     []gp.Place

	// The likelihood's gradient in the table, in beta and in the harmonics.
	byTable, byBeta, byCurve []float64
}

func newCalibration(p *problem, columns []int) *calibration {
	c := &calibration{x: p.x.PickRows(columns), level: p.levelPrior}
	knots := 1
	if k := len(columns); k > 0 {
		knots = gp.Knots
		c.correlations = gp.Correlations(c.x)
		c.norm = mcmc.Normal{SD: min(0.15, 0.5/math.Sqrt(float64(k)))}
		const information = 3 // Fisher's, of one row on η: π²/4 under a Gaussian copula at τ = 0
		precision := floats.ScaleTo(make([]float64, gp.Harmonics), information*floats.Sum(p.weights), gp.CosinePower)
		c.curve = process{amplitude: amplitudePrior, length: lengthPrior, spectrum: gp.Spectrum, precision: precision}.allocate()
		c.beta, c.byBeta, c.byCurve = make([]float64, k), make([]float64, k), make([]float64, gp.Harmonics)
		c.index, c.tau, c.places = make([]float64, panelRows), make([]float64, panelRows), make([]gp.Place, panelRows)
	}
	c.table, c.link, c.byTable = make([]float64, knots), make([]float64, knots), make([]float64, knots)
	return c
}

// directionAt is where the direction begins among the parameters.
const directionAt = 1 + hyperparameters + gp.Harmonics

func (c *calibration) size() int {
	if c.curve == nil {
		return 1
	}
	return directionAt + c.x.Rows
}

func (c *calibration) encode(q []float64, s State) {
	if q[0] = s.Level; c.curve != nil {
		c.curve.encode(q[1:], s.LogAmplitude, s.LogLength, s.Curve)
		floats.ScaleTo(q[directionAt:], 1/floats.Norm(s.Direction, 2), s.Direction)
	}
}

func (c *calibration) decode(q []float64, columns []int) State {
	if c.set(q); c.curve == nil {
		return State{Level: q[0]}
	}
	return State{q[0], columns, slices.Clone(c.beta), slices.Clone(c.curve.coefficients), q[1], q[2]}
}

func (c *calibration) set(q []float64) {
	clear(c.table)
	clear(c.byTable)
	if c.curve != nil {
		c.curve.set(q[1:])
		gp.Cosines.AddVecT(c.table, c.curve.coefficients)
		c.factor = gp.Standardize(c.beta, q[directionAt:], c.correlations)
		clear(c.byBeta)
	}
	for k, eta := range c.table {
		c.table[k] = 2 * (q[0] + eta)
	}
	vec.Exp(c.table, c.table)
	for k, e := range c.table {
		tanh := 1 - 2/(e+1)
		c.table[k], c.link[k] = family.MaxTau*tanh, family.MaxTau*(1-tanh*tanh)
	}
}

// evaluate returns τ at a panel of rows, or its one value if it is constant.
func (c *calibration) evaluate(from, to int) []float64 {
	if c.curve == nil {
		return c.table
	}
	for i, t := range c.x.ColRange(from, to).VecT(c.index, c.beta) {
		c.places[i] = gp.Locate(t)
		c.tau[i] = gp.Value(c.places[i], c.table)
	}
	return c.tau[:to-from]
}

// accumulate takes the likelihood's derivatives in τ at the panel last
// evaluated, and overwrites them.
func (c *calibration) accumulate(from, to int, byTau []float64) {
	if c.curve == nil {
		c.byTable[0] += floats.Sum(byTau)
		return
	}
	for i, place := range c.places[:len(byTau)] {
		place.Spread(c.byTable, byTau[i])
		byTau[i] *= place.Slope(c.table)
	}
	c.x.ColRange(from, to).AddVec(c.byBeta, byTau)
}

// logPrior returns the log prior, and sets grad to the posterior's gradient.
func (c *calibration) logPrior(q, grad []float64) float64 {
	floats.Mul(c.byTable, c.link)
	grad[0] = floats.Sum(c.byTable)
	sum := c.level.Add(q[0], &grad[0]) - math.Log(c.level.SD)
	if c.curve == nil {
		return sum
	}
	sum += c.curve.logPrior(q[1:], grad[1:], gp.Cosines.Vec(c.byCurve, c.byTable))
	byDirection := c.correlations.Vec(grad[directionAt:], c.beta)
	floats.Scale(-floats.Dot(c.byBeta, c.beta)*c.factor, byDirection)
	floats.AddScaled(byDirection, c.factor, c.byBeta)
	return sum + c.norm.AddNorm(q[directionAt:], byDirection)
}

// logDirectionDensity returns the constant that logPrior leaves out of the
// direction's prior, in the units of a Laplace approximation. Opposite
// directions are the same model, so the prior covers half a sphere.
func (c *calibration) logDirectionDensity() float64 {
	if c.curve == nil {
		return 0
	}
	k := float64(c.x.Rows)
	logGamma, _ := math.Lgamma(k / 2)
	return (k-1)/2*math.Log(2*math.Pi) - (k/2*math.Log(math.Pi) - logGamma) - math.Log(c.norm.SD)
}

// differentiate sets the rows of dst to the derivatives of τ in each parameter,
// at the panel last evaluated.
func (c *calibration) differentiate(dst linalg.Matrix, from, to int) {
	if c.curve == nil {
		for i := range dst.Row(0) {
			dst.Row(0)[i] = c.link[0]
		}
		return
	}
	tables := linalg.New(directionAt, gp.Knots)
	floats.AddConst(1, tables.Row(0))
	c.curve.differentiate(tables.RowRange(1, directionAt), gp.Cosines, 1)
	for j := range directionAt {
		table, row := tables.Row(j), dst.Row(j)
		floats.Mul(table, c.link)
		for i := range row {
			row[i] = gp.Value(c.places[i], table)
		}
	}
	for j, image := range c.correlations.Vec(make([]float64, c.x.Rows), c.beta) {
		row := dst.Row(directionAt + j)
		for i, x := range c.x.Row(j)[from:to] {
			row[i] = c.places[i].Slope(c.table) * c.factor * (x - c.index[i]*image)
		}
	}
}

// addInformation adds the prior's curvature to the square block h. Across the
// direction, that of a Gaussian as wide as the sphere stands in for it.
func (c *calibration) addInformation(h linalg.Matrix, q []float64) {
	if h.Row(0)[0] += c.level.Precision(); c.curve == nil {
		return
	}
	c.curve.addInformation(h.Corner(1, c.curve.size()))
	direction, block := q[directionAt:], h.Corner(directionAt, c.x.Rows)
	square, across := floats.Dot(direction, direction), float64(c.x.Rows+4)
	block.AddDiagonal(across / square)
	for j, v := range direction {
		floats.AddScaled(block.Row(j), v*(c.norm.Precision()-across)/(square*square), direction)
	}
}
