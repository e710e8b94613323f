package fold

import (
	"math"
	"slices"

	"github.com/ogive-project/ogive/batch/feature"
)

const (
	// With fewer distinct rows than this, repeats are the nature of the data.
	fewestDistinct = 20
	// A row that repeats this many times more often than the typical one is a
	// common case, such as a closed shop selling nothing, and not a copy.
	commonCase = 8
)

// Originals returns, for each row, the first row of which it is a copy, or
// the row itself.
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
	features := firstWithFeatures(x)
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

// firstWithFeatures returns, for each row, the first row with the same
// features, going by a 64-bit hash.
func firstWithFeatures(x *feature.Matrix) []int32 {
	firsts := make([]int32, x.Rows)
	seen := make(map[uint64]int32, x.Rows)
	for i := range firsts {
		var hash uint64
		for _, v := range x.Row(i) {
			hash = (hash ^ hash>>29 + uint64(math.Float32bits(v)) + 1) * 0x9e3779b97f4a7c15
		}
		first, ok := seen[hash]
		if !ok {
			first, seen[hash] = int32(i), int32(i)
		}
		firsts[i] = first
	}
	return firsts
}
