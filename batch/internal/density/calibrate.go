package density

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/ogive-project/ogive/batch/internal/density/series"
)

// calibrationScores are the normal scores of calibrationKnots.
var (
	calibrationScores = []float64{
		math.Inf(-1), -3.7, -3.1, -2.85, -2.6, -2.35, -2.1, -1.6, -1.1, -0.55, 0,
		0.55, 1.1, 1.6, 2.1, 2.35, 2.6, 2.85, 3.1, 3.7, math.Inf(1),
	}
	calibrationKnots = normalLevels(calibrationScores)
	calibrationCells = series.NewKnots(calibrationKnots)
)

func normalLevels(scores []float64) (levels []float64) {
	for _, z := range scores {
		levels = append(levels, math.Erfc(-z/math.Sqrt2)/2)
	}
	return levels
}

const (
	// cellParts is how finely the levels between two knots are told apart.
	cellParts = 16
	// walkPrecision is that of the random walk's steps at the median. It allows
	// the log density to change by 0.06 from one knot to the next.
	walkPrecision = 300
	// priorPrecision draws each knot toward its prior, as 0.03 rows would.
	priorPrecision = 0.03
	// priorReach is the normal score beyond which the prior is flat. It is that of
	// the 1% tail, past which averaging the folds says nothing.
	priorReach = 2.3
	// calibrationSteps are enough for the slow outer knots to settle.
	calibrationSteps = 40
)

// levelCounts holds the weight of the levels in each part of each cell between knots.
type levelCounts [][cellParts]float64

// countLevels counts the levels whose normal scores are ratio times those given.
func countLevels(scores []float64, weights []float32, ratio float64) (counts levelCounts, total float64) {
	knots := calibrationKnots
	counts = make(levelCounts, len(knots)-1)
	for i, z := range scores {
		u := math.Erfc(-ratio*z/math.Sqrt2) / 2
		k, _ := slices.BinarySearch(knots, u)
		k = min(max(k, 1), len(counts))
		along := (u - knots[k-1]) / (knots[k] - knots[k-1])
		counts[k-1][min(int(along*cellParts), cellParts-1)] += float64(weights[i])
		total += float64(weights[i])
	}
	return counts, total
}

// share divides each level between its two knots, as they contribute to a
// density with the given heights.
func (c levelCounts) share(heights []float64) []float64 {
	shares := make([]float64, len(heights))
	for k := range c {
		for part, count := range &c[k] {
			along := (float64(part) + 0.5) / cellParts
			upper := along * heights[k+1] / ((1-along)*heights[k] + along*heights[k+1])
			shares[k], shares[k+1] = shares[k]+count*(1-upper), shares[k+1]+count*upper
		}
	}
	return shares
}

// calibrate returns the density, at calibrationKnots, of the levels whose
// normal scores are ratio times those given.
//
// Each step shares the levels out among the knots, and improves a Poisson regression
// of those counts. Its prior is what the ratio alone would do, give or take a random
// walk whose steps grow in the tails. The steps are heavy-tailed, so that the density
// can fall at a sharp edge.
func calibrate(scores []float64, weights []float32, ratio float64) []float64 {
	knots, n := calibrationKnots, len(calibrationKnots)
	levels, total := countLevels(scores, weights, ratio)
	heights := make([]float64, n)
	for k, z := range calibrationScores {
		z = min(math.Abs(z), priorReach)
		heights[k] = math.Exp(z*z*(1-1/(ratio*ratio))/2) / ratio
	}
	logs := mat.NewVecDense(n, nil)
	hessian, step := mat.NewSymDense(n, nil), mat.NewVecDense(n, nil)
	for range calibrationSteps {
		counts := levels.share(heights)
		for k := range n {
			expected := total * heights[k] * (knots[min(k+1, n-1)] - knots[max(k-1, 0)]) / 2
			hessian.SetSym(k, k, max(expected, counts[k])+priorPrecision)
			step.SetVec(k, counts[k]-expected-priorPrecision*logs.AtVec(k))
		}
		for k := 1; k < n; k++ {
			z := min(max(math.Abs(calibrationScores[k-1]), math.Abs(calibrationScores[k])), 4)
			stride := min(2*(calibrationScores[k]-calibrationScores[k-1]), 1)
			tie, rise := walkPrecision*math.Exp(-z*z/3)/stride, logs.AtVec(k)-logs.AtVec(k-1)
			tie /= 1 + tie*rise*rise
			pull := tie * rise
			hessian.SetSym(k-1, k, -tie)
			for j, sign := range [2]float64{1, -1} {
				hessian.SetSym(k-1+j, k-1+j, hessian.At(k-1+j, k-1+j)+tie)
				step.SetVec(k-1+j, step.AtVec(k-1+j)+sign*pull)
			}
		}
		if step.SolveVec(hessian, step) != nil {
			break
		}
		logs.AddVec(logs, step)
		for k := range heights {
			heights[k] *= math.Exp(step.AtVec(k))
		}
	}
	return heights
}
