package copula

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/ogive-project/ogive/copula/family"
	"github.com/ogive-project/ogive/copula/internal/linalg"
)

const (
	// laterDraws is how many draws an edge beyond the first tree keeps. It is the
	// fewest whose least and greatest bound a 95% interval.
	laterDraws = 39
	// scannedRows is the most rows among which an edge's index is sought. They show
	// a τ whose standard deviation is 0.025.
	scannedRows = 4 * manyRows
	// firstTreeWorth is the least worth, in nats, of a direction that is climbed in
	// the first tree. Below it a varying τ is too improbable to change an interval.
	firstTreeWorth = -2
)

// edgePrior is what the edges of a tree are expected to be like.
type edgePrior struct {
	// levelSD is the standard deviation of atanh τ, if an edge is not independent,
	// and logOdds is the log of the odds that it is not.
	levelSD, logOdds float64
}

// fitEdge sets a link's posterior, unless it is best left independent, and returns
// the node that it makes in the next tree.
func (v *vineFitter) fitEdge(ctx context.Context, l *link, prior edgePrior) (node, error) {
	independent, data := node{l.Pair, l.targets(), l.z}, v.edgeData(l)
	options := Options{Families: v.Families, Calibration: v.Calibration, Seed: v.Seed + uint64(l.targets())<<16, Workers: 1}
	if previous := v.Previous.find(&l.Edge); previous != nil {
		options.Previous = previous.Posterior
	}
	if l.Given != 0 && v.Calibration == Index {
		options.Calibration = Auto
	}
	f, err := newFitter(data, options)
	if err == nil {
		l.Posterior, err = f.approximate(ctx, l.Given == 0, prior)
	}
	switch {
	case errors.Is(err, ErrTooFewRows) || errors.Is(err, ErrConstantTarget) || err == nil && l.Posterior == nil:
		return independent, nil
	case err != nil:
		return independent, &PairError{l.Pair, err}
	}
	l.Rows /= l.Posterior.Search.Discount
	return node{l.Pair, l.targets(), conditionalScores(l.Posterior, data, l.z)}, nil
}

// edgeData returns the rows of a link. Those that lack one of its targets have no weight.
func (v *vineFitter) edgeData(l *link) Data {
	n := v.rows()
	d := Data{
		Names: slices.Concat(v.Names, v.Correlations), Y: [2][]float64{make([]float64, n), make([]float64, n)},
		Scores: true, Weights: make([]float64, n), Timed: v.Timed, scaler: v.scaler, correlations: len(v.Correlations),
	}
	d.X = make([]float64, n*len(d.Names))
	x, own := v.covariates(), d.covariates()
	for i := range n {
		if first, second := l.z[0][i], l.z[1][i]; !math.IsNaN(first + second) {
			d.Y[0][i], d.Y[1][i], d.Weights[i] = believed(first), believed(second), v.weight(i)
		}
		v.vine.covariates(own.Row(i), x.Row(i), &l.Edge)
	}
	return d
}

func believed(z float64) float64 { return min(max(z, -MaxScore), MaxScore) }

// conditionalScores returns the score of each target of an edge given the other, in
// the rows where z has both.
func conditionalScores(p *Posterior, d Data, z [2][]float64) (given [2][]float64) {
	e, x, tau := p.NewEvaluator(), d.covariates(), make([]float64, 1, len(d.Y[0]))
	if len(p.Draws.Columns) > 0 {
		tau = tau[:x.Rows]
	}
	for i := range tau {
		tau[i] = stat.Mean(e.Taus(x.Row(i)), nil)
	}
	for side, f := range [2]*family.Family{p.Copula().Transposed(), p.Copula()} {
		given[side] = make([]float64, x.Rows)
		f.H1Score(given[side], tau, d.Y[1-side], d.Y[side])
		for i := range given[side] {
			given[side][i] = believed(given[side][i]) + 0*(z[0][i]+z[1][i])
		}
	}
	return given
}

// approximate is Fit for an edge of a vine: it makes a quicker search, and draws
// from the Laplace approximation. It returns nil if independence is more probable.
func (f *fitter) approximate(ctx context.Context, firstTree bool, prior edgePrior) (*Posterior, error) {
	whole := newProblem(f.prepared, nil)
	whole.levelPrior.SD = prior.levelSD
	s, err := f.startSearch(ctx, whole)
	if err != nil {
		return nil, err
	}
	draws := laterDraws
	if s.screens, s.axesFirst = true, !firstTree; firstTree {
		draws, s.leastWorth = keptDraws, firstTreeWorth
	}
	if f.Calibration == Index {
		s.leastWorth = math.Inf(-1)
	}
	if !s.resumed {
		if err := f.searchQuickly(ctx, s); err != nil {
			return nil, err
		}
	}
	c := &selection{search: s}
	served := c.preferred(f.Calibration)[0]
	if f.Calibration != Index && s.logWeight(served)+prior.logOdds < 0 {
		return nil, nil
	}
	return f.posterior(c, served, served.approximateDraws(draws, f.random(drawStream, 0)), nil), nil
}

// searchQuickly climbs only in the families and directions that pass a screening.
func (f *fitter) searchQuickly(ctx context.Context, s *search) error {
	level, err := s.firstLevel()
	if err != nil {
		return err
	}
	if s.constant, err = s.bestFamilies(ctx, &mode{family: s.families[0], State: State{Level: level}, q: []float64{level}}); err != nil {
		return err
	}
	if len(s.constant) == 0 {
		return errNoFit
	}
	if f.Calibration != Constant && s.x.Rows > 0 {
		if err := s.findIndexQuickly(ctx); err != nil {
			return err
		}
	}
	if discount := f.autocorrelationTime(s); discount > 1 {
		s.problem = s.discounted(discount)
		if s.constant, err = s.climbAgain(ctx, s.constant); err == nil {
			s.index, err = s.climbAgain(ctx, s.index)
		}
		if err == nil && len(s.constant) == 0 {
			return errNoFit
		}
	}
	return err
}

// findIndexQuickly settles the direction and the covariates under the best constant's
// family alone, and then the family.
func (s *search) findIndexQuickly(ctx context.Context) (err error) {
	part := *s
	if part.families = []*variant{s.constant[0].family}; s.rows() > scannedRows {
		part.problem = s.subset(linalg.Spaced(s.rows(), scannedRows))
		if part.constant, err = part.climbAgain(ctx, s.constant); err != nil || len(part.constant) == 0 {
			return err
		}
	}
	if err := part.findIndex(ctx); err != nil || len(part.index) == 0 {
		return err
	}
	if s.index = part.index; part.problem != s.problem {
		if s.index, err = s.climbAgain(ctx, part.index); err != nil || len(s.index) == 0 {
			return err
		}
	}
	found, err := s.bestFamilies(ctx, s.index[0])
	s.add(found)
	return err
}

// climbAgain returns the first of some models as it is under the present problem.
func (s *search) climbAgain(ctx context.Context, modes []*mode) ([]*mode, error) {
	if len(modes) == 0 {
		return nil, nil
	}
	return s.climbAll(ctx, nil, attempt{modes[0].family, modes[0].State})
}

// bestFamilies returns a model as it is in the family that screens best, in the next
// if that is close, and under a finer choice of ν if that helps. The best comes first.
func (s *search) bestFamilies(ctx context.Context, base *mode) ([]*mode, error) {
	ranked := append(s.screenFamilies(base, s.families), base)
	slices.SortStableFunc(ranked, s.byScore)
	attempts := []attempt{{ranked[0].family, ranked[0].State}}
	if len(ranked) > 1 && s.penalized(ranked[1]) > s.penalized(ranked[0])-closeFamily {
		attempts = append(attempts, attempt{ranked[1].family, ranked[1].State})
	}
	found, err := s.climbAll(ctx, nil, attempts...)
	if slices.SortStableFunc(found, s.byScore); err != nil || len(found) == 0 || found[0].family.Kind() != family.Student {
		return found, err
	}
	nu := found[0].family.Nu()
	neighbours := slices.DeleteFunc(slices.Clone(finerStudents()), func(f *variant) bool { return max(f.Nu()/nu, nu/f.Nu()) > 1.7 })
	if finer := s.screenFamilies(found[0], neighbours); len(finer) > 0 && finer[0].cvml > found[0].cvml {
		better, err := s.climbAgain(ctx, finer)
		return append(better, found...), err
	}
	return found, nil
}
