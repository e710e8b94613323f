package learn_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ogive-project/ogive/batch/internal/learner/boost"
	"github.com/ogive-project/ogive/batch/internal/learner/forest"
	"github.com/ogive-project/ogive/batch/internal/learner/mlp"
	"github.com/ogive-project/ogive/batch/learn"
)

func ripple(x []float32, rng *rand.Rand) (y, truth float32) {
	return noisy(2*float32(math.Sin(4*float64(x[0]*x[1])))+min(x[2], 2), rng)
}

func TestAFitContinuesFromAWarmModel(t *testing.T) {
	// The first model has seen a narrower range, fewer levels and fewer features.
	narrow := simulate(2000, []int{0, 0, 3}, func(x []float32, rng *rand.Rand) (y, truth float32) {
		x[0] = 0.95*x[0] + 0.05
		return ripple(x, rng)
	})
	for _, name := range []string{boost.Name, mlp.Name} {
		t.Run(name, func(t *testing.T) {
			warm := fit(t, name, narrow.Task).Model
			before := encode(t, warm)

			// A fit that cannot move has only the warm model to go by.
			p := simulate(2000, []int{0, 0, 3, 0}, ripple)
			p.Warm, p.Params.Rate = warm, 1e-6
			p.within(t, fit(t, name, p.Task), 0.3)

			// It learns a new level and a new effect.
			p = simulate(2000, []int{0, 0, 4, 0}, func(x []float32, rng *rand.Rand) (y, truth float32) {
				y, truth = ripple(x, rng)
				return y + x[3], truth + x[3]
			})
			p.Warm = warm
			result := fit(t, name, p.Task)
			p.within(t, result, 0.3)
			if _, err := lookup(t, name).Decode(encode(t, result.Model), p.Shape()); err != nil {
				t.Error(err)
			}
			if !slices.Equal(before, encode(t, warm)) {
				t.Error("a fit changed the warm model")
			}
		})
	}
}

func TestAForestKeepsItsTreesOnlyWhileTheySuit(t *testing.T) {
	p := mixed(1000).series(4)
	cold := fit(t, forest.Name, p.Task)
	p.Warm, p.Seed = cold.Model, 1
	warm := fit(t, forest.Name, p.Task)
	p.Warm = nil
	if again := fit(t, forest.Name, p.Task); slices.Equal(warm.Valid, again.Valid) || warm.Loss > 1.03*cold.Loss {
		t.Errorf("the loss is %.4f cold, %.4f warm, and %.4f cold with the same seed", cold.Loss, warm.Loss, again.Loss)
	}

	changed := simulate(1000, p.x.Levels, func(x []float32, rng *rand.Rand) (y, truth float32) { return noisy(x[0]+x[2], rng) }).series(4)
	want := fit(t, forest.Name, changed.Task).Valid
	if changed.Warm = cold.Model; !slices.Equal(fit(t, forest.Name, changed.Task).Valid, want) {
		t.Error("trees were kept after the law had changed")
	}
}

func TestAWarmModelThatDoesNotSuitIsIgnored(t *testing.T) {
	p := mixed(200)
	p.Params = learn.Params{Rounds: 20}
	flipped := p.Task
	flipped.Y = nil
	for _, y := range p.Y {
		flipped.Y = append(flipped.Y, -100*y)
	}
	eachLearner(t, func(t *testing.T, name string) {
		cold := encode(t, fit(t, name, p.Task).Model)
		for title, warm := range map[string]learn.Model{
			"other units":     fit(t, name, flipped).Model,
			"other outputs":   fit(t, name, mixed(50).series(2).Task).Model,
			"another learner": constant{1},
		} {
			task := p.Task
			if task.Warm = warm; !slices.Equal(encode(t, fit(t, name, task).Model), cold) {
				t.Errorf("a warm model of %s changed the fit", title)
			}
		}
	})
}
