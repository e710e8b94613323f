package correct_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/live"
	"github.com/ogive-project/ogive/online/internal/correct"
)

// follower corrects a standard normal model.
type follower struct {
	correct.Estimator
	model dist.Normal
	rng   *rand.Rand
}

func newFollower(seed uint64) *follower { return &follower{rng: rand.New(rand.NewPCG(seed, 1))} }

// result holds the corrected model's 90% coverage, and its pinball loss over
// that of the model alone.
type result struct{ coverage, loss float64 }

// run scores and learns messages of the given size.
func (f *follower) run(rows, size int, draw func() float64) result {
	var covered, loss, plainLoss float64
	plain := dist.Normal{Cap: f.model.Cap}
	for i := 0; i < rows; {
		estimate := f.Estimate()
		tally := estimate.Tally()
		d := new(live.Corrected).Apply(&f.model, estimate.Margin)
		for end := i + size; i < end; i++ {
			y, v, level := f.model.Record(draw()), f.rng.Float64(), dist.Uniform(f.rng)
			loss += dist.Pinball(level, d.Quantile(level), y)
			plainLoss += dist.Pinball(level, plain.Quantile(level), y)
			if math.Abs(dist.PIT(d, y, v)-0.5) <= 0.45 {
				covered++
			}
			f.Add(&tally, &f.model, y, dist.PIT(&f.model, y, v))
		}
		f.Close(&tally)
	}
	return result{covered / float64(rows), loss / plainLoss}
}

func (f *follower) normal(mean, sd float64) func() float64 {
	return func() float64 { return mean + sd*f.rng.NormFloat64() }
}

// wandering is standard normal, with the given correlation of neighbours.
func (f *follower) wandering(correlation float64) func() float64 {
	y := 0.0
	return func() float64 {
		y = correlation*y + math.Sqrt(1-correlation*correlation)*f.rng.NormFloat64()
		return y
	}
}

func TestSteadyRowsLoseUnderHalfAPercent(t *testing.T) {
	for _, size := range []int{1, 20, 1000} {
		for _, limit := range []float64{0, 0.5} {
			f := newFollower(1)
			f.model.Cap = limit
			// The standard error of the coverage is √(0.9·0.1/60,000), so 0.005 is four of them.
			if r := f.run(60_000, size, f.normal(0, 1)); r.loss > 1.005 || math.Abs(r.coverage-0.9) > 0.005 {
				t.Errorf("messages of %d, cap %v: %+v", size, limit, r)
			}
		}
	}
}

func TestCoverageReturnsSoonAfterAStep(t *testing.T) {
	const seeds = 10
	for _, step := range []struct{ mean, sd float64 }{{3, 1}, {-30, 1}, {0, 2}, {0, 0.3}, {0, 10}} {
		mean := 0.0
		for seed := range uint64(seeds) {
			f := newFollower(seed)
			f.run(3000, 1, f.normal(0, 1))
			f.run(100, 1, f.normal(step.mean, step.sd))
			mean += f.run(200, 1, f.normal(step.mean, step.sd)).coverage / seeds
		}
		if mean < 0.87 || mean > 0.95 {
			t.Errorf("%+v: rows 101 to 300 are covered %.3f of the time", step, mean)
		}
	}
}

func TestCorrelatedErrorsAreUsedOnlyWhenTheyAreKnownInTime(t *testing.T) {
	f := newFollower(1)
	// The best forecast has a loss of √(1 − 0.8²).
	if r := f.run(20_000, 1, f.wandering(0.8)); r.loss > 0.62 || math.Abs(r.coverage-0.9) > 0.01 {
		t.Errorf("single rows: %+v", r)
	}
	f = newFollower(1)
	if r := f.run(50_000, 200, f.wandering(0.8)); r.loss > 1.02 || math.Abs(r.coverage-0.9) > 0.01 {
		t.Errorf("messages of 200: %+v", r)
	}
}

func TestTheShapeLearnsSkew(t *testing.T) {
	f := newFollower(1)
	truth := distuv.Gamma{Alpha: 4, Beta: 2, Src: f.rng} // mean 2, sd 1
	f.run(6000, 1, func() float64 { return truth.Rand() - 2 })
	d := new(live.Corrected).Apply(&f.model, f.Estimate().Margin)
	for p, alone := range map[float64]float64{0.05: 0.006, 0.5: 0.567} {
		if got := truth.CDF(d.Quantile(p) + 2); math.Abs(got-p) > math.Abs(alone-p)/2 {
			t.Errorf("the quantile at %v has %.3f of the truth below it", p, got)
		}
	}
}

func TestWildValuesLeaveAValidCorrection(t *testing.T) {
	for _, y := range []float64{0, 1e100, -1e100} {
		f := newFollower(1)
		f.run(3000, 1, func() float64 { return y })
		if err := (&live.Correction{Margins: []live.Margin{f.Estimate().Margin}}).Validate(); err != nil {
			t.Errorf("after rows of %v: %v", y, err)
		}
		f.run(3000, 1, f.normal(0, 1))
		if r := f.run(1000, 1, f.normal(0, 1)); math.Abs(r.coverage-0.9) > 0.03 {
			t.Errorf("3,000 rows after rows of %v: %+v", y, r)
		}
	}
}

func TestOneWildRowAfterALargeMessageBarelyMovesTheLevel(t *testing.T) {
	for seed := range uint64(20) {
		f := newFollower(seed)
		f.run(600, 600, f.normal(0, 1))
		f.run(1, 1, func() float64 { return 10_000 })
		if shift := f.Estimate().Margin.Shift; math.Abs(shift) > 0.5 {
			t.Errorf("seed %d: the shift is %.2f", seed, shift)
		}
	}
}

func TestValuesThatNoMoveReachesDoNotWindTheShiftUp(t *testing.T) {
	var e correct.Estimator
	for range 500 {
		tally := e.Estimate().Tally()
		e.Add(&tally, &dist.Normal{Cap: 1}, 2, 1)
		e.Close(&tally)
	}
	if m := e.Estimate().Margin; m.Shift > 5 || m.LogScale > 1 {
		t.Errorf("the shift is %v and the log scale %v", m.Shift, m.LogScale)
	}
}

func TestRebaseTakesOutWhatTheNewModelLearned(t *testing.T) {
	for centre, want := range map[float64]float64{0: 3, -2: 1, -3: 0, -5: 0, 2: 3} {
		f := newFollower(1)
		f.run(1500, 1, f.normal(3, 1))
		f.Rebase([]correct.Gap{{Centre: centre, Ratio: 1, Outcome: 3 + centre}}, 1)
		if got := f.Estimate().Margin.Shift; math.Abs(got-want) > 0.3 {
			t.Errorf("the old centre lies at %v in the new model: the shift is %.2f, want %v", centre, got, want)
		}
	}
}

func ExampleEstimator() {
	var (
		e     correct.Estimator
		model dist.Normal
	)
	rng := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		estimate := e.Estimate()
		tally := estimate.Tally()
		model.Move(estimate.Margin.Shift, math.Exp(estimate.Margin.LogScale))
		y := 5 + 2*rng.NormFloat64()
		e.Add(&tally, &model, y, model.CDF(y))
		e.Close(&tally)
	}
	m := e.Estimate().Margin
	fmt.Printf("shift %.0f, scale %.0f\n", m.Shift, math.Exp(m.LogScale))
	// Output: shift 5, scale 2
}
