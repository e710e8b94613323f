package dist_test

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/ogive-project/ogive/batch/dist"
)

// continuous gives one of gonum's distributions the rest of the interface.
type continuous struct {
	law interface {
		LogProb(float64) float64
		CDF(float64) float64
		Survival(float64) float64
		Quantile(float64) float64
	}
}

func (d continuous) LogProb(y float64) float64  { return d.law.LogProb(y) }
func (d continuous) CDF(y float64) float64      { return d.law.CDF(y) }
func (d continuous) Survival(y float64) float64 { return d.law.Survival(y) }
func (d continuous) Quantile(p float64) float64 { return d.law.Quantile(p) }
func (continuous) Mass(float64) float64         { return 0 }
func (continuous) Masses() dist.Masses          { return dist.Masses{} }

type poisson struct{ distuv.Poisson }

func (d poisson) Mass(y float64) float64 { return d.Prob(y) }
func (d poisson) CDF(y float64) float64  { return d.Poisson.CDF(math.Floor(y)) }
func (d poisson) Survival(y float64) float64 {
	return d.Poisson.Survival(math.Floor(y))
}
func (poisson) Masses() dist.Masses { return dist.Masses{Step: 1} }
func (d poisson) Quantile(p float64) (k float64) {
	for d.CDF(k) < p {
		k++
	}
	return k
}

// claims is 0 with probability 0.9, and otherwise standard log-normal.
type claims struct{}

var logNormal = distuv.LogNormal{Sigma: 1}

func (claims) Masses() dist.Masses          { return dist.Masses{Atoms: []float64{0}} }
func (d claims) CDF(y float64) float64      { return 1 - d.Survival(y) }
func (d claims) Quantile(p float64) float64 { return logNormal.Quantile(max(p-0.9, 0) / 0.1) }
func (claims) Mass(y float64) float64 {
	if y == 0 {
		return 0.9
	}
	return 0
}
func (claims) Survival(y float64) float64 {
	if y < 0 {
		return 1
	}
	return 0.1 * logNormal.Survival(y)
}
func (d claims) LogProb(y float64) float64 {
	if y <= 0 {
		return math.Log(d.Mass(y))
	}
	return math.Log(0.1) + logNormal.LogProb(y)
}

// sd is that of the claims when their top 1e-5 lies at the quantile before it, as Moments takes it to.
func (d claims) sd() float64 {
	top, cdf := d.Quantile(1-1e-5), distuv.UnitNormal.CDF
	first := 0.1*math.Exp(0.5)*cdf(math.Log(top)-1) + 1e-5*top
	second := 0.1*math.Exp(2)*cdf(math.Log(top)-2) + 1e-5*top*top
	return math.Sqrt(second - first*first)
}

var student = distuv.StudentsT{Sigma: 1, Nu: 5}

func TestMomentsMatchTheirClosedForms(t *testing.T) {
	for name, c := range map[string]struct {
		d        dist.Distribution
		mean, sd float64
	}{
		"normal":      {continuous{distuv.Normal{Mu: 1e6, Sigma: 3}}, 1e6, 3},
		"t":           {continuous{student}, 0, math.Sqrt(5.0 / 3)},
		"log-normal":  {continuous{logNormal}, logNormal.Mean(), logNormal.StdDev()},
		"uniform":     {continuous{distuv.Uniform{Max: 1}}, 0.5, math.Sqrt(1.0 / 12)},
		"capped":      {&dist.Normal{Cap: 1}, -0.0833, 0.8667},
		"rare counts": {poisson{distuv.Poisson{Lambda: 0.05}}, 0.05, math.Sqrt(0.05)},
		"counts":      {poisson{distuv.Poisson{Lambda: 4}}, 4, 2},
		"many counts": {poisson{distuv.Poisson{Lambda: 100}}, 100, 10},
		"claims":      {claims{}, 0.1 * math.Sqrt(math.E), claims{}.sd()},
	} {
		// The mean gets a quarter of the documented error, as none of it is lost in the tails.
		if mean, sd := dist.Moments(c.d); !(math.Abs(mean-c.mean) < 0.0025*c.sd && math.Abs(sd/c.sd-1) < 0.01) {
			t.Errorf("%s: mean %v and sd %v, want %v and %v", name, mean, sd, c.mean, c.sd)
		}
	}
}

func TestShortfallMatchesItsClosedForms(t *testing.T) {
	unit := distuv.UnitNormal
	for _, share := range []float64{0.3, 0.025, 0.01, 1e-4} {
		z, q := unit.Quantile(share), student.Quantile(share)
		for name, c := range map[string]struct {
			d           dist.Distribution
			level, want float64
		}{
			"normal, lower":     {continuous{unit}, share, -unit.Prob(z) / share},
			"normal, upper":     {continuous{unit}, 1 - share, unit.Prob(z) / share},
			"t":                 {continuous{student}, share, -(5 + q*q) / 4 * student.Prob(q) / share},
			"log-normal, upper": {continuous{logNormal}, 1 - share, logNormal.Mean() * unit.CDF(1+z) / share},
			"log-normal, lower": {continuous{logNormal}, share, logNormal.Mean() * unit.CDF(z-1) / share},
		} {
			if got := dist.Shortfall(c.d, c.level); !(math.Abs(got/c.want-1) < 0.005) {
				t.Errorf("%s at %v: %v, want %v", name, c.level, got, c.want)
			}
		}
	}
}

func TestShortfallTakesOnlyPartOfAMassAtTheQuantile(t *testing.T) {
	// The top fifth of the claims is half zeros, and half all the other values.
	if got, want := dist.Shortfall(claims{}, 0.8), logNormal.Mean()/2; math.Abs(got/want-1) > 0.005 {
		t.Errorf("claims: %v, want %v", got, want)
	}
	// The lowest 5% of Poisson(4) is all its zeros, and ones for the rest.
	if got, want := dist.Shortfall(poisson{distuv.Poisson{Lambda: 4}}, 0.05), 1-math.Exp(-4)/0.05; math.Abs(got-want) > 1e-6 {
		t.Errorf("counts: %v, want %v", got, want)
	}
}

func ExampleShortfall() {
	fmt.Printf("%.2f\n", dist.Shortfall(new(dist.Normal), 0.025))
	// Output: -2.34
}

func TestLossesAreThoseOfAllTheirLevels(t *testing.T) {
	for name, d := range map[string]dist.Distribution{
		"t": continuous{student}, "log-normal": continuous{logNormal}, "capped": &dist.Normal{Cap: 1},
		"counts": poisson{distuv.Poisson{Lambda: 4}}, "claims": claims{},
	} {
		for _, y := range []float64{0, 1, 3} {
			var crps, square float64
			for k := range 100 {
				p := (float64(k) + 0.5) / 100
				q := d.Quantile(p)
				crps, square = crps+dist.Pinball(p, q, y)/50, square+math.Exp(d.LogProb(q))/100
			}
			got, cde := dist.Losses(d, y)
			if math.Abs(got/crps-1) > 2e-4 || math.Abs((cde+2*math.Exp(d.LogProb(y)))/square-1) > 1e-3 {
				t.Errorf("%s at %v: CRPS %v, want %v; CDE loss %v, with ∫f² = %v", name, y, got, crps, cde, square)
			}
		}
	}
}
