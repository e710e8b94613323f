package learn_test

import (
	"math/rand/v2"
	"testing"

	"github.com/ogive-project/ogive/batch/internal/learner/mlp"
	"github.com/ogive-project/ogive/batch/learn"
)

// normal is the loss of a normal whose outputs are the mean and the log deviation.
type normal []float32

func (normal) Start(bias []float32) { clear(bias) }

func (y normal) Eval(rows []int32, out, gradient []float32) (sum float64) {
	for i, row := range rows {
		precision := learn.Exp(-out[2*i+1])
		z := (y[row] - out[2*i]) * precision
		sum += float64(z*z/2 + out[2*i+1])
		if gradient != nil {
			gradient[2*i], gradient[2*i+1] = -z*precision, 1-z*z
		}
	}
	return sum
}

func TestOnlyTheNetworkTakesAnObjective(t *testing.T) {
	p := simulate(2000, []int{0, 0, 3}, func(x []float32, rng *rand.Rand) (y, truth float32) {
		return x[0] + x[2]/2 + learn.Exp(x[1]-1)*float32(rng.NormFloat64()), 0
	})
	p.Objective, p.Outputs, p.Y = normal(p.Y), 2, nil
	eachLearner(t, func(t *testing.T, name string) {
		result, err := lookup(t, name).Fit(t.Context(), p.Task)
		if (err == nil) != (name == mlp.Name) {
			t.Fatalf("got the error %v", err)
		}
		// The truth's expected loss is −0.5, and that of a constant spread −0.2.
		if err == nil && result.Loss > -0.4 {
			t.Errorf("the loss is %.3f", result.Loss)
		}
	})
}
