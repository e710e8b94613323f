package copula

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/copula/family"
	"github.com/ogive-project/ogive/copula/internal/linalg"
)

const (
	// The Gaussian start makes leastSweeps, and sweepsPerShare more if all of a
	// target's variance is hidden. Stochastic EM closes about a fifth of its gap in a
	// sweep of binary targets, which hide a quarter.
	leastSweeps    = 5
	sweepsPerShare = 100
	// vineSweeps is how many proposals each cell gets between two fits of the vine.
	// About half are accepted at τ = 0.6, so few draws stay as they were.
	vineSweeps = 4
)

// HiddenShare returns the share of the variance of a target's levels that lies
// inside their cells. It leaves out the rows that lack the target.
func HiddenShare(cells []family.Interval) float64 {
	var sum, rows float64
	for _, cell := range cells {
		if !anywhere(cell) {
			sum, rows = sum+cell.Length()*cell.Length(), rows+1
		}
	}
	return sum / max(rows, 1)
}

// TieRounds returns how many fits it takes for draws within cells to follow a
// copula, given the share of the variance that the cells hide. It was set by hand,
// and checked on the ties of docs/families.md.
func TieRounds(hidden float64) int {
	switch {
	case hidden > 0.1:
		return 3
	case hidden > 0.01:
		return 2
	}
	return 1
}

// latentScores holds a normal score within every cell.
//
// At a point mass a level is known only to lie in a cell, and a uniform draw there
// would weaken the dependence. So the scores are drawn given the rest of their row,
// by stochastic EM: under a Gaussian copula, which is quick, and then under the vine.
type latentScores struct {
	*vineFitter
	z linalg.Matrix
	// loose lists the targets that have some cell wider than a point, and hidden is
	// the greatest HiddenShare.
	loose  []int
	hidden float64
	rng    *rand.Rand
}

func newLatentScores(f *vineFitter) *latentScores {
	l := &latentScores{vineFitter: f, z: linalg.New(len(f.Cells), f.rows()), rng: rand.New(rand.NewPCG(f.Seed, tieStream))}
	for k, cells := range f.Cells {
		l.propose(l.z.Row(k), cells)
		if l.hidden = max(l.hidden, HiddenShare(cells)); slices.ContainsFunc(cells, func(c family.Interval) bool { return c.Lo != c.Hi }) {
			l.loose = append(l.loose, k)
		}
	}
	for sweep := 0.0; l.hidden > 0 && sweep < leastSweeps+sweepsPerShare*l.hidden; sweep++ {
		l.sweepGaussian()
	}
	return l
}

func (l *latentScores) rounds() int { return TieRounds(2 * l.hidden) }

// propose draws uniformly within each cell.
func (l *latentScores) propose(z []float64, cells []family.Interval) {
	for i, cell := range cells {
		if cell.Lo != cell.Hi {
			cell.Lo = cell.At(family.Uniform(l.rng))
		}
		z[i] = believed(cell.Lo.Score())
	}
}

// sweepGaussian estimates the scores' correlations, and makes a Gibbs sweep under them.
func (l *latentScores) sweepGaussian() {
	covariance := l.z.Gram()
	floats.Scale(1/float64(l.z.Cols), covariance.Data)
	covariance.AddDiagonal(1e-6) // which makes it positive definite
	precision, _, _ := covariance.Inverse()
	pull := make([]float64, l.z.Cols)
	for _, k := range l.loose {
		z, variance := l.z.Row(k), 1/precision.Row(k)[k]
		l.z.VecT(pull, precision.Row(k))
		for i, cell := range l.Cells[k] {
			if cell.Lo == cell.Hi {
				continue
			}
			mean, sd, lo, hi := z[i]-pull[i]*variance, math.Sqrt(variance), cell.Lo.Score(), cell.Hi.Score()
			within := family.Interval{Lo: family.FromScore((lo - mean) / sd), Hi: family.FromScore((hi - mean) / sd)}
			z[i] = believed(min(max(mean+sd*within.At(family.Uniform(l.rng)).Score(), lo), hi))
		}
	}
}

// redraw makes Metropolis sweeps under a vine, with proposals that are uniform in their cells.
func (l *latentScores) redraw(v *Vine) {
	e, z := v.NewEvaluator(), make([][]float64, v.Targets)
	now, then, proposal := make([]float64, panelRows), make([]float64, panelRows), make([]float64, panelRows)
	for from := 0; from < l.z.Cols; from += panelRows {
		n := min(panelRows, l.z.Cols-from)
		for k := range z {
			z[k] = l.z.Row(k)[from:][:n]
		}
		e.atRows(l.X[from*v.Width():], n)
		e.LogDensity(now[:n], z)
		for _, k := range slices.Repeat(l.loose, vineSweeps) {
			kept := z[k]
			z[k] = proposal[:n]
			l.propose(z[k], l.Cells[k][from:][:n])
			e.LogDensity(then[:n], z)
			for i := range kept {
				if then[i]-now[i] > -l.rng.ExpFloat64() {
					kept[i], now[i] = proposal[i], then[i]
				}
			}
			z[k] = kept
		}
	}
}

// observed returns the scores, with NaN for the targets that a row lacks.
func (l *latentScores) observed() [][]float64 {
	z := make([][]float64, l.z.Rows)
	for k := range z {
		z[k] = slices.Clone(l.z.Row(k))
		for i, cell := range l.Cells[k] {
			if anywhere(cell) {
				z[k][i] = math.NaN()
			}
		}
	}
	return z
}
