// Package lasso is sparse additive regression: an L1-penalised linear model of
// the features, with a few bends along each number. Importing it registers the
// learner "lasso".
//
// It follows the path of penalties by coordinate descent on the Gram matrix
// (Friedman, Hastie and Tibshirani, 2010), and keeps the best on the validation
// rows. For one output it also tries each step's inputs without a penalty.
package lasso

import (
	"context"
	"math"

	"github.com/ogive-project/ogive/batch/internal/kernel"
	"github.com/ogive-project/ogive/batch/internal/learner/input"
	"github.com/ogive-project/ogive/batch/internal/learner/sample"
	"github.com/ogive-project/ogive/batch/learn"
)

// Name is the learner's registered name.
const Name = "lasso"

func init() { learn.Register(Name, Learner{}) }

// Learner is the learner that is registered under Name.
type Learner struct{}

const (
	// maxValues, in rows times inputs, bounds a fit's inputs to about 64 MB.
	maxValues = 1 << 24
	// maxInputs keeps the Gram matrix, whose cost grows as its square, near 2 MB.
	maxInputs = 511
	// maxBends gives five bends each to about the 20 most relevant numbers.
	maxBends = 96
	// minGain, in nats a row, is what one pass must win for another to follow.
	minGain = 5e-3
	// passes is the most times that Huber or Gamma loss is made quadratic anew.
	passes = 6
	// penalties is the length of the path, and fall the ratio from each to the next.
	// The path ends at 5e-5 of its start, near the 1e-4 that is usual.
	penalties = 28
	fall      = 0.7
)

// fit holds the state of one fit.
type fit struct {
	*sample.Sample
	// inputs holds the sample's rows, each with a constant 1 after its size
	// inputs, and padded to stride.
	inputs       []float32
	size, stride int
	// best has a row of coefficients for each output, laid out like the inputs.
	best   []float32
	least  float64
	rounds int
}

// Fit implements learn.Learner.
func (Learner) Fit(ctx context.Context, task learn.Task) (*learn.Result, error) {
	if task.Objective != nil {
		return nil, learn.ErrLoss
	}
	s := sample.Draw(&task, task.Rand(), maxValues/(min(input.Expect(&task), maxInputs)+maxBends+task.Outputs))
	design := input.Choose(s, maxInputs)
	plain := len(design.Set)
	design.Bend(min(maxBends, s.Train/4))
	f := &fit{Sample: s, size: len(design.Set), stride: kernel.Pad(len(design.Set)+1, kernel.Lanes)}
	f.inputs, f.best = design.Matrix(f.stride), make([]float32, task.Outputs*f.stride)
	for j, c := range s.Constant(s.Responses(task.Outputs), task.Outputs) {
		f.best[j*f.stride+f.size] = c
	}
	f.least = f.loss(f.best)

	losses, stop := sample.NewEarlyStop(&task), learn.Converged
	losses.Add(f.least)
	for range passes {
		if err := f.follow(ctx, f.quadratic(plain)); err != nil {
			return nil, err
		}
		if losses.Add(f.least); task.Loss == learn.Squared || losses.Gain(1) < minGain {
			break
		}
	}
	if f.rounds == penalties {
		stop = learn.RoundLimit
	}
	return task.Result(newModel(design.Set, f.best, f.stride), task.Params, f.rounds, stop), nil
}

// follow lowers the penalty until that stops helping, and keeps the best model.
func (f *fit) follow(ctx context.Context, p *problem) error {
	candidate := make([]float32, len(f.best))
	try := func(round int, slopes [][]float64) float64 {
		for j, b := range slopes {
			p.coefficients(candidate[j*f.stride:], j, b)
		}
		loss := f.loss(candidate)
		if loss < f.least {
			f.least, f.rounds = loss, round
			copy(f.best, candidate)
		}
		return loss
	}
	penalty, least, since := p.greatestPenalty(), math.Inf(1), 0
	for round := 1; round <= penalties && since < 4; round++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		penalty, since = penalty*fall, since+1
		for j := range p.slopes {
			p.descend(j, penalty)
		}
		if loss := try(round, p.slopes); loss < least {
			least, since = loss, 0
		}
		if relaxed := p.relaxed(); relaxed != nil {
			try(round, [][]float64{relaxed})
		}
	}
	return nil
}

// loss returns the mean loss of some coefficients on the validation rows, or
// on the training rows if there are none.
func (f *fit) loss(coefficients []float32) float64 {
	t, from := f.Task, f.Train
	if from == len(f.Rows) {
		from = 0
	}
	var sum float64
	for i := from; i < len(f.Rows); i++ {
		row, inputs := f.Rows[i], f.inputs[i*f.stride:][:f.stride]
		for j := range t.Outputs {
			estimate := t.Base(row, j) + kernel.Dot(inputs, coefficients[j*f.stride:])
			sum += float64(f.Weights[i] * t.Cost(t.Y[int(row)*t.Outputs+j], estimate))
		}
	}
	return sum / float64(len(f.Rows)-from)
}

// quadratic returns the least-squares problem that approximates the loss near
// the best model so far. Inputs after the first plain are bends.
func (f *fit) quadratic(plain int) *problem {
	const block = 128
	t, n := f.Task, f.size+1
	// Each row of weighted holds the inputs and then the responses, so one
	// product gives both the Gram matrix and the cross products.
	width := n + t.Outputs
	weighted, part, zeros := make([]float32, block*width), make([]float32, width*f.stride), make([]float32, f.stride)
	sums := make([]float64, len(part))
	for start := 0; start < f.Train; start += block {
		rows := min(block, f.Train-start)
		for k := range rows {
			f.weigh(weighted[k*width:][:width], start+k)
		}
		kernel.MatMul(part, kernel.ByRows(weighted, rows, width).Transposed(), f.inputs[start*f.stride:], zeros)
		for i, v := range part {
			sums[i] += float64(v)
		}
	}
	p := newProblem(sums, f.size, f.stride, plain)
	for j := range t.Outputs {
		p.means[j] += float64(f.best[j*f.stride+f.size])
	}
	return p
}

// weigh writes the inputs and working responses of row i, times its weight. The
// responses are less the best model's constant, which spares their precision.
func (f *fit) weigh(dst []float32, i int) {
	t, row, w := f.Task, f.Rows[i], f.Weights[i]
	inputs := f.inputs[i*f.stride:][:f.stride]
	for j := range t.Outputs {
		response := t.Response(row, j)
		switch t.Loss {
		case learn.Gamma:
			estimate := kernel.Dot(inputs, f.best)
			response = estimate + t.Pull(response, estimate)
		case learn.Huber:
			if r := response - kernel.Dot(inputs, f.best); r != 0 {
				w *= max(t.Pull(r, 0)/r, 1e-20)
			}
		}
		dst[f.size+1+j] = w * (response - f.best[j*f.stride+f.size])
	}
	for k, v := range inputs[:f.size+1] {
		dst[k] = w * v
	}
}
