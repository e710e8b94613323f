package anchor

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"

	"github.com/ogive-project/ogive/schemas"
)

// penalties are the ridge's choices, in examples' worth of evidence that a
// coefficient is 0.
var penalties = [...]float64{3, 10, 30, 100, 300, 1000, 3000, 10_000, 100_000}

const (
	// reweightings is how often the examples are weighed by their errors, which
	// takes the least squares toward least absolute errors.
	reweightings = 2
	// Errors under smallError scales all weigh the same.
	smallError = 0.7
	// An example whose regressors have a root mean square above maxLeverage
	// scales counts for less.
	maxLeverage = 4
	// meanPenalty is the share of the penalty that falls on the long mean, and on a
	// season's slow profile and median. A series with little memory can then rest on those.
	meanPenalty = 0.02
	// The strongest penalty wins whose held-out loss is within this share of the least.
	penaltySlack = 0.006
)

// normalEquations holds the weighted sums of products of the regressors and,
// in the last place, the response. Only the upper triangle is filled.
type normalEquations struct {
	size int
	sums []float64
}

func newNormalEquations(terms int) normalEquations {
	return normalEquations{terms + 1, make([]float64, (terms+1)*(terms+1))}
}

func (n normalEquations) symmetric() blas64.Symmetric {
	return blas64.Symmetric{Uplo: blas.Upper, N: n.size, Stride: n.size, Data: n.sums}
}

func (n normalEquations) add(weight float64, x []float64) {
	for j, v := range x {
		if v != 0 {
			floats.AddScaled(n.sums[j*n.size+j:(j+1)*n.size], weight*v, x[j:])
		}
	}
}

// solve returns the ridge's coefficients, which are 0 if it has none.
func (n normalEquations) solve(penalty float64) []float64 {
	terms := n.size - 1
	a := blas64.Symmetric{Uplo: blas.Upper, N: terms, Stride: n.size, Data: append([]float64(nil), n.sums...)}
	coefficients := make([]float64, terms)
	for j := range terms {
		a.Data[j*n.size+j] += penalty
	}
	a.Data[termLongMean*(n.size+1)] -= penalty * (1 - meanPenalty)
	for first := plainTerms; first < terms; first += seasonTerms {
		a.Data[(first+termProfiles+profiles-1)*(n.size+1)] -= penalty * (1 - meanPenalty)
		a.Data[(first+termMedian)*(n.size+1)] -= penalty * (1 - meanPenalty)
	}
	if factor, ok := lapack64.Potrf(a); ok {
		for j := range terms {
			coefficients[j] = n.sums[j*n.size+terms]
		}
		x := blas64.Vector{N: terms, Inc: 1, Data: coefficients}
		blas64.Trsv(blas.Trans, factor, x)
		blas64.Trsv(blas.NoTrans, factor, x)
	}
	return coefficients
}

// loss returns the weighted sum of squared errors under some coefficients.
func (n normalEquations) loss(coefficients []float64) float64 {
	x, product := append(coefficients[:len(coefficients):len(coefficients)], -1), make([]float64, n.size)
	blas64.Symv(1, n.symmetric(), blas64.Vector{N: n.size, Inc: 1, Data: x}, 0, blas64.Vector{N: n.size, Inc: 1, Data: product})
	return floats.Dot(x, product)
}

// fitAnchor fits the anchor's coefficients, starting from the given anchors, and
// replaces those by held-out ones. Each example is measured in its own scale.
func (r *Regression) fitAnchor(examples []Example, anchors []float64, terms int) {
	leads := len(r.Scale)
	var chosen []int
	for range reweightings {
		own := r.gather(examples, anchors, terms)
		// trained[f][k] is what lead k learns from without fold f. The last has all folds.
		var trained [Folds + 1][]normalEquations
		for f := range trained {
			for k := range leads {
				sum := newNormalEquations(terms)
				forNeighbours(k, leads, func(other int, share float64) {
					for g := range Folds {
						if g != f {
							floats.AddScaled(sum.sums, share, own[g][other].sums)
						}
					}
				})
				trained[f] = append(trained[f], sum)
			}
		}
		if chosen == nil {
			chosen = choosePenalties(trained[:Folds], own[:])
		}
		var fitted [Folds + 1][]schemas.Packed[float64]
		for f := range fitted {
			for k := range leads {
				fitted[f] = append(fitted[f], trained[f][k].solve(penalties[chosen[k]]))
			}
		}
		for i := range examples {
			e := &examples[i]
			anchors[i] = e.Blend + interpolate(fitted[e.Fold], e.Steps, e.terms[:])
		}
		r.Anchor = fitted[Folds]
	}
}

// gather returns the normal equations of each fold and lead.
func (r *Regression) gather(examples []Example, anchors []float64, terms int) (own [Folds][]normalEquations) {
	for f := range own {
		for range r.Scale {
			own[f] = append(own[f], newNormalEquations(terms))
		}
	}
	x := make([]float64, terms+1)
	for i := range examples {
		e := &examples[i]
		scale := r.scale(&e.Summary)
		floats.ScaleTo(x[:terms], 1/scale, e.terms[:terms])
		x[terms] = (e.Y - e.Blend) / scale
		weight := e.Weight / max(math.Abs(e.Y-anchors[i])/scale, smallError)
		weight /= max(floats.Dot(x[:terms], x[:terms])/float64(maxLeverage*maxLeverage*terms), 1)
		// Giving each example to one lead, by turns, halves the work.
		k, along := locate(e.Steps, len(r.Scale))
		if _, turn := math.Modf(float64(i) * math.Phi); turn < along {
			k++
		}
		own[e.Fold][k].add(weight, x)
	}
	return own
}

// choosePenalties returns each lead's penalty, by its held-out loss and, less so,
// that of the leads beside it.
func choosePenalties(trained, own [][]normalEquations) []int {
	leads := len(own[0])
	losses := newRows(leads, len(penalties))
	for k := range leads {
		for p, penalty := range penalties {
			for f := range trained {
				losses[k][p] += own[f][k].loss(trained[f][k].solve(penalty))
			}
		}
	}
	chosen := make([]int, leads)
	for k := range chosen {
		sum := make([]float64, len(penalties))
		forNeighbours(k, leads, func(other int, share float64) { floats.AddScaled(sum, 2*share, losses[other]) })
		for p, loss := range sum {
			if loss <= (1+penaltySlack)*max(floats.Min(sum), 0) {
				chosen[k] = p
			}
		}
	}
	return chosen
}
