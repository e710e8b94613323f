package pair

import (
	"context"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat"

	"github.com/ogive-project/ogive/batch/density"
	"github.com/ogive-project/ogive/batch/density/target"
	"github.com/ogive-project/ogive/copula/family"
)

// latent holds the rows' probability transforms u.
//
// At a point mass, u is known only to lie in a cell. Drawing it there uniformly
// would weaken the dependence, so it is drawn from the copula given the other
// target's u, and the copula is fitted again: a stochastic EM algorithm.
type latent struct {
	// cells are single points where there is no mass.
	cells [2][]family.Interval
	u     [2][]family.Prob
	// values are what the copula is fitted to: margins[k][i]'s quantile at u, or
	// with series margins u's normal score.
	values  [2][]float64
	margins [2][]normal
	rng     *rand.Rand
}

func newLatent(seed uint64) *latent { return &latent{rng: rand.New(rand.NewPCG(seed, 0x7469657300))} }

func (l *latent) reset(k, rows int) {
	l.cells[k], l.u[k], l.values[k] = make([]family.Interval, rows), make([]family.Prob, rows), make([]float64, rows)
}

// resolution is the nearest that a held-out u is believed to come to 0 or 1.
// One gross outlier must not decide the family.
const resolution = 1e-7

func (l *latent) fromSeries(heldOut [2]*density.HeldOut) {
	for k, h := range heldOut {
		l.reset(k, len(h.U))
		for i, u := range h.U {
			l.set(k, i, family.At(min(max(u, resolution), 1-resolution)))
			l.cells[k][i] = family.Interval{Lo: family.At(h.Below[i]), Hi: family.At(min(h.Below[i]+h.Mass[i], 1))}
		}
	}
}

// fromGaussians places target k under new margins. y is what was observed, and
// values what it is taken to have been before rounding.
func (l *latent) fromGaussians(k int, y, values []float64, lattice target.Lattice, margin func(i int) (mean, sd float64)) {
	l.reset(k, len(y))
	l.margins[k] = make([]normal, len(y))
	for i, v := range values {
		d := rounded{newNormal(margin(i)), lattice}
		l.margins[k][i], l.cells[k][i], l.u[k][i], l.values[k][i] = d.normal, d.cell(y[i]), d.level(v), v
	}
}

func (l *latent) set(k, i int, u family.Prob) {
	l.u[k][i], l.values[k][i] = u, u.Score()
	if l.margins[k] != nil {
		d := &l.margins[k][i]
		l.values[k][i] = d.mean + d.sd*l.values[k][i]
	}
}

// hidden is the share of the variance of target k's u that lies inside cells.
func (l *latent) hidden(k int) (share float64) {
	for _, cell := range l.cells[k] {
		share += cell.Length() * cell.Length() / float64(len(l.cells[k]))
	}
	return share
}

// redraw makes one Gibbs sweep over the cells. tau has one value, or one a row.
func (l *latent) redraw(f *family.Family, tau []float64) {
	n := len(l.u[0])
	lo, hi := make([]family.Prob, n), make([]family.Prob, n)
	for k, view := range [2]*family.Family{f.Transposed(), f} {
		if l.hidden(k) == 0 {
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
				l.set(k, i, lo[i])
			}
		}
	}
}

func contains(in family.Interval, p family.Prob) bool {
	return family.Interval{Lo: in.Lo, Hi: p}.Length() > 0 && family.Interval{Lo: p, Hi: in.Hi}.Length() > 0
}

// settle runs the algorithm under a constant Gaussian copula, whose fit is
// just a correlation, and returns that.
func (l *latent) settle(sweeps int, weights []float64) (rho float64, err error) {
	gaussian, err := family.New(family.Gaussian, 0, 0)
	if err != nil {
		return 0, err
	}
	z := [2][]float64{make([]float64, len(l.u[0])), make([]float64, len(l.u[0]))}
	for range sweeps {
		for i := range z[0] {
			z[0][i], z[1][i] = l.u[0][i].Score(), l.u[1][i].Score()
		}
		rho = min(max(stat.Correlation(z[0], z[1], weights), -1), 1)
		l.redraw(gaussian, []float64{gaussian.Tau(rho)})
	}
	return rho, nil
}

// fitLatent fits the copula, and repeats that on new draws if the cells are wide
// beside what one target leaves open of the other.
func (f *fitter) fitLatent(ctx context.Context, l *latent) error {
	const (
		wide, coarse   = 0.05, 0.2
		rounds, sweeps = 3, 4
		roughESS       = 40
	)
	left, hidden := 1, l.hidden(0)+l.hidden(1)
	if hidden > 0 {
		// The more the cells hide, the slower the algorithm converges.
		rho, err := l.settle(sweeps+int(60*min(hidden, 1)), f.Weights)
		if err != nil {
			return err
		}
		if hidden > wide*(1-rho*rho) {
			left = rounds
		}
	}
	if hidden > coarse {
		f.model.Warnings = append(f.model.Warnings, "many rows are tied, so tau is less certain than its interval says")
	}
	for ; left > 1; left-- {
		f.input.Y, f.settings.SkipTest, f.settings.ESS = l.values, true, roughESS
		if err := f.sample(ctx, 1/float64(left)); err != nil {
			return err
		}
		f.settings.Previous = f.model.Posterior
		tau := f.revisit(l)
		for range sweeps {
			l.redraw(f.model.family, tau)
		}
	}
	f.input.Y, f.settings.SkipTest, f.settings.ESS = l.values, false, 0
	return f.sample(ctx, 1)
}

// revisit gives l the posterior's margins, if it has any, and returns its mean
// of τ at each row.
func (f *fitter) revisit(l *latent) []float64 {
	e, width := f.model.Posterior.NewEvaluator(), len(f.model.Design)
	row := func(i int) []float64 { return f.input.X[i*width : (i+1)*width] }
	for k := range f.model.Posterior.Margins {
		l.fromGaussians(k, f.Y[k], l.values[k], f.model.Lattices[k], func(i int) (mean, sd float64) { return e.Margin(k, row(i)) })
	}
	tau := make([]float64, f.X.Rows)
	for i := range tau {
		tau[i] = stat.Mean(e.Taus(row(i)), nil)
	}
	return tau
}
