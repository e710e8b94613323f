package pair

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/ogive-project/ogive/batch/internal/density"
	"github.com/ogive-project/ogive/batch/internal/density/target"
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

func (l *latent) scores() (z [2][]float64) {
	for k, u := range l.u {
		z[k] = make([]float64, len(u))
		for i, p := range u {
			z[k][i] = p.Score()
		}
	}
	return z
}

// hidden is the share of the variance of target k's u that lies inside cells.
func (l *latent) hidden(k int) (share float64) {
	for _, cell := range l.cells[k] {
		share += cell.Length() * cell.Length() / float64(len(l.cells[k]))
	}
	return share
}

// redraw makes enough Gibbs sweeps over the cells for nearly a fresh draw. tau
// has one value a row.
func (l *latent) redraw(f *family.Family, tau []float64) {
	for range 4 {
		l.sweep(f, tau)
	}
}

func (l *latent) sweep(f *family.Family, tau []float64) {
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
	if share := stat.Correlation(scores[0], scores[1], weights); share > 0.001 {
		return min(share, 1)
	}
	return 0.001
}

// rounds returns how many fits it takes for the draws to follow τ along the index,
// given the variance within cells over that which one target leaves to the other.
func rounds(hidden float64) int {
	switch {
	case hidden > 0.1:
		return 3
	case hidden > 0.01:
		return 2
	}
	return 1
}

// fitLatent alternates between pilots and fits of the copula, as the given share
// of the work that is left. Every fit but the last is a rough one.
func (f *fitter) fitLatent(ctx context.Context, l *latent, share float64) error {
	const roughESS = 40
	f.input.Y = l.values
	hidden := l.hidden(0) + l.hidden(1)
	if hidden == 0 {
		return f.sample(ctx, share)
	}
	families, err := pilotFamilies(f.settings.Families)
	if err != nil {
		return err
	}
	z := l.scores()
	rho := min(max(stat.Correlation(z[0], z[1], f.input.Weights), -1), 1)
	tau, final := slices.Repeat([]float64{math.Asin(rho) * 2 / math.Pi}, f.X.Rows), f.settings
	for left := rounds(hidden / (1 - rho*rho)); left > 0; left-- {
		pilot := fitPilot(l.cells, f.input.Weights, families, tau)
		l.redraw(pilot, tau)
		if f.input.Y, f.settings = l.values, final; left > 1 {
			f.settings.Families, f.settings.SkipTest, f.settings.ESS = []family.Kind{pilot.Kind()}, true, roughESS
		}
		if err := f.sample(ctx, share/float64(left)); err != nil {
			return err
		}
		final.Previous, tau = f.model.Posterior, f.revisit(l)
	}
	// The posterior took the draws as data. The variance of τ is greater by what
	// the cells do not tell, and by the noise of the draws.
	observed := l.observed(f.model.family, tau, f.input.Weights)
	f.model.Widening = math.Sqrt(1/observed+1-observed) - 1
	return nil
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
