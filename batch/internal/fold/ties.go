package fold

import (
	"cmp"
	"math"
	"slices"

	"github.com/ogive-project/ogive/batch/feature"
)

const (
	// chanceRows is how many rows estimate a column's chance of a tie. Their half
	// a million pairs resolve chances down to about 1e-5.
	chanceRows = 1024
	// comparedPairs is how many pairs of tied rows are compared in a column,
	// which measures their agreement to about 0.01.
	comparedPairs = 2048
	// beyondChance is how many times more pairs must be tied than independent
	// columns would tie, so that at least 80% of the pairs are no accident.
	beyondChance = 5
)

// combine adds a value to a hash. Stored models hold such hashes, so it must not change.
func combine(hash uint64, v float32) uint64 {
	return (hash ^ hash>>29 + uint64(bitsOf(v)) + 1) * 0x9e3779b97f4a7c15
}

// bitsOf gives equal values, and all missing ones, the same bits.
func bitsOf(v float32) uint32 {
	if v != v {
		return math.MaxUint32
	}
	return math.Float32bits(v + 0)
}

// columnsByChance returns, by column, the probability that two of the rows are
// tied in it. It also lists the columns, with the least probability first.
func columnsByChance(x *feature.Matrix, rows []int32) (chances []float64, order []int) {
	values := make([]uint32, min(len(rows), chanceRows))
	for j := range x.Levels {
		for i := range values {
			values[i] = bitsOf(x.Row(int(rows[i*len(rows)/len(values)]))[j])
		}
		slices.Sort(values)
		pairs, run := 0, 0
		for i := 1; i < len(values); i++ {
			if run++; values[i] != values[i-1] {
				run = 0
			}
			pairs += run
		}
		chances, order = append(chances, 2*float64(pairs)/float64(max(len(values)*(len(values)-1), 1))), append(order, j)
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(chances[a], chances[b]) })
	return chances, order
}

// ties holds the rows that have the same values as some other row, in the
// columns compared so far.
type ties struct {
	rows   []int32
	hashes []uint64
	// pairs counts all pairs of tied rows.
	pairs float64
	// repeats pairs each row but the first of its kind with the one before it.
	repeats [][2]int32
}

// newTies finds the ties among rows, given their hashes.
func newTies(rows []int32, hashes []uint64) (t ties) {
	type seen struct{ last, count int32 }
	kinds := make(map[uint64]seen, len(rows))
	tied := make([]bool, len(rows))
	for i, hash := range hashes {
		kind := kinds[hash]
		if kind.count > 0 {
			t.pairs, t.repeats = t.pairs+float64(kind.count), append(t.repeats, [2]int32{rows[kind.last], rows[i]})
			tied[i], tied[kind.last] = true, true
		}
		kinds[hash] = seen{int32(i), kind.count + 1}
	}
	for i, row := range rows {
		if tied[i] {
			t.rows, t.hashes = append(t.rows, row), append(t.hashes, hashes[i])
		}
	}
	return t
}

// and returns the ties that hold in one more column.
func (t ties) and(x *feature.Matrix, column int) ties {
	hashes := make([]uint64, len(t.rows))
	for i, row := range t.rows {
		hashes[i] = combine(t.hashes[i], x.Row(int(row))[column])
	}
	return newTies(t.rows, hashes)
}

// agreement returns the share of the tied pairs that are tied in a column too,
// and the number of pairs that it compared.
func (t ties) agreement(x *feature.Matrix, column int) (share, compared float64) {
	n, agreeing := min(len(t.repeats), comparedPairs), 0
	for i := range n {
		pair := t.repeats[i*len(t.repeats)/n]
		if bitsOf(x.Row(int(pair[0]))[column]) == bitsOf(x.Row(int(pair[1]))[column]) {
			agreeing++
		}
	}
	return float64(agreeing) / float64(n), float64(n)
}
