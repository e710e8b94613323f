package anchor

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
)

func normals(n int) []float64 {
	rng, values := rand.New(rand.NewPCG(uint64(n), 1)), make([]float64, n)
	for i := range values {
		values[i] = rng.NormFloat64()
	}
	return values
}

func TestMedianAndSpread(t *testing.T) {
	for n := 1; n <= maxCycles; n++ {
		sorted := slices.Sorted(slices.Values(normals(n)))
		want, distance := (sorted[(n-1)/2]+sorted[n/2])/2, 0.0
		for _, v := range sorted {
			distance += math.Abs(v-want) / float64(max(n-1, 1))
		}
		if median, spread := medianAndSpread(normals(n)); median != want || math.Abs(spread-distance) > 1e-12 {
			t.Errorf("%d values have the median %v and the spread %v, want %v and %v", n, median, spread, want, distance)
		}
	}
}

func TestResidualsAreAboutTheMeanOfPastCycles(t *testing.T) {
	var w Window
	w.Set(normals(900), []Season{{7, slowCycles}, {365.25, maxCycles}})
	w.extend(600)
	for k, s := range w.seasons {
		for p, depth := range [profiles]int{1, fastCycles, s.Cycles} {
			b := &w.bases[1+profiles*k+p]
			for age, got := range b.residuals {
				var past []float64
				for cycles := 1; cycles <= depth && age+s.lag(cycles)+s.blur < len(w.y); cycles++ {
					past = append(past, w.y[age+s.lag(cycles)-s.blur:][:2*s.blur+1]...)
				}
				if want := w.y[age] - stat.Mean(past, nil); !(math.Abs(got-want) < 1e-12 && math.Abs(b.sums[age+1]-b.sums[age]-want) < 1e-12) {
					t.Fatalf("season %d, profile %d, age %d: the residual is %v, want %v", k, p, age, got, want)
				}
			}
		}
	}
}

func TestOnlyLoneWildValuesAreDropped(t *testing.T) {
	for wild, dropped := range map[int]bool{1: true, maxGlitches: true, maxGlitches + 1: false} {
		values := normals(500)
		for k := range wild {
			values[100+k] = -9999
		}
		var w Window
		if w.Set(values, nil); (math.Abs(w.last+w.mean) < 1) != dropped {
			t.Errorf("with %d wild values the mean is %v", wild, w.last+w.mean)
		}
	}
}
