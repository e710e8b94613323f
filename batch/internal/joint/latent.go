package joint

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/ogive-project/ogive/batch/internal/density/target"
	"github.com/ogive-project/ogive/copula"
	"github.com/ogive-project/ogive/copula/family"
)

// latent holds the rows' probability transforms u.
//
// At a point mass, u is known only to lie in a cell. Drawing it there uniformly
// would weaken the dependence, so it is drawn given the other target's u, from a
// pilot copula that was fitted to the cells themselves.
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
var resolution = family.FromScore(-copula.MaxScore).P

// fromCells starts each u at a uniform draw within its cell.
func (l *latent) fromCells(cells [2][]family.Interval) {
	for k := range cells {
		l.reset(k, len(cells[k]))
		l.cells[k] = cells[k]
		for i, cell := range cells[k] {
			l.set(k, i, family.At(min(max(cell.At(family.Uniform(l.rng)).P, resolution), 1-resolution)))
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

func (l *latent) scores() (z [2][]float64) {
	for k, u := range l.u {
		z[k] = make([]float64, len(u))
		for i, p := range u {
			z[k][i] = p.Score()
		}
	}
	return z
}

// redraw makes enough Gibbs sweeps over the cells for nearly a fresh draw. tau
// has one value a row.
func (l *latent) redraw(f *family.Family, tau []float64) {
	const sweeps = 4
	for range sweeps {
		l.sweep(f, tau)
	}
}

func (l *latent) sweep(f *family.Family, tau []float64) {
	n := len(l.u[0])
	lo, hi := make([]family.Prob, n), make([]family.Prob, n)
	for k, view := range [2]*family.Family{f.Transposed(), f} {
		if copula.HiddenShare(l.cells[k]) == 0 {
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

// observed returns the share of the information about τ that the cells leave.
// That is the correlation of the rows' scores under two draws.
func (l *latent) observed(f *family.Family, tau, weights []float64) float64 {
	var scores [2][]float64
	for d := range scores {
		l.redraw(f, tau)
		z, unused := l.scores(), make([]float64, len(tau))
		scores[d] = make([]float64, len(tau))
		f.Score(family.Scores{LogDensity: unused, DTau: scores[d], DZ1: unused, DZ2: unused}, tau, z[0], z[1])
	}
	if share := stat.Correlation(scores[0], scores[1], weights); share > 0 {
		return share
	}
	return 0
}

// fitLatent alternates between pilots and fits of the copula, as the given share
// of the work that is left. Every fit but the last is a rough one.
func (f *fitter) fitLatent(ctx context.Context, l *latent, share float64) error {
	const roughESS = 40 // enough for a mean of τ(x) within a sixth of its standard deviation
	f.input.Y = l.values
	hidden := copula.HiddenShare(l.cells[0]) + copula.HiddenShare(l.cells[1])
	if hidden == 0 {
		return f.sample(ctx, share)
	}
	families, err := pilotFamilies(f.settings.Families)
	if err != nil {
		return err
	}
	z, rows, final := l.scores(), len(l.u[0]), f.settings
	rho := min(max(stat.Correlation(z[0], z[1], f.input.Weights), -1), 1)
	// What matters is the variance within cells, over that which one target leaves to the other.
	tau, rounds := slices.Repeat([]float64{math.Asin(rho) * 2 / math.Pi}, rows), copula.TieRounds(hidden/(1-rho*rho))
	if p := final.Previous; p != nil && p.Search.Stands(rows) && slices.Equal(p.Names, f.input.Names) {
		tau, rounds = f.meanTaus(p), 1 // the previous fit's rounds carry on
	}
	for left := rounds; left > 0; left-- {
		pilot := fitPilot(l.cells, f.input.Weights, families, tau)
		l.redraw(pilot, tau)
		if f.input.Y, f.settings = l.values, final; left > 1 {
			f.settings.Families, f.settings.SkipTest, f.settings.ESS = []family.Kind{pilot.Kind()}, true, roughESS
		}
		if err := f.sample(ctx, share/float64(left)); err != nil {
			return err
		}
		f.revisit(l)
		// The next round starts from this one, but makes every choice afresh.
		final.Previous, tau = new(*f.model.posterior()), f.meanTaus(f.model.posterior())
		final.Previous.Search = copula.Search{}
	}
	f.model.Widening = tieWidening(l.observed(f.model.posterior().Copula(), tau, f.input.Weights))
	return nil
}

func (f *fitter) covariatesAt(i int) []float64 {
	return f.input.X[i*len(f.input.Names):][:len(f.input.Names)]
}

// meanTaus returns a posterior's mean of τ at each of the copula's rows.
func (f *fitter) meanTaus(p *copula.Posterior) []float64 {
	e, tau := p.NewEvaluator(), make([]float64, len(f.input.Weights))
	for i := range tau {
		tau[i] = stat.Mean(e.Taus(f.covariatesAt(i)), nil)
	}
	return tau
}

// revisit gives l the posterior's margins, if it has any.
func (f *fitter) revisit(l *latent) {
	p := f.model.posterior()
	e := p.NewEvaluator()
	for k := range p.Margins {
		l.fromGaussians(k, f.Y[k], l.values[k], f.model.Lattices[k], func(i int) (mean, sd float64) { return e.Margin(k, f.covariatesAt(i)) })
	}
}
