package density

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/schemas"
)

// The lower bounds on coverage here leave room for the error of one fit: a spread
// that is estimated from 25 rows or levels is off by 14%, or 5 points of coverage.

// tabulate draws a table whose features have the given levels. Draw returns the
// target of row i, and then its features.
func tabulate(rows int, levels []int, draw func(i int) []float64) Data {
	d := Data{X: &feature.Matrix{Rows: rows, Levels: levels}}
	for j := range levels {
		d.Names = append(d.Names, fmt.Sprint("x", j))
	}
	for i := range rows {
		row := draw(i)
		d.Y = append(d.Y, row[0])
		for _, v := range row[1:] {
			d.X.Values = append(d.X.Values, float32(v))
		}
	}
	return d
}

func width90(d dist.Distribution) float64 { return d.Quantile(0.95) - d.Quantile(0.05) }

func TestNewGroupsGetTheSpreadBetweenGroups(t *testing.T) {
	const customers, each = 80, 10
	for name, c := range map[string]struct {
		sorted, named bool
		// grain is the precision of the two features that identify a customer.
		grain float64
	}{"shuffled": {grain: 0.001}, "sorted": {sorted: true, grain: 0.001}, "coarse features": {grain: 0.025}, "with an id": {named: true, grain: 0.001}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rng := rand.New(rand.NewPCG(1, 2))
			people := make([][3]float64, customers+500)
			for i := range people {
				people[i] = [3]float64{c.grain * math.Round(rng.Float64()/c.grain), c.grain * math.Round(rng.Float64()/c.grain), 3 * rng.NormFloat64()}
			}
			row := func(who int) []float64 {
				p, x, id := people[who], rng.Float64(), float64(who%2)
				if c.named && who < customers {
					id = float64(who)
				} else if c.named {
					id = float64(feature.Unseen)
				}
				return []float64{20*p[0] + 2*x + p[2] + 0.5*rng.NormFloat64(), p[0], p[1], x, id}
			}
			levels, order := []int{0, 0, 0, 2}, rng.Perm(customers*each)
			if c.named {
				levels[3] = customers
			}
			if c.sorted {
				slices.Sort(order)
			}
			d := tabulate(len(order), levels, func(i int) []float64 { return row(order[i] / each) })
			fresh := tabulate(500, levels, func(i int) []float64 { return row(customers + i) })
			m := fit(t, d, quick)
			for _, m := range []*Model{m, fitWith(t, d, Options{Spec: quick, Previous: m})} {
				within(t, "new customers' coverage", score(m, fresh).covered90, 0.82, 0.98)
				// The truth is 10 for a new customer, 21 without the features, and 1.7 for a known one.
				within(t, "a new customer's interval", width90(m.NewEvaluator().At(fresh.X.Row(0))), 7, 17)
				within(t, "a known customer's interval", width90(m.NewEvaluator().At(d.X.Row(0))), 1, 4)
			}
			checkModel(t, m, fresh)
		})
	}
}

func TestGroupsThatShareNothingGetNoSecondModel(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	d := tabulate(600, []int{0, 0}, func(int) []float64 {
		site := float64(rng.IntN(60))
		return []float64{math.Sin(site) + rng.NormFloat64(), math.Sin(site), math.Cos(3 * site)}
	})
	if g := fit(t, d, quick).Describe().Groups; g != nil {
		t.Errorf("found the groups %+v", g)
	}
}

func TestNearCopiesCountOnce(t *testing.T) {
	for name, l := range map[string]sampler{"continuous": heteroscedastic, "discrete": ratings} {
		once := simulate(l, 400, 1)
		// Half the rows are sent again, with a time stamp and an attempt of their own.
		d := tabulate(600, make([]int, 5), func(i int) []float64 {
			x := once.X.Row(i % 400)
			return []float64{once.Y[i%400], float64(x[0]), float64(x[1]), float64(x[2]), math.Sin(float64(i)), float64(i / 400)}
		})
		if got := fit(t, d, schemas.Spec{Learner: "lasso"}).Describe(); got.Copies != 200 || got.Groups != nil {
			t.Errorf("%s: found %d copies of 200, and the groups %+v", name, got.Copies, got.Groups)
		}
	}
}

func TestUnseenLevelGetsTheSpreadOfTheLevels(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	// The effects are evenly spread normal scores, with a deviation of 10.
	effect := func(level int) float64 { return 10 * math.Sqrt2 * math.Erfinv((2*float64(level*7%30)+1)/30-1) }
	d := tabulate(1260, []int{30}, func(int) []float64 {
		if rng.IntN(21) == 0 {
			return []float64{25 + rng.NormFloat64(), math.NaN()}
		}
		level := rng.IntN(30)
		return []float64{effect(level) + rng.NormFloat64(), float64(level)}
	})
	m := fit(t, d, quick)
	fresh := tabulate(1000, []int{30}, func(int) []float64 { return []float64{10 * rng.NormFloat64(), float64(feature.Unseen)} })
	s := score(m, fresh)
	within(t, "unseen levels' coverage", s.covered90, 0.85, 0.96)
	within(t, "their log score, which is 3.72 at best", s.nll, 3.6, 3.9)
	near(t, "a blank's median", at(m, missing).Quantile(0.5), 25, 1)
	checkModel(t, m, fresh)
}

func TestRareLevelHasItsOwnLocationAndSpread(t *testing.T) {
	for name, c := range map[string]struct {
		levels     int
		mean, unit float64
	}{"larger": {3, 1000, 100}, "smaller": {3, 0.01, 0.001}, "noisier": {3, 11, 10}, "a numbered kind": {0, -1000, 100}} {
		rng := rand.New(rand.NewPCG(1, 2))
		row := func(level int) []float64 {
			x, mean, unit := rng.Float64(), 10+2*float64(level), 1.0
			if level == 2 {
				mean, unit = c.mean, c.unit
			}
			return []float64{mean + unit*(x+rng.NormFloat64()), float64(level), x}
		}
		levels := []int{c.levels, 0}
		m := fit(t, tabulate(1000, levels, func(i int) []float64 { return row(max(rng.IntN(2), 2*(1-i%40))) }), schemas.Spec{})
		rare := tabulate(500, levels, func(int) []float64 { return row(2) })
		within(t, name+": the rare level's coverage", score(m, rare).covered90, 0.8, 0.99)
		within(t, name+": its interval, over the true one", width90(at(m, 2, 0.5))/(3.29*c.unit), 0.7, 1.7)
		within(t, name+": a common level's interval", width90(at(m, 0, 0.5))/3.29, 0.85, 1.2)
		checkModel(t, m, rare)
	}
}

func TestBeyondTheRangeTheTrendGoesOnAndWidens(t *testing.T) {
	for name, l := range map[string]func(x, z float64) float64{
		"linear":    func(x, z float64) float64 { return 30*x + z },
		"quadratic": func(x, z float64) float64 { return -30*x*x + z },
		"stopping":  func(x, z float64) float64 { return 30*min(x, 1) + z },
		"spreading": func(x, z float64) float64 { return (0.1 + x) * z },
	} {
		rng := rand.New(rand.NewPCG(1, 2))
		draw := func(rows int, from, span float64) Data {
			return tabulate(rows, []int{0}, func(int) []float64 {
				x := from + span*rng.Float64()
				return []float64{l(x, rng.NormFloat64()), x}
			})
		}
		m, fresh := fit(t, draw(1000, 0, 1), quick), draw(300, 1.5, 0.5)
		within(t, name+": coverage", score(m, fresh).covered90, 0.8, 1.001)
		if edge, past, far := width90(at(m, 0.99)), width90(at(m, 1.5)), width90(at(m, 3)); !(edge < past && past < far) {
			t.Errorf("%s: the intervals are %v, %v and %v wide", name, edge, past, far)
		}
		checkModel(t, m, fresh)
	}
}

func TestBelowTheRangeAPositiveTargetStillFalls(t *testing.T) {
	for name, l := range map[string]func(x, z float64) float64{
		"linear":      func(x, z float64) float64 { return 30 + 30*x + z },
		"exponential": func(x, z float64) float64 { return math.Exp(3*x + 0.2*z) },
	} {
		rng := rand.New(rand.NewPCG(1, 2))
		draw := func(rows int, from, span float64) Data {
			return tabulate(rows, []int{0}, func(int) []float64 {
				x := from + span*rng.Float64()
				return []float64{l(x, rng.NormFloat64()), x}
			})
		}
		m, fresh := fit(t, draw(1000, 0, 1), quick), draw(300, -0.8, 0.5)
		within(t, name+": coverage", score(m, fresh).covered90, 0.8, 1.001)
		within(t, name+": a low quantile", m.NewEvaluator().At(fresh.X.Row(0)).Quantile(0.001), 0, 10)
		checkModel(t, m, fresh)
	}
}

func TestAWeakTrendIsNotFollowedFar(t *testing.T) {
	weak := func(x []float32, rng *rand.Rand) float64 { return float64(x[0]) + rng.NormFloat64() }
	m := fit(t, simulate(weak, 300, 1), schemas.Spec{})
	within(t, "the interval 100 ranges away, over the usual one", width90(at(m, 100, 100, 100))/3.29, 0.9, 3)
}

func TestNewShopNumbersAreNoContinuationOfTheLast(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	effect := func(shop int) float64 { return 5 * rand.New(rand.NewPCG(uint64(shop), 9)).NormFloat64() }
	draw := func(rows, from int) Data {
		return tabulate(rows, []int{0}, func(int) []float64 {
			shop := from + rng.IntN(40)
			return []float64{effect(shop) + rng.NormFloat64(), float64(shop)}
		})
	}
	within(t, "new shops' coverage", score(fit(t, draw(1000, 0), quick), draw(400, 40)).covered90, 0.8, 1.001)
}

func TestAbsentFeatureIsMixedOverItsValues(t *testing.T) {
	for name, l := range map[string]sampler{
		"the spread":     func(x []float32, rng *rand.Rand) float64 { return math.Exp(4*float64(x[1])) * rng.NormFloat64() },
		"an interaction": func(x []float32, rng *rand.Rand) float64 { return float64(20*x[0]*(x[1]-0.5)) + 0.3*rng.NormFloat64() },
	} {
		m, fresh := fit(t, simulate(l, 1500, 1), quick), simulate(l, 2000, 2)
		for row := range fresh.Y {
			fresh.X.Row(row)[1] = missing
		}
		within(t, name+": coverage", score(m, fresh).covered90, 0.86, 0.95)
		checkModel(t, m, fresh)
	}
	m := fit(t, simulate(orElse(0, lognormal), 1500, 1), quick)
	near(t, "an atom's mass", at(m, 0.5, missing, 0.5).Mass(0), 0.3, 0.05)
}

func TestMeansAddUpToTheObservedTotal(t *testing.T) {
	claims := func(x []float32, rng *rand.Rand) float64 {
		if rng.Float64() < 0.9 {
			return 0
		}
		return math.Exp(6 + float64(x[0]) + 1.5*rng.NormFloat64())
	}
	const seeds = 6
	var ratio float64
	for seed := range uint64(seeds) {
		d := simulate(claims, 2000, seed)
		fit(t, d, quick).NewEvaluator().Each(d.X, func(_ int, p dist.Movable) {
			mean, _ := dist.Moments(p)
			ratio += mean / floats.Sum(d.Y) / seeds
		})
	}
	near(t, "the predicted total over the observed one", ratio, 1, 0.06)
}

func TestCountsStandForObservations(t *testing.T) {
	rates := []float64{1, 4, 8}
	for _, total := range []float64{1000, 1e9} {
		var counts []float64
		d := tabulate(3*14, []int{3}, func(i int) []float64 {
			rate, y := rates[i/14], float64(i%14)
			counts = append(counts, cmp.Or(math.Round(total*math.Exp(-rate)*math.Pow(rate, y)/math.Gamma(y+1)), 1e-3))
			return []float64{y, float64(i / 14)}
		})
		d.Counts = counts
		m, held, err := Fit(t.Context(), d, Options{Spec: quick, HeldOut: true})
		if err != nil {
			t.Fatal(err)
		}
		p := at(m, 0)
		mean, _ := dist.Moments(p)
		near(t, "the mean of Poisson(1)", mean, 1, 0.07)
		near(t, "its mass at zero", p.Mass(0), 1/math.E, 0.03)
		if len(held.Mass) != len(d.Y) || math.Abs(held.Mass[0]-1/math.E) > 0.05 {
			t.Errorf("the held-out masses are %v", held.Mass)
		}
	}
	few := Data{X: &feature.Matrix{Rows: 2}, Y: []float64{0, 1}, Counts: []float64{700, 300}}
	near(t, "the rate in a table of two rows", at(fit(t, few, schemas.Spec{})).Mass(1), 0.3, 0.02)
}
