package fold

import (
	"math"
	"math/bits"

	"gonum.org/v1/gonum/stat"
)

// longestLag allows for several series whose rows take turns.
const longestLag = 24

// Serial reports whether values are like those shortly before them, by more
// than chance and by enough to matter. They should have light tails.
func Serial(values []float64) bool {
	n := len(values)
	for lag := 1; lag <= min(longestLag, n/8); lag++ {
		chance := 4.0
		if lag == 1 {
			chance = 3
		}
		if stat.Correlation(values[lag:], values[:n-lag], nil) > max(0.1, chance/math.Sqrt(float64(n))) {
			return true
		}
	}
	return false
}

// BlockFor returns a block length for serially dependent rows whose numbers
// span the given range. It leaves each fold 6 to 12 blocks: long enough to
// outlast the dependence, and numerous enough for every fold to see every season.
func BlockFor(span int64, folds int) int64 {
	return 1 << (bits.Len64(uint64(max(span/int64(6*folds), 1))) - 1)
}
