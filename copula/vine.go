package copula

import (
	"errors"
	"math"
	"math/bits"
	"sync"

	"github.com/ogive-project/ogive/copula/family"
)

// MaxTargets is the most targets that a vine joins.
const MaxTargets = 32

// Vine is a regular vine copula (Bedford and Cooke, 2002). It joins any number of
// targets by a pair copula for every two of them. Those of the first tree join
// targets directly, and each later tree joins two targets given one more of the others.
//
// It is plain data, for any encoder to store; call Validate after decoding one.
// It may be shared, and is never changed.
type Vine struct {
	Targets int
	// Covariates is how many covariates all the edges share. In a row of
	// covariates they are followed by Correlations matrices, as in [VineData].
	Covariates, Correlations int
	// Edges has an entry for every two targets, tree by tree.
	Edges []Edge

	// implied is simulated when it is first needed.
	implied     []impliedPair
	impliedOnce sync.Once
}

// Edge is the copula of two targets, given some others.
type Edge struct {
	// Pair has the copula's first target and its second, which is the greater.
	Pair [2]int
	// Given has bit k set if the copula is conditional on target k.
	Given uint32
	// Posterior is nil if the two are independent. Its covariates are the shared
	// ones, and then the pair's partial correlation in each of the matrices.
	Posterior *Posterior
	// Rows is how many independent rows of equal weight the edge was fitted to.
	Rows float64
}

// Tree returns the number of the edge's tree, from 1.
func (e *Edge) Tree() int { return 1 + bits.OnesCount32(e.Given) }

// targets returns the pair and the given targets, as a set.
func (e *Edge) targets() uint32 { return e.Given | 1<<e.Pair[0] | 1<<e.Pair[1] }

// pairs is how many pairs so many targets have. Pair (j, k), with j < k, is
// number pairs(k) + j.
func pairs(targets int) int { return targets * (targets - 1) / 2 }

func pairNumber(j, k int) int { return pairs(max(j, k)) + min(j, k) }

// Independence returns the vine of so many independent targets, from 2 to MaxTargets.
func Independence(targets int) *Vine {
	v := &Vine{Targets: targets}
	for j := range targets {
		for k := j + 1; k < targets; k++ {
			v.Edges = append(v.Edges, Edge{Pair: [2]int{j, k}, Given: 1<<j - 1})
		}
	}
	return v
}

// Width is the length of a row of covariates.
func (v *Vine) Width() int { return v.Covariates + v.Correlations*pairs(v.Targets) }

// Validate checks that a decoded vine is safe to evaluate and to refit from.
func (v *Vine) Validate() error {
	if v.Targets < 2 || v.Targets > MaxTargets || min(v.Covariates, v.Correlations) < 0 ||
		max(v.Covariates, v.Correlations) > MaxColumns || newLayout(v) == nil {
		return errors.New("the vine's structure is damaged")
	}
	for _, e := range v.Edges {
		if !(e.Rows >= 0) || math.IsInf(e.Rows, 0) || e.Posterior != nil && len(e.Posterior.Names) != v.Covariates+v.Correlations {
			return errors.New("an edge does not match its vine")
		}
		if e.Posterior != nil {
			if err := e.Posterior.Validate(); err != nil {
				return err
			}
		}
	}
	return nil
}

// layout says how values flow through a vine. They are normal scores of conditional
// levels, each in a slot. Slot (a, a) holds target a's own. Slot (a, b) is an output
// of the edge of a and b: the score of a, given b and the edge's given targets.
type layout struct {
	targets int
	// edges gives the index in Vine.Edges of each pair, by its number.
	edges []int
	// below[slot(a, b)] is the c whose slot (a, c) is a's input to that edge.
	below []int
	// needed says, by slot, whether an edge that is not independent comes to read it.
	needed []bool
}

func (l *layout) slot(a, b int) int { return a*l.targets + b }

// input returns the slot from which the edge of a and b reads a.
func (l *layout) input(a, b int) int { return l.slot(a, l.below[l.slot(a, b)]) }

// newLayout returns nil if the edges are not those of a regular vine.
func newLayout(v *Vine) *layout {
	d := v.Targets
	l := &layout{targets: d, edges: make([]int, pairs(d)), below: make([]int, d*d), needed: make([]bool, d*d)}
	// made[slot(a, b)] is the set that the slot's value depends on, once its edge has come.
	made := make([]uint32, d*d)
	for a := range d {
		made[l.slot(a, a)] = 1 << a
	}
	for i, e := range v.Edges {
		j, k := e.Pair[0], e.Pair[1]
		if j < 0 || j >= k || k >= d || made[l.slot(j, k)] != 0 || e.Given&(1<<j|1<<k) != 0 {
			return nil
		}
		for side, a := range e.Pair {
			c := 0
			for c < d && made[l.slot(a, c)] != e.Given|1<<a {
				c++
			}
			if c == d {
				return nil
			}
			l.below[l.slot(a, e.Pair[1-side])] = c
		}
		l.edges[pairNumber(j, k)], made[l.slot(j, k)], made[l.slot(k, j)] = i, e.targets(), e.targets()
	}
	if len(v.Edges) != pairs(d) || v.Edges[len(v.Edges)-1].Tree() != d-1 {
		return nil
	}
	for i := len(v.Edges) - 1; i >= 0; i-- {
		e := &v.Edges[i]
		for side, a := range e.Pair {
			if b := e.Pair[1-side]; e.Posterior != nil || l.needed[l.slot(a, b)] {
				l.needed[l.input(a, b)] = true
			}
		}
	}
	return l
}

// step adds one target to those before it in an order.
type step struct {
	target int
	// partners has each earlier target, in the order of the trees that join them to it.
	partners []int
}

// order fills in steps, which has one for each target, and returns those up to the
// last target whose priority is above 0. Targets of a high priority come as early as
// the vine allows, and one whose priority is the single highest comes first.
//
// The edge of the last tree has two targets that no other edge is conditional on.
// Either can come last, and leaves a regular vine of the others.
func (l *layout) order(steps []step, top [2]int, priority []float64) []step {
	used := 0
	for n := len(steps) - 1; n >= 0; n-- {
		last, other := max(top[0], top[1]), min(top[0], top[1])
		if priority[other] < priority[last] {
			last, other = other, last
		}
		if used == 0 && priority[last] > 0 {
			used = n + 1
		}
		steps[n].target = last
		for t, b := n-1, other; t >= 0; t, b = t-1, l.below[l.slot(last, b)] {
			steps[n].partners[t] = b
		}
		top = [2]int{other, l.below[l.slot(other, last)]}
	}
	return steps[:used]
}

// covariates sets dst to the edge's own covariates, given a row of the vine's.
func (v *Vine) covariates(dst, x []float64, e *Edge) {
	copy(dst, x[:v.Covariates])
	for m := range v.Correlations {
		dst[v.Covariates+m] = CorrelationCovariate(partialCorrelation(x[v.Covariates+m*pairs(v.Targets):], e))
	}
}

// CorrelationCovariate returns Fisher's transform of a running correlation, along
// which η is nearly a straight line.
func CorrelationCovariate(rho float64) float64 {
	return math.Atanh(min(max(rho, -family.MaxTau), family.MaxTau))
}

// partialCorrelation returns that of an edge's pair given its other targets, from
// the correlation of every pair by its number.
func partialCorrelation(correlations []float64, e *Edge) float64 {
	if e.Given == 0 {
		return correlations[pairNumber(e.Pair[0], e.Pair[1])]
	}
	// A matrix from fewer rows than targets is singular, and this keeps its pivots positive.
	const ridge = 1e-3
	var (
		memory [MaxTargets]int
		// factor is the Cholesky factor, row by row.
		factor [MaxTargets * (MaxTargets + 1) / 2]float64
	)
	order := memory[:0]
	for given := e.Given; given != 0; given &= given - 1 {
		order = append(order, bits.TrailingZeros32(given))
	}
	order = append(order, e.Pair[0], e.Pair[1])
	for i, a := range order {
		row, left := factor[pairs(i+1):][:i+1], 1+ridge
		for j, b := range order[:i] {
			sum, earlier := correlations[pairNumber(a, b)], factor[pairs(j+1):][:j+1]
			for c, v := range earlier[:j] {
				sum -= v * row[c]
			}
			row[j] = sum / earlier[j]
			left -= row[j] * row[j]
		}
		row[i] = math.Sqrt(max(left, ridge))
	}
	end := pairs(len(order) + 1)
	return factor[end-2] / math.Hypot(factor[end-2], factor[end-1])
}
