package feature

import (
	"slices"

	"github.com/ogive-project/ogive/schemas"
)

// Describe says how each field was typed, in order of name.
func (s *Set) Describe() []schemas.FieldDescription {
	fields := make([]schemas.FieldDescription, len(s.Fields))
	for j := range fields {
		fields[j] = s.Fields[j].describe()
	}
	slices.SortStableFunc(fields, func(a, b schemas.FieldDescription) int { return compareNames(a.Name, b.Name) })
	return fields
}

func (f *Field) describe() schemas.FieldDescription {
	const shownLevels = 200
	d := schemas.FieldDescription{Name: f.Name, Type: schemas.FieldNumber, Calendar: f.Calendar != ""}
	if len(f.Levels) > 0 {
		d.Type, d.LevelCount, d.Levels = schemas.FieldCategory, len(f.Levels), f.Levels[:min(len(f.Levels), shownLevels)]
	} else {
		d.Range = &schemas.FieldRange{Lo: f.Lo, Median: f.Median, Hi: f.Hi, Whole: f.Whole}
	}
	return d
}
