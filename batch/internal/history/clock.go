package history

import (
	"math"
	"time"

	"github.com/ogive-project/ogive/schemas"
)

// Lengths of time, in microseconds.
const (
	Hour = int64(time.Hour / time.Microsecond)
	Day  = 24 * Hour
	Week = 7 * Day
	// Year is the mean length of a year of the Gregorian calendar.
	Year  = Day * 3652425 / 10000
	month = Year / 12
)

// Clock counts time in the steps of a series. With the zero Spacing the times
// are irregular, and each distinct time is one step.
type Clock struct {
	schemas.Spacing
	Zone *time.Location
}

// Regular reports whether the series has a step.
func (c Clock) Regular() bool { return c.Spacing != schemas.Spacing{} }

// Span is the mean length of a step, or 0 if times are irregular.
func (c Clock) Span() int64 {
	return c.Duration.Microseconds() + int64(c.Months)*month + int64(c.BusinessDays)*Week/5
}

// Time returns an instant on the clock's wall.
func (c Clock) Time(at int64) time.Time { return time.UnixMicro(at).In(c.Zone) }

// Date counts the days from 1970-01-01 to the date on the wall at an instant.
func (c Clock) Date(at int64) int { return int(floorDiv(at+c.offset(at), Day)) }

func (c Clock) offset(at int64) int64 {
	if c.Zone == time.UTC {
		return 0
	}
	_, seconds := c.Time(at).Zone()
	return int64(seconds) * 1e6
}

// BackwardClock reads a clock's wall at ever earlier instants. It looks the zone's
// offset up only where that changes.
type BackwardClock struct {
	clock Clock
	// offset has held since the given instant.
	offset, since int64
}

// Backward returns the clock, ready for any first instant.
func (c Clock) Backward() BackwardClock { return BackwardClock{clock: c, since: math.MaxInt64} }

// Date is [Clock.Date].
func (b *BackwardClock) Date(at int64) int { return int(floorDiv(at+b.offsetAt(at), Day)) }

func (b *BackwardClock) offsetAt(at int64) int64 {
	if at < b.since {
		b.lookUp(at)
	}
	return b.offset
}

func (b *BackwardClock) lookUp(at int64) {
	b.offset, b.since = b.clock.offset(at), math.MinInt64
	if start, _ := b.clock.Time(at).ZoneBounds(); !start.IsZero() {
		b.since = start.UnixMicro()
	}
}

func floorDiv(a, b int64) int64 {
	if a < 0 {
		a -= b - 1
	}
	return a / b
}

// businessDay numbers the weekdays. A weekend has the number of its Friday.
func businessDay(date int) int64 {
	sinceMonday := int64(date) + 3 // 1970-01-01 was a Thursday
	weeks := floorDiv(sinceMonday, 7)
	return 5*weeks + min(sinceMonday-7*weeks, 4)
}

// Steps is the nearest whole number of steps from one time to another, on a
// regular clock.
func (c Clock) Steps(from, to int64) int {
	if c.BusinessDays > 0 {
		return int(math.Round(float64(businessDay(c.Date(to))-businessDay(c.Date(from))) / float64(c.BusinessDays)))
	}
	return int(math.Round(float64(to-from) / float64(c.Span())))
}

// Add returns the time n steps after t, on a regular clock. Days, weeks and
// months keep the time on the wall, and a month's last day stays the last.
func (c Clock) Add(t time.Time, n int) time.Time {
	t = t.In(c.Zone)
	switch span := c.Span(); {
	case c.Months > 0:
		first := t.AddDate(0, 0, 1-t.Day()).AddDate(0, n*c.Months, 0)
		day := daysInMonth(first)
		if t.Day() < daysInMonth(t) {
			day = min(day, t.Day())
		}
		return first.AddDate(0, 0, day-1)
	case c.BusinessDays > 0:
		date := c.Date(t.UnixMicro())
		number := businessDay(date) + int64(n*c.BusinessDays)
		return t.AddDate(0, 0, int(number+2*floorDiv(number, 5))-3-date)
	case span%Day == 0:
		return t.AddDate(0, 0, n*int(span/Day))
	default:
		return c.Time(t.UnixMicro() + int64(n)*span)
	}
}

func daysInMonth(t time.Time) int {
	return time.Date(t.Year(), t.Month()+1, 0, 0, 0, 0, 0, time.UTC).Day()
}

// Lead says how far a question lies after an entity's latest row.
type Lead struct {
	// Steps is at least 1. At irregular times it counts the entity's usual gaps.
	Steps float64
	// Phase is the number of steps by the wall clock, which sets the place in a
	// season. It differs from Steps across a change of daylight saving.
	Phase int
}

// maxLead keeps a wild time's arithmetic within an int32.
const maxLead = 1e9

// gapRows is how many of an entity's latest rows set its usual gap.
const gapRows = 64

// Gap is the usual time between the first so many rows of a series, which have
// irregular times. It is 0 if they all have one time.
func (s *Series) Gap(rows int) float64 {
	distinct, i := 0, rows-1
	for ; i > 0 && distinct < gapRows; i-- {
		if s.Time(i-1) != s.Time(i) {
			distinct++
		}
	}
	if distinct == 0 {
		return 0
	}
	return float64(s.Time(rows-1)-s.Time(i)) / float64(distinct)
}

// Lead returns how far a time lies after an origin. gap is the usual time
// between rows, which only an irregular clock needs.
func (c Clock) Lead(origin, at int64, gap float64) Lead {
	if !c.Regular() {
		steps := min(max(float64(at-origin)/gap, 1), maxLead)
		return Lead{steps, int(steps)}
	}
	steps := min(max(c.Steps(origin, at), 1), maxLead)
	return Lead{float64(steps), max(steps+c.wallShift(origin, at), 1)}
}

// wallShift is how many steps more the wall clock has moved than time itself.
func (c Clock) wallShift(from, to int64) int {
	if c.Zone == time.UTC || c.Span() >= Day {
		return 0
	}
	return int(math.Round(float64(c.offset(to)-c.offset(from)) / float64(c.Span())))
}
