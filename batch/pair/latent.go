package pair

import (
	"context"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat"

	"github.com/ogive-project/ogive/batch/density"
	"github.com/ogive-project/ogive/copula/family"
)

// latent holds the rows' out-of-fold probability transforms u.
//
// At a point mass, u is known only to lie in a cell. Drawing it there uniformly
// would weaken the dependence, so it is drawn from the copula given the other
// target's u, and the copula is fitted again: a stochastic EM algorithm.
type latent struct {
	u     [2][]family.Prob
	cells [2][]family.Interval // nil for a target without point masses
	// hidden is the share of the variance of u that lies inside the cells,
	// summed over both targets.
	hidden float64
	rng    *rand.Rand
}

func newLatent(heldOut [2]*density.HeldOut, seed uint64) *latent {
	l := &latent{rng: rand.New(rand.NewPCG(seed, 0x7469657300))}
	for k, h := range heldOut {
		l.u[k] = make([]family.Prob, len(h.U))
		for i, u := range h.U {
			l.u[k][i] = family.At(min(max(u, resolution), 1-resolution))
		}
		for i, mass := range h.Mass {
			if mass == 0 {
				continue
			}
			if l.cells[k] == nil {
				l.cells[k] = make([]family.Interval, len(h.U))
			}
			l.cells[k][i] = family.Interval{Lo: family.At(h.Below[i]), Hi: family.At(min(h.Below[i]+mass, 1))}
			l.hidden += mass * mass / float64(len(h.U))
		}
	}
	return l
}

// resolution is the nearest that a held-out u is believed to come to 0 or 1.
// One gross outlier must not decide the family.
const resolution = 1e-7

func (l *latent) scores() (z [2][]float64) {
	for k, u := range l.u {
		z[k] = make([]float64, len(u))
		for i, p := range u {
			z[k][i] = p.Score()
		}
	}
	return z
}

// redraw makes one Gibbs sweep over the cells. tau has one value, or one a row.
func (l *latent) redraw(f *family.Family, tau []float64) {
	n := len(l.u[0])
	lo, hi := make([]family.Prob, n), make([]family.Prob, n)
	for k, view := range [2]*family.Family{f.Transposed(), f} {
		if l.cells[k] == nil {
			continue
		}
		other := l.u[1-k]
		for i, cell := range l.cells[k] {
			lo[i], hi[i] = cell.Lo, cell.Hi
		}
		view.H1(lo, tau, other, lo)
		view.H1(hi, tau, other, hi)
		for i := range lo {
			lo[i] = family.Interval{Lo: lo[i], Hi: hi[i]}.At(family.Uniform(l.rng))
		}
		view.InvH1(lo, tau, other, lo)
		for i, cell := range l.cells[k] {
			if contains(cell, lo[i]) && min(lo[i].P, lo[i].Q) > resolution {
				l.u[k][i] = lo[i]
			}
		}
	}
}

func contains(in family.Interval, p family.Prob) bool {
	return family.Interval{Lo: in.Lo, Hi: p}.Length() > 0 && family.Interval{Lo: p, Hi: in.Hi}.Length() > 0
}

// settle runs the algorithm under a constant Gaussian copula, whose fit is
// just a correlation.
func (l *latent) settle(weights []float64) error {
	gaussian, err := family.New(family.Gaussian, 0, 0)
	if err != nil {
		return err
	}
	// The more the cells hide, the slower the algorithm converges.
	for range 4 + int(60*min(l.hidden, 1)) {
		z := l.scores()
		l.redraw(gaussian, []float64{gaussian.Tau(min(max(stat.Correlation(z[0], z[1], weights), -1), 1))})
	}
	return nil
}

// fitToScores fits the copula to series margins.
func (f *fitter) fitToScores(ctx context.Context, l *latent) error {
	// Above this hidden share, the draws are repeated under the fitted copula.
	const coarse, rounds, sweeps = 0.05, 3, 4
	left := 1
	if l.hidden > 0 {
		if err := l.settle(f.Weights); err != nil {
			return err
		}
	}
	if l.hidden > coarse {
		left = rounds
		f.model.Warnings = append(f.model.Warnings, "a target takes few distinct values, so tau is less certain than its interval says")
	}
	f.input.Scores = true
	for ; ; left-- {
		f.input.Y, f.settings.SkipTest = l.scores(), left > 1
		if err := f.sample(ctx, 1/float64(left)); err != nil || left == 1 {
			return err
		}
		f.settings.Previous = f.model.Posterior
		tau := f.meanTaus()
		for range sweeps {
			l.redraw(f.model.family, tau)
		}
	}
}

// meanTaus returns the posterior mean of τ at each row.
func (f *fitter) meanTaus() []float64 {
	e, width := f.model.Posterior.NewEvaluator(), len(f.model.Design)
	tau := make([]float64, f.X.Rows)
	for i := range tau {
		tau[i] = stat.Mean(e.Taus(f.input.X[i*width:(i+1)*width]), nil)
	}
	return tau
}
