package fold

import (
	"math"
	"slices"

	"github.com/ogive-project/ogive/batch/feature"
)

const (
	// fewestDistinct is in rows. With fewer, repeats are the nature of the data.
	fewestDistinct = 20
	// A row that repeats this many times more often than the typical one is a
	// common case, such as a closed shop selling nothing, and not a copy.
	commonCase = 8
	// leastNearCopies is a share of the rows. Fewer near-copies could not change
	// the coverage of an interval by more than a point.
	leastNearCopies = 0.02
	// mostSendings is the most times that a row is taken to be sent, on average.
	// Larger sets of rows with one target are groups; see Keys.
	mostSendings = 5
	// copyAgreement is the least share of near-copies that agree in a column
	// which describes the row, and not its sending.
	copyAgreement = 0.97
)

// Originals returns, for each row, the first row of which it is a copy, or
// the row itself. A copy may differ in a few bookkeeping columns, such as a
// time stamp or the number of an attempt.
//
// Equal rows are not always copies. Where the same features also occur with
// other targets, in these rows or often in the table, and discrete says that
// the target's value has probability mass, they are independent draws that
// happened to agree.
func Originals(x *feature.Matrix, y []float64, discrete func(y float64) bool) []int32 {
	type whole struct {
		features int32
		y        float64
	}
	features := firstWithFeatures(x, describingColumns(x, y))
	originals, sizes := make([]int32, len(y)), make([]int32, len(y))
	varied := make([]bool, len(y))
	firsts := map[whole]int32{}
	for i, first := range features {
		originals[i] = first
		if y[i] != y[first] {
			varied[first] = true
			if _, seen := firsts[whole{first, y[i]}]; !seen {
				firsts[whole{first, y[i]}] = int32(i)
			}
			originals[i] = firsts[whole{first, y[i]}]
		}
		sizes[originals[i]]++
	}
	distinct := slices.DeleteFunc(slices.Clone(sizes), func(size int32) bool { return size == 0 })
	slices.Sort(distinct)
	open := leaveTargetOpen(features, y)
	for i, original := range originals {
		chance := (open || varied[features[i]]) && discrete(y[i])
		if chance || len(distinct) < fewestDistinct || sizes[original] > commonCase*distinct[len(distinct)/2] {
			originals[i] = int32(i)
		}
	}
	return originals
}

// leaveTargetOpen reports whether rows with the same features differ in their
// targets at least a tenth as often as unrelated rows do.
func leaveTargetOpen(firsts []int32, y []float64) bool {
	var repeats, differing, unrelated int
	for i, first := range firsts {
		if y[i] != y[(i+len(y)/2)%len(y)] {
			unrelated++
		}
		if int(first) != i {
			repeats++
		}
		if y[i] != y[first] {
			differing++
		}
	}
	return 10*differing*len(y) > unrelated*repeats
}

// firstWithFeatures returns, for each row, the first row with the same values
// in the given columns, going by a 64-bit hash.
func firstWithFeatures(x *feature.Matrix, columns []int) []int32 {
	firsts := make([]int32, x.Rows)
	seen := make(map[uint64]int32, x.Rows)
	for i := range firsts {
		var hash uint64
		row := x.Row(i)
		for _, j := range columns {
			hash = combine(hash, row[j])
		}
		first, ok := seen[hash]
		if !ok {
			first, seen[hash] = int32(i), int32(i)
		}
		firsts[i] = first
	}
	return firsts
}

// describingColumns returns all columns but those in which near-copies differ.
//
// It starts from the rows with equal targets, and adds the finest columns that
// leave enough of them tied, until chance cannot explain the ties. The rows that
// are still tied then show in which columns copies agree.
func describingColumns(x *feature.Matrix, y []float64) []int {
	rows, hashes := make([]int32, len(y)), make([]uint64, len(y))
	for i := range rows {
		rows[i], hashes[i] = int32(i), math.Float64bits(y[i]+0)
	}
	chances, all := columnsByChance(x, rows)
	t, enough := newTies(rows, hashes), max(int(leastNearCopies*float64(len(y))), fewestDistinct/2)
	byChance := t.pairs
	for _, j := range all {
		if len(t.repeats) < enough || t.pairs >= 2*beyondChance*byChance {
			break
		}
		if finer := t.and(x, j); len(finer.repeats) >= enough {
			t, byChance = finer, byChance*chances[j]
		}
	}
	if len(t.repeats) < enough || t.pairs < beyondChance*byChance || len(t.rows) > mostSendings*(len(t.rows)-len(t.repeats)) {
		return all
	}
	describing := slices.DeleteFunc(slices.Clone(all), func(j int) bool {
		share, _ := t.agreement(x, j)
		return share < copyAgreement*t.purity(byChance)
	})
	// A time stamp becomes several columns, so three may differ however few agree.
	if differing := len(all) - len(describing); differing == 0 || differing > max(len(describing), 3) || !tiesAreExact(firstWithFeatures(x, describing), y) {
		return all
	}
	return describing
}

// purity returns the share of the tied pairs that chance does not explain.
func (t ties) purity(byChance float64) float64 { return 1 - byChance/t.pairs }

// tiesAreExact reports whether rows with the same features have equal targets
// far more often than neighbouring ones. Where the features merely predict the
// target well, the two are about as common.
func tiesAreExact(firsts []int32, y []float64) bool {
	values := slices.Compact(slices.Sorted(slices.Values(y)))
	counts := map[[2]int32]int{}
	var equal, neighbouring int
	for i, first := range firsts {
		at, _ := slices.BinarySearch(values, y[i])
		rank := int32(at)
		equal += counts[[2]int32{first, rank}]
		neighbouring += counts[[2]int32{first, rank - 1}] + counts[[2]int32{first, rank + 1}]
		counts[[2]int32{first, rank}]++
	}
	return 2*equal >= beyondChance*neighbouring
}
