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

var standard = new(dist.Normal)

func TestLossesMatchTheirClosedForms(t *testing.T) {
	for _, y := range []float64{0, -0.7, 2, 6} {
		wantCRPS := y*(2*standard.CDF(y)-1) + 2*distuv.UnitNormal.Prob(y) - 1/math.SqrtPi
		wantCDE := 1/(2*math.SqrtPi) - 2*distuv.UnitNormal.Prob(y)
		crps, cde := dist.Losses(standard, y)
		if math.Abs(crps/wantCRPS-1) > 0.002 || math.Abs(cde-wantCDE) > 1e-4 {
			t.Errorf("at %v: CRPS %v, want %v; CDE loss %v, want %v", y, crps, wantCRPS, cde, wantCDE)
		}
	}
}

func TestAGridHoldsTheAtoms(t *testing.T) {
	d := &dist.Normal{Cap: 1}
	grid := dist.Grid(d, 50)
	if len(grid) != 50 || !slices.IsSorted(grid) || !slices.Contains(grid, 1) {
		t.Errorf("got %v", grid)
	}
	if got, want := dist.Density(d, 1), distuv.UnitNormal.Prob(1); math.Abs(got-want) > 1e-5 {
		t.Errorf("the density at the cap is %v, want %v", got, want)
	}
}

// heavy has a density that totals more than 1.
type heavy struct{ *dist.Normal }

func (d heavy) LogProb(y float64) float64 { return d.Normal.LogProb(y) + 0.01 }

type recorder struct {
	testing.TB
	failed bool
}

func (r *recorder) Errorf(string, ...any) { r.failed = true }

func TestTheSuiteTellsRightFromWrong(t *testing.T) {
	disttest.Check(t, standard)
	disttest.Check(t, &dist.Normal{Cap: 1})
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
