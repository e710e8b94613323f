package lasso

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// bendPenalty is how much more a bend must explain than a plain input.
const bendPenalty = 1.5

// problem is a penalised least-squares problem in standardised inputs.
type problem struct {
	// centres and scales standardise the inputs. A constant one has scale 0.
	centres, scales []float64
	gram            [][]float64
	plain           int
	// The rest go by output: the mean, the covariance with each input, the
	// current slopes, and what those leave of the covariances.
	means                []float64
	cross, slopes, pulls [][]float64
	// active lists the inputs of the last relaxed fit.
	active []int
}

// newProblem takes the weighted sums of products of size inputs, a constant
// and the responses (rows), with the inputs and the constant (columns).
func newProblem(sums []float64, size, stride, plain int) *problem {
	floats.Scale(1/sums[size*stride+size], sums)
	p := &problem{centres: sums[size*stride:][:size], scales: make([]float64, size), plain: plain}
	for k, centre := range p.centres {
		// Below this share of the mean square, a variance is rounding error.
		if square := sums[k*stride+k]; square-centre*centre > 1e-5*square+1e-30 {
			p.scales[k] = 1 / math.Sqrt(square-centre*centre)
		}
	}
	covariances := func(row int, scale float64) []float64 {
		c := make([]float64, size)
		for k := range c {
			c[k] = (sums[row*stride+k] - sums[row*stride+size]*p.centres[k]) * p.scales[k] * scale
		}
		return c
	}
	for k, scale := range p.scales {
		p.gram = append(p.gram, covariances(k, scale))
	}
	for row := size + 1; row < len(sums)/stride; row++ {
		p.means, p.slopes = append(p.means, sums[row*stride+size]), append(p.slopes, make([]float64, size))
		p.cross, p.pulls = append(p.cross, covariances(row, 1)), append(p.pulls, covariances(row, 1))
	}
	return p
}

// greatestPenalty returns a penalty that leaves every slope zero.
func (p *problem) greatestPenalty() (penalty float64) {
	for _, c := range p.cross {
		penalty = max(penalty, floats.Norm(c, math.Inf(1)))
	}
	return penalty
}

// descend moves the slopes of output j to the minimum under a penalty.
func (p *problem) descend(j int, penalty float64) {
	slopes, pulls := p.slopes[j], p.pulls[j]
	for range 50 {
		var longest float64
		for k, old := range slopes {
			threshold, free := penalty, old+pulls[k]
			if k >= p.plain {
				threshold *= bendPenalty
			}
			if slopes[k] = free - min(max(free, -threshold), threshold); slopes[k] != old {
				floats.AddScaled(pulls, old-slopes[k], p.gram[k])
				longest = max(longest, math.Abs(old-slopes[k]))
			}
		}
		if longest <= penalty/50 {
			return
		}
	}
}

// relaxed returns the least-squares slopes of the inputs in use. It returns nil
// if those have not changed, or if there are several outputs.
func (p *problem) relaxed() []float64 {
	var active []int
	for k, slope := range p.slopes[0] {
		if slope != 0 {
			active = append(active, k)
		}
	}
	if len(p.slopes) > 1 || len(active) == 0 || slices.Equal(active, p.active) {
		return nil
	}
	p.active = active
	gram, solution := mat.NewSymDense(len(active), nil), mat.NewVecDense(len(active), nil)
	for a, k := range active {
		for b, l := range active[:a] {
			gram.SetSym(a, b, p.gram[k][l])
		}
		// The ridge is just above the rounding error of the Gram matrix.
		gram.SetSym(a, a, 1+1e-6)
		solution.SetVec(a, p.cross[0][k])
	}
	var factor mat.Cholesky
	if !factor.Factorize(gram) || factor.SolveVecTo(solution, solution) != nil {
		return nil
	}
	slopes := make([]float64, len(p.gram))
	for a, k := range active {
		slopes[k] = solution.AtVec(a)
	}
	return slopes
}

// coefficients writes slopes of output j in the inputs' own units, and then the constant.
func (p *problem) coefficients(dst []float32, j int, slopes []float64) {
	constant := p.means[j]
	for k, slope := range slopes {
		dst[k] = float32(slope * p.scales[k])
		constant -= float64(dst[k]) * p.centres[k]
	}
	dst[len(slopes)] = float32(constant)
}
