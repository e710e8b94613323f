package forecast

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/ogive-project/ogive/batch/internal/history"
	"github.com/ogive-project/ogive/batch/internal/history/anchor"
)

// minDateDays is the span that dates need: two of each day of the month.
const minDateDays = 62

// findDates looks for recurring dates in a target that is never negative. Each
// row is compared with those one and two weeks to either side.
func (f *fitter) findDates(k int) {
	m, t := f.model, &f.model.Targets[k]
	span := m.clock.Span()
	if !m.clock.Regular() || span > history.Week || t.Support.Lower.At < 0 || !math.IsInf(t.Support.Upper.At, 1) && !t.Support.Upper.Hard {
		return
	}
	week := int(math.Round(float64(history.Week) / float64(span)))
	type sums struct{ values, usual float64 }
	days := make(map[int]sums)
	for _, e := range evenly(len(f.series), seasonEntities) {
		s := f.series[e]
		var size float64
		for i := range s.Len() {
			if v := s.Row(i)[k]; v > 0 {
				size += v / float64(s.Len())
			}
		}
		for i := 2 * week; size > 0 && i+2*week < s.Len(); i += 1 + week/200 {
			var around [4]float64
			for j, weeks := range [4]int64{-2, -1, 1, 2} {
				// Half a step allows for jitter and for daylight saving.
				at := s.Time(i) + weeks*int64(week)*span
				near := min(s.Before(at-span/2), s.Len()-1)
				if around[j] = s.Row(near)[k]; s.Time(near) > at+span/2 {
					around[j] = math.NaN()
				}
			}
			sum := around[0] + around[1] + around[2] + around[3]
			usual := (sum - slices.Min(around[:]) - slices.Max(around[:])) / 2
			if day, v := m.clock.Date(s.Time(i)), s.Row(i)[k]; !math.IsNaN(v + usual) {
				days[day] = sums{days[day].values + v/size, days[day].usual + usual/size}
			}
		}
	}
	var effects []anchor.DayEffect
	for _, day := range slices.Sorted(maps.Keys(days)) {
		if d := days[day]; d.usual > 0 {
			const most = 4 // times the usual value, so that one spike makes no rule
			effects = append(effects, anchor.DayEffect{Day: day, Effect: min(d.values/d.usual, most)})
		}
	}
	if len(effects) == 0 || effects[len(effects)-1].Day-effects[0].Day < minDateDays {
		return
	}
	// Skewed values exceed the middle of their neighbours on an ordinary day too.
	sorted := slices.SortedFunc(slices.Values(effects), func(a, b anchor.DayEffect) int { return cmp.Compare(a.Effect, b.Effect) })
	if ordinary := sorted[len(sorted)/2].Effect; ordinary > 0 {
		for i := range effects {
			effects[i].Effect = effects[i].Effect/ordinary - 1
		}
		t.Dates = anchor.FindDates(effects, max(int(span/history.Day), 1))
	}
}
