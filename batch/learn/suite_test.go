package learn_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/batch/internal/learner/boost"
	"github.com/ogive-project/ogive/batch/internal/learner/forest"
	"github.com/ogive-project/ogive/batch/internal/learner/lasso"
	"github.com/ogive-project/ogive/batch/internal/learner/mlp"
	"github.com/ogive-project/ogive/batch/learn"
)

var (
	names   = []string{boost.Name, forest.Name, lasso.Name, mlp.Name}
	missing = float32(math.NaN())
)

// problem is a task with its features, and what a perfect model would output.
type problem struct {
	learn.Task
	x     *feature.Matrix
	truth []float32
}

// simulate draws uniform numbers and levels, and lets law edit each row and
// return its target and the truth. Every fifth row is for validation.
func simulate(rows int, levels []int, law func(x []float32, rng *rand.Rand) (y, truth float32)) *problem {
	rng := rand.New(rand.NewPCG(1, 2))
	p := &problem{x: &feature.Matrix{Rows: rows, Levels: levels, Values: make([]float32, rows*len(levels))}}
	for i := range rows {
		x := p.x.Row(i)
		for j, n := range levels {
			if x[j] = 2*rng.Float32() - 1; n > 0 {
				x[j] = float32(rng.IntN(n))
			}
		}
		y, truth := law(x, rng)
		p.Y, p.truth = append(p.Y, y), append(p.truth, truth)
		if i%5 == 0 {
			p.Valid = append(p.Valid, int32(i))
		} else {
			p.Train = append(p.Train, int32(i))
		}
	}
	p.Data, p.Outputs = learn.Prepare(p.x), 1
	return p
}

func noisy(mean float32, rng *rand.Rand) (y, truth float32) {
	return mean + 0.3*float32(rng.NormFloat64()), mean
}

// additive has a deviation of 1.3, and does not depend on later features.
func additive(x []float32, rng *rand.Rand) (y, truth float32) {
	return noisy(2*x[0]+2*max(x[1], -x[1]), rng)
}

// mixed has numbers, missing values and a category.
func mixed(rows int) *problem {
	return simulate(rows, []int{0, 0, 5, 0}, func(x []float32, rng *rand.Rand) (y, truth float32) {
		y, truth = additive(x, rng)
		if x[3] = float32(math.Exp(4 * float64(x[3]))); x[3] > 10 {
			x[3], y, truth = missing, y+1, truth+1
		}
		return y + x[2]/2, truth + x[2]/2
	})
}

// series turns p's target into a code, and its outputs into cosines of that.
func (p *problem) series(outputs int) *problem {
	const kinds = 32
	for code := range kinds {
		for j := range outputs {
			p.Codebook = append(p.Codebook, float32(math.Cos(math.Pi*float64(j+1)*(float64(code)+0.5)/kinds)))
		}
	}
	targets, sorted := p.Y, slices.Sorted(slices.Values(p.Y))
	p.Y, p.Outputs = nil, outputs
	for _, y := range targets {
		rank, _ := slices.BinarySearch(sorted, y)
		code := rank * kinds / len(sorted)
		p.Codes, p.Y = append(p.Codes, uint8(code)), append(p.Y, p.Codebook[code*outputs:][:outputs]...)
	}
	return p
}

func lookup(t testing.TB, name string) learn.Learner {
	t.Helper()
	learner, err := learn.Lookup(name)
	if err != nil {
		t.Fatal(err)
	}
	return learner
}

func fit(t testing.TB, name string, task learn.Task) *learn.Result {
	t.Helper()
	result, err := lookup(t, name).Fit(t.Context(), task)
	if err != nil {
		t.Fatal(err)
	}
	if !learn.Finite(result.Valid...) {
		t.Fatal("an output is not finite")
	}
	return result
}

func predict(m interface {
	Predict([]float32, int, []float32, *learn.Scratch)
}, x []float32, rows, outputs int) []float32 {
	out := slices.Repeat([]float32{missing}, rows*outputs)
	m.Predict(x, rows, out, new(learn.Scratch))
	return out
}

// within fails unless the outputs' root mean squared distance from the truth is at most limit.
func (p *problem) within(t *testing.T, result *learn.Result, limit float64) {
	t.Helper()
	var sum float64
	for i, row := range p.Valid {
		sum += math.Pow(float64(result.Valid[i]-p.truth[row]), 2)
	}
	if distance := math.Sqrt(sum / float64(len(p.Valid))); !(distance <= limit) {
		t.Errorf("the distance from the truth is %.3g, want at most %g", distance, limit)
	}
}

func eachLearner(t *testing.T, test func(t *testing.T, name string)) {
	for _, name := range names {
		t.Run(name, func(t *testing.T) { test(t, name) })
	}
}

// Each limit is well under what a learner would reach if it ignored the matter
// that the case is about.
func TestLearnsTheTruth(t *testing.T) {
	cases := map[string]struct {
		limit float64
		make  func() *problem
	}{
		"missing values and a category": {0.3, func() *problem { return mixed(1500) }},
		"30 rows": {0.7, func() *problem {
			return simulate(30, []int{0}, func(x []float32, rng *rand.Rand) (y, truth float32) { return noisy(3*x[0], rng) })
		}},
		"no features": {0.05, func() *problem {
			return simulate(500, nil, func(_ []float32, rng *rand.Rand) (y, truth float32) { return noisy(7, rng) })
		}},
		"a constant target": {1e-6, func() *problem {
			return simulate(100, []int{0, 3}, func([]float32, *rand.Rand) (y, truth float32) { return 5, 5 })
		}},
		"constant and empty features": {0.25, func() *problem {
			return simulate(800, []int{0, 0, 0, 0, 1}, func(x []float32, rng *rand.Rand) (y, truth float32) {
				x[2], x[3] = 4, missing
				return additive(x, rng)
			})
		}},
		"features of size 1e-9 and 1e12": {0.25, func() *problem {
			return simulate(800, []int{0, 0}, func(x []float32, rng *rand.Rand) (y, truth float32) {
				y, truth = additive(x, rng)
				x[0], x[1] = x[0]*1e-9, x[1]*1e12
				return y, truth
			})
		}},
		"a target of size 1e6": {0.25e6, func() *problem {
			return simulate(800, []int{0, 0}, func(x []float32, rng *rand.Rand) (y, truth float32) {
				y, truth = additive(x, rng)
				return 1e6*y + 1e7, 1e6*truth + 1e7
			})
		}},
		"wild features": {0.35, func() *problem {
			return simulate(1500, []int{0, 0}, func(x []float32, rng *rand.Rand) (y, truth float32) {
				if y, truth = additive(x, rng); rng.IntN(40) == 0 && max(x[0], -x[0]) < 0.7 {
					x[0] = -1e9
				}
				return y, truth
			})
		}},
		"2 features among 300": {0.45, func() *problem { return simulate(600, make([]int, 300), additive) }},
		"2,000 levels": {0.5, func() *problem {
			return simulate(12_000, []int{0, 2000}, func(x []float32, rng *rand.Rand) (y, truth float32) {
				return noisy(x[0]+2*float32(math.Sin(float64(x[1]*x[1]))), rng)
			})
		}},
		"levels that say nothing": {0.25, func() *problem { return simulate(1500, []int{0, 0, 1000}, additive) }},
		"weights": {0.35, func() *problem {
			p := simulate(1500, []int{0, 0}, additive)
			for i := range p.Y {
				// A third of the rows have no weight, and a third next to none.
				p.Weights = append(p.Weights, [...]float32{1e6, 100, 0}[i%3])
				p.Y[i] += [...]float32{0, 4, 1000}[i%3]
			}
			return p
		}},
		"an offset": {0.25, func() *problem {
			p := simulate(800, []int{0, 0}, additive)
			for i := range p.Y {
				p.Offset = append(p.Offset, float32(i%7))
				p.Y[i] += p.Offset[i]
			}
			return p
		}},
		"outliers under Huber": {0.3, func() *problem {
			p := simulate(1500, []int{0, 0}, additive)
			for i := 0; i < len(p.Y); i += 33 {
				p.Y[i] = 1e5
			}
			p.Loss, p.Delta = learn.Huber, 0.5
			return p
		}},
		"a scale under Gamma": {0.3, func() *problem {
			p := simulate(2000, []int{0, 0}, func(x []float32, rng *rand.Rand) (y, truth float32) {
				return learn.Exp(2*x[0]-3) * float32(rng.ExpFloat64()), 2*x[0] - 3
			})
			p.Loss = learn.Gamma
			return p
		}},
		"no validation rows": {0.35, func() *problem { return simulate(800, []int{0, 0}, additive) }},
	}
	for title, c := range cases {
		t.Run(title, func(t *testing.T) {
			p := c.make()
			eachLearner(t, func(t *testing.T, name string) {
				task := p.Task
				if title == "no validation rows" {
					task.Valid = nil
				}
				result := fit(t, name, task)
				result.Valid = p.Apply(result.Model, p.Valid)
				p.within(t, result, c.limit)
			})
		})
	}
}

func TestLearnsManyOutputsAtOnce(t *testing.T) {
	for _, outputs := range []int{1, 2, 9} {
		coded := mixed(800).series(outputs).Task
		plain := coded
		plain.Codes, plain.Codebook = nil, nil
		// The first cosine has variance 1/2, and most of that can be explained.
		limit := coded.Score(make([]float32, len(coded.Valid)*outputs)) - 0.4
		eachLearner(t, func(t *testing.T, name string) {
			for _, task := range []learn.Task{coded, plain} {
				if loss := fit(t, name, task).Loss; loss > limit {
					t.Errorf("%d outputs, codes %t: the loss is %.3g, want at most %.3g", outputs, task.Codes != nil, loss, limit)
				}
			}
		})
	}
}

func TestImportanceFollowsTheFeaturesInUse(t *testing.T) {
	p := simulate(800, []int{0, 0, 0, 4}, additive)
	eachLearner(t, func(t *testing.T, name string) {
		if shares := fit(t, name, p.Task).Importance; math.Abs(floats.Sum(shares)-1) > 1e-9 || shares[0] < shares[1] || shares[1] < 2*(shares[2]+shares[3]) {
			t.Errorf("the shares are %.2f", shares)
		}
		task := p.Task
		task.Features = []int{1, 2}
		if result := fit(t, name, task); result.Importance[0] != 0 || result.Loss < 1 {
			t.Errorf("without feature 0, the shares are %.2f and the loss is %.2f", result.Importance, result.Loss)
		}
	})
}

func TestTheSameTaskGivesTheSameModel(t *testing.T) {
	eachLearner(t, func(t *testing.T, name string) {
		p := mixed(300)
		first, second := fit(t, name, p.Task), fit(t, name, p.Task)
		if !slices.Equal(encode(t, first.Model), encode(t, second.Model)) || !slices.Equal(first.Importance, second.Importance) {
			t.Error("two fits differ")
		}
		if fresh := mixed(300); !slices.Equal(p.Y, fresh.Y) || !slices.Equal(p.Train, fresh.Train) || !slices.Equal(p.Valid, fresh.Valid) {
			t.Error("a fit changed its task")
		}
	})
}

func TestValidationRowsAreNotLearned(t *testing.T) {
	p := simulate(1000, []int{0, 0, 500}, func(_ []float32, rng *rand.Rand) (y, truth float32) { return noisy(0, rng) })
	eachLearner(t, func(t *testing.T, name string) {
		if loss, blind := fit(t, name, p.Task).Loss, p.Score(make([]float32, len(p.Valid))); loss < 0.95*blind || loss > 1.1*blind {
			t.Errorf("on pure noise the loss is %.3g, and that of zero is %.3g", loss, blind)
		}
	})
}

func TestACancelledFitStops(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	eachLearner(t, func(t *testing.T, name string) {
		if _, err := lookup(t, name).Fit(ctx, mixed(100).Task); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})
}
