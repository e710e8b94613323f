package copula_test

import (
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distmv"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/ogive-project/ogive/copula"
	"github.com/ogive-project/ogive/copula/copulatest"
	"github.com/ogive-project/ogive/copula/family"
)

func near(got, want, tolerance float64) bool { return math.Abs(got-want) <= tolerance }

func rowOf[T any](columns [][]T, i int) (row []T) {
	for _, column := range columns {
		row = append(row, column[i])
	}
	return row
}

func fitVine(t *testing.T, data copula.VineData, options copula.VineOptions) *copula.Vine {
	t.Helper()
	v, err := copula.FitVine(t.Context(), data, options)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func drawData(v *copula.Vine, n int, seed uint64) copula.VineData {
	x, z := copulatest.DrawVine(v, n, seed)
	return copula.VineData{Cells: copulatest.Cells(z), Names: copulatest.Covariates, X: x}
}

// shortfallOf returns how many nats a row a fitted vine scores below the true one.
func shortfallOf(fitted, truth *copula.Vine) float64 {
	x, z := copulatest.DrawVine(truth, 3000, 99)
	return copulatest.LogScore(truth, x, z) - copulatest.LogScore(fitted, x, z)
}

// logStudentCopula is the closed form, over the listed targets.
func logStudentCopula(correlations *mat.SymDense, nu float64, z []float64, among []int) float64 {
	var block mat.SymDense
	block.SubsetSym(correlations, among)
	law, _ := distmv.NewStudentsT(make([]float64, len(among)), &block, nu, nil)
	margin, y, sum := distuv.StudentsT{Sigma: 1, Nu: nu}, []float64{}, 0.0
	for _, k := range among {
		y = append(y, margin.Quantile(family.FromScore(z[k]).P))
		sum -= margin.LogProb(y[len(y)-1])
	}
	return sum + law.LogProb(y)
}

func TestVineDensityIsStudents(t *testing.T) {
	const targets, nu, n = 6, 4, 40
	v, correlations := copulatest.Elliptical(targets, nu, 1)
	_, z := copulatest.DrawVine(v, n, 1)
	e, got, cells, squares := v.NewEvaluator(), make([]float64, n), copulatest.Cells(z), 0.0
	e.LogDensity(got, z)
	for i := range n {
		// A stored τ has seven digits.
		row := rowOf(cells, i)
		if want := logStudentCopula(correlations, nu, rowOf(z, i), []int{0, 1, 2, 3, 4, 5}); !near(got[i], want, 1e-5) || !near(e.Row(nil, row), want, 1e-5) {
			t.Errorf("row %d has the log density %v, or alone %v; want %v", i, got[i], e.Row(nil, row), want)
		}
		absent := []int{i % targets, (i/targets + 1 + i) % targets}
		row[absent[0]], row[absent[1]] = copula.Anywhere, copula.Anywhere
		present := slices.DeleteFunc([]int{0, 1, 2, 3, 4, 5}, func(k int) bool { return slices.Contains(absent, k) })
		squares += math.Pow(e.Row(nil, row)-logStudentCopula(correlations, nu, rowOf(z, i), present), 2) / n
	}
	if miss := math.Sqrt(squares); miss > 0.02 {
		t.Errorf("with two targets absent, the log density is off by %v", miss)
	}
}

func TestImpliedPairsAreStudents(t *testing.T) {
	const targets, nu = 5, 4
	v, correlations := copulatest.Elliptical(targets, nu, 2)
	e := v.NewEvaluator()
	lambda := func(rho float64) float64 {
		return 2 * distuv.StudentsT{Sigma: 1, Nu: nu + 1}.CDF(-math.Sqrt((nu+1)*(1-rho)/(1+rho)))
	}
	for j := range targets {
		for k := range j {
			rho, d := correlations.At(j, k), e.Pair(j, k)
			if !near(d.Tau, math.Asin(rho)*2/math.Pi, 0.006) || d.Error > 0.06 ||
				!near(d.Tails[0][0], lambda(rho), d.Error+1e-6) || !near(d.Tails[1][0], lambda(-rho), d.Error+1e-6) {
				t.Errorf("targets %d and %d have a correlation of %.3f, tails of %.3f and %.3f, and %+v", j, k, rho, lambda(rho), lambda(-rho), d)
			}
		}
	}
}

func TestImpliedTauFollowsTheCovariates(t *testing.T) {
	const n = 2000
	v, rng := copulatest.RandomVine(4, true, 3), rand.New(rand.NewPCG(1, 1))
	e, z := v.NewEvaluator(), make([][]float64, v.Targets)
	e.At([]float64{1.5, -1, 0})
	for k := range z {
		for range n {
			z[k] = append(z[k], rng.NormFloat64())
		}
	}
	e.Correlate(z, nil)
	for j := range z {
		for k := range j {
			// The sample's τ has a standard error of up to 0.015.
			if tau, _, _ := e.Tau(j, k); !near(tau, stat.Kendall(z[j], z[k], nil), 0.05) {
				t.Errorf("targets %d and %d have τ = %.3f, and their draws %.3f", j, k, tau, stat.Kendall(z[j], z[k], nil))
			}
		}
	}
}

func TestRectanglesOfAVine(t *testing.T) {
	v, correlations := copulatest.Elliptical(5, 4, 3)
	e, half := v.NewEvaluator(), family.Interval{Lo: family.At(0), Hi: family.At(0.5)}
	// Three medians of any elliptical law cut off this much.
	want := 1.0/8 + (math.Asin(correlations.At(0, 2))+math.Asin(correlations.At(0, 4))+math.Asin(correlations.At(2, 4)))/(4*math.Pi)
	sides := []family.Interval{half, copula.Anywhere, half, copula.Anywhere, half}
	for draws, most := range map[int]float64{1024: 0.01, 1 << 15: 0.001} {
		if p, bound := e.Rectangle(sides, draws, 1); !near(p, want, bound) || bound > most {
			t.Errorf("%d draws give %v ± %v, want %v", draws, p, bound, want)
		}
	}
}

// coarsen puts the first targets' levels in so many cells of equal width.
func coarsen(cells [][]family.Interval, widths ...float64) {
	for k, width := range widths {
		for i, cell := range cells[k] {
			below := width * math.Floor(cell.Lo.P/width)
			cells[k][i] = family.Interval{Lo: family.At(below), Hi: family.At(below + width)}
		}
	}
}

func TestConditionalLevelsAreIndependentAndUniform(t *testing.T) {
	const n = 1500
	v, rng := copulatest.RandomVine(4, false, 4), rand.New(rand.NewPCG(2, 2))
	cells, e := drawData(v, n, 1).Cells, v.NewEvaluator()
	coarsen(cells, 0.5, 0.25)
	for _, absent := range []int{-1, 1, 2} {
		z, levels := make([][]float64, v.Targets), make([]family.Interval, v.Targets)
		for i := range n {
			row := rowOf(cells, i)
			if absent >= 0 {
				row[absent] = copula.Anywhere
			}
			e.Row(levels, row)
			for k, level := range levels {
				z[k] = append(z[k], level.At(family.Uniform(rng)).Score())
			}
		}
		// The tolerances are four standard errors.
		for j := range z {
			for k := range j {
				if r, sd := stat.Correlation(z[j], z[k], nil), stat.StdDev(z[j], nil); !near(r, 0, 0.1) || !near(sd, 1, 0.075) {
					t.Errorf("without target %d, targets %d and %d have a correlation of %.2f, and the first a spread of %.2f", absent, j, k, r, sd)
				}
			}
		}
	}
}

func TestFitVineNearsTheTruth(t *testing.T) {
	for _, varying := range []bool{false, true} {
		truth := copulatest.RandomVine(5, varying, 5)
		data := drawData(truth, 1500, 1)
		v := fitVine(t, data, copula.VineOptions{})
		constant := fitVine(t, data, copula.VineOptions{Calibration: copula.Constant})
		// Each of some 20 parameters costs 1/3000 of a nat; the rest is the structure.
		if miss, flat := shortfallOf(v, truth), shortfallOf(constant, truth); miss > 0.05 || varying != (flat > miss+0.05) {
			t.Errorf("varying %v: the fit scores %.3f below the truth, and a constant one %.3f", varying, miss, flat)
		}
		if alone := fitVine(t, data, copula.VineOptions{Workers: 1}); !reflect.DeepEqual(alone.Edges, v.Edges) {
			t.Error("one core gave another vine")
		}

		refitted := fitVine(t, drawData(truth, 1600, 1), copula.VineOptions{Previous: v})
		if searched := slices.DeleteFunc(slices.Clone(refitted.Edges[:4]), func(e copula.Edge) bool { return e.Posterior.Search.Resumed == 1 }); len(searched) > 1 {
			t.Errorf("varying %v: a refit searched again for %d of the first tree's 4 copulas", varying, len(searched))
		}
		changed := copulatest.RandomVine(5, !varying, 5)
		data = drawData(changed, 1500, 2)
		if miss, cold := shortfallOf(fitVine(t, data, copula.VineOptions{Previous: v}), changed), shortfallOf(fitVine(t, data, copula.VineOptions{}), changed); miss > cold+0.02 {
			t.Errorf("after the dependence changed, a refit scores %.3f below the truth, and a cold fit %.3f", miss, cold)
		}
	}
}

func TestIndependentTargetsGetNoEdges(t *testing.T) {
	truth := copula.Independence(12)
	truth.Covariates = len(copulatest.Covariates)
	v := fitVine(t, drawData(truth, 800, 1), copula.VineOptions{})
	kept := slices.DeleteFunc(slices.Clone(v.Edges), func(e copula.Edge) bool { return e.Posterior == nil })
	if miss := shortfallOf(v, truth); len(kept) > 4 || miss > 0.015 {
		t.Errorf("%d of 66 edges were kept, at a cost of %.3f nats a row", len(kept), miss)
	}
}

func TestTiesAndGapsDoNotWeakenAVine(t *testing.T) {
	truth, _ := copulatest.Elliptical(4, 0, 7)
	data := drawData(truth, 2000, 1)
	coarsen(data.Cells, 0.5, 0.5, 0.25)
	for i := range data.Cells[0] {
		if k := i % 8; k < 4 {
			data.Cells[k][i] = copula.Anywhere
		}
	}
	got, want := fitVine(t, data, copula.VineOptions{}).NewEvaluator(), truth.NewEvaluator()
	for j := range truth.Targets {
		for k := range j {
			// Uniform draws in the cells would halve τ. Its standard error is near 0.03.
			if tau := got.Pair(j, k).Tau; !near(tau, want.Pair(j, k).Tau, 0.07) {
				t.Errorf("targets %d and %d have τ = %.3f, want %.3f", j, k, tau, want.Pair(j, k).Tau)
			}
		}
	}
}

// The correlation matrix changes from row to row, and the fit is told it.
func TestEdgesFollowTheirPartialCorrelations(t *testing.T) {
	const n = 1200
	rng, data, z := rand.New(rand.NewPCG(3, 3)), copula.VineData{Correlations: []string{"recent"}}, make([][]float64, 3)
	var best float64
	for range n {
		a, b, partial := 0.4+0.5*rng.Float64(), 0.7, 1.4*rng.Float64()-0.7
		c := a*b + partial*math.Sqrt((1-a*a)*(1-b*b))
		law, _ := distmv.NewNormal(make([]float64, 3), mat.NewSymDense(3, []float64{1, a, b, a, 1, c, b, c, 1}), rng)
		row := law.Rand(nil)
		data.X, best = append(data.X, a, b, c), best+law.LogProb(row)/n
		for k, v := range row {
			z[k], best = append(z[k], v), best-distuv.UnitNormal.LogProb(v)/n
		}
	}
	data.Cells = copulatest.Cells(z)
	if got := copulatest.LogScore(fitVine(t, data, copula.VineOptions{}), data.X, z); !near(got, best, 0.02) {
		t.Errorf("the vine scores %.3f, and the truth %.3f", got, best)
	}
}

func TestStoredVine(t *testing.T) {
	truth := copulatest.RandomVine(4, true, 8)
	fitted := fitVine(t, drawData(truth, 400, 1), copula.VineOptions{})
	stored, err := json.Marshal(fitted)
	if err != nil {
		t.Fatal(err)
	}
	for name, damage := range map[string]func(v *copula.Vine){
		"nothing":    func(*copula.Vine) {},
		"targets":    func(v *copula.Vine) { v.Targets++ },
		"covariates": func(v *copula.Vine) { v.Covariates-- },
		"pair":       func(v *copula.Vine) { v.Edges[0].Pair = v.Edges[1].Pair },
		"given":      func(v *copula.Vine) { v.Edges[5].Given = v.Edges[4].Given },
		"order":      func(v *copula.Vine) { slices.Reverse(v.Edges) },
		"posterior":  func(v *copula.Vine) { v.Edges[0].Posterior.Draws.Count++ },
	} {
		v := new(copula.Vine)
		if err := json.Unmarshal(stored, v); err != nil {
			t.Fatal(err)
		}
		if damage(v); (v.Validate() == nil) != (name == "nothing") || name == "nothing" && shortfallOf(v, fitted) != 0 {
			t.Errorf("with damage to %s, the vine is judged %v", name, v.Validate())
		}
	}
}

func TestFitVineRefusesBadInput(t *testing.T) {
	good := drawData(copulatest.RandomVine(3, false, 9), 50, 1)
	for name, c := range map[string]struct {
		data copula.VineData
		want error
	}{
		"one target":    {copula.VineData{Cells: good.Cells[:1]}, copula.ErrInvalid},
		"short column":  {copula.VineData{Cells: [][]family.Interval{good.Cells[0], good.Cells[1][:20]}}, copula.ErrInvalid},
		"no covariates": {copula.VineData{Cells: good.Cells, Names: good.Names}, copula.ErrInvalid},
		"few rows":      {copula.VineData{Cells: [][]family.Interval{good.Cells[0][:5], good.Cells[1][:5]}}, copula.ErrTooFewRows},
		"twins":         {copula.VineData{Cells: append(good.Cells, good.Cells[1])}, copula.ErrPerfectDependence},
	} {
		if _, err := copula.FitVine(t.Context(), c.data, copula.VineOptions{}); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
