package family

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat"
)

func must(t testing.TB, kind Kind, rotation int, nu float64) *Family {
	f, err := New(kind, rotation, nu)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// eachFamily runs a subtest for every kind and rotation.
func eachFamily(t *testing.T, test func(t *testing.T, f *Family)) {
	all := []*Family{must(t, Student, 0, MinNu), must(t, Student, 0, MaxNu)}
	for _, kind := range Kinds {
		for rotation := 0; rotation == 0 || kind.Rotates() && rotation < 360; rotation += 90 {
			all = append(all, must(t, kind, rotation, 4.5))
		}
	}
	for _, f := range all {
		t.Run(fmt.Sprint(f.Kind(), f.Rotation(), f.Nu()), func(t *testing.T) { test(t, f) })
	}
}

func one(h func(dst []Prob, tau []float64, u, v []Prob), tau float64, u, v Prob) Prob {
	dst := make([]Prob, 1)
	h(dst, []float64{tau}, []Prob{u}, []Prob{v})
	return dst[0]
}

func logDensity(f *Family, tau float64, u, v Prob) float64 {
	dst := make([]float64, 1)
	f.LogDensity(dst, []float64{tau}, []Prob{u}, []Prob{v})
	return dst[0]
}

func newScores(n int) Scores {
	return Scores{make([]float64, n), make([]float64, n), make([]float64, n), make([]float64, n)}
}

func near(got, want, tolerance float64) bool {
	return math.Abs(got-want) <= tolerance*(1+math.Abs(want))
}

func TestScoreMatchesFiniteDifferences(t *testing.T) {
	const n, step = 150, 1e-6 // more than two blocks
	eachFamily(t, func(t *testing.T, f *Family) {
		rng := rand.New(rand.NewPCG(1, 2))
		tau, z1, z2 := make([]float64, n), make([]float64, n), make([]float64, n)
		for i := range tau {
			tau[i], z1[i], z2[i] = 1.9*(rng.Float64()-0.5), 3*rng.NormFloat64(), 3*rng.NormFloat64()
		}
		out := newScores(n)
		f.Score(out, tau, z1, z2)
		for i := range tau {
			at := func(dt, d1, d2 float64) float64 {
				return logDensity(f, tau[i]+dt, FromScore(z1[i]+d1), FromScore(z2[i]+d2))
			}
			slope := func(dt, d1, d2 float64) float64 { return (at(dt, d1, d2) - at(-dt, -d1, -d2)) / (2 * step) }
			if !near(out.LogDensity[i], at(0, 0, 0), 1e-11) || !near(out.DTau[i], slope(step, 0, 0), 1e-5) ||
				!near(out.DZ1[i], slope(0, step, 0), 1e-5) || !near(out.DZ2[i], slope(0, 0, step), 1e-5) {
				t.Fatalf("τ=%g z=(%g, %g): got %g %g %g %g, want %g %g %g %g", tau[i], z1[i], z2[i],
					out.LogDensity[i], out.DTau[i], out.DZ1[i], out.DZ2[i],
					at(0, 0, 0), slope(step, 0, 0), slope(0, step, 0), slope(0, 0, step))
			}
		}
	})
}

func TestEdgesGiveFiniteAnswers(t *testing.T) {
	scores := []float64{math.Inf(-1), -30, -8, 0, 1, 8, 30, math.Inf(1)}
	eachFamily(t, func(t *testing.T, f *Family) {
		for _, tau := range []float64{-1, -0.5, 0, 1e-14, 0.9, 1} {
			for _, z1 := range scores {
				for _, z2 := range scores {
					u, v, out := FromScore(z1), FromScore(z2), newScores(1)
					f.Score(out, []float64{tau}, []float64{z1}, []float64{z2})
					sum := logDensity(f, tau, u, v) + out.LogDensity[0] + out.DTau[0] + out.DZ1[0] + out.DZ2[0]
					if math.IsNaN(sum) || math.IsInf(sum, 0) {
						t.Fatalf("τ=%g z=(%g, %g): %v", tau, z1, z2, out)
					}
					for _, p := range []Prob{one(f.H1, tau, u, v), one(f.InvH1, tau, u, v)} {
						if !(p.P >= 0 && p.Q >= 0 && near(p.P+p.Q, 1, 1e-14)) {
							t.Fatalf("τ=%g z=(%g, %g): %v is no probability", tau, z1, z2, p)
						}
					}
				}
			}
		}
	})
}

func TestInverseHoldsInBothTails(t *testing.T) {
	scores := []float64{-12, -5, -0.3, 2, 12}
	eachFamily(t, func(t *testing.T, f *Family) {
		for _, tau := range []float64{-0.8, 0, 0.2, 0.97} {
			for _, z1 := range scores {
				for _, z2 := range scores {
					u := FromScore(z1)
					if got := one(f.H1, tau, u, one(f.InvH1, tau, u, FromScore(z2))).Score(); !near(got, z2, 1e-7) {
						t.Errorf("τ=%g z=(%g, %g): came back as %g", tau, z1, z2, got)
					}
				}
			}
		}
	})
}

func TestSamplesAgreeWithTauAndH(t *testing.T) {
	const n = 1000
	eachFamily(t, func(t *testing.T, f *Family) {
		rng := rand.New(rand.NewPCG(3, 4))
		for _, tau := range []float64{-0.6, 0.4} {
			us, vs, below := make([]float64, n), make([]float64, n), 0.0
			for i := range us {
				u, v := f.Sample(rng, tau)
				us[i], vs[i] = u.P, v.P
				// H2 is not the function that the draw inverted.
				if one(f.H2, tau, u, v).P < 0.3 {
					below += 1.0 / n
				}
			}
			// Both tolerances are about four standard errors.
			if got := stat.Kendall(us, vs, nil); math.Abs(got-tau) > 0.08 || math.Abs(below-0.3) > 0.06 {
				t.Errorf("τ=%g: the sample has τ=%g, and %g of it has h below 0.3", tau, got, below)
			}
		}
	})
}

func TestRectanglesTileTheSquare(t *testing.T) {
	cuts := []Prob{At(0), At(1e-30), At(0.2), At(0.21), At(1e-12).Complement(), At(1)}
	eachFamily(t, func(t *testing.T, f *Family) {
		for _, tau := range []float64{-0.99, 0.5} {
			for i := range cuts[1:] {
				u, sum := Interval{cuts[i], cuts[i+1]}, 0.0
				for j := range cuts[1:] {
					sum += f.Rectangle(tau, u, Interval{cuts[j], cuts[j+1]})
				}
				if !near(sum/u.Length(), 1, 1e-8) {
					t.Errorf("τ=%g: the cells over %v sum to %g", tau, u, sum)
				}
			}
		}
	})
}

// These inputs have given wrong or infinite results in other libraries.
func TestKnownHardCases(t *testing.T) {
	survival := must(t, Gumbel, 180, 0)
	if got := logDensity(survival, survival.Tau(63.3), At(0.00212), At(0.00210)); !(got > 0 && got < 20) {
		t.Errorf("rotated Gumbel at θ=63.3 has log density %g", got)
	}
	frank := must(t, Frank, 0, 0)
	// For large θ, τ = 1 − 4/θ + 2π²/(3θ²) to within e^−θ.
	if got, want := frank.Theta(0.966), (2+math.Sqrt(4-0.034*2*math.Pi*math.Pi/3))/0.034; !near(got, want, 1e-12) {
		t.Errorf("Frank at τ=0.966 has θ=%v, want %v", got, want)
	}
	if got, want := must(t, Joe, 0, 0).Tau(2), 2-math.Pi*math.Pi/6; !near(got, want, 1e-14) {
		t.Errorf("Joe at θ=2 has τ=%v, want %v", got, want)
	}
	gumbel := must(t, Gumbel, 0, 0)
	if got := logDensity(gumbel, gumbel.Tau(1), At(0.3), At(0.999)); !near(got, 0, 1e-14) {
		t.Errorf("Gumbel at θ=1 has log density %g", got)
	}
}

func TestOtherSignTurnsTheFamily(t *testing.T) {
	for rotation := 0; rotation < 360; rotation += 90 {
		f, next := must(t, Clayton, rotation, 0), must(t, Clayton, (rotation+90)%360, 0)
		tau := next.Tau(2)
		if f.RotationAt(tau) != next.Rotation() || logDensity(f, tau, At(0.1), At(0.7)) != logDensity(next, tau, At(0.1), At(0.7)) {
			t.Errorf("rotation %d at τ=%g is not rotation %d", rotation, tau, next.Rotation())
		}
	}
}

func TestNewRefusesBadArguments(t *testing.T) {
	for _, c := range []struct {
		kind     Kind
		rotation int
		nu       float64
	}{{Gaussian, 90, 0}, {Joe, 45, 0}, {Student, 0, 1}, {Student, 0, math.NaN()}, {Joe + 1, 0, 0}} {
		if _, err := New(c.kind, c.rotation, c.nu); err == nil {
			t.Errorf("New accepted %v", c)
		}
	}
}

func BenchmarkScore(b *testing.B) {
	const n = 4096
	rng := rand.New(rand.NewPCG(5, 6))
	tau, z1, z2, out := make([]float64, n), make([]float64, n), make([]float64, n), newScores(n)
	for i := range tau {
		tau[i], z1[i], z2[i] = 0.9*rng.Float64(), rng.NormFloat64(), rng.NormFloat64()
	}
	for _, kind := range Kinds {
		f := must(b, kind, 0, 4)
		b.Run(kind.String(), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				f.Score(out, tau, z1, z2)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/point")
		})
	}
}

func Example() {
	clayton, err := New(Clayton, 0, 0)
	if err != nil {
		panic(err)
	}
	const tau = 0.5
	fmt.Printf("θ = %.1f\n", clayton.Theta(tau))
	fmt.Printf("both in their lowest 1%%: %.4f\n", clayton.CDF(tau, At(0.01), At(0.01)))
	fmt.Printf("lower tail dependence: %.3f\n", clayton.Tails(tau)[0][0])
	// Output:
	// θ = 2.0
	// both in their lowest 1%: 0.0071
	// lower tail dependence: 0.707
}

func TestBlockScoresMatchScalarOnes(t *testing.T) {
	for z := -maxScore; z <= maxScore; z += 0.0137 {
		p, b := FromScore(z), &block{n: 1}
		if got := b.scores(side{p: []float64{p.P}, q: []float64{p.Q}})[0]; !near(got, z, 2e-14) {
			t.Fatalf("the score of Φ(%v) is %v", z, got)
		}
	}
}

func TestDensityAndHMatchesItsParts(t *testing.T) {
	const n = 150 // more than two blocks
	eachFamily(t, func(t *testing.T, f *Family) {
		rng := rand.New(rand.NewPCG(1, 2))
		taus, z1, z2 := make([]float64, n), make([]float64, n), make([]float64, n)
		for i := range taus {
			taus[i], z1[i], z2[i] = 1.9*(rng.Float64()-0.5), 3*rng.NormFloat64(), 3*rng.NormFloat64()
		}
		for _, tau := range [][]float64{taus, {0.4}, {-0.4}} {
			var got, want [3][n]float64
			f.DensityAndH(got[0][:], got[1][:], got[2][:], tau, z1, z2)
			f.Score(Scores{LogDensity: want[0][:]}, tau, z1, z2)
			f.H1Score(want[1][:], tau, z1, z2)
			f.Transposed().H1Score(want[2][:], tau, z2, z1)
			if got != want {
				t.Errorf("with %d values of τ from %v, the results differ", len(tau), tau[0])
			}
		}
	})
}
