package mlp

import (
	"context"
	"math/rand/v2"

	"github.com/ogive-project/ogive/batch/internal/kernel"
	"github.com/ogive-project/ogive/batch/internal/learner/sample"
	"github.com/ogive-project/ogive/batch/learn"
)

const (
	// A run has stalled when patience checks have won less than minGain nats a row;
	// see sample.EarlyStop.
	patience = 3
	minGain  = 1e-3
	// groupPenalty is the pull on an input's weights under a penalty of 1, as a
	// share of the greatest that the optimiser's steps can resist.
	groupPenalty = 0.01
)

// A schedule sets the learning rate over a run. The rate rises over the first riseSteps, and falls to
// zero over the last fallShare of the steps. The validation rows are scored so
// many times.
type schedule struct {
	riseSteps, fallShare float32
	checks               int
}

var (
	coldSchedule = schedule{riseSteps: 10, fallShare: 0.4, checks: 20}
	// A warm model is easily upset, and recovers only as the rate falls.
	warmSchedule = schedule{riseSteps: 25, fallShare: 1, checks: 4}
)

// trainer holds the state of one fit.
type trainer struct {
	// model is where the steps have led, and average is its recent mean, which
	// is free of most of their noise.
	model, average *model
	sample         *sample.Sample
	inputs         []float32 // the sample's, row by row
	relevance      []float32 // by feature
	loss           learn.Objective
	params         learn.Params
	rng            *rand.Rand

	// best is the average that did best on the validation rows, after bestSteps.
	best      *model
	bestSteps int
	losses    *sample.EarlyStop
	stop      learn.Stop

	// The rate falls to zero over the last coolSteps of allSteps.
	steps, allSteps, coolSteps int
	// order is this epoch's order of the rows, and next the place in it.
	order      []int32
	next       int
	optimisers []*soap

	// The rest is the memory of one batch. Layer l reads units[l], and
	// slopes[l] goes with the units that it writes.
	rows                   []int32
	weights, out, pulls    []float32
	units                  []kernel.Strided
	slopes                 [][]float32
	gradient, turned, back []float32
	spare                  []float32
}

func newTrainer(start *model, s *sample.Sample, inputs, relevance []float32, loss learn.Objective, params learn.Params, rng *rand.Rand) *trainer {
	m := start.clone()
	m.Penalty = float32(params.Penalty)
	batch, outputs, widest := batchRows(s.Train), len(m.Shift), m.spareSize()/3
	t := &trainer{
		model: m, average: m.clone(), sample: s, inputs: inputs, relevance: relevance, loss: loss, params: params, rng: rng,
		best: m.clone(), losses: sample.NewEarlyStop(s.Task), stop: learn.RoundLimit,
		allSteps: max(params.Rounds*s.Train/batch, coldSchedule.checks), order: sample.Count(s.Train),
		rows: make([]int32, batch), weights: make([]float32, batch),
		out: make([]float32, max(batch, block)*outputs), pulls: make([]float32, batch*outputs),
		units:    []kernel.Strided{kernel.ByRows(make([]float32, batch*(len(m.Inputs)+1)), batch, len(m.Inputs)+1)},
		gradient: make([]float32, max(len(m.Inputs)+1, widest)*widest), turned: make([]float32, widest*widest),
		back: make([]float32, batch*widest), spare: make([]float32, block*m.spareSize()),
	}
	for l := range m.Layers {
		rows, columns := m.size(l)
		t.optimisers = append(t.optimisers, newSoap(rows, columns))
		t.units = append(t.units, kernel.ByRows(make([]float32, batch*columns), batch, columns))
		t.slopes = append(t.slopes, make([]float32, batch*columns))
	}
	return t
}

// run takes all steps. If the validation loss stalls before the rate has begun
// to fall, it lets the rate fall quickly and ends there.
func (t *trainer) run(ctx context.Context, p schedule) error {
	validated, between := len(t.sample.Task.Valid) > 0, t.allSteps/p.checks
	t.coolSteps = int(p.fallShare * float32(t.allSteps))
	t.losses.Add(t.validate())
	for t.steps < t.allSteps {
		if err := ctx.Err(); err != nil {
			return err
		}
		if t.step(p); (t.allSteps-t.steps)%between != 0 {
			continue
		}
		if (t.losses.Add(t.validate()) || !validated) && t.average.finite() {
			t.best, t.bestSteps = t.average.clone(), t.steps
		}
		if validated && t.losses.Gain(patience) < minGain && t.steps < t.allSteps-t.coolSteps {
			t.coolSteps = 2 * between
			t.allSteps, t.stop = t.steps+t.coolSteps, learn.Converged
		}
	}
	return nil
}

// step learns from one batch.
func (t *trainer) step(p schedule) {
	t.steps++
	rate := float32(t.params.Rate) * min(float32(t.steps)/p.riseSteps, 1, float32(t.allSteps-t.steps+1)/float32(t.coolSteps))
	t.draw()
	m := t.model
	for l := range m.Layers {
		m.apply(l, t.units[l], t.units[l+1].Values, t.slopes[l])
	}
	t.backward(rate)
	t.prune(rate)
	recent := min(1, max(12/float32(t.coolSteps), 4/float32(t.steps)))
	for l, weights := range m.Layers {
		kernel.Combine(t.average.Layers[l], 1-recent, recent, weights)
	}
}

// draw fills the batch with the next rows.
func (t *trainer) draw() {
	width := t.units[0].Columns
	for k := range t.rows {
		// This is a Fisher-Yates shuffle, done as it is needed.
		other := t.next + t.rng.IntN(len(t.order)-t.next)
		i := t.order[other]
		t.order[other], t.order[t.next] = t.order[t.next], i
		if t.next++; t.next == len(t.order) {
			t.next = 0
		}
		t.rows[k], t.weights[k] = t.sample.Rows[i], t.sample.Weights[i]
		copy(t.units[0].Values[k*width:][:width], t.inputs[int(i)*width:])
	}
}

// backward passes the loss's derivatives down, and updates each layer. The
// derivatives for layer l's sums take the place of slopes[l].
func (t *trainer) backward(rate float32) {
	m, batch := t.model, len(t.rows)
	last, outputs := len(m.Layers)-1, len(m.Shift)
	m.finish(t.units[last+1], t.out, outputs)
	t.loss.Eval(t.rows, t.out[:batch*outputs], t.pulls)
	for i, w := range t.weights {
		for j, pull := range t.pulls[i*outputs:][:outputs] {
			t.slopes[last][i*t.units[last+1].Columns+j] = pull * w / float32(batch)
		}
	}
	for l := last; l >= 0; l-- {
		rows, columns := m.size(l)
		if l > 0 {
			above := kernel.ByRows(t.slopes[l], batch, columns)
			if l == last {
				above.Columns = outputs
			}
			kernel.Transpose(t.turned, rows, m.Layers[l], columns)
			kernel.MatMul(t.back, above, t.turned, zeros[:rows])
			kernel.Multiply(t.slopes[l-1], t.back)
		}
		kernel.MatMul(t.gradient, t.units[l].Transposed(), t.slopes[l], zeros[:columns])
		t.optimisers[l].step(m.Layers[l], t.gradient[:rows*columns], rate)
	}
}

// prune shortens each input's weights by a fixed amount, as a group lasso does.
// Those of an input that says nothing wander, and are held near zero. A penalty
// above 1 falls hardest on the features that show no effect on their own.
func (t *trainer) prune(rate float32) {
	m := t.model
	unit := groupPenalty * rate * sample.Sqrt(float32(m.Width))
	for k, in := range m.Inputs {
		irrelevance := min(max(4-t.relevance[in.Feature], 0)/3, 1)
		cut := unit * (m.Penalty + 4*irrelevance*max(m.Penalty-1, 0))
		weights := m.Layers[0][k*m.Width:][:m.Width]
		kernel.Combine(weights, max(0, 1-cut/(sample.Sqrt(kernel.Dot(weights, weights))+1e-20)), 0, weights)
	}
}

// validate returns the average model's mean loss on the validation rows.
func (t *trainer) validate() float64 {
	s, width := t.sample, t.units[0].Columns
	var sum, total float64
	// The checks together cost about a tenth of what the steps do.
	end := min(len(s.Rows), s.Train+16*max(len(t.rows), 64))
	for start := s.Train; start < end; start += block {
		rows := s.Rows[start:min(start+block, end)]
		t.average.forward(kernel.ByRows(t.inputs[start*width:], len(rows), width), t.out, s.Task.Outputs, t.spare)
		sum += t.loss.Eval(rows, t.out[:len(rows)*s.Task.Outputs], nil)
		for _, row := range rows {
			total += float64(s.Task.Weight(row))
		}
	}
	return sum / max(total, 1e-300)
}
