package density

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/batch/internal/density/mixture"
)

const (
	// mixedRows is the most rows on which the starts' weights are fitted.
	// It gives each weight to about 0.03.
	mixedRows = 6000
	// Each start is two terms of the mixture: with its series, and then without.
	maxMixed = 2 * maxStarts
)

// crpsEdges, in spreads from the centre, divide the line for a rough CRPS.
var crpsEdges = [...]float64{-4, -2.3, -1.4, -0.8, -0.3, 0.3, 0.8, 1.4, 2.3, 4}

type (
	byTerm  = [maxMixed]float64
	byTerms = [maxMixed]byTerm
)

// mixScores is how the terms of the mixture did on held-out rows.
type mixScores struct {
	weights []float64
	// likelihoods holds each row's density or mass under each term.
	likelihoods []byTerm
	// crps is the quadratic form in the terms' shares that gives the mean CRPS.
	crps byTerms
}

// scoreStarts scores the starts on the first so many folds.
func (f *fitter) scoreStarts(folds int) (*mixScores, error) {
	rows, probes := thin(f.scored.rowsOf(folds), mixedRows), f.scored.probesOf(folds)
	e := &mixScores{weights: make([]float64, len(rows)), likelihoods: make([]byTerm, len(rows))}
	errors, disagreements := make([]byTerms, len(rows)), make([]byTerms, len(probes))
	err := f.pool.Chunks(len(rows)+len(probes), func(from, to int) {
		a, b := f.newScorer(), f.newScorer()
		for i := from; i < to; i++ {
			if i >= len(rows) {
				row := probes[i-len(rows)]
				a.set(row, own)
				b.set(row, second)
				disagreements[i-len(rows)] = a.distances(b.levels)
				continue
			}
			cell := f.cells[rows[i]]
			a.set(rows[i], own)
			e.weights[i], e.likelihoods[i] = float64(f.weights[rows[i]]), a.likelihoods(cell)
			errors[i] = a.distances(func(t float64) (outcome byTerm) {
				if float64(f.points[rows[i]]) <= t {
					floats.AddConst(1, outcome[:])
				}
				return outcome
			})
		}
	})
	f.addMean(&e.crps, errors, rows, 1)
	f.addMean(&e.crps, disagreements, probes, -f.averagingShare())
	return e, err
}

// averagingShare is the share of the squared difference between two folds'
// models by which the average of all folds' errs less than one of them.
func (f *fitter) averagingShare() float64 {
	return (1 - 1/float64(len(f.scored.splits))) / 2
}

// addMean adds to sum a multiple of the weighted mean of the rows' values.
func (f *fitter) addMean(sum *byTerms, values []byTerms, rows []int32, factor float64) {
	total := math.SmallestNonzeroFloat32
	for _, row := range rows {
		total += float64(f.weights[row])
	}
	for i, row := range rows {
		for k := range 2 * len(f.starts) {
			floats.AddScaled(sum[k][:], factor*float64(f.weights[row])/total, values[i][k][:])
		}
	}
}

// thin returns at most so many of the rows, evenly spaced.
func thin(rows []int32, most int) []int32 {
	thinned := make([]int32, min(len(rows), most))
	for i := range thinned {
		thinned[i] = rows[i*len(rows)/len(thinned)]
	}
	return thinned
}

// scorer evaluates every startFit at one held-out row.
type scorer struct {
	*fitter
	components     []component
	center, spread float64
}

func (f *fitter) newScorer() *scorer {
	j := &scorer{fitter: f}
	for _, d := range f.starts {
		j.components = append(j.components, newComponent(d.start))
	}
	return j
}

func (j *scorer) set(row int32, v source) {
	o := j.outputs(row, v)
	j.center, j.spread = setComponents(j.components, &o)
}

// outputs returns what a source's fold models say at a row.
func (f *fitter) outputs(row int32, v source) outputs {
	o := outputs{location: first(f.location.at(row, v)), spread: first(f.spread.at(row, v)), atoms: f.atoms.at(row, v)}
	for k, d := range f.starts {
		o.starts[k] = d.held.at(row, v)
	}
	return o
}

func (j *scorer) likelihoods(cell mixture.Cell) (terms byTerm) {
	of := func(lo, hi mixture.Point) float64 {
		if cell.Lo == cell.Hi {
			return lo.Density + leastLikelihood
		}
		return lo.Between(hi) + leastLikelihood
	}
	for k := range j.components {
		c := &j.components[k]
		lo, hi := c.ends(cell)
		terms[2*k], terms[2*k+1] = of(c.corrected(lo), c.corrected(hi)), of(lo, hi)
	}
	return terms
}

// levels returns each term's distribution function at t.
func (j *scorer) levels(t float64) (terms byTerm) {
	for k := range j.components {
		c := &j.components[k]
		p := c.bare(t)
		terms[2*k], terms[2*k+1] = c.corrected(p).Below, p.Below
	}
	return terms
}

// distances integrates, over y, the products of the differences between the
// terms' distribution functions and some others.
func (j *scorer) distances(others func(t float64) byTerm) (sums byTerms) {
	l, terms := &j.model.Layout, 2*len(j.components)
	from := l.Value(j.center + j.spread*crpsEdges[0])
	for i, z := range crpsEdges[1:] {
		t, to := j.center+j.spread*(z+crpsEdges[i])/2, l.Value(j.center+j.spread*z)
		if l.Step > 0 {
			// Between two points, the function is as it is where their cells meet.
			t, _ = l.Transform.Apply(l.Nearest(l.Value(t)-l.Step/2) + l.Step/2)
		}
		gaps, theirs := j.levels(t), others(t)
		for k := range terms {
			gaps[k] -= theirs[k]
		}
		for k, gap := range gaps[:terms] {
			for m, other := range gaps[:terms] {
				sums[k][m] += (to - from) * gap * other
			}
		}
		from = to
	}
	return sums
}
