package history

import (
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"
)

// Grid lays an entity's rows out by age: the number of steps by which each
// precedes the latest. It keeps its memory from one use to the next.
type Grid struct {
	series *Series
	rows   int
	// ages has the age of each row, from the latest back. It is not filled in if
	// the rows are even, with one to each step.
	ages []int32
	even bool
	// steps is the number of ages, and period that after which values repeat.
	steps, period int
	counts        []int32
}

// Set lays out the first so many rows of s, over at most reach steps. cycles
// holds the lengths of the seasons, rising. Whole cycles of the longest are cut
// out of a gap, so that the rows before it stay in reach and in phase.
func (g *Grid) Set(c Clock, s *Series, rows, reach int, cycles []int) {
	g.series, g.rows, g.ages, g.steps, g.even, g.period = s, rows, g.ages[:0], 0, false, 1
	if rows == 0 {
		return
	}
	longest := 1
	if len(cycles) > 0 {
		g.period, longest = cycles[0], cycles[len(cycles)-1]
	}
	origin := s.Time(rows - 1)
	if s.times == nil && s.stride > 0 && (!c.Regular() || s.stride == c.Duration.Microseconds() && (c.Zone == time.UTC || s.stride >= Day)) {
		g.even, g.steps = true, min(rows, reach)
		return
	}
	ruler := newRuler(c, origin)
	age, cut := 0, 0
	for i := rows - 1; i >= 0; i-- {
		next := age
		if c.Regular() {
			next = ruler.age(s.Time(i)) - cut
		} else if i < rows-1 && s.Time(i) != s.Time(i+1) {
			next++
		}
		if missing := next - age - 1; missing >= longest {
			cut += missing - missing%longest
			next -= missing - missing%longest
		}
		if age = max(next, 0); age >= reach {
			break
		}
		g.ages, g.steps = append(g.ages, int32(age)), max(g.steps, age+1)
	}
}

// ruler finds the ages of ever earlier times.
type ruler struct {
	BackwardClock
	origin, originOffset int64
	rate                 float64 // steps a microsecond
}

func newRuler(c Clock, origin int64) ruler {
	return ruler{BackwardClock: c.Backward(), origin: origin, rate: 1 / float64(c.Span()), originOffset: c.offset(origin)}
}

// recentHours is how far back ages go by elapsed time. Before that they go by
// the wall clock, so that a daily rhythm keeps its phase over a change of
// daylight saving, while the latest rows stay one step apart.
const recentHours = 12

func (r *ruler) age(at int64) int {
	if r.clock.BusinessDays > 0 {
		days := businessDay(int(floorDiv(r.origin+r.originOffset, Day))) - businessDay(r.Date(at))
		return int(float64(days)/float64(r.clock.BusinessDays) + 0.5)
	}
	elapsed := r.origin - at
	if elapsed > recentHours*Hour {
		elapsed += r.originOffset - r.offsetAt(at)
	}
	return int(float64(elapsed)*r.rate + 0.5)
}

// Origin is the time of the latest row. The grid must have one.
func (g *Grid) Origin() int64 { return g.series.Time(g.rows - 1) }

// Values returns a column by age, in dst's memory and over at most reach steps,
// with NaN where it has no value. Rows of one age are averaged. adjust, unless
// nil, may change each value by its time, and is given the latest first.
func (g *Grid) Values(dst []float64, column, reach int, adjust func(at int64, v float64) float64) []float64 {
	s, n := g.series, min(g.steps, reach)
	dst = slices.Grow(dst[:0], n)[:n]
	if g.even {
		values, at := s.values, (g.rows-1)*s.width+column
		for age := range dst {
			dst[age], at = values[at], at-s.width
		}
		for age := 0; adjust != nil && age < n; age++ {
			dst[age] = adjust(s.Time(g.rows-1-age), dst[age])
		}
		return dst
	}
	g.counts = slices.Grow(g.counts[:0], n)[:n]
	clear(g.counts)
	for age := range dst {
		dst[age] = math.NaN()
	}
	for k, age := range g.ages {
		if int(age) >= n {
			break
		}
		v := s.values[(g.rows-1-k)*s.width+column]
		if adjust != nil {
			v = adjust(s.Time(g.rows-1-k), v)
		}
		if math.IsNaN(v) {
			continue
		}
		if g.counts[age]++; g.counts[age] > 1 {
			v = dst[age] + (v-dst[age])/float64(g.counts[age])
		}
		dst[age] = v
	}
	return dst
}

// Fill replaces each NaN among values by age. It takes the value one short
// cycle earlier, moved by half of how the last known value differed from its
// own such value. Ages before the first known value are cut off.
func (g *Grid) Fill(values []float64) []float64 {
	if !math.IsNaN(floats.Sum(values)) { // a sum is several times quicker than a search
		return values
	}
	n := len(values)
	for n > 0 && math.IsNaN(values[n-1]) {
		n--
	}
	values = values[:n]
	for age := n - 2; age >= 0; age-- {
		if !math.IsNaN(values[age]) {
			continue
		}
		if values[age] = values[age+1]; g.period > 1 && age+1+g.period < n {
			earlier := values[age+g.period]
			moved := earlier + (values[age+1]-values[age+1+g.period])/2
			// Staying between two values that were seen keeps any bound.
			values[age] = min(max(moved, min(earlier, values[age+1])), max(earlier, values[age+1]))
		}
	}
	return values
}
