package pair

import (
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"

	"github.com/ogive-project/ogive/copula/family"
)

// rule is some places in a cell that stand for it, with their shares. It serves
// where speed matters more than digits.
type rule struct{ places, shares []float64 }

const fewNodes, manyNodes = 8, 40

var pointRule, quickRule, fineRule = newRule(1), newRule(fewNodes), newRule(manyNodes)

// newRule returns the Gauss rule on [0, 1] after the substitution u = 3t² − 2t³,
// which tames the ends of a cell that reaches 0 or 1.
func newRule(n int) rule {
	r := rule{make([]float64, n), make([]float64, n)}
	quad.Legendre{}.FixedLocations(r.places, r.shares, 0, 1)
	for i, t := range r.places {
		r.places[i], r.shares[i] = t*t*(3-2*t), r.shares[i]*t*(1-t)
	}
	floats.Scale(1/floats.Sum(r.shares), r.shares)
	return r
}

func ruleFor(cell family.Interval) rule {
	if narrow(cell) {
		return pointRule
	}
	return quickRule
}

// nodes is a mixture given a cell, as a weighted sum of h-functions.
type nodes struct {
	view        *family.Family
	count       int
	tau, weight [components * manyNodes]float64
	u, h        [components * manyNodes]family.Prob
}

func (m *mixture) spreadOver(given int, u family.Interval) *nodes {
	n := &nodes{view: m.views[given]}
	r := ruleFor(u)
	if u.Hi.Score()-u.Lo.Score() > 1 {
		r = fineRule
	}
	for k, w := range m.weight {
		for i, place := range r.places {
			n.tau[n.count], n.weight[n.count], n.u[n.count] = m.tau[k], w*r.shares[i], u.At(family.At(place))
			n.count++
		}
	}
	return n
}

// below returns P(V ≤ v).
func (n *nodes) below(v family.Prob) (p float64) {
	h := n.h[:n.count]
	for i := range h {
		h[i] = v
	}
	n.view.H1(h, n.tau[:n.count], n.u[:n.count], h)
	for i := range h {
		p += n.weight[i] * h[i].P
	}
	return p
}
