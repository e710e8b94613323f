package density

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/batch/density/mixture"
	"github.com/ogive-project/ogive/batch/learn"
)

// atoms gives the probability of each of the layout's atoms, and last that of
// all other values.
type atoms struct {
	// A probability is its rate plus its change with x, and at least Floor
	// times its rate.
	Rates  []float64   `json:"rates"`
	Change *regression `json:"change"`
	Floor  float64     `json:"floor"`
}

func (a *atoms) prepare(levels []int, count int) error {
	if a == nil {
		return nil
	}
	invalid := func(p float64) bool { return !(p > 1e-100 && p <= 1) }
	if len(a.Rates) != count+1 || a.Change == nil || invalid(a.Floor) || slices.ContainsFunc(a.Rates, invalid) {
		return errDamaged
	}
	return a.Change.prepare(levels, count+1)
}

// probabilities writes those of the atoms, and returns that of the rest.
func (a *atoms) probabilities(dst []float64, change []float32) (rest float64) {
	at := func(i int) float64 {
		return max(a.Rates[i]+mixture.Bounded(float64(change[i]), 1), a.Floor*a.Rates[i])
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
		a.Rates[i] = max(sum/total, 1e-5)
	}
	for i := range y {
		y[i] -= float32(a.Rates[i%width])
	}
	var previous *regression
	if f.previous != nil {
		previous = f.previous.Atoms.Change
	}
	c := f.newContest(atomsRole, learn.Task{Data: f.features, Y: y, Outputs: width, Weights: f.rowWeights}, f.scored, previous)
	if err := c.finish(); err != nil {
		return err
	}
	a.Change, f.atoms = c.regression(), c.heldOut()
	a.Floor = f.bestFloor(*a)
	f.model.Atoms = a
	return nil
}

// bestFloor returns the floor with the best held-out log score.
func (f *fitter) bestFloor(a atoms) float64 {
	floors := []float64{0.001, 0.01, 0.05, 0.2, 0.5}
	scores, p := make([]float64, len(floors)), make([]float64, len(a.Rates)-1)
	for _, row := range f.scored.rows {
		atom := f.model.Layout.AtomAt(f.Y[row])
		for k, floor := range floors {
			a.Floor = floor
			probability := a.probabilities(p, f.atoms.at(row, own))
			if atom >= 0 {
				probability = p[atom]
			}
			scores[k] += float64(f.rowWeights[row]) * math.Log(probability)
		}
	}
	// A floor much below one row's share would claim more than the rows show.
	return max(floors[floats.MaxIdx(scores)], min(3/float64(len(f.all.rows)), 0.5))
}
