package copula

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/copula/family"
	"github.com/ogive-project/ogive/copula/internal/linalg"
	"github.com/ogive-project/ogive/copula/vec"
)

const (
	// permutations and trainShare are those of Craiu and Levi's slides.
	permutations = 500
	trainShare   = 0.66
	// significance is the p-value below which constancy is rejected.
	significance = 0.05
	// minTestRows leaves ten rows to score.
	minTestRows = 30
	// maxTestRows bounds the test's cost. It leaves 3,000 rows to score.
	maxTestRows = 9000
	// testESS is the effective sample size of the test's fit, and testBudget its
	// most gradients for each unit of that. The test is valid for any draws.
	testESS    = 60
	testBudget = 12
)

// testResult is the outcome of the permutation test.
type testResult struct {
	Simplifying
	// predicts says that the test rejected because the fitted τ(x) did better
	// on the held-out rows than its permutations, not worse.
	predicts bool
}

// testSimplifying fits an index to part of the rows, and asks whether its τ(x)
// suits the others better than the same values in another order. The direction
// and the covariates are sought afresh, since any found with the held-out rows
// would favour them. It returns nil if there is nothing to test.
func (f *fitter) testSimplifying(ctx context.Context, p *problem, chosen *variant) (*testResult, error) {
	if p.rows() < minTestRows {
		return nil, nil
	}
	rng, block := f.random(testStream, 0), 1
	if p.discount > 1 {
		block = int(math.Ceil(2 * p.discount))
	}
	order := shuffledBlocks(p.rows()/block, block, rng)
	order = order[:min(len(order), maxTestRows/block*block)]
	cut := int(trainShare*float64(len(order)/block)) * block
	train := &search{problem: p.subset(order[:cut]), pool: f.pool, families: []*variant{chosen}, rng: rng}
	err := train.run(ctx, true)
	if errors.Is(err, errNoFit) || errors.Is(err, ErrPerfectDependence) {
		return nil, nil // the part is degenerate, though the whole is not
	}
	if err != nil || len(train.index) == 0 {
		return nil, err
	}
	s, err := train.newSampler(ctx, train.index[0], 2, rng)
	if err != nil {
		return nil, err
	}
	if err := s.advance(ctx, testESS, testBudget); err != nil {
		return nil, err
	}
	test := p.subset(order[cut:])
	orders := [][]int{linalg.Spaced(test.rows(), test.rows())}
	for range permutations {
		orders = append(orders, shuffledBlocks(test.rows()/block, block, rng))
	}
	statistics, err := newHeldOut(s, test).statistics(ctx, f.pool, orders)
	if err != nil {
		return nil, err
	}
	cvml, high := evidence(statistics.Row(0))
	ccvml, _ := evidence(statistics.Row(1))
	return &testResult{Simplifying{cvml, ccvml, cvml < significance}, high && cvml < significance}, nil
}

// shuffledBlocks returns the rows of so many blocks, with the blocks in random order.
func shuffledBlocks(blocks, size int, rng *rand.Rand) []int {
	rows := make([]int, 0, blocks*size)
	for _, b := range rng.Perm(blocks) {
		for i := range size {
			rows = append(rows, b*size+i)
		}
	}
	return rows
}

// evidence returns the two-sided p-value of the first statistic among them all,
// and whether it is on the high side. Ties count in both tails, so a τ(x) that
// is constant gives 1.
func evidence(statistics []float64) (p float64, high bool) {
	observed := statistics[0]
	tie := 1e-10 * (1 + math.Abs(observed))
	above := floats.Count(func(s float64) bool { return !(s < observed-tie) }, statistics)
	below := floats.Count(func(s float64) bool { return !(s > observed+tie) }, statistics)
	return min(1, 2*float64(min(above, below))/float64(len(statistics))), above < below
}

// heldOut holds rows that a fit has not seen, one column a draw.
type heldOut struct {
	family  *variant
	weights []float64
	tau     linalg.Matrix
	// z holds the normal scores, and logMargin the margins' log densities.
	z, logMargin [2]linalg.Matrix
}

func newHeldOut(s *sampler, test *problem) *heldOut {
	// Many rows average out the noise of few draws, so the densities evaluated are
	// held to about a fifth of a second's worth.
	const evaluations = 4_000_000
	n := test.rows()
	draws := s.thinned(min(max(evaluations/(n*min(n, permutations)), 8), 100))
	columns := func() linalg.Matrix { return linalg.New(n, len(draws)) }
	h := &heldOut{s.family, test.weights, columns(), [2]linalg.Matrix{columns(), columns()}, [2]linalg.Matrix{columns(), columns()}}

	// The parameters keep the meaning that they had on the training rows.
	m := newModel(s.problem, s.family, s.Columns)
	m.problem, m.calibration.x = test, test.x.PickRows(s.Columns)
	for t, q := range draws {
		m.set(q)
		test.panels(func(from, to int) {
			m.residuals(from, to)
			for i, tau := range m.calibration.evaluate(from, to) {
				h.tau.Row(from + i)[t] = tau
				for k, z := range m.z {
					h.z[k].Row(from + i)[t], h.logMargin[k].Row(from + i)[t] = z[i], m.logMargin(k, z[i])
				}
			}
		})
	}
	return h
}

// statistics returns CVML in row 0 and CCVML in row 1, up to constants, with
// one column for each order. Row i takes its τ from row order[i].
func (h *heldOut) statistics(ctx context.Context, workers pool, orders [][]int) (linalg.Matrix, error) {
	const shares = 4 // fixed, so that the order of the sums is too
	var sums [shares]linalg.Matrix
	err := workers.each(ctx, shares, func(share int) error {
		sums[share] = linalg.New(2, len(orders))
		known := make([]score, h.tau.Rows)
		owner := slices.Repeat([]int{-1}, h.tau.Rows) // the row that known was computed for
		for i := share; i < h.tau.Rows && ctx.Err() == nil; i += shares {
			under := h.scorer(i)
			for j, order := range orders {
				if owner[order[i]] != i {
					known[order[i]], owner[order[i]] = under(h.tau.Row(order[i])), i
				}
				sums[share].Row(0)[j] += h.weights[i] * known[order[i]].cvml
				sums[share].Row(1)[j] += h.weights[i] * known[order[i]].ccvml
			}
		}
		return ctx.Err()
	})
	if err != nil {
		return linalg.Matrix{}, err
	}
	for _, sum := range sums[1:] {
		floats.Add(sums[0].Data, sum.Data)
	}
	return sums[0], nil
}

// scorer returns the function that scores row i under draws of τ. The row was
// held out, so its predictive density is the plain mean over the draws: of
// f·g·c for CVML, and of f·c and g·c for CCVML.
func (h *heldOut) scorer(i int) func(tau []float64) score {
	factors, density := linalg.New(3, h.tau.Cols), make([]float64, h.tau.Cols)
	relative(factors.Row(0), h.logMargin[0].Row(i))
	relative(factors.Row(1), h.logMargin[1].Row(i))
	relative(factors.Row(2), floats.AddTo(density, h.logMargin[0].Row(i), h.logMargin[1].Row(i)))
	means := make([]float64, 3)
	return func(tau []float64) score {
		h.family.Score(family.Scores{LogDensity: density}, tau, h.z[0].Row(i), h.z[1].Row(i))
		top := relative(density, density)
		floats.AddConst(1e-300, factors.Vec(means, density))
		vec.Log(means, means)
		return score{top + means[2], top + (means[0]+means[1])/2}
	}
}
