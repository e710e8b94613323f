package feature

import (
	"math"
	"slices"
	"time"

	"github.com/ogive-project/ogive/schemas"
)

var missing = float32(math.NaN())

// maxEncoded keeps a wild value, and its square, finite in float32.
const maxEncoded = 1e12

// Encode returns v's entry in a [Matrix]. A value that the field cannot read,
// such as a word for a number, is missing, and ok is false.
func (f *Field) Encode(v schemas.Value) (x float32, ok bool) {
	switch {
	case v.Kind == schemas.Missing:
		return missing, true
	case v.Kind == schemas.Invalid:
		return missing, false
	case len(f.Levels) > 0:
		if k := f.level(v); k >= 0 || !f.UnseenIsMissing {
			return float32(k), true
		}
		return missing, true
	case v.Kind == schemas.Number:
		return f.encodeNumber(v.Number), true
	}
	return missing, false
}

// IsUnseen reports whether the field is a category, and v a value that is none of its levels.
func (f *Field) IsUnseen(v schemas.Value) bool {
	return len(f.Levels) > 0 && (v.Kind == schemas.Number || v.Kind == schemas.Text) && f.level(v) < 0
}

// IsOutside reports whether v lies beyond every value that a numeric field had in the fit.
func (f *Field) IsOutside(v schemas.Value) bool {
	return v.Kind == schemas.Number && f.Min < f.Max && (v.Number < f.Min || v.Number > f.Max)
}

// encodeNumber keeps NaN, which marks a missing value on both sides.
func (f *Field) encodeNumber(x float64) float32 {
	z := (x - f.Center) / f.Scale
	if math.Abs(z) > maxEncoded {
		z = math.Copysign(maxEncoded, z)
	}
	return float32(z)
}

// Wanted names what the field can read, for [schemas.Value.WhyNot].
func (f *Field) Wanted() string {
	if len(f.Levels) > 0 {
		return "a category"
	}
	return "a number"
}

// Blank fills x, a row of a matrix, with the calendar features of at, which
// is in the model's time zone, and makes every other feature missing. The
// zero time makes all of them missing.
func (s *Set) Blank(x []float32, at time.Time) {
	for j := range x[:len(s.Fields)] {
		x[j] = missing
	}
	if at.IsZero() {
		return
	}
	for j := range s.Fields {
		if f := &s.Fields[j]; f.part != nil {
			x[j] = f.encodeNumber(f.part(at))
		}
	}
}

// EncodeFamiliar sets the entries of x for a row's fields, up to the first that is not a
// number within its field's range. It returns that one's place, or the row's length.
// columns has each field's [Set.Index]. Its loop calls nothing, which nearly halves the time of a wide row.
func (s *Set) EncodeFamiliar(x []float32, row schemas.Row, columns []int) int {
	fields := s.Fields
	for k, j := range columns[:len(row)] {
		if j < 0 {
			continue
		}
		f, v := &fields[j], &row[k].Value
		if v.Kind != schemas.Number || len(f.Levels) > 0 || !(v.Number >= f.Min && v.Number <= f.Max) {
			return k
		}
		x[j] = f.encodeNumber(v.Number)
	}
	return len(row)
}

// Resize makes room in m, which is new or one of this set's, for the given rows.
func (s *Set) Resize(m *Matrix, rows int) {
	if m.Levels == nil {
		m.Levels = s.Levels()
	}
	size := rows * len(s.Fields)
	m.Rows, m.Values = rows, slices.Grow(m.Values[:0], size)[:size]
}

// Encode fills m, reusing its memory, with the rows of t, which is bound to the
// set's names. A field that t lacks is missing. times holds each row's event time, if the model has one.
func (s *Set) Encode(m *Matrix, t *schemas.Table, times []time.Time) {
	n := len(s.Fields)
	s.Resize(m, t.Rows)
	for i := range t.Rows {
		var at time.Time
		if times != nil {
			at = times[i]
		}
		s.Blank(m.Row(i), at)
	}
	for k := range t.Columns {
		c := &t.Columns[k]
		j := s.Index(c.Name)
		if j < 0 {
			continue
		}
		f := &s.Fields[j]
		if len(f.Levels) == 0 && !c.Sparse {
			for i, x := range c.Numbers {
				m.Values[i*n+j] = f.encodeNumber(x)
			}
			continue
		}
		for i, v := range c.All() {
			m.Values[i*n+j], _ = f.Encode(v)
		}
	}
}
