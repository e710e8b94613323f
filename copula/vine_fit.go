package copula

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/bits"
	"runtime"
	"slices"

	"github.com/ogive-project/ogive/copula/family"
	"github.com/ogive-project/ogive/copula/internal/gp"
	"github.com/ogive-project/ogive/copula/internal/linalg"
)

// VineData holds the rows of a vine's fit, which never changes them.
type VineData struct {
	// Cells has a column for each target: its level in each row, under margins that
	// the caller has fitted. A cell is as in [VineEvaluator.Row].
	Cells [][]family.Interval
	// Names has one entry for each covariate that all edges share, and may be empty.
	Names []string
	// Correlations names some running correlation matrices of the targets, which
	// come from earlier rows. An edge's τ may follow its partial correlation in each.
	Correlations []string
	// X holds finite values, row by row: the shared covariates, and then each
	// matrix in the order (0, 1), (0, 2), (1, 2), (0, 3) and so on.
	X []float64
	// Weights and Timed are as in [Data].
	Weights []float64
	Timed   bool
}

// VineOptions steers a vine's fit. The zero value makes every choice from the data.
type VineOptions struct {
	// Families lists the families to choose from. Nil means all.
	Families []family.Kind
	// Calibration Constant holds for every edge, and Index for those of the first tree.
	Calibration Calibration
	Seed        uint64
	// Previous is the vine to start from. Its covariates may differ.
	Previous *Vine
	// Workers bounds the goroutines; 0 means GOMAXPROCS. It never changes the result.
	Workers int
	// Progress, if set, is told the rising fraction of the work that is done.
	Progress func(fraction float64)
}

// PairError says which two targets a fit failed on.
type PairError struct {
	Pair [2]int
	Err  error
}

func (e *PairError) Error() string {
	return fmt.Sprintf("targets %d and %d: %v", e.Pair[0], e.Pair[1], e.Err)
}

// Unwrap returns the cause.
func (e *PairError) Unwrap() error { return e.Err }

const (
	// MaxScore is the most extreme normal score that a fit believes, a level of 1e-7.
	// One gross outlier must not decide a family.
	MaxScore = 5.2
	// keptBonus, in standard errors of a correlation, favours the previous vine's edges,
	// so that noise alone seldom changes the structure and a refit can resume them.
	keptBonus = 2
	// familyChoice is the cost, in nats, of having picked an edge's family: the log of
	// the three or so families that weak dependence leaves distinct.
	familyChoice = 1
)

// vineFitter is one fit in progress.
type vineFitter struct {
	VineData
	VineOptions
	pool
	vine *Vine
	// scaler standardises the shared covariates.
	scaler gp.Scaler
	// rounds is how many times all the trees are fitted, and round how many are done.
	round, rounds int
}

// FitVine chooses and fits a regular vine, tree by tree, by the method of Dißmann,
// Brechmann, Czado and Kurowicka (2013). Each tree joins the pairs that depend most
// on each other. Each edge takes a family and, if the data support it, a τ that
// varies, or else is left independent. Posteriors are Laplace approximations.
//
// An edge learns from the rows that have all its targets. The same data and options
// give the same vine.
func FitVine(ctx context.Context, data VineData, options VineOptions) (*Vine, error) {
	f := &vineFitter{VineData: data, VineOptions: options, pool: pool(cmp.Or(max(options.Workers, 0), runtime.GOMAXPROCS(0)))}
	f.vine = f.emptyVine()
	if err := f.check(); err != nil {
		return nil, err
	}
	f.scaler = gp.NewScaler(f.covariates().ColRange(0, len(f.Names)))
	latent := newLatentScores(f)
	for f.rounds = latent.rounds(); f.round < f.rounds; f.round++ {
		if f.round > 0 {
			latent.redraw(f.vine)
			f.Previous, f.vine = f.vine, f.emptyVine()
		}
		if err := f.fitTrees(ctx, latent.observed()); err != nil {
			return nil, err
		}
	}
	return f.vine, f.vine.Validate()
}

func (f *vineFitter) emptyVine() *Vine {
	return &Vine{Targets: len(f.Cells), Covariates: len(f.Names), Correlations: len(f.Correlations)}
}

func (f *vineFitter) rows() int { return len(f.Cells[0]) }

func (f *vineFitter) covariates() linalg.Matrix { return linalg.Wrap(f.rows(), f.vine.Width(), f.X) }

func (f *vineFitter) weight(i int) float64 {
	if f.Weights == nil {
		return 1
	}
	return f.Weights[i]
}

func (f *vineFitter) check() error {
	if d := len(f.Cells); d < 2 || d > MaxTargets {
		return fmt.Errorf("%w: %d targets, and 2 to %d are allowed", ErrInvalid, d, MaxTargets)
	}
	if f.rows() < MinRows {
		return fmt.Errorf("%w: %d, and %d are needed", ErrTooFewRows, f.rows(), MinRows)
	}
	for _, cells := range f.Cells {
		if len(cells) != f.rows() || slices.ContainsFunc(cells, func(c family.Interval) bool { return !(c.Length() >= 0 && c.Lo.P >= 0 && c.Hi.Q >= 0) }) {
			return fmt.Errorf("%w: a target has too few or too many cells, or one that is not part of [0, 1]", ErrInvalid)
		}
	}
	if len(f.X) != f.rows()*f.vine.Width() || f.Weights != nil && len(f.Weights) != f.rows() || !linalg.Finite(f.X...) {
		return fmt.Errorf("%w: the covariates or weights do not match the rows, or are not finite", ErrInvalid)
	}
	return nil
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

func (f *vineFitter) fitTrees(ctx context.Context, z [][]float64) error {
	var nodes []node
	for k, scores := range z {
		nodes = append(nodes, node{[2]int{k, k}, 1 << k, [2][]float64{scores, scores}})
	}
	for len(nodes) > 1 {
		links := f.spanningTree(nodes)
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
func (f *vineFitter) spanningTree(nodes []node) (tree []*link) {
	best, joined := make([]*link, len(nodes)), make([]bool, len(nodes))
	for newest := 0; len(tree) < len(nodes)-1; {
		joined[newest] = true
		next := -1
		for n := range nodes {
			if joined[n] {
				continue
			}
			if l := f.link(&nodes[newest], &nodes[n]); l != nil && (best[n] == nil || l.strength > best[n].strength) {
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
func (f *vineFitter) link(m, n *node) *link {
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
	if l.rho, l.Rows = f.correlation(l.z); l.Rows == 0 {
		return l
	}
	// This is the correlation in standard errors, so a pair that few rows have counts for little.
	if l.strength = math.Abs(l.rho) * math.Sqrt(l.Rows); f.previous(&l.Edge) != nil {
		l.strength += keptBonus * (1 - l.rho*l.rho)
	}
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

// previous returns the previous vine's posterior for an edge, or nil.
func (f *vineFitter) previous(e *Edge) *Posterior {
	if f.Previous == nil || f.Previous.Targets != f.vine.Targets {
		return nil
	}
	for i := range f.Previous.Edges {
		if old := &f.Previous.Edges[i]; old.Pair == e.Pair && old.Given == e.Given {
			return old.Posterior
		}
	}
	return nil
}
