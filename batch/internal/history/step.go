package history

import (
	"math"
	"slices"
	"time"

	"github.com/ogive-project/ogive/schemas"
)

// Rows are a table's rows in order of time, each with its entity.
type Rows struct {
	Times []int64
	// Entity numbers each row's entity, from 0 up to Entities.
	Entity   []int32
	Entities int
	// Y is the first target. It tells a row that was sent twice from another
	// row at the same time.
	Y []float64
}

// Spacing describes the gaps between the rows of each entity.
type Spacing struct {
	// Step is the zero value if the times are irregular.
	Step schemas.Spacing
	// Gap is the median gap between distinct times, or 0 if there is none.
	Gap int64
	// Gaps counts the rows that follow another of their entity. Repeats counts
	// those with the same time as that one and another value.
	Gaps, Repeats int
}

// The shares below are far from both a regular series with jitter and gaps,
// and from arrivals at random, so their exact values matter little.
const (
	// maxRepeats is the share of rows that may repeat a time in a regular series.
	maxRepeats = 0.15
	// jitter is the share of a step by which a gap may miss a whole number of them.
	jitter = 0.2
	// minOnGrid is the share of gaps that must be whole numbers of steps.
	minOnGrid = 0.85
	// minSingle is the share of gaps that must be one step, and minSingleDaily
	// the same for steps of a day or more, where days with no row are common.
	minSingle      = 0.45
	minSingleDaily = 0.15
	// sampledGaps is how many gaps are enough to find the step.
	sampledGaps = 20_000
)

// Unique reports whether an entity has one row to a time, but for a few repeats.
func (s Spacing) Unique() bool { return float64(s.Repeats) <= maxRepeats*float64(s.Gaps+s.Repeats) }

// FindSpacing looks for the step of the rows' series.
func FindSpacing(rows Rows, zone *time.Location) (s Spacing) {
	last := slices.Repeat([]int32{-1}, rows.Entities)
	var gaps []int64
	weekends, stride := 0, len(rows.Times)/sampledGaps+1
	for i, at := range rows.Times {
		before := last[rows.Entity[i]]
		last[rows.Entity[i]] = int32(i)
		switch {
		case before < 0:
		case rows.Times[before] < at:
			if s.Gaps++; s.Gaps%stride == 0 {
				gaps = append(gaps, at-rows.Times[before])
				if day := time.UnixMicro(at).In(zone).Weekday(); day == time.Saturday || day == time.Sunday {
					weekends++
				}
			}
		case rows.Y[before] != rows.Y[i]:
			s.Repeats++
		}
	}
	if len(gaps) == 0 {
		return s
	}
	slices.Sort(gaps)
	s.Gap = gaps[len(gaps)/2]
	step := commonestStep(gaps)
	if !s.Unique() || !fits(gaps, Clock{Spacing: step}.Span()) {
		return s
	}
	// A weekend with no rows shows as a gap of three days.
	if s.Step = step; step.Duration == 24*time.Hour && 100*weekends < len(gaps) && gaps[len(gaps)-1] > 5*Day/2 {
		s.Step = schemas.Spacing{BusinessDays: 1}
	}
	return s
}

// commonestStep returns the step at which the rising gaps cluster most.
func commonestStep(gaps []int64) schemas.Spacing {
	var cluster []int64
	for from, to := 0, 0; from < len(gaps); from++ {
		for to < len(gaps) && float64(gaps[to])*(1-jitter) <= float64(gaps[from])*(1+jitter) {
			to++
		}
		// Long gaps share a cluster more easily, so a shorter one keeps the lead.
		if to-from > len(cluster) && (len(cluster) == 0 || gaps[from] <= cluster[len(cluster)-1] || to-from > 2*len(cluster)) {
			cluster = gaps[from:to]
		}
	}
	gap := cluster[len(cluster)/2]
	spread := cluster[len(cluster)*9/10] - cluster[len(cluster)/10]
	// Four weeks, 13 weeks and 30 days do not vary as months do.
	months, days := (gap+month/2)/month, (gap+Day/2)/Day
	if months > 0 && max(gap-months*month, months*month-gap) < 3*Day && (spread > 2*Hour || days%7 != 0 && days != 30) {
		return schemas.Spacing{Months: int(months)}
	}
	// With jitter, the step is the roundest length within reach.
	for _, unit := range []int64{Day, Hour, 5 * 60e6, 60e6, 5e6, 1e6, 1e5, 1e4, 1e3} {
		if round := (gap + unit/2) / unit * unit; round > 0 && max(gap-round, round-gap) <= spread/4 {
			gap = round
			break
		}
	}
	return schemas.Spacing{Duration: max(time.Duration(gap)*time.Microsecond, time.Millisecond).Round(time.Millisecond)}
}

// fits reports whether gaps are those of a regular series with the given step.
func fits(gaps []int64, step int64) bool {
	var onGrid, single float64
	for _, gap := range gaps {
		steps := float64(gap) / float64(step)
		if whole := math.Round(steps); whole >= 1 && math.Abs(steps-whole) <= 1.5*jitter {
			if onGrid++; whole == 1 {
				single++
			}
		}
	}
	least := minSingle
	if step >= Day {
		least = minSingleDaily
	}
	return onGrid >= minOnGrid*float64(len(gaps)) && single >= least*float64(len(gaps))
}
