package schemas

import (
	"slices"
	"strings"
)

// MergeCases returns the table with one column for each field that its rows
// spell in several cases, under the first spelling. Two spellings stay apart if
// some row has both, or if they match a name in except. The result may share t's memory.
func (t *Table) MergeCases(except Names) *Table {
	merged, firsts := t, make(map[string]int, len(t.Columns))
	var dropped []string
	for j := range t.Columns {
		later := &t.Columns[j]
		folded := strings.ToLower(later.Name)
		i, seen := firsts[folded]
		if !seen {
			firsts[folded] = j
			continue
		}
		if except.Has(later.Name) {
			continue
		}
		if joined, ok := join(&merged.Columns[i], later); ok {
			if merged == t {
				merged = t.Slice(0, t.Rows)
			}
			merged.Columns[i], dropped = joined, append(dropped, later.Name)
		}
	}
	if merged != t {
		merged.Columns = slices.DeleteFunc(merged.Columns, func(c Column) bool { return slices.Contains(dropped, c.Name) })
	}
	return merged
}

// join returns a column with the values of both, unless a row has a value in each.
func join(a, b *Column) (Column, bool) {
	joined := Column{Name: a.Name}
	for i := range a.Numbers {
		v, other := a.Value(i), b.Value(i)
		if v.Kind == Missing {
			v = other
		} else if other.Kind != Missing {
			return Column{}, false
		}
		joined.Append(v)
	}
	return joined, true
}
