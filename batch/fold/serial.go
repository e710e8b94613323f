package fold

import (
	"math"
	"math/bits"

	"gonum.org/v1/gonum/stat"
)

// Serial reports whether neighbouring values are alike, by more than chance
// and by enough to matter. The values should have light tails, as ranks do.
func Serial(values []float64) bool {
	n := len(values)
	return n > 2 && stat.Correlation(values[1:], values[:n-1], nil) > max(0.1, 3/math.Sqrt(float64(n)))
}

// BlockFor returns a block length for serially dependent rows whose numbers
// span the given range. It leaves each fold 6 to 12 blocks: long enough to
// outlast the dependence, and numerous enough for every fold to see every season.
func BlockFor(span int64, folds int) int64 {
	return 1 << (bits.Len64(uint64(max(span/int64(6*folds), 1))) - 1)
}
