package window

import (
	"math"
	"time"

	"github.com/ogive-project/ogive/online/internal/bykey"
)

const millisecondsPerHour = float64(time.Hour / time.Millisecond)

const (
	// Tolerance is how far a row's time may lie after its arrival and still be
	// real, in milliseconds. A day covers a time that was read in the wrong zone.
	Tolerance = 24 * millisecondsPerHour
	// grace is how far a row may lag without being late, in milliseconds. It
	// allows for producers whose clocks or queues differ.
	grace = millisecondsPerHour
	// clockBlock is the number of rows whose earliest time the stream is taken to
	// have passed. A minimum ignores wild times in the future.
	clockBlock = 64
	// The stream itself has gone back in time when rewindRows rows in a row have
	// been late, and have kept arriving for rewindWait milliseconds. A backfill
	// is over sooner, or has current rows among its own.
	rewindRows = 2000
	rewindWait = millisecondsPerHour
)

// Clock tells late rows from current ones. It is its own stored form. All times
// are in Unix milliseconds.
type Clock struct {
	// Mark is the earliest time in the last full block of current rows, if
	// Marked, and Earliest that among the Rows of the block being filled.
	Mark     float64 `json:"mark"`
	Marked   bool    `json:"marked"`
	Earliest float64 `json:"earliest"`
	Rows     int     `json:"rows"`
	// LateRows counts the rows since the last current one. The first of them
	// arrived at LateSince.
	LateRows  int     `json:"late_rows"`
	LateSince float64 `json:"late_since"`
	// Keys holds the times of each entity's last two current rows.
	Keys bykey.Map[[2]float64] `json:"keys"`
}

// Late takes a row's event time, and its arrival time or 0. It reports whether
// the stream had left that time well behind.
func (c *Clock) Late(at, arrived float64) bool {
	if c.Marked && c.Mark > arrived+Tolerance && arrived != 0 && math.Abs(at-arrived) < Tolerance {
		c.Marked, c.Rows = false, 0 // the rows so far came from a clock that was wrong
	}
	if c.Marked && at < c.Mark-grace {
		if c.LateRows++; c.LateRows == 1 {
			c.LateSince = arrived
		} else if c.LateRows >= rewindRows && arrived-c.LateSince > rewindWait {
			*c = Clock{}
		}
		return true
	}
	if c.Rows == 0 || at < c.Earliest {
		c.Earliest = at
	}
	c.LateRows, c.LateSince = 0, 0
	if c.Rows++; c.Rows >= clockBlock {
		c.Mark, c.Marked, c.Rows = c.Earliest, true, 0
	}
	return false
}

// LateFor takes the event time of an entity's row, and whether that is late for
// the stream. It reports whether it is late for the entity too. So a slow
// entity is not late because others are ahead.
func (c *Clock) LateFor(key string, row int64, at float64, late bool) bool {
	known := c.Keys.Row(key) != 0
	last := c.Keys.Use(key, row)
	switch {
	case !known:
		*last = [2]float64{at, at}
	case late && at < min(last[0], last[1])-grace:
		return true
	default:
		*last = [2]float64{last[1], at}
	}
	return false
}
