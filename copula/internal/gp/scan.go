package gp

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/ogive-project/ogive/copula/internal/linalg"
)

// Scanner looks for directions along which a response varies. The evidence for
// a direction has many peaks, so it tries many and climbs from the best few.
type Scanner struct {
	x linalg.Matrix // one covariate a row
	// weighted is the standardised response times the weights.
	weighted, weights []float64
	scale             float64
	// rough treats every index as normal, which makes a direction cheap to try.
	rough              smoother
	index, sums, count []float64
}

// Projection is a promising direction.
type Projection struct {
	// Direction has one entry for each of Columns, and gives an index of variance 1.
	Columns   []int
	Direction []float64
	// Evidence is the log Bayes factor against a flat response, given the direction.
	Evidence float64
	// Length is the best length scale, and Curve the response's fitted harmonics.
	Length float64
	Curve  []float64
}

func byEvidence(a, b Projection) int { return cmp.Compare(b.Evidence, a.Evidence) }

// MaxIndexColumns returns how many covariates so many rows can find a direction among.
func MaxIndexColumns(rows int) int { return min(max(rows/20, 4), 48) }

// ColumnsOf lists the columns of projections that have one each.
func ColumnsOf(axes []Projection) []int {
	columns := make([]int, len(axes))
	for i, axis := range axes {
		columns[i] = axis.Columns[0]
	}
	return columns
}

// NewScanner takes standardised covariates, one a row of x.
func NewScanner(x linalg.Matrix, response, weights []float64) *Scanner {
	s := &Scanner{
		x: x, weights: weights, weighted: make([]float64, x.Cols),
		index: make([]float64, x.Cols), sums: make([]float64, Knots), count: make([]float64, Knots),
	}
	mean, sd := stat.PopMeanStdDev(response, weights)
	if sd > 0 {
		s.scale = sd
		for i, r := range response {
			s.weighted[i] = weights[i] * (r - mean) / sd
		}
	}
	s.rough = newSmoother(floats.ScaleTo(s.count, floats.Sum(weights), normalShares))
	return s
}

// Axes judges each covariate that varies by itself, and returns the best first.
func (s *Scanner) Axes() []Projection {
	var axes []Projection
	for j := range s.x.Rows {
		if row := s.x.Row(j); floats.Min(row) < floats.Max(row) {
			axes = append(axes, s.smooth(s.x.RowRange(j, j+1), Projection{Columns: []int{j}, Direction: []float64{1}}))
		}
	}
	slices.SortStableFunc(axes, byEvidence)
	return axes
}

// Search returns distinct peaks among the directions in the given columns,
// the best first. The likeliest columns should come first.
func (s *Scanner) Search(columns []int, rng *rand.Rand) []Projection {
	x := s.x.PickRows(columns)
	correlations := Correlations(x)
	whitener, _, _ := correlations.Whitener()
	try := func(direction []float64) Projection {
		Standardize(direction, direction, correlations)
		s.gather(x.VecT(s.index, direction), s.sums, s.weighted)
		evidence, _ := s.rough.best(s.sums)
		return Projection{Columns: columns, Direction: direction, Evidence: evidence}
	}
	var tried []Projection
	for _, direction := range slices.Concat(planarDirections(x.Rows), randomDirections(whitener, rng)) {
		tried = append(tried, try(direction))
	}
	starts := distinct(tried, correlations, min(2*x.Rows, 12))
	for _, direction := range s.momentDirections(x, whitener) {
		starts = append(starts, try(direction))
	}
	for i, start := range starts {
		starts[i] = s.climb(x, correlations, whitener, start)
	}
	return distinct(starts, correlations, len(starts))
}

// planarDirections sweeps the planes of pairs of the first columns.
func planarDirections(columns int) (directions [][]float64) {
	swept := min(columns, 10)
	steps := max(48/swept, 8) * 2
	for a := range swept {
		for b := range a {
			for step := range steps {
				d := make([]float64, columns)
				d[a], d[b] = math.Sincos(math.Pi * float64(step) / float64(steps))
				directions = append(directions, d)
			}
		}
	}
	return directions
}

func randomDirections(whitener linalg.Matrix, rng *rand.Rand) [][]float64 {
	directions := make([][]float64, min(400*max(whitener.Rows-2, 0), 1200))
	white := make([]float64, whitener.Rows)
	for i := range directions {
		for j := range white {
			white[j] = rng.NormFloat64()
		}
		directions[i] = whitener.VecT(make([]float64, len(white)), white)
	}
	return directions
}

// momentDirections returns those of the response's linear trend and of its
// greatest curvature either way. They find smooth shapes in any dimension.
func (s *Scanner) momentDirections(x, whitener linalg.Matrix) [][]float64 {
	directions := [][]float64{whitener.Solve(x.Vec(make([]float64, x.Rows), s.weighted))}
	curvature := linalg.New(x.Rows, x.Rows)
	for j := range x.Rows {
		x.Vec(curvature.Row(j), floats.MulTo(s.index, x.Row(j), s.weighted))
	}
	if _, vectors, ok := whitener.Mul(curvature).MulT(whitener).Eigen(); ok {
		for _, j := range []int{0, x.Rows - 1} {
			directions = append(directions, whitener.VecT(make([]float64, x.Rows), vectors.Row(j)))
		}
	}
	return slices.DeleteFunc(directions, func(d []float64) bool { return floats.Norm(d, 2) == 0 })
}

// distinct returns at most limit of the best projections whose indices differ.
func distinct(projections []Projection, correlations linalg.Matrix, limit int) (kept []Projection) {
	const alike = 0.97 // the correlation of two indices 14° apart, which climb to one peak
	slices.SortStableFunc(projections, byEvidence)
	image := make([]float64, correlations.Rows)
	for _, projection := range projections {
		correlations.Vec(image, projection.Direction)
		if !slices.ContainsFunc(kept, func(k Projection) bool { return math.Abs(floats.Dot(image, k.Direction)) > alike }) {
			if kept = append(kept, projection); len(kept) == limit {
				break
			}
		}
	}
	return kept
}

// climb alternates between fitting the curve and a Gauss–Newton step in the direction.
func (s *Scanner) climb(x, correlations, whitener linalg.Matrix, projection Projection) Projection {
	projection = s.smooth(x, projection)
	table, pull := make([]float64, Knots), make([]float64, x.Rows)
	for range 12 {
		Cosines.VecT(table, projection.Curve)
		floats.Scale(1/s.scale, table)
		information := 1.0
		for i, t := range s.index {
			place := Locate(t)
			slope := place.Slope(table)
			s.index[i] = slope * (s.weighted[i] - s.weights[i]*Value(place, table))
			information += s.weights[i] * slope * slope
		}
		next := Projection{Columns: projection.Columns, Direction: whitener.Solve(x.Vec(pull, s.index))}
		floats.AddScaledTo(next.Direction, projection.Direction, 1/information, next.Direction)
		Standardize(next.Direction, next.Direction, correlations)
		if next = s.smooth(x, next); !(next.Evidence > projection.Evidence+0.05) {
			break
		}
		projection = next
	}
	return projection
}

// smooth completes a projection, and leaves its index in s.index.
func (s *Scanner) smooth(x linalg.Matrix, projection Projection) Projection {
	x.VecT(s.index, projection.Direction)
	s.gather(s.index, s.sums, s.weighted)
	s.gather(s.index, s.count, s.weights)
	exact := newSmoother(s.count)
	evidence, best := exact.best(s.sums)
	projection.Evidence, projection.Length, projection.Curve = evidence, scales[best].length, make([]float64, Harmonics)
	floats.AddScaled(projection.Curve[:len(scales[best].precision)], s.scale, exact.whiteners[best].Solve(exact.projection))
	return projection
}

// gather sums values by the knot nearest to their index.
func (s *Scanner) gather(index, sums, values []float64) {
	clear(sums)
	for i, t := range index {
		sums[min(max(int((t+reach)*(1/spacing)+1), 0), Knots-1)] += values[i]
	}
}
