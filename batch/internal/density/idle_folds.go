package density

import (
	"math"
	"slices"

	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/batch/internal/density/mixture"
	"github.com/ogive-project/ogive/batch/internal/learner/forest"
	"github.com/ogive-project/ogive/batch/internal/learner/lasso"
)

const (
	// divergenceRows estimate a divergence to within about 20%.
	divergenceRows = 160
	// fewestAnswering folds leave next to no row that none of them learned from.
	fewestAnswering = 2
	// foldAllowance is the divergence, in nats, that a member's idle folds may cause. On the
	// sets of docs/density.md it costs about 0.1% of CRPS, and saves a seventh of an answer's time.
	foldAllowance = 0.0007
	// costlyFactor multiplies it for a forest and for the network start, whose folds take
	// about twice as long as the others in an answer.
	costlyFactor = 2
)

// idleAgreeingFolds lets each member answer with as few of its fold models as leave the
// distributions nearly as they are. Where rows are many or noisy the folds agree, and
// averaging them all would only cost time. The idle ones are kept for the next refit.
//
// Serial rows and new groups keep every fold. Their queries are unlike the training rows,
// so agreement at those says too little.
func (f *fitter) idleAgreeingFolds() {
	all := len(f.scored.splits)
	if all <= fewestAnswering || f.model.Lineage.Scheme.Block > 1 || f.Timed || f.groups != nil {
		return
	}
	// The divergence from the average of all folds goes as 1/k − 1/all, for k of them.
	excess := func(k int) float64 { return 1/float64(k) - 1/float64(all) }
	c, reached := newComparison(f.model, rowsOf(f.X, thin(f.distinct, divergenceRows))), 0.0
	for _, r := range f.model.regressions() {
		for _, m := range r.Members {
			allowance := foldAllowance
			switch {
			case m.Learner == lasso.Name:
				continue // its folds merge into one
			case m.Learner == forest.Name || m.stack != nil && r.outputs == mixture.NetworkOutputs:
				allowance *= costlyFactor
			}
			k := fewestAnswering
			m.answerWith(k)
			unit := (c.divergence() - reached) / excess(k)
			for k < all && !(unit*excess(k) <= allowance) {
				k++
			}
			if m.answerWith(k); k < all {
				reached = c.divergence()
			}
		}
	}
}

// regressions lists those that the model has.
func (m *Model) regressions() (all []*regression) {
	if m.Atoms != nil {
		all = append(all, m.Atoms.Change)
	}
	for _, s := range m.Starts {
		all = append(all, s.Network, s.Location, s.Spread, s.Series)
	}
	return slices.DeleteFunc(all, func(r *regression) bool { return r == nil })
}

// A comparison tells how far a model's distributions at some rows have moved since it was made.
type comparison struct {
	block *block
	rows  int
	// places has each row's grid, and roots the roots of its first probabilities there.
	places []mixture.Places
	roots  []float64
}

func newComparison(m *Model, x *feature.Matrix) *comparison {
	c := &comparison{block: &block{model: m, distribution: newDistribution(m)}, rows: x.Rows}
	for i := range x.Rows {
		c.block.readable = m.appendReadable(c.block.readable, x.Row(i))
	}
	c.roots = c.findRoots()
	return c
}

// findRoots returns, row by row, the roots of the probabilities of the atoms and of the grid's cells.
func (c *comparison) findRoots() (roots []float64) {
	b, d, width := c.block, c.block.distribution, len(c.block.model.levels)
	b.predictions.predict(b.model, b.readable, c.rows)
	for i := range c.rows {
		if d.set(b.predictions.at(i), b.readable[i*width:][:width]); i == len(c.places) {
			c.places = append(c.places, d.gridPlaces())
		}
		d.onGrid(&d.grid, c.places[i])
		for j := 1; j < mixture.GridSize; j++ {
			roots = append(roots, math.Sqrt(d.rest*d.grid.Point(j-1).Between(d.grid.Point(j))))
		}
		for _, p := range d.atoms {
			roots = append(roots, math.Sqrt(p))
		}
	}
	return roots
}

// divergence returns four times the mean squared Hellinger distance, which for
// distributions so near each other is the Kullback-Leibler divergence in nats.
func (c *comparison) divergence() (sum float64) {
	for i, root := range c.findRoots() {
		sum += (root - c.roots[i]) * (root - c.roots[i])
	}
	return 2 * sum / float64(c.rows)
}
