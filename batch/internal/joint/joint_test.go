package joint

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/internal/density/target"
	"github.com/ogive-project/ogive/batch/internal/disttest"
	"github.com/ogive-project/ogive/copula"
	"github.com/ogive-project/ogive/copula/family"
)

var inf = math.Inf(1)

// censored is a standard normal whose negative values are all 0.
type censored struct{ normal }

func (d *censored) Masses() dist.Masses        { return dist.Masses{Atoms: []float64{0}} }
func (d *censored) Mass(y float64) float64     { return indicator(y == 0) / 2 }
func (d *censored) CDF(y float64) float64      { return indicator(y >= 0) * d.normal.CDF(y) }
func (d *censored) Survival(y float64) float64 { return max(indicator(y < 0), d.normal.Survival(y)) }
func (d *censored) Quantile(p float64) float64 { return max(d.normal.Quantile(p), 0) }

func (d *censored) LogProb(y float64) float64 {
	if y <= 0 {
		return math.Log(d.Mass(y))
	}
	return d.normal.LogProb(y)
}

func testMargins() map[string]dist.Distribution {
	return map[string]dist.Distribution{
		"normal":   new(newNormal(0.2, 1)),
		"censored": &censored{newNormal(0, 1)},
		"rounded":  &rounded{newNormal(0.4, 0.9), target.Lattice{Step: 1, Slack: 1e-10}},
	}
}

// constantEdge returns the posterior of a constant copula that has the given draws of τ.
func constantEdge(kind family.Kind, draws ...float64) *copula.Posterior {
	p := &copula.Posterior{Family: kind, Draws: copula.Draws{Count: len(draws)}}
	if kind == family.Student {
		p.Nu = 4
	}
	for _, tau := range draws {
		p.Draws.Taus = append(p.Draws.Taus, float32(tau))
	}
	return p
}

func jointOf(v *copula.Vine, margins ...dist.Distribution) *Joint {
	j := newJoint(&record{Targets: make([]string, len(margins)), Vine: v})
	j.Margins, j.covariates = margins, make([]float64, v.Width())
	return &j
}

func newTestJoint(kind family.Kind, first, second dist.Distribution, draws ...float64) *Joint {
	return jointOf(vineOf(constantEdge(kind, draws...)), first, second)
}

// other returns the distribution of one of two targets, given the other.
func other(j *Joint, given int, op string, value float64) dist.Distribution {
	weights := []float64{1, 1}
	weights[given] = 0
	return j.Sum(weights, &Condition{given, op, value}, MonteCarlo{})
}

func logProb(j *Joint, y ...float64) float64 {
	sum := j.LogCopula(y)
	for k, d := range j.Margins {
		sum += d.LogProb(y[k])
	}
	return sum
}

func rectangle(j *Joint, lo, hi [2]float64) (p, independent float64) {
	p, _, independent = j.Rectangle(lo[:], hi[:], MonteCarlo{})
	return p, independent
}

func sample(j *Joint, rng *rand.Rand) []float64 {
	y := make([]float64, len(j.Margins))
	j.Sample([][]float64{y}, nil, rng)
	return y
}

// eachJoint pairs every two kinds of margin, under families that take turns.
func eachJoint(t *testing.T, test func(t *testing.T, j *Joint)) {
	copulas := []struct {
		kind  family.Kind
		draws []float64
	}{
		{family.Clayton, []float64{-0.7, -0.6, -0.55, -0.3}},
		{family.Gumbel, []float64{0.8, 0.85, 0.9, 0.93}},
		{family.Student, []float64{-0.1, 0, 0.1, 0.3}},
		{family.Joe, []float64{0.5}},
		{family.Frank, []float64{-0.9, -0.8, -0.8, -0.7}},
	}
	turn, names := 0, []string{"normal", "censored", "rounded"}
	for _, first := range names {
		for _, second := range names {
			c := copulas[turn%len(copulas)]
			turn++
			t.Run(fmt.Sprint(first, " ", second, " ", c.kind), func(t *testing.T) {
				test(t, newTestJoint(c.kind, testMargins()[first], testMargins()[second], c.draws...))
			})
		}
	}
}

func near(got, want, tolerance float64) bool { return math.Abs(got-want) <= tolerance }

func TestGaussianMarginsAreDistributions(t *testing.T) {
	disttest.Check(t, new(newNormal(1e6, 1e-3)))
	for _, step := range []float64{0.1, 5} {
		d := &rounded{newNormal(0.4, 0.9), target.Lattice{Step: step, Slack: 1e-10}}
		disttest.Check(t, d)
		if q := d.Quantile(d.CDF(0.33)); !near(q, 0.33, 1e-6) || d.Mass(0.33) != 0 || !(d.LogProb(0.33) > -15) {
			t.Errorf("a value off the lattice has log density %v, and comes back as %v", d.LogProb(0.33), q)
		}
	}
}

func TestConditionalsAreDistributions(t *testing.T) {
	conditions := []struct {
		target int
		op     string
		value  float64
	}{{0, "=", 0}, {1, "<", 1}, {1, "=", 2}, {0, ">", 1}}
	turn := 0
	eachJoint(t, func(t *testing.T, j *Joint) {
		c := conditions[turn%len(conditions)]
		turn++
		disttest.Check(t, other(j, c.target, c.op, c.value))
	})
}

func TestJointIsMarginTimesConditional(t *testing.T) {
	eachJoint(t, func(t *testing.T, j *Joint) {
		for _, y := range [][2]float64{{0, 0}, {0, 1}, {2, 0}, {1, 3}} {
			for k := range 2 {
				got := j.Margins[k].LogProb(y[k]) + other(j, k, "=", y[k]).LogProb(y[1-k])
				if want := logProb(j, y[0], y[1]); !near(got, want, 1e-7) {
					t.Errorf("at %v, given target %d: %v, but jointly %v", y, k, got, want)
				}
			}
		}
	})
}

func TestSamplesAgreeWithRectanglesAndConditionals(t *testing.T) {
	const n = 20000
	eachJoint(t, func(t *testing.T, j *Joint) {
		rng := rand.New(rand.NewPCG(1, 2))
		lo, hi := [2]float64{0, -inf}, [2]float64{1, 0}
		var inside float64
		var beyond []float64 // the second target, where the first is above 0
		for range n {
			y := sample(j, rng)
			inside += indicator(y[0] > lo[0] && y[0] <= hi[0] && y[1] <= hi[1]) / n
			if y[0] > 0 {
				beyond = append(beyond, y[1])
			}
		}
		// The tolerances are four standard errors or more.
		if p, _ := rectangle(j, lo, hi); !near(inside, p, 0.015) {
			t.Errorf("the rectangle has probability %v, and %v of the samples", p, inside)
		}
		mean, sd := dist.Moments(other(j, 0, ">", 0))
		if m, s := stat.MeanStdDev(beyond, nil); !near(m, mean, 0.05*sd) || !near(s, sd, 0.15*sd) {
			t.Errorf("the conditional has moments %v and %v, and the samples %v and %v", mean, sd, m, s)
		}
	})
}

func TestManyDrawsAtOnceAreThoseOfOneAtATime(t *testing.T) {
	eachJoint(t, func(t *testing.T, j *Joint) {
		rows := slices.Collect(slices.Chunk(make([]float64, 2*150), 2)) // more than two blocks
		j.Sample(rows, nil, rand.New(rand.NewPCG(1, 1)))
		rng := rand.New(rand.NewPCG(1, 1))
		for i, got := range rows {
			if want := sample(j, rng); !floats.EqualApprox(got, want, 1e-9) {
				t.Fatalf("draw %d is %v, want %v", i, got, want)
			}
		}
	})
}

func TestLatticeMomentsMatchTheMasses(t *testing.T) {
	for _, step := range []float64{0.02, 1} {
		margin := &rounded{newNormal(0.4, 0.9), target.Lattice{Step: step, Slack: 1e-10}}
		j := newTestJoint(family.Clayton, margin, margin, 0.5, 0.6, 0.8, 0.9)
		for _, op := range []string{"=", "<", ">"} {
			var points, masses []float64
			d := other(j, 0, op, -1)
			for k := math.Round(-6 / step); k*step < 6; k++ {
				points, masses = append(points, k*step), append(masses, d.Mass(k*step))
			}
			wantMean, wantSD := stat.PopMeanStdDev(points, masses)
			if mean, sd := dist.Moments(d); !near(mean, wantMean, 3e-3*wantSD) || !near(sd, wantSD, 1e-2*wantSD) {
				t.Errorf("step %v, given %s: moments %v and %v, want %v and %v", step, op, mean, sd, wantMean, wantSD)
			}
		}
	}
}

func TestGaussianCopulaGivesTheBivariateNormal(t *testing.T) {
	for _, tau := range []float64{-63.0 / 64, 0, 0.5} {
		rho := math.Sin(math.Pi / 2 * tau)
		j := newTestJoint(family.Gaussian, new(newNormal(10, 2)), new(newNormal(-1, 3)), tau)
		for _, z := range []float64{0.3, -10, 10} {
			got, want := other(j, 1, "=", -1+3*z), newNormal(10+2*rho*z, 2*math.Sqrt(1-rho*rho))
			mean, sd := dist.Moments(got)
			far := want.mean + 10*want.sd
			if !near(mean, want.mean, 1e-3*want.sd) || !near(sd, want.sd, 1e-3*want.sd) || !near(got.Quantile(0.99), want.Quantile(0.99), 1e-6) ||
				!near(got.Survival(far)/want.Survival(far), 1, 1e-6) || !near(got.LogProb(far), want.LogProb(far), 1e-6) {
				t.Errorf("τ=%v z=%v: moments %v and %v, quantile %v, sf %v; want %v", tau, z, mean, sd, got.Quantile(0.99), got.Survival(far), want)
			}
		}
		if p, apart := rectangle(j, [2]float64{10, -1}, [2]float64{inf, inf}); !near(p, (1+tau)/4, 1e-9) || !near(apart, 0.25, 1e-15) {
			t.Errorf("τ=%v: a quadrant has probability %v, or %v under independence", tau, p, apart)
		}
	}
}

func TestWildValuesGetAnswers(t *testing.T) {
	eachJoint(t, func(t *testing.T, j *Joint) {
		for _, y := range []float64{-1e300, -50, 50, 1e300} {
			for _, op := range []string{"=", "<", ">"} {
				d := other(j, 0, op, y)
				mean, sd := dist.Moments(d)
				if sum := mean + sd + d.Quantile(0.01) + d.Quantile(0.99) + d.CDF(y) + j.LogCopula([]float64{y, 1}) + j.LogCopula([]float64{y, -y}); math.IsNaN(sum - sum) {
					t.Errorf("given %s %v: mean %v, sd %v, cdf %v, log copula %v", op, y, mean, sd, d.CDF(y), j.LogCopula([]float64{y, 1}))
				}
			}
		}
		if p, apart := rectangle(j, [2]float64{2, -inf}, [2]float64{1, inf}); p != 0 || apart != 0 {
			t.Errorf("an empty rectangle has probability %v, or %v", p, apart)
		}
		if p, apart := rectangle(j, [2]float64{-inf, -inf}, [2]float64{inf, inf}); !near(p, 1, 1e-12) || apart != 1 {
			t.Errorf("the plane has probability %v, or %v", p, apart)
		}
	})
}

func TestMixtureKeepsFiveMoments(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	draws := make([]float64, 200)
	for i := range draws {
		draws[i] = 0.9 - 0.1*rng.ExpFloat64()
	}
	var m mixture
	m.match(draws, stat.Mean(draws, nil))
	for k := 0.0; k <= 5; k++ {
		powers := [components]float64{math.Pow(m.tau[0], k), math.Pow(m.tau[1], k), math.Pow(m.tau[2], k)}
		if got, want := m.average(&powers), stat.MomentAbout(k, draws, 0, nil); !near(got, want, 1e-12) {
			t.Errorf("moment %v is %v, want %v", k, got, want)
		}
	}
}
