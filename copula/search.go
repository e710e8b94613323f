package copula

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/combin"

	"github.com/ogive-project/ogive/copula/internal/gp"
	"github.com/ogive-project/ogive/copula/internal/linalg"
)

// search compares models on one problem by the Laplace approximation.
type search struct {
	*problem
	pool
	families []*variant
	rng      *rand.Rand
	// previous, if it has columns, is where the last fit ended.
	previous State
	// screens says that a direction is climbed only if its worth reaches leastWorth,
	// and axesFirst that no other is sought unless a single covariate comes near.
	screens, axesFirst bool
	leastWorth         float64
	// correlations is as in [Data].
	correlations int
	// resumed says that the previous posterior's choices were kept.
	resumed bool

	// constant and index hold the models found, the best first.
	constant, index []*mode
	// otherPeaks are other peaks in the direction that were nearly as high as the best.
	otherPeaks []*mode
}

// screenedColumns is the most covariates in the index of a search that screens. It
// keeps the scan of an edge of a vine cheaper than the fit of a margin.
const screenedColumns = 10

var errNoFit = errors.New("no copula family has a finite likelihood on these rows")

// attempt is a climb to make.
type attempt struct {
	family *variant
	start  State
}

// climbAll makes the attempts, from the margins of the parameters from, and
// returns those that succeeded.
func (s *search) climbAll(ctx context.Context, from []float64, attempts ...attempt) ([]*mode, error) {
	modes := make([]*mode, len(attempts))
	err := s.each(ctx, len(attempts), func(i int) error {
		modes[i] = s.climb(attempts[i].family, from, attempts[i].start)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(modes, func(m *mode) bool { return !linalg.Finite(m.evidence, m.cvml, m.ccvml) }), nil
}

// penalty is what a model's CVML must earn, in nats, before it is preferred: for
// its family, and for each covariate, more if there were many to pick from. Once
// half the covariates matter, the others probably do too, and enter free. A vine
// has many edges on which to pick up noise, so there a covariate costs Schwarz's penalty.
func (s *search) penalty(m *mode) float64 {
	counted := min(s.distinctColumns(m), max(s.x.Rows/2, 3))
	perColumn := max(1, math.Log(float64(s.x.Rows)/4))
	if s.screens {
		perColumn = max(perColumn, math.Log(float64(s.rows()))/2)
	}
	return nuPenalty(m.family) + twinPenalty(m.family, m.Level, s.families) + float64(counted)*perColumn
}

// distinctColumns counts a model's covariates. Running correlations count as one:
// they measure one thing at several speeds, and their blend is what predicts.
func (s *search) distinctColumns(m *mode) int {
	others := len(slices.DeleteFunc(slices.Clone(m.Columns), func(j int) bool { return j >= s.x.Rows-s.correlations }))
	return min(len(m.Columns), others+1)
}

// penalized is the score by which models are ranked.
func (s *search) penalized(m *mode) float64 { return m.cvml - s.penalty(m) }

func (s *search) byScore(a, b *mode) int { return cmp.Compare(s.penalized(b), s.penalized(a)) }

// logWeight returns a model's log evidence, with a prior that is uniform over the
// numbers of covariates in the index and over the sets of each size.
func (s *search) logWeight(m *mode) float64 {
	evidence, d := m.evidence-nuPenalty(m.family), float64(s.x.Rows)
	if len(m.Columns) == 0 {
		return evidence
	}
	return evidence - math.Log(d) - combin.LogGeneralizedBinomial(d, float64(s.distinctColumns(m)))
}

func (s *search) byWeight(a, b *mode) int { return cmp.Compare(s.logWeight(b), s.logWeight(a)) }

// logBayesFactor weighs the best supported index against the best constant.
func (s *search) logBayesFactor() float64 {
	if len(s.index) == 0 {
		return math.Inf(-1)
	}
	return s.logWeight(slices.MinFunc(s.index, s.byWeight)) - s.logWeight(slices.MinFunc(s.constant, s.byWeight))
}

// best returns the model that the Laplace approximation alone would choose.
func (s *search) best() *mode {
	if s.logBayesFactor() > 0 {
		return s.index[0]
	}
	return s.constant[0]
}

// run fits a constant copula in each family and, if asked, looks for an index.
func (s *search) run(ctx context.Context, index bool) error {
	level, err := s.firstLevel()
	if err != nil {
		return err
	}
	var attempts []attempt
	for _, f := range distinctOver(s.families, level, level) {
		attempts = append(attempts, attempt{f, State{Level: level}})
	}
	s.index, s.otherPeaks = nil, nil
	if s.constant, err = s.climbAll(ctx, nil, attempts...); err != nil {
		return err
	}
	if len(s.constant) == 0 {
		return errNoFit
	}
	if slices.SortStableFunc(s.constant, s.byScore); !index {
		return nil
	}
	return s.findIndex(ctx)
}

// findIndex settles the direction under the best constant's family, then the
// family, then the covariates.
func (s *search) findIndex(ctx context.Context) error {
	base := s.constant[0]
	columns, starts := s.scan(base)
	var attempts []attempt
	for _, start := range starts {
		attempts = append(attempts, attempt{base.family, start})
	}
	peaks, err := s.climbAll(ctx, base.q, attempts...)
	if err != nil || len(peaks) == 0 {
		return err
	}
	slices.SortStableFunc(peaks, s.byWeight)
	top := peaks[0]
	s.otherPeaks = slices.DeleteFunc(peaks[1:], func(m *mode) bool { return s.logWeight(m) < s.logWeight(top)-strong })

	s.index = []*mode{top}
	if err := s.compareFamilies(ctx); err != nil {
		return err
	}
	before := s.index[0]
	if err := s.selectColumns(ctx, columns); err != nil || slices.Equal(s.index[0].Columns, before.Columns) {
		return err
	}
	return s.compareFamilies(ctx)
}

// scanner looks for what a model leaves unexplained. Each row's score in η is a
// noisy measure of the model's error in η at that row.
func (s *search) scanner(base *mode) *gp.Scanner {
	return gp.NewScanner(s.x, workingResponse(newModel(s.problem, base.family, base.Columns).tauScores(base.q), s.weights), s.weights)
}

// worth is a rough log Bayes factor for a direction: the scanner's evidence, less
// the log of the number of covariates and a nat for each free angle.
func (s *search) worth(p gp.Projection) float64 {
	return p.Evidence - math.Log(float64(s.x.Rows)) - float64(len(p.Columns)-1)
}

// scan returns the covariates that an index may use, and states to climb from.
func (s *search) scan(base *mode) (columns []int, starts []State) {
	const (
		tolerance = 5 // nats of the scanner's evidence, which is rougher than a climb's
		few       = 3 // covariates, and also directions
	)
	scanner := s.scanner(base)
	axes := scanner.Axes()
	if len(axes) == 0 || s.axesFirst && s.worth(axes[0]) < s.leastWorth-supportive {
		return nil, nil
	}
	most := gp.MaxIndexColumns(s.rows())
	if s.screens {
		most = min(most, screenedColumns)
	}
	columns = gp.ColumnsOf(axes[:min(len(axes), most)])
	projections := axes[:1:1]
	// Among many covariates a direction in a few is lost, unless sought by itself.
	for _, count := range slices.Compact([]int{min(few, len(columns)), len(columns)}) {
		if count == 1 {
			break
		}
		found := scanner.Search(columns[:count], s.rng)
		for _, p := range found[:min(len(found), few)] {
			if p.Evidence > found[0].Evidence-tolerance {
				projections = append(projections, p)
			}
		}
	}
	if s.screens {
		slices.SortStableFunc(projections, func(a, b gp.Projection) int { return cmp.Compare(s.worth(b), s.worth(a)) })
		least := max(s.leastWorth, s.worth(projections[0])-strong)
		projections = slices.DeleteFunc(projections, func(p gp.Projection) bool { return s.worth(p) < least })
	}
	for _, p := range projections {
		starts = append(starts, State{base.Level, p.Columns, p.Direction, p.Curve, amplitudePrior.Mean, math.Log(p.Length)})
	}
	if len(s.previous.Columns) > 0 {
		starts = append(starts, s.previous)
	}
	return columns, starts
}

// workingResponse turns scores into Newton steps for η, in place. It first clips
// them, since some families' scores have long tails.
func workingResponse(scores, weights []float64) []float64 {
	const clip = 2.5 // standard deviations, which costs a normal score 1% of its efficiency
	var mean, sd float64
	for range 2 {
		mean, sd = stat.PopMeanStdDev(scores, weights)
		for i, v := range scores {
			scores[i] = min(max(v, mean-clip*sd), mean+clip*sd)
		}
	}
	floats.Scale(1/max(sd*sd, 1), scores)
	return scores
}

// compareFamilies refits the best index in each family that might suit it better.
func (s *search) compareFamilies(ctx context.Context) error {
	top := s.index[0]
	// A family can gain more from the index than the best one did, but not without limit.
	const leeway = 20 // nats, on top of twice the best one's gain
	hopeless := s.constant[0].cvml - leeway - 2*max(top.cvml-s.constant[0].cvml, 0)
	lo, hi := top.tauRange()
	var attempts []attempt
	for _, f := range distinctOver(append([]*variant{top.family}, s.families...), lo, hi)[1:] {
		tried := func(m *mode) bool { return m.family == f && slices.Equal(m.Columns, top.Columns) }
		behind := func(m *mode) bool { return m.family == f && m.cvml < hopeless }
		if !slices.ContainsFunc(s.index, tried) && !slices.ContainsFunc(s.constant, behind) {
			attempts = append(attempts, attempt{f, top.State})
		}
	}
	found, err := s.climbAll(ctx, top.q, attempts...)
	s.add(found)
	return err
}

// add lists more index models. A curve that bends to meet a few outliers fools the
// approximate CVML but not the evidence, so a model that leads by the one and is
// far behind by the other is dropped.
func (s *search) add(modes []*mode) {
	const farBehind = 8 // nats of evidence: odds of 3,000 to 1
	s.index = append(s.index, modes...)
	likeliest := slices.MinFunc(s.index, s.byWeight)
	s.index = slices.DeleteFunc(s.index, func(m *mode) bool {
		return s.penalized(m) > s.penalized(likeliest) && s.logWeight(m) < s.logWeight(likeliest)-farBehind
	})
	slices.SortStableFunc(s.index, s.byScore)
}

// tauRange returns the least and greatest τ where most rows lie.
func (s State) tauRange() (lo, hi float64) {
	if len(s.Columns) == 0 {
		return math.Tanh(s.Level), math.Tanh(s.Level)
	}
	eta := gp.Cosines.VecT(make([]float64, gp.Knots), s.Curve)[gp.Locate(-2).First:gp.Locate(2).First]
	return math.Tanh(s.Level + floats.Min(eta)), math.Tanh(s.Level + floats.Max(eta))
}

// selectColumns widens the best index to all the columns, then drops the
// weakest in turn until that has clearly gone too far.
func (s *search) selectColumns(ctx context.Context, columns []int) error {
	const tooFar = 4 // nats of CVML, about what dropping a covariate at three standard errors costs
	current := s.index[0]
	wider := slices.Compact(slices.Sorted(slices.Values(slices.Concat(columns, current.Columns))))
	if len(wider) == len(current.Columns) {
		wider = current.narrower()
	}
	for next := wider; len(next) > 0; next = current.narrower() {
		start, ok := current.over(next)
		if !ok {
			break
		}
		found, err := s.climbAll(ctx, current.q, attempt{current.family, start})
		if err != nil || len(found) == 0 {
			return err
		}
		current = found[0]
		s.add(found)
		if s.penalized(current) < s.penalized(s.index[0])-tooFar && slices.Min(current.wald) > 2*tooFar {
			break
		}
	}
	return nil
}

// narrower returns the columns without the weakest, and without any that are
// well within a standard error of 0.
func (m *mode) narrower() (columns []int) {
	const negligible = 0.7 // a squared ratio to the standard error, which 60% of useless covariates stay below
	cut, strongest := max(slices.Min(m.wald), negligible), floats.MaxIdx(m.wald)
	for c, column := range m.Columns {
		if m.wald[c] > cut || c == strongest && len(m.Columns) > 1 {
			columns = append(columns, column)
		}
	}
	return columns
}
