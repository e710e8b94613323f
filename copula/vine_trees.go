package copula

import (
	"context"
	"math"
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/copula/internal/linalg"
)

// structureRows is the most rows that choose a vine's structure. They measure a τ to 0.01.
const structureRows = 2 * manyRows

// criterion gives the strength of a link. Each tree has the greatest total strength.
type criterion func(l *link) float64

// byKendall and byCorrelation measure dependence in standard errors, so that a pair
// which few rows have counts for little.
func byKendall(l *link) float64 {
	var present [2][]float64
	for i, x := range l.z[0] {
		if y := l.z[1][i]; !math.IsNaN(x + y) {
			present[0], present[1] = append(present[0], x), append(present[1], y)
		}
	}
	if len(present[0]) < MinRows {
		return 0
	}
	return math.Abs(kendall(ranksOf(present[0]), ranksOf(present[1]))) * math.Sqrt(l.Rows)
}

func byCorrelation(l *link) float64 { return math.Abs(l.rho) * math.Sqrt(l.Rows) }

// following returns the criterion that repeats a vine's structure.
func following(v *Vine) criterion {
	return func(l *link) float64 {
		if v.find(&l.Edge) == nil {
			return 0
		}
		return 1
	}
}

// ranksOf returns the rank of each value, from 0. It sorts the values.
func ranksOf(values []float64) []int {
	order, ranks := make([]int, len(values)), make([]int, len(values))
	floats.Argsort(values, order)
	for rank, i := range order {
		ranks[i] = rank
	}
	return ranks
}

// chooseStructure returns a vine that has the structure to fit. Trees that are chosen
// one at a time can go astray, and do so differently under each criterion. So it fits
// a vine of constant copulas under each, and takes the one with the best CVML. The
// previous structure stays unless another is strongly better, so that its edges can resume.
func (f *vineFitter) chooseStructure(ctx context.Context, z [][]float64) (best *Vine, err error) {
	rows := linalg.Spaced(f.rows(), structureRows)
	trial := vineFitter{VineOptions: VineOptions{Families: f.Families, Calibration: Constant, Seed: f.Seed}, pool: f.pool}
	if trial.Timed = f.Timed; f.Weights != nil {
		trial.Weights = linalg.Pick(f.Weights, rows)
	}
	some := make([][]float64, len(z))
	for k := range z {
		some[k], trial.Cells = linalg.Pick(z[k], rows), append(trial.Cells, linalg.Pick(f.Cells[k], rows))
	}
	criteria, top := []criterion{byKendall, byCorrelation}, math.Inf(-1)
	if f.Previous != nil {
		criteria = []criterion{following(f.Previous), byKendall}
	}
	for _, strength := range criteria {
		trial.vine = trial.emptyVine()
		if err := trial.fitTrees(ctx, some, strength); err != nil {
			return nil, err
		}
		score := 0.0
		for _, e := range trial.vine.Edges {
			if e.Posterior != nil {
				score += e.Posterior.Report.CVML - e.Posterior.Report.Candidates[0].Penalty
			}
		}
		// Two structures that both fit differ by chance, by about the root of their edges.
		if best == nil || score > top+strong*math.Sqrt(float64(len(trial.vine.Edges))) {
			best, top = trial.vine, score
		}
	}
	return best, nil
}

// node is a target or an edge, as the next tree sees it.
type node struct {
	// z[side] holds the normal scores of pair[side] given the node's other
	// targets, and is NaN in a row that lacks any. A target is paired with itself.
	pair    [2]int
	targets uint32
	z       [2][]float64
}

// link is a possible edge between two nodes.
type link struct {
	Edge
	// z holds the scores of the edge's pair, given its other targets.
	z [2][]float64
	// rho is their correlation, and strength what the tree seeks the greatest sum of.
	rho, strength float64
}

func (f *vineFitter) fitTrees(ctx context.Context, z [][]float64, strength criterion) error {
	var nodes []node
	for k, scores := range z {
		nodes = append(nodes, node{[2]int{k, k}, 1 << k, [2][]float64{scores, scores}})
	}
	for len(nodes) > 1 {
		links := f.spanningTree(nodes, strength)
		prior := priorOf(links, f.vine.Edges)
		nodes = make([]node, len(links))
		if err := f.each(ctx, len(links), func(i int) (err error) {
			nodes[i], err = f.fitEdge(ctx, links[i], prior)
			return err
		}); err != nil {
			return err
		}
		for _, l := range links {
			f.vine.Edges = append(f.vine.Edges, l.Edge)
		}
		if f.Progress != nil {
			f.Progress((float64(f.round) + float64(len(f.vine.Edges))/float64(pairs(len(z)))) / float64(f.rounds))
		}
	}
	return nil
}

// priorOf estimates, by empirical Bayes, what the edges of a tree are like.
//
// The spread of atanh τ is the root mean square of their estimates, but at least two
// standard errors, so weak edges shrink by as much as the whole tree suggests. The
// odds of dependence count the tree's clear cases on either side, and the earlier
// edges, each tree half as much as the next. They are never better than even.
func priorOf(links []*link, earlier []Edge) edgePrior {
	const (
		clearlyDependent = 3 // standard errors, which chance seldom gives the best of many pairs
		unremarkable     = 2 // standard errors
	)
	squares, rows, dependent, independent := 0.0, 0.0, 0.5, 0.5 // Jeffreys's prior
	for _, l := range links {
		squares, rows = squares+math.Pow(gaussianLevel(l.rho), 2), max(rows, l.Rows)
		if z := math.Abs(l.rho) * math.Sqrt(l.Rows); z > clearlyDependent {
			dependent++
		} else if z < unremarkable {
			independent++
		}
	}
	for _, e := range earlier {
		if share := math.Ldexp(1, e.Tree()-links[0].Tree()); e.Posterior == nil {
			independent += share
		} else {
			dependent += share
		}
	}
	return edgePrior{
		levelSD: min(math.Sqrt(max(squares/float64(len(links)), 4*rowVariance/rows)), levelPrior.SD),
		logOdds: min(math.Log(dependent/independent), 0) - familyChoice,
	}
}

// spanningTree returns the links of the greatest total strength that connect the
// nodes, by Prim's algorithm.
func (f *vineFitter) spanningTree(nodes []node, strength criterion) (tree []*link) {
	best, joined := make([]*link, len(nodes)), make([]bool, len(nodes))
	for newest := 0; len(tree) < len(nodes)-1; {
		joined[newest] = true
		next := -1
		for n := range nodes {
			if joined[n] {
				continue
			}
			if l := f.link(&nodes[newest], &nodes[n], strength); l != nil && (best[n] == nil || l.strength > best[n].strength) {
				best[n] = l
			}
			if best[n] != nil && (next < 0 || best[n].strength > best[next].strength) {
				next = n
			}
		}
		tree, newest = append(tree, best[next]), next
	}
	return tree
}

// link returns the edge between two nodes, or nil if a regular vine cannot have it.
// It can if each node has one target that the other lacks, in its own pair.
func (f *vineFitter) link(m, n *node, strength criterion) *link {
	l := &link{Edge: Edge{Given: m.targets & n.targets}}
	if m.targets&^l.Given > n.targets&^l.Given {
		m, n = n, m
	}
	for side, from := range [2]*node{m, n} {
		own := from.targets &^ l.Given
		at := slices.Index(from.pair[:], bits.TrailingZeros32(own))
		if at < 0 || bits.OnesCount32(own) != 1 {
			return nil
		}
		l.Pair[side], l.z[side] = from.pair[at], from.z[at]
	}
	l.rho, l.Rows = f.correlation(l.z)
	l.strength = strength(l)
	return l
}

// correlation returns that of two columns of scores, which have a mean near 0,
// and the effective number of rows that have both.
func (f *vineFitter) correlation(z [2][]float64) (rho, rows float64) {
	var total, squares, xx, xy, yy float64
	for i, x := range z[0] {
		if y, w := z[1][i], f.weight(i); !math.IsNaN(x + y) {
			total, squares, xx, xy, yy = total+w, squares+w*w, xx+w*x*x, xy+w*x*y, yy+w*y*y
		}
	}
	if !(xx*yy > 0) {
		return 0, 0
	}
	return min(max(xy/math.Sqrt(xx*yy), -1), 1), total * total / squares
}
