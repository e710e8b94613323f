package window

import (
	"slices"
	"time"
)

// Clock tells late rows from current ones. Its fields are exported to be stored.
type Clock struct {
	// Mark is the earliest time in the last full block of current rows, and
	// Earliest in the block being filled. Minima ignore a wild future.
	Mark, Earliest float64
	Marked         bool
	Rows, LateRun  int
}

const (
	clockBlock = 256
	// grace allows for producers whose clocks or queues differ.
	grace = float64(time.Hour / time.Millisecond)
	// rewindRows late rows in a row mean that the stream itself has gone back.
	rewindRows = 2000
)

// Late takes a row's event time, in Unix milliseconds, and reports whether
// the stream had left that time well behind.
func (c *Clock) Late(at float64) bool {
	if c.Marked && at < c.Mark-grace {
		if c.LateRun++; c.LateRun >= rewindRows {
			*c = Clock{}
		}
		return true
	}
	if c.Rows == 0 || at < c.Earliest {
		c.Earliest = at
	}
	c.LateRun = 0
	if c.Rows++; c.Rows >= clockBlock {
		*c = Clock{Mark: c.Earliest, Marked: true}
	}
	return false
}

// Places takes rows' event times in order of arrival, and returns the position
// of each in time. That is its own position, unless it is late. It is then the
// position at which the stream passed its time, to within a block.
func Places(times []float64) []int {
	var (
		clock  Clock
		marks  []float64 // rising
		starts []int     // where the block of each mark began
		start  int
	)
	places := make([]int, len(times))
	for i, at := range times {
		if clock.Late(at) {
			if k, _ := slices.BinarySearch(marks, at); k > 0 {
				places[i] = starts[k-1]
			}
			continue
		}
		if places[i] = i; clock.Rows == 0 {
			k, _ := slices.BinarySearch(marks, clock.Mark) // short of the end only after a rewind
			marks, starts, start = append(marks[:k], clock.Mark), append(starts[:k], start), i+1
		}
	}
	return places
}
