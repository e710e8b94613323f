package fold

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ogive-project/ogive/batch/feature"
)

func numbered(n int, first int64) (rows []int32, numbers []int64) {
	for i := range n {
		rows, numbers = append(rows, int32(i)), append(numbers, first+int64(i))
	}
	return rows, numbers
}

func TestSplitsPartitionTheRows(t *testing.T) {
	rows, numbers := numbered(1000, 12345)
	s := Scheme{Folds: 5, Block: 1, Probes: 0.2, Seed: 3}
	whole := s.Splits(rows, numbers)
	for k, split := range whole {
		all := slices.Sorted(slices.Values(slices.Concat(split.Train, split.Valid)))
		if !slices.Equal(all, rows) || split.Own < 199 || split.Own > 201 || split.Probes < 20 || split.Probes > 60 {
			t.Errorf("fold %d has %d rows, %d of its own and %d probes", k, len(all), split.Own, split.Probes)
		}
	}
	thinned := Thin(whole, func(row int32) bool { return row < 100 })
	for _, splits := range [][]Split{whole, thinned} {
		for k, split := range splits {
			if next := splits[(k+1)%s.Folds]; !slices.Equal(split.Valid[:split.Probes], next.Valid[next.Own:]) {
				t.Errorf("the fold after %d does not hold out its probes", k)
			}
		}
	}
	if kept := thinned[0].Valid[thinned[0].Probes:thinned[0].Own]; len(kept) == 0 || slices.Max(kept) >= 100 {
		t.Errorf("thinning kept the rows %v", kept)
	}
}

func TestFoldsFollowNoPeriod(t *testing.T) {
	s := Scheme{Folds: 5, Block: 1}
	var counts [5]int
	for week := range int64(1000) {
		counts[s.Of(5*week)]++
	}
	if slices.Min(counts[:]) < 160 {
		t.Errorf("every fifth row falls in the folds %v times", counts)
	}
}

func TestGapsUnbalanceBlocks(t *testing.T) {
	rows, numbers := numbered(300, 0)
	balanced := func() bool {
		return Balanced(Scheme{Folds: 5, Block: BlockFor(numbers[299]+1, 5)}.Splits(rows, numbers))
	}
	before := balanced()
	if numbers[299] = 1 << 30; !before || balanced() {
		t.Errorf("balanced without a gap: %v; with one: %v", before, balanced())
	}
}

func TestSerial(t *testing.T) {
	for _, c := range []struct {
		lag    int
		memory float64
	}{{1, 0}, {1, 0.3}, {7, 0.3}} {
		rng, values := rand.New(rand.NewPCG(1, 2)), make([]float64, 2000)
		for i := c.lag; i < len(values); i++ {
			values[i] = c.memory*values[i-c.lag] + rng.NormFloat64()
		}
		if got := Serial(values); got != (c.memory > 0) {
			t.Errorf("a memory of %v at lag %d gives %v", c.memory, c.lag, got)
		}
	}
}

func TestOriginalsTellCopiesFromChance(t *testing.T) {
	const distinct = 30
	x := &feature.Matrix{Levels: []int{0}}
	var y []float64
	add := func(value float32, target float64) {
		x.Values, y, x.Rows = append(x.Values, value), append(y, target), x.Rows+1
	}
	for i := range 2 * distinct {
		add(float32(i%distinct), float64(i%distinct))
	}
	add(5, 2) // shows that the features 5 leave the target open
	add(5, 5)
	add(3, 3)
	check := func(discrete bool, want ...int32) {
		t.Helper()
		if got := Originals(x, y, func(float64) bool { return discrete })[2*distinct:][:3]; !slices.Equal(got, want) {
			t.Errorf("%d rows, discrete = %v: the originals are %v, not %v", x.Rows, discrete, got, want)
		}
	}
	check(false, 60, 5, 3)
	check(true, 60, 61, 3)
	for i := range 10 {
		add(float32(10+i), -1) // now it is common
	}
	check(true, 60, 61, 62)
}

func ExampleScheme() {
	s := Scheme{Folds: 5, Block: 100}
	fmt.Println(s.Of(300) == s.Of(399), s.Of(399) == s.Of(400))
	// Output: true false
}

func TestKeysAreColumnsThatRepeatTogether(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	// Two whole numbers belong to a customer. A third, and a rounded one, do not.
	var customers [100][2]float32
	for i := range customers {
		customers[i] = [2]float32{float32(rng.IntN(40)), float32(rng.IntN(40))}
	}
	rows, _ := numbered(2000, 0)
	grouped, plain := &feature.Matrix{Rows: 2000, Levels: make([]int, 4)}, &feature.Matrix{Rows: 2000, Levels: make([]int, 4)}
	for range rows {
		c := customers[rng.IntN(len(customers))]
		grouped.Values = append(grouped.Values, float32(rng.IntN(7)), c[0], float32(rng.IntN(500)), c[1])
		plain.Values = append(plain.Values, float32(rng.IntN(7)), float32(rng.IntN(40)), float32(rng.IntN(500)), float32(rng.IntN(40)))
	}
	if keys := Keys(grouped, rows); len(keys) != 1 || !slices.Equal(slices.Sorted(slices.Values(keys[0])), []int{1, 3}) {
		t.Errorf("the keys are %v, not the columns 1 and 3", keys)
	}
	if keys := Keys(plain, rows); keys != nil {
		t.Errorf("independent columns give the keys %v", keys)
	}
}

func TestAGoodPredictorMakesNoNearCopies(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	x := &feature.Matrix{Rows: 2000, Levels: make([]int, 2)}
	var y []float64
	for range x.Rows {
		size := rng.IntN(300)
		x.Values, y = append(x.Values, float32(size), rng.Float32()), append(y, float64(100*size+rng.IntN(20)))
	}
	for row, original := range Originals(x, y, func(float64) bool { return false }) {
		if int(original) != row {
			t.Fatalf("row %d is taken for a copy of row %d", row, original)
		}
	}
}
