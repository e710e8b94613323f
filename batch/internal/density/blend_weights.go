package density

import (
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/ogive-project/ogive/batch/learn"
)

const (
	// weighedRows is the most rows on which a blend's weights are fitted.
	// More would change them by about a hundredth.
	weighedRows = 1 << 14
	// equalWeightPrior draws the weights toward equal ones, as a prior with a standard
	// deviation of 0.35 would.
	equalWeightPrior = 8
	// fewestProbes are needed to say how far the folds' models differ.
	fewestProbes = 30
)

// band is the least-squares problem that sets the entries' weights on some of
// the outputs.
type band struct {
	from, to int
	gram     *mat.SymDense
	cross    []float64
	// unit is the loss that counts as two nats.
	unit float64
}

// weigh sets the entries' weights by their held-out outputs, and drops the
// entries that do not earn their cost.
func (c *blendFit) weigh() {
	for _, e := range c.entries {
		e.Weights, e.Share = slices.Repeat([]float32{1 / float32(len(c.entries))}, c.task.Outputs), 1/float64(len(c.entries))
	}
	if c.task.Objective != nil || len(c.entries) == 0 || c.role.plain && len(c.entries) == 1 {
		return
	}
	bands, rows := c.bands()
	kept := make([]int, len(c.entries))
	for i := range kept {
		kept[i] = i
	}
	for len(kept) > 1 || len(kept) == 1 && !c.role.plain {
		with, profits := loss(bands, kept), make([]float64, len(kept))
		for i, n := range kept {
			profits[i] = loss(bands, slices.Delete(slices.Clone(kept), i, i+1)) - with - c.role.cost(c.entries[n].Learner, rows)
		}
		weakest := floats.MinIdx(profits)
		if profits[weakest] > 0 {
			break
		}
		kept = slices.Delete(kept, weakest, weakest+1)
	}
	c.adopt(bands, kept)
}

// adopt keeps the listed entries, with their weights in each band.
func (c *blendFit) adopt(bands []band, kept []int) {
	var entries []*entry
	for _, i := range kept {
		entries = append(entries, c.entries[i])
	}
	shares := make([]float64, len(kept))
	for _, b := range bands {
		weights := b.solve(kept)
		if total := floats.Sum(weights); c.role.plain && total > 0 {
			floats.Scale(1/total, weights)
		}
		for i, e := range entries {
			shares[i] += weights[i] * b.gram.At(kept[i], kept[i]) / b.unit
			for j := b.from; j < b.to; j++ {
				e.Weights[j] = float32(weights[i])
			}
		}
	}
	for i, e := range entries {
		e.Share = shares[i] / max(floats.Sum(shares), 1e-300)
	}
	c.entries = entries
}

// emptyBands divides the outputs. Those of a series have weights octave by
// octave, which tapers it.
func (c *blendFit) emptyBands() (bands []band) {
	for from := 0; from < c.task.Outputs; from = bands[len(bands)-1].to {
		b := band{from: from, to: c.task.Outputs, gram: mat.NewSymDense(len(c.entries), nil), cross: make([]float64, len(c.entries))}
		if c.role.tapered {
			b.to = min(2*from+3, b.to)
		}
		bands = append(bands, b)
	}
	return bands
}

// bands returns the problems, and the weight of the rows in them.
func (c *blendFit) bands() (bands []band, rows float64) {
	bands = c.emptyBands()
	squares := make([]float64, len(bands))
	outputs := make([][]float32, len(c.entries))
	width, stride := c.task.Outputs, 1+len(c.plan.rowsOf(c.folds))/weighedRows
	for k, split := range c.plan.splits[:c.folds] {
		for i := 0; i < split.Own; i += stride {
			for n, e := range c.entries {
				outputs[n] = e.results[k].Valid[i*width:][:width]
			}
			row := split.Valid[i]
			rows += float64(c.task.Weight(row))
			y, weight := c.linearise(row, outputs)
			for n := range bands {
				squares[n] += bands[n].add(y, outputs, weight)
			}
		}
	}
	for n := range bands {
		bands[n].unit = bands[n].variance(squares[n], rows)
	}
	c.discountFoldNoise(bands, rows)
	return bands, rows
}

// discountFoldNoise takes out of the problems the noise that averaging the folds will
// remove. That is seen in how two folds' models differ at the probes.
func (c *blendFit) discountFoldNoise(bands []band, rows float64) {
	var total float64
	for _, row := range c.plan.probesOf(c.folds) {
		total += float64(c.task.Weight(row))
	}
	if total < fewestProbes || c.task.Loss == learn.Gamma {
		return
	}
	noise, width := c.emptyBands(), c.task.Outputs
	differences, zero := make([][]float32, len(c.entries)), make([]float32, width)
	for n := range differences {
		differences[n] = make([]float32, width)
	}
	for k, split := range c.plan.splits[:c.folds] {
		next := (k + 1) % len(c.plan.splits)
		for i := 0; i < split.Probes && next < c.folds; i++ {
			for n, e := range c.entries {
				for j := range width {
					differences[n][j] = e.results[k].Valid[i*width+j] - e.results[next].Valid[(c.plan.splits[next].Own+i)*width+j]
				}
			}
			for n := range noise {
				noise[n].add(zero, differences, c.averagingShare()*float64(c.task.Weight(split.Valid[i]))*rows/total)
			}
		}
	}
	for n := range bands {
		bands[n].subtract(noise[n].gram)
	}
}

// subtract takes noise from the Gram matrix, but no more than half of it in
// any direction, since the noise is measured on few rows.
func (b *band) subtract(noise *mat.SymDense) {
	var left mat.SymDense
	for share := 1.0; share > 0.1; share *= 0.7 {
		left.ScaleSym(-2*share, noise)
		if left.AddSym(&left, b.gram); new(mat.Cholesky).Factorize(&left) {
			left.AddSym(&left, b.gram)
			b.gram.ScaleSym(0.5, &left)
			return
		}
	}
}

// linearise returns the response and weight of the squared loss that matches
// the task's own near the mean of the entries' outputs.
func (c *blendFit) linearise(row int32, outputs [][]float32) (y []float32, weight float64) {
	t := &c.task
	y, weight = t.Y[int(row)*t.Outputs:][:t.Outputs], float64(t.Weight(row))
	if t.Loss == learn.Squared {
		return y, weight
	}
	var mean float32
	for _, o := range outputs {
		mean += o[0] / float32(len(outputs))
	}
	if t.Loss == learn.Gamma {
		return []float32{mean + min(y[0]*learn.Exp(-mean), 10) - 1}, weight
	}
	return []float32{mean + min(max(y[0]-mean, -t.Delta), t.Delta)}, weight
}

// add counts one row, and returns its weighted sum of squared responses.
func (b *band) add(y []float32, outputs [][]float32, weight float64) float64 {
	dot := func(p, q []float32) (sum float64) {
		q = q[b.from:b.to]
		for j, v := range p[b.from:b.to] {
			sum += float64(v) * float64(q[j])
		}
		return weight * sum
	}
	for m, o := range outputs {
		b.cross[m] += dot(o, y)
		for n := range m + 1 {
			b.gram.SetSym(m, n, b.gram.At(m, n)+dot(o, outputs[n]))
		}
	}
	return dot(y, y)
}

// variance returns that of a response under the best entry.
func (b *band) variance(squares, rows float64) float64 {
	left := squares
	for m := range b.cross {
		left = min(left, squares-2*b.cross[m]+b.gram.At(m, m))
	}
	return max(left, 1e-10*squares, 1e-100) / (max(rows, 1e-100) * float64(b.to-b.from))
}

// solve returns the non-negative weights of the listed entries.
func (b *band) solve(kept []int) []float64 {
	n := len(kept)
	if n == 0 {
		return nil
	}
	gram, weights := mat.NewSymDense(n, nil), make([]float64, n)
	for i, m := range kept {
		for j, other := range kept {
			gram.SetSym(i, j, b.gram.At(m, other))
		}
		gram.SetSym(i, i, b.gram.At(m, m)+equalWeightPrior*b.unit)
		weights[i] = b.cross[m] + equalWeightPrior*b.unit/float64(n)
	}
	var cholesky mat.Cholesky
	if v := mat.NewVecDense(n, weights); !cholesky.Factorize(gram) || cholesky.SolveVecTo(v, v) != nil {
		return slices.Repeat([]float64{1 / float64(n)}, n)
	}
	if worst := floats.MinIdx(weights); weights[worst] < 0 {
		return slices.Insert(b.solve(slices.Delete(slices.Clone(kept), worst, worst+1)), worst, 0)
	}
	return weights
}

// loss returns, in nats, the held-out loss of the best blend of the listed
// entries, less that of predicting zero.
func loss(bands []band, kept []int) (sum float64) {
	for _, b := range bands {
		weights := b.solve(kept)
		for i, m := range kept {
			sum -= weights[i] * b.cross[m] / b.unit
			for j, other := range kept {
				sum += weights[i] * weights[j] * b.gram.At(m, other) / (2 * b.unit)
			}
		}
	}
	return sum
}
