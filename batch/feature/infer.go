package feature

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ogive-project/ogive/schemas"
)

// Infer chooses and types the features of t, which is bound to the spec's names.
// times holds the rows' rising event times, if the spec has a time field. The
// features are ordered by their values, so that neither their names nor a file's
// order of columns changes a fit.
func Infer(spec schemas.Spec, t *schemas.Table, times []time.Time) (*Set, error) {
	return Reinfer(nil, spec, t, times)
}

// Reinfer is [Infer] for a refit, or for a first fit if previous is nil. A field
// that was a number stays one, however much text it has held since.
func Reinfer(previous *Set, spec schemas.Spec, t *schemas.Table, times []time.Time) (*Set, error) {
	s, previous := &Set{Spelled: true}, cmp.Or(previous, new(Set))
	skip := func(name, reason string) {
		s.Skipped = append(s.Skipped, schemas.SkippedField{Name: name, Reason: reason})
		if previous.IsNumber(name) {
			s.Numeric = append(s.Numeric, name)
		}
	}
	key, _ := spec.KeyFields()
	offered := candidates(spec, t)
	var present []int
	for _, c := range offered {
		h := hints{
			categorical: spec.Categorical.Covers(c.Name) || slices.Contains(key, c.Name),
			numeric:     previous.IsNumber(c.Name),
			alone:       len(offered) == 1,
			rows:        t.Rows,
		}
		h.chosen = slices.Contains(spec.Features, c.Name) || h.categorical
		if j := previous.Index(c.Name); j >= 0 {
			h.unspelled = previous.Fields[j].unspelled
		}
		if f, reason := inferField(c, h); reason == "" {
			f.Name = c.Name
			s.Fields, present = append(s.Fields, f), append(present, c.Present())
		} else {
			skip(c.Name, reason)
		}
	}
	s.Fields = dropRarest(s.Fields, present, t.Rows, spec.Named(), skip)
	for _, name := range spec.Features {
		if !slices.ContainsFunc(offered, func(c *schemas.Column) bool { return schemas.Names{name}.Covers(c.Name) }) {
			skip(name, reasonEmpty)
		}
	}
	slices.SortStableFunc(s.Skipped, func(a, b schemas.SkippedField) int { return compareNames(a.Name, b.Name) })
	if more := len(s.Skipped) - schemas.MaxFields; more > 0 { // so that a description fits a message
		s.Skipped = append(s.Skipped[:schemas.MaxFields], schemas.SkippedField{Name: "…", Reason: fmt.Sprintf("%d more fields are left out", more)})
	}
	s.Fields = append(s.Fields, calendarFields(spec.Time, times)...)
	return s, s.Prepare()
}

// IsNumber reports whether the input field is a numeric feature, or was one
// before it had to be skipped.
func (s *Set) IsNumber(name string) bool {
	if j := s.Index(name); j >= 0 {
		return len(s.Fields[j].Levels) == 0
	}
	return slices.Contains(s.Numeric, name)
}

// candidates returns the columns that the spec offers as features.
func candidates(spec schemas.Spec, t *schemas.Table) (offered []*schemas.Column) {
	for j := range t.Columns {
		if c := &t.Columns[j]; spec.Offers(c.Name) {
			offered = append(offered, c)
		}
	}
	const comparedRows = 1000 // enough to tell apart any two columns that are not copies
	slices.SortStableFunc(offered, func(a, b *schemas.Column) int {
		if a.Sparse && b.Sparse {
			return cmp.Or(slices.Compare(a.Index, b.Index), compareNames(a.Name, b.Name))
		}
		if a.Sparse != b.Sparse {
			return cmp.Compare(len(a.Index), len(b.Index))
		}
		for i := 1; i < min(t.Rows, comparedRows); i++ {
			if order := cmp.Compare(movement(a, i), movement(b, i)); order != 0 {
				return order
			}
		}
		return compareNames(a.Name, b.Name)
	})
	return offered
}

// movement says how a dense column changes from row i−1 to row i, whatever its units.
func movement(c *schemas.Column, i int) int {
	word := func(i int) int32 {
		if c.Codes == nil || !math.IsNaN(c.Numbers[i]) {
			return 0
		}
		return c.Codes[i]
	}
	if word(i) != word(i-1) {
		return 2
	}
	return cmp.Compare(c.Numbers[i], c.Numbers[i-1])
}

func compareNames(a, b string) int { return cmp.Compare(strings.ToLower(a), strings.ToLower(b)) }

// Why a field is left out.
const (
	reasonEmpty    = "it has no values"
	reasonConstant = "it never varies"
	reasonID       = "it identifies rows"
	reasonTime     = "it is a timestamp; name it with --time for calendar features"
	reasonText     = "it was a number, and now holds only text; name it with --categorical to use it so"
	reasonRare     = "few rows have it, and too many fields are as rare; name it with --features to use it"
)

// hints is what is known of a column besides its values.
type hints struct {
	chosen      bool // the user named the field, so it is no id
	categorical bool
	numeric     bool // it was a number in the previous fit
	alone       bool // it is the only candidate
	rows        int
	unspelled   map[float64]string // as in the previous fit's field
}

// idName matches id, user_id, userId, UserID, index, row and the like.
var idName = regexp.MustCompile(`(?i:(^|[^a-z])(id|uuid|guid)$|^(index|idx|row|rowid|row_?(num|number|no)|key|seq|serial)$)|[a-z](Id|ID)$`)

// inferField types a column, or gives the reason for leaving it out.
func inferField(c *schemas.Column, h hints) (f Field, reason string) {
	numbers, texts := census(c)
	switch {
	case numbers+texts == 0:
		for _, invalid := range c.All() {
			return f, invalid.Text
		}
		return f, reasonEmpty
	case h.categorical:
		return categoryField(c, h)
	case h.numeric && numbers == 0:
		return f, reasonText
	case !h.numeric && !isNumeric(c, numbers, texts):
		if !h.chosen && holdsTimes(c) {
			return f, reasonTime
		}
		return categoryField(c, h)
	}
	f, varies := numberField(c.Numbers)
	varies = varies || numbers <= h.rows-2 // a sparse column does not hold its missing values
	timed := f.Min < f.Max && isUnixTime(c, f)
	switch {
	case timed && !h.chosen:
		return f, reasonTime
	case f.Whole && !h.numeric && !timed && holdsCodes(c):
		return categoryField(c, h)
	case !varies:
		return f, reasonConstant
	case h.chosen:
		return f, ""
	case f.Whole && idName.MatchString(c.Name):
		// An id that repeats, such as a store's, is a category.
		return categoryField(c, h)
	case f.Whole && !h.alone && !c.Sparse && countsRows(c.Numbers):
		return f, reasonID
	}
	return f, ""
}

// holdsCodes reports whether a column of whole numbers has values that only their
// spelling tells apart: 19-digit ids, or both 01234 and 1234.
func holdsCodes(c *schemas.Column) bool {
	const shortestCode = 4 // digits; shorter padded numbers are hours, days and months
	spellings := make(map[float64]string)
	for _, v := range c.All() {
		if v.Kind == schemas.Number && len(v.Text) >= shortestCode && v.Text[0] != '+' {
			if math.Abs(v.Number) >= 1<<53 {
				return true
			}
			spellings[v.Number] = v.Text
		}
	}
	for _, v := range c.All() {
		if text, spelled := spellings[v.Number]; spelled && v.Kind == schemas.Number && text != v.Text {
			return true
		}
	}
	return false
}

func census(c *schemas.Column) (numbers, texts int) {
	for i, x := range c.Numbers {
		if !math.IsNaN(x) {
			numbers++
		} else if c.Codes != nil && c.Codes[i] > 0 {
			texts++
		}
	}
	return numbers, texts
}

// isNumeric takes a few words among numbers for strays. Many words among a
// few numbers, as in 1, 2, 3 and "4+", make a category.
func isNumeric(c *schemas.Column, numbers, texts int) bool {
	if numbers <= texts {
		return false
	}
	const numbersPerStray = 20 // so up to 5% of words are strays, as a judgement
	if texts <= max(1, numbers/numbersPerStray) {
		return true
	}
	const mostCodes = 20 // distinct numbers; more than a rating or a size has
	seen := make(map[float64]bool)
	for _, x := range c.Numbers {
		if !math.IsNaN(x) {
			if seen[x] = true; len(seen) > mostCodes {
				return true
			}
		}
	}
	return false
}

// version matches 10.11.12, which is more often a version than a date.
var version = regexp.MustCompile(`^\d\d\.\d\d\.\d\d$`)

// holdsTimes reports whether most of a column's first texts read as times.
func holdsTimes(c *schemas.Column) bool {
	parser := schemas.TimeParser{Zone: time.UTC}
	const sampleTexts = 20
	sample := c.Texts[:min(len(c.Texts), sampleTexts)]
	times := 0
	for _, text := range sample {
		if _, ok := parser.Parse(schemas.Value{Kind: schemas.Text, Text: text}); ok && !version.MatchString(text) {
			times++
		}
	}
	return 2*times > len(sample)
}

// timeName matches time, timestamp, ts, created_at, eventDate and the like.
var timeName = regexp.MustCompile(`(?i)(time|timestamp|date|epoch|(^|[^a-z])(ts|at))$`)

// isUnixTime reports whether a number lies where the Unix times of 2001 to
// 2064 do, in seconds or a finer unit, and either is named as a time or never
// falls.
func isUnixTime(c *schemas.Column, f Field) bool {
	for unit := 1.0; unit <= 1e9; unit *= 1000 {
		if f.Lo >= 1e9*unit && f.Hi <= 3e9*unit {
			return timeName.MatchString(c.Name) || slices.IsSorted(c.Numbers)
		}
	}
	return false
}

// countsRows reports whether the values rise all the way, mostly by one, as
// a row number does when some rows have been left out.
func countsRows(values []float64) bool {
	ones := 0
	for i := 1; i < len(values); i++ {
		step := values[i] - values[i-1]
		if !(step > 0) {
			return false
		}
		if step == 1 {
			ones++
		}
	}
	return 2*ones >= len(values)
}

// summarySample is how many values, evenly spaced, place and scale a number.
const summarySample = 20_000

// numberField summarises a number. One with a single value still varies if it
// is sometimes missing.
func numberField(values []float64) (f Field, varies bool) {
	least, most, present := math.Inf(1), math.Inf(-1), 0
	f.Whole = true
	sample := make([]float64, 0, min(len(values), summarySample))
	stride := (len(values) + summarySample - 1) / summarySample
	for _, x := range values {
		if math.IsNaN(x) {
			continue
		}
		if present%stride == 0 {
			sample = append(sample, x)
		}
		least, most, present = min(least, x), max(most, x), present+1
		f.Whole = f.Whole && x == math.Trunc(x)
	}
	slices.Sort(sample)
	quantile := func(p float64) float64 { return sample[int(p*float64(len(sample)-1)+0.5)] }
	f.Lo, f.Median, f.Hi = quantile(0.005), quantile(0.5), quantile(0.995)
	f.Center, f.Min, f.Max = f.Median, least, most
	// The first that is not zero, each about one standard deviation.
	f.Scale = min(cmp.Or((quantile(0.75)-quantile(0.25))/1.349, (f.Hi-f.Lo)/2, (most-least)/2, 1), math.MaxFloat64)
	return f, most > least || present <= len(values)-2
}
