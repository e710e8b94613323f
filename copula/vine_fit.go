package copula

import (
	"cmp"
	"context"
	"fmt"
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
// on each other, by whichever measure gives the best vine. Each edge takes a family and, if the data support it, a τ that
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
	if f.Previous != nil && f.Previous.Targets != len(f.Cells) {
		f.Previous = nil
	}
	f.scaler = gp.NewScaler(f.covariates().ColRange(0, len(f.Names)))
	latent := newLatentScores(f)
	for f.rounds = latent.rounds(); f.round < f.rounds; f.round++ {
		if f.round > 0 {
			latent.redraw(f.vine)
			f.Previous, f.vine = f.vine, f.emptyVine()
		}
		z := latent.observed()
		structure, err := f.chooseStructure(ctx, z)
		if err == nil {
			err = f.fitTrees(ctx, z, following(structure))
		}
		if err != nil {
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

// find returns the vine's edge that has the same targets as e, or nil. The vine may be nil.
func (v *Vine) find(e *Edge) *Edge {
	for i := 0; v != nil && i < len(v.Edges); i++ {
		if own := &v.Edges[i]; own.Pair == e.Pair && own.Given == e.Given {
			return own
		}
	}
	return nil
}
