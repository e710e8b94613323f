// Package history holds an entity's latest rows, and the arithmetic of their
// times: the step between them, and their places on a grid of steps. It also
// finds the fields that name an entity.
//
// A [Series] holds values as they came and nothing that a fit has learned. It
// therefore suits one model after another, and the same rows give the same
// series in whatever order they arrive. Times are Unix microseconds.
package history

import (
	"errors"
	"math"
	"slices"
	"sort"

	"github.com/ogive-project/ogive/schemas"
)

// Series is one entity's rows, in order of time. Every row has the same number
// of values, of which any may be NaN. A nil Series has no rows.
type Series struct {
	width  int
	values []float64
	// times is nil while the rows are evenly spaced, which halves the memory of
	// most series. Row i is then at first + i·stride.
	times         []int64
	first, stride int64
}

// NewSeries returns an empty series whose rows have so many values, at least one.
func NewSeries(width int) *Series { return &Series{width: width} }

// Len is the number of rows.
func (s *Series) Len() int {
	if s == nil {
		return 0
	}
	return len(s.values) / s.width
}

// Time is the time of row i.
func (s *Series) Time(i int) int64 {
	if s.times == nil {
		return s.first + int64(i)*s.stride
	}
	return s.times[i]
}

// Row returns the values of row i, which are read-only.
func (s *Series) Row(i int) []float64 { return s.values[i*s.width:][:s.width] }

// Before counts the rows that are strictly earlier than a time.
func (s *Series) Before(at int64) int {
	n := s.Len()
	if n == 0 || s.Time(n-1) < at {
		return n
	}
	return sort.Search(n, func(i int) bool { return s.Time(i) >= at })
}

const (
	// A last row has a wild timestamp if it follows at least wildAfterRows rows,
	// by more than wildSpans times the span of all but the first of them, which
	// may be wild too. Neither is tuned.
	wildAfterRows = 8
	wildSpans     = 10
)

// Believed counts the rows, less a last one whose time is wildly far ahead. An
// entity that really returns after such a gap is believed from its second row.
func (s *Series) Believed() int {
	n := s.Len()
	if n > wildAfterRows && (s.Time(n-1)-s.Time(n-2))/wildSpans > s.Time(n-2)-s.Time(n/wildAfterRows) {
		return n - 1
	}
	return n
}

// Add puts a row in its place. With replace, the values of a row whose time is
// already there overwrite the earlier ones, unless they are NaN.
func (s *Series) Add(at int64, row []float64, replace bool) {
	i := s.Before(at + 1)
	if replace && i > 0 && s.Time(i-1) == at {
		for j, v := range row {
			if !math.IsNaN(v) {
				s.values[(i-1)*s.width+j] = v
			}
		}
		return
	}
	switch n := s.Len(); {
	case n == 0:
		s.times, s.first = nil, at
	case n == 1 && i == 1:
		s.times, s.first, s.stride = nil, s.Time(0), at-s.Time(0)
	case s.times != nil || i < n || s.Time(n) != at:
		s.times = slices.Insert(s.listTimes(), i, at)
	}
	s.values = slices.Insert(s.values, i*s.width, row...)
}

func (s *Series) listTimes() []int64 {
	if s.times != nil {
		return s.times
	}
	times := make([]int64, s.Len(), s.Len()+1)
	for i := range times {
		times[i] = s.Time(i)
	}
	return times
}

// Remove takes out one row at the given time that starts with the given values,
// and reports whether there was one.
func (s *Series) Remove(at int64, values []float64) bool {
	same := func(a, b float64) bool { return a == b || math.IsNaN(a) && math.IsNaN(b) }
	for i := s.Before(at); i < s.Len() && s.Time(i) == at; i++ {
		if slices.EqualFunc(s.Row(i)[:len(values)], values, same) {
			s.times = slices.Delete(s.listTimes(), i, i+1)
			s.values = slices.Delete(s.values, i*s.width, (i+1)*s.width)
			return true
		}
	}
	return false
}

// KeepLast drops all but so many of the latest rows.
func (s *Series) KeepLast(rows int) {
	drop := s.Len() - rows
	if drop <= 0 {
		return
	}
	s.values, s.first = s.values[drop*s.width:], s.Time(min(drop, s.Len()-1))
	if s.times != nil {
		s.times = s.times[drop:]
	}
	if drop > rows { // let go of the memory
		s.values, s.times = slices.Clone(s.values), slices.Clone(s.times)
	}
}

// KeepBefore drops the rows from a time on.
func (s *Series) KeepBefore(at int64) {
	rows := s.Before(at)
	if s.values = s.values[:rows*s.width]; s.times != nil {
		s.times = s.times[:rows]
	}
}

// Clone returns a copy.
func (s *Series) Clone() *Series {
	if s == nil {
		return nil
	}
	clone := *s
	clone.values, clone.times = slices.Clone(s.values), slices.Clone(s.times)
	return &clone
}

// Select returns a copy with the given columns. A column of −1 is all NaN.
func (s *Series) Select(columns []int) *Series {
	if s == nil {
		return NewSeries(len(columns))
	}
	selected := &Series{width: len(columns), values: make([]float64, 0, s.Len()*len(columns)), times: slices.Clone(s.times), first: s.first, stride: s.stride}
	for i := range s.Len() {
		for _, j := range columns {
			v := math.NaN()
			if j >= 0 {
				v = s.values[i*s.width+j]
			}
			selected.values = append(selected.values, v)
		}
	}
	return selected
}

// Stored is the stored form of some of a series' rows.
type Stored struct {
	_msgpack struct{} `msgpack:",as_array"` //lint:ignore U1000 it spares each entity the field names
	// Times is empty if the rows are evenly spaced, by Stride from First.
	First, Stride int64
	Times         schemas.Packed[int64]
	// Values holds one row after another.
	Values schemas.Packed[float64]
}

// Store returns the rows from row i on, sharing their memory. The same rows
// always give the same value.
func (s *Series) Store(i int) Stored {
	n := s.Len()
	if i >= n {
		return Stored{}
	}
	stored := Stored{First: s.Time(i), Stride: s.Time(min(i+1, n-1)) - s.Time(i), Values: s.values[i*s.width:]}
	for k := i + 2; s.times != nil && k < n; k++ {
		if s.times[k]-s.times[k-1] != stored.Stride {
			return Stored{Times: s.times[i:], Values: stored.Values}
		}
	}
	return stored
}

// Load returns stored rows of a given width as a series, which takes over
// their memory.
func (stored *Stored) Load(width int) (*Series, error) {
	s := &Series{width: width, values: stored.Values, times: stored.Times, first: stored.First, stride: stored.Stride}
	infinite := func(v float64) bool { return math.IsInf(v, 0) }
	if len(s.values)%width != 0 || s.times != nil && len(s.times) != s.Len() || s.stride < 0 ||
		!slices.IsSorted(s.times) || slices.ContainsFunc(s.values, infinite) {
		return nil, errors.New("an entity's times do not match its values")
	}
	return s, nil
}
