package density

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/batch/internal/density/mixture"
	"github.com/ogive-project/ogive/batch/learn"
)

// The fit tries every pair of these as Noise and Floor. They are a few times apart,
// from no shrinkage to nearly all.
var (
	noiseLevels = []float64{1e-6, 0.003, 0.015, 0.06}
	floorLevels = []float64{0.001, 0.01, 0.1, 0.5}
)

// leastRate keeps the logarithm of a rate finite.
const leastRate = 1e-5

// atoms gives the probability of each of the layout's atoms, and last that of
// all other values.
type atoms struct {
	// A probability is its rate plus its change with x. The regression's noise
	// swamps those below Noise, so they shrink, down to Floor times their rate.
	Rates  []float64   `json:"rates"`
	Change *regression `json:"change"`
	Noise  float64     `json:"doubt"`
	Floor  float64     `json:"floor"`
}

func (a *atoms) prepare(levels []int, count int) error {
	if a == nil {
		return nil
	}
	invalid := func(p float64) bool { return !(p > 1e-100 && p < 1.001) }
	if len(a.Rates) != count+1 || a.Change == nil || invalid(a.Floor) || invalid(a.Noise) || slices.ContainsFunc(a.Rates, invalid) {
		return errDamaged
	}
	return a.Change.prepare(levels, count+1)
}

// probabilities writes those of the atoms, and returns that of the rest.
func (a *atoms) probabilities(dst []float64, change []float32) (rest float64) {
	at := func(i int) float64 {
		p := max(a.Rates[i]+mixture.Bounded(float64(change[i]), 1), 0)
		return max(p*p/math.Sqrt(p*p+a.Noise*a.Noise), a.Floor*a.Rates[i])
	}
	for i := range dst {
		dst[i] = at(i)
	}
	rest = at(len(dst))
	total := rest + floats.Sum(dst)
	floats.Scale(1/total, dst)
	return rest / total
}

// fitAtoms regresses the atoms' indicators, if there are any atoms.
func (f *fitter) fitAtoms() error {
	found := f.model.Layout.Atoms
	if len(found) == 0 {
		return nil
	}
	width := len(found) + 1
	a := &atoms{Rates: make([]float64, width)}
	y := make([]float32, len(f.Y)*width)
	for _, row := range f.all.rows {
		shares := y[int(row)*width:][:width]
		shares[width-1] = 1
		if i := f.model.Layout.AtomAt(f.Y[row]); i >= 0 {
			shares[i], shares[width-1] = float32(found[i].Excess), float32(1-found[i].Excess)
		}
		for i, share := range shares {
			a.Rates[i] += float64(f.rowWeights[row] * share)
		}
	}
	total := floats.Sum(a.Rates)
	for i, sum := range a.Rates {
		a.Rates[i] = max(sum/total, leastRate)
	}
	floats.Scale(1/floats.Sum(a.Rates), a.Rates)
	for i := range y {
		y[i] -= float32(a.Rates[i%width])
	}
	var previous *regression
	if f.previous != nil {
		previous = f.previous.Atoms.Change
	}
	c := f.newBlendFit(atomsRole, learn.Task{Data: f.features, Y: y, Outputs: width, Weights: f.rowWeights}, f.scored, previous)
	if err := c.finish(); err != nil {
		return err
	}
	a.Change, f.atoms = c.regression(), c.heldOut()
	f.model.Atoms = f.bestShrinkage(*a)
	return nil
}

// bestShrinkage returns a with the Noise and Floor that score best on held-out rows.
func (f *fitter) bestShrinkage(a atoms) (best *atoms) {
	most, p := math.Inf(-1), make([]float64, len(a.Rates)-1)
	for _, a.Noise = range noiseLevels {
		for _, floor := range floorLevels {
			// A floor much below one row's share would claim more than the rows show.
			a.Floor = min(max(floor, 3/float64(len(f.all.rows))), 0.5)
			var score float64
			for _, row := range thin(f.scored.rows, 2*mixedRows) {
				probability := a.probabilities(p, f.atoms.at(row, own))
				if atom := f.model.Layout.AtomAt(f.Y[row]); atom >= 0 {
					probability = p[atom]
				}
				score += float64(f.rowWeights[row]) * math.Log(probability)
			}
			if score > most {
				best, most = new(a), score
			}
		}
	}
	return best
}
