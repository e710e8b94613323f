package density

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// calibrationScores are the normal scores of calibrationKnots.
var (
	calibrationScores = []float64{math.Inf(-1), -3.7, -3.1, -2.6, -2.1, -1.6, -1.1, -0.55, 0, 0.55, 1.1, 1.6, 2.1, 2.6, 3.1, 3.7, math.Inf(1)}
	calibrationKnots  = normalLevels(calibrationScores)
)

// calibrate returns the density, at calibrationKnots, of the levels whose
// normal scores are ratio times those given.
//
// It is a Poisson regression of the counts near each knot. Its prior is what
// the ratio alone would do, give or take a random walk whose steps grow in the tails.
// The steps are heavy-tailed, so that the density can fall at a sharp edge.
func calibrate(scores []float64, weights []float32, ratio float64) []float64 {
	const stiffness, reach = 300, 2.3
	knots, n := calibrationKnots, len(calibrationKnots)
	counts := make([]float64, n)
	var total float64
	for i, z := range scores {
		u, w := math.Erfc(-ratio*z/math.Sqrt2)/2, float64(weights[i])
		k, _ := slices.BinarySearch(knots, u)
		k = min(max(k, 1), n-1)
		along := (u - knots[k-1]) / (knots[k] - knots[k-1])
		counts[k-1], counts[k], total = counts[k-1]+w*(1-along), counts[k]+w*along, total+w
	}
	heights, widths := make([]float64, n), make([]float64, n)
	for k, z := range calibrationScores {
		z = min(math.Abs(z), reach)
		heights[k] = math.Exp(z*z*(1-1/(ratio*ratio))/2) / ratio
	}
	for k := range knots {
		// What a density that is linear between the knots gives to knot k.
		for _, other := range []int{max(k-1, 0), min(k+1, n-1)} {
			widths[k] += math.Abs(knots[other]-knots[k]) * (2*heights[k] + heights[other]) / 6
		}
	}
	logs := mat.NewVecDense(n, nil)
	for range 20 {
		hessian, step := mat.NewSymDense(n, nil), mat.NewVecDense(n, nil)
		for k := range n {
			expected := total * widths[k] * math.Exp(logs.AtVec(k))
			hessian.SetSym(k, k, max(expected, counts[k])+0.1)
			step.SetVec(k, counts[k]-expected-0.1*logs.AtVec(k))
		}
		for k := 1; k < n; k++ {
			z := min(max(math.Abs(calibrationScores[k-1]), math.Abs(calibrationScores[k])), 4)
			tie, rise := stiffness*math.Exp(-z*z/3), logs.AtVec(k)-logs.AtVec(k-1)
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
	}
	for k := range heights {
		heights[k] *= math.Exp(logs.AtVec(k))
	}
	return heights
}
