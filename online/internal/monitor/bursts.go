package monitor

import (
	"math"
	"slices"

	"github.com/ogive-project/ogive/schemas"
)

const (
	// maxSetAside bounds the rows of past bursts that are remembered. The oldest
	// are learned after all, if the window still holds them.
	maxSetAside = 20_000
	// Once the window holds recurring bursts, keptRows of each stay in. One that
	// the features foretell is then learned in time, and stops being a burst.
	recurring = 4
	keptRows  = 2
	// recurringRows is the longest gap between an entity's recurring bursts: over a
	// week of rows that come every five minutes.
	recurringRows = 2500
	// maxShare is the share of the window past which outliers are the rule.
	maxShare = 0.25
)

// setAside remembers the outliers of a burst that has passed. A 0 follows them.
func (m *Monitor) setAside(rows []int64) {
	if len(rows) == 0 {
		return
	}
	a := &m.Alerts
	a.SetAside = append(append(a.SetAside, rows...), 0)
	a.SetAside = a.SetAside[max(len(a.SetAside)-maxSetAside, 0):]
	m.Drift.passed(rows[0], rows[len(rows)-1])
}

// recurs counts a burst of the entity, and reports whether they have become regular.
func (e *entity) recurs() bool {
	if e.Rows-e.BurstAt > recurringRows {
		e.Bursts = 0
	}
	e.Bursts, e.BurstAt = e.Bursts+1, e.Rows
	return e.Bursts >= recurring
}

// Passed returns the numbers, rising, of the rows that their entities' histories
// should forget: the outliers of the bursts that have recovered since the last
// call. Call it after each message.
func (m *Monitor) Passed() []int64 {
	rows := m.Alerts.passed
	m.Alerts.passed = nil
	slices.Sort(rows)
	return rows
}

// bursts returns the row numbers of each burst, past or under way.
func (m *Monitor) bursts() (bursts [][]int64) {
	for rest := m.Alerts.SetAside; len(rest) > 0; {
		end := slices.Index(rest, 0)
		if end < 0 {
			break
		}
		bursts, rest = append(bursts, rest[:end]), rest[end+1:]
	}
	for _, e := range m.Entities.List {
		for k := range e.Targets {
			if t := &e.Targets[k]; t.Open != nil && t.Watch.Run.Burst() {
				bursts = append(bursts, t.Outliers)
			}
		}
	}
	return bursts
}

// SetAside returns the positions, rising, of the rows that a fit should leave
// out: the outliers of incidents that were bursts. The table's rows have the
// given numbers, which rise.
func (m *Monitor) SetAside(spec *schemas.Spec, t *schemas.Table, numbers []int64) []int {
	var bursts [][]int
	for _, burst := range m.bursts() {
		var rows []int
		for _, number := range burst {
			if i, held := slices.BinarySearch(numbers, number); held {
				rows = append(rows, i)
			}
		}
		if slices.Sort(rows); len(rows) > 0 && !explained(spec, t, rows) {
			bursts = append(bursts, rows)
		}
	}
	var rows []int
	for _, burst := range bursts {
		if len(bursts) >= recurring {
			burst = burst[min(keptRows, len(burst)):]
		}
		rows = append(rows, burst...)
	}
	slices.Sort(rows)
	if rows = slices.Compact(rows); float64(len(rows)) > maxShare*float64(len(numbers)) {
		return nil
	}
	return rows
}

// explained reports whether some feature sets the rows apart. They are then no
// fault, but a new case to learn, such as the first rows of a new category.
func explained(spec *schemas.Spec, t *schemas.Table, rows []int) bool {
	for k := range t.Columns {
		if c := &t.Columns[k]; spec.Offers(c.Name) && setsApart(c, t.Rows, rows) {
			return true
		}
	}
	return false
}

// setsApart reports whether the value in the middle of a burst is a number well
// beyond all those outside it, or fills half the burst and is no commoner outside.
func setsApart(c *schemas.Column, length int, burst []int) bool {
	v, inside := c.Value(burst[len(burst)/2]), 0
	for _, i := range burst {
		if c.Value(i) == v {
			inside++
		}
	}
	common, outside := 2*inside >= len(burst), 0
	beyond, lo, hi := v.Kind == schemas.Number, math.Inf(1), math.Inf(-1)
	for i := 0; i < length && (common || beyond); i++ {
		if len(burst) > 0 && burst[0] == i {
			burst = burst[1:]
			continue
		}
		other := c.Value(i)
		if other == v {
			outside++
		}
		if other.Kind == schemas.Number {
			lo, hi = min(lo, other.Number), max(hi, other.Number)
		}
		margin := max(hi-lo, 0) / 4
		common, beyond = common && outside <= inside, beyond && (v.Number < lo-margin || v.Number > hi+margin)
	}
	return common || beyond
}
