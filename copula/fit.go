package copula

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"slices"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/copula/internal/gp"
	"github.com/ogive-project/ogive/copula/internal/linalg"
	"github.com/ogive-project/ogive/copula/internal/mcmc"
)

// manyRows is the size beyond which the posterior is so nearly Gaussian that a
// fit can economise.
const manyRows = 3000

// Each use of randomness has a stream of its own, so that none depends on another.
const (
	marginStream = iota
	searchStream
	testStream
	chainStream
	drawStream
	tieStream
)

// pool is a bound on goroutines.
type pool int

// each does tasks 0 to n−1, and returns an error if any does. A panic is
// returned too, since no caller could recover it from another goroutine.
func (p pool) each(ctx context.Context, n int, task func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(int(p))
	for i := range n {
		group.Go(func() (err error) {
			defer func() {
				if cause := recover(); cause != nil {
					err = fmt.Errorf("the copula's fit panicked: %v\n%s", cause, debug.Stack())
				}
			}()
			if err := ctx.Err(); err != nil {
				return err
			}
			return task(i)
		})
	}
	return group.Wait()
}

// fitter is one fit in progress.
type fitter struct {
	*prepared
	Options
	pool
	// choices and bases describe the margins, unless they are given.
	choices [2]gp.Choice
	bases   []*gp.Basis
}

func newFitter(data Data, options Options) (*fitter, error) {
	p, err := prepare(data, options)
	if err != nil {
		return nil, err
	}
	options.Chains, options.ESS = cmp.Or(options.Chains, 2), cmp.Or(options.ESS, 200)
	return &fitter{prepared: p, Options: options, pool: pool(cmp.Or(max(options.Workers, 0), runtime.GOMAXPROCS(0)))}, nil
}

func (f *fitter) random(stream, i int) *rand.Rand {
	return rand.New(rand.NewPCG(f.Seed, uint64(stream)<<32|uint64(i)))
}

func (f *fitter) tell(fraction float64) {
	if f.Progress != nil {
		f.Progress(fraction)
	}
}

// Fit chooses a model and samples its posterior. It fits the margins, compares
// families, directions and covariates by the Laplace approximation, tests the
// simplifying assumption, and then samples the models that are still in
// contention. A refit keeps the previous choices, and the test's outcome, while
// they hold. The same data and options give the same posterior.
func Fit(ctx context.Context, data Data, options Options) (*Posterior, error) {
	f, err := newFitter(data, options)
	if err != nil {
		return nil, err
	}
	if !data.Scores {
		if err := f.fitMargins(ctx); err != nil {
			return nil, err
		}
	}
	f.tell(0.15)
	s, err := f.search(ctx)
	if err != nil {
		return nil, err
	}
	f.tell(0.4)
	var test *testResult
	switch {
	case s.resumed:
		if kept := f.Previous.Report.Simplifying; kept != nil && !f.SkipTest {
			test = &testResult{Simplifying: *kept}
		}
		if options.ESS == 0 && s.rows() > manyRows {
			f.ESS = briefESS
		}
	case !f.SkipTest:
		if test, err = f.testSimplifying(ctx, s.problem, s.best().family); err != nil {
			return nil, err
		}
	}
	f.tell(0.55)
	c, err := f.selectModel(ctx, s, test)
	if err != nil {
		return nil, err
	}
	defer f.tell(1)
	return f.sampledPosterior(c)
}

// startSearch returns a search of all the rows, which has resumed if it could.
func (f *fitter) startSearch(ctx context.Context, whole *problem) (*search, error) {
	s := &search{problem: whole, pool: f.pool, families: familiesOf(f.Families), rng: f.random(searchStream, 0), previous: f.previousState()}
	s.correlations = f.correlations
	p := f.Previous
	if p == nil || !p.Search.Stands(whole.rows()) || len(p.Margins) != len(f.bases) {
		return s, nil
	}
	kept := *s
	kept.problem = whole.discounted(p.Search.Discount)
	if ok, err := kept.resume(ctx, p, f.Calibration); ok || err != nil {
		return &kept, err
	}
	return s, nil
}

// search compares the models. With many rows, a sample of them first thins out
// the families. With rows in order of time, it measures how far they repeat one
// another, and if they do it discounts them and compares again.
func (f *fitter) search(ctx context.Context) (*search, error) {
	whole := newProblem(f.prepared, f.bases)
	s, err := f.startSearch(ctx, whole)
	if err != nil || s.resumed {
		return s, err
	}
	index := f.Calibration != Constant
	if whole.rows() > 2*manyRows {
		s.problem = whole.subset(linalg.Spaced(whole.rows(), manyRows))
		if err := s.run(ctx, index); err != nil {
			return nil, err
		}
		s.problem, s.families = whole, s.shortlist(slices.Concat(s.constant, s.index))
	}
	if err := s.run(ctx, index); err != nil {
		return nil, err
	}
	if discount := f.autocorrelationTime(s); discount > 1 {
		s.problem = whole.discounted(discount)
		return s, s.run(ctx, index)
	}
	return s, nil
}

// shortlist returns the families of the best few models: two, and a third if it is near.
func (s *search) shortlist(modes []*mode) (families []*variant) {
	const near = 12 // nats, some three standard errors of the gap between two close families
	slices.SortStableFunc(modes, s.byScore)
	for _, m := range modes {
		if len(families) < 2 || len(families) < maxSampled && s.penalized(m) > s.penalized(modes[0])-near {
			if !slices.Contains(families, m.family) {
				families = append(families, m.family)
			}
		}
	}
	return families
}

// autocorrelationTime returns that of the rows' evidence about τ, or 1 if it is
// no more than independent rows might show.
func (f *fitter) autocorrelationTime(s *search) float64 {
	const (
		noticeable = 1.5 // rows; the estimate for a few hundred independent ones stays below it
		leastRows  = 60  // the fewest independent rows that a discount may leave
	)
	if !f.Timed {
		return 1
	}
	best := s.best()
	scores := workingResponse(newModel(s.problem, best.family, best.Columns).tauScores(best.q), s.weights)
	ess, _ := mcmc.Diagnose([][]float64{scores})
	if time := min(float64(len(scores))/ess, floats.Sum(s.weights)/leastRows); time > noticeable {
		return time
	}
	return 1
}

// previousState returns the state at which the previous posterior ended, in terms of
// the present covariates. It has no columns if none of its own remain.
func (f *fitter) previousState() State {
	if f.Previous == nil {
		return State{}
	}
	s := f.Previous.Last
	s.Columns, s.Direction = nil, nil
	for c, old := range f.Previous.Last.Columns {
		j := slices.Index(f.Names, f.Previous.Names[old])
		if j >= 0 && f.scaler[j].Varies() && !slices.Contains(s.Columns, j) {
			s.Columns = append(s.Columns, j)
			s.Direction = append(s.Direction, f.Previous.Last.Direction[c]*f.scaler[j].Scale/f.Previous.Scaler[old].Scale)
		}
	}
	return s
}
