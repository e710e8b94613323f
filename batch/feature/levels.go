package feature

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/ogive-project/ogive/schemas"
)

// A column is an id, and no category, if its distinct values are more than a share of all.
const (
	idShare = 0.9
	// namedIDShare holds if its name says so too. Files that each count their
	// rows from 1 repeat an id a few times.
	namedIDShare = 0.25
)

// categoryField keeps the levels that occur twice or more. A level seen once
// says nothing of another row, and leaving it [Unseen] teaches the model what
// to expect of a level that it has never seen.
func categoryField(c *schemas.Column, h hints) (f Field, reason string) {
	counts, present := countLevels(c, h.unspelled)
	share := idShare
	if idName.MatchString(c.Name) {
		share = namedIDShare
	}
	if !h.chosen && float64(len(counts)) > share*float64(present) {
		return f, reasonID
	}
	maps.DeleteFunc(counts, func(_ string, n int) bool { return n < 2 })
	f.Levels = slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b))
	})
	f.Levels, f.Scale = f.Levels[:min(len(f.Levels), schemas.MaxLevels)], 1
	for k, level := range f.Levels {
		f.Levels[k] = strings.Clone(level) // so that the model does not keep the table's text alive
	}
	f.Unspelled = slices.Sorted(maps.Values(h.unspelled))
	switch {
	case len(f.Levels) == 0:
		return f, reasonID
	case counts[f.Levels[0]] > h.rows-2:
		return f, reasonConstant
	}
	return f, ""
}

func countLevels(c *schemas.Column, unspelled map[float64]string) (counts map[string]int, present int) {
	ofValue := make(map[schemas.Value]int)
	for _, v := range c.All() {
		if v.Kind != schemas.Invalid {
			ofValue[v]++
			present++
		}
	}
	counts = make(map[string]int, len(ofValue))
	for v, n := range ofValue {
		label, ok := unspelled[v.Number]
		if !ok || v.Kind != schemas.Number {
			label = v.String()
		}
		counts[label] += n
	}
	return counts, present
}

func (f *Field) indexLevels() {
	f.levelOf, f.foldedOf, f.unspelled = make(map[string]int, len(f.Levels)), make(map[string]int), make(map[float64]string, len(f.Unspelled))
	for k, level := range slices.Backward(f.Levels) {
		f.levelOf[level] = k
		if folded := strings.ToLower(level); folded != level {
			f.foldedOf[folded] = k
		}
	}
	for _, level := range f.Unspelled {
		f.unspelled[schemas.Parse(level).Number] = level
	}
}

// level returns the index of the level that v names, or -1. Failing the exact
// spelling, it takes an unspelled level of v's number, or one in another case.
func (f *Field) level(v schemas.Value) int {
	var label [64]byte
	if k, seen := f.levelOf[string(v.AppendLabel(label[:0]))]; seen {
		return k
	}
	other, ok := f.unspelled[v.Number]
	if !ok || v.Kind != schemas.Number {
		other = strings.ToLower(v.Text)
	}
	if k, seen := f.levelOf[other]; seen {
		return k
	}
	if k, seen := f.foldedOf[other]; seen {
		return k
	}
	return int(Unseen)
}

// Label returns the level that v names, or else v's own label.
func (f *Field) Label(v schemas.Value) string {
	if v.Kind == schemas.Number || v.Kind == schemas.Text {
		if k := f.level(v); k >= 0 {
			return f.Levels[k]
		}
	}
	return v.String()
}
