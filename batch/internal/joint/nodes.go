package joint

import (
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"

	"github.com/ogive-project/ogive/copula/family"
)

// rule is some places in a cell that stand for it, with their shares. It serves
// where speed matters more than digits.
type rule struct{ places, shares []float64 }

const (
	// fewNodes serve a cell up to one normal score wide, and manyNodes any other.
	// They keep the tests' conditional means within 0.3% of a standard deviation.
	fewNodes  = 8
	manyNodes = 40
)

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

// nodes is a mixture given a cell of its first target, as a weighted sum of h-functions.
type nodes struct {
	view                 *family.Family
	tau, weight, density []float64
	u, h                 []family.Prob
}

func (m *mixture) spreadOver(u family.Interval) *nodes {
	r := ruleFor(u)
	if u.Hi.Score()-u.Lo.Score() > 1 {
		r = fineRule
	}
	n := &nodes{view: m.views[0]}
	for k, w := range m.weight {
		for i := 0; w > 0 && i < len(r.places); i++ {
			n.tau, n.weight, n.u = append(n.tau, m.tau[k]), append(n.weight, w*r.shares[i]), append(n.u, u.At(family.At(r.places[i])))
		}
	}
	n.density, n.h = make([]float64, len(n.u)), make([]family.Prob, len(n.u))
	return n
}

// at returns P(V ≤ v), and the density there.
func (n *nodes) at(v family.Prob) (level family.Prob, density float64) {
	for i := range n.h {
		n.h[i] = v
	}
	n.view.Density(n.density, n.tau, n.u, n.h)
	if v.P == 0 || v.Q == 0 {
		return v, 0
	}
	n.view.H1(n.h, n.tau, n.u, n.h)
	for i, h := range n.h {
		level.P, level.Q = level.P+n.weight[i]*h.P, level.Q+n.weight[i]*h.Q
	}
	return level, floats.Dot(n.weight, n.density)
}
