package window

import (
	"cmp"
	"slices"

	"github.com/ogive-project/ogive/schemas"
)

// Use says what a model does with a field, and so how long it is kept.
type Use uint8

const (
	// Needed fields have a role, are named as features, or are the served model's features.
	Needed Use = iota
	// Offered fields may become features. They are kept unless they are free text.
	Offered
	// Declined fields are offered, and the served model left them out. They are
	// kept too, but only while they are cheap if their texts seldom repeat.
	Declined
	// Unused fields cannot become features without an update. They are kept
	// only while they are cheap.
	Unused
)

// Uses gives the use of each field. A nil Uses keeps every field.
type Uses func(name string) Use

const (
	// spareBytesPerRow is what the fields that no fit uses may take together. It
	// holds a UUID and a few numbers, or 6 MB for a window of the default size.
	spareBytesPerRow = 64
	// freeTextBytes is the mean length from which texts that never repeat are
	// taken for prose or payloads, and not for the labels of a category.
	freeTextBytes = 128
	// distinctShare is the share of distinct values at which a fit, too, takes a
	// field for an id.
	distinctShare = 0.9
	// leastTexts is the fewest texts from which that share is judged.
	leastTexts = 50
)

// field is a column with what it costs to keep.
type field struct {
	*schemas.Column
	present, bytes int
	// spare marks a field that never counts toward the window's budget.
	spare bool
}

// chooseFields returns the fields of t that are to be kept, in order of name.
func chooseFields(t *schemas.Table, uses Uses) (kept []field) {
	for j := range t.Columns {
		f := field{Column: &t.Columns[j], present: t.Columns[j].Present()}
		if f.present == 0 {
			continue
		}
		text := textBytes(f.Column)
		f.bytes = 4*f.present + text
		if uses != nil {
			distinct := len(f.Texts) >= leastTexts && float64(len(f.Texts)) > distinctShare*float64(f.present)
			use := uses(f.Name)
			f.spare = use == Unused || distinct && use != Needed && (use == Declined || text > freeTextBytes*f.present)
		}
		kept = append(kept, f)
	}
	slices.SortFunc(kept, func(a, b field) int { return cmp.Or(a.bytes-b.bytes, cmp.Compare(a.Name, b.Name)) })
	room := spareBytesPerRow * t.Rows
	kept = slices.DeleteFunc(kept, func(f field) bool {
		if f.spare {
			room -= f.bytes
		}
		return f.spare && room < 0
	})
	slices.SortFunc(kept, func(a, b field) int { return cmp.Compare(a.Name, b.Name) })
	return kept
}

func textBytes(c *schemas.Column) (total int) {
	for _, text := range c.Texts {
		total += len(text)
	}
	return total
}
