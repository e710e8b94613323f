package copula

import (
	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/copula/internal/gp"
	"github.com/ogive-project/ogive/copula/internal/linalg"
	"github.com/ogive-project/ogive/copula/internal/mcmc"
)

// problem is the data as a likelihood reads it. It is never changed.
type problem struct {
	// x has one row a covariate.
	x linalg.Matrix
	y [2][]float64
	// weights multiply the rows' log likelihoods.
	weights []float64
	// discount is how many neighbouring rows say as much as one independent row.
	// The weights have been divided by it.
	discount float64
	// levelPrior is the prior of η's level.
	levelPrior mcmc.Normal
	// bases and values, their functions at the rows, are empty if y holds scores.
	bases  []*gp.Basis
	values []linalg.Matrix
	// leverage is the greater of each row's leverages on the two means.
	leverage []float64
}

func newProblem(p *prepared, bases []*gp.Basis) *problem {
	out := &problem{x: p.x.T(), y: p.y, weights: p.weights, discount: 1, levelPrior: levelPrior, bases: bases}
	for _, b := range bases {
		out.values = append(out.values, b.Values)
	}
	return out.withLeverage()
}

func (p *problem) rows() int { return len(p.weights) }

// subset returns the listed rows.
func (p *problem) subset(at []int) *problem {
	out := &problem{x: p.x.PickCols(at), weights: linalg.Pick(p.weights, at), discount: p.discount, levelPrior: p.levelPrior, bases: p.bases}
	for k, y := range p.y {
		out.y[k] = linalg.Pick(y, at)
	}
	for _, values := range p.values {
		out.values = append(out.values, values.PickCols(at))
	}
	return out.withLeverage()
}

// discounted returns the problem in which so many rows count as one.
func (p *problem) discounted(discount float64) *problem {
	out := *p
	out.discount, out.weights = discount, floats.ScaleTo(make([]float64, p.rows()), p.discount/discount, p.weights)
	return out.withLeverage()
}

func (p problem) withLeverage() *problem {
	p.leverage = make([]float64, p.rows())
	for k, b := range p.bases {
		for i, h := range b.Leverage(p.values[k], floats.Sum(p.weights)) {
			p.leverage[i] = max(p.leverage[i], min(h*p.weights[i], 1))
		}
	}
	return &p
}

// panelRows is how many rows are evaluated at once, so that their basis
// functions are still in cache for the gradient.
const panelRows = 256

// panels visits the rows in ranges.
func (p *problem) panels(visit func(from, to int)) {
	for from := 0; from < p.rows(); from += panelRows {
		visit(from, min(from+panelRows, p.rows()))
	}
}
