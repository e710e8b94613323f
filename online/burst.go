package online

import (
	"math"
	"slices"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/online/internal/alert"
	"github.com/ogive-project/ogive/online/internal/correct"
	"github.com/ogive-project/ogive/schemas"
)

const (
	// outlierTail is the tail probability below which a row is an outlier.
	outlierTail = 1e-3
	// For heldRows, a burst of outliers is kept from the correction and raises
	// no drift. After that it is followed as a shift.
	heldRows = 60
	// calmRows ordinary rows end a burst.
	calmRows = 8
	// A burst within these sizes is left out of fits, and unlearned when it ends.
	leastBurst, longestBurst = 4, 150
	// Once the window has seen recurring bursts, keptRows of each stay in. One that
	// the features foretell is then learned, and stops being a burst.
	recurring, keptRows = 4, 2
	maxSpans            = 256
)

// bursts tells a passing run of outliers from a lasting shift.
type bursts struct {
	// Open is the burst under way, or nil.
	Open *burst
	// Spans are the rows of past bursts that fits leave out, oldest first.
	Spans []span
}

type span struct{ From, To int64 }

type burst struct {
	// Span runs from the first outlier to the latest.
	Span span
	// Rows and Outliers count the scored rows in Span, and Calm those after it.
	Rows, Outliers, Calm int
	// Estimators and Detectors are as they were before the burst.
	Estimators [2]correct.Estimator
	Detectors  detectors
}

func isOutlier(d dist.Distribution, y, pit float64) bool {
	return min(pit, 1-pit) < outlierTail && alert.TailProbability(d, y, pit > 0.5) < outlierTail
}

// dense tells a burst from the scattered outliers of a shift by a few sd.
func (b *burst) dense() bool { return 10*b.Outliers >= 7*b.Rows }

func (b *burst) held() bool { return b.dense() && b.Rows <= heldRows }

// omitted returns the rows of the burst that a fit should leave out.
func (b *burst) omitted() (rows span, ok bool) {
	return b.Span, b.dense() && b.Outliers >= leastBurst && b.Span.To-b.Span.From < longestBurst
}

// within reports whether every burst lies among the rows up to last.
func (b *bursts) within(last int64) bool {
	outside := func(s span) bool { return s.From < 1 || s.From > s.To || s.To > last }
	return !slices.ContainsFunc(b.Spans, outside) && (b.Open == nil || !outside(b.Open.Span))
}

// followBurst reports whether the row falls in a burst that is being held.
func (s *state) followBurst(r *reading) (held bool) {
	b := s.Bursts.Open
	if b == nil {
		if !r.unforeseen {
			return false
		}
		b = &burst{Span: span{From: r.stamp.Row}, Estimators: s.Corrector.Estimators, Detectors: s.Monitor.Detectors}
		s.Bursts.Open = b
	}
	if r.outlier {
		b.Span.To, b.Rows, b.Outliers, b.Calm = r.stamp.Row, b.Rows+b.Calm+1, b.Outliers+1, 0
	} else if b.Calm++; b.Calm >= calmRows {
		s.endBurst(b)
		return false
	}
	return b.held() && b.Outliers > 1 // a lone outlier is part of the tail
}

// endBurst undoes what a burst has taught, now that it has passed.
func (s *state) endBurst(b *burst) {
	s.Bursts.Open = nil
	rows, ok := b.omitted()
	if !ok {
		return
	}
	s.Bursts.Spans = append(s.Bursts.Spans[max(len(s.Bursts.Spans)+1-maxSpans, 0):], rows)
	s.Monitor.Detectors = b.Detectors
	if !b.held() {
		s.Corrector.Estimators = b.Estimators
		s.Monitor.forget(b.Span.To)
	}
}

// omitted returns the spans that the job's fit leaves out. Outliers that make
// up a quarter of the rows are the rule, and all stay.
func (b *bursts) omitted(j *job) []span {
	spans := slices.Clone(b.Spans)
	if b.Open != nil {
		if open, ok := b.Open.omitted(); ok {
			spans = append(spans, open)
		}
	}
	spans = slices.DeleteFunc(spans, func(s span) bool { return s.To < j.first || j.explains(s) })
	total := int64(0)
	for k := range spans {
		total += spans[k].To - spans[k].From + 1
		if len(spans) >= recurring {
			spans[k].From += keptRows
		}
	}
	if 4*total > int64(j.table.Rows) {
		return nil
	}
	return spans
}

// explains reports whether some feature sets the rows of s apart. They are then
// no burst, but a new case to learn, such as the first rows of a new category.
func (j *job) explains(s span) bool {
	from, to, spec := int(max(s.From-j.first, 0)), int(s.To-j.first)+1, &j.spec
	others := slices.Concat(spec.Target, spec.Ignore, schemas.Names{spec.Time, spec.Weight})
	for k := range j.table.Columns {
		c := &j.table.Columns[k]
		if !others.Has(c.Name) && (len(spec.Features) == 0 || spec.Features.Has(c.Name)) && setsApart(c, from, to) {
			return true
		}
	}
	return false
}

// setsApart reports whether the value in the middle of a run of rows is a number
// well beyond all those outside it, or fills half the run and is no commoner outside.
func setsApart(c *schemas.Column, from, to int) bool {
	v := c.Value((from + to) / 2)
	var inside, outside int
	lo, hi := math.Inf(1), math.Inf(-1)
	for i, x := range c.Numbers {
		within := from <= i && i < to
		switch same := c.Value(i) == v; {
		case same && within:
			inside++
		case same:
			outside++
		}
		if !within && !math.IsNaN(x) {
			lo, hi = min(lo, x), max(hi, x)
		}
	}
	if margin := max(hi-lo, 0) / 4; v.Kind == schemas.Number && (v.Number < lo-margin || v.Number > hi+margin) {
		return true
	}
	return 2*inside >= to-from && outside <= inside
}
