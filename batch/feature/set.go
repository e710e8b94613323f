// Package feature turns rows, as they came, into the numbers that models
// learn from. It infers each field's type once, when a model is fitted; the
// resulting [Set] is stored with the model and encodes every later row.
package feature

import (
	"fmt"
	"math"
	"slices"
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
	// Min and Max bound all of them. They are equal if they are not known.
	Min float64 `json:"min,omitempty"`
	Max float64 `json:"max,omitempty"`
	// Whole says that every value was a whole number.
	Whole bool `json:"whole,omitempty"`
	// Calendar names the part of the event time that the field holds, if any.
	Calendar string `json:"calendar,omitempty"`
	// Unspelled lists the levels that were stored as numbers, with no spelling.
	// Each stands for every spelling of its number.
	Unspelled []string `json:"unspelled,omitempty"`
	// UnseenIsMissing marks a field whose model was fitted before [Unseen] existed.
	UnseenIsMissing bool `json:"unseen_is_missing,omitempty"`

	levelOf   map[string]int
	foldedOf  map[string]int // by lower case
	unspelled map[float64]string
	part      func(time.Time) float64
}

// Set is a model's features. It is immutable, and safe for concurrent use.
type Set struct {
	Fields []Field `json:"fields"`
	// Skipped lists the fields that were offered as features and left out.
	Skipped []schemas.SkippedField `json:"skipped,omitempty"`
	// Numeric lists the skipped fields that were numbers in an earlier fit.
	Numeric []string `json:"numeric,omitempty"`
	// Spelled is false in a stored set from before levels kept their spelling.
	// Prepare then lists its numeric levels in [Field.Unspelled].
	Spelled bool `json:"spelled,omitempty"`

	fieldOf map[string]int  // the column of each input field, or -1 for a skipped one
	inputs  schemas.Names   // fieldOf's keys
	keys    map[string]bool // their NameKeys
}

// Prepare checks a Set that was read from storage, and readies it for use.
func (s *Set) Prepare() error {
	s.fieldOf, s.inputs = make(map[string]int, len(s.Fields)), nil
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
		s.fieldOf[f.Name], s.inputs = j, append(s.inputs, f.Name)
		if !s.Spelled && len(f.Levels) > 0 {
			f.UnseenIsMissing = true
			f.Unspelled = slices.DeleteFunc(slices.Clone(f.Levels), func(level string) bool { return schemas.Parse(level).Kind != schemas.Number })
		}
		f.indexLevels()
	}
	for _, skipped := range s.Skipped {
		if _, used := s.fieldOf[skipped.Name]; !used {
			s.fieldOf[skipped.Name], s.inputs = -1, append(s.inputs, skipped.Name)
		}
	}
	s.keys = make(map[string]bool, len(s.inputs))
	for _, name := range s.inputs {
		s.keys[schemas.NameKey(name)] = true
	}
	s.Spelled = true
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

// Inputs returns the input fields that the set knows, used or skipped. The
// result is read-only.
func (s *Set) Inputs() schemas.Names { return s.inputs }

// Knows reports whether one of the inputs has exactly this name.
func (s *Set) Knows(name string) bool {
	_, known := s.fieldOf[name]
	return known
}

// Resembles reports whether name is some spelling of one of the inputs.
func (s *Set) Resembles(name string) bool { return s.keys[schemas.NameKey(name)] }

// Index returns the column that the input field with exactly this name fills, or -1.
func (s *Set) Index(name string) int {
	if j, ok := s.fieldOf[name]; ok {
		return j
	}
	return -1
}
