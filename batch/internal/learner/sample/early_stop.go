package sample

import (
	"math"
	"slices"

	"github.com/ogive-project/ogive/batch/learn"
)

// EarlyStop follows a fit's validation loss, round by round.
type EarlyStop struct {
	task *learn.Task
	// best[r] is the least loss in the rounds 0 to r.
	best []float64
	// Round is the round with the least loss. The first is round 0.
	Round int
}

// NewEarlyStop starts to follow a fit of the task.
func NewEarlyStop(task *learn.Task) *EarlyStop { return &EarlyStop{task: task} }

// Add records the next round's loss, and reports whether it is the least yet.
func (w *EarlyStop) Add(loss float64) bool {
	if len(w.best) > 0 && !(loss < w.best[w.Round]) {
		w.best = append(w.best, w.best[w.Round])
		return false
	}
	w.Round, w.best = len(w.best), append(w.best, loss)
	return true
}

// Least returns the least loss so far.
func (w *EarlyStop) Least() float64 { return w.best[w.Round] }

// Gain returns what the last rounds have won, on a scale that is about that of
// a log-likelihood for each row, whatever the units of the target. It is
// infinite until there have been so many rounds.
func (w *EarlyStop) Gain(rounds int) float64 {
	if len(w.best) <= rounds {
		return math.Inf(1)
	}
	before, now := w.best[len(w.best)-1-rounds], w.best[w.Round]
	if w.task.Loss == learn.Gamma || w.task.Objective != nil || before == now {
		return before - now
	}
	return float64(w.task.Outputs) * (before - now) / (2 * before)
}

// WorthContinuing reports whether a warm model, with the given outputs on the validation
// rows, is worth continuing: whether it is not clearly worse than a constant.
func WorthContinuing(task *learn.Task, valid, constant []float32) bool {
	w := NewEarlyStop(task)
	before := task.Score(valid)
	w.Add(before)
	w.Add(task.Score(slices.Repeat(constant, len(task.Valid))))
	return !math.IsNaN(before) && w.Gain(1) < 0.05
}
