package copula

import (
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/ogive-project/ogive/copula/family"
)

// VineEvaluator answers for one goroutine, at one row of covariates at a time. It
// takes each edge at the posterior mean of its τ.
//
// Points are held as normal scores, in a column for each target.
type VineEvaluator struct {
	*layout
	vine *Vine
	// copulas has an entry for each of the vine's edges.
	copulas []edgeEvaluator
	// gaussian says that every edge is taken to be Gaussian, with its own τ.
	gaussian bool

	// A panel of points passes through the vine at once. values holds each slot's
	// column, which is that of memory or, past an independent edge, of another slot.
	points         int
	values, memory [][]float64
	steps          []step
	priority       []float64
	walker
	// factor is that of all the targets at this row, or nil until it is asked for.
	factor [][]float64
}

// edgeEvaluator is one edge at the present covariates. It is empty if the edge is independent.
type edgeEvaluator struct {
	*Evaluator
	// views[side] is the family with that side of the pair as its first variable.
	views [2]*family.Family
	// x holds the edge's covariates, and tau its τ: one value, or one for each point.
	x, tau []float64
	// spread is the width of the interval for atanh τ, or 0 until it is asked for.
	spread float64
}

func (c *edgeEvaluator) varies() bool {
	return c.Evaluator != nil && len(c.posterior.Draws.Columns)+c.posterior.Varying.Count > 0
}

// NewEvaluator returns an evaluator of a valid vine, at the mean of the covariates.
func (v *Vine) NewEvaluator() *VineEvaluator {
	d := v.Targets
	e := &VineEvaluator{
		layout: newLayout(v), vine: v, copulas: make([]edgeEvaluator, len(v.Edges)),
		values: make([][]float64, d*d), memory: make([][]float64, d*d), priority: make([]float64, d),
	}
	for n := range d {
		e.steps = append(e.steps, step{partners: make([]int, n)})
	}
	for i, edge := range v.Edges {
		if p := edge.Posterior; p != nil {
			c, f := &e.copulas[i], p.Copula()
			c.Evaluator, c.views, c.x = p.NewEvaluator(), [2]*family.Family{f, f.Transposed()}, p.center()
			c.tau = []float64{stat.Mean(c.Taus(c.x), nil)}
		}
	}
	return e
}

// At moves to a row of finite covariates, laid out as in [VineData]. It reports
// whether any τ varies with them.
func (e *VineEvaluator) At(x []float64) (varies bool) { return e.atRows(x, 1) }

// atRows gives each of so many points its own row of covariates.
func (e *VineEvaluator) atRows(x []float64, rows int) (varies bool) {
	width := e.vine.Width()
	for i := range e.copulas {
		c := &e.copulas[i]
		if !c.varies() {
			continue
		}
		c.spread = 0
		if len(c.posterior.Draws.Columns) == 0 {
			e.vine.covariates(c.x, x, &e.vine.Edges[i]) // only the interval varies
			continue
		}
		c.tau, e.factor, varies = c.tau[:0], nil, true
		for row := range rows {
			e.vine.covariates(c.x, x[row*width:], &e.vine.Edges[i])
			c.tau = append(c.tau, stat.Mean(c.Taus(c.x), nil))
		}
	}
	return varies
}

// Direct returns the family of two targets that the first tree joins, with j as its
// first variable and with k, and the draws of their τ, which are valid until the next
// call. There are none for any other pair, or for an independent one.
func (e *VineEvaluator) Direct(j, k int) (views [2]*family.Family, taus []float64) {
	c, jk, kj := e.copula(j, k)
	if jk == nil || e.edge(j, k).Given != 0 {
		return views, nil
	}
	return [2]*family.Family{jk, kj}, c.Taus(c.x)
}

func (e *VineEvaluator) edge(a, b int) *Edge { return &e.vine.Edges[e.edges[pairNumber(a, b)]] }

// copula returns the edge of a and b, and its family with a first and with b first.
// The families are nil if it is independent.
func (e *VineEvaluator) copula(a, b int) (c *edgeEvaluator, ab, ba *family.Family) {
	switch c = &e.copulas[e.edges[pairNumber(a, b)]]; {
	case e.gaussian && c.Evaluator != nil:
		f := findVariant(family.Gaussian, 0, 0).Family
		return c, f, f
	case a < b:
		return c, c.views[0], c.views[1]
	}
	return c, c.views[1], c.views[0]
}

// plan returns the steps for the present priorities.
func (e *VineEvaluator) plan() []step {
	return e.order(e.steps, e.vine.Edges[len(e.vine.Edges)-1].Pair, e.priority)
}

// column returns the panel's part of some memory, which it grows as needed.
func (e *VineEvaluator) column(memory *[]float64) []float64 {
	*memory = slices.Grow((*memory)[:0], e.points)[:e.points]
	return *memory
}

// fresh makes a slot's own memory its column.
func (e *VineEvaluator) fresh(slot int) []float64 {
	e.values[slot] = e.column(&e.memory[slot])
	return e.values[slot]
}

// ascend takes a target's scores up through its edges with the earlier targets, and
// adds to logs the log of its conditional density. If whole is set it returns the
// scores of its conditional levels, which is Rosenblatt's transform.
func (e *VineEvaluator) ascend(s step, z, logs []float64, whole bool) []float64 {
	a := s.target
	e.values[e.slot(a, a)] = z
	for _, b := range s.partners {
		other := e.values[e.input(b, a)]
		c, ab, _ := e.copula(a, b)
		if ab == nil {
			e.values[e.slot(a, b)], e.values[e.slot(b, a)] = z, other
			continue
		}
		var bGivenA, aGivenB []float64
		if e.needed[e.slot(b, a)] {
			bGivenA = e.fresh(e.slot(b, a))
		}
		if whole || e.needed[e.slot(a, b)] {
			aGivenB = e.fresh(e.slot(a, b))
		}
		term := e.column(&e.scratch)
		ab.DensityAndH(term, bGivenA, aGivenB, c.tau, z, other)
		if floats.Add(logs, term); aGivenB != nil {
			z = aGivenB
		}
	}
	return z
}

// descend undoes ascend: given the scores of a target's conditional levels, it
// returns its own.
func (e *VineEvaluator) descend(s step, z []float64) []float64 {
	a := s.target
	for _, b := range slices.Backward(s.partners) {
		other := e.values[e.input(b, a)]
		c, ab, ba := e.copula(a, b)
		if e.values[e.slot(a, b)] = z; ab == nil {
			e.values[e.slot(b, a)] = other
			continue
		}
		ba.InvH1Score(e.fresh(e.input(a, b)), c.tau, other, z)
		if z = e.values[e.input(a, b)]; e.needed[e.slot(b, a)] {
			ab.H1Score(e.fresh(e.slot(b, a)), c.tau, z, other)
		}
	}
	e.values[e.slot(a, a)] = z
	return z
}

// LogDensity sets dst to the log of the copula's density at each point.
func (e *VineEvaluator) LogDensity(dst []float64, z [][]float64) {
	clear(dst)
	e.prioritize(1)
	steps := e.plan()
	for from := 0; from < len(dst); from += panelRows {
		e.points = min(panelRows, len(dst)-from)
		for _, s := range steps {
			e.ascend(s, z[s.target][from:][:e.points], dst[from:][:e.points], false)
		}
	}
}

// prioritize gives all targets the same priority.
func (e *VineEvaluator) prioritize(priority float64) {
	for k := range e.priority {
		e.priority[k] = priority
	}
}

// linearized returns the factor of the Gaussian copula that has the same τ on every
// edge. Entry [k][j] is the effect on target k of the normal value that target j
// starts from. It is set only for the targets of the steps.
func (e *VineEvaluator) linearized(steps []step) [][]float64 {
	factor := make([][]float64, e.targets)
	e.gaussian, e.points = true, e.targets
	for _, s := range steps {
		factor[s.target] = make([]float64, e.targets)
		factor[s.target][s.target] = 1
	}
	for _, s := range steps {
		factor[s.target] = slices.Clone(e.descend(s, factor[s.target]))
	}
	e.gaussian = false
	return factor
}
