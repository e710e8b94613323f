// Package rolling keeps a live model's scores in bounded memory: over its
// latest rows, over its whole life in periods that merge as it grows, and row
// by row for the last few.
package rolling

import (
	"errors"
	"slices"
	"time"

	"github.com/ogive-project/ogive/schemas"
)

const (
	// The rolling figures cover blocks full blocks and the one being filled.
	blockRows, blocks = 100, 10
	pitBins           = 20
	maxPeriods        = 128
	// KeptRows is how many rows are kept with their predicted bands.
	KeptRows = 300
)

// BandLevels are the levels of a [schemas.Band].
var BandLevels = [5]float64{0.05, 0.25, 0.5, 0.75, 0.95}

// Record holds the scores. The zero value is empty. Its fields are exported to
// be stored.
type Record struct {
	Blocks  []block
	Periods []tally
	// Merges is how often the periods have doubled in length.
	Merges  uint8
	Skipped int64
	Rows    []Row
}

type block struct {
	Tally tally
	PIT   [2][pitBins]uint16
}

// Row is a scored row with its predicted bands.
type Row struct {
	Stamp Stamp
	Alert bool
	// Values holds, for each target, the value seen and then its quantiles.
	Values schemas.Packed[float64]
}

const valuesPerTarget = 1 + len(BandLevels)

// Skip counts rows that went unscored because the follower was behind.
func (r *Record) Skip(rows int) { r.Skipped += int64(rows) }

// Add counts a scored row.
func (r *Record) Add(at Stamp, s *Score) {
	one := tallyOf(at, s)
	one.Skipped, r.Skipped = r.Skipped, 0

	if n := len(r.Blocks); n == 0 || r.Blocks[n-1].Tally.Scored >= blockRows {
		r.Blocks = append(slices.Delete(r.Blocks, 0, max(n-blocks, 0)), block{})
	}
	newest := &r.Blocks[len(r.Blocks)-1]
	newest.Tally.merge(&one)
	for k := range s.Targets {
		newest.PIT[k][min(max(int(s.PIT[k]*pitBins), 0), pitBins-1)]++
	}

	if n := len(r.Periods); n == 0 || r.Periods[n-1].Scored >= blockRows<<r.Merges {
		if n >= maxPeriods {
			r.mergePeriods()
		}
		r.Periods = append(r.Periods, tally{})
	}
	r.Periods[len(r.Periods)-1].merge(&one)
}

func (r *Record) mergePeriods() {
	half := len(r.Periods) / 2
	for i := range half {
		r.Periods[i] = r.Periods[2*i]
		r.Periods[i].merge(&r.Periods[2*i+1])
	}
	r.Periods = r.Periods[:half]
	r.Merges++
}

// Keep remembers a row, in place of the oldest.
func (r *Record) Keep(row Row) {
	r.Rows = append(r.Rows[max(len(r.Rows)+1-KeptRows, 0):], row)
}

// Latest returns the scores of the latest rows, or nil if there are none.
func (r *Record) Latest(targets []string) *schemas.Rolling {
	var total tally
	for i := range r.Blocks {
		total.merge(&r.Blocks[i].Tally)
	}
	if total.Scored <= 0 {
		return nil
	}
	latest := total.means(targets)
	for k := range latest.Targets {
		pit := make([]float64, pitBins)
		for i := range r.Blocks {
			for bin, n := range r.Blocks[i].PIT[k] {
				pit[bin] += float64(n)
			}
		}
		for bin := range pit {
			pit[bin] /= float64(total.Scored)
		}
		latest.Targets[k].PIT = pit
	}
	return &latest
}

// History returns all that the record holds.
func (r *Record) History(targets []string) schemas.History {
	h := schemas.History{Rows: []schemas.ScoredRow{}, Periods: []schemas.ScoredPeriod{}, Rolling: r.Latest(targets)}
	for _, p := range r.Periods {
		h.Periods = append(h.Periods, schemas.ScoredPeriod{Row: p.Last.Row, Time: p.Last.Time(), Version: p.Last.Version, Scores: p.means(targets)})
	}
	for _, row := range r.Rows {
		scored := schemas.ScoredRow{Row: row.Stamp.Row, Time: row.Stamp.Time(), Version: row.Stamp.Version, Alert: row.Alert}
		for values := range slices.Chunk(row.Values, valuesPerTarget) {
			scored.Targets = append(scored.Targets, schemas.Band{Value: values[0], Quantiles: [5]float64(values[1:])})
		}
		h.Rows = append(h.Rows, scored)
	}
	return h
}

// Time is At as a time.
func (s Stamp) Time() time.Time { return time.UnixMilli(s.At).UTC() }

// Validate checks a record that was read from storage.
func (r *Record) Validate() error {
	if slices.ContainsFunc(r.Rows, func(row Row) bool { return len(row.Values)%valuesPerTarget != 0 }) {
		return errors.New("a scored row lacks some of its quantiles")
	}
	return nil
}
