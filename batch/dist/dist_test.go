package dist_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/internal/disttest"
	"gonum.org/v1/gonum/stat/distuv"
)

type normal struct{ distuv.Normal }

func (normal) Mass(float64) float64          { return 0 }
func (normal) Masses() dist.Masses           { return dist.Masses{} }
func (d normal) Moments() (mean, sd float64) { return d.Mu, d.Sigma }

// capped is a standard normal whose values above 1 are recorded as 1.
type capped struct{ normal }

func (capped) Masses() dist.Masses          { return dist.Masses{Atoms: []float64{1}} }
func (d capped) Quantile(p float64) float64 { return min(1, d.normal.Quantile(p)) }
func (d capped) Survival(y float64) float64 { return 1 - d.CDF(y) }
func (capped) Moments() (mean, sd float64)  { return -0.0833, 0.8667 }

func (d capped) Mass(y float64) float64 {
	if y == 1 {
		return d.normal.Survival(1)
	}
	return 0
}

func (d capped) CDF(y float64) float64 {
	if y >= 1 {
		return 1
	}
	return d.normal.CDF(y)
}

func (d capped) LogProb(y float64) float64 {
	if y >= 1 {
		return math.Log(d.Mass(y))
	}
	return d.normal.LogProb(y)
}

var standard = normal{distuv.UnitNormal}

func TestLossesMatchTheirClosedForms(t *testing.T) {
	for _, y := range []float64{0, -0.7, 2, 6} {
		wantCRPS := y*(2*standard.CDF(y)-1) + 2*standard.Prob(y) - 1/math.SqrtPi
		wantCDE := 1/(2*math.SqrtPi) - 2*standard.Prob(y)
		crps, cde := dist.Losses(standard, y)
		if math.Abs(crps/wantCRPS-1) > 0.002 || math.Abs(cde-wantCDE) > 1e-4 {
			t.Errorf("at %v: CRPS %v, want %v; CDE loss %v, want %v", y, crps, wantCRPS, cde, wantCDE)
		}
	}
}

func TestAGridHoldsTheAtoms(t *testing.T) {
	d := capped{standard}
	grid := dist.Grid(d, 50)
	if len(grid) != 50 || !slices.IsSorted(grid) || !slices.Contains(grid, 1) {
		t.Errorf("got %v", grid)
	}
	if got, want := dist.Density(d, 1), standard.Prob(1); math.Abs(got-want) > 1e-5 {
		t.Errorf("the density at the cap is %v, want %v", got, want)
	}
}

// heavy has a density that totals more than 1.
type heavy struct{ normal }

func (d heavy) LogProb(y float64) float64 { return d.normal.LogProb(y) + 0.01 }

type recorder struct {
	testing.TB
	failed bool
}

func (r *recorder) Errorf(string, ...any) { r.failed = true }

func TestTheSuiteTellsRightFromWrong(t *testing.T) {
	disttest.Check(t, standard)
	disttest.Check(t, capped{standard})
	r := &recorder{TB: t}
	if disttest.Check(r, heavy{standard}); !r.failed {
		t.Error("the suite passed a density that totals 1.01")
	}
}

func ExampleQuantiles() {
	q := make([]float64, 3)
	dist.Quantiles(q, standard, []float64{0.95, 0.05, 0.5})
	fmt.Printf("%.3f\n", q)
	// Output: [1.645 -1.645 0.000]
}
