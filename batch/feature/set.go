// Package feature turns rows, as they came, into the numbers that models
// learn from. It infers each field's type once, when a model is fitted; the
// resulting [Set] is stored with the model and encodes every later row.
package feature

import (
	"fmt"
	"math"
	"time"

	"github.com/ogive-project/ogive/schemas"
)

// Field is one column of a [Matrix].
type Field struct {
	// Name is the input field's name or, for a calendar feature, the time
	// field's name, a dot and the part.
	Name string `json:"name"`
	// Levels holds a category's levels, commonest first when the model was
	// first fitted. A number has none.
	Levels []string `json:"levels,omitempty"`
	// A number x is encoded as (x − Center) / Scale.
	Center float64 `json:"center"`
	Scale  float64 `json:"scale"`
	// Lo and Hi bound the central 99% of a number's values.
	Lo     float64 `json:"lo"`
	Median float64 `json:"median"`
	Hi     float64 `json:"hi"`
	// Whole says that every value was a whole number.
	Whole bool `json:"whole,omitempty"`
	// Calendar names the part of the event time that the field holds, if any.
	Calendar string `json:"calendar,omitempty"`

	levelOf map[string]int
	part    func(time.Time) float64
}

// Set is a model's features. It is immutable, and safe for concurrent use.
type Set struct {
	Fields []Field `json:"fields"`
	// Skipped lists the fields that were offered as features and left out.
	Skipped []schemas.SkippedField `json:"skipped,omitempty"`

	fieldOf map[string]int // the fields that come straight from input
}

// Prepare checks a Set that was read from storage, and readies it for use.
func (s *Set) Prepare() error {
	s.fieldOf = make(map[string]int, len(s.Fields))
	for j := range s.Fields {
		f := &s.Fields[j]
		if !(f.Scale > 0) || math.IsInf(f.Scale, 0) || math.IsNaN(f.Center-f.Center) {
			return fmt.Errorf("feature %q has centre %v and scale %v", f.Name, f.Center, f.Scale)
		}
		if f.Calendar != "" {
			part, ok := findCalendarPart(f.Calendar)
			if !ok || len(part.levels) != len(f.Levels) {
				return fmt.Errorf("feature %q is no known part of a time", f.Name)
			}
			f.part = part.of
			continue
		}
		s.fieldOf[f.Name] = j
		f.levelOf = make(map[string]int, len(f.Levels))
		for k, level := range f.Levels {
			f.levelOf[level] = k
		}
	}
	return nil
}

// Names returns the name of each column.
func (s *Set) Names() []string {
	names := make([]string, len(s.Fields))
	for j := range s.Fields {
		names[j] = s.Fields[j].Name
	}
	return names
}

// Levels returns the [Matrix.Levels] of the set's matrices.
func (s *Set) Levels() []int {
	levels := make([]int, len(s.Fields))
	for j := range s.Fields {
		levels[j] = len(s.Fields[j].Levels)
	}
	return levels
}

// Index returns the column that an input field fills, or -1. Names match as
// in [schemas.FindName].
func (s *Set) Index(name string) int {
	if j, ok := s.fieldOf[name]; ok {
		return j
	}
	j := schemas.FindName(name, len(s.Fields), func(j int) string { return s.Fields[j].Name })
	if j >= 0 && s.Fields[j].Calendar != "" {
		return -1
	}
	return j
}
