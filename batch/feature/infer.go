package feature

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ogive-project/ogive/schemas"
)

// Infer chooses and types the features of t. times holds the rows' rising
// event times, if the spec has a time field. The features are ordered by their
// values, so that neither their names nor a file's order of columns changes a fit.
func Infer(spec schemas.Spec, t *schemas.Table, times []time.Time) (*Set, error) {
	s := new(Set)
	offered := candidates(spec, t)
	for _, c := range offered {
		f, reason := inferField(c, hints{
			chosen:      spec.Features.Has(c.Name) || spec.Categorical.Has(c.Name),
			categorical: spec.Categorical.Has(c.Name),
			alone:       len(offered) == 1,
		})
		if f.Name = c.Name; reason == "" {
			s.Fields = append(s.Fields, f)
		} else {
			s.Skipped = append(s.Skipped, schemas.SkippedField{Name: c.Name, Reason: reason})
		}
	}
	for _, name := range spec.Features {
		if t.Find(name) == nil {
			s.Skipped = append(s.Skipped, schemas.SkippedField{Name: name, Reason: reasonEmpty})
		}
	}
	slices.SortStableFunc(s.Skipped, func(a, b schemas.SkippedField) int { return compareNames(a.Name, b.Name) })
	s.Fields = append(s.Fields, calendarFields(spec.Time, times)...)
	return s, s.Prepare()
}

// candidates returns the columns that the spec offers as features.
func candidates(spec schemas.Spec, t *schemas.Table) (offered []*schemas.Column) {
	find := func(names ...string) map[*schemas.Column]bool {
		found := make(map[*schemas.Column]bool)
		for _, name := range names {
			found[t.Find(name)] = true
		}
		return found
	}
	chosen, taken := find(spec.Features...), find(slices.Concat(spec.Target, spec.Ignore, []string{spec.Time, spec.Weight})...)
	for j := range t.Columns {
		if c := &t.Columns[j]; c.Name != "" && !taken[c] && (len(spec.Features) == 0 || chosen[c]) {
			offered = append(offered, c)
		}
	}
	slices.SortStableFunc(offered, func(a, b *schemas.Column) int {
		for i := 1; i < min(t.Rows, 1000); i++ {
			if order := cmp.Compare(movement(a, i), movement(b, i)); order != 0 {
				return order
			}
		}
		return compareNames(a.Name, b.Name)
	})
	return offered
}

// movement says how a column changes from row i−1 to row i, whatever its units.
func movement(c *schemas.Column, i int) int {
	if c.Codes != nil && c.Codes[i] != c.Codes[i-1] {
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
)

type hints struct {
	chosen      bool // the user named the field, so it is no id
	categorical bool
	alone       bool // it is the only candidate
}

// idName matches id, user_id, userId, UserID, index, row and the like.
var idName = regexp.MustCompile(`(?i:(^|[^a-z])(id|uuid|guid)$|^(index|idx|row|rowid|row_?(num|number|no)|key|seq|serial)$)|[a-z](Id|ID)$`)

// inferField types a column, or gives the reason for leaving it out.
func inferField(c *schemas.Column, h hints) (f Field, reason string) {
	numbers, texts := census(c)
	switch {
	case numbers+texts == 0:
		return f, reasonEmpty
	case h.categorical:
		return categoryField(c, h)
	case !isNumeric(c, numbers, texts):
		if !h.chosen && holdsTimes(c) {
			return f, reasonTime
		}
		return categoryField(c, h)
	}
	f, varies := numberField(c.Numbers)
	switch {
	case !varies:
		return f, reasonConstant
	case h.chosen:
		return f, ""
	case isUnixTime(c, f):
		return f, reasonTime
	case f.Whole && idName.MatchString(c.Name):
		// An id that repeats, such as a store's, is a category.
		return categoryField(c, h)
	case f.Whole && !h.alone && countsRows(c.Numbers):
		return f, reasonID
	}
	return f, ""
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
	if texts <= max(1, numbers/20) {
		return true
	}
	const mostCodes = 20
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

// holdsTimes reports whether most of a column's first texts read as times.
func holdsTimes(c *schemas.Column) bool {
	parser := schemas.TimeParser{Zone: time.UTC}
	sample := c.Texts[:min(len(c.Texts), 20)]
	times := 0
	for _, text := range sample {
		if _, ok := parser.Parse(schemas.Value{Kind: schemas.Text, Text: text}); ok {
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
	f.Center = f.Median
	// The first that is not zero, each about one standard deviation.
	f.Scale = min(cmp.Or((quantile(0.75)-quantile(0.25))/1.349, (f.Hi-f.Lo)/2, (most-least)/2, 1), math.MaxFloat64)
	return f, most > least || present <= len(values)-2
}

// categoryField keeps the levels that occur twice or more. A level seen once
// says nothing of another row, and leaving it missing teaches the model what
// to expect of a level that it has never seen.
func categoryField(c *schemas.Column, h hints) (f Field, reason string) {
	counts, present := countLevels(c)
	mostDistinct := 0.9
	if idName.MatchString(c.Name) {
		mostDistinct = 0.25 // files that each count their rows from 1 repeat an id a few times
	}
	if !h.chosen && float64(len(counts)) > mostDistinct*float64(present) {
		return f, reasonID
	}
	maps.DeleteFunc(counts, func(_ string, n int) bool { return n < 2 })
	f.Levels = slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b))
	})
	f.Levels, f.Scale = f.Levels[:min(len(f.Levels), schemas.MaxLevels)], 1
	switch {
	case len(f.Levels) == 0:
		return f, reasonID
	case counts[f.Levels[0]] > len(c.Numbers)-2:
		return f, reasonConstant
	}
	return f, ""
}

func countLevels(c *schemas.Column) (counts map[string]int, present int) {
	ofText, ofNumber := make([]int, len(c.Texts)), make(map[float64]int)
	for i, x := range c.Numbers {
		if !math.IsNaN(x) {
			ofNumber[x]++
			present++
		} else if c.Codes != nil && c.Codes[i] > 0 {
			ofText[c.Codes[i]-1]++
			present++
		}
	}
	counts = make(map[string]int)
	for k, n := range ofText {
		if n > 0 {
			counts[c.Texts[k]] += n
		}
	}
	for x, n := range ofNumber {
		counts[schemas.NumberValue(x).String()] += n
	}
	return counts, present
}
