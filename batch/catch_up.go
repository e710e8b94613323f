package batch

import (
	"slices"
	"time"

	"github.com/ogive-project/ogive/schemas"
)

// CatchUp returns a copy of the model's own state that has also taken in those
// usable rows of t that are later than the latest of their entity. The model is
// not refitted.
func (m *Model) CatchUp(t *schemas.Table) *State {
	s, screened := m.Adopt(nil, nil), m.Screen(t)
	if screened.Times == nil {
		return s
	}
	keys, latest := m.Keys(screened.Table), make(map[string]time.Time)
	rows := slices.DeleteFunc(screened.Usable, func(i int) bool {
		last, known := latest[keys[i]]
		if !known {
			if past := m.Past(s, keys[i], 1); len(past.Times) > 0 {
				last = past.Times[0]
			}
			latest[keys[i]] = last
		}
		return !screened.Times[i].After(last)
	})
	slices.SortStableFunc(rows, func(a, b int) int { return screened.Times[a].Compare(screened.Times[b]) })
	m.Update(s, screened.Table.Take(rows))
	return s
}
