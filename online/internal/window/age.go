package window

import (
	"math"
	"slices"
	"time"
)

// Age is a window by time. It ends at the latest time that can be believed, so
// neither a late row nor a wild timestamp moves it.
type Age struct {
	Length time.Duration
	// Support is how many rows it takes to believe a jump past the whole window.
	Support int
	// Now is when the last row arrived, or zero if that is unknown.
	Now time.Time
}

// strays is how many rows it takes to believe a smaller jump.
const strays = 8

// Span returns the first and last times inside the window, given the rows'
// times in order of arrival. All are Unix milliseconds; NaN is unknown.
//
// It walks up from the median time and stops at a gap unless enough rows lie
// beyond it, rows are still arriving there, and it is not in the future.
func (a Age) Span(times []float64) (from, to float64) {
	sorted := known(times)
	if len(sorted) == 0 {
		return 0, 0
	}
	length := float64(a.Length) / float64(time.Millisecond)
	future, current := math.Inf(1), math.Inf(1)
	if !a.Now.IsZero() {
		future = float64(a.Now.Add(24 * time.Hour).UnixMilli())
	}
	if latest := known(times[max(len(times)-a.Support, 0):]); len(latest) > 0 {
		current = latest[len(latest)/2]
	}
	i := (len(sorted) - 1) / 2
	// A gap is remarkable only beside the stream's usual step.
	usual := (sorted[i] - sorted[i/2]) / float64(max(i-i/2, 1))
	for ; i+1 < len(sorted); i++ {
		next, beyond := sorted[i+1], len(sorted)-i-1
		gap := next - sorted[i]
		if gap > length && (beyond < a.Support || current < next) ||
			gap > max(length/20, 100*usual) && (beyond < strays || next > future) {
			break
		}
	}
	return sorted[i] - length, sorted[i]
}

func known(times []float64) []float64 {
	sorted := slices.DeleteFunc(slices.Clone(times), math.IsNaN)
	slices.Sort(sorted)
	return sorted
}
