package density

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/batch/internal/density/mixture"
	"github.com/ogive-project/ogive/schemas"
)

// The tolerances on probabilities here are about three standard errors of an
// estimate from the rows near the x that is asked about.

func TestCountsHaveTheirMass(t *testing.T) {
	// The distance has a mean of 0.050 and a deviation of 0.012 over the fit's seeds.
	// A processor's rounding changes it as a seed does, so it is averaged over several.
	const seeds = 5
	var distance float64
	for seed := range uint64(seeds) {
		m := fit(t, simulate(counts, 2000, 1), schemas.Spec{Seed: seed})
		for _, a := range []float32{0.1, 0.3, 0.5, 0.7, 0.9} {
			d, rate := at(m, a, 0.5, 0.5), 0.3+6*float64(a)
			for k, poisson := 0.0, math.Exp(-rate); k < 20; k, poisson = k+1, poisson*rate/(k+1) {
				distance += math.Abs(d.Mass(k)-poisson) / 2 / 5 / seeds
				near(t, "a count's log density", d.LogProb(k), math.Log(d.Mass(k)), 1e-12)
				near(t, "the rise of the cdf there", d.CDF(k)-d.CDF(k-0.01), d.Mass(k), 1e-12)
			}
		}
		d := at(m, 0.3, 0.5, 0.5)
		for p := 0.0001; p < 1; p += 0.01 {
			if q := d.Quantile(p); q != math.Abs(math.Round(q)) {
				t.Errorf("Quantile(%v) = %v, which is no count", p, q)
			}
		}
		within(t, "the log density of the first fraction", d.LogProb(2.5), -30, -10)
		within(t, "the probability of a negative count", d.CDF(-1), 1e-9, 1e-4)
	}
	within(t, "the mean total variation from the true counts", distance, 0, 0.07)
}

func TestRoundedValuesAreWrittenAsTheyCame(t *testing.T) {
	d := at(fit(t, simulate(func(x []float32, rng *rand.Rand) float64 { return math.Round(10*linear(x, rng)) / 10 }, 400, 1), quick), 0.8, 0.5, 0.5)
	for p := 0.01; p < 1; p += 0.01 {
		if q := d.Quantile(p); q != math.Round(10*q)/10 {
			t.Errorf("Quantile(%v) = %v", p, q)
		}
	}
	near(t, "the log density per step", d.LogProb(0.3), math.Log(d.Mass(0.3)/0.1), 1e-12)
}

func TestAtomsFollowTheFeatures(t *testing.T) {
	for name, c := range map[string]struct {
		value float64
		rest  sampler
	}{"zero inflation": {0, lognormal}, "time-out": {500, lognormal}, "amid the values": {-0.5, linear}} {
		m := fit(t, simulate(orElse(c.value, c.rest), 2000, 1), schemas.Spec{})
		for _, b := range []float32{0.1, 0.5, 0.9} {
			d := at(m, 0.5, b, 0.5)
			near(t, name+": the mass", d.Mass(c.value), 0.6*float64(b), 0.08)
			near(t, name+": its log density", d.LogProb(c.value), math.Log(d.Mass(c.value)), 1e-12)
		}
	}
}

func TestCapHoldsOnlyTheRowsThatReachIt(t *testing.T) {
	m := fit(t, simulate(capped, 2000, 1), schemas.Spec{})
	near(t, "the mass where half the rows are capped", at(m, 2.5/3, 0.5, 0.5).Mass(0.5), 0.5, 0.1)
	within(t, "the mass far below the cap", at(m, 0.1, 0.5, 0.5).Mass(0.5), 0, 1e-4)
	within(t, "the probability beyond the cap", at(m, 0.9, 0.5, 0.5).Survival(0.5), 1e-9, 1e-4)
}

func TestOnlyTheSupportIsHard(t *testing.T) {
	d := simulate(func(x []float32, rng *rand.Rand) float64 { return float64(0.1+x[0]) * rng.ExpFloat64() }, 400, 1)
	soft := at(fit(t, d, quick), 0.1, 0.5, 0.5)
	within(t, "a low quantile of a positive target", soft.Quantile(1e-4), 0, 0.01)
	within(t, "the log density next to the bound", soft.LogProb(1e-300), -1000, 0)
	within(t, "the log density of the first negative value", soft.LogProb(-0.5), -30, -10)

	hard := at(fit(t, d, schemas.Spec{Learner: "boost", Support: &schemas.Interval{Lo: 0, Hi: math.Inf(1)}}), 0.1, 0.5, 0.5)
	if hard.CDF(-1e-9) != 0 || !math.IsInf(hard.LogProb(-1e-9), -1) || hard.Quantile(1e-12) < 0 || math.IsInf(hard.LogProb(0), 0) {
		t.Errorf("at the support's end the cdf is %v, the log density %v and the quantile %v", hard.CDF(-1e-9), hard.LogProb(0), hard.Quantile(1e-12))
	}
}

func TestUnitsOfTheTargetDoNotMatter(t *testing.T) {
	for name, l := range map[string]sampler{"normal": heteroscedastic, "skewed": lognormal, "counts": counts, "zeros": orElse(0, lognormal)} {
		d := simulate(l, 400, 1)
		plain := at(fit(t, d, quick), 0.5, 0.5, 0.5)
		for _, unit := range [][2]float64{{1000, 200000}, {1e-9, 0}} {
			scaled := slice(d, 0, len(d.Y))
			scaled.Y = nil
			for _, y := range d.Y {
				scaled.Y = append(scaled.Y, unit[0]*y+unit[1])
			}
			other := at(fit(t, scaled, quick), 0.5, 0.5, 0.5)
			for _, p := range []float64{0.05, 0.5, 0.95} {
				near(t, name+": a quantile", (other.Quantile(p)-unit[1])/unit[0], plain.Quantile(p), 1e-3)
			}
		}
	}
}

func TestConstantTargetConcentrates(t *testing.T) {
	everywhere := at(fit(t, simulate(func([]float32, *rand.Rand) float64 { return -3 }, 200, 1), schemas.Spec{}), 0.5, 0.5, 0.5)
	mean, sd := dist.Moments(everywhere)
	if mean != -3 || sd != 0 || everywhere.Quantile(0.001) != -3 || everywhere.Quantile(0.999) != -3 || math.IsInf(everywhere.LogProb(4), 0) {
		t.Errorf("a constant gives %s", answers(everywhere))
	}
	for _, constant := range []float64{0.25, 5} {
		m := fit(t, simulate(func(x []float32, rng *rand.Rand) float64 {
			if x[0] < 0.4 {
				return constant
			}
			return rng.NormFloat64()
		}, 1000, 1), schemas.Spec{})
		within(t, "the mass in the constant region", at(m, 0.2, 0.5, 0.5).Mass(constant), 0.98, 1)
		within(t, "the mass outside it", at(m, 0.8, 0.5, 0.5).Mass(constant), 0, 0.02)
	}
}

func TestManyQuantilesFromFewRowsNeverCross(t *testing.T) {
	d := simulate(bimodal, 200, 1)
	fit(t, d, schemas.Spec{}).NewEvaluator().Each(d.X, func(i int, p dist.Movable) {
		var quantiles []float64
		for k := 1.0; k <= 99; k++ {
			quantiles = append(quantiles, p.Quantile(k/100))
		}
		if !slices.IsSorted(quantiles) {
			t.Errorf("row %d has the quantiles %v", i, quantiles)
		}
	})
}

func TestFarTailsKeepFalling(t *testing.T) {
	for name, l := range map[string]sampler{"normal": linear, "skewed": lognormal, "ratings": ratings, "capped": capped} {
		for _, start := range []string{schemas.Auto, uniform} {
			d := at(fit(t, simulate(l, 300, 1), schemas.Spec{Learner: "boost", Start: start}), 0.5, 0.5, 0.5)
			mean, sd := dist.Moments(d)
			above, below := 1.0, 1.0
			for _, z := range []float64{10, 20, 100, 1e4, 1e8} {
				hi, lo := mean+z*sd, mean-z*sd
				if !(d.Survival(hi) > 0 && d.Survival(hi) < above && d.CDF(lo) > 0 && d.CDF(lo) < below && d.LogProb(hi)+d.LogProb(lo) > -1000) {
					t.Errorf("%s, %s, %v deviations out: sf %v, cdf %v, log densities %v and %v", name, start, z, d.Survival(hi), d.CDF(lo), d.LogProb(hi), d.LogProb(lo))
				}
				above, below = d.Survival(hi), d.CDF(lo)
			}
		}
	}
}

func TestOutliersLeaveTheBulkAlone(t *testing.T) {
	d := simulate(linear, 1000, 1)
	d.Y[10], d.Y[200], d.Y[700] = 1e12, -9999, 1e4
	p := at(fit(t, d, schemas.Spec{}), 0.5, 0.5, 0.5)
	near(t, "the 5% quantile", p.Quantile(0.05), -0.5-1.645*0.3, 0.1)
	near(t, "the 95% quantile", p.Quantile(0.95), -0.5+1.645*0.3, 0.1)
}

func TestHeavyTailsAreCovered(t *testing.T) {
	cauchy := func(x []float32, rng *rand.Rand) float64 {
		return 10*float64(x[0]) + rng.NormFloat64()/rng.NormFloat64()
	}
	s := score(fit(t, simulate(cauchy, 2000, 1), schemas.Spec{}), simulate(cauchy, 5000, 2))
	within(t, "90% coverage", s.covered90, 0.88, 0.92)
	within(t, "99% coverage", s.covered99, 0.982, 0.997)
	within(t, "the distance from the true log score", s.nll-math.Log(4*math.Pi), -0.05, 0.12)
}

func TestWeightsCountAsRows(t *testing.T) {
	d := withoutFeatures(simulate(bimodal, 1000, 1))
	for _, y := range d.Y {
		d.Weights = append(d.Weights, 1e50*(2+math.Copysign(1, y)))
	}
	near(t, "the heavier mode's probability", at(fit(t, d, schemas.Spec{})).Survival(0), 0.75, 0.04)
}

func TestThousandsOfLevels(t *testing.T) {
	const levels = 2000
	effect := func(level float32) float64 { return 2 * math.Sin(float64(level*level)) }
	draw := func(rows int, seed uint64) Data {
		rng := rand.New(rand.NewPCG(seed, 2))
		d := Data{X: &feature.Matrix{Rows: rows, Levels: []int{levels}}, Names: []string{"shop"}}
		for range rows {
			level := float32(rng.IntN(levels))
			d.X.Values, d.Y = append(d.X.Values, level), append(d.Y, effect(level)+0.5*rng.NormFloat64())
		}
		return d
	}
	m := fit(t, draw(10_000, 1), schemas.Spec{})
	s := score(m, draw(3000, 2))
	within(t, "90% coverage", s.covered90, 0.87, 0.93)
	within(t, "the log score, which is 0.73 at best and 1.7 without the levels", s.nll, 0.7, 1.05)
	unseen := at(m, float32(math.NaN()))
	within(t, "the 90% interval of an unseen level", unseen.Quantile(0.95)-unseen.Quantile(0.05), 2, 7)
}

func TestMissingFeaturesHaveAnAnswer(t *testing.T) {
	nan := float32(math.NaN())
	d := simulate(linear, 1000, 1)
	for row := 0; row < len(d.Y); row += 5 {
		d.X.Row(row)[0] = nan
	}
	m := fit(t, d, schemas.Spec{})
	_, known := dist.Moments(at(m, 0.5, nan, nan))
	_, unknown := dist.Moments(at(m, nan, 0.5, 0.5))
	near(t, "the deviation with the feature", known, 0.3, 0.08)
	near(t, "the deviation without it", unknown, math.Hypot(0.3, 3/math.Sqrt(12)), 0.2)
}

func TestAFeatureThatWasAlwaysThereWidensTheAnswerByItsAbsence(t *testing.T) {
	nan := float32(math.NaN())
	l := func(x []float32, rng *rand.Rand) float64 {
		return 8*math.Round(float64(x[0])) + 4*float64(x[1]) + 0.3*rng.NormFloat64()
	}
	d := simulate(l, 1000, 1)
	m := fit(t, d, schemas.Spec{})
	for _, blanks := range [][]int{{0}, {1}, {2}, {0, 1, 2}} {
		fresh := simulate(l, 1000, 2)
		for row := range fresh.Y {
			for _, j := range blanks {
				fresh.X.Row(row)[j] = nan
			}
		}
		within(t, fmt.Sprint("90% coverage without ", blanks), score(m, fresh).covered90, 0.85, 0.98)
		checkModel(t, m, fresh)
	}
	nothing, sorted := at(m, nan, nan, nan), slices.Sorted(slices.Values(d.Y))
	for _, rank := range []int{100, 300, 700, 900} {
		near(t, "the marginal cdf", nothing.CDF(sorted[rank]), float64(rank)/1000, 0.02)
	}
}

func TestRunawayLearnersGiveSoberAnswers(t *testing.T) {
	for name, l := range map[string]sampler{locationScale: linear, network: bimodal} {
		data := simulate(l, 600, 1)
		m := fit(t, data, schemas.Spec{Learner: "mlp", MaxTerms: 1})
		if !slices.ContainsFunc(m.Starts, func(s *start) bool { return s.Name == name }) {
			t.Fatalf("the fit has no %s start", name)
		}
		runaway := outputs{location: 500, spread: 15}
		for k := range m.Starts {
			runaway.starts[k] = slices.Repeat([]float32{0, 500, 10}, mixture.NetworkKernels)
		}
		d := newDistribution(m)
		d.set(&runaway, data.X.Row(0))
		// The limits keep a centre within one range of the targets, which is under three
		// times the greatest here. Without them this is a hundred thousand times that.
		within(t, name+": the 90% quantile", d.Quantile(0.9), 0, 5*slices.Max(data.Y))
	}
}

func TestWildLowValuesDoNotInflateTheUpperTail(t *testing.T) {
	// The target is logarithmic above 10, but for two rows that dropped out.
	data := simulate(func(x []float32, rng *rand.Rand) float64 { return 10 + math.Exp(bimodal(x, rng)) }, 3000, 1)
	data.Y[7], data.Y[1007] = 0, 1
	m := fit(t, data, schemas.Spec{Learner: "mlp", MaxTerms: 1})
	if m.Describe().Transform != "log" || m.Starts[0].Name != network {
		t.Fatalf("the fit is %+v", m.Describe())
	}
	var wide outputs
	for k := range m.Starts {
		wide.starts[k] = slices.Repeat([]float32{0, 0, 10}, mixture.NetworkKernels)
	}
	d := newDistribution(m)
	d.set(&wide, data.X.Row(0))
	within(t, "the 90% quantile", d.Quantile(0.9), 0, 3*slices.Max(data.Y))
	within(t, "the probability of dropping out", d.CDF(9), 0.01, 1)
}

func TestAHeldOutSpreadThatRanAwaySetsNoLimit(t *testing.T) {
	l := noLimits
	l.boundSpread([]float32{-1, 0, 9}, 5)
	_, rate := l.scale(0, 9)
	within(t, "the scale", 1/rate, 5, 7)
}
