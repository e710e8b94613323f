package online

import (
	"slices"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/online/alert"
	"github.com/ogive-project/ogive/online/correct"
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

// omitted returns the spans that a fit of the rows from first on leaves out.
// Outliers that make up a quarter of the rows are the rule, and all stay.
func (b *bursts) omitted(first int64, rows int) []span {
	spans := slices.DeleteFunc(slices.Clone(b.Spans), func(s span) bool { return s.To < first })
	if b.Open != nil {
		if open, ok := b.Open.omitted(); ok {
			spans = append(spans, open)
		}
	}
	total := int64(0)
	for k := range spans {
		total += spans[k].To - spans[k].From + 1
		if len(spans) >= recurring {
			spans[k].From += keptRows
		}
	}
	if 4*total > int64(rows) {
		return nil
	}
	return spans
}
