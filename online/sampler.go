package online

import (
	"math"
	"time"
)

const (
	// scoredPerSecond is the rate up to which every row of one target is scored.
	// It is about what one core sustains; see docs/speed.md.
	scoredPerSecond = 120_000
	// backlogRows is how far arrivals may run ahead of that rate.
	backlogRows = 30_000
	// Past that, one row in sampledOneIn is scored.
	sampledOneIn = 8
)

// sampler decides when rows come too fast for all to be scored. It is a leaky
// bucket that goes by the times at which messages were stored, and not by how
// far their reader is behind, so a replay scores the same rows.
type sampler struct {
	// Backlog is in rows, as it stood at At, in Unix nanoseconds.
	Backlog float64 `json:"backlog"`
	At      int64   `json:"at"`
}

// flooded takes a message, and reports whether only a sample of it can be scored.
func (s *sampler) flooded(at time.Time, rows, targets int) bool {
	if at.IsZero() {
		return false
	}
	elapsed := time.Duration(max(at.UnixNano()-s.At, 0))
	backlog := max(s.Backlog-scoredPerSecond*elapsed.Seconds(), 0)
	// The work of a row grows with the pairs of its targets.
	s.Backlog, s.At = min(backlog+float64(rows*targets*targets), 2*backlogRows), at.UnixNano()
	return backlog > backlogRows
}

// sampled reports whether a row is in the sample. Multiples of √2 spread that
// evenly over any cycle in the rows.
func sampled(row int64) bool { return uint64(row)*0x6a09e667f3bcc909 < math.MaxUint64/sampledOneIn }
