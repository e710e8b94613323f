//go:build !purego

package dist

// sumIntervalsAVX2 is sumIntervals without a lattice, for a positive multiple of intervalLanes intervals.
//
//go:noescape
func sumIntervalsAVX2(errors []float64, points *Point, values *float64, origin, heaviest float64) (first, second float64)
