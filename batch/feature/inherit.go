package feature

import (
	"math"
	"slices"

	"github.com/ogive-project/ogive/schemas"
)

// Inherit returns the set with the previous set's order and encoding of the
// fields that they share, so that a refit can continue from the previous fit's
// learners. It reports false if a field has changed too much for that: in its
// type, in its size, or in most of its levels.
func (s *Set) Inherit(previous *Set) (*Set, bool) {
	heir := &Set{Fields: slices.Clone(s.Fields), Skipped: s.Skipped, Numeric: s.Numeric, Spelled: true}
	shared := 0
	for k := range previous.Fields {
		old := &previous.Fields[k]
		j := slices.IndexFunc(heir.Fields[shared:], func(f Field) bool { return f.Name == old.Name })
		if j < 0 {
			continue
		}
		f := &heir.Fields[shared]
		*f, heir.Fields[shared+j] = heir.Fields[shared+j], *f
		if shared++; f.Calendar != "" {
			f.Center, f.Scale = old.Center, old.Scale
		} else if !f.inherit(old) {
			return nil, false
		}
	}
	return heir, heir.Prepare() == nil
}

func (f *Field) inherit(old *Field) bool {
	if (len(f.Levels) > 0) != (len(old.Levels) > 0) {
		return false
	}
	if len(f.Levels) == 0 {
		const most = 8 // learners standardise again, so this only guards float32's digits and stale cuts
		near := math.Abs(f.Center-old.Center) < most*old.Scale && f.Scale < most*old.Scale && old.Scale < most*f.Scale
		f.Center, f.Scale = old.Center, old.Scale
		return near
	}
	current := len(f.Levels)
	levels := slices.Clone(old.Levels)
	for _, level := range f.Levels {
		if _, known := old.levelOf[level]; !known {
			levels = append(levels, level)
		}
	}
	f.Levels = levels
	return len(levels) <= min(2*current, schemas.MaxLevels)
}
