package forecast

import (
	"math"

	"github.com/ogive-project/ogive/batch/internal/history"
)

// SeasonalNaive returns the mean and the standard deviation of the seasonal
// naive forecast of target k at a time, from the rows of s before it: the value
// one cycle of the shortest season earlier, or the last value if there is none.
// The deviation is that of its past errors, and grows with the root of the
// number of cycles ahead. It reports false without the rows for one such error.
func (m *Model) SeasonalNaive(s *history.Series, at int64, k int) (mean, sd float64, ok bool) {
	rows := s.Before(at)
	if rows == 0 {
		return 0, 0, false
	}
	var grid history.Grid
	grid.Set(m.clock, s, rows, m.Reach, m.cycles)
	y, period := grid.Fill(grid.Values(nil, k, m.Reach, nil)), 1
	if len(m.cycles) > 0 && m.cycles[0] < len(y) {
		period = m.cycles[0]
	}
	if len(y) <= period {
		return 0, 0, false
	}
	var squares float64
	for age, v := range y[period:] {
		squares += (y[age] - v) * (y[age] - v)
	}
	phase := m.clock.Lead(grid.Origin(), at, m.gapOf(s, rows)).Phase
	cycles := (phase + period - 1) / period
	return y[cycles*period-phase], max(math.Sqrt(squares/float64(len(y)-period)*float64(cycles)), 1e-6*m.Targets[k].Unit), true
}
